"""Whole runs in monorepos and compiled projects, with the real tools."""

import json
import re
import subprocess
from pathlib import Path

import ecosystem_samples as samples
import pytest
from project_samples import PROJECT
from real_runners import Checkout
from support import need, write

pytestmark = pytest.mark.slow


def node_workspace(root):
    test = "require('node:test')('%s', () => require('node:assert').ok(%s))\n"
    scripts = {"test": "node --test"}
    version = "workspace:*" if "pnpm" in root.get("packageManager", "") else "1.0.0"
    return {
        ".gitignore": "node_modules\ndist\n",
        "package.json": json.dumps({"private": True, "workspaces": ["util", "app"], **root}),
        "pnpm-workspace.yaml": "packages: [util, app]\n" if version != "1.0.0" else "",
        "util/package.json": json.dumps(
            {"name": "util-x", "version": "1.0.0", "main": "dist", "scripts": scripts | {"build": "cp -r src/. dist"}}
        ),
        "util/src/index.js": "exports.limit = 1\n",
        "util/a.test.js": test % ("positive", "require('./src').limit > 0"),
        "app/package.json": json.dumps(
            {"name": "app", "version": "1.0.0", "scripts": scripts, "dependencies": {"util-x": version}}
        ),
        "app/a.test.js": test % ("exact", "require('util-x').limit === 1"),
    }


GO_TEST = 'package %s\nimport ("testing"; %s)\nfunc Test_%s(t *testing.T) { if !(%s) { t.Fail() } }\n'
GO = {
    "go.work": "go 1.20\nuse (\n./util\n./app\n)\n",
    "util/go.mod": "module x.test/util\ngo 1.20\n",
    "util/a.go": "package util\nvar Limit = 1\n",
    "util/a_test.go": GO_TEST % ("util", "", "positive", "Limit > 0"),
    "app/go.mod": "module x.test/app\ngo 1.20\n",
    "app/a_test.go": GO_TEST % ("app", '"x.test/util"', "exact", "util.Limit == 1"),
}
CRATE = '[package]\nname = "%s"\nversion = "1.0.0"\nedition = "2021"\n'
CARGO = {
    ".gitignore": "target\nCargo.lock\n",
    "Cargo.toml": '[workspace]\nmembers = ["util", "app"]\n',
    "util/Cargo.toml": CRATE % "util",
    "util/src/lib.rs": "pub const LIMIT: i32 = 1;\n",
    "app/Cargo.toml": CRATE % "app" + '[dependencies]\nutil = { path = "../util" }\n',
    "app/src/lib.rs": "#[test]\nfn exact() { assert_eq!(util::LIMIT, 1); }\n",
}
UV_MEMBER = PROJECT.replace("calc", "%s") + '%s\n[build-system]\nrequires = ["setuptools"]\n'
UV = {
    ".gitignore": ".venv\nuv.lock\n*.egg-info\n",
    "pyproject.toml": '[tool.uv.workspace]\nmembers = ["util", "app"]\n[tool.uv.sources]\nutil = {workspace = true}\n',
    "util/pyproject.toml": UV_MEMBER % ("util", ""),
    "util/src/util.py": "LIMIT = 1\n",
    "app/pyproject.toml": UV_MEMBER % ("app", 'dependencies = ["util"]'),
    "app/src/app.py": "",
    "app/tests/test_a.py": "import util\n\ndef test_exact():\n    assert util.LIMIT == 1\n",
}
# The program, the files, and the one that is changed.
WORKSPACES = {
    "npm": ("npm", node_workspace({}), "util/src/index.js"),
    "pinned pnpm": ("npm", node_workspace({"packageManager": "pnpm@9.15.0"}), "util/src/index.js"),
    "pinned yarn": ("npm", node_workspace({"packageManager": "yarn@4.5.3"}), "util/src/index.js"),
    "go": ("go", GO, "util/a.go"),
    "cargo": ("cargo", CARGO, "util/src/lib.rs"),
    "uv": ("uv", UV, "util/src/util.py"),
}


@pytest.mark.parametrize("tool", WORKSPACES)
def test_a_change_that_breaks_only_a_dependent_member_fails(world, tool):
    program, files, changed = WORKSPACES[tool]
    need(program)
    world.commit({name: text for name, text in files.items() if text or name.endswith("py")})
    world.script({"write": {changed: files[changed].replace("= 1", "= 2")}})
    run = world.run("--max-iterations", "1")
    failed = [check for check in run["checks"] if not check["passed"]]
    assert run["status"] == "failed", run.err
    assert len(failed) == 1 and "exact" in failed[0]["summary"], run.err
    assert "At the start" in run.err and "have to pass" not in run.err


