"""`Toolchain`: the class that holds all that omc knows of one ecosystem, and the values that it is made of.

To add an ecosystem, subclass it, set only what applies, and add a row to `table.py`. Another package names its class
in the entry point group `omc.toolchains` instead. `ecosystems/go.py` is a short example.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from omc.sandbox.needs import SandboxNeeds
from omc.toolchains.folder import Detected, Folder
from omc.toolchains.languages.base import Language
from omc.toolchains.model import Check, CheckInputs, CheckKind, Tree
from omc.toolchains.output.formats import OutputFormat
from omc.toolchains.task_runners import TaskRunner
from omc.toolchains.wanted_tests import WantedTests
from omc.toolchains.working_folder import WorkingFolder
from omc.toolchains.workspaces import Search, Workspace

EnvChanges = Mapping[str, str | None]
"""Environment variables to set. None removes one."""

PATH_INSIDE_CHECKOUT = r"(?![/~@])(?!(.*/)?\.\.(/|$)).*"
ANY_FLAGS = r"( -[\w=.-]+)*"


@dataclass(frozen=True)
class Runner:
    """A command that runs tests, a linter, a type checker or a build. A model may run it without approval."""

    kind: CheckKind
    start: str
    """A regular expression for the command's first words, such as `cargo (test|nextest run)`."""
    options: str = ""
    """Regular expressions, separated by spaces, for the options that need no approval.

    Leave out every option that can run another program or write outside the checkout.
    """
    operands: str = PATH_INSIDE_CHECKOUT
    """A regular expression for each other argument that needs no approval."""
    takes_targets: bool = False
    """Whether one command can name targets of several kinds, as `make lint test` does."""


@dataclass(frozen=True)
class Commands:
    """How to recognise an ecosystem's commands."""

    runners: Sequence[Runner] = ()
    usual_runners: Sequence[str] = ()
    """Test commands that an agent may run in any project that has no checks yet."""
    usual_installers: Sequence[str] = ()
    """Commands that add a dependency, which an agent may run in any project that has no packages yet."""
    interpreters: Sequence[str] = ()
    """Regular expressions for the programs that run the script that follows them, such as `ruby`."""
    wrappers: Sequence[str] = ()
    """Words to pass over in the search for the script that a command runs, such as `npx`."""
    launchers: Sequence[str] = ()
    """Regular expressions for the commands that start a runner, such as `bundle exec`."""
    safe_launchers: Sequence[str] = ()
    """The forms of those that need no approval."""
    program_prefixes: Sequence[str] = ()
    """Regular expressions for what may stand between the launcher and the runner's name, such as `python -m `."""
    safe_program_prefixes: Sequence[str] = ()
    """The forms of those that need no approval."""
    not_found: Sequence[str] = ()
    """Regular expressions for the messages that a script or target does not exist. Group 1 is its name."""
    task_runner: TaskRunner | None = None
    """A program such as make, which runs commands that are written in a file of the project."""


@dataclass(frozen=True)
class FailureSigns:
    """Regular expressions for the lines of a runner's output that tell how a test failed.

    They are tried on every check's output, so keep them particular to the ecosystem.
    Of a test's lines, an `assertion` counts first, then `missing`.
    """

    missing: Sequence[str] = ()
    """A name, module or argument does not exist, or the code does not compile."""
    assertion: Sequence[str] = ()
    """A test compared a result, and found it wrong."""
    crash: Sequence[str] = ()
    """Any other error ended the test."""


@dataclass(frozen=True)
class MixedFile:
    """A kind of file that holds both a part of the product and tests or a runner's settings."""

    name: str
    """A glob for the file's name, without its folder."""
    part: Literal["test", "runner"]
    """What it holds besides the product."""
    put_back: Callable[[str, str], str]
    """Takes the old text (empty for a new file) and the new, and returns the new with that part as it was.

    If that part did not change, it returns the new text unaltered. It may raise ValueError for a malformed file.
    """


@dataclass(frozen=True)
class InlineTests:
    """How to find tests inside the product's own files, so that a change to one is noticed."""

    suffixes: tuple[str, ...]
    tests: Sequence[re.Pattern[str]] = ()
    """Each match is one test."""
    skips: re.Pattern[str] | None = None
    """Matches code that makes the runner skip a test."""


@dataclass(frozen=True)
class Files:
    """What an ecosystem's files are for. Each string holds patterns as in .gitignore, separated by spaces.

    They apply in every project, so keep them particular to the ecosystem. `test_files.COMMON` has the usual names.
    """

    tests: str = ""
    """A pattern with `!` names files of the product that the common patterns would take for tests."""
    test_data: str = ""
    runner_settings: str = ""
    """Files that configure a runner. Like tests, they are put back to see whether a change has weakened them."""
    only_for_tests: str = ""
    """Those of the settings that no linter or build reads, so that the guard need not run one for them."""
    only_for_linter: Mapping[str, str] = field(default_factory=dict)
    """By a linter's or type checker's program, the settings that are its own."""
    mixed: Sequence[MixedFile] = ()
    loaded_suffixes: Sequence[str] = ()
    """Endings of the files that a runner may load as code or settings."""
    build_folders: Sequence[str] = ()
    """Globs for the names of folders that a build or an install makes again. omc saves only small ones."""
    disposable: Sequence[str] = ()
    """Exact names of the caches in a checkout. omc never saves them."""


