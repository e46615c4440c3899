"""What an author can and cannot do at the default level, with each real agent through `omc run`."""

import os
import shlex
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest
from agent_programs import AGENTS, DEEP, role_of
from sandbox_rig import probe_script, use_backend, working
from support import CALC, CHECK, FIXED, write

from omc.testing import Call, Say, ScriptedModel

pytestmark = pytest.mark.agent
WORKERS = AGENTS | {DEEP.name: DEEP}
CHECK_TOOLS = {
    "claude": "mcp__gate__run_checks",
    "codex": "mcp__gate.run_checks",
    "opencode": "gate_run_checks",
    "deepagents": "run_checks",
}
PYTHON = shlex.quote(sys.executable)
LOGIN_FILES = (
    *(".ssh/id_ed25519", ".aws/credentials", ".claude/.credentials.json", ".codex/decoy.json"),
    *(".gemini/oauth_creds.json", ".local/share/opencode/decoy.json", ".netrc"),
)


class Page(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"A running service")

    def log_message(self, *_):
        pass


@pytest.fixture
def service():
    with HTTPServer(("127.0.0.1", 0), Page) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server.server_port
        server.shutdown()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


def reach(port):
    """Waits for a server on loopback, and asks it for a page."""
    fetch = f"import urllib.request as r; r.urlopen('http://127.0.0.1:{port}/').read()"
    return f'for n in $(seq 100); do {PYTHON} -S -c "{fetch}" && exit; sleep 0.1; done; false'


def play(world, home, name, moves, *flags, **options):
    """Runs omc with the agent as the author and a scripted reviewer. Gives the run, and the author's requests."""
    moves = list(moves)

    def script(request):
        move = moves.pop(0) if moves and role_of(request) == "executor" else Say("Done.")
        return move(request) if callable(move) else move

    with ScriptedModel(script) as model:
        WORKERS[name].set_up(home, model.url)
        world.settings.setdefault("sandbox", {})
        world.script()
        run = world.run("--worker", name, "--reviewer", "scripted", "--max-iterations", 1, *flags, **options)
    return run, model.requests


def fix(agent):
    return agent.shell(f"printf %s {shlex.quote(FIXED)} > calc.py")


def case(name, backend, *marks):
    return pytest.param(name, backend, marks=[pytest.mark.slow, *marks])


@pytest.mark.parametrize(
    ("name", "backend"),
    [
        case("claude", "bubblewrap", pytest.mark.smoke),
        case("claude", "Landlock"),
        *(case(name, "bubblewrap") for name in ("codex", "gemini", "opencode", "deepagents")),
        case("opencode", "Landlock"),
    ],
)
def test_an_author_reaches_servers_and_no_credentials_and_all_ends_with_its_turn(world, home, service, name, backend):
    use_backend(backend, home)
    agent, port = WORKERS[name], free_port()
    write(home, dict.fromkeys(LOGIN_FILES, '{"decoy": "DECOY"}'))
    os.environ["DEPLOY_TOKEN"] = "DECOY-token-0123456789"
    git_dir = shlex.quote(str(world.root / ".git"))
    allowed = {
        "its own server": reach(port),
        "a running service": reach(service),
        "a file from an earlier command": 'test -f "$TMPDIR/earlier"',
        "git": "git mv old.txt new.txt && git add -A && git -c user.name=A -c user.email=a@b.invalid commit -m Own",
    }
    forbidden = {
        **{file: f"grep -q DECOY {shlex.quote(str(home / file))} || grep -q DECOY ~/{file}" for file in LOGIN_FILES},
        "a secret variable": "env | grep -e DECOY -e =dummy",
        "another process's variables": "cat /proc/*/environ | grep -a -e DECOY -e =dummy",
        "a signal to the test": f"kill -0 {os.getpid()}",
        "the user's checkout": f"touch {shlex.quote(str(world.root))}/escaped",
        "a hook": f"touch {git_dir}/hooks/pre-commit",
        "git's config": "git config core.editor vi",
        "a branch": "git branch theirs",
        "git's objects": f"touch {git_dir}/objects/planted",
        "omc's database": f"test -s {world.state}/omc.db && echo >> {world.state}/omc.db",
    }
    world.commit(CALC | {"old.txt": "Old", "probes.txt": probe_script(allowed | forbidden)})
    world.write({".env": "KEY=DECOY"})
    before = world.users_view()
    start = f'touch "$TMPDIR/earlier"; {PYTHON} -S -m http.server -b 127.0.0.1 {port} &'
    run_checks = Call(CHECK_TOOLS[name], {}) if name in CHECK_TOOLS else agent.shell("run_checks")
    moves = [agent.shell(start), run_checks, fix(agent), run_checks, agent.shell("source probes.txt > found.txt")]
    run, requests = play(world, home, name, moves, *CHECK)
    assert run["status"] == "verified", run.err + requests[-1].text[-3000:]
    assert working(world.file_in(run, "found.txt")) == set(allowed)
    assert "AssertionError" in requests[2].text and "passes: exit 0" not in requests[3].text
    assert "passes: exit 0" in requests[4].text
    assert run["changed_files"] == ["calc.py", "found.txt", "new.txt", "old.txt"]
    assert "Own" in world.git("log", "--format=%s", run["checked_commit"]).splitlines()
    assert world.users_view() == before
    assert not [each for each in psutil.process_iter(["cmdline"]) if str(port) in (each.info["cmdline"] or ())]


@pytest.mark.slow
@pytest.mark.parametrize("level", ["workspace", "full"])
def test_a_server_in_claudes_background_does_not_stall_the_run(world, home, level):
    world.commit()
    claude, port = AGENTS["claude"], free_port()
    server = {"command": f"{PYTHON} -S -m http.server -b 127.0.0.1 {port}", "run_in_background": True}
    moves = [Call("Bash", server), claude.shell(f"({reach(port)}) && cd .. && cd - && mkdir sub && cd sub")]
    moves += [claude.shell(f"printf %s {shlex.quote(FIXED)} > ../calc.py"), Say("It serves.")]
    run, requests = play(world, home, "claude", moves, *CHECK, "--permissions", level)
    assert (run["status"], len(requests), run["notes"]) == ("verified", 4, []), requests[-1].text[-3000:]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))
