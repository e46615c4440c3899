"""Works out what a statement does, by following it through task runners and shell scripts to the programs it runs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from omc.toolchains.commands import written_commands
from omc.toolchains.folder import Folder
from omc.toolchains.model import CheckKind
from omc.toolchains.recipes.folders import folder_at
from omc.toolchains.recipes.model import Coverage
from omc.toolchains.recipes.programs import Role, coverage_of, rewrites_files, role_of, settings_of, unwrapped
from omc.toolchains.recipes.tasks.calls import tasks_called
from omc.toolchains.recipes.tasks.task import Task
from omc.toolchains.recipes.unsafe import PUBLISHING_NAME, runs_a_download, why_unsafe

MAX_NESTING = 40
MAX_PROGRAMS = 20_000
JUDGING = ("test", "lint", "type")
CHECK_KINDS: tuple[CheckKind, ...] = ("test", "lint", "type", "build")
_ASSERTION = re.compile(r"^(! |(git )?grep |diff |cmp |(test|\[\[?) (?!.*(&&|\|\|)))|.\bexit 1\b", re.S)
_TALKING = r"echo|printf|true|:|exit|mkdir|rm"
_BY_WEIGHT: Sequence[Role] = ("test", "lint", "type", "build", "install", "other", "unknown", "prepare")
# What the name of a task, script or step says. The first match counts.
_NAMES: Sequence[tuple[Role, str]] = (
    ("install", r"install\w*|deps|dependencies|set ?up(?! py)|bootstrap|init|v?env|requirements"),
    ("type", r"type ?check\w*|types?|typings?|mypy|tsc|pyright|typescript"),
    ("lint", r"\w*lint\w*|format\w*|fmt|style|spell\w*|vet|clippy|prettier|rubocop|pre commit"),
    ("prepare", r"translations?|locales?|i18n|l10n|compile ?messages|catalogs?|download|fetch"),
    ("test", r"^(run )?tests? (with |and )?(cov|coverage|ci|report)"),
    (
        "other",
        r"^(?!.*\b(check|verify|validate)\b).*\b(docs?|documentation|size|report|badge|cov|coverage|s?dist"
        r"|wheels?|package)"
        r"|bench\w*|fuzz\w*|perf\w*|audit|changelog|codeql|serve|start|clean|^(display|show|print)",
    ),
    ("build", r"^(build|compile)(?! and)"),
    ("test", r"\w*tests?|testing|specs?|e2e|unit|integration|(make|ninja) (dist)?check|^rake$"),
    ("lint", r"checks?|verify|validate|gate|guard"),
    ("build", r"build|compile|generate|gen|codegen|bundle|configure|^(make|all|make all)$"),
)


@dataclass(frozen=True)
class Program:
    """One program that a statement leads to."""

    words: Sequence[str]
    role: Role
    language: str
    folder: Folder
    is_known: bool
    """False if only a name says what it does."""
    is_certain: bool
    """False in a script with conditions."""
    settings: tuple[str, ...] = ()


@dataclass
class Effects:
    programs: list[Program] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    """Those of the tasks that the statement itself calls."""
    files: list[str] = field(default_factory=list)
    """The task files and scripts that it goes through."""
    calls: list[str] = field(default_factory=list)
    """The commands that lead to those files."""
    unsafe: str = ""
    compares: bool = False
    """Whether the statement itself looks like an assertion in the shell's own words."""

    @property
    def runners(self) -> set[str]:
        return {call.partition(" ")[0] for call in self.calls}

    def has(self, role: Role) -> bool:
        return any(program.role == role for program in self.programs)

    @property
    def role(self) -> Role:
        """The weightiest of the programs' roles. A task that builds may run a linter or the compiler on its way."""
        roles = {program.role for program in self.programs}
        known = {program.role for program in self.programs if program.is_known}
        named = self.named_role
        if "diff" in roles and "test" not in roles:
            return "diff" if roles <= {"diff", "idle"} else "lint"
        if named == "install" and "install" not in known and "build" in known and "test" not in known:
            return "build"
        if named == "build" and known - {"idle"} == roles - {"idle"} == {"other"}:
            return "other"  # it builds only documentation or a package
        if named in ("build", "install", "prepare", "other") and "test" not in known and roles - {"idle"}:
            return named
        role: Role = next((role for role in _BY_WEIGHT if role in roles), "idle")
        if named == "test" and role in ("lint", "type") and role not in known:
            return "test"  # a script named `check` is no linter if the task `test` runs it
        only_talks = all(re.fullmatch(_TALKING, program.words[0]) for program in self.programs)
        if role in ("idle", "prepare") and named in CHECK_KINDS and not only_talks:
            return named  # a script may judge or build with the shell's own means
        return "unknown" if role == "idle" and self.compares else role

    @property
    def named_role(self) -> Role:
        """What the name of the called task says."""
        return role_by_name(self.names[-1]) if self.names else "unknown"

    @property
    def covers(self) -> tuple[Coverage, ...]:
        role = self.role
        found = (
            coverage_of(program.words, kind, program.language, program.folder, program.settings)
            for program in self.programs
            for kind in CHECK_KINDS
            if program.role == kind and (program.is_certain or kind == role or role != "test")
        )
        return tuple(dict.fromkeys(found))

    @property
    def rewrites(self) -> bool:
        return (
            self.runs("git (diff|status)")
            or self.has("diff")
            or any(rewrites_files(program.words) for program in self.programs)
        )

    def runs(self, pattern: str) -> bool:
        """Whether a program's command starts with this regular expression."""
        return any(re.match(rf"({pattern})( |$)", " ".join(program.words)) for program in self.programs)