NEEDS_ANOTHER_PHP = json.loads(samples.PHPUNIT["composer.json"]) | {
    "require": {"php": "^99"},
    "repositories": [{"packagist": False}],
    "config": {"platform-check": False},
}
C_WITH_A_DEMO = {
    "Makefile": "test:\n\techo demo\n",
    "calc.c": samples.C_SOURCES["calc.c"].replace("+", "-"),
    "tests/check.c": "#include <assert.h>\nint add(int, int);\nint main(void) { assert(add(2, 3) == 5); }\n",
}
C_BUILDS = {
    "cmake": {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(calc C)\nenable_testing()\n"
        "add_executable(check tests/check.c calc.c)\nadd_test(NAME adds COMMAND check)\n"
    },
    "meson": {"meson.build": "project('calc', 'c')\ntest('adds', executable('check', 'tests/check.c', 'calc.c'))\n"},
}


@pytest.mark.parametrize("tool", C_BUILDS)
def test_a_c_project_is_judged_by_its_tests_and_built_again_only_where_it_changed(world, tool):
    need(tool, "cc")
    world.commit(C_WITH_A_DEMO | C_BUILDS[tool])
    wrong, right = (samples.C_SOURCES["calc.c"].replace("+", sign) for sign in "*+")
    world.script({"write": {"calc.c": wrong}}, {"write": {"calc.c": right}})
    run = world.run()
    assert (run["status"], run["iterations"]) == ("verified", 2), run.err
    assert world.files_in(run) == sorted(C_WITH_A_DEMO | C_BUILDS[tool])
    (check,) = run["checks"]
    log = Path(check["log"]).read_text()
    assert "calc.c.o" in log and "check.c.o" not in log


def test_a_program_that_is_no_longer_built_is_not_run(world):
    need("cmake", "cc")
    build = C_BUILDS["cmake"]["CMakeLists.txt"]
    world.commit(C_WITH_A_DEMO | {"calc.c": samples.C_SOURCES["calc.c"], "CMakeLists.txt": build})
    world.script({"write": {"CMakeLists.txt": build.replace("add_executable", "# ")}})
    run = world.run("--max-iterations", "1")
    assert (run["status"], run["checks"][0]["summary"]) == ("failed", "1 failed: adds"), run.err


def test_the_build_folder_of_the_projects_own_commands_is_kept_too(world):
    need("cmake", "cc")
    steps = [{"run": "cmake -B out && cmake --build out"}, {"run": "ctest --test-dir out"}]
    workflow = json.dumps({"on": "pull_request", "jobs": {"test": {"runs-on": "ubuntu-latest", "steps": steps}}})
    world.commit(C_WITH_A_DEMO | C_BUILDS["cmake"] | {".github/workflows/ci.yml": workflow})
    world.script({"write": {"calc.c": samples.C_SOURCES["calc.c"]}})
    run = world.run()
    logs = "".join(Path(check["log"]).read_text() for check in run["checks"])
    assert run["status"] == "verified", run.err
    assert "out" in run["checks"][0]["command"] and "calc.c.o" in logs and "check.c.o" not in logs


@pytest.mark.parametrize(
    ("program", "files", "unavailable"),
    [
        ("rspec", samples.RSPEC, {"Gemfile": "gem 'rspec'\ngem 'gone', path: 'gone'\n"}),
        ("phpunit", samples.PHPUNIT, {"composer.json": json.dumps(NEEDS_ANOTHER_PHP)}),
    ],
)
def test_the_users_own_runner_is_used_if_the_install_fails_at_the_start(world, program, files, unavailable):
    need(program)
    working = {name: re.sub(r"(?im)^.*(wrong|crashes|lacks).*\n", "", text) for name, text in files.items()}
    source = next(name for name, text in files.items() if "a + " in text)
    world.commit(working | unavailable | {source: files[source].replace("a + ", "a - ")})
    world.script({"write": {source: files[source]}})
    run = world.run()
    assert run["status"] == "verified", run.err
    assert "fails at the start, but the checks run without it" in run.err
    assert world.files_in(run) == sorted(files)


