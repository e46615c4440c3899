"""Skills' own MCP servers, logins to them, and `omc setup-mcp`."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from fleet_rig import free_port
from mcp_client import served
from remote_server import PICTURE, Remote
from support import CHECK, FIX, LIB, is_alive, wait_for, write

from omc.config.schema import Config
from omc.models.providers import Catalog
from omc.tools.servers.optional import OFFERS

pytestmark = pytest.mark.long

SERVER = str(LIB / "skill_server.py")
LOCAL = {"command": sys.executable, "args": [SERVER], "env": {"GIVEN": "${MINE}"}}
BROWSER = f"{sys.executable} -c 'import sys, urllib.request as u; u.urlopen(sys.argv[1])' %s"


def skill(**servers):
    return f"---\nname: notes\nmcp: {json.dumps(servers)}\n---\nUse the server.\n"


def test_a_projects_skill_server_waits_for_trust_and_starts_on_use(world):
    file = ".omc/skills/notes/SKILL.md"
    world.commit({file: "\ufeff" + skill(notes=LOCAL).replace("\n", "\r\n"), ".claude/skills/bad.md": skill(bad={})})
    with served(world, {"MINE": "given", "OTHER_KEY": "private"}) as tools:

        def notes(**arguments):
            return tools("skill_mcp", mcp_name="notes", **arguments)

        assert "until the user runs `omc trust`" in tools.error("skill_mcp", mcp_name="notes")
        assert file in world.omc("trust", "--json")["covers"]
        listed = tools("skill_mcp")
        assert "notes (skill notes)" in listed and "mcp.bad should have either a command or a url" in listed
        assert not any(SERVER in child.cmdline() for child in psutil.Process().children(recursive=True))
        offers = notes()
        assert all(row in offers for row in ("tool about: The process", "resource notes://first", "prompt greet(name)"))
        pid, given = notes(tool_name="about", arguments={"variable": "GIVEN"}).split()
        assert given == "given"
        assert notes(tool_name="about", arguments={"variable": "OTHER_KEY"}) == f"{pid} None"
        assert notes(resource_name="notes://first") == "The first note"
        assert notes(prompt_name="greet", arguments={"name": "Kim"}) == "Greet Kim"
        assert Path(notes(tool_name="picture").partition("saved as ")[2][:-1]).read_bytes() == b"pixels"
        assert "nope" in tools.error("skill_mcp", mcp_name="notes", tool_name="nope")
        world.write({file: skill(notes=LOCAL | {"args": ["-c", "pass"]})})
        assert "omc trust" in tools.error("skill_mcp", mcp_name="notes")
    wait_for(lambda: not is_alive(int(pid)))


@pytest.mark.slow
def test_a_skill_server_that_fails_crashes_or_is_idle(world, home):
    broken = {"command": "sh", "args": ["-c", "echo no licence >&2"]}
    servers = {"notes": LOCAL | {"env": {}}, "broken": broken, "keyed": LOCAL, "gone": {"command": "no-such-program"}}
    write(home, {".claude/skills/notes/SKILL.md": skill(**servers)})
    world.configure(serverIdleTimeout=2)
    about = {"mcp_name": "notes", "tool_name": "about"}
    with served(world) as tools:
        assert "no licence" in tools.error("skill_mcp", mcp_name="broken")
        assert "variable MINE" in tools.error("skill_mcp", mcp_name="keyed")
        assert "no-such-program" in tools.error("skill_mcp", mcp_name="gone")
        first = int(tools("skill_mcp", **about).split()[0])
        psutil.Process(first).kill()
        tools.attempt("skill_mcp", **about)
        second = int(tools("skill_mcp", **about).split()[0])
        assert second != first
        wait_for(lambda: not is_alive(second))


@pytest.fixture
def remote():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with subprocess.Popen([sys.executable, SERVER, str(port)]) as process:
        try:
            wait_for(lambda: any(each.status == "LISTEN" for each in psutil.Process(process.pid).net_connections()))
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            process.kill()


@pytest.mark.slow
@pytest.mark.parametrize("options", [(), ("--client-id", "known")])
def test_login_refresh_and_logout(world, home, remote, options):
    write(home, {".omc/skills/notes.md": skill(notes={"url": remote})})
    with served(world) as tools:
        assert "omc mcp oauth login notes" in tools.error("skill_mcp", mcp_name="notes")
        login = world.omc(
            "mcp", "oauth", "login", "notes", "--scopes", "read,write", *options, env={"BROWSER": BROWSER}
        )
        assert login.code == 0, login.err
        status = world.omc("mcp", "oauth", "status", "--json")
        assert status.json == [{"name": "notes", "url": remote, "state": "authorized", "scopes": ["read", "write"]}]
        assert "access-" not in login.out + login.err
        assert not any(file.stat().st_mode & 0o077 for file in (world.state / "mcp-oauth").iterdir())
        assert tools("skill_mcp", mcp_name="notes", tool_name="expire") == "expired"
        assert tools("skill_mcp", mcp_name="notes", tool_name="about").endswith("None")
        assert world.omc("mcp", "oauth", "logout", "notes", "--json")["logged_out"]
        assert world.omc("mcp", "oauth", "status", "notes", "--json")[0]["state"] == "not_authorized"
        assert "needs a login" in tools.error("skill_mcp", mcp_name="notes", tool_name="about")


@pytest.fixture
def notes(world):
    """The scripted remote server, and `skill_mcp` on it."""
    with Remote() as server:
        url = f"{server.url}/mcp"
        world.configure(mcpServers={"notes": {"url": url}, "keyed": {"url": url, "headers": {"Authorization": "old"}}})
        with served(world) as tools:
            yield server, lambda name="notes", **arguments: tools.attempt("skill_mcp", mcp_name=name, **arguments)


def test_a_remote_server_with_pages_sessions_and_large_answers(notes):
    server, use = notes
    rows = ["tool first", "tool last", "notes://first:", "notes://last:", "notes://last/{day}", "prompt last()"]
    assert [row for row in rows if row not in use()[1]] == []
    server.unknown_methods.add("resources/templates/list")
    assert "prompt last()" in use()[1]
    assert Path(use(tool_name="picture")[1].partition("saved as ")[2][:-1]).read_bytes() == PICTURE
    server.sessions.clear()
    assert use(tool_name="total") == (True, '{"total": 3}')
    assert use(tool_name="silent") == (True, "Done.")
    assert use(tool_name="fail") == (False, "fail failed, and gave no reason.")


@pytest.mark.slow
def test_each_refusal_of_a_remote_server_names_its_cure(world, notes):
    def log_in(*options):
        return world.omc("mcp", "oauth", "login", "notes", *options, "--json", env={"BROWSER": BROWSER})

    server, use = notes
    server.needed_scope = "read"
    assert "401" in use("keyed")[1]
    assert "--client-id" in log_in("--scopes", "read").err
    assert log_in("--client-id", "known", "--scopes", "read").code == 0
    assert use(tool_name="silent") == (True, "Done.")
    server.needed_scope = "write"
    assert "`omc mcp oauth login notes --scopes read,write`" in use(tool_name="silent")[1]
    assert log_in("--scopes", "read,write").code == 0
    assert log_in().json[0]["scopes"] == ["read", "write"]
    assert use(tool_name="silent") == (True, "Done.")
    server.tokens.clear()
    server.login_is_down = True
    succeeded, said = use(tool_name="silent")
    assert not succeeded and "oauth login" not in said


@pytest.mark.slow
@pytest.mark.parametrize("source", [("--client-secret-env", "SECRET"), ("--client-secret-stdin",)])
def test_a_registered_client_with_a_redirect_uri_and_a_secret(world, notes, source):
    def log_in(*options, secret=""):
        env = {"BROWSER": BROWSER, "SECRET": secret}
        return world.omc("mcp", "oauth", "login", "notes", *options, env=env, stdin=f"{secret}\r\n")

    server, use = notes
    server.needed_scope, server.client_secret = "read", "made-up"
    server.redirect_uri = f"http://127.0.0.1:{free_port()}/callback"
    client = ("--client-id", "known", "--scopes", "read", *source)
    assert "no secret" in log_in(*client).err
    assert "--client-id" in log_in(*source, secret="made-up").err
    assert log_in(*client, "--redirect-uri", "not a URI", secret="made-up").code == 2
    assert "invalid_client" in log_in(*client, "--redirect-uri", server.redirect_uri, secret="wrong").err
    assert log_in(*client, "--redirect-uri", server.redirect_uri, secret="made-up").code == 0
    assert not (world.state / "mcp-logins.json").stat().st_mode & 0o077
    server.tokens.clear()  # so that the next call has to refresh its token
    assert use(tool_name="silent") == (True, "Done.")
    assert log_in().code == 0


def test_setup_mcp(world, host, home):
    def in_plugin():
        return json.loads((host.plugin / ".mcp.json").read_text())["mcpServers"]

    own = {"url": "http://127.0.0.1:1/mine"}
    world.configure(mcpServers={"zread": own})
    assert [row["name"] for row in world.omc("setup-mcp", "--list", "--json").json if row["installed"]] == ["zread"]
    refused = world.omc("setup-mcp", "--glm", "--thinking")
    assert refused.code == 2 and "ZHIPU_API_KEY" in refused.err
    assert world.omc("setup-mcp", "--glm", "playwright", env={"ZHIPU_API_KEY": "a-planted-key"}).code == 0
    assert in_plugin()["zread"] == {"type": "http", **own}
    assert in_plugin()["web-reader"]["headers"] == {"Authorization": "Bearer ${ZHIPU_API_KEY}"}
    assert in_plugin()["playwright"]["command"] == "npx" and "sequential-thinking" not in in_plugin()
    assert not any(b"a-planted-key" in file.read_bytes() for file in home.rglob("*") if file.is_file())
    world.omc("setup-mcp", "--remove")
    assert list(in_plugin()) == ["omc", "zread"]


@pytest.mark.parametrize(("server", "provider"), [("MiniMax", "minimax"), ("zread", "zhipu")])
def test_a_key_goes_to_the_same_region_as_in_the_gateway(server, provider):
    offer, served_by = next(each for each in OFFERS if each.name == server), Catalog(Config()).providers[provider]
    assert offer.key == served_by.api_key_env and served_by.origin in json.dumps(offer.server)


def test_a_key_written_into_a_servers_settings_is_not_stored_with_a_run(world):
    world.commit()
    world.script(FIX)
    world.configure(mcpServers={"mine": {"command": "x", "env": {"PASS": "a-planted-key"}}})
    assert world.run(*CHECK)["status"] == "verified"
    assert not any(b"a-planted-key" in file.read_bytes() for file in world.state.rglob("*") if file.is_file())
