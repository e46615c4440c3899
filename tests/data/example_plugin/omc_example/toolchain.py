"""A toolchain for a made-up ecosystem, as another package would add it.

A project has a `quiz.toml`, which may name a `setup` command. Each `NAME.quiz` file is a test: a line of shell.
`sh run-quiz` runs them, prints `[pass] NAME.quiz` or `[fail] NAME.quiz` for each, and ends with a line such as
`quiz over: 2 passed, 1 failed!`.
"""

from omc.sandbox.needs import SandboxNeeds
from omc.toolchains.base import Commands, Files, Runner, Toolchain
from omc.toolchains.folder import Detected, Folder
from omc.toolchains.model import Package, Setup
from omc.toolchains.output.formats import OutputFormat
from omc.toolchains.output.runners import SummaryReader, matching

read_quiz = SummaryReader(
    closing=r"quiz over: (\d+ passed, \d+ failed)!",
    listed=matching(r"\[(?P<mark>pass|fail)\] (?P<title>\S+\.quiz)"),
)


class Quiz(Toolchain):
    names = ("quiz",)
    manifests = ("quiz.toml",)
    commands = Commands(runners=(Runner("test", "sh run-quiz", options="--shuffle"),))
    output_formats = (OutputFormat("quiz", read_quiz),)
    files = Files(tests="*.quiz", runner_settings="quiz.toml run-quiz", build_folders=(".quiz-build",))
    sandbox = SandboxNeeds(caches={"quiz": (".cache/quiz",)}, credential_files=(".config/quiz/login",))

    def detect(self, folder: Folder) -> Detected | None:
        if not folder.has("quiz.toml"):
            return None
        setup: tuple[Setup, ...] = ()
        command = folder.toml("quiz.toml").get("setup")
        if isinstance(command, str):
            setup = (Setup(command=command, label="quiz setup", cwd=folder.path, inputs=folder.has("quiz.toml")),)
        checks = folder.checks([("test", "sh run-quiz")])
        return Detected(Package(toolchain="quiz", cwd=folder.path, setup=setup, checks=checks))
