"""Narrows Node's real test runners to some tests, through the package scripts that projects use."""

import json
import subprocess

import pytest
from selection_rig import Suite, named
from support import need, scratch_environment

ODD = "costs $(touch hacked) [a+ '/' \\d"
HEADERS = {
    "node": "const {describe, it} = require('node:test');",
    "bun": "const {describe, it} = require('bun:test');",
}
MARKS_ITS_LOADING = "require('fs').writeFileSync('loaded', '');"


def files_of(script, header="", **scripts):
    return {
        "package.json": json.dumps({"scripts": {"test": script, **scripts}}),
        "test/a.test.js": f"""{header}
it('one', () => {{}});
it('fails', () => {{ throw new Error('no') }});
describe('group', () => {{ it({json.dumps(ODD)}, () => {{}}) }});
""",
        "test/b.test.js": f"{header}{MARKS_ITS_LOADING}\nit('two', () => {{}});\n",
        "calc.js": "exports.neverCalled = () => 1;\n",
    }


def check_selection(suite):
    cases = suite.all_cases()
    (suite.root / "loaded").unlink()
    wanted = named(cases, "one", ODD)

    assert suite.ran(cases=wanted, defined_in=["test/a.test.js"]) == wanted
    assert not (suite.root / "loaded").exists() and not (suite.root / "hacked").exists()
    assert suite.ran(files=["test/b.test.js"]) == named(cases, "two")
    return cases


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A function that installs npm packages once, and gives their node_modules."""
    need("npm")
    folders = {}

    def install(packages):
        if packages not in folders:
            folder = folders[packages] = tmp_path_factory.mktemp("runners")
            command = ["npm", "install", "--silent", "--no-audit", "--no-fund", "--prefix", ".", *packages.split()]
            subprocess.run(command, cwd=folder, env=scratch_environment(folder), check=True)
        return folders[packages] / "node_modules"

    return install


@pytest.mark.long
def test_nodes_own_runner(tmp_path):
    need("node", "npm")
    suite = Suite(tmp_path, files_of("node --test", HEADERS["node"]), "npm test")
    cases = check_selection(suite)
    assert suite.ran(cases=named(cases, "two")) == named(cases, "two")


def test_tests_of_the_same_name_keep_their_ids(tmp_path):
    need("node")
    test = HEADERS["node"] + "it('same', () => { require('assert').equal(process.env.NODE_OPTIONS, undefined) })"
    suite = Suite(tmp_path, {"a.test.js": test, "b.test.js": test}, "node --test")
    first, second = suite.all_cases()
    assert (first.status, second.id) == ("passed", "same #2")
    assert second in suite.ran(cases=[second], defined_in=["b.test.js"])


CURRENT = "jest vitest@3 mocha tape nyc c8 cross-env prettier"
OLDER = "jest@29 mocha@10 nyc@15"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("packages", "script", "command"),
    [
        (CURRENT, 'jest --coverage --coverageThreshold \'{"global": {"lines": 101}}\'', "npm test"),
        (CURRENT, "vitest --globals", "pnpm test"),
        (CURRENT, "cross-env A=1 nyc --all --check-coverage --lines 100 mocha -R dot test/*.js", "yarn test"),
        (CURRENT, "c8 --all --100 mocha --parallel --no-warnings 'test/**/*.js'", "npm test"),
        (OLDER, "jest", "npm test"),
        (OLDER, "nyc mocha --reporter dot && nyc check-coverage --lines 101", "npm test"),
    ],
)
def test_installed_runners(tmp_path, installed, packages, script, command):
    need(command.split()[0])
    suite = Suite(tmp_path, files_of(script), command, pnpm_config_verify_deps_before_run="false")
    (suite.root / "node_modules").symlink_to(installed(packages))
    check_selection(suite)


@pytest.mark.slow
def test_a_linter_before_the_tests_is_left_out(tmp_path, installed):
    files = files_of("prettier --check . && mocha", pretest="npm run lint", lint="prettier --check .")
    suite = Suite(tmp_path, files, "npm test")
    (suite.root / "node_modules").symlink_to(installed(CURRENT))
    assert suite.run().counts is None
    assert [case.id for case in suite.ran(files=["test/b.test.js"])] == ["two"]


@pytest.mark.slow
def test_a_workspace_runs_nothing_in_its_other_packages(tmp_path, installed):
    need("pnpm")
    files = {"package.json": "{}", "pnpm-workspace.yaml": "packages: ['*']\n"}
    for name in ("jest", "mocha"):
        files[f"{name}-user/package.json"] = json.dumps({"name": name, "scripts": {"test": name}})
        files[f"{name}-user/test/{name}.test.js"] = f"it('with {name}', () => {{}});\nit('also', () => {{}});\n"
    suite = Suite(tmp_path, files, "pnpm -r --workspace-concurrency=1 test", pnpm_config_verify_deps_before_run="false")
    (suite.root / "node_modules").mkdir()
    (suite.root / "node_modules/.bin").symlink_to(installed(CURRENT) / ".bin")
    cases = suite.all_cases()
    for name in ("with jest", "with mocha"):
        assert suite.ran(cases=named(cases, name)) == named(cases, name)


@pytest.mark.slow
def test_tape(tmp_path, installed):
    test = "const test = require('tape');\ntest('{0}', t => {{ t.ok(true, '{0} holds'); t.end() }});\n"
    files = {f"test/{name}.js": test.format(name) for name in "ab"}
    suite = Suite(tmp_path, files, "tape 'test/*.js'")
    (suite.root / "node_modules").symlink_to(installed(CURRENT))
    _, second = suite.all_cases()
    assert suite.ran(cases=[second], defined_in=["test/b.js"]) == {second}


@pytest.mark.slow
def test_bun(tmp_path):
    need("bun")
    check_selection(Suite(tmp_path, files_of("bun test", HEADERS["bun"]), "bun run test", CLAUDECODE="1"))
