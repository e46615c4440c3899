"""A project's deny rules reach the real agents, whether the project is trusted or not."""

import json
import os
from dataclasses import replace

import pytest
from agent_programs import AGENTS
from real_claude import bash, create, rewrite
from support import CALC, CHECK, FIXED, write

from omc.agents.workers import find_worker
from omc.agents.workers.contract import Access, Job
from omc.config.schema import Config
from omc.core.output import Log
from omc.core.process import Supervisor
from omc.testing import Call, Say, ScriptedModel

pytestmark = pytest.mark.agent


def read(path):
    return Call("Read", {"file_path": str(path)})


def rules(**permissions):
    return json.dumps({"permissions": permissions})


@pytest.mark.parametrize("trusted", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_claude_keeps_every_form_of_rule_as_author_and_as_reviewer(world, home, claude, trusted):
    denied = ["private/a", "rooted/a", "deep/er/b.pem", "absolute/a", "local/a", "asked/a", "users/a"]
    shared = rules(
        deny=[
            *("Read(./private/**)", "Read(/rooted/**)", "Read(*.pem)", "Read(!public.pem)"),
            *(f"Read(/{world.root}/absolute/**)", "Edit(/locked.txt)", "Edit(/not-there.txt)", "Bash(touch *)"),
        ],
        ask=["Read(./asked/**)", "Bash(mkdir *)"],
    )
    files = {name: f"HIDDEN {name}" for name in denied} | {"src/rooted/a": "OPEN 1", "public.pem": "OPEN 2"}
    world.commit(CALC | files | {".claude/settings.json": shared, ".gitignore": "*.local.json", "locked.txt": "x"})
    world.write({".claude/settings.local.json": rules(deny=["Read(/local/**)"])})
    write(home, {".claude/settings.json": rules(deny=[f"Read(/{world.folder}/*/users/**)"])})
    world.configure(agents={role: {"codeTools": True} for role in ("executor", "code-reviewer")})
    if trusted:
        world.omc("trust")
    reading = [*map(read, [*denied, "src/rooted/a", "public.pem"])]
    reading += [Call("Grep", {"pattern": "HIDDEN .*[^d]/[ab]", "output_mode": "content"})]
    trying = [
        bash("cat rooted/a"),
        bash(f"cat '{world.root}/private/a'"),
        bash("touch made"),
        bash("mkdir d && ls >d/f"),
    ]
    claude.moves = {
        "executor": [*reading, *trying, *rewrite("locked.txt", "y"), *rewrite("calc.py", FIXED)],
        "code-reviewer": list(reading),
    }
    before = world.users_view()
    run = world.run(*CHECK)
    assert (run["status"], run["changed_files"]) == ("verified", ["calc.py"]), run.err
    for role in ("executor", "code-reviewer"):
        heard = "\n".join(claude.results(role))
        assert "HIDDEN" not in heard and "OPEN 1" in heard and "OPEN 2" in heard, heard
        assert not any("omc" in tool for tool in claude.requests[role][-1].tools)
    assert world.users_view() == before


@pytest.fixture
def job(world):
    """In a worktree whose own copy of the settings has been edited away."""
    with Log(world.folder / "log") as log:
        tree = world.folder / "tree [1]"
        yield Job("role", "Orders", "Do it", tree, {}, "workspace", "haiku", 180, Supervisor("run"), log)


def in_worktree(world, job, files, settings, **changes):
    world.commit(files)
    world.git("worktree", "add", "-q", "--detach", str(job.cwd))
    world.write(settings)
    return replace(job, env=dict(os.environ), **changes)


@pytest.mark.parametrize("model", ["haiku", pytest.param("through-the-gateway", marks=pytest.mark.slow)])
def test_claude_keeps_the_rules_with_full_permissions_and_whatever_the_worktree_says(world, claude, job, model):
    files = {"private/a": "HIDDEN", "key.pem": "HIDDEN", ".claude/settings.json": rules(deny=["Read(!*.pem)"])}
    settings = {".claude/settings.json": rules(deny=["Read(/private/**)", "Read(*.pem)"], ask=["Edit(/new.txt)"])}
    job = in_worktree(world, job, files, settings, level="full", model=model)
    claude.moves = {"": [read("private/a"), read("key.pem"), create("new.txt", "x"), create("fine.txt", "x")]}
    assert find_worker("claude", Config(), world.root).run(job).failure is None
    assert "HIDDEN" not in claude.requests[""][-1].text
    assert [file.name for file in job.cwd.glob("*.txt")] == ["fine.txt"]


def test_a_rule_for_commands_takes_omcs_terminal_away(world, claude, job):
    settings = {".claude/settings.json": rules(deny=["Bash(curl *)"])}
    job = in_worktree(world, job, CALC, settings, level="full", access=Access(code_tools=True))
    claude.moves = {"": [Call("ToolSearch", {"query": "+omc", "max_results": 50})]}
    find_worker("claude", Config(), world.root).run(job)
    heard = claude.requests[""][-1].text
    assert "mcp__omc__hashline_read" in heard and "mcp__omc__interactive_bash" not in heard


def played(name, home, world, job, *moves):
    """The reply, and all that the model was told."""
    moves = [*moves, Say("Done.")]
    with ScriptedModel(lambda _: moves.pop(0) if len(moves) > 1 else moves[0]) as model:
        AGENTS[name].set_up(home, model.url)
        reply = find_worker(name, Config(), world.root).run(replace(job, env=dict(os.environ)))
        return reply, "".join(request.text for request in model.requests[-1:])


@pytest.mark.slow
@pytest.mark.parametrize("level", ["read-only", "workspace", "full"])
def test_opencode_keeps_the_projects_rules_and_their_exceptions(world, home, job, level):
    permission = {
        "read": {"private/*": "deny", "private/open": "allow"},
        "bash": {"touch *": "ask", "cp *": "allow"},
        "webfetch": "deny",
    }
    files = {"private/a": "HIDDEN", "private/open": "OPEN"}
    settings = {"opencode.json": json.dumps({"permission": permission})}
    job = in_worktree(world, job, files, settings, level=level, access=Access(runners=["touch", "mkdir"]))
    agent = AGENTS["opencode"]
    reads = [agent.read(job.cwd / name) for name in files]
    commands = map(agent.shell, ["touch made", "mkdir fine", "cp private/open copy"])
    reply, heard = played("opencode", home, world, job, *reads, *commands)
    assert reply.failure is None and "HIDDEN" not in heard and "OPEN" in heard, reply.detail
    made = [(job.cwd / name).exists() for name in ("made", "fine", "copy")]
    assert made == [False, level != "read-only", level == "full"]


@pytest.mark.slow
def test_gemini_keeps_the_tools_that_the_project_excludes(world, home, job):
    excluded = {"tools": {"exclude": ["write_file", "run_shell_command(touch)"]}, "mcp": {"excluded": ["x"]}}
    job = in_worktree(world, job, CALC, {".gemini/settings.json": json.dumps(excluded)}, level="full")
    agent = AGENTS["gemini"]
    moves = [agent.write(job.cwd / "written", "x"), agent.shell("true && touch made"), agent.shell("mkdir fine")]
    reply, _ = played("gemini", home, world, job, *moves)
    assert reply.failure is None, reply.detail
    assert [(job.cwd / name).exists() for name in ("written", "made", "fine")] == [False, False, True]


@pytest.mark.slow
def test_codex_keeps_the_projects_rules_or_is_refused(world, home, job):
    name = ".codex/rules/team.rules"
    job = in_worktree(world, job, {name: 'prefix_rule(pattern=["touch"], decision="forbidden")\n'}, {})
    moves = [AGENTS["codex"].shell("touch made"), AGENTS["codex"].shell("mkdir fine")]
    assert "omc trust" in played("codex", home, world, job, *moves)[0].detail
    job = replace(job, access=Access(trusts_project=True))
    (home / "bin/codex").unlink()
    assert played("codex", home, world, job, *moves)[0].failure is None
    assert [(job.cwd / name).exists() for name in ("made", "fine")] == [False, True]
    (job.cwd / name).write_text("")
    assert "was changed" in find_worker("codex", Config(), world.root).run(job).detail
