"""Each way of logging in to the real Claude Code. All credentials are made up."""

import json
import os
import time

import pytest
from real_claude import converse, rewrite
from support import CHECK, FIXED, write

from omc.testing import Refuse

pytestmark = [pytest.mark.agent, pytest.mark.slow]
RALPH = "ralph: fix add --check 'sh check.sh'"
TOKEN = "a-made-up-token"


@pytest.fixture(autouse=True)
def without_a_key(world, claude):
    del os.environ["ANTHROPIC_API_KEY"]
    world.commit()


def log_in(how, home):
    if how == "subscription":
        login = {"accessToken": TOKEN, "expiresAt": (time.time() + 86_400) * 1000, "scopes": ["user:inference"]}
        write(home, {".claude/.credentials.json": json.dumps({"claudeAiOauth": login})})
    elif how == "token in the settings":
        write(home, {".claude/settings.json": json.dumps({"env": {"CLAUDE_CODE_OAUTH_TOKEN": TOKEN}})})
    else:
        os.environ[how] = TOKEN


@pytest.mark.parametrize("how", ["subscription", "token in the settings", "ANTHROPIC_API_KEY"])
def test_a_loop_in_a_conversation_is_reviewed_with_the_users_login(world, home, claude, host, how):
    log_in(how, home)
    claude.moves[""] = rewrite("calc.py", FIXED)
    converse(world, RALPH)
    assert host.run["status"] == "verified", host.run["reason"]
    assert TOKEN in str(claude.requests["code-reviewer"][0].headers)


def test_a_token_that_the_host_hides_is_named_with_its_cure(world, home, claude, host):
    log_in("CLAUDE_CODE_OAUTH_TOKEN", home)
    said = json.dumps(converse(world, RALPH))
    assert "hides CLAUDE_CODE_OAUTH_TOKEN" in said and "settings.json" in said and not claude.requests


@pytest.mark.parametrize(
    ("how", "cure"),
    [
        ("subscription", "claude auth login"),
        ("CLAUDE_CODE_OAUTH_TOKEN", "claude setup-token"),
        ("ANTHROPIC_API_KEY", "It used the key in ANTHROPIC_API_KEY"),
    ],
)
def test_a_refused_login_is_named_with_its_cure(world, home, claude, how, cure):
    log_in(how, home)
    claude.moves["executor"] = [Refuse(401)] * 20
    run = world.run(*CHECK)
    assert run["status"] == "blocked" and cure in run["reason"], run["reason"]


def test_a_key_without_credit_stops_the_run_at_once(world, home, claude):
    log_in("ANTHROPIC_API_KEY", home)
    error = {"type": "invalid_request_error", "message": "Your credit balance is too low to access the Anthropic API."}
    claude.moves["executor"] = [Refuse(400, error=error)] * 20
    run = world.run(*CHECK)
    assert run["status"] == "blocked" and "Add credit" in run["reason"], run["reason"]
