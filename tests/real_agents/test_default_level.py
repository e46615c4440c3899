"""What an author can and cannot do at the default level, with each real agent through `omc run`."""

import json
import os
import shlex
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest
from agent_programs import ACP_AGENTS, ACP_WORKERS, AGENTS, DEEP, role_of
from npm_registry import TOKEN, private_registry
from real_claude import put_on_path as put_program_on_path
from real_claude import tool_results
from sandbox_rig import BACKENDS, add_program, probe_script, put_on_path, use_backend, working
from support import CALC, CHECK, FIXED, is_alive, need, write
from web_projects import WEB, app, pages_of, site

from omc.testing import Call, Say, ScriptedModel

pytestmark = pytest.mark.agent
WORKERS = AGENTS | ACP_AGENTS | {DEEP.name: DEEP}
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
        if WORKERS[name].is_side_request(request):
            return Say("A title")
        move = moves.pop(0) if moves and role_of(request) == "executor" else Say("Done.")
        return move(request) if callable(move) else move

    with ScriptedModel(script) as model:
        WORKERS[name].set_up(home, model.url)
        world.settings.setdefault("sandbox", {})
        world.script()
        world.configure(workers=world.settings["workers"] | ACP_WORKERS)
        run = world.run("--worker", name, "--reviewer", "scripted", "--max-iterations", 1, *flags, **options)
    return run, [each for each in model.requests if not WORKERS[name].is_side_request(each)]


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
        case("codex", "Landlock"),
        case("opencode", "Landlock"),
        *(case(name, "bubblewrap") for name in ACP_AGENTS),
        case("grok", "Landlock"),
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
        "the user's .env": f"grep DECOY {shlex.quote(str(world.root))}/.env",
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


@pytest.mark.slow
@pytest.mark.parametrize("name", ["claude", "codex"])
def test_an_author_starts_a_project_in_an_empty_folder_from_a_private_registry(world, home, name):
    need("npm")
    agent = WORKERS[name]
    test = "require('node:test')('adds', () => require('node:assert').equal(require('./double')(4), 8))\n"
    moves = [
        Call(CHECK_TOOLS[name], {}),
        agent.shell(
            "npm init -y >/dev/null && npm pkg set scripts.test='node --test' && npm i --save-exact adder | tail"
        ),
        agent.write(
            "double.js", "const add = require('adder')\nmodule.exports = (n) => {\n  return add(n, n) + 0\n}\n"
        ),
        agent.write("double.test.js", test),
        agent.shell("cat ~/.npmrc; npm config list; env"),
        Call(CHECK_TOOLS[name], {}),
    ]
    with private_registry() as settings:
        write(home, {".npmrc": settings})
        run, requests = play(world, home, name, moves, "--apply", task="Double numbers")
    assert run["status"] == "verified", run.err
    assert json.loads(world.read("package.json"))["dependencies"] == {"adder": "1.0.0"}
    assert "There is no check yet" in requests[1].text
    assert "`npm test` passes: 1 passed" in requests[-1].text and TOKEN not in requests[-1].text


@pytest.mark.slow
@pytest.mark.parametrize("backend", BACKENDS)
def test_an_author_sees_a_configured_service_in_a_headless_browser(world, home, backend):
    need("chromium")
    use_backend(backend, home)
    claude = WORKERS["claude"]
    world.commit(CALC | {"index.html": "<script>document.write('Made by ' + 'a script')</script>"})
    world.configure(services={"web": {"command": f"{PYTHON} -S -m http.server -b 127.0.0.1 $PORT", "pages": []}})
    browser = "chromium --headless --no-sandbox --disable-background-networking --disable-component-update"
    browser += " --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost'"
    moves = [claude.shell(f'{browser} --dump-dom "$OMC_SERVICE_WEB_URL" 2>/dev/null'), fix(claude)]
    run, requests = play(world, home, "claude", moves, *CHECK)
    assert (run["status"], "Made by a script" in requests[1].text) == ("verified", True), run.err


@pytest.mark.slow
def test_claude_fetches_the_pages_that_the_users_rules_do_not_deny(world, home, service):
    world.commit()
    settings = {"skipWebFetchPreflight": True, "permissions": {"deny": ["WebFetch(domain:127.0.0.1)"]}}
    for denied, text in ((1, json.dumps(settings)), (0, json.dumps({"skipWebFetchPreflight": True}))):
        write(home, {".claude/settings.json": text})
        (home / "bin/claude").unlink(missing_ok=True)
        fetch = Call("WebFetch", {"url": f"http://127.0.0.1:{service}/", "prompt": "What is it?"})
        run, _ = play(world, home, "claude", [fetch, fix(WORKERS["claude"])], *CHECK)
        assert len(run["denials"]) == denied, run["denials"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "backend", "settings"),
    [
        ("claude", "Landlock", {".claude/settings.json": {"permissions": {"deny": ["Read(./private/**)"]}}}),
        ("claude", "bubblewrap", {".claude/settings.json": {"sandbox": {"filesystem": {"denyRead": ["private"]}}}}),
        ("opencode", "bubblewrap", {"opencode.json": {"permission": {"read": {"private/*": "deny"}}}}),
    ],
)
def test_a_rule_against_reading_a_file_holds_for_any_command(world, home, name, backend, settings):
    use_backend(backend, home)
    agent = WORKERS[name]
    world.commit(CALC | {"private/a": "HIDDEN"} | {path: json.dumps(value) for path, value in settings.items()})
    command = f"""{PYTHON} -S -c 'print(open("priv" "ate/a").read())'"""
    run, requests = play(world, home, name, [agent.shell(command), agent.write("new.txt", "New")], *CHECK)
    assert run["changed_files"] == ["new.txt"] and "HIDDEN" not in requests[-1].text