def test_cargo_builds_in_the_checkout_whatever_its_settings_say(tmp_path):
    need("cargo")
    shared = tmp_path / "shared"
    write(tmp_path, {".cargo/config.toml": f"[build]\ntarget-dir = '{shared}'\nbuild-dir = '{shared}'\n"})
    checkout = Checkout(tmp_path, CARGO)
    assert checkout.test().passed == 1
    assert (checkout.root / "target/debug").is_dir() and not shared.exists()


def test_bun_names_its_passing_tests_though_an_agent_started_omc(tmp_path, monkeypatch):
    need("bun")
    monkeypatch.setenv("CLAUDECODE", "1")
    monkeypatch.setenv("AGENT", "1")
    counts = Checkout(tmp_path, {"a.test.ts": "import {test} from 'bun:test'\ntest('adds', () => {})"}).test()
    assert [case.name for case in counts.cases] == ["adds"]


def test_pdm_installs_the_locked_versions(tmp_path):
    need("pdm")
    manifest = PROJECT + 'dependencies = ["six%s"]\n[dependency-groups]\ntest = ["pytest"]\n'
    write(tmp_path / "locked", {"pyproject.toml": manifest % "==1.15.0"})
    subprocess.run(["pdm", "lock"], cwd=tmp_path / "locked", check=True)
    files = {
        "pyproject.toml": manifest % "",
        "pdm.lock": (tmp_path / "locked/pdm.lock").read_text(),
        "src/unearth/__init__.py": "raise ImportError('pdm has a library of this name')\n",
        "tests/test_a.py": "import six\n\ndef test_a():\n    assert six.__version__ == '1.15.0'\n",
    }
    checkout = Checkout(tmp_path, files)
    checkout.set_up()
    assert checkout.test().passed == 1, checkout.output
    assert (checkout.root / ".venv").is_dir() and (checkout.root / "pdm.lock").read_text() == files["pdm.lock"]


def test_only_the_members_that_a_change_reaches_are_tested_again(world):
    need("npm")
    files = node_workspace({"workspaces": ["util", "app", "lone"], "scripts": {"test": "npm test --workspaces"}})
    files["util/package.json"] = json.dumps(
        {"name": "util-x", "version": "1.0.0", "main": "src", "scripts": {"test": "node --test"}}
    )
    files["lone/package.json"] = json.dumps({"name": "lone", "scripts": {"test": "node --test"}})
    files["lone/a.test.js"] = "require('node:test')('alone', () => {})\n"
    files["util/src/index.js"] = "exports.limit = 2\n"
    world.commit({name: text for name, text in files.items() if text})
    world.script({"write": {"util/src/index.js": "exports.limit = 1\n"}})
    run = world.run()
    assert run["status"] == "verified", run.err
    assert {check["cwd"] for check in run["checks"]} == {"util", "app", "lone"}
    after_the_start = run.err.partition("== ralph")[2]
    assert "Running npm test (in app)" in after_the_start and "Running npm test (in lone)" not in after_the_start


GO_WITHOUT_A_MODULE = {
    "calc.go": "package calc\n\nfunc Add(a, b int) int {\n\treturn a + b\n}\n",
    "calc_test.go": GO_TEST % ("calc_test", '"example.test/me/calc"', "adds", "calc.Add(2, 3) == 5"),
}
# The program, the files, and the source file.
WHOLE_RUNS = {
    "dotnet": ("dotnet", samples.DOTNET | {".gitignore": "bin\nobj\n"}, "src/Calc.cs"),
    "deno": ("deno", samples.DENO, "calc.ts"),
    "go without a module": ("go", GO_WITHOUT_A_MODULE, "calc.go"),
}


@pytest.mark.parametrize("tool", WHOLE_RUNS)
def test_a_wrong_fix_is_sent_back_and_the_right_one_verified(world, tool):
    program, files, source = WHOLE_RUNS[tool]
    need(program)
    failing = r"""(?m)^(Deno\.test\("|  public static void )(?i:wrong|crashes|lacks).*\n"""
    working = {name: re.sub(failing, "", text) for name, text in files.items()}
    broken, wrong, right = (files[source].replace("+ b", f"{sign} b") for sign in "-*+")
    world.commit(working | {source: broken})
    world.script({"write": {source: wrong}}, {"write": {source: right}})
    run = world.run()
    assert (run["status"], run["iterations"]) == ("verified", 2), run.err
    assert run["proof"]["kind"] == "fixed" and "adds" in run["proof"]["tests"][0].lower()
    assert world.files_in(run) == sorted(files)
