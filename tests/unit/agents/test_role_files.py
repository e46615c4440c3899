"""Role files, also as they are written for Claude Code."""

import pytest

from omc.agents.roster import load_roster
from omc.agents.routing import assign
from omc.config.schema import Config
from omc.config.trust import vendors_named
from omc.core.errors import UsageError
from omc.project.place import Place


@pytest.fixture
def place(tmp_path):
    (tmp_path / ".omc/agents").mkdir(parents=True)
    return Place(tmp_path, tmp_path, "", has_git=False)


def role_from(place, header, name="tuner"):
    (place.project / f".omc/agents/{name}.md").write_text(f"---\n{header}\n---\nYou tune.\n")
    roster = load_roster(place, Config())
    assert not roster.warnings
    return roster.get(name)


def test_an_inherited_model_is_the_tiers_and_names_no_vendor(place):
    role = role_from(place, "name: executor\nmodel:\u00a0inherit\ncolor: red", "executor")
    assert (role.model, assign(role, Config()).models, vendors_named(place, {})) == (None, ("sonnet",), [])


def test_a_tier_may_have_capitals_and_any_other_model_keeps_them(place):
    role = role_from(place, "model: Opus\nfallbackModels: [HAIKU, minimax/MiniMax-M3]")
    assert (role.model, role.fallback_models) == ("opus", ("haiku", "minimax/MiniMax-M3"))


@pytest.mark.parametrize(
    "description",
    [
        "Use when: a query is slow",
        '"Slow" queries, and `EXPLAIN`',
        "[SQL] Tunes queries",
        "Fixes issue #12",
        "**Always** use it",
        "Use it. Examples:\n  Context: a page hangs",
        'Use it.\n\n<example>\nContext: a page hangs\nuser: "Help"\nassistant: "I will"\n</example>',
    ],
)
def test_a_description_needs_no_quotes(place, description):
    role = role_from(place, f"writes: true\ndescription: {description}\ntier: opus\nfallbackModels:\n  - haiku")
    assert role.description.split() == description.split()
    assert (role.writes, role.tier, role.fallback_models) == (True, "opus", ("haiku",))


def test_other_faults_in_the_front_matter_are_still_named(place):
    with pytest.raises(UsageError, match="not valid YAML"):
        role_from(place, "description: Use when: slow\npermission: {bash: deny")


@pytest.mark.parametrize(
    ("tools", "expected"),
    [
        ("Read, Grep, WebFetch", (False, True, {})),
        ("[Read, Edit, Bash]", (True, False, {})),
        ("Read, Write", (True, False, {"bash": "deny"})),
        ("Read, Edit, Bash\nwrites: false", (False, False, {})),
    ],
)
def test_the_tools_say_what_a_role_may_do(place, tools, expected):
    role = role_from(place, f"effort: high\ntools: {tools}")
    assert (role.writes, role.web, role.permission, role.reasoning_effort) == (*expected, "high")
