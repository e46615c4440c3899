"""Sorts the commands of one job into checks, the setup and builds that they need, and what is left out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from omc.toolchains.folder import Folder
from omc.toolchains.model import Check, CheckKind
from omc.toolchains.recipes.adapt import without_packages
from omc.toolchains.recipes.effects import CHECK_KINDS, role_by_name
from omc.toolchains.recipes.installs import installs_of
from omc.toolchains.recipes.job_commands import Command, commands_of
from omc.toolchains.recipes.model import Coverage, Install, Job, LeftOut, WrittenCheck
from omc.toolchains.recipes.statements import is_simple
from omc.toolchains.recipes.unsafe import PUBLISHING_NAME

_JUDGING = ("test", "lint", "type")
_NOT_FOR_CHECKS = re.compile(r"(?<![a-z])(perf|performance|bench\w*|codspeed|fuzz\w*|pages|codeql)(?![a-z])", re.I)
_OTHER_JOB = "its job is not there to check the code"
_AUTOFIX = re.compile(r"auto.?(fix|format)", re.I)
# What these do is undone before the next check starts, so they run as a part of it.
_JOINS_THE_NEXT = re.compile(r"(mkdir|chmod|cmake -E) ")


@dataclass
class ReadJob:
    job: Job
    checks: list[WrittenCheck] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    installs: list[Install] = field(default_factory=list)
    """All of its setup, whether a check needs it or not."""
    folders: set[str] = field(default_factory=set)


def read_job(job: Job, root: Folder, only_sets_up: bool = False) -> ReadJob:
    """With `only_sets_up`, the job is there to make a checkout usable, and not to check it."""
    found = ReadJob(job)
    usable: list[Command] = []
    for command in commands_of(job, root):
        if reason := _why_left_out(command) or _why_not_in_this_job(command, job, usable):
            found.left_out.append(left_out(command, reason))
        elif command.effects.role != "idle":
            lacks = next((each.command for each in reversed(found.left_out) if not each.covers), "")
            usable.append(replace(command, lacks=lacks))
    usable = _without_unused_runners(usable)
    found.folders = {command.cwd for command in usable}
    if only_sets_up:
        _take_as_setup(found, usable)
    else:
        _Sorter(found, usable).sort()
    if len(found.left_out) > 1 and not (found.checks or only_sets_up or any(each.covers for each in found.left_out)):
        source = found.left_out[0].source.partition(", step")[0]
        reasons = (each.reason for each in found.left_out if "publishes" in each.reason)
        found.left_out = [
            LeftOut(command=f"(all of {job.name})", source=source, reason=next(reasons, "it has no check"))
        ]
    return found


def _take_as_setup(found: ReadJob, commands: Sequence[Command]) -> None:
    """A build depends on the project's code, so it is a check, which runs again after each change."""
    for command in commands:
        if command.effects.role in ("install", "prepare"):
            found.installs += installs_of(command)
        elif command.effects.role == "build":
            covers = (Coverage(kind="build", folder=command.cwd, program=command.statement),)
            found.checks.append(WrittenCheck(check=check_of([command], "build"), covers=covers))
        else:
            found.left_out.append(
                LeftOut(command=command.shown, source=command.source, reason="it is no install or build")
            )


def left_out(command: Command, reason: str) -> LeftOut:
    is_check = command.effects.role in _JUDGING and not command.may_fail
    is_check &= reason != _OTHER_JOB
    covers = command.effects.covers if is_check else ()
    if command.statement.startswith("uses: ") or (is_check and not covers):
        kind: CheckKind = "test" if command.effects.role == "test" and is_check else "lint"
        covers = (Coverage(kind=kind, folder=command.cwd, program=command.statement),)
    return LeftOut(command=command.shown, source=command.source, reason=reason, covers=covers)


def _why_left_out(command: Command) -> str:
    role = command.effects.role
    if role == "idle" and command.effects.programs and not command.effects.unsafe:
        return ""
    if command.left_out:
        return command.left_out
    if _swaps_a_version(command):
        return "it would replace the version that the project asks for"
    if role == "other":
        return "it is no test, lint or type check"
    return "it is allowed to fail" if command.may_fail and role in (*_JUDGING, "diff") else ""


def _why_not_in_this_job(command: Command, job: Job, earlier: Sequence[Command]) -> str:
    if command.effects.role == "idle":
        return ""
    only_reports = re.search("GITHUB_(STEP_SUMMARY|OUTPUT)", command.statement)
    if only_reports and not any(each.is_known for each in command.effects.covers):
        return "it reports to GitHub"
    if _NOT_FOR_CHECKS.search(job.name) or (_AUTOFIX.search(job.name) and command.effects.rewrites):
        return _OTHER_JOB
    missing = command.folder.path.removeprefix(command.cwd).strip("/").partition("/")[0]
    is_made = any(missing in each.statement or each.effects.role == "build" for each in earlier)
    return f"its folder {command.folder.path} is not in the repository" if missing and not is_made else ""


def _swaps_a_version(command: Command) -> bool:
    """A job does so to try an old or a coming release, and here all jobs share one install."""
    added = re.match(r"(?:npm|pnpm|yarn|bun) (?:add|install|i) (.*)", command.statement)
    manifest = command.folder.read("package.json")
    return bool(added) and any(f'"{name}":' in manifest for name in re.findall(r"(@?[\w./-]+)@", command.statement))


