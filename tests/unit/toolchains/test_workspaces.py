"""In a monorepo, a change is checked in its own packages and in all that depend on them."""

import json
import subprocess

import pytest
from project_samples import PYTEST_FILE, Files
from recipe_samples import checks as recipe_checks
from recipe_samples import workflow
from support import write

from omc.gate.affected_tests import find_unaffected_checks
from omc.git.repository import CommitTree, Git
from omc.toolchains import detect


def node(name, *uses, build=False):
    scripts = {"test": "node --test"} | ({"build": "tsc"} if build else {})
    return json.dumps({"name": name, "scripts": scripts, "dependencies": dict.fromkeys(uses, "workspace:*")})


def python(name, *uses):
    manifest = f"[project]\nname = '{name}'\ndependencies = {list(uses)}\n"
    return {f"libs/{name}/pyproject.toml": manifest, f"libs/{name}/tests/test_{name}.py": PYTEST_FILE}


def go(name, *uses):
    imports = "".join(f'import "example.test/{other}/part"\n' for other in uses)
    return {f"libs/{name}/go.mod": f"module example.test/{name}\n", f"libs/{name}/a_test.go": imports}


# In each, `app` uses `mid`, which uses `util`.
NODE = {
    f"libs/{name}/package.json": node(f"@x/{name}", *(f"@x/{other}" for other in uses))
    for name, *uses in (["app", "mid"], ["mid", "util"], ["util"], ["lone"])
}
WORKSPACES = {
    "npm": NODE | {"package.json": '{"workspaces": ["libs/*"]}'},
    "yarn": NODE | {"package.json": '{"workspaces": {"packages": ["./libs/**"]}}', "yarn.lock": ""},
    "pnpm": NODE | {"package.json": "{}", "pnpm-workspace.yaml": "packages: [libs/*]"},
    "uv": {"pyproject.toml": "[tool.uv.workspace]\nmembers = ['libs/*']"}
    | python("app", "Mid>=1")
    | python("mid", "util[fast]")
    | python("util")
    | python("lone", "six"),
    "go": {"go.work": 'go 1.22\nuse (\n  ./libs/app // the program\n  "./libs/mid"\n  libs/util\n)\nuse ./libs/lone\n'}
    | go("app", "mid")
    | go("mid", "util")
    | go("util")
    | go("lone", "utility"),
}


def checks(files, *touched, start=""):
    return [check for package in detect(Files(files), start, touched) for check in package.checks]


def members_tested(files, *touched, start=""):
    return {check.cwd.removeprefix("libs/") for check in checks(files, *touched, start=start) if check.kind == "test"}


@pytest.mark.parametrize("tool", WORKSPACES)
@pytest.mark.parametrize(
    ("touched", "expected"),
    [
        ("libs/util/src/a", {"util", "mid", "app"}),
        ("libs/app/a", {"app"}),
        ("libs/lone/a", {"lone"}),
        ("shared/settings.json", {"util", "mid", "app", "lone"}),
        ("README.md", set()),
        ("libs/util/_", {"util"}),
        ("_", set()),
    ],
)
def test_the_changed_members_and_those_that_use_them_are_tested(tool, touched, expected):
    assert members_tested(WORKSPACES[tool], touched) == expected


@pytest.mark.parametrize("tool", ["npm", "yarn", "pnpm", "uv"])
def test_all_members_share_one_install_at_the_root(tool):
    packages = detect(Files(WORKSPACES[tool]), "libs/util", ["libs/util/a"])
    assert len({(setup.cwd, setup.command) for package in packages if package.checks for setup in package.setup}) == 1
    assert {setup.cwd for package in packages for setup in package.setup} == {""}


def test_members_that_use_each_other_are_both_tested():
    files = WORKSPACES["npm"] | {"libs/util/package.json": node("@x/util", "@x/app")}
    assert members_tested(files, "libs/app/a") == {"util", "mid", "app"}


def test_a_go_module_that_replaces_another_by_its_folder_depends_on_it():
    files = go("app") | go("util") | go("lone") | {"libs/app/go.mod": "replace example.test/util => ../util\n"}
    assert members_tested(files, "libs/util/a.go") == {"util", "app"}
    assert members_tested(files, "Makefile") == set()


def test_a_member_is_built_once_and_before_those_that_use_it():
    files = WORKSPACES["npm"] | {
        "libs/mid/package.json": node("@x/mid", "@x/util", build=True),
        "libs/util/package.json": node("@x/util", build=True),
    }

    def builds(touched):
        return [(check.cwd, check.command) for check in checks(files, touched) if check.kind == "build"]

    assert builds("libs/util/a") == [("libs/util", "npm run build"), ("libs/mid", "npm run build")]
    assert builds("libs/app/a") == [("libs/app", f"cd ../{name} && npm run build") for name in ("util", "mid")]


