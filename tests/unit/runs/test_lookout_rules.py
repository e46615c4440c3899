"""The rules of `omc lookout`."""

import pytest

from omc.runs.lookout import rules, scan_brief


@pytest.mark.parametrize("rule", rules(), ids=lambda rule: rule.id)
def test_each_rule_keeps_to_its_examples(rule):
    assert [text for text in rule.matches if rule.id not in {finding.id for finding in scan_brief(text)}] == []
    assert [text for text in rule.spares if list(scan_brief(text))] == []
