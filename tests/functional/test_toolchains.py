import json
import os
import shutil
import subprocess
import sysconfig
import time
import venv
import zipfile
from pathlib import Path

import pytest
from project_samples import NODE_TEST_FILE, PROJECT, PYTEST_FILE, UNITTEST_FILE, Files, manifest
from support import need, write

from omc.toolchains import detect, environment


def listing(folder):
    return {p: p.lstat().st_mtime_ns for p in folder.rglob("*") if p.is_file() and "__pycache__" not in p.parts}


class Project:
    """A workspace, and a checkout of it in which `'old'` has become `'new'`."""

    def __init__(self, folder, files, online=False):
        self.workspace, self.checkout = folder / "my work", folder / "check out"
        write(self.workspace, files)
        self.files = {name: text.replace("'old'", "'new'") for name, text in files.items()}
        write(self.checkout, self.files)
        self.env = dict(os.environ) if online else {"PATH": os.defpath, "HOME": str(folder), "PIP_NO_INDEX": "1"}

    def users_venv(self, files=None):
        """It has the packages of the interpreter that runs these tests, and the given files."""
        venv.create(self.workspace / ".venv", symlinks=True)
        site = next(self.workspace.glob(".venv/lib/*/site-packages"))
        write(site, {"tools.pth": sysconfig.get_path("purelib"), **(files or {})})
        return site

    def lock(self, command, name):
        subprocess.run(command, shell=True, cwd=self.workspace, env=self.env, check=True)
        self.files[name] = Path(shutil.copy(self.workspace / name, self.checkout)).read_text()

    @property
    def packages(self):
        return detect(Files(self.files), "", self.files)

    def run(self, command, cwd="", status=0):
        env = environment(self.packages, cwd, self.checkout, self.workspace, self.env)
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(command, shell=True, cwd=self.checkout / cwd, env=env, text=True, timeout=300, **pipes)
        assert done.returncode == status, done.stdout
        return done.stdout

    def set_up(self, status=0):
        return "".join(self.run(s.command, s.cwd, status) for package in self.packages for s in package.setup)

    def check(self):
        return "".join(self.run(check.command, check.cwd) for package in self.packages for check in package.checks)


def test_detection_is_quick_in_a_large_repository():
    files = {f"src/part{n % 500}/module{n}.py": "" for n in range(45_000)}
    tree = Files(files | {f"tests/part{n % 200}/test_{n}.py": "" for n in range(5_000)} | {"pyproject.toml": ""})
    times = []
    for _ in range(5):
        tree.reads, start = 0, time.process_time()
        detect(tree, "", list(files)[:50])
        times.append(time.process_time() - start)
    assert min(times) < 0.1
    assert tree.reads < 30


@pytest.mark.parametrize(
    "files",
    [
        {"calc.py": "VALUE = 1", "test_a.py": UNITTEST_FILE},
        {"calc.py": "VALUE = 1", "tests/test_a.py": UNITTEST_FILE},
        {"src/calc.py": "VALUE = 1", "tests/unit/test_a.py": UNITTEST_FILE},
        {"calc.py": "VALUE = 1", "tests/__init__.py": "", "tests/test_a.py": "from . import *\n" + UNITTEST_FILE},
        {
            "src/calc/__init__.py": "VALUE = 1",
            "src/calc/tests/__init__.py": "",
            "src/calc/tests/test_a.py": UNITTEST_FILE,
        },
    ],
)
def test_unittest_really_finds_the_tests(tmp_path, files):
    project = Project(tmp_path, files)
    project.users_venv()
    project.set_up()
    assert "Ran 1 test" in project.check()


FINDER = """import sys, importlib.util
class Finder:
    def find_spec(name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, {path!r}) if name == 'calc' else None
sys.meta_path.append(Finder)
"""


def installed(how, module):
    return {
        "pth": {"calc.pth": str(module.parent)},
        "finder": {"calc.pth": "import __editable___calc", "__editable___calc.py": FINDER.format(path=str(module))},
        "copy": {"calc.py": "VALUE = 'old'"},
    }[how]