def with_root_script(script, files=None, **scripts):
    manifest = {"workspaces": ["libs/*"], "scripts": {"test": script, **scripts}}
    return NODE | {"package.json": json.dumps(manifest)} | (files or {})


@pytest.mark.parametrize(
    ("script", "in_member"),
    [
        ("npm test --workspaces --if-present", "npm test"),
        ("npm run -ws test", "npm test"),
        ("pnpm -r --parallel run test", "pnpm test"),
        ("yarn workspaces run test", "yarn test"),
    ],
)
def test_a_root_script_that_only_runs_the_members_tests_is_one_check_for_each(script, in_member):
    found = checks(with_root_script(script))
    assert [(check.command, check.cwd) for check in found] == [
        (in_member, f"libs/{name}") for name in ("lone", "util", "mid", "app")
    ]


def test_a_touched_member_is_still_tested_once():
    found = checks(with_root_script("npm test --workspaces"), "libs/util/a")
    assert sorted(check.cwd for check in found) == [f"libs/{name}" for name in ("app", "lone", "mid", "util")]


BUILT = {"libs/util/package.json": node("@x/util", build=True)}


@pytest.mark.parametrize(
    "files",
    [
        with_root_script("turbo run test"),
        with_root_script("npm test --workspaces && node e2e.js"),
        with_root_script("npm test --workspaces -- --coverage"),
        with_root_script("npm test --workspaces", pretest="node generate.js"),
        with_root_script("npm test --workspaces", {".npmrc": "include-workspace-root=true"}),
        with_root_script("npm test --workspaces", {"libs/fixtures/package.json": node("fixtures")}),
        with_root_script("npm test --workspaces", BUILT),
    ],
)
def test_a_root_script_that_may_do_more_stays_whole(files):
    assert members_tested(files) == {""}


def test_members_that_are_built_before_their_tests_are_checked_apart():
    files = with_root_script("npm test --workspaces", BUILT, build="npm run build --workspaces --if-present")
    assert members_tested(files) == {"util", "mid", "app", "lone"}


def test_the_step_of_ci_is_taken_apart_too():
    files = WORKSPACES["pnpm"] | BUILT | workflow("pnpm -r build", {"run": "pnpm -r test", "env": {"TZ": "UTC"}})
    expected = [f"test: TZ=UTC pnpm test (in libs/{name})" for name in ("lone", "util", "mid", "app")]
    assert recipe_checks(files) == ["build: pnpm -r build", *expected]
    assert [each for each in recipe_checks(files, touched=["libs/app/a"]) if each.startswith("test")] == expected


def unaffected(tmp_path, files, *changed):
    write(tmp_path, with_root_script("npm test --workspaces") | files)
    for command in ("init -q", "add .", "-c user.name=a -c user.email=a@example.test commit -qm a"):
        subprocess.run(["git", *command.split()], cwd=tmp_path, check=True)
    git = Git(tmp_path, tmp_path / ".git")
    tree = CommitTree(git, git("rev-parse", "HEAD"))
    tests = [check for package in detect(tree, "", ()) for check in package.checks]
    return {check.cwd.removeprefix("libs/") for check in find_unaffected_checks(git, tree, changed, tests)}


@pytest.mark.parametrize(
    ("files", "changed", "expected"),
    [
        ({"libs/lone/test/a.js": "require('..'); // mid", "README.md": "libs/mid/"}, "libs/mid/a.js", {"util", "lone"}),
        ({}, "package-lock.json", set()),
        ({"libs/lone/a.js": "import '@x/app/part'"}, "libs/mid/a.js", {"util"}),
        ({"libs/util/a.js": "import '@x/lone'"}, "libs/lone/a.js", set()),
        ({"libs/lone/test/a.js": "read('../mid/a.js')"}, "libs/mid/a.js", {"util"}),
        ({"libs/lone/test/a.js": "list(join(__dirname, '..', '..'))"}, "libs/mid/a.js", {"util"}),
        ({"tsconfig.json": '{"paths": {"~": ["libs/mid/src"]}}'}, "libs/mid/a.js", set()),
        (
            {"libs/app/package.json": '{"bin": {"go-on": "a.js"}}', "libs/lone/a.sh": "yes | go-on"},
            "libs/app/a.js",
            {"util", "mid"},
        ),
    ],
)
def test_a_member_is_unaffected_only_if_none_of_its_files_leads_to_the_change(tmp_path, files, changed, expected):
    assert unaffected(tmp_path, files, changed) == expected


@pytest.mark.parametrize(
    ("target", "expected"),
    [("../mid/a.js", set()), ("..", set()), ("own.js", {"util", "lone"}), ("../../package.json", {"util", "lone"})],
)
def test_a_link_to_another_member_lets_no_result_stand(tmp_path, target, expected):
    (tmp_path / "libs/lone").mkdir(parents=True)
    (tmp_path / "libs/lone/link").symlink_to(target)
    assert unaffected(tmp_path, {}, "libs/mid/a.js") == expected
