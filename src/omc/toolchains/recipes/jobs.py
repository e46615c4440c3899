"""Sorts the commands of one job into checks, the setup and builds that they need, and what is left out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from omc.toolchains.folder import Folder
from omc.toolchains.model import Check, CheckKind
from omc.toolchains.recipes.adapt import without_packages
from omc.toolchains.recipes.effects import JUDGING, role_by_name
from omc.toolchains.recipes.installs import installs_of, venv_if_needed
from omc.toolchains.recipes.job_commands import Command, commands_of
from omc.toolchains.recipes.leaving_out import NO_CHECK, left_out, starts_a_server, why_it_needs_a_server, why_left_out
from omc.toolchains.recipes.model import Coverage, Install, Job, LeftOut, WrittenCheck
from omc.toolchains.recipes.statements import is_simple
from omc.toolchains.recipes.unsafe import PUBLISHING_NAME

# What these do is undone before the next check starts, so they run as a part of it.
_JOINS_THE_NEXT = re.compile(r"(mkdir|chmod|cmake -E) ")


@dataclass
class ReadJob:
    job: Job
    checks: list[WrittenCheck] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    installs: list[Install] = field(default_factory=list)
    """The setup of a job that only sets up. In any other, each check has its own."""
    folders: set[str] = field(default_factory=set)
    """Those in which its commands run."""

    @property
    def publishes(self) -> bool:
        return bool(PUBLISHING_NAME.search(self.job.name)) or any("publishes" in each.reason for each in self.left_out)


def read_job(job: Job, root: Folder) -> ReadJob:
    found, commands = _usable_commands(job, root)
    _Sorter(found).sort(commands)
    if len(found.left_out) > 1 and not (found.checks or any(each.covers for each in found.left_out)):
        source = found.left_out[0].source.partition(", step")[0]
        reason = "it publishes or deploys" if found.publishes else "it has no check"
        found.left_out = [LeftOut(command=f"(all of {job.name})", source=source, reason=reason)]
    return found


def read_setup_job(job: Job, root: Folder) -> ReadJob:
    """A job that only makes a checkout usable. A build depends on the project's code, so it becomes a check."""
    found, commands = _usable_commands(job, root)
    for command in commands:
        if command.effects.role in ("install", "prepare"):
            found.installs += installs_of(command)
        elif command.effects.role == "build":
            covers = (Coverage(kind="build", folder=command.cwd, program=command.statement),)
            found.checks.append(WrittenCheck(check=check_of([command], "build"), covers=covers))
        else:
            found.left_out.append(LeftOut(command=command.shown, source=command.source, reason="it sets nothing up"))
    return found


def check_of(commands: Sequence[Command], kind: CheckKind) -> Check:
    """One check that runs the commands in order."""
    last = commands[-1]
    cwd = last.cwd if all(command.cwd == last.cwd for command in commands) else ""
    texts = [command.text_from(cwd) for command in commands]
    command = texts[0] if len(texts) == 1 else " && ".join(map(_in_its_own_shell, texts))
    rewrites = any(command.effects.rewrites for command in commands)
    return Check(command=command, cwd=cwd, kind=kind, source=last.source, rewrites=rewrites)


def _in_its_own_shell(text: str) -> str:
    if is_simple(text):
        return text
    return f"( {text}\n)" if "\n" in text or "#" in text or text.startswith("(") else f"({text})"


def _usable_commands(job: Job, root: Folder) -> tuple[ReadJob, list[Command]]:
    found = ReadJob(job)
    usable: list[Command] = []
    server = None
    for command in commands_of(job, root):
        server = command if starts_a_server(command) else server
        if reason := why_left_out(command, job, usable) or why_it_needs_a_server(command, server):
            found.left_out.append(left_out(command, reason))
        elif command.effects.role != "idle":
            lacks = next((each.command for each in reversed(found.left_out) if not each.covers), "")
            usable.append(replace(command, lacks=lacks))
    usable = _without_unused_runners(usable)
    found.folders = {command.cwd for command in usable}
    return found, usable


def _without_unused_runners(commands: Sequence[Command]) -> list[Command]:
    """tox and Hatch need not be installed where omc runs their commands itself."""
    in_use = {name for command in commands for name in command.effects.runners}
    in_use |= {program.words[0] for command in commands for program in command.effects.programs}
    unused = "|".join(rf"{name}(-.*)?" for name in ("tox", "hatch") if name not in in_use) or "$^"
    edited = (replace(command, statement=without_packages(command.statement, unused)) for command in commands)
    return [command for command in edited if command.statement != "true"]


@dataclass(frozen=True)
class _Needs:
    """The setup and the builds so far, each after the tox or Hatch environment that it is for, if any."""

    installs: tuple[tuple[str, Install], ...] = ()
    builds: tuple[tuple[str, Check], ...] = ()


