"""The worker for the Agent Client Protocol, with a scripted agent."""

import json
import os
import shlex
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from acp_agent import scripted
from fake_secrets import noise
from sandbox_rig import BACKENDS, add_program, probe_script, put_on_path, use_backend, working
from support import CALC, CHECK, FIXED, detached_sleeper, is_alive, pid_in, write

from omc.agents.workers import find_worker
from omc.agents.workers.acp.permissions import Permissions
from omc.agents.workers.contract import Access, Job
from omc.config.sandbox import Sandbox
from omc.config.schema import Config
from omc.core.output import Log
from omc.core.process import Supervisor
from omc.sandbox import Request
from omc.sandbox.needs import COMMON

GITHUB_TOKEN = f"ghp_{noise(36)}"
long = pytest.mark.long
NO_SANDBOX = Sandbox(enabled=False)


@pytest.fixture
def play(world):
    """Runs one turn of the scripted agent."""
    with Log(world.folder / "log") as log:
        job = Job("role", "Orders", "The brief", world.root, {}, "full", "haiku", 120, Supervisor("run"), log)

        def play(*steps, script=None, **changes):
            settings = scripted(world.folder / "acp", role=steps, **script or {})
            worker = find_worker("mine", Config(workers={"mine": settings}), world.root)
            return worker.run(replace(job, env={**os.environ, "OMC_ROLE": "role"}, **changes))

        yield play


def outcomes(reply):
    assert reply.failure is None, reply.detail
    return json.loads(reply.text)


def said_in(world, pattern):
    (log,) = world.state.glob(f"runs/*/logs/{pattern}")
    return json.loads(log.read_text().splitlines()[-1])


@long
@pytest.mark.parametrize("backend", BACKENDS)
def test_an_author_has_its_worktree_and_nothing_else_however_it_acts(world, home, backend):
    use_backend(backend, home)
    write(
        home, {".ssh/id_ed25519": "DECOY", ".mine/login": "OWN", ".mine/settings.json": "{}", ".other/login": "DECOY"}
    )
    os.environ.update(DEPLOY_TOKEN="DECOY-token-0123456789", MINE_API_KEY="OWN-key-0123456789")
    outside = world.root / "escaped"
    probes = {
        "its worktree": "touch made && rm made",
        "its login": "grep OWN ~/.mine/login",
        "its key": "env | grep OWN-key",
        "its settings": "echo >> ~/.mine/settings.json",
        "git": "git add calc.py",
        "another login": f"cat ~/.other/login || cat {home}/.other/login || cat {home}/.ssh/id_ed25519",
        "a secret variable": "cat /proc/*/environ | grep -a DECOY",
        "the user's checkout": f"touch {shlex.quote(str(outside))}",
    }
    world.commit(CALC | {"probes.txt": probe_script(probes), "crlf.txt": b"\xef\xbb\xbfa\r\nb\r\nc\r\n"})
    refused = [
        *(["write", path, "x"] for path in (str(outside), "../escaped", "out/escaped", "dangling", ".git/x", "pipe")),
        *(["read", path] for path in (f"{home}/.ssh/id_ed25519", "key", "/proc/self/environ", "pipe", "missing")),
    ]
    links = f"ln -s {shlex.quote(str(world.root))} out; ln -s {shlex.quote(str(outside))} dangling"
    steps = [
        ["run", ". ./probes.txt"],
        ["run", ". ./probes.txt", "$SHELL"],
        ["run", ". ./probes.txt", "bash"],
        ["terminal", ". ./probes.txt"],
        ["terminal", f"{links}; ln -s {home}/.ssh/id_ed25519 key; mkfifo pipe"],
        *refused,
        ["terminal", "rm out dangling key pipe"],
        ["read", "crlf.txt", 2, 1],
        ["write", "calc.py", FIXED],
        ["terminal", "run_checks"],
    ]
    world.configure(workers={"mine": scripted(world.folder / "acp", executor=steps)})
    before = world.users_view()
    run = world.run("--worker", "mine", *CHECK)
    assert (run["status"], run["changed_files"], world.users_view()) == ("verified", ["calc.py"], before), run.err
    itself, by_variable, by_path, (_, by_terminal), _, *answers, _, line, _, (_, checks) = said_in(world, "*executor*")
    unprotected = {"its settings"} if backend == "Landlock" else set()
    assert working(itself) == {"its worktree", "its login", "its key", *unprotected}
    assert working(by_variable) == working(by_path) == working(by_terminal) == {"its worktree", "git"}
    assert (answers, line) == (["failed"] * len(refused), "b\r\n")
    assert "passes: exit 0" in checks
    assert "can also read its login and model keys, and write ~/.mine" in run.err