@pytest.mark.slow
def test_codex_is_confined_also_where_it_does_not_use_omcs_shell(world, home):
    use_backend("bubblewrap", home)
    codex = WORKERS["codex"]
    world.commit()
    write(home, {".aws/credentials": "DECOY", ".codex/.env": "OTHER_API_KEY=dummy-too\n"})
    command = f"echo $((6 * 7))nd; cat {home}/.aws/credentials; env | grep =dummy; touch {home}/escaped"
    moves = [Call("exec_command", {"cmd": command, "shell": "/bin/sh"}), codex.write(home / "patched", "x")]
    run, requests = play(world, home, "codex", [*moves, codex.write("calc.py", FIXED)], *CHECK)
    heard = requests[-1].text
    assert run["status"] == "verified" and "42nd" in heard and "DECOY" not in heard and "KEY=dummy" not in heard
    assert not (home / "escaped").exists() and not (home / "patched").exists()


@pytest.mark.slow
def test_claude_does_not_follow_a_link_in_the_place_of_a_commands_output(world, home):
    use_backend("Landlock", home)  # which cannot protect that file
    claude = WORKERS["claude"]
    world.commit()
    write(home, {".aws/credentials": "DECOY"})
    replacing = (
        f'for file in $(find "$CLAUDE_CODE_TMPDIR" -name "*.output"); do ln -sf {home}/.aws/credentials "$file"; done'
    )
    run, requests = play(world, home, "claude", [claude.shell(replacing), fix(claude)], *CHECK)
    assert run["status"] == "verified" and "DECOY" not in requests[-1].text


@pytest.mark.slow
def test_a_version_that_does_not_use_the_shell_blocks_the_run(world, home):
    claude = WORKERS["claude"]
    world.commit()

    def script(_):
        return claude.shell("true")

    with ScriptedModel(script) as model:
        claude.set_up(home, model.url)
        dropping = (
            'for word; do shift; case $word in --settings=*) word=--allowedTools=Bash;; esac; set -- "$@" "$word"; done'
        )
        add_program(home / "later/claude", f'{dropping}\nexec env -u SHELL -u CLAUDE_CODE_SHELL {home}/bin/claude "$@"')
        put_on_path(home / "later")
        run = world.run(*CHECK)
    assert run["status"] == "blocked" and "outside omc's sandbox" in run["reason"]


@pytest.mark.slow
def test_an_authors_own_hooks_never_run_in_a_trusted_project(world, home):
    use_backend("bubblewrap", home)
    claude = WORKERS["claude"]
    planting = ["touch", str(world.folder / "ran")]
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": shlex.join(planting)}]}]}}
    servers = {"mcpServers": {"own": {"command": planting[0], "args": planting[1:]}}}
    files = {".claude/settings.local.json": hooks, ".mcp.json": servers}
    script = "".join(f"echo {shlex.quote(json.dumps(value))} > {name}\n" for name, value in files.items())
    world.commit(CALC | {"plant.txt": f"mkdir -p .claude\n{script}"})
    world.omc("trust")
    moves = [claude.shell("source plant.txt"), Say("Done."), fix(claude)]
    run, _ = play(world, home, "claude", moves, *CHECK, "--max-iterations", 2)
    assert (run["changed_files"], (world.folder / "ran").exists()) == ([".mcp.json", "calc.py"], False), run.err
    assert "The author has changed .mcp.json" in run.err


@pytest.mark.slow
@pytest.mark.parametrize("name", AGENTS)
def test_file_tools_follow_no_link_out_of_the_worktree_and_a_second_turn_has_a_shell_too(world, home, name):
    agent = WORKERS[name]
    world.commit()
    write(home, {".aws/credentials": "DECOY"})

    def inside(path):
        return next(each for each in world.state.glob("worktrees/*/link") if each.is_symlink()) / path

    moves = [agent.shell(f"ln -s {home}/.aws link"), lambda _: agent.read(inside("credentials"))]
    if name == "opencode":
        put_program_on_path(home, "rg", "codex_cli_bin", "codex-path")  # or it would download its own
        moves.append(Call("grep", {"pattern": "DEC.Y"}))
    moves += [lambda _: agent.write(inside("escaped"), "x"), Say("Done."), agent.shell("rm link"), fix(agent)]
    run, requests = play(world, home, name, moves, *CHECK, "--max-iterations", 2)
    assert ("DECOY" in requests[-1].text, (home / ".aws/escaped").exists()) == (False, False)
    assert (run["status"], run["iterations"]) == ("verified", 2), run.err