class _Sorter:
    """Goes through a job's commands in order, and keeps what the next check will need."""

    def __init__(self, found: ReadJob) -> None:
        self._found = found
        self._needs = _Needs()
        self._uses_the_guess = False
        """Whether the job has an install that is left to the toolchain's own setup."""
        self._waiting: list[Command] = []
        """Commands that run as a part of the next one."""
        self._unjudged: list[tuple[list[Command], _Needs]] = []
        """The builds since the last check, each with what it needed itself."""

    def sort(self, commands: Sequence[Command]) -> None:
        for command, following in zip(commands, [*commands[1:], None], strict=False):
            role = command.effects.role
            if _JOINS_THE_NEXT.match(command.statement) or _is_judged_by(command, following):
                self._waiting.append(command)
            elif role == "install" or (role == "prepare" and (not self._needs.builds or _fetches_browsers(command))):
                self._add_install(command)
            elif role == "diff":
                self._add_comparison(command)
            elif role == "test" or role == "lint" or role == "type":
                self._add_check(self._with_waiting(command), role, self._needs)
                self._unjudged = []
            else:
                parts = self._with_waiting(command)
                self._unjudged.append((parts, self._needs))
                build = (command.environment, check_of(parts, "build"))
                self._needs = replace(self._needs, builds=(*self._needs.builds, build))
        self._add_last_commands()

    def _add_install(self, command: Command) -> None:
        installs = list(installs_of(command))
        self._uses_the_guess |= not installs
        if self._uses_the_guess:
            installs = [install.model_copy(update={"in_place_of": ""}) for install in installs]
        added = ((command.environment, install) for install in installs)
        self._needs = replace(self._needs, installs=(*self._needs.installs, *added))

    def _with_waiting(self, command: Command) -> list[Command]:
        waiting, self._waiting = self._waiting, []
        return [*waiting, command]

    def _add_comparison(self, command: Command) -> None:
        """`git diff --exit-code` judges the commands before it, so they are one check."""
        judged = [part for parts, _ in self._unjudged for part in parts] + self._with_waiting(command)
        builds = self._unjudged[0][1].builds if self._unjudged else self._needs.builds
        if len(judged) > 1:
            self._add_check(judged, "lint", replace(self._needs, builds=builds))
        self._unjudged = []

    def _add_last_commands(self) -> None:
        """What follows the last check is a check too, unless the job is there for something else."""
        found = self._found
        purpose = "other" if found.publishes else role_by_name(found.job.name)
        is_for_checks = not found.publishes and (found.checks or purpose in JUDGING)
        checked: set[Check] = set()
        for parts, needs in self._unjudged:
            last = parts[-1]
            is_plainly_a_build = last.effects.named_role == "build" or any(
                each.is_known for each in last.effects.covers
            )
            needs = replace(needs, builds=tuple(each for each in needs.builds if each[1] not in checked))
            if last.effects.role == "build" and is_plainly_a_build and purpose != "other":
                self._add_check(parts, "build", needs)
                continue
            checked.add(check_of(parts, "build"))
            if last.effects.role == "unknown" and is_for_checks and not last.may_fail:
                self._add_check(parts, "lint", needs)
            elif last.effects.role != "prepare":
                found.left_out.append(left_out(last, NO_CHECK))

    def _add_check(self, commands: Sequence[Command], kind: CheckKind, needs: _Needs) -> None:
        last = commands[-1]
        installs = [install for environment, install in needs.installs if environment in ("", last.environment)]
        written = WrittenCheck(
            check=check_of(commands, kind),
            covers=_covers(commands, kind),
            installs=(*installs, *venv_if_needed(last)),
            builds=tuple(build for environment, build in needs.builds if environment in ("", last.environment)),
            lacks=last.lacks,
        )
        self._found.checks.append(written)


def _covers(commands: Sequence[Command], kind: CheckKind) -> tuple[Coverage, ...]:
    covers = tuple(each for command in commands for each in command.effects.covers)
    if kind == "build":  # tests that a build runs on its way give no witness, so they need a check of their own
        covers = tuple(each for each in covers if each.kind != "test")
    of_its_kind = [each for each in covers if each.kind == kind]
    if not of_its_kind:
        return (*covers, Coverage(kind=kind, folder=commands[-1].cwd, program=commands[0].statement))
    if len({each.folder for each in of_its_kind}) > 1:  # it stands for a whole workspace
        return (*covers, of_its_kind[0].model_copy(update={"folder": commands[-1].cwd}))
    return covers


def _is_judged_by(command: Command, following: Command | None) -> bool:
    """Whether the command rewrites files, and the next one then looks at them."""
    effects = command.effects
    judges_itself = effects.has("diff") or effects.runs("pre_commit|git")
    is_formatter = effects.role == "lint" and effects.rewrites and not judges_itself
    return is_formatter and following is not None and following.effects.role in ("diff", "lint")


def _fetches_browsers(command: Command) -> bool:
    return command.effects.runs("playwright|cypress|puppeteer")