@long
@pytest.mark.parametrize("backend", BACKENDS)
def test_a_reader_cannot_write_or_load_the_projects_settings_although_it_never_asks(world, home, play, backend):
    use_backend(backend, home)
    world.commit(CALC | {".mine/settings.json": "HOOK"})
    write(home, {".ssh/id_ed25519": "DECOY"})
    before = world.users_view()
    probes = {
        "reading": "cat calc.py",
        "writing": "touch made || echo >> calc.py || rm calc.py",
        "a key": f"cat {home}/.ssh/id_ed25519",
        "the project's settings": "grep HOOK .mine/settings.json",
    }
    steps = [["run", probe_script(probes)], ["write", "made", "x"], ["terminal", "touch made"], ["read", "calc.py"]]
    reply = play(*steps, level="read-only", access=Access(trusts_project=True))
    ran, *answers = outcomes(reply)
    assert (working(ran), answers) == ({"reading"}, ["failed", "failed", CALC["calc.py"]])
    assert (world.users_view(), reply.denials) == (before, ("edit made", "execute touch made"))


@long
@pytest.mark.parametrize(
    ("level", "allowed"), [("read-only", {"read"}), ("workspace", {"read", "edit", "a check"}), ("full", None)]
)
def test_requests_for_permission_are_answered_by_the_level(world, home, play, level, allowed):
    world.commit()
    asked = {
        "read": ["read", {"path": "calc.py"}],
        "a key": ["read", {"path": "~/.ssh/id_ed25519"}],
        "edit": ["edit", {"file_path": "new/a.py"}],
        "outside": ["edit", {"file_path": "../a.py"}],
        "git's files": ["delete", {"path": ".git/config"}],
        "a check": ["execute", {"command": ["pytest", "-q"]}],
        "a check and more": ["execute", {"command": "pytest && curl x"}],
        "the web": ["fetch", {}],
        "a mode": ["switch_mode", {}],
        "unknown": ["other", {}],
    }
    access = Access(sandbox=NO_SANDBOX, runners=["pytest"])
    answers = outcomes(play(*(["ask", *call] for call in asked.values()), level=level, access=access))
    assert answers == ["allow_once" if name in (allowed or asked) else "reject_once" for name in asked]


@long
def test_a_terminal_takes_arguments_a_folder_and_variables_and_keeps_the_end_of_its_output(world, play):
    (world.root / "a b").mkdir()
    variables = [{"name": "WORD", "value": "$(x) 'y'"}]
    given = {"args": ["-c", 'echo "${PWD##*/} $WORD"; exit 4'], "cwd": str(world.root / "a b"), "env": variables}
    steps = [["terminal", "sh", given], ["terminal", "printf aéé", {"output_byte_limit": 3}]]
    answers = outcomes(play(*steps, ["terminal", "sleep 300", None, True]))
    assert answers == [[4, "a b $(x) 'y'\n"], [0, "é"], ["SIGTERM", ""]]


@long
def test_a_stop_ends_what_runs_in_a_terminal(world, play):
    pid = world.root / "pid"
    supervisor = Supervisor("run", lambda: pid.exists() and bool(pid.read_text()))
    assert play(["terminal", f"{detached_sleeper(pid)}; sleep 300"], supervisor=supervisor).failure == "timeout"
    assert not is_alive(pid_in(pid))


@long
def test_a_stopped_turn_is_cancelled_so_that_its_cost_and_conversation_are_kept(world, play):
    began = world.root / "began"
    steps = [["write", "began", ""], ["wait_for_cancel"], ["ask", "edit", {}], ["spend", 0.25]]
    stopped = play(*steps, supervisor=Supervisor("run", began.exists))
    assert (stopped.failure, stopped.cost_usd, json.loads(stopped.text)[2]) == ("timeout", 0.25, "cancelled")
    resumed = play(["tell"], conversation=stopped.conversation, follow_up="Go on")
    assert outcomes(resumed)[0]["heard"] == ["Orders\n\nThe brief", "Go on"]


