"""Choosing among vendors, and the presets. Stand-in scripts play the programs, except where a test is marked."""

import json
import os
import sys
import time

import pytest
from agent_programs import AGENTS, agent_of, role_of
from support import CHECK, FIXED, write

from omc.agents.workers import find_worker
from omc.agents.workers.turn import classify, end_of_wait
from omc.config.schema import Config
from omc.core.errors import NotLoggedIn
from omc.runs.prepare import prepare
from omc.runs.request import RunRequest
from omc.testing import Say, ScriptedModel

STAND_IN = f"""#!{sys.executable}
import json, os, re, sys
last = sys.argv[-1]
brief = open(re.search(r"/.*brief.md", last)[0]).read()
with open(os.path.expanduser("~/calls"), "a") as calls:
    print(json.dumps([sys.argv[1:], brief]), file=calls)
if os.environ["OMC_ROLE"] == "executor":
    open("calc.py", "w").write({FIXED!r})
print('{{"verdict": "approve"}}')
"""


@pytest.fixture
def install(home):
    os.environ["PATH"] = f"{home / 'bin'}:/usr/bin:/bin"

    def install(name, script="#!/bin/sh\necho {}\n"):
        write(home, {f"bin/{name}": script})
        (home / "bin" / name).chmod(0o755)

    return install


def test_a_preset_takes_a_run_to_its_end(world, home, install):
    install("agy", STAND_IN)
    world.commit()
    ended = world.run("--worker", "antigravity", "--reviewer", "antigravity", "--model", "theirs", *CHECK)
    assert ended["status"] == "verified"
    assert "untested against the real program" in ended.err
    assert world.files_in(ended) == ["calc.py", "check.sh"]
    (wrote, brief), (reviewed, _) = map(json.loads, (home / "calls").read_text().splitlines())
    assert "--mode accept-edits" in " ".join(wrote) and "--model theirs" in " ".join(wrote) and "Fix add" in brief
    assert "24h -p Read" in " ".join(reviewed) and "--model" not in reviewed


def test_a_preset_is_refused_as_an_author_with_permission_rules(world, home, install):
    install("agy", STAND_IN)
    world.commit()
    world.configure(agents={"executor": {"permission": {"bash": {"git push": "deny"}}}})
    ended = world.run("--worker", "antigravity", "--reviewer", "antigravity", *CHECK)
    assert ended["status"] == "blocked" and "permission rules" in ended["reason"] and not (home / "calls").exists()


def test_a_preset_that_ends_without_an_answer_has_failed(world, install):
    install("agy", "#!/bin/sh\necho 'A tool needed a permission, and was auto-denied.' >&2\n")
    world.commit()
    ended = world.run("--worker", "antigravity", "--reviewer", "antigravity", *CHECK)
    assert ended["status"] == "failed" and "auto-denied" in ended["reason"]


@pytest.mark.parametrize(
    ("settings", "options", "chosen"),
    [
        ({}, {}, "codex"),
        ({}, {"worker": "codex"}, "claude"),
        ({}, {"workflow": "team", "team": "1:claude,1:codex"}, "gemini"),
        ({}, {"workflow": "team", "team": "1:claude,1:codex,1:gemini"}, None),
        ({}, {"workflow": "team", "team": "2:cursor"}, "claude"),
        ({}, {"reviewer": "claude"}, "claude"),
        ({"reviewer": "gemini"}, {}, "gemini"),
        ({}, {"max_cost": 1}, "gemini"),  # the stand-in for Codex names no model, so it has no price
        ({"agents": {"code-reviewer": {"model": "opus"}}}, {}, None),
        ({"models": {"opus": "local/m1", "sonnet": "local/m1"}}, {}, None),
        ({"workers": {"mine": {"command": ["sh"]}}}, {"worker": "mine"}, None),
    ],
)
def test_reviews_go_to_a_second_vendor_that_the_user_agreed_to(world, install, settings, options, chosen):
    for name in ("claude", "codex", "gemini", "cursor-agent"):
        install(name)
    os.environ["GEMINI_API_KEY"] = "dummy"
    world.commit()
    world.configure(reviewVendors=dict.fromkeys(["claude", "codex", "gemini"], True), **settings)
    assert prepare(RunRequest(task="Fix add", cwd=world.root, **options)).spec.config.reviewer == chosen


