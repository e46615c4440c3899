"""Installs and checks a project with the commands that a person gave, without omc."""

from replaying.history import Commit, Files
from replaying.scratch import Ran, Scratch

KINDS = ("test", "lint", "type")


class ByHand:
    def __init__(self, scratch: Scratch, commands: dict):
        self._scratch, self._commands = scratch, commands
        self.checks = [command for kind in KINDS for command in commands.get(kind, [])]
        self.log = scratch.folder / "by-hand.log"
        self._is_installed = False
        self._passed: dict[str, bool] = {}

    def check_commit(self, commit: Commit) -> dict:
        """Runs every check once on the real commit, after the install if it is the first. Gives times and failures."""
        self.log.write_text("")
        self._scratch.check_out(commit, commit.after)
        install = [] if self._is_installed else [self._install()]
        ran = {command: self._run(command) for command in self.checks}
        if not install and any(each.code for each in ran.values()) and self._commands.get("install"):
            self._install()  # the commit may need other dependencies
            ran = {command: self._run(command) for command in self.checks}
        self._passed[commit.id] = not any(ran[command].code for command in self._commands["test"])
        timed = [*install, *ran.values()]
        return {
            "seconds": round(sum(each.seconds for each in timed), 2),
            "cpu": round(sum(each.cpu for each in timed), 2),
            "with_install": bool(install),
            "tests_pass": self._passed[commit.id],
            "failed": [command for command, each in ran.items() if each.code],
            "checks": self.checks,
        }

    def tests_pass(self, commit: Commit, files: Files) -> bool:
        self._scratch.check_out(commit, files)
        return not any(self._run(command).code for command in self._commands["test"])

    def tests_pass_before(self, commit: Commit) -> bool:
        if commit.parent not in self._passed:
            self._passed[commit.parent] = self.tests_pass(commit, {})
        return self._passed[commit.parent]

    def _install(self) -> Ran:
        self._is_installed = True
        return self._run(self._commands.get("install", ""))

    def _run(self, command: str) -> Ran:
        with self.log.open("a") as log:
            log.write(f"\n$ {command}\n")
        return self._scratch.run(["bash", "-c", command], self.log)