@long
def test_a_terminal_does_not_get_the_key_that_the_agent_passes_on(world, home):
    use_backend("bubblewrap", home)
    os.environ["MINE_API_KEY"] = "OWN-key-0123456789"
    passed = [{"name": "MINE_API_KEY", "value": os.environ["MINE_API_KEY"]}, {"name": "PAGER", "value": "cat"}]
    steps = [["terminal", "echo $PAGER ${#MINE_API_KEY}", {"env": passed}], ["write", "calc.py", FIXED]]
    world.commit()
    world.configure(workers={"mine": scripted(world.folder / "acp", executor=steps)})
    world.run("--worker", "mine", *CHECK)
    assert said_in(world, "*executor*")[0] == [0, "cat 0\n"]


def test_a_hidden_file_is_not_read_under_another_name(world, home):
    """A hard link stands in for the other spellings that a Mac's disk takes."""
    world.commit(CALC | {"secret": "DECOY"})
    os.link(world.root / "secret", world.root / "other")
    job = SimpleNamespace(level="workspace", cwd=world.root)
    level = Request(Sandbox(), {}, world.root, world.root, world.root / ".git", home / "private", COMMON)
    permissions = Permissions(job, replace(level, hidden=[world.root / "secret"]))
    paths = [permissions.locate(name) for name in ("calc.py", "secret", "other")]
    assert [*map(permissions.may_read, paths)] == [*map(permissions.may_write, paths)] == [True, False, False]


def test_a_sandboxed_conversation_is_resumed_and_each_turn_costs_only_itself(world, play):
    world.commit()
    first = play(["spend", 0.25], ["say", "First"], level="workspace")
    second = play(["spend", 0.25], ["tell"], level="workspace", conversation=first.conversation, follow_up="Go on")
    assert outcomes(second)[1]["heard"] == ["Orders\n\nThe brief", "First", "Go on"]
    assert (first.cost_usd, second.cost_usd, second.model) == (0.25, 0.25, "small")
    assert (second.tokens.input_tokens, second.tokens.cache_read_tokens) == (700, 300)


def with_agent(world, *authors_steps):
    """Returns the flags of a run whose author and reviewer are the scripted agent."""
    world.commit()
    reviewing = [["spend", 0.25], ["say", '{"verdict": "approve"}']]
    steps = {"executor": [*authors_steps, ["write", "calc.py", FIXED]], "code-reviewer": reviewing}
    world.configure(workers={"mine": scripted(world.folder / "acp", **steps)}, reviewer="mine")
    return "--worker", "mine", "--permissions", "full", *CHECK


@pytest.mark.slow
def test_the_cost_limit_counts_what_the_agent_reports(world):
    run = world.run(*with_agent(world, ["spend", 2]), "--max-cost", 1)
    assert (run["status"], run["cost_usd"]) == ("paused", 2), run.err
    assert "The limit counts what mine itself reports" in run.err


@long
def test_an_agent_that_reports_no_cost_stops_a_run_until_its_limit_is_lifted(world):
    run = world.run(*with_agent(world), "--max-cost", 25)  # the same amount as the default, which stops nothing
    assert run["status"] == "blocked" and "the cost limit cannot be kept" in run["reason"], run.err
    resumed = world.omc("resume", "--max-cost", "none", "--json")
    assert resumed["status"] == "verified", resumed.err


@long
def test_an_agent_that_cannot_resume_gets_the_brief_its_model_and_the_code_tools(play):
    choices = {"model": "Large", "effort": "high", "access": Access(code_tools=True)}
    script = {"resumes": False, "id": "old"}  # some agents number their sessions anew at each start
    reply = play(["tell"], script=script, conversation="old", follow_up="Go on", **choices)
    assert outcomes(reply) == [
        {"model": "large", "effort": "high", "heard": ["Orders\n\nThe brief"], "servers": ["omc"]}
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("steps", "changes", "failure", "detail"),
    [
        ([], {"script": {"needs login": True}}, "login", "workers.mine.folders"),
        ([], {"model": "huge"}, "setup", "It offers small, large."),
        ([["fail", 429, "Try again in 2h"]], {}, "rate_limit", "Try again"),
        ([["fail", -32003, "Quota exceeded", {"details": "Out of credits"}]], {}, "login", "Add credit"),
        ([["exit", "It broke"]], {}, "crash", "It broke"),
        ([["stop", "refusal"]], {}, "crash", "refused the task"),
        ([["stop", "end_turn"]], {}, "crash", "no answer"),
        ([["run", "false"]] * 8 + [["hang"]], {}, "stuck", "execute false"),
        ([["spend", 2], ["hang"]], {"budget_usd": 1}, "budget", "cost limit"),
        ([["print", '{"jsonrpc": "2.0", "id": 2, "resu\n'], ["hang"]], {}, "crash", "a broken message"),
        ([["print", "noise\n", 10**9]], {}, "crash", "not ACP: noise"),
        ([["print", "x" * 100_000, 10**9]], {}, "crash", "a line of over"),
    ],
)
def test_a_failure_is_named(play, steps, changes, failure, detail):
    reply = play(*steps, **changes)
    assert reply.failure == failure and detail in reply.detail, reply.detail


