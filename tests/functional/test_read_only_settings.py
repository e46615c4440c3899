"""`omc setup` where a host's settings link into a read-only folder, as Nix's home-manager makes them."""

import json
import re

import pytest
from support import write

MANAGED = {".claude/settings.json": "{}", ".codex/config.toml": 'model = "m"\n', ".codex/hooks.json": "{}"}
HOSTS = ("--host", "claude", "--host", "codex")


@pytest.fixture
def manage(home):
    """Links each settings file into a new read-only folder."""
    stores = []

    def manage(files):
        store = home / f"store-{len(stores)}"
        stores.append(store)
        for name, text in files.items():
            write(store, {(home / name).name: text})
            (home / name).parent.mkdir(exist_ok=True)
            (home / name).unlink(missing_ok=True)
            (home / name).symlink_to(store / (home / name).name)
        store.chmod(0o555)

    yield manage
    for store in stores:
        store.chmod(0o755)


def problems(world):
    faults = [each for each in world.omc("doctor", "--json")["checks"] if each["status"] != "ok"]
    return {each["check"]: each["message"] for each in faults if each["check"] in ("status line", "plugin", "codex")}


def test_all_else_is_installed_and_what_omc_prints_completes_it(world, home, manage):
    manage(MANAGED)
    done = world.omc("setup", *HOSTS)
    assert done.code == 0, done.err
    assert all((home / name).is_symlink() and (home / name).read_text() == text for name, text in MANAGED.items())
    found = problems(world)
    assert found.keys() == {"status line", "codex"}
    assert all("read-only" in message and "Run `omc setup`" not in message for message in found.values())

    line = json.loads(re.search(r"Set statusLine to (.*)", done.out)[1])
    hooks = {event: [json.loads(group)] for event, group in re.findall(r"list hooks\.(\w+): (.*)", done.out)}
    table = re.search(r"\[mcp_servers\.omc\]\n(\w+ = .*\n)+", done.out)[0]
    manage(dict(zip(MANAGED, [json.dumps({"statusLine": line}), table, json.dumps({"hooks": hooks})], strict=True)))
    assert problems(world) == {}
    assert "read-only" not in world.omc("setup", *HOSTS).out
    removed = world.omc("uninstall")
    assert (removed.code, "Remove statusLine" in removed.out) == (0, True)


def test_a_host_that_fails_does_not_keep_omc_out_of_the_others(world, home):
    write(home, {".claude/skills": "a file where a folder should be"})
    done = world.omc("setup", *HOSTS)
    assert done.code == 1 and "not set up in claude" in done.err and ".claude" in done.err
    assert "Installed omc for Codex" in done.out


def test_a_style_that_cannot_be_saved_is_not_reported_as_set(world, home, manage):
    manage(MANAGED)
    write(home, {".claude/output-styles/mine.md": "Be brief."})
    done = world.omc("style", "set", "mine")
    assert done.code == 1 and 'Set outputStyle to "mine"' in done.err
