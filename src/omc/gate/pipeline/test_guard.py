"""The test guard's judgement: which files a reviewer has to justify, and why."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from omc.core.text import some
from omc.gate.analysis import ChangeAnalysis
from omc.gate.assess import Assessment, lost_tests
from omc.toolchains.model import Check, CheckResult, TestCounts


@dataclass
class Concerns:
    analysis: ChangeAnalysis
    reasons: dict[str, list[str]] = field(default_factory=dict)

    def by_file(self) -> dict[str, str]:
        return {path: some(dict.fromkeys(reasons), 3) for path, reasons in sorted(self.reasons.items())}

    def add_failed_originals(self, original: Assessment, start: CheckResult) -> None:
        check, counts = original.check, original.result.counts
        lost = lost_tests(start.counts, counts)
        if original.passed and not lost:
            return
        if check.kind != "test":
            self._blame(self._paths("runner"), f"with its original settings, {check.label} fails ({original.summary})")
            return
        failed = [case for case in (counts.cases if counts else ()) if case.status == "failed"]
        troubles = [(c.file, f"the original {c.id} fails") for c in failed if c.id not in original.excused]
        unloadable = [name for name in (counts.unloadable if counts else ()) if name not in original.excused]
        troubles += [(name, f"the original {name} cannot be loaded") for name in unloadable]
        troubles += [(case.file if case else "", f"with the original tests, {fate}") for case, fate in lost]
        troubles = troubles or [("", f"with the original tests, {check.label} fails ({original.summary})")]
        for file, reason in troubles:
            own = self.changed_test_file(check, file)
            # The runner's settings and the tests' data could be what makes the new version pass.
            self._blame([own, *self._paths("runner"), *self._paths("data", added=False)] if own else [], reason)

    def add_lost_tests(self, check: Check, before: TestCounts | None, now: TestCounts | None) -> None:
        for case, fate in lost_tests(before, now):
            own = self.changed_test_file(check, case.file) if case else None
            self._blame([own] if own else [], fate)

    def add_changed_settings(self) -> None:
        for path in self.analysis.changes.keys() & {".omc/config.jsonc"}:
            self._blame([path], "it chooses the checks that this change is judged by")

    def add_keys(self) -> None:
        """It comes first among a file's reasons, of which only a few are shown."""
        for path, kind in self.analysis.added_keys.items():
            self.reasons.setdefault(path, []).insert(0, f"it adds what looks like a real secret ({kind})")

    def add_removed_package(self, check: Check) -> None:
        self._blame([check.cwd], f"this folder was removed, and with it the check {check.command}")

    def add_unseen_losses(self, starts: Mapping[Check, CheckResult]) -> None:
        """Tests that went where no runner's output could show it."""
        counts_by_check = {check: start.counts for check, start in starts.items() if check.kind == "test"}
        accounted_for = {
            self.changed_test_file(check, file)
            for check, counts in counts_by_check.items()
            if counts and counts.names_all
            for file in {case.file for case in counts.cases}
        }
        for file in self.analysis.test_files:
            if file.gone and file.part == "test" and file.path not in accounted_for:
                self._blame([file.path], "this test file was deleted")
        for path, reason in self.analysis.suspicious.items():
            self._blame([path], reason)
        if not all(counts_by_check.values()):
            for runner, test in self.analysis.dropped_by.items():
                self._blame([runner], f"it no longer runs {test}")

    def changed_test_file(self, check: Check, reported: str) -> str | None:
        """Runners name a file from their own folder, by its last part, or as a module."""
        if not reported:
            return None
        paths = [file.path for file in self.analysis.test_files]
        exact = posixpath.normpath(posixpath.join(check.cwd, reported))
        endings = (f"/{reported}", f"/{reported.replace('.', '/')}.py")
        similar = [path for path in paths if f"/{path}".endswith(endings)]
        return exact if exact in paths else similar[0] if len(similar) == 1 else None

    def _paths(self, *parts: str, added: bool | None = None) -> list[str]:
        return [file.path for file in self.analysis.test_files if file.part in parts and added in (None, file.added)]

    def _suspects(self) -> list[str]:
        likely = [*self._paths("runner"), *self._paths("test", "data", added=False)]
        return likely or self._paths("test", "data")

    def _blame(self, paths: Sequence[str], reason: str) -> None:
        for path in paths or self._suspects() or list(self.analysis.changes) or ["."]:
            self.reasons.setdefault(path, []).append(reason)
