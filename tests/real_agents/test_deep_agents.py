"""The real Deep Agents, as a library and as a worker, against the scripted model."""

import asyncio
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest
from agent_programs import role_of
from support import BROKEN, CHECK, FIXED, missing

from omc.deep import build_wiring, create_crew
from omc.testing import Call, Refuse, Say, ScriptedModel

APPROVE = Say('{"verdict": "approve"}')
FIX = [Call("read_file", {"file_path": "/calc.py"}), Call("write_file", {"file_path": "/calc.py", "content": FIXED})]
REQUEST = {"messages": [{"role": "user", "content": "Fix add"}]}


def hand_to(role):
    return Call("task", {"subagent_type": role, "description": "Fix add"})


@pytest.fixture
def model(world):
    if not find_spec("deepagents"):
        missing("The deepagents extra")
    world.commit()

    def script(request):
        moves = model.moves.get(role_of(request))
        return moves.pop(0) if moves else APPROVE

    with ScriptedModel(script) as model:
        os.environ.update(ANTHROPIC_BASE_URL=model.url, ANTHROPIC_API_KEY="dummy")
        yield model


def test_the_wiring_is_pure():
    extra = {"dba": {"prompt": "You tune queries.", "tier": "haiku"}}
    wiring = build_wiring(
        routing="budget", models={"haiku": "ollama:m"}, adversarial_model="openai:x", extra_agents=extra
    )
    models = {name: each.model for name, each in wiring.subagents.items()}
    assert (models["dba"], models["critic"], models["architect"]) == ("ollama:m", "openai:x", models["executor"])
    assert wiring.skills == ["autopilot", "ralph", "ralplan", "team", "ultrawork"]
    code = "import sys, omc.deep; omc.deep.build_wiring(); sys.exit('langchain' in str(list(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.agent
@pytest.mark.slow
@pytest.mark.smoke
def test_the_worker_takes_a_failing_repository_to_verified_within_its_level(world, model):
    world.configure(sandbox={"enabled": False})
    shell = [Call("execute", {"command": command}) for command in ("touch made", "sh check.sh 2>&1")]
    model.moves = {
        "executor": [Say("All pass."), *FIX, *shell],
        "code-reviewer": [Call("execute", {"command": "true"})],
    }
    run = world.run(*CHECK, "--worker", "deepagents", "--reviewer", "deepagents")
    assert (run["status"], run["iterations"], run["changed_files"]) == ("verified", 2, ["calc.py"]), run.err
    assert (run["denials"], run["cost_usd"] > 0) == (["execute touch made", "execute true"], True)
    assert "All pass." in model.requests[1].text
    assert set(model.requests[-1].tools) == {"ls", "read_file", "glob", "grep"}


@pytest.mark.agent
@pytest.mark.slow
def test_a_reviewer_cannot_fetch_the_users_private_files(world, model):
    world.write({"creds.json": "private-words"})
    private = world.root / "creds.json"
    (world.root / "linked-file").symlink_to(private)
    (world.root / "linked-folder").symlink_to(world.root)
    paths = [str(private), f"/{'../' * 20}{private}", "/linked-file", "/linked-folder/creds.json"]
    folders = [str(world.root), "/linked-folder", "/"]
    tries = [Call("read_file", {"file_path": path}) for path in ["/calc.py", *paths]]
    tries += [Call("grep", {"pattern": "private-", "path": path, "output_mode": "content"}) for path in paths + folders]
    model.moves = {"executor": list(FIX), "code-reviewer": tries}
    run = world.run(*CHECK, "--worker", "deepagents", "--reviewer", "deepagents")
    assert (run["status"], tries) == ("verified", []), run.err
    reviewers_conversation = str(model.requests[-1].body)
    assert "linked-file" in reviewers_conversation and "private-words" not in reviewers_conversation


@pytest.mark.agent
@pytest.mark.slow
def test_an_author_goes_on_after_a_link_that_leads_out_of_the_project(world, model):
    outside = world.folder / "outside.txt"
    outside.write_text("kept")
    (world.root / "link").symlink_to(outside)
    edit = Call("edit_file", {"file_path": "/link", "old_string": "kept", "new_string": "lost"})
    model.moves = {"executor": [edit, Call("write_file", {"file_path": "/link", "content": "lost"}), *FIX]}
    run = world.run(*CHECK, "--worker", "deepagents", "--reviewer", "deepagents")
    assert (run["status"], run["iterations"], outside.read_text()) == ("verified", 1, "kept"), run.err


@pytest.mark.agent
@pytest.mark.slow
def test_the_workers_failures_are_classed(world, model):
    model.moves = {"executor": [Refuse(401)] * 9}
    run = world.run(*CHECK, "--worker", "deepagents")
    assert run["status"] == "blocked", run["reason"]


@pytest.mark.agent
@pytest.mark.slow
def test_the_supervisor_may_not_finish_until_the_gate_opens(world, model):
    forbidden = Call("write_file", {"file_path": "/by-explore", "content": ""})
    fix = [FIX[0], Call("write_file", {"file_path": f"{world.root}/calc.py", "content": FIXED})]
    model.moves = {
        "orchestrator": [hand_to("explore"), Say("All pass."), hand_to("executor")],
        "explore": [forbidden],
        "executor": fix,
    }
    crew = create_crew(workdir=world.root, checks=["sh check.sh"])
    run = asyncio.run(crew.ainvoke(REQUEST))["omc_run"]
    assert (run["status"], run["iterations"], run["changed_files"]) == ("verified", 2, ("calc.py",)), run["reason"]
    assert "ralplan" in model.requests[0].text


@pytest.mark.agent
@pytest.mark.slow
def test_an_approval_pauses_and_resumes(world, model):
    from langgraph.types import Command

    model.moves = {"orchestrator": [hand_to("executor")], "executor": [*FIX]}
    crew = create_crew(
        workdir=world.root, checks=["sh check.sh"], backend="filesystem", interrupt_on={"write_file": True}
    )
    thread = {"configurable": {"thread_id": "one"}}
    assert crew.invoke(REQUEST, thread)["__interrupt__"]
    assert world.read("calc.py") == BROKEN
    assert crew.invoke(Command(resume={"decisions": [{"type": "approve"}]}), thread)["omc_run"]["status"] == "verified"


@pytest.mark.agent
@pytest.mark.slow
def test_the_state_backend_writes_nothing_to_disk(world, model):
    model.moves = {"orchestrator": [FIX[1]]}
    result = create_crew(workdir=world.root, backend="state").invoke(REQUEST)
    assert (list(result["files"]), "omc_run" in result, world.read("calc.py")) == (["/calc.py"], False, BROKEN)


def test_the_worker_without_a_key_says_how_to_store_one(world, model):
    del os.environ["ANTHROPIC_API_KEY"]
    refused = world.omc("run", "Fix add", "--worker", "deepagents", *CHECK)
    assert (refused.code, model.requests) == (3, [])
    assert "omc auth login deepagents/anthropic" in refused.err
