"""Who is billed for a run, its default cost limit, and which vendors get its code."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest
from real_claude import bash, rewrite
from support import CALC, CHECK, FIX, FIXED, write

from omc.core.errors import UsageError
from omc.runs.prepare import prepare
from omc.runs.request import RunRequest
from omc.runs.start_summary import summary_lines
from omc.testing.wires import anthropic

pytestmark = pytest.mark.long

SUBSCRIPTION = '#!/bin/sh\necho \'{"loggedIn": true, "authMethod": "claude.ai"}\'\n'
CHATGPT = "#!/bin/sh\necho Logged in using ChatGPT >&2\n"


@pytest.fixture
def logins(world, home):
    """Stand-ins for Claude Code and Codex, each logged in with a subscription."""
    write(home, {"bin/claude": SUBSCRIPTION, "bin/codex": CHATGPT})
    for program in (home / "bin").iterdir():
        program.chmod(0o755)
    os.environ["PATH"] = f"{home / 'bin'}:/usr/bin:/bin"
    world.commit()


def prepared(world, **options):
    return prepare(RunRequest(task="Fix add", cwd=world.root, **options))


def in_project(world, **settings):
    world.write({".omc/config.jsonc": json.dumps(settings)})


@pytest.mark.parametrize(
    ("variables", "options", "said", "limit"),
    [
        ({}, {}, "claude: your Claude subscription", None),
        ({}, {"reviewer": "codex"}, "codex: your ChatGPT subscription", None),
        ({"ANTHROPIC_API_KEY": "dummy"}, {}, "claude: the key in ANTHROPIC_API_KEY", 25),
        ({"ANTHROPIC_AUTH_TOKEN": "dummy"}, {"team": "3"}, "claude: the key in ANTHROPIC_AUTH_TOKEN", 25),
        ({"CLAUDE_CODE_USE_BEDROCK": "1"}, {}, "CLAUDE_CODE_USE_BEDROCK", 25),
        ({"CODEX_API_KEY": "dummy"}, {"reviewer": "codex"}, "cannot be kept for codex", 25),
        ({"DEEPSEEK_API_KEY": "dummy"}, {"model": "ds"}, "claude: the key in DEEPSEEK_API_KEY", 25),
        ({"ANTHROPIC_API_KEY": "dummy"}, {"max_cost": "none"}, "Cost limit: none", None),
        ({"ANTHROPIC_API_KEY": "dummy", "OMC_MAX_COST": "none"}, {}, "Cost limit: none", None),
        ({"ANTHROPIC_API_KEY": "dummy"}, {"max_cost": 40}, "pauses at $40", 40),
    ],
)
def test_a_run_says_who_is_billed_and_has_a_limit_on_a_key(world, logins, variables, options, said, limit):
    os.environ.update(variables)
    run = prepared(world, **options)
    lines = "\n".join(summary_lines(run.spec))
    assert run.limits.max_cost == limit and said in lines and "dummy" not in lines


@pytest.mark.parametrize(("flags", "said"), [((), "pauses at $25"), (("--max-cost", "none"), "Cost limit: none")])
def test_a_run_that_is_resumed_on_a_key_gets_the_limit_unless_that_was_lifted(world, logins, flags, said):
    world.script({"say": "<blocked>Which?</blocked>"}, {"say": "<blocked>And then?</blocked>"})
    assert world.run("--reviewer", "claude", *flags, *CHECK)["status"] == "blocked"
    os.environ["ANTHROPIC_API_KEY"] = "dummy"
    resumed = world.omc("resume", "--answer", "That one")
    assert "the key in ANTHROPIC_API_KEY" in resumed.err and said in resumed.err


def test_a_question_has_the_default_limit_too(world, logins):
    os.environ["ANTHROPIC_API_KEY"] = "dummy"
    assert prepared(world, kind="question", team="1:claude").limits.max_cost == 25


@pytest.mark.parametrize(
    ("user", "project", "untrusted", "trusted"),
    [
        ({}, "none", 25, None),
        ({}, None, 25, None),
        ({}, 500, 25, 500),
        ({}, 5, 5, 5),
        ({"maxCost": 2}, 5, 2, 5),
        ({"maxCost": 100}, 50, 50, 50),
        ({"maxCost": None}, 50, 50, 50),
        ({"maxCost": "none"}, "none", None, None),
    ],
)
def test_only_a_trusted_project_raises_the_limit(world, logins, user, project, untrusted, trusted):
    os.environ["ANTHROPIC_API_KEY"] = "dummy"
    world.configure(**user)
    in_project(world, maxCost=project)
    assert prepared(world).limits.max_cost == untrusted
    world.omc("trust")
    assert prepared(world).limits.max_cost == trusted


@pytest.mark.agent
def test_a_run_on_a_key_pauses_at_the_default_limit_until_that_is_lifted(world, claude, monkeypatch):
    monkeypatch.setitem(anthropic.USAGE, "output_tokens", 500_000)
    world.commit()
    claude.moves = {"executor": [bash(f"echo {number}") for number in range(20)]}
    run = world.run(*CHECK)
    assert run["status"] == "paused" and 25 <= run["cost_usd"] < 45, run.err
    assert "Billed for claude: the key in ANTHROPIC_API_KEY" in run.err and "pauses at $25" in run.err
    again = world.omc("resume", "--json")
    assert again["status"] == "paused" and 25 <= again["cost_usd"] - run["cost_usd"] < 45
    claude.moves = {"executor": [bash(f"echo {number}") for number in range(6)] + rewrite("calc.py", FIXED)}
    last = world.omc("resume", "--max-cost", "none", "--json")
    assert last["status"] == "verified", last.err


@pytest.mark.agent
@pytest.mark.parametrize("is_in_settings", [pytest.param(False, marks=pytest.mark.slow), True])
def test_a_key_that_was_declined_in_claude_code_is_not_used(world, home, claude, is_in_settings):
    key = os.environ["ANTHROPIC_API_KEY"] = "a-made-up-key-that-the-user-declined"
    write(home, {".claude.json": json.dumps({"customApiKeyResponses": {"approved": [], "rejected": [key[-20:]]}})})
    if is_in_settings:
        write(home, {".claude/settings.json": json.dumps({"env": {"ANTHROPIC_API_KEY": key}})})
    world.commit()
    refused = world.run(*CHECK)
    assert refused.code and "You declined the key" in refused.out + refused.err and not claude.requests

    os.environ["CLAUDE_CODE_OAUTH_TOKEN"] = "a-made-up-subscription"
    claude.moves = {"executor": rewrite("calc.py", FIXED)}
    run = world.run(*CHECK)
    assert run["status"] == "verified" and "your Claude subscription" in run.err and "Cost limit" not in run.err
    headers = [str(request.headers) for requests in claude.requests.values() for request in requests]
    assert all("a-made-up-subscription" in each and key not in each for each in headers)


@pytest.mark.agent
@pytest.mark.slow
def test_a_worker_with_no_price_runs_beside_one_on_a_key(world, claude):
    world.commit(CALC)
    world.script(FIX)
    run = world.run("--reviewer", "claude", *CHECK)
    assert run["status"] == "verified" and "cannot be kept for scripted" in run.err


@pytest.mark.parametrize(
    "files",
    [
        {".omc/config.jsonc": '{"reviewer": "codex"}'},
        {".omc/config.jsonc": '{"worker": "codex"}'},
        {".omc/config.jsonc": '{"agents": {"executor": {"fallbackModels": ["deepseek/deepseek-flash"]}}}'},
        {".omc/config.jsonc": '{"models": {"opus": "ds"}}'},
        {".omc/agents/code-reviewer.md": "---\nworker: codex\n---\n"},
        {".omc/agents/executor.md": "---\ntier: sonnet\n---\n[omc-route:deepseek]\nWork."},
    ],
)
def test_a_project_names_a_vendor_only_with_trust_in_that_name(world, logins, files):
    world.omc("trust")
    world.commit(files)
    with pytest.raises(UsageError, match="which you have not named"):
        prepared(world)
    assert "This covers vendors" in world.omc("trust").err
    assert prepared(world).spec.trusted


def test_a_project_may_choose_among_what_the_user_named(world, logins):
    in_project(world, reviewer="codex", models={"sonnet": "claude-opus-4-5"}, reviewVendors={"codex": True})
    assert prepared(world, reviewer="claude").spec.config.reviewer == "claude"
    world.configure(agents={"critic": {"worker": "codex"}})
    assert prepared(world).spec.config.reviewer == "codex"


def test_claude_is_a_second_vendor_to_a_user_who_chose_another(world, logins):
    in_project(world, reviewer="claude")
    with pytest.raises(UsageError, match="send your code to claude"):
        prepared(world, worker="codex")


def test_a_projects_lineup_and_its_consent_are_not_the_users(world, logins):
    in_project(world, reviewVendors={"codex": True}, autopilot={"team": {"agentTypes": ["2:codex"]}})
    assert prepared(world).spec.config.reviewer is None
    with pytest.raises(UsageError, match="send your code to codex"):
        prepared(world, workflow="team")


def at_a_terminal(world, typed, *arguments):
    ours, theirs = pty.openpty()
    argv = [sys.executable, "-m", "omc", *arguments]
    process = subprocess.Popen(argv, cwd=world.root, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    os.write(ours, typed)
    screen = b""
    with suppress(OSError):
        while data := os.read(ours, 4096):
            screen += data
    os.close(ours)
    process.wait()
    return screen.decode()


@pytest.mark.parametrize(("typed", "reviewer"), [(b"y\n", "codex"), (b"\n", None)])
def test_a_second_vendor_is_offered_once_and_only_in_a_terminal(world, logins, typed, reviewer):
    assert "OpenAI" not in world.run(*CHECK).err and prepared(world).spec.config.reviewer is None
    screen = at_a_terminal(world, typed, "run", "Fix add", *CHECK)
    assert "goes to OpenAI too" in screen and ("Reviews go to codex" in screen) == bool(reviewer)
    assert prepared(world).spec.config.reviewer == reviewer
    assert "OpenAI" not in at_a_terminal(world, b"y\n", "run", "Fix add", *CHECK)
