"""The same request gives the same run, whichever front door it comes through.

To cover a new front door, write a function that makes the request through it, and add it to the tables below.
"""

import asyncio
import json
import os
import re
from importlib.util import find_spec

import pytest
from agent_programs import role_of
from fake_host import Host
from mcp_client import served
from support import CALC, FIX, FIXED, missing, wait_for
from web_rig import Dashboard

import omc
from omc.project.place import locate
from omc.runs import store
from omc.testing import Call, Say, ScriptedModel

pytestmark = pytest.mark.long

TASK, ANSWER = "Fix add", "Make it a sum"
PROJECT_CHECK = "sh check.sh"
OPTIONS = {"checks": ["sh ./check.sh"], "protect": ["check.sh"], "max_iterations": 3}
FLAG_NAMES = {"checks": "--check", "protect": "--protect", "max_iterations": "--max-iterations"}


@pytest.fixture(autouse=True)
def project(world):
    world.commit(CALC | {"AGENTS.md": "Keep it short."})
    world.script(FIX)
    world.configure(checks=[PROJECT_CHECK])


def flags(options):
    words = []
    for name, value in options.items():
        words += [FLAG_NAMES[name], value[0] if isinstance(value, list) else str(value)]
    return words


def typed(options):
    """The flags as a user types them into a conversation."""
    return " ".join(json.dumps(word) if " " in word else word for word in flags(options))


def call_tool(world, name, **arguments):
    with served(world) as tools:
        return tools(name, **arguments)


def the_run(world):
    """Waits for the project's only run to succeed, and returns its spec and result."""
    (run_id,) = store.ids(locate(world.root))
    wait_for(lambda: store.result_of(run_id).status != "running" and not store.has_owner(run_id))
    run = store.result_of(run_id)
    assert run.ok, run.reason
    return store.spec_of(run_id), run


def facts(world):
    spec, run = the_run(world)
    return {
        "goal": spec.goal,
        "stages": spec.stages,
        "base": spec.base.commit,
        "instructions": [file.text for file in spec.instructions.files],
        "protect": list(spec.config.protect),
        "max_iterations": spec.config.max_iterations,
        "checks": [(check.command, check.passed) for check in run.checks],
        "approved": run.review.approved,
        "calc.py": world.git("show", f"{run.commit}:calc.py") + "\n",
        "changed_files": run.changed_files,
    }


def expected(world, options, *stages):
    return {
        "goal": TASK,
        "stages": stages,
        "base": world.git("rev-parse", "HEAD"),
        "instructions": ["Keep it short."],
        "protect": options.get("protect", []),
        "max_iterations": options.get("max_iterations", 10),
        "checks": [(command, True) for command in options.get("checks", [PROJECT_CHECK])],
        "approved": True,
        "calc.py": FIXED,
        "changed_files": ("calc.py",),
    }


def only(options, *names):
    return {name: options[name] for name in names}


def cli_run(world, options):
    return world.omc("run", TASK, *flags(options)).err


def cli_detached(world, options):
    return world.omc("run", TASK, "--detach", *flags(options)).err


def python_run(world, options):
    omc.run(TASK, cwd=world.root, **options)


def python_async(world, options):
    asyncio.run(omc.run_async(TASK, cwd=world.root, **options))


def ultragoal(world, options):
    world.omc("ultragoal", "create-goals", "--goal", TASK)
    return world.omc("ultragoal", "complete-goals", *flags(options)).err


def keyword(world, options):
    host = Host(world)
    refusal = host.prompt(f"ralph: {TASK} {typed(options)}").get("reason")
    if not refusal:
        world.write({"calc.py": FIXED})
        host.stop()
    return refusal


def mcp_task(world, options):
    call_tool(world, "task", prompt=TASK)


def deep_agents(world, options):
    if not find_spec("deepagents"):
        missing("The deepagents extra")
    from omc.deep import create_crew

    moves = {
        "orchestrator": [Call("task", {"subagent_type": "executor", "description": TASK})],
        "executor": [
            Call("read_file", {"file_path": "/calc.py"}),
            Call("write_file", {"file_path": "/calc.py", "content": FIXED}),
        ],
    }

    def script(request):
        left = moves.get(role_of(request))
        return left.pop(0) if left else Say('{"verdict": "approve"}')

    with ScriptedModel(script) as model:
        os.environ.update(ANTHROPIC_BASE_URL=model.url, ANTHROPIC_API_KEY="dummy")
        create_crew(workdir=world.root, **options).invoke({"messages": [{"role": "user", "content": TASK}]})


