"""The reasons for which a job's command is not run."""

import re
from collections.abc import Sequence

from omc.core.text import code_span
from omc.toolchains.model import CheckKind
from omc.toolchains.recipes.effects import JUDGING, effects_of
from omc.toolchains.recipes.folders import folder_at, is_in_commit
from omc.toolchains.recipes.job_commands import Command
from omc.toolchains.recipes.model import SECRET, UNKNOWN, Coverage, Job, LeftOut
from omc.toolchains.recipes.tasks.task import split_words

NO_CHECK = "it is no test, lint or type check"
_OTHER_JOB = "its job is not there to check the code"
_NOT_FOR_CHECKS = re.compile(
    r"(?<![a-z])(perf|performance|bench\w*|\w*asv|codspeed|fuzz\w*|pages|codeql)(?![a-z])", re.I
)
_MANIFESTS = (
    *("package.json", "pyproject.toml", "requirements.txt", "requirements-dev.txt"),
    *("Gemfile", "*.gemspec"),
)
_AUTOFIX = re.compile(r"auto.?(fix|format)", re.I)
_OF_THE_PULL_REQUEST = re.compile(r"\$\{?(GITHUB_(SHA|\w*REF\w*|EVENT_PATH)|CI_(COMMIT|MERGE)_\w+)|\borigin/\w")
_USERS_CHECKOUT = re.compile(r"ROOT_WORKTREE_PATH|CONDUCTOR_ROOT_PATH|localWorkspaceFolder")
_OUTSIDE = re.compile(r"""[\s"']((/(etc|usr|opt|var)|~|\$\{?HOME\}?)/)(?!bin/)""")
_IN_THE_BACKGROUND = re.compile(r"(?<![&>|])& *$", re.M)
_THIS_MACHINE = re.compile(r"localhost|127\.0\.0\.1|0\.0\.0\.0")
_ONLY_WHAT_CHANGED = re.compile(r"nx affected|turbo .*--affected|lerna .*--since")


def left_out(command: Command, reason: str) -> LeftOut:
    """With what the command would have checked, so that the next source is asked for that."""
    role = command.effects.role
    is_check = role in JUDGING and not command.may_fail and reason != _OTHER_JOB
    covers = command.effects.covers if is_check else ()
    if not covers and (is_check or command.statement.startswith("uses: ")):
        kind: CheckKind = "test" if is_check and role == "test" else "lint"
        covers = (Coverage(kind=kind, folder=command.cwd, program=command.statement),)
    return LeftOut(command=command.shown, source=command.source, reason=reason, covers=covers)


def why_never(command: Command) -> str:
    """Why the command must not or cannot run, whatever it is there for."""
    effects, folder = command.effects, command.folder
    text = " ".join([command.statement, *command.variables.values(), folder.path])
    substitutions = (f"A={word}" for word in command.variables.values() if re.search(r"\$\(|`", word))
    unsafe = [effects.unsafe, *(effects_of(assignment, folder).unsafe for assignment in substitutions)]
    if reason := next(filter(None, [*unsafe, command.left_out]), ""):
        return reason
    if _USERS_CHECKOUT.search(text + "".join(map(folder.commit.read, effects.files))):
        return "it reads your own checkout; .worktreeinclude lists the files to copy"
    if SECRET in text:
        return "it needs a secret"
    if UNKNOWN in text or "$" in folder.path or _OF_THE_PULL_REQUEST.search(text):
        return "it needs a value that only CI has"
    if any(map(_ONLY_WHAT_CHANGED.match, effects.calls)):
        return "it checks only what differs from the main branch"
    return "it runs outside the repository" if folder.path.startswith(("/", "..", "~")) else ""


def why_left_out(command: Command, job: Job, earlier: Sequence[Command]) -> str:
    """Why a command of this job does not run. `earlier` are those before it that do."""
    effects = command.effects
    if effects.role == "idle" and effects.programs and not effects.unsafe:
        return ""
    if (reason := why_never(command)) or effects.role == "idle":
        return reason
    if _NOT_FOR_CHECKS.search(job.name) or (_AUTOFIX.search(job.name) and effects.rewrites):
        return _OTHER_JOB
    if effects.role == "other":
        return NO_CHECK
    if command.may_fail and effects.role in (*JUDGING, "diff"):
        return "it is allowed to fail"
    if effects.role in ("unknown", "prepare") and _OUTSIDE.search(command.statement):
        return "it works on files outside the checkout"
    if command.statement.startswith("chmod ") and not _names_a_file(command):
        return "its file is not in the repository"
    if _swaps_a_version(command):
        return "it would replace the version that the project asks for"
    is_known_check = any(each.is_known and each.kind != "build" for each in effects.covers)
    if re.search("GITHUB_(STEP_SUMMARY|OUTPUT)", command.statement) and not is_known_check:
        return "it reports to GitHub"
    if program := _unknown_program(command, earlier):
        return f"omc does not know what {program} does"
    missing = command.folder.path.removeprefix(command.cwd).strip("/").partition("/")[0]
    is_made = any(missing in each.statement or each.effects.role == "build" for each in earlier)
    return f"its folder {command.folder.path} is not in the repository" if missing and not is_made else ""


def starts_a_server(command: Command) -> bool:
    """Whether it leaves a program running for the job's later steps."""
    return command.effects.role not in JUDGING and bool(_IN_THE_BACKGROUND.search(command.statement))


def why_it_needs_a_server(command: Command, server: Command | None) -> str:
    """`server` is the last command before it in its job that starts one. Under omc that would end with its step."""
    if starts_a_server(command):
        return "it starts a server for later steps"
    text = " ".join([command.statement, *command.variables.values()])
    if server and command.effects.role in ("test", "unknown", "lint") and _THIS_MACHINE.search(text):
        return f"it needs the server that {code_span(server.shown, 60)} starts"
    return ""


def _unknown_program(command: Command, earlier: Sequence[Command]) -> str:
    """A program that is no check, and that the project neither holds, builds nor installs. It may do anything."""
    if command.effects.calls or command.effects.role in JUDGING:
        return ""
    manifests = command.folder.read(*_MANIFESTS)
    declared = manifests + " ".join(each.statement for each in earlier if each.effects.role == "install")
    has_built = any(each.effects.role == "build" for each in earlier)
    for program in command.effects.programs:
        name = program.words[0]
        if program.language or program.is_known or name in ("make", "rake", "composer"):
            continue
        is_held = folder_at(program.folder, name).path in program.folder.commit.files
        if not (is_held or (has_built if "/" in name else re.search(rf"\b{re.escape(name)}", declared))):
            return name
    return ""


def _names_a_file(command: Command) -> bool:
    paths = (folder_at(command.folder, word) for word in split_words(command.statement)[2:])
    return any("*" in path.path or path.path in path.commit.files or is_in_commit(path) for path in paths)


def _swaps_a_version(command: Command) -> bool:
    """A job does so to try an old or a coming release, or its own archive. Here all jobs share one install."""
    if not re.match(r"(npm|pnpm|yarn|bun) (add|install|i) ", command.statement):
        return False
    manifest = command.folder.read("package.json")
    pinned = re.findall(r"(@?[\w./-]+)@", command.statement)
    return ".tgz" in command.statement or any(f'"{name}":' in manifest for name in pinned)