@pytest.mark.parametrize(
    ("folder", "how", "settings"),
    [
        ("src", "pth", ""),
        (".", "finder", ""),
        ("src", "copy", ""),
        ("lib", "copy", '[tool.setuptools]\npackage-dir = {"" = "lib"}'),
    ],
)
def test_checks_see_the_checkouts_code_however_the_project_is_installed(tmp_path, folder, how, settings):
    files = {"pyproject.toml": PROJECT + settings, f"{folder}/calc.py": "VALUE = 'old'", "tests/test_a.py": PYTEST_FILE}
    project = Project(tmp_path, files)
    project.users_venv(installed(how, project.workspace / folder / "calc.py"))
    users_python, show = project.workspace / ".venv/bin/python", "import calc; print(calc.VALUE)"
    assert subprocess.check_output([users_python, "-Ic", show], text=True) == "old\n"
    project.set_up()
    assert "1 passed" in project.check()
    assert project.run(f"cd tests && '{users_python}' -c '{show}'") == "new\n"
    assert project.run(f"python3 -Ic '{show}'") == "new\n"


@pytest.mark.parametrize("how", ["pth", "finder"])
def test_an_editable_install_of_any_layout_is_moved_to_the_checkout(tmp_path, how):
    project = Project(tmp_path, {"setup.py": "", "odd/place/calc.py": "VALUE = 'old'"})
    project.users_venv(installed(how, project.workspace / "odd/place/calc.py"))
    project.set_up()
    assert project.run("python -c 'import calc; print(calc.VALUE)'") == "new\n"


def test_a_module_named_like_one_of_pythons_own_breaks_nothing(tmp_path):
    project = Project(tmp_path, {"setup.py": "", "calc.py": "VALUE = 'old'", "enum.py": "raise SystemExit(1)"})
    project.users_venv(installed("copy", project.workspace / "calc.py"))
    project.set_up()
    assert project.run("cd .. && python -c 'import re, calc; print(calc.VALUE)'") == "new\n"


def metadata(name, version, more=""):
    return {f"{name}-{version}.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{more}"}


def test_nothing_is_installed_when_the_requirements_are_met(tmp_path):
    declared = """dependencies = ["dep[more]>=1", "absent; python_version < '3'"]
        optional-dependencies = {test = ["calc[fast]"], fast = ["other"], docs = ["absent"]}"""
    files = {"requirements.txt": "# all\n-e .\n-r more.txt", "more.txt": "dep==1 \\\n  --hash=sha256:0"}
    project = Project(tmp_path, {"pyproject.toml": PROJECT + declared, **files})
    project.users_venv(metadata("dep", "1", "Requires-Dist: other; extra == 'more'") | metadata("other", "1"))
    assert project.set_up() == ""
    assert (project.checkout / ".venv/.gitignore").read_text() == "*\n"


def test_a_new_requirement_goes_into_the_overlay_and_not_the_users_environment(tmp_path):
    project = Project(tmp_path, {"requirements.txt": "dep"})
    project.users_venv({"dep.py": "print(1)", "dep-1.dist-info/RECORD": "dep.py,,", **metadata("dep", "1")})
    before = listing(project.workspace)
    project.set_up()
    assert project.run("python -m dep") == "1\n"

    with zipfile.ZipFile(tmp_path / "dep-2-py3-none-any.whl", "w") as wheel:
        about = {"dep-2.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true", "dep-2.dist-info/RECORD": ""}
        for name, text in {"dep.py": "print(2)", **about, **metadata("dep", "2")}.items():
            wheel.writestr(name, text)
    project.env["PIP_FIND_LINKS"] = str(tmp_path)
    write(project.checkout, {"requirements.txt": "dep>=2"})
    project.set_up()
    assert project.run("python -m dep") == "2\n"
    assert listing(project.workspace) == before


@pytest.mark.parametrize(("name", "status"), [("requirements.txt", 1), ("requirements-dev.txt", 0)])
def test_only_a_missing_requirement_of_the_code_stops_the_setup(tmp_path, name, status):
    project = Project(tmp_path, {name: "absent"})
    project.users_venv()
    assert "absent" in project.set_up(status)


def test_a_venv_that_links_to_the_users_is_not_emptied(tmp_path):
    project = Project(tmp_path, {"setup.py": ""})
    project.users_venv()
    before = listing(project.workspace)
    (project.checkout / ".venv").symlink_to(project.workspace / ".venv")
    project.set_up()
    assert listing(project.workspace) == before