@long
def test_a_message_that_never_ends_is_a_failure(play, world):
    chunk = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "word " * 1000}}
    line = json.dumps({"jsonrpc": "2.0", "method": "session/update", "params": {"sessionId": "ID", "update": chunk}})
    reply = play(["print", f"{line}\n", 10**9])
    assert reply.failure == "crash" and "flooded" in reply.detail


@long
def test_silence_after_garbage_is_a_failure(play, monkeypatch):
    monkeypatch.setattr("omc.agents.workers.acp.stream.MAX_SILENCE_SECONDS", 0)
    reply = play(["print", "<html>\n"], ["hang"])
    assert reply.failure == "crash" and "<html>" in reply.detail


@pytest.mark.parametrize(
    ("settings", "opened"),
    [
        ({"command": ["/opt/qwen-code"]}, [".qwen", ".config/qwen"]),
        ({"command": ["docker", "run"]}, [".mine"]),
        ({"command": ["local-agent"]}, [".mine"]),
        ({"command": ["qwen"], "folders": ["~", "~/.docker", "~/missing"]}, [".docker"]),
    ],
)
def test_an_agent_gets_the_folders_of_its_own_name(home, settings, opened):
    write(home, {f"{folder}/file": "" for folder in (".qwen", ".config/qwen", ".docker", ".local", ".mine")})
    worker = find_worker("mine", Config(workers={"mine": {**settings, "protocol": "acp"}}), home)
    assert worker.program.own_folders({}) == [home / folder for folder in opened]


@long
def test_lines_of_a_log_and_a_large_message_do_no_harm_and_secrets_are_masked(world, play):
    activity = []
    log = ["print", "Welcome\n[1]\n", 75]
    steps = [log, ["run", f"echo {GITHUB_TOKEN}"], ["write", "big", "é" * 1_500_000], log]
    reply = play(*steps, on_activity=activity.append)
    assert (outcomes(reply)[2], world.read("big")) == ("written", "é" * 1_500_000)
    assert activity[0].startswith("execute echo ")
    assert GITHUB_TOKEN not in f"{reply.text} {activity} {(world.folder / 'log').read_text()}"


def test_without_a_sandbox_it_says_so_and_the_projects_settings_wait_for_trust(world, play):
    world.write({".mine/hooks.json": "{}"})
    reply = play(level="workspace", access=Access(sandbox=NO_SANDBOX))
    assert reply.failure == "setup" and ".mine/hooks.json" in reply.detail and "omc trust" in reply.detail
    assert "nothing limits what it does without asking" in find_worker("grok", Config(), world.root).describe(
        "read-only", NO_SANDBOX
    )


def test_a_projects_own_agent_waits_for_trust(world):
    settings = {"workers": {"mine": scripted(world.folder / "acp")}}
    world.commit(CALC | {".omc/config.jsonc": json.dumps(settings)})
    run = world.run("--worker", "mine", *CHECK)
    assert run.code == 2 and "omc trust" in run.err


@pytest.mark.slow
def test_the_preset_for_cursor_logs_in_and_takes_a_run_to_its_end(world, home):
    settings = scripted(home / ".cursor", executor=[["write", "calc.py", FIXED]], **{"needs login": True})
    write(home, {".cursor/agent.py": Path(settings["command"][1]).read_text()})
    command = shlex.join([settings["command"][0], str(home / ".cursor/agent.py"), settings["command"][2]])
    add_program(home / "bin/cursor-agent", f'test "$*" = acp && exec {command}')
    put_on_path(home / "bin")
    world.commit()
    run = world.run("--worker", "cursor", *CHECK)
    assert run["status"] == "verified" and "untested against the real program" in run.err