def _without_unused_runners(commands: Sequence[Command]) -> list[Command]:
    """tox and Hatch need not be installed where omc runs their commands itself."""
    in_use = {name for command in commands for name in command.effects.runners}
    in_use |= {program.words[0] for command in commands for program in command.effects.programs}
    unused = "|".join(rf"{name}(-.*)?" for name in ("tox", "hatch") if name not in in_use) or "$^"
    edited = (replace(command, statement=without_packages(command.statement, unused)) for command in commands)
    return [command for command in edited if command.statement != "true"]


class _Sorter:
    """Goes through a job's commands in order, and keeps what the next check will need."""

    def __init__(self, found: ReadJob, commands: Sequence[Command]) -> None:
        self._found = found
        self._commands = commands
        self._installs: list[tuple[Command, Install]] = []
        self._builds: list[tuple[Command, Check]] = []
        self._waiting: list[Command] = []
        """Commands that run as a part of the next one."""
        self._unjudged: list[Command] = []
        """The builds since the last check."""

    def sort(self) -> None:
        for command, following in zip(self._commands, [*self._commands[1:], None], strict=False):
            role = command.effects.role
            if _JOINS_THE_NEXT.match(command.statement) or _is_judged_by(command, following):
                self._waiting.append(command)
            elif role == "install" or (role == "prepare" and not self._builds):
                self._installs += [(command, install) for install in installs_of(command)]
            elif role == "diff":
                self._add_comparison(command)
            elif role == "test" or role == "lint" or role == "type":
                self._add_check([*self._take_waiting(), command], role)
                self._unjudged = []
            else:
                self._builds.append((command, check_of([*self._take_waiting(), command], "build")))
                self._unjudged.append(command)
        self._add_last_commands()

    def _take_waiting(self) -> list[Command]:
        waiting, self._waiting = self._waiting, []
        return waiting

    def _add_comparison(self, command: Command) -> None:
        """`git diff --exit-code` judges the commands before it, so they are one check."""
        if judged := [*self._unjudged, *self._take_waiting()]:
            self._add_check([*judged, command], "lint")
        self._unjudged = []

    def _add_last_commands(self) -> None:
        """What follows the last check is a check too, unless the job is there for something else."""
        job = self._found.job
        publishes = PUBLISHING_NAME.search(job.name) or any("publishes" in each.reason for each in self._found.left_out)
        is_for_checks = self._found.checks or role_by_name(job.name) in _JUDGING
        for command in self._unjudged:
            role = command.effects.role
            is_plainly_a_build = command.effects.names or any(each.is_known for each in command.effects.covers)
            if role == "build" and is_plainly_a_build and not publishes and role_by_name(job.name) != "other":
                self._add_check([command], "build")
            elif role == "unknown" and is_for_checks and not command.may_fail and not publishes:
                self._add_check([command], "lint")
            elif role != "prepare":
                self._found.left_out.append(left_out(command, "it is no test, lint or type check"))

    def _add_check(self, commands: Sequence[Command], kind: CheckKind) -> None:
        last = commands[-1]
        earlier = self._commands[: next(place for place, each in enumerate(self._commands) if each is last)]

        def is_needed(command: Command) -> bool:
            is_part = any(command is each for each in commands)
            return (
                command.environment in ("", last.environment)
                and not is_part
                and any(command is each for each in earlier)
            )

        covers = [each for command in commands for each in command.effects.covers]
        if not any(each.kind == kind for each in covers):
            covers.append(Coverage(kind=kind, folder=last.cwd, program=commands[0].statement))
        elif len({each.folder for each in covers if each.kind == kind}) > 1:  # it runs a whole workspace's
            covers += [each.model_copy(update={"folder": last.cwd}) for each in covers if each.kind == kind][:1]
        own_build = [check for command, check in self._builds if command is last]
        written = WrittenCheck(
            check=own_build[0] if own_build and kind == "build" else check_of(commands, kind),
            covers=tuple(each for each in covers if each.kind in CHECK_KINDS),
            lacks=last.lacks,
            installs=tuple(install for command, install in self._installs if is_needed(command)),
            builds=tuple(check for command, check in self._builds if is_needed(command) and _may_build(command, kind)),
        )
        self._found.checks.append(written)


def _may_build(command: Command, kind: CheckKind) -> bool:
    """Whether a check may need the command. After the last check, one that is unknown is a check of its own."""
    return command.effects.role != "unknown" or kind != "build"


def _is_judged_by(command: Command, following: Command | None) -> bool:
    """Whether the command rewrites files, and the next one then looks at them."""
    effects = command.effects
    is_formatter = (
        effects.role == "lint" and effects.rewrites and not effects.has("diff") and not effects.runs("pre_commit")
    )
    return is_formatter and following is not None and following.effects.role in ("diff", "lint")


def check_of(commands: Sequence[Command], kind: CheckKind) -> Check:
    """One check that runs the commands in order."""
    last = commands[-1]
    cwd = last.cwd if all(command.cwd == last.cwd for command in commands) else ""
    texts = [command.text_from(cwd) for command in commands]
    if len(texts) > 1:
        texts = [
            text if is_simple(text) else f"( {text}\n)" if "\n" in text or "#" in text else f"({text})"
            for text in texts
        ]
    rewrites = any(command.effects.rewrites for command in commands)
    return Check(command=" && ".join(texts), cwd=cwd, kind=kind, source=last.source, rewrites=rewrites)