# Each front door, with those of the options that it can express.
@pytest.mark.parametrize(
    ("door", "options"),
    [
        (cli_run, OPTIONS),
        (cli_detached, OPTIONS),
        (python_run, OPTIONS),
        (python_async, OPTIONS),
        (ultragoal, OPTIONS),
        (keyword, OPTIONS),
        pytest.param(mcp_task, {}, marks=pytest.mark.slow),
        pytest.param(
            deep_agents, only(OPTIONS, "checks", "max_iterations"), marks=[pytest.mark.slow, pytest.mark.agent]
        ),
    ],
)
def test_a_task(world, door, options):
    door(world, options)
    assert facts(world) == expected(world, options, "ralph")


@pytest.mark.parametrize("door", [cli_run, cli_detached, python_run, python_async, ultragoal, keyword])
def test_a_bad_option_gives_the_same_error_and_no_run(world, door):
    try:
        said = door(world, {"max_iterations": 0})
    except omc.UsageError as error:
        said = str(error)
    assert re.search(r"--max-iterations.* (0|1)\b", said)
    assert not store.ids(None)


def cli_team(world, options):
    world.omc("team", "2:scripted", TASK, *flags(options))


def python_team(world, options):
    omc.run(TASK, cwd=world.root, team="2:scripted", **options)


def keyword_team(world, options):
    host = Host(world)
    host.prompt(f"/omc:team 2:scripted {TASK} {typed(options)}")
    host.stop()


@pytest.mark.slow
@pytest.mark.parametrize("door", [cli_team, python_team, keyword_team])
def test_a_team(world, door):
    plan = {"tasks": [{"id": "fix", "description": TASK}]}
    world.script(FIX, planner=[{"say": json.dumps(plan)}])
    door(world, OPTIONS)
    assert facts(world) == expected(world, OPTIONS, "team")
    assert the_run(world)[0].members == ("seat-01", "seat-02")


def cli_verify(world, options):
    world.omc("verify", "--goal", TASK, *flags(options))


def python_verify(world, options):
    omc.verify(goal=TASK, cwd=world.root, **options)


def ultragoal_checkpoint(world, options):
    world.omc("ultragoal", "create-goals", "--goal", TASK)
    world.omc("ultragoal", "checkpoint", "--goal-id", "G001", *flags(options))


def keyword_verify(world, options):
    host = Host(world)
    host.prompt(f"verify: {TASK} {typed(options)}")
    host.stop()


def mcp_review(world, options):
    call_tool(world, "coworker_task", action="review", message=TASK)


GATE_OPTIONS = only(OPTIONS, "checks", "protect")


@pytest.mark.parametrize(
    ("door", "options"),
    [
        (cli_verify, GATE_OPTIONS),
        (python_verify, GATE_OPTIONS),
        (ultragoal_checkpoint, GATE_OPTIONS),
        (keyword_verify, GATE_OPTIONS),
        pytest.param(mcp_review, {}, marks=pytest.mark.slow),
    ],
)
def test_a_verification(world, door, options):
    world.write({"calc.py": FIXED})
    door(world, options)
    assert facts(world) == expected(world, options, "verify")


def cli_ask(world):
    world.omc("ask", "scripted", "Where is add?", "--agent-prompt", "explore")


def mcp_question(world):
    call_tool(world, "task", prompt="Where is add?", subagent_type="explore")


@pytest.mark.parametrize("door", [cli_ask, pytest.param(mcp_question, marks=pytest.mark.slow)])
def test_a_question(world, door):
    world.script(FIX, explore=[{"say": "In calc.py"}])
    door(world)
    spec, run = the_run(world)
    assert (spec.goal, spec.stages, spec.roles["seat-01"].name) == ("Where is add?", ("consult",), "explore")
    assert (run.answer, run.changed_files) == ("In calc.py", ())


def cli_resume(world, run_id):
    world.omc("resume", run_id, "--answer", ANSWER)


def python_resume(world, run_id):
    omc.resume(run_id, ANSWER, cwd=world.root)


def mcp_answer(world, run_id):
    call_tool(world, "coworker_task", action="send", task_id=run_id, message=ANSWER)


def dashboard_resume(world, run_id):
    Dashboard(world).post(f"/runs/{run_id}/resume", answer=ANSWER)


@pytest.mark.parametrize(
    "door",
    [
        cli_resume,
        python_resume,
        pytest.param(mcp_answer, marks=pytest.mark.slow),
        pytest.param(dashboard_resume, marks=pytest.mark.slow),
    ],
)
def test_a_resume(world, door):
    agent = world.script({"say": "<blocked>What should it do?</blocked>"}, FIX)
    door(world, world.run(*flags(OPTIONS))["id"])
    assert facts(world) == expected(world, OPTIONS, "ralph")
    assert ANSWER in agent.briefs("executor")[1]
