"""Finds tests inside the product's own files. They cannot be put back, so a change to one has to be reported."""

from omc.toolchains.base import InlineTests
from omc.toolchains.model import CheckInputs, Tree
from omc.toolchains.table import all_toolchains


class InlineTestFinder:
    """Applies every toolchain's rules, for the checks of one run."""

    def __init__(self, base: Tree, used: CheckInputs) -> None:
        answers = (toolchain.inline_tests(base, used) for toolchain in all_toolchains())
        self._rules = [rule for rule in answers if rule]

    def covers(self, path: str) -> bool:
        """Whether any rule applies to this kind of file."""
        return bool(self._rules_for(path))

    def tests(self, path: str, text: str) -> set[str]:
        """The text of each test in a file, without its white space."""
        patterns = [pattern for rule in self._rules_for(path) for pattern in rule.tests]
        return {"".join(match[0].split()) for pattern in patterns for match in pattern.finditer(text)}

    def gains_a_skip(self, path: str, old: str, new: str) -> bool:
        """Whether the new text of a file skips tests in more places than the old."""
        patterns = [rule.skips for rule in self._rules_for(path) if rule.skips]
        return any(len(pattern.findall(new)) > len(pattern.findall(old)) for pattern in patterns)

    def _rules_for(self, path: str) -> list[InlineTests]:
        return [rule for rule in self._rules if path.endswith(rule.suffixes)]