class Toolchain:
    """All that omc knows of one ecosystem. Every member has a default that does nothing.

    omc makes one instance, with no arguments, and consults it in every project. Paths given as strings are POSIX
    paths from the repository's root.
    """

    # Finding packages, with their setup and checks

    names: Sequence[str] = ()
    """The values of `Package.toolchain` that it gives out, usually one for each package manager. Runs store them."""
    manifests: Sequence[str] = ()
    """Names of the files that mark a folder as a package. `*.sln` stands for any file with that ending."""
    is_fallback: bool = False
    """Whether its checks are used only for the kinds that no other toolchain gives in that folder, as make's are."""

    def detect(self, folder: Folder) -> Detected | None:
        """The package in this folder, with its setup commands and checks, or None if there is none.

        It is called for each folder that holds any toolchain's manifest. Read the files through `folder` alone (`has`,
        `read`, `toml`, `json`, `yaml`): they are in a commit, not on disk. Never raise for a malformed manifest.
        """
        return None

    def detect_without_manifest(self, folder: Folder) -> Detected | None:
        """A package for tests that have no manifest. It is called only if no package with tests was found."""
        return None

    def workspace(self, root: Folder) -> Workspace | None:
        """The workspace whose root this folder is, so that a change to a member also checks those that use it.

        It is not needed where one check covers all members, as with Cargo and Maven.
        """
        return None

    def unaffected_checks(
        self, root: Folder, checks: Sequence[Check], changed: Sequence[str], search: Search
    ) -> Iterable[Check]:
        """Those of the checks that test one member of this workspace, and cannot see the changed files."""
        return ()

    # The environment of setup commands, checks and the agent's shell

    def environment(self, where: WorkingFolder) -> EnvChanges:
        """The changes that make commands use the checkout's code, and keep them out of the user's own folders."""
        return {}

    def program_folders(self, where: WorkingFolder) -> Sequence[Path]:
        """Folders to put at the start of PATH. They need not exist yet."""
        return ()

    def outside_files(self, where: WorkingFolder) -> Iterable[Path]:
        """Files and folders of the user's that commands use. When one changes, setup and checks run anew."""
        return ()

    # Commands

    commands: Commands = Commands()

    def spellings_of_runner(self, launcher: str, start: str) -> Sequence[str]:
        """All the commands that mean the same as `launcher + start`, if there are several. An agent may run each."""
        return ()

    def files_of_module(self, word: str) -> Iterable[str]:
        """The files that a word of a command would stand for if it were the name of a module."""
        return ()

    def folders_built_by(self, command: Sequence[str]) -> Iterable[str]:
        """The build folders that a command of the project's own names, if they are as safe as `Package.keeps`."""
        return ()

    def files_with_expectations(self, command: Sequence[str]) -> Iterable[str]:
        """Those of a command's words that name a file with expected results, which no file pattern would find."""
        return ()

    # Reading what a test runner printed and wrote

    output_formats: Sequence[OutputFormat] = ()
    """One for each test runner. TAP, JUnit XML in the usual places and "3 passed, 1 failed" are read without one."""

    failure_signs: FailureSigns = FailureSigns()

    def reporting_environment(self, env: Mapping[str, str], scratch: Path) -> EnvChanges:
        """The changes that make its runners name every test. They may write reports to the empty folder `scratch`."""
        return {}

    def find_reports(self, cwd: Path, since_ns: int, output: str) -> Iterable[tuple[str, Path]]:
        """JUnit files in places of its own, for a check that began at `since_ns`. Each with its format's name."""
        return ()

    def test_id_prefixes(self, path: str, test: str) -> Iterable[str]:
        """How the ids of a file's tests begin, where its runners name a module or a class and not the file.

        `test` is the part after `::` in `path::test`, or empty.
        """
        return ()

    # Running only some tests. More than the wanted ones may run, and all must keep their ids. If a wanted test is
    # missing from the result, omc runs the whole check after all.

    def selecting_command(self, command: Sequence[str], wanted: WantedTests) -> Sequence[str] | None:
        """The words that run only the wanted tests, or None if the command is not its own or cannot be told.

        It is called for each simple command of the check, launchers such as `bundle exec` included. The words of
        `command` that it hands back keep their globs and variables, and omc quotes all others.
        """
        return None

    def selecting_environment(self, env: Mapping[str, str], wanted: WantedTests) -> EnvChanges:
        """The changes that make its runners run only the wanted tests, also when make or a script starts them.

        Empty if the tests cannot be its own. `env` has the changes of `reporting_environment` already. With any
        change the result counts as narrowed; a hook that needs none makes `wanted.marker`.
        """
        return {}

    # Telling tests from the product

    files: Files = Files()

    def inline_tests(self, base: Tree, used: CheckInputs) -> InlineTests | None:
        """How to find the tests that this run's checks take from the product's own files."""
        return None

    def shadows_runner(self, path: str, folders: Set[str]) -> bool:
        """Whether a new file would be loaded in place of a part of a runner that starts in one of the folders."""
        return False

    def changes_only_the_build(self, path: str, old: Tree, new: Tree) -> bool:
        """Whether a change to a runner's file is only about how the product is built, so that it can stay."""
        return False

    # Reading and mutating source code

    languages: Sequence[Language] = ()
    """The rules for its source files. Without them a change gets no mutants, no hints and no check of its syntax."""

    # The sandbox

    sandbox: SandboxNeeds = SandboxNeeds()
    """Its installations, caches and registry settings in the home folder. All else there is hidden from checks."""

    def logins_in_checks(self, env: Mapping[str, str], read_home_file: Callable[[str], str]) -> Sequence[str]:
        """How the names begin of the files and variables whose registry logins its checks get.

        Only setup gets logins by default. Override this only if the tool downloads while it builds.
        """
        return ()
