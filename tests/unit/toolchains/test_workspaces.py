"""In a monorepo, a change is checked in its own packages and in all that depend on them."""

import json

import pytest
from project_samples import PYTEST_FILE, Files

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
