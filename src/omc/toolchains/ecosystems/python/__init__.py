"""Python: uv, poetry, pdm and pip; pytest and unittest; and the usual linters and type checkers."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from pathlib import Path

from omc.sandbox.needs import USER_CACHE, SandboxNeeds
from omc.toolchains.base import ANY_FLAGS, Commands, EnvChanges, InlineTests, Runner, Toolchain
from omc.toolchains.ecosystems.python import selection
from omc.toolchains.ecosystems.python.detection import INSTALLERS, MANIFESTS, detect, detect_without_manifest
from omc.toolchains.ecosystems.python.environment import users_installation, variables, virtual_environments
from omc.toolchains.ecosystems.python.files import FILES, inline_tests, shadows_runner
from omc.toolchains.ecosystems.python.output import FAILURE_SIGNS, PYTEST, UNITTEST
from omc.toolchains.ecosystems.python.workspace import workspace
from omc.toolchains.folder import Detected, Folder
from omc.toolchains.languages.python import PYTHON
from omc.toolchains.model import CheckInputs, Tree
from omc.toolchains.wanted_tests import WantedTests
from omc.toolchains.working_folder import WorkingFolder
from omc.toolchains.workspaces import Workspace

_PYTEST_OPTIONS = (
    r"-[xsvql]+ -[kmn] -n\d+ -r\w+ --(tb|maxfail|durations|deselect|ignore|cov|no-cov|no-header|strict-markers)"
)
_RUN_MODULE = r"python(3(\.\d+)?)? -m "


class Python(Toolchain):
    names = tuple(INSTALLERS)
    manifests = MANIFESTS
    languages = (PYTHON,)
    commands = Commands(
        runners=(
            Runner("test", r"pytest|py\.test", _PYTEST_OPTIONS),
            Runner("test", r"unittest", "-[stpkbf]"),
            Runner("test", r"python3? manage\.py test", "-k --(failfast|keepdb|parallel)"),
            Runner("test", r"tox", "-e", operands=r"(?!exec$)\w[\w/.-]*"),
            Runner(
                "lint", r"ruff (check|format --check)|flake8|pylint|black --check", "--(select|ignore|extend-exclude)"
            ),
            Runner("type", r"mypy|(based)?pyright|ty check", "-[pb] --(strict|noEmit|project|build)"),
        ),
        usual_runners=("pytest", "python -m unittest"),
        usual_installers=("uv add",),
        interpreters=(r"python[\d.]*",),
        wrappers=("uv", "poetry", "pdm", "run"),
        launchers=(
            r"(uv|poetry|pdm|pipenv|hatch) run( --(with|extra|group|python|package) ('[^']*'|[^\s']+)| -[^\s']+)*",
            rf"uvx{ANY_FLAGS}",
        ),
        safe_launchers=(r"uv run( --(frozen|locked|no-sync|offline|quiet))*", "(poetry|pdm|pipenv|hatch) run"),
        program_prefixes=(r"'[^']*/python[\d.]*' -m ", r"([^\s']*/)?python[\d.]*( -[A-Za-z]+)*? -m "),
        safe_program_prefixes=(rf"(\./)?\.venv/bin/({_RUN_MODULE})?", _RUN_MODULE),
        not_found=(
            r": can't open file '([^'\n]+)'",
            r"python[\d.]*: No module named (\S+)$",
            r"^ERROR: file or directory not found: (\S+)",
            r"error: unrecognized arguments: (\S+)",
        ),
    )
    output_formats = (PYTEST, UNITTEST)
    failure_signs = FAILURE_SIGNS
    files = FILES
    sandbox = SandboxNeeds(
        installations=(
            *(".pyenv", ".python-version", ".local/share/uv/python/*", ".local/share/uv/tools", ".rye"),
            *(".local/pipx/venvs", ".local/pipx/shared", ".local/share/pipx/venvs", ".local/share/pipx/shared"),
            *(".local/share/pypoetry/venv", ".local/share/virtualenvs", ".virtualenvs", ".pixi/envs", ".conda/envs"),
            *("miniconda3", "anaconda3", "miniforge3", "mambaforge", "micromamba", ".local/share/mamba"),
            *("Library/Python", "Library/Application Support/pypoetry/venv"),
            *(".local/share/pdm/venv", ".local/share/pdm/python", "Library/Application Support/pdm/venv"),
            "pyproject.toml",  # tools look for it in every folder above the checkout, and some stop if it is unreadable
        ),
        caches={
            "pip": (f"{USER_CACHE}/pip",),
            "uv": (".cache/uv",),
            "pdm": (f"{USER_CACHE}/pdm",),
            "poetry": (f"{USER_CACHE}/pypoetry/cache", f"{USER_CACHE}/pypoetry/artifacts"),
        },
        optional_caches=(".cache/huggingface/hub", ".cache/torch"),
        moved_by={
            "PIP_CACHE_DIR": f"{USER_CACHE}/pip",
            "UV_CACHE_DIR": ".cache/uv",
            "PDM_CACHE_DIR": f"{USER_CACHE}/pdm",
            "POETRY_CACHE_DIR": f"{USER_CACHE}/pypoetry",
            "PIP_CONFIG_FILE": ".config/pip/pip.conf",
            "UV_CONFIG_FILE": ".config/uv/uv.toml",
            "HF_HOME": ".cache/huggingface",
        },
        code_variables=(
            "(PYTHON|MYPY)PATH",
            "PYENV_?ROOT",
            "(UV_PYTHON_INSTALL|UV_TOOL)_DIR",
            "(CONDA|MAMBA_ROOT)_PREFIX",
            "PIP_(CONSTRAINT|FIND_LINKS|CERT)",
        ),
        settings_files=(
            *(".config/pip/pip.conf", ".pip/pip.conf", "Library/Application Support/pip/pip.conf"),
            *(".config/uv/uv.toml", ".config/pypoetry/config.toml", ".condarc"),
            *(".config/pdm/config.toml", "Library/Application Support/pdm/config.toml"),
        ),
        credential_files=(
            ".config/pypoetry/auth.toml",
            "Library/Application Support/pypoetry/auth.toml",
            ".local/share/uv/credentials/credentials.toml",
        ),
        project_settings_files=("Pipfile", "requirements.txt", "requirements-dev.txt"),
        registry_variables=("(PIP|PDM_PYPI|POETRY_HTTP_BASIC|POETRY_REPOSITORIES)_.+", r"UV_\w*INDEX.*"),
    )

    def detect(self, folder: Folder) -> Detected | None:
        return detect(folder)

    def detect_without_manifest(self, folder: Folder) -> Detected | None:
        return detect_without_manifest(folder)

    def workspace(self, root: Folder) -> Workspace | None:
        return workspace(root)

    def environment(self, where: WorkingFolder) -> EnvChanges:
        return variables(where)

    def program_folders(self, where: WorkingFolder) -> Sequence[Path]:
        return [venv / "bin" for venv in virtual_environments(where)]

    def outside_files(self, where: WorkingFolder) -> Iterable[Path]:
        return users_installation(where)

    def spellings_of_runner(self, launcher: str, start: str) -> Sequence[str]:
        if start in ("pytest", "unittest") and launcher in ("", "python -m ", "python3 -m "):
            as_module = [f"python -m {start}", f"python3 -m {start}"]
            return ["pytest", *as_module] if start == "pytest" else as_module
        if " --frozen" in launcher:
            return [launcher + start, launcher.replace(" --frozen", "") + start]
        return ()

    def files_of_module(self, word: str) -> Iterable[str]:
        return [word.replace(".", "/") + ".py"]

    def files_with_expectations(self, command: Sequence[str]) -> Iterable[str]:
        if "doctest" not in command:
            return ()
        return [word for word in command if not word.endswith(".py")]

    def reporting_environment(self, env: Mapping[str, str], scratch: Path) -> EnvChanges:
        options = [f"--junitxml={scratch / PYTEST.requested_report}", "-o", "junit_family=xunit1"]
        options += ["--continue-on-collection-errors", "--maxfail=0"]
        all_options = f"{env.get('PYTEST_ADDOPTS', '')} {shlex.join(options)}".lstrip()
        return {
            "PYTEST_ADDOPTS": all_options,
            "PYTEST_CURRENT_TEST": None,
            **selection.naming_environment(env, scratch),
        }

    def selecting_command(self, command: Sequence[str], wanted: WantedTests) -> Sequence[str] | None:
        return selection.selecting_command(command, wanted)

    def selecting_environment(self, env: Mapping[str, str], wanted: WantedTests) -> EnvChanges:
        return selection.selecting_environment(env, wanted)

    def test_id_prefixes(self, path: str, test: str) -> Iterator[str]:
        if test and path.endswith(".py"):
            yield ".".join([*path.removesuffix(".py").split("/"), *test.split("::")])

    def inline_tests(self, base: Tree, used: CheckInputs) -> InlineTests:
        return inline_tests(base, used)

    def shadows_runner(self, path: str, folders: Set[str]) -> bool:
        return shadows_runner(path, folders)
