"""What the summary of a lock file's change says, and what cannot be hidden in one."""

import json

import pytest

from omc.toolchains.lock_changes import summary_of
from omc.toolchains.lock_files import read_lock_file

SITE = "https://packages.example.org"


def address(name, version, site=SITE):
    return f"{site}/{name}/-/{name}-{version}.tgz"


def npm(packages):
    entries = {f"node_modules/{n}": {"version": v, "resolved": url, "integrity": h} for n, v, url, h in packages}
    return json.dumps({"lockfileVersion": 3, "packages": {"": {"name": "app"}, **entries}}, indent=2)


def npm_1(packages):
    entries = {n: {"version": v, "resolved": url, "integrity": h} for n, v, url, h in packages}
    return json.dumps({"dependencies": {"outer": {"version": "1", "dependencies": entries}}})


def yarn(packages):
    entry = '"{0}@^{1}", "{0}@*":\n  version "{1}"\n  resolved "{2}"\n  integrity {3}\n  dependencies:\n    a "^1"\n'
    return "# yarn lockfile v1\n\n" + "\n".join(entry.format(*each) for each in packages)


def berry(packages):
    entry = '"{0}@npm:^{1}":\n  version: {1}\n  resolution: "{0}@{2}"\n  checksum: {3}\n'
    return "__metadata:\n  version: 8\n" + "".join(entry.format(*each) for each in packages)


def pnpm(packages):
    entry = "  {0}@{1}:\n    resolution: {{integrity: {3}, tarball: '{2}'}}\n"
    return "lockfileVersion: '9.0'\npackages:\n" + "".join(entry.format(*each) for each in packages)


def bun(packages):
    return '{"packages": {' + "".join('"{0}": ["{0}@{1}", "{2}", {{}}, "{3}"],'.format(*p) for p in packages) + "}}"


def toml(packages):
    entry = '[[package]]\nname = "{0}"\nversion = "{1}"\nsdist = {{ url = "{2}", hash = "{3}", size = 5 }}\n'
    return "version = 1\n" + "".join(entry.format(*each) for each in packages)


def composer(packages):
    return json.dumps(
        {"packages": [{"name": n, "version": v, "dist": {"url": u, "shasum": h}} for n, v, u, h in packages]}
    )


def pipenv(packages):
    return json.dumps(
        {"_meta": {}, "default": {n: {"version": f"=={v}", "file": u, "hashes": [h]} for n, v, u, h in packages}}
    )


FORMATS = [
    ("package-lock.json", npm),
    ("npm-shrinkwrap.json", npm_1),
    ("web/yarn.lock", yarn),
    ("pnpm-lock.yaml", pnpm),
    ("bun.lock", bun),
    ("uv.lock", toml),
    ("composer.lock", composer),
    ("Pipfile.lock", pipenv),
]
each_format = pytest.mark.parametrize(("path", "write"), FORMATS)


def package(name, version="1.0.0", url=None, checksum="sha-1"):
    return name, version, url or address(name, version), checksum


def summary(path, old, new):
    return "\n".join(summary_of(read_lock_file(path, old), read_lock_file(path, new)))


@each_format
def test_a_routine_change_is_a_list_of_names(path, write):
    added = [package(f"new-{number}") for number in range(40)]
    old, new = write([package("kept"), package("up"), package("gone")]), write([package("up", "2.0.0"), *added])
    text = summary(path, old, new)
    assert "Added (40): new-0 1.0.0, " in text and "up 1.0.0 -> 2.0.0" in text and "Removed (2): gone, kept" in text
    assert "NEW" not in text and "sha-1" not in text and len(text) < 1000


@pytest.mark.parametrize(("path", "write"), [*FORMATS, ("yarn.lock", berry)])
@pytest.mark.parametrize(
    ("trick", "seen"),
    [
        (package("kept", checksum="sha-other"), "sha-other"),
        (package("kept", url=address("kept", "1.0.0", "https://other.example")), "other.example"),
        (package("kept", "1.0.1", address("kept", "1.0.1", "https://other.example")), "other.example"),
        (package("kept", "1.0.1", address("other", "1.0.1")), "/other-1.0.1.tgz"),
        (package("kept", "1.0.1", address("kept", "1.0.1", f"{SITE}/@other")), "/@other/"),
        (package("kept", "1.0.1", f"{address('other', '1')}#/kept-1.0.1.tgz"), "/other-1.tgz"),
    ],
)
def test_another_address_or_checksum_is_seen_among_many_routine_ones(path, write, trick, seen):
    added = [package(f"a-{number}") for number in range(20)]
    assert seen in summary(path, write([package("kept")]), write([*added, trick]))


def test_scripts_unknown_fields_and_long_texts_are_seen():
    fields = {"version": "1", "hasInstallScript": True, "x": "payload", "license": "long " * 200, "engines": {"a": "1"}}
    text = summary("package-lock.json", "", json.dumps({"packages": {"node_modules/a": fields}, "y": "more"}))
    assert all(words in text for words in ("hasInstallScript: true", "x: payload", "long long", "now y: more"))
    assert "engines" not in text


def test_go_sums():
    old = "example.org/a v1.0.0 h1:one=\nexample.org/a v1.0.0/go.mod h1:two=\n"
    text = summary("go.sum", old, old.replace("one", "bad") + old.replace("/a", "/b"))
    assert "example.org/a v1.0.0: now checksum: h1:bad=" in text and "Added (1): example.org/b v1.0.0" in text


@pytest.mark.parametrize("path", [*(path for path, _ in FORMATS), "go.sum"])
@pytest.mark.parametrize("text", ["import os\nos.remove('a')\n", "null", "[" * 5000])
def test_anything_else_under_the_name_of_a_lock_file_is_none(path, text):
    assert read_lock_file(path, text) is None
