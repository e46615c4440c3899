"""What an earlier release's `omc setup` installed keeps working after the package is upgraded in place."""

import fcntl
import hashlib
import json
import os
import shlex
import subprocess
import sys
import tomllib
import zlib
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal
from fake_host import context_of
from mcp import Client, StdioServerParameters
from mcp_client import Tools
from support import FIX, FIXED, REPOSITORY, write

import omc

pytestmark = pytest.mark.long

SAMPLE = REPOSITORY / "tests/stored/1/installed.json"
HOSTS = ["claude", "codex", "gemini", "opencode", "dcode"]
HOOK_FILES = {
    "claude": ".claude/skills/oh-my-crew/hooks/hooks.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/extensions/omc/hooks/hooks.json",
    "dcode": ".deepagents/hooks.json",
}
SERVER_FILES = {
    "claude": ".claude/skills/oh-my-crew/.mcp.json",
    "gemini": ".gemini/extensions/omc/gemini-extension.json",
    "dcode": ".deepagents/.mcp.json",
}
OPENCODE_FILE = ".config/opencode/oh-my-crew/opencode.json"


@pytest.fixture(autouse=True)
def earlier_install(world, home):
    """The sample's files, pointing at this omc as they would after an upgrade."""
    world.commit()
    source = str(Path(omc.__file__).parents[1])
    values = {
        "@PATHS@": repr([source, *(path for path in sys.path if path.endswith("-packages"))]),
        "@SOURCE@": source,
        "@PYTHON@": sys.executable,
        "@HOME@": str(home),
        "@PROJECT@": str(world.root),
    }
    for name, text in json.loads(SAMPLE.read_text()).items():
        for placeholder, value in values.items():
            text = text.replace(placeholder, value)
        digest = f"{zlib.crc32(bytes(world.root)):x}"
        if "/installs/" in name:
            digest = hashlib.sha256(json.loads(text)["home"].encode()).hexdigest()[:16]
        write(home, {name.replace("@HASH@", digest): text})


def read(name):
    return json.loads((Path.home() / name).read_text())


def hook_command(host, event):
    if host == "opencode":
        return read(OPENCODE_FILE)["hook"]
    hook = read(HOOK_FILES[host])["hooks"][event][0]["hooks"][0]
    return [hook["command"], *hook["args"]] if "args" in hook else shlex.split(hook["command"])


def server_command(host):
    if host == "opencode":
        return read(OPENCODE_FILE)["mcp"]["omc"]["command"]
    if host == "codex":
        server = tomllib.loads((Path.home() / ".codex/config.toml").read_text())["mcp_servers"]["omc"]
    else:
        server = read(SERVER_FILES[host])["mcpServers"]["omc"]
    return [server["command"], *server["args"]]


def output_of(world, command, **fields):
    given = json.dumps({"session_id": "one", "cwd": str(world.root), **fields})
    done = subprocess.run(command, cwd=world.root, input=given, capture_output=True, text=True)
    assert (done.returncode, done.stderr, (world.state / "hooks.log").exists()) == (0, "", False)
    return done.stdout


@pytest.mark.parametrize("host", HOSTS)
def test_its_hooks_take_a_loop_to_its_verdict(world, host):
    world.script(FIX)
    prompt_event, stop_event = ("BeforeAgent", "AfterAgent") if host == "gemini" else ("UserPromptSubmit", "Stop")
    prompt_hook, stop_hook = hook_command(host, prompt_event), hook_command(host, stop_event)
    started = output_of(world, prompt_hook, hook_event_name=prompt_event, prompt="ralph: fix add --check 'sh check.sh'")
    assert "fix add" in context_of(json.loads(started))
    world.write({"calc.py": FIXED})
    assert "ralph verified" in output_of(world, stop_hook, hook_event_name=stop_event)


@pytest.mark.parametrize("host", HOSTS)
def test_its_server_answers(world, host):
    program, *arguments = server_command(host)
    server = StdioServerParameters(command=program, args=arguments, cwd=world.root, env=dict(os.environ))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        assert "task" in Tools(portal, client).listed()


def test_its_status_line_uses_the_old_cache_while_it_must_and_then_replaces_it(world):
    command = ["sh", "-c", read(".claude/settings.json")["statusLine"]["command"]]
    (cache,) = world.state.glob("compiled/*.json")
    old = cache.read_text()
    with open(f"{cache}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "Opus" in output_of(world, command, model={"display_name": "Opus"})
    assert cache.read_text() == old
    assert "Opus" in output_of(world, command, model={"display_name": "Opus"})
    assert cache.read_text() != old
    # That also regenerated each host's roles and skills, which the sample lacks.
    checks = {check["check"]: check["status"] for check in world.omc("doctor", "--json")["checks"]}
    assert {checks[name] for name in ("plugin", "codex", "gemini", "opencode", "dcode")} == {"ok"}


def test_uninstall_takes_all_of_it_back(world, home):
    assert world.omc("uninstall", "--json")["done"] == [f"Removed omc from {host}" for host in HOSTS]
    assert [file for file in home.rglob("*") if file.is_file() and world.state not in file.parents] == []