def test_the_environment_points_away_from_the_workspace(tmp_path):
    workspace, checkout = tmp_path / "work", tmp_path / "out"
    write(checkout, {"src/calc/a.py": "", "types.py": ""})
    users = {"PATH": "/bin", "VIRTUAL_ENV": "/env", "PYTHONPATH": f"{workspace}/lib:{workspace}-2", "PIP_TARGET": "/t"}
    env = environment([], "web", checkout, workspace, users)
    assert env["PYTHONPATH"] == f"{checkout}/src:{checkout}/lib:{workspace}-2"
    folders = ["web/.venv/bin", ".venv/bin", "web/node_modules/.bin", "node_modules/.bin"]
    assert env["PATH"].split(":") == [*(f"{checkout}/{folder}" for folder in folders), "/bin"]
    assert not {"VIRTUAL_ENV", "PIP_TARGET"} & env.keys()


def test_in_the_workspace_the_users_own_environment_is_used(tmp_path):
    write(tmp_path, {"venv/bin/python": ""})
    env = environment(detect(Files({"setup.py": ""}), "", []), "", tmp_path, tmp_path, {"PATH": "/bin"})
    assert env["VIRTUAL_ENV"] == f"{tmp_path}/venv"
    assert env["PATH"].startswith(f"{tmp_path}/venv/bin:")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "files"),
    [
        ("node", {"a.test.js": NODE_TEST_FILE}),
        ("bun", {"a.test.ts": "import {test} from 'bun:test'\ntest('a', () => console.log('test_value'))"}),
        ("make", {"Makefile": "test:\n\techo test_value"}),
        ("just", {"justfile": "test:\n  echo test_value"}),
        (
            "cargo",
            {"Cargo.toml": '[package]\nname = "a"\nversion = "1.0.0"', "src/lib.rs": "#[test] fn test_value() {}"},
        ),
        (
            "go",
            {
                "go.mod": "module a\ngo 1.20",
                "a_test.go": 'package a\nimport "testing"\nfunc TestA(t *testing.T) { t.Log("test_value") }',
            },
        ),
    ],
)
def test_real_toolchain(tmp_path, program, files):
    need(program)
    assert "test_value" in Project(tmp_path, files, online=True).check()


@pytest.mark.slow
@pytest.mark.parametrize("is_locked", [True, False])
@pytest.mark.parametrize(
    ("program", "lock"),
    [("npm", "package-lock.json"), ("pnpm", "pnpm-lock.yaml"), ("yarn", "yarn.lock"), ("bun", "bun.lock")],
)
def test_real_node_workspace(tmp_path, program, lock, is_locked):
    need(program)
    version = subprocess.check_output([program, "--version"], text=True, cwd=tmp_path).strip()
    files = {
        "package.json": json.dumps({"private": True, "workspaces": ["a"], "packageManager": f"{program}@{version}"}),
        "a/package.json": manifest(dependencies={"ms": "2.1.3"}),
        "a/a.test.js": "require('ms');" + NODE_TEST_FILE,
    }
    project = Project(tmp_path, files | ({"pnpm-workspace.yaml": "packages: [a]"} if program == "pnpm" else {}), True)
    if is_locked:
        project.lock(f"{program} install", lock)
    project.set_up()
    assert "test_value" in project.check()
    assert (project.checkout / lock).exists() == is_locked or program == "pnpm"  # which always locks its own version


@pytest.mark.slow
@pytest.mark.parametrize("tests_need", ['[project.optional-dependencies]\ntest = ["pytest"]', ""])
@pytest.mark.parametrize("program", ["uv", "poetry", "pip"])
def test_real_python_project(tmp_path, program, tests_need):
    need(program)
    files = {
        "pyproject.toml": f'{PROJECT}dependencies = ["six"]\nscripts = {{calc = "calc:main"}}\n{tests_need}\n'
        '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"',
        "src/calc/__init__.py": "import six\nVALUE = 'old'\ndef main():\n    print(VALUE)",
        "tests/test_a.py": PYTEST_FILE,
    }
    project = Project(tmp_path, files, online=True)
    venv.create(project.workspace / ".venv", symlinks=True)
    if program != "pip":
        project.lock(f"{program} lock", f"{program}.lock")
    project.env |= dict.fromkeys(["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"], str(project.workspace / ".venv"))
    before = listing(project.workspace)
    project.set_up()
    assert "1 passed" in project.check()
    assert project.run("python .venv/bin/calc") == "new\n"  # poetry's #! line cannot hold a space
    assert listing(project.workspace) == before
