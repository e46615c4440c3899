"""The real Codex with what its users have: shell profiles, layers of settings, accounts and sandboxes."""

import os
from dataclasses import replace

import pytest
from agent_programs import AGENTS
from sandbox_rig import add_program
from support import CHECK, only_on_linux, write

from omc.agents.workers import codex, find_worker
from omc.agents.workers.contract import Access, Job
from omc.config.schema import Config
from omc.core.output import Log
from omc.core.process import Supervisor
from omc.testing import Refuse, Say, ScriptedModel

pytestmark = pytest.mark.agent
CODEX = AGENTS["codex"]
BWRAP_FLAGS = "--argv0 --perms --as-pid-1 --ro-bind-fd"  # without these, Codex takes its own copy


@pytest.fixture
def model(home):
    with ScriptedModel(lambda _: Say("Done.")) as model:
        CODEX.set_up(home, model.url)
        yield model


@pytest.fixture
def turn(world, model):
    def turn(**changes):
        with Log(world.folder / "log") as log:
            job = Job(
                "role",
                "Orders",
                "Fix it",
                world.root,
                dict(os.environ),
                "workspace",
                "opus",
                180,
                Supervisor("run"),
                log,
            )
            return find_worker("codex", Config(), world.root).run(replace(job, **changes))

    return turn


@pytest.fixture
def without_own_model(home, model):
    """OpenAI's own provider, and no `model` in the user's settings."""
    settings = f'openai_base_url = "{model.url}/v1"\nfeatures.plugins = false\nanalytics.enabled = false\n'
    write(home, {".codex/config.toml": settings})
    os.environ["CODEX_API_KEY"] = "dummy"


def test_the_users_profile_does_not_replace_the_runs_path(world, home, model, turn):
    write(home, dict.fromkeys((".profile", ".bash_profile", ".zprofile", ".bashrc"), "export PATH=/usr/bin:/bin\n"))
    add_program(world.folder / "venv/project-tool", "touch ran")
    moves = [CODEX.shell("project-tool"), Say("Done.")]
    model.script = lambda _: moves.pop(0)
    turn(env={**os.environ, "PATH": f"{world.folder / 'venv'}:{os.environ['PATH']}"})
    assert (world.root / "ran").exists()


def test_a_reviewer_cannot_start_agents(model, turn):
    turn(model="gpt-6.2-astra")
    assert "spawn_agent" in model.requests[-1].tools
    turn(model="gpt-6.2-astra", level="read-only")
    assert "spawn_agent" not in model.requests[-1].tools


@pytest.mark.usefixtures("without_own_model")
def test_a_trusted_projects_model_beats_the_one_that_omc_would_pick(world, model, turn):
    world.commit({".codex/config.toml": 'model = "gpt-5.5"\n'})
    reply = turn(access=Access(trusts_project=True))
    assert (model.requests[-1].model, reply.model, reply.cost_usd > 0) == ("gpt-5.5", "gpt-5.5", True)
    assert turn().model == model.requests[-1].model != "gpt-5.5"


def test_an_administrators_model_beats_the_one_that_omc_would_pick(home, monkeypatch):
    write(home, {"etc/config.toml": 'model = "theirs"\n'})
    monkeypatch.setattr(codex, "SYSTEM_FOLDER", home / "etc")
    assert find_worker("codex", Config(), home).native_model("opus") == "theirs"


@pytest.mark.usefixtures("without_own_model")
@pytest.mark.long
def test_a_model_that_the_account_lacks_is_left_to_codex_unless_the_user_named_it(model, turn):
    refusal = Refuse(400, error={"message": "The model is not supported when using Codex with a ChatGPT account."})
    model.script = lambda request: refusal if request.model.endswith("-astra") else Say("Done.")
    notices = []
    reply = turn(on_notice=notices.append)
    assert (reply.failure, reply.model, reply.cost_usd > 0) == (None, model.requests[-1].model, True)
    assert model.requests[0].model in notices[0]
    named = turn(model=model.requests[0].model)
    assert named.failure == "setup" and "Choose a model that your account has" in named.detail


@pytest.mark.slow
@pytest.mark.usefixtures("without_own_model")
def test_a_proxy_that_forbids_websockets_is_no_failed_login(model, turn, monkeypatch):
    monkeypatch.setattr(model.RequestHandlerClass, "protocol_version", "HTTP/1.1")
    monkeypatch.setattr(model.RequestHandlerClass, "do_GET", lambda handler: handler.send_error(403))
    reply = turn()
    assert (reply.failure, reply.text) == (None, "Done.")


@pytest.mark.parametrize(
    ("kind", "said"),
    [
        ("workspace_owner_credits_depleted", "out of credits"),
        pytest.param("workspace_member_usage_limit_reached", "spend cap", marks=pytest.mark.slow),
    ],
)
@pytest.mark.long
def test_an_account_without_credit_stops_the_run_at_once(world, model, kind, said):
    model.script = lambda _: Refuse(429, {"x-codex-rate-limit-reached-type": kind}, {"type": "usage_limit_reached"})
    world.commit()
    run = world.run("--worker", "codex", *CHECK)
    assert (run["status"], len(model.requests)) == ("blocked", 1)
    assert "has no credit left" in run["reason"] and said in run["reason"] and "codex login" not in run["reason"]


@only_on_linux
@pytest.mark.parametrize(
    ("error", "cure"),
    [
        ("No permissions to create new namespace", "user namespaces"),
        ("execvp codex-linux-sandbox: No such file or directory", "Update bubblewrap"),
    ],
)
def test_a_sandbox_that_cannot_start_is_the_turns_failure(home, model, turn, error, cure):
    add_program(home / "bin/bwrap", f"[ $1 = --help ] && echo {BWRAP_FLAGS} && exit; echo 'bwrap: {error}' >&2; exit 1")
    reply = turn(level="read-only")
    assert (reply.failure, model.requests) == ("setup", [])
    assert error in reply.detail and cure in reply.detail
    assert turn(level="full").failure is None
