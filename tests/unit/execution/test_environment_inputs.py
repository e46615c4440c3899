import json

import pytest

from omc.execution.environments.manifests import what_installs_read

START = {"dependencies": {"a": "1"}, "scripts": {"test": "jest"}}
PREPARING = {"scripts": {"prepare": "npm run build", "build": "tsc"}}


@pytest.mark.parametrize(
    ("command", "old", "new", "is_same"),
    [
        ("npm ci --no-audit", START, START | {"scripts": {"test": "vitest"}, "jest": {}}, True),
        ("npm ci", START, START | {"dependencies": {"a": "2"}}, False),
        ("npm ci", START, START | {"scripts": {"postinstall": "node patch.js"}}, False),
        ("npm ci", PREPARING, {"scripts": {"prepare": "npm run build", "build": "rollup"}}, False),
    ],
)
def test_an_install_depends_on_the_scripts_only_if_it_runs_some(command, old, new, is_same):
    parts = [what_installs_read(command, "web/package.json", lambda each=each: json.dumps(each)) for each in (old, new)]
    assert None not in parts and (parts[0] == parts[1]) == is_same


@pytest.mark.parametrize(("tool", "is_same"), [("pytest.ini_options", True), ("uv", False)])
def test_a_runners_settings_are_no_input_of_an_install(tool, is_same):
    texts = [f"[project]\nname = 'a'\n[tool.{tool}]\nvalue = {value}\n" for value in (1, 2)]
    old, new = (what_installs_read("uv sync", "pyproject.toml", lambda text=text: text) for text in texts)
    assert (old == new) == is_same


@pytest.mark.parametrize(("command", "text"), [("npm run generate", "{}"), ("npm ci", "{"), ("npm ci", "[]")])
def test_all_of_a_manifest_counts_for_another_command_or_if_it_is_malformed(command, text):
    assert what_installs_read(command, "package.json", lambda: text) is None