def test_a_vendor_without_a_login_gets_no_reviews(world, install):
    install("claude")
    install("gemini")
    install("codex", "#!/bin/sh\nexit 1\n")
    world.commit()
    world.configure(reviewVendors={"codex": True, "gemini": True})
    assert prepare(RunRequest(task="Fix add", cwd=world.root)).spec.config.reviewer is None


@pytest.mark.agent
def test_the_real_codex_needs_a_login_and_has_a_priced_model_for_each_tier(home):
    AGENTS["codex"].install(home)
    worker = find_worker("codex", Config(), home)
    with pytest.raises(NotLoggedIn, match="codex login"):
        worker.require_ready()
    models = [worker.native_model(tier) for tier in ("haiku", "sonnet", "opus")]
    assert len(set(models)) == 3 and worker.has_price("sonnet")
    assert worker.native_model("claude-opus-4-5") == models[2]


@pytest.mark.parametrize(
    ("worker", "model", "provider"),
    [
        ("claude", "opus", "anthropic"),
        ("codex", "opus", "openai"),
        ("gemini", "opus", "google"),
        ("opencode", "opus", "opencode"),
        ("opencode", "anthropic/claude-opus-4-5", "anthropic"),
        ("grok", "opus", "xai"),
    ],
)
def test_a_worker_names_its_provider(home, worker, model, provider):
    assert find_worker(worker, Config(), home).provider(model) == provider


@pytest.mark.parametrize(
    ("message", "failure", "seconds"),
    [
        ('{"error":{"code":400,"message":"API key not valid."}}', "login", None),
        ("Rate limit reached. Please try again in 1.5s.", "rate_limit", 1.5),
        ("Your quota will reset after 1h2m3s.", "rate_limit", 3723),
        ("Usage limit reached. It resets in 2 hours 5 minutes", "rate_limit", 7500),
        ("TypeError at line 429", "crash", None),
        ("Your workspace is out of credits. Add credits to continue.", "login", None),
        ("You hit your spend cap set in your workspace. Increase your spend cap to continue.", "login", None),
        ("Quota exceeded. Check your plan and billing details.", "login", None),
        ('status: 429 {"type": "insufficient_quota"}', "login", None),
        ("To use Codex with your ChatGPT plan, upgrade to Plus", "login", None),
        ("You've hit your usage limit. Upgrade to Plus, or try again later.", "rate_limit", None),
        ("You exceeded your current quota, please check your plan and billing details.", "rate_limit", None),
        ("Error authenticating: IneligibleTierError: This client is no longer supported", "login", None),
    ],
)
def test_an_error_is_read_for_its_class_and_its_wait(message, failure, seconds):
    assert classify(message) == failure
    assert end_of_wait(message) == (seconds and pytest.approx(time.time() + seconds, abs=1))


@pytest.mark.agent
@pytest.mark.slow
@pytest.mark.parametrize(("author", "other"), [("codex", "gemini"), ("gemini", "claude"), ("opencode", "codex")])
def test_one_real_program_writes_and_another_reviews(world, home, author, other):
    asked = []

    def script(request):
        agent, role = agent_of(request), role_of(request)
        asked.append((agent.name, role))
        is_first = asked.count(asked[-1]) == 1
        if role == "code-reviewer":
            return agent.answer(verdict="approve") if is_first else Say("Done.")
        moves = [agent.read("calc.py"), agent.write("calc.py", FIXED), Say("Done.")]
        return moves[len(asked) - 1]

    world.commit()
    world.configure(reviewVendors={other: True})
    with ScriptedModel(script) as model:
        for name in (author, other):
            AGENTS[name].set_up(home, model.url)
        ended = world.run("--worker", author, "--max-cost", "5", *CHECK)
    assert ended["status"] == "verified", ended.err
    assert set(asked) == {(author, "executor"), (other, "code-reviewer")}
    assert f"Reviews go to {other}" in ended.err and ended["cost_usd"] > 0
