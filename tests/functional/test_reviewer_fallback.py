"""A reviewer that cannot work. Stand-in scripts play the vendors' programs."""

import json
import os
import sys

import pytest
from support import CHECK, FIXED, write

from omc.runs.prepare import prepare
from omc.runs.request import RunRequest

REFUSAL = "Error authenticating: IneligibleTierError: This client is no longer supported for individuals."
STALE_GEMINI = f"#!/bin/sh\necho '{REFUSAL}' >&2\necho '    at setupUser (setup.js:1:1)' >&2\nexit 1\n"
CLAUDE = f"""#!{sys.executable} -S
import json, os, sys
if "status" in sys.argv:
    sys.exit(print(json.dumps({{"loggedIn": True, "authMethod": "claude.ai"}})))
if os.environ["OMC_ROLE"] == "executor":
    open("calc.py", "w").write({FIXED!r})
print(json.dumps({{"type": "result", "result": '{{"verdict": "approve"}}', "total_cost_usd": 0}}))
"""


@pytest.fixture(autouse=True)
def install(world, home):
    def install(name, script):
        write(home, {f"bin/{name}": script})
        (home / "bin" / name).chmod(0o755)

    os.environ["PATH"] = f"{home / 'bin'}:{os.environ['PATH']}"
    install("claude", CLAUDE)
    install("gemini", STALE_GEMINI)
    write(home, {".gemini/settings.json": json.dumps({"security": {"auth": {"selectedType": "oauth-personal"}}})})
    world.commit()
    return install


def test_where_omc_chose_the_reviewer_the_next_takes_over_and_the_report_says_so(world):
    world.configure(reviewVendors={"gemini": True})
    run = world.run(*CHECK)
    assert run["status"] == "verified", run.err
    (note,) = [note for note in run["notes"] if "claude took over from gemini" in note]
    assert "IneligibleTierError" in note and "GEMINI_API_KEY" in note and note in run.err


def test_a_reviewer_that_the_user_named_is_replaced_only_by_the_user(world):
    run = world.run("--reviewer", "gemini", *CHECK)
    assert run["status"] == "blocked"
    assert "IneligibleTierError" in run["reason"] and f"omc resume {run['id']} --reviewer" in run["reason"]
    assert "Did you mean claude" in world.omc("resume", "--reviewer", "claud").err
    agent = world.script()
    again = world.omc("resume", "--reviewer", "scripted", "--json")
    assert (again["status"], again["iterations"]) == ("verified", 1)
    assert agent.briefs("code-reviewer") and not agent.briefs("executor")


@pytest.mark.parametrize(
    ("settings", "fallbacks"),
    [
        ({"reviewVendors": {"codex": True, "gemini": True}}, ("gemini", "claude")),
        ({"reviewVendors": {"codex": True, "gemini": False}}, ("claude",)),
        ({"reviewVendors": {"gemini": True}, "reviewer": "codex"}, ()),
        ({}, ()),
    ],
)
def test_only_workers_that_the_user_agreed_to_take_over(world, install, settings, fallbacks):
    install("codex", "#!/bin/sh\necho {}\n")
    world.configure(**settings)
    assert prepare(RunRequest(task="Fix add", cwd=world.root)).spec.fallback_reviewers == fallbacks


def test_a_key_does_not_take_over_in_a_run_that_has_no_cost_limit(world, home, install):
    install("codex", "#!/bin/sh\necho Logged in using ChatGPT\n")
    (home / ".gemini/settings.json").unlink()
    os.environ["GEMINI_API_KEY"] = "dummy"
    world.configure(reviewVendors={"codex": True, "gemini": True})
    spec = prepare(RunRequest(task="Fix add", cwd=world.root)).spec
    assert (spec.config.max_cost, spec.fallback_reviewers) == (None, ("claude",))