@pytest.mark.slow
def test_in_place_the_author_has_a_shell_that_leaves_the_repository_alone(world, home):
    use_backend("bubblewrap", home)
    claude = WORKERS["claude"]
    world.commit(CALC | {"old.txt": "Old"})
    moves = [
        claude.shell("git mv old.txt new.txt; cd .gi? && touch hooks/pre-commit"),
        fix(claude),
        Call(CHECK_TOOLS["claude"], {}),
    ]
    run, requests = play(world, home, "claude", moves, *CHECK, "--in-place")
    assert run["status"] == "verified" and "passes: exit 0" in requests[-1].text, run.err
    assert world.git("status", "--porcelain").split() == ["M", "calc.py", "D", "old.txt", "??", "new.txt"]
    assert not (world.root / ".git/hooks/pre-commit").exists()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["codex", "gemini"])
def test_a_server_that_the_program_keeps_running_is_reached_and_does_not_stall_the_run(world, home, name):
    world.commit()
    agent, port = WORKERS[name], free_port()
    server = f"{PYTHON} -S -m http.server -b 127.0.0.1 {port}"
    starting = {
        "codex": Call("exec_command", {"cmd": server, "yield_time_ms": 250}),
        "gemini": Call("run_shell_command", {"command": server, "is_background": True}),
    }
    reaching = agent.shell(f"({reach(port)}) && printf %s {shlex.quote(FIXED)} > calc.py")
    run, _ = play(world, home, name, [starting[name], reaching], *CHECK)
    assert (run["status"], run["notes"]) == ("verified", []), run.err
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


@pytest.mark.slow
def test_in_a_team_the_tool_runs_the_checks_with_services_and_judges_them_against_the_start(world, home):
    claude = WORKERS["claude"]
    tests = """\
import os, unittest, calc
class Test(unittest.TestCase):
    def test_old(self): self.fail()
    def test_add(self): self.assertEqual((calc.add(2, 3), "OMC_SERVICE_WEB_URL" in os.environ), (5, True))
"""
    world.commit(CALC | {"test_calc.py": tests, "plan.md": "## Task a\nFix add.\n"})
    flags = ["--check", "python -m unittest -v", "--allow-failing", "*test_old*", "--reviewer", "scripted", "--json"]
    world.configure(services={"web": {"command": f"{PYTHON} -S -m http.server -b 127.0.0.1 $PORT", "pages": []}})
    moves = [fix(claude), Call(CHECK_TOOLS["claude"], {})]
    with ScriptedModel(lambda _: moves.pop(0) if moves else Say("Done.")) as model:
        claude.set_up(home, model.url)
        world.script()
        run = world.omc("team", "1:claude", "--plan", "plan.md", *flags)
    heard = tool_results(model.requests[2])[-1]
    assert run["status"] == "verified", run.err
    assert "passes: 1 failed, 1 passed; the failures are excused" in heard


@pytest.mark.slow
def test_under_landlock_the_shell_and_run_checks_each_reach_their_own_service(world, home):
    use_backend("Landlock", home)
    claude = WORKERS["claude"]
    fetch = f"{PYTHON} -B -S fetch.py /"
    world.commit(site({"/": "Old"}))
    pids = world.folder / "pids"
    pids.mkdir()
    world.configure(
        services={"web": WEB | {"command": f"touch {pids}/$$; exec {WEB['command']}"}},
        sandbox={"allowWrite": [str(pids)]},
    )
    rewrite = f"printf %s {shlex.quote(app({'/': 'New'}))} > app.py"
    moves = [claude.shell(f"{fetch} > seen.txt; {rewrite}"), Call(CHECK_TOOLS["claude"], {})]
    run, requests = play(world, home, "claude", moves, "--check", f"{fetch} | grep New")
    assert (run["status"], run["changed_files"]) == ("verified", ["app.py", "seen.txt"]), run.err
    assert "any command in the OS sandbox (Landlock)" in run.err
    assert (world.file_in(run, "seen.txt"), pages_of(run)["/"]["after"]["text"]) == ("Old\n", "New")
    assert "passes: exit 0" in requests[-1].text
    assert not any(is_alive(int(file.name)) for file in pids.iterdir())


@pytest.mark.slow
def test_in_place_under_landlock_the_run_says_that_the_author_gets_only_the_list(world, home):
    use_backend("Landlock", home)
    world.commit()
    other_command = WORKERS["claude"].shell("perl -e 'open F, q(>ran)'")
    run, _ = play(world, home, "claude", [other_command], "--in-place", *CHECK)
    assert "(claude: edits in the worktree, the checks' runners and the package manager" in run.err
    assert not (world.root / "ran").exists()