def effects_of(statement: str, folder: Folder, title: str = "", variables: Mapping[str, str] | None = None) -> Effects:
    """`title` is the name of the statement's step, which says what a program does if nothing else says it."""
    found = Effects(compares=bool(_ASSERTION.search(statement)))
    _Follower(found, variables or {}).follow(statement, folder, [title], "")
    return found


def role_by_name(name: str) -> Role:
    words = " ".join(re.findall(r"[a-z0-9]+", name.lower()))
    return next((role for role, pattern in _NAMES if re.search(rf"\b({pattern})\b", words)), "unknown")


class _Follower:
    """Reads each task once, however often it is called."""

    def __init__(self, found: Effects, variables: Mapping[str, str]) -> None:
        self._found, self._variables = found, variables
        self._seen: set[tuple[str, ...]] = set()
        self._is_certain = True

    def follow(self, script: str, folder: Folder, callers: list[str], language: str) -> None:
        """`callers` are the step's title and the names of the tasks that lead to the script."""
        found = self._found
        if len(callers) > MAX_NESTING or len(found.programs) > MAX_PROGRAMS:
            found.unsafe = found.unsafe or "it leads to too many commands to read"
            return
        if runs_a_download(script):
            found.unsafe = found.unsafe or "it runs a script from the network"
        self._is_certain &= not re.search(r"^\s*(if|case) ", script, re.M)
        functions = re.findall(r"^\s*(?:function +)?([\w-]+) *\(\)", script, re.M)
        for written, _ in written_commands(script):
            words = unwrapped(written)
            if not words or words[0] in functions or (folder.path, *written) in self._seen:
                continue
            if words[0] in ("cd", "pushd") and words[1:] and "$" not in words[1]:
                folder = folder_at(folder, words[1])
            tasks = tasks_called(written, folder, self._variables) if words[-1] != "--version" else None
            only_passes_on = any(not task.name for task in tasks or ())
            if tasks is None or only_passes_on:
                found.unsafe = found.unsafe or why_unsafe(words, is_direct=len(callers) == 1)
            if tasks is None or (only_passes_on and role_of(words)[0] != "unknown"):
                role, own_language = _role(found, words, callers)
                is_known = role_of(words)[0] != "unknown"
                settings = settings_of(written, words) if role == "test" and is_known else ()
                if "$" in "".join(words).replace("$@", ""):
                    settings += tuple(callers[1:][-1:])  # in another script, the same words may mean other tests
                found.programs.append(
                    Program(words, role, own_language or language, folder, is_known, self._is_certain, settings)
                )
                continue
            self._seen.add((folder.path, *written))
            found.calls.append(" ".join(words))
            for task in tasks:
                self._follow_task(task, folder, callers, language)

    def _follow_task(self, task: Task, folder: Folder, callers: list[str], language: str) -> None:
        found = self._found
        found.names += [task.name] if len(callers) == 1 and task.name else []
        names = [*callers, *dict.fromkeys([task.needed_by or task.name, task.name])]
        for step in task.steps:
            file = step.source.partition(" [")[0]
            found.files += [file] if file and file not in found.files else []
            self.follow(step.script, Folder(folder.commit, step.cwd), names, task.language or language)


def _role(found: Effects, words: list[str], callers: list[str]) -> tuple[Role, str]:
    """A program's role and language. For an unknown one its own name decides, or else those of its callers."""
    role, language = role_of(words)
    if role == "unknown":
        own_name = " ".join([word.rpartition("/")[2] for word in words if re.fullmatch(r"[\w./:][\w./:-]*", word)][:3])
        is_projects_own = bool(language) or "/" in words[0] or len(callers) > 1
        titles = callers if is_projects_own else []  # a step's title may be about another of its commands
        names = [own_name, "check" if "--check" in words else "", *reversed(titles), words[0]]
        role = next((role for name in names if (role := role_by_name(name)) != "unknown"), "unknown")
        is_named_so = role not in JUDGING and any(map(PUBLISHING_NAME.search, [*names, *callers]))
        if is_named_so or PUBLISHING_NAME.match(own_name):
            found.unsafe = found.unsafe or "its name says that it publishes or deploys"
    return role, language
