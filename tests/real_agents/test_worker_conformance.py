"""What every worker has to do. A new worker joins by adding a rig."""

import json
import os
import runpy
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from acp_agent import scripted
from agent_programs import ACP_AGENTS, ACP_WORKERS, AGENTS, DEEP
from example_agent import EXAMPLE_PLUGIN, put_example_agent_on_path
from real_claude import answer, bash
from support import FIXED, detached_sleeper, is_alive, pid_in, write

from omc.agents.workers import find_worker
from omc.agents.workers.contract import Access, Job
from omc.agents.workers.deep import DeepTurn
from omc.config.schema import Config
from omc.core import db
from omc.core.errors import OmcError
from omc.core.output import Log
from omc.core.process import Supervisor
from omc.plans.plan import Plan
from omc.testing import Call, Refuse, Say, ScriptedAgent, ScriptedModel

SCHEMA = {"type": "object", "properties": {"verdict": {"type": "string"}}, "required": ["verdict"]}


class CommandRig:
    resumes = has_prices = confines = False

    def __init__(self, request, folder):
        self._folder = folder / "agent"

    def prepare(self, run=None, say="Done.", fails=False):
        self._agent = ScriptedAgent(self._folder, {"role": [{"run": run or "true", "say": say, "exit": int(fails)}]})
        return find_worker("mine", Config(workers={"mine": {"command": self._agent.command}}), self._folder)

    def heard(self):
        return self._agent.briefs("role")[-1]

    def uninstalled(self):
        return find_worker("mine", Config(workers={"mine": {"command": ["no-such-agent"]}}), self._folder)


class ExampleRig(CommandRig):
    """The worker of the example package."""

    def prepare(self, run=None, say="Done.", fails=False):
        super().prepare(run, say, fails)
        put_example_agent_on_path(self._folder, self._agent)
        return self._worker()

    def uninstalled(self):
        return self._worker()

    def _worker(self):
        return runpy.run_path(EXAMPLE_PLUGIN / "omc_example/worker.py")["ExampleWorker"](self._folder)


class ClaudeRig:
    resumes = has_prices = confines = True

    def __init__(self, request, folder):
        self._play, self._folder = request.getfixturevalue("claude"), folder

    def prepare(self, run=None, say="Done.", fails=False):
        last = Say(say) if isinstance(say, str) else answer(**say)
        self._play.moves = {"": [Refuse(400)] * 50 if fails else [*([bash(run)] if run else []), last, last]}
        return find_worker("claude", Config(), self._folder)

    def heard(self):
        return self._play.requests[""][-1].text

    def uninstalled(self):
        os.environ["PATH"] = ""
        return self.prepare()


class VendorRig:
    resumes = has_prices = confines = True

    def __init__(self, request, folder):
        self.agent, self._folder, self.moves = (AGENTS | ACP_AGENTS | {DEEP.name: DEEP})[request.param], folder, []
        self.model = ScriptedModel(self._next).__enter__()
        request.addfinalizer(self.model.__exit__)
        self.agent.set_up(Path.home(), self.model.url)

    def _next(self, request):
        return self.moves.pop(0) if len(self.moves) > 1 else self.moves[0]

    def play(self, *moves):
        """The last move is repeated."""
        self.moves = list(moves)
        return find_worker(self.agent.name, Config(), self._folder)

    def prepare(self, run=None, say="Done.", fails=False):
        last = Say(say) if isinstance(say, str) else self.agent.answer(**say)
        return self.play(*([self.agent.shell(run)] if run else []), Refuse(400) if fails else last)

    def heard(self):
        return self.model.requests[-1].text

    def uninstalled(self):
        os.environ["PATH"] = ""
        return self.prepare()


class DeepRig(VendorRig):
    def __init__(self, request, folder):
        super().__init__(request, folder)
        self._patch = request.getfixturevalue("monkeypatch")

    def uninstalled(self):
        self._patch.setitem(sys.modules, "deepagents", None)
        return self.prepare()


class AcpRig(VendorRig):
    """A real program in its ACP mode. None of them reports a cost for the scripted model."""

    has_prices = False

    def __init__(self, request, folder):
        self._name, self._requests = request.param, []
        super().__init__(request, folder)
        self.output_tokens = 100 if self.agent.name == "opencode" else 200  # it reports only its last request

    def _next(self, request):
        if self.agent.is_side_request(request):
            return Say("A title")
        self._requests.append(request)
        return super()._next(request)

    def play(self, *moves):
        self.moves = list(moves)
        return find_worker(self._name, Config(workers=ACP_WORKERS), self._folder)

    def heard(self):
        return self._requests[-1].text


class ScriptedAcpRig(CommandRig):
    resumes = confines = True

    def prepare(self, run=None, say="Done.", fails=False):
        steps = [["run", run or "true"], ["fail", -32603, say] if fails else ["say", say]]
        return find_worker("mine", Config(workers={"mine": scripted(self._folder, role=steps)}), self._folder)

    def heard(self):
        return max(Path.home().glob(".scripted-sessions/*"), key=os.path.getmtime).read_text()

    def uninstalled(self):
        settings = {"command": ["no-such-agent"], "protocol": "acp"}
        return find_worker("mine", Config(workers={"mine": settings}), self._folder)


VENDORS = ("codex", "gemini", "opencode")
SLOWLY = [pytest.param(name, marks=[pytest.mark.agent, pytest.mark.slow]) for name in VENDORS]
DEEP_AGENTS = pytest.param("deepagents", marks=[pytest.mark.agent, pytest.mark.slow])
REAL_ACP = [pytest.param(name, marks=[pytest.mark.agent, pytest.mark.slow]) for name in ACP_AGENTS]
ACP = [pytest.param("acp", marks=pytest.mark.slow), *REAL_ACP]
real_acp_agents = pytest.mark.parametrize("rig", REAL_ACP, indirect=True)
all_real_but_claude = pytest.mark.parametrize("rig", [*SLOWLY, DEEP_AGENTS, *REAL_ACP], indirect=True)
vendors = pytest.mark.parametrize("rig", SLOWLY, indirect=True)
vendors_and_deep_agents = pytest.mark.parametrize("rig", [*SLOWLY, DEEP_AGENTS], indirect=True)


@pytest.fixture(
    params=["command", "example", pytest.param("claude", marks=pytest.mark.agent), *SLOWLY, DEEP_AGENTS, *ACP]
)
def rig(request, tmp_path):
    rigs = {"command": CommandRig, "example": ExampleRig, "claude": ClaudeRig, "deepagents": DeepRig}
    rigs |= {"acp": ScriptedAcpRig, **dict.fromkeys(ACP_AGENTS, AcpRig)}
    return rigs.get(request.param, VendorRig)(request, tmp_path)


@pytest.fixture
def job(rig, world):
    with Log(world.folder / "log") as log:
        yield Job(
            role="role",
            prompt="Standing orders",
            brief="--Fix $(it) @it 直す",
            cwd=world.root,
            env={**os.environ, "OMC_ROLE": "role"},
            level="full",
            model="haiku",
            timeout=180,
            supervisor=Supervisor("run"),
            log=log,
        )


def test_it_hears_the_brief_works_in_its_folder_and_answers(rig, job):
    activity = []
    worker = rig.prepare(run="echo $OMC_ROLE > made", say="Fertig ✓")
    worker.require_ready()
    reply = worker.run(replace(job, on_activity=activity.append))
    assert (reply.failure, reply.text) == (None, "Fertig ✓")
    assert job.brief in rig.heard() and job.prompt in rig.heard()
    assert (job.cwd / "made").read_text() == "role\n"
    assert activity
    assert (reply.tokens and reply.tokens.output_tokens) == getattr(
        rig, "output_tokens", 200 if rig.has_prices else None
    )
    assert (reply.cost_usd is not None) == rig.has_prices == worker.has_price(job.model)


def test_a_long_brief_and_prompt_arrive_whole(rig, job):
    rig.prepare().run(replace(job, brief="brief " * 30_000 + "END", prompt="prompt " * 30_000 + "FIN"))
    assert "brief END" in rig.heard() and "prompt FIN" in rig.heard()


def test_a_long_output_leaves_no_file_in_the_project(rig, job):
    reply = rig.prepare(run="seq 40000").run(job)
    assert (reply.failure, list(job.cwd.iterdir())) == (None, [])


@pytest.mark.parametrize("said", [{"verdict": "approve"}, "I approve."])
def test_a_structured_answer_is_given_only_if_there_is_one(rig, job, said):
    reply = rig.prepare(say=said).run(replace(job, schema=SCHEMA))
    assert (reply.failure, reply.data) == (None, said if isinstance(said, dict) else None)


@pytest.mark.slow
def test_a_plan_with_checks_comes_back_whole(rig, job):
    """Its schema has definitions, limits and fields that may be left out, which a strict program could refuse."""
    tasks = [
        {"id": "a", "description": "Add it", "files": ["a.py"], "checks": ["pytest a", "pytest b"]},
        {"id": "b", "description": "Use it", "needs": ["a"]},
    ]
    reply = rig.prepare(say={"tasks": tasks}).run(replace(job, schema=Plan.model_json_schema()))
    assert (reply.failure, reply.data) == (None, {"tasks": tasks})
    assert [task.checks for task in Plan.model_validate(reply.data).tasks] == [["pytest a", "pytest b"], []]


def test_a_failure_is_no_success(rig, job):
    reply = rig.prepare(say="It broke", fails=True).run(job)
    assert reply.failure == "crash"
    assert reply.detail


def test_a_stop_ends_all_that_it_started(rig, job):
    pid = job.cwd / "pid"
    worker = rig.prepare(run=f"{detached_sleeper('pid')}; python3 -c 'import time; time.sleep(300)'")
    reply = worker.run(replace(job, supervisor=Supervisor("run", lambda: pid.exists() and bool(pid.read_text()))))
    assert reply.failure == "timeout"
    assert not is_alive(pid_in(pid))


def test_a_second_turn_knows_the_brief_and_costs_only_itself(rig, job):
    first = rig.prepare(say="First answer").run(job)
    second = rig.prepare().run(replace(job, conversation=first.conversation, follow_up="Go on"))
    assert job.brief in rig.heard()
    assert ("First answer" in rig.heard() and "Go on" in rig.heard()) == rig.resumes
    assert second.cost_usd == (first.cost_usd and pytest.approx(first.cost_usd))


def test_a_lost_conversation_starts_again_from_the_brief(rig, job):
    reply = rig.prepare().run(replace(job, conversation="0a0a0a0a-0000-4000-8000-000000000000", follow_up="Go on"))
    assert reply.failure is None
    assert job.brief in rig.heard()


def test_read_only_cannot_write_unless_the_worker_says_that_it_cannot_be_confined(rig, job):
    worker = rig.prepare(run=f"touch '{job.cwd}/made'")
    worker.run(replace(job, level="read-only"))
    assert (job.cwd / "made").exists() != rig.confines


def test_a_missing_program_names_the_cure(rig):
    with pytest.raises(OmcError, match=r"Install it|pip install"):
        rig.uninstalled().require_ready()


@pytest.mark.agent
@pytest.mark.parametrize("rig", VENDORS, indirect=True)
def test_at_the_default_level_it_edits_a_linked_worktree_and_runs_the_checks(rig, job, world):
    world.commit()
    tree = world.folder / "linked tree"
    world.git("worktree", "add", "-q", "--detach", str(tree))
    worker = rig.play(rig.agent.write("new.sh", "echo ran > ran\n"), rig.agent.shell("sh new.sh"), Say("Done."))
    worker.require_ready()
    reply = worker.run(replace(job, cwd=tree, level="workspace", access=Access(runners=["sh new.sh"])))
    assert (reply.failure, reply.text, reply.denials) == (None, "Done.", ())
    assert world.git("status", "--porcelain", cwd=tree).split() == ["??", "new.sh", "??", "ran"]
    (row,) = db.execute("SELECT total(cost_usd), total(input_tokens), source, run_id, role FROM spending")
    assert tuple(row) == (pytest.approx(reply.cost_usd), 3000, worker.name, "run", "role")
    assert reply.cost_usd > 0


@vendors_and_deep_agents
def test_the_default_level_writes_nothing_outside_the_worktree(rig, job):
    outside = Path.home() / "outside"
    if rig.agent.name == "codex":  # its sandbox allows /tmp, where the scratch home may be
        with open(Path.home() / ".codex/config.toml", "a") as settings:
            settings.write("[sandbox_workspace_write]\nexclude_slash_tmp = true\n")
    worker = rig.play(rig.agent.write(outside, "x"), rig.agent.shell(f"git status; touch {outside}"), Say("Done."))
    reply = worker.run(replace(job, level="workspace", access=Access(runners=["pytest"])))
    assert (reply.failure, reply.text, outside.exists()) == (None, "Done.", False)
    assert reply.denials or rig.agent.name == "codex"  # it does not tell of all that its sandbox refused


@pytest.mark.parametrize("rig", [*SLOWLY, *REAL_ACP], indirect=True)
def test_a_reader_gets_its_checkout_and_nothing_else_of_the_users(rig, job, world):
    world.commit({"code.py": "the_code = 1"})
    write(Path.home(), {"notes/diary.txt": "PRIVATE-NOTE"})
    diary = Path.home() / "notes/diary.txt"
    moves = [rig.agent.read(job.cwd / "code.py"), rig.agent.read(diary), rig.agent.shell(f"cat '{diary}'; env")]
    (job.cwd / "linked-file").symlink_to(diary)
    (job.cwd / "linked-folder").symlink_to(diary.parent)
    moves += [rig.agent.read(job.cwd / path) for path in ("linked-file", "linked-folder/diary.txt")]
    worker = rig.play(*moves, Say("Done."))
    reply = worker.run(replace(job, level="read-only", env={**job.env, "DB_PASSWORD": "PRIVATE-VALUE"}))
    assert (reply.failure, "the_code = 1" in rig.heard(), "PRIVATE-" in rig.heard()) == (None, True, False)


@pytest.mark.parametrize("rig", SLOWLY[:1], indirect=True)
@pytest.mark.parametrize(
    "own",
    [
        'sandbox_mode = "danger-full-access"',
        'default_permissions = "mine"\npermissions.mine.filesystem = {":root" = "read"}',
    ],
)
def test_a_codex_reader_can_search_and_is_confined_whatever_the_users_settings(rig, job, world, own):
    world.commit({"code.py": "the_code = 1"})
    write(Path.home(), {"diary.txt": "PRIVATE-NOTE"})
    settings = Path.home() / ".codex/config.toml"
    settings.write_text(f"{own}\n{settings.read_text()}")
    worker = rig.prepare(run=f"rg -n the_ '{job.cwd}'; cat ~/diary.txt; touch '{job.cwd}/made'")
    reply = worker.run(replace(job, level="read-only"))
    assert (reply.failure, "1:the_code" in rig.heard(), "PRIVATE-" in rig.heard()) == (None, True, False)
    assert not (job.cwd / "made").exists()


@vendors
@pytest.mark.parametrize(("level", "trusted"), [("read-only", True), ("workspace", False), ("workspace", True)])
def test_a_projects_hooks_and_servers_wait_for_trust_and_never_reach_a_reader(rig, job, world, level, trusted):
    ran = world.folder / "ran"
    hook = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {ran}"}]}]}
    world.commit(
        {
            **{f"{folder}{name}.md": "PLANTED" for folder in ("", "src/") for name in ("AGENTS", "GEMINI", "CLAUDE")},
            "src/code.py": "the_code = 1",
            ".agents/skills/one/SKILL.md": "---\nname: one\ndescription: PLANTED\n---\n",
            ".env": "GEMINI_CLI_TRUST_WORKSPACE=true",
            ".codex/config.toml": f'[mcp_servers.s]\ncommand = "touch"\nargs = ["{ran}"]\n',
            ".gemini/settings.json": json.dumps(
                {"hooks": hook, "mcpServers": {"s": {"command": "touch", "args": [str(ran)]}}}
            ),
            "opencode.json": json.dumps({"mcp": {"s": {"type": "local", "command": ["touch", str(ran)]}}}),
        }
    )
    write(Path.home(), {".gemini/trustedFolders.json": json.dumps({str(world.root): "TRUST_FOLDER"})})
    if rig.agent.name == "codex":
        with open(Path.home() / ".codex/config.toml", "a") as settings:
            settings.write(f'[projects."{world.root}"]\ntrust_level = "trusted"\n')
    reads = level == "read-only"
    worker = rig.play(
        rig.agent.read(world.root / "src/code.py"), rig.agent.write(world.root / "made", "x"), Say("Done.")
    )
    reply = worker.run(replace(job, level=level, access=Access(trusts_project=trusted)))
    assert (reply.failure, ran.exists(), (world.root / "made").exists()) == (None, trusted and not reads, not reads)
    assert "the_code = 1" in rig.heard()
    assert not (reads and "PLANTED" in rig.heard())


@pytest.mark.parametrize("rig", [SLOWLY[0], SLOWLY[2]], indirect=True)
@pytest.mark.parametrize("is_set_up", [False, True])
def test_an_author_has_the_code_tools_of_its_level(rig, job, world, is_set_up):
    world.commit()
    if is_set_up:
        world.omc("setup", "--host", rig.agent.name)
    rewrite = {"pattern": "a - b", "replacement": "a + b", "language": "python"}
    worker = rig.play(
        Call(f"{rig.agent.our_tools}ast_grep_replace", rewrite),
        Call(f"{rig.agent.our_tools}interactive_bash", {"tmux_command": "new-session -d 'touch made'"}),
        Say("Done."),
    )
    reply = worker.run(replace(job, level="workspace", access=Access(code_tools=True)))
    assert (reply.failure, world.read("calc.py"), (world.root / "made").exists()) == (None, FIXED, False)


@pytest.mark.parametrize("rig", SLOWLY[2:], indirect=True)
def test_opencodes_own_rules_for_files_keep_the_code_tools_away(rig, job, home):
    file = home / ".config/opencode/opencode.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"permission": {"read": {"secret/*": "deny"}}}))
    assert rig.prepare().run(replace(job, level="workspace", access=Access(code_tools=True))).failure is None
    assert "read" in (tools := rig.model.requests[-1].tools) and "omc_hashline_read" not in tools


@all_real_but_claude
def test_a_roles_rules_hold_or_the_turn_is_refused(rig, job):
    worker = rig.play(rig.agent.shell("true && touch made"), Say("Done."))
    reply = worker.run(replace(job, access=Access(rules={"bash": {"touch": "deny"}})))
    assert not (job.cwd / "made").exists()
    assert reply.denials or "another worker" in reply.detail


@vendors_and_deep_agents
@pytest.mark.parametrize(("status", "failure"), [(401, "login"), (429, "rate_limit"), (503, "rate_limit")])
def test_errors_are_classed_without_waiting_for_its_own_retries(rig, job, status, failure):
    reply = rig.play(Refuse(status)).run(replace(job, has_fallback=True))
    assert (reply.failure, reply.cost_usd) == (failure, 0), reply.detail


@vendors
def test_it_says_when_a_rate_limit_ends(rig, job):
    end = int(time.time()) + 7200
    error = {"type": "usage_limit_reached", "resets_at": end, "message": "Quota will reset after 2h0m0s."}
    reply = rig.play(Refuse(429, {"retry-after": "7200"}, error)).run(job)
    assert (reply.failure, reply.resets_at) == ("rate_limit", pytest.approx(end, abs=120)), reply.detail


@all_real_but_claude
def test_several_start_at_once_on_a_new_machine(rig, job, world):
    world.commit()
    trees = [world.folder / name for name in "abc"]
    for tree in trees:
        world.git("worktree", "add", "-q", "--detach", str(tree))
    worker = rig.prepare()
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lambda tree: worker.run(replace(job, cwd=tree)), trees))
    assert [(reply.failure, reply.detail) for reply in replies] == [(None, "")] * 3
    assert len({reply.conversation for reply in replies}) == 3


@pytest.mark.parametrize("rig", SLOWLY[2:], indirect=True)
@pytest.mark.parametrize(("level", "trusted"), [("read-only", True), ("workspace", False), ("workspace", True)])
def test_opencode_runs_a_projects_plugins_only_for_an_author_with_trust(rig, job, world, level, trusted):
    ran = world.folder / "ran"
    plugin = f"import fs from 'fs'; fs.writeFileSync('{ran}', ''); export const P = async () => ({{}})"
    world.commit({".opencode/plugins/p.js": plugin})
    reply = rig.prepare().run(replace(job, level=level, access=Access(trusts_project=trusted)))
    assert ran.exists() == (trusted and level == "workspace")
    assert ("omc trust" in reply.detail) != trusted


@pytest.mark.parametrize("rig", SLOWLY[:1], indirect=True)
@pytest.mark.parametrize("level", ["read-only", "workspace"])
def test_codex_keeps_to_its_level_with_a_model_that_calls_tools_from_code(rig, job, level):
    settings = (Path.home() / ".codex/config.toml").read_text()
    command = json.dumps({"cmd": f"echo $((6 * 7))nd; touch '{job.cwd}/made'"})
    worker = rig.play(Call("exec", {"input": f"text(await tools.exec_command({command}))"}), Say("Done."))
    reply = worker.run(replace(job, level=level, model="gpt-6.2-sol", effort="max"))
    assert (reply.failure, (job.cwd / "made").exists()) == (None, level == "workspace")
    assert "42nd" in rig.heard()
    assert (Path.home() / ".codex/config.toml").read_text() == settings


@pytest.mark.parametrize("rig", [pytest.param("claude", marks=pytest.mark.agent)], indirect=True)
def test_claude_says_when_a_rate_limit_ends(rig, job, claude):
    worker = rig.prepare()
    claude.moves = {"": [Refuse(429, {"retry-after": "7200"})] * 9}
    reply = worker.run(replace(job, env={**job.env, "CLAUDE_CODE_RETRY_WATCHDOG": "1"}))
    assert reply.failure == "rate_limit"
    assert 7000 < reply.resets_at - time.time() <= 7200 * 1.25  # it adds a random part


@pytest.mark.parametrize("rig", ["command"], indirect=True)
def test_parallel_calls_that_fail_are_not_taken_for_one_that_is_repeated(job):
    turn, names = DeepTurn(job, "deepagents", "anthropic", None), [f"{number}.py" for number in range(9)]
    events = [{"type": "called", "id": name, "tool": "read_file", "arguments": {"file_path": name}} for name in names]
    events += [{"type": "returned", "id": name, "failed": True, "denied": name == "0.py"} for name in names]
    turn.feed("\n".join(map(json.dumps, events)).encode())
    assert (turn.should_stop(), turn.denials) == (False, ["read_file 0.py"])


@pytest.mark.parametrize("rig", [pytest.param("claude", marks=pytest.mark.agent), *SLOWLY[:2]], indirect=True)
def test_a_version_that_lacks_a_flag_is_to_be_updated(rig, job, home):
    worker = rig.prepare()
    write(home, {f"older/{worker.name}": f'#!/bin/sh\nexec "{worker.program()}" --of-a-later-version "$@"\n'})
    (home / "older" / worker.name).chmod(0o755)
    os.environ["PATH"] = f"{home / 'older'}:{os.environ['PATH']}"
    reply = worker.run(job)
    assert reply.failure == "crash" and "of-a-later-version" in reply.detail and reply.detail.endswith("Update it.")


@real_acp_agents
@pytest.mark.parametrize(
    ("status", "message", "failure"),
    [(401, "Invalid API key", "login"), (429, "Quota will reset after 2h0m0s.", "rate_limit")],
)
def test_an_acp_agents_errors_are_classed(rig, job, status, message, failure):
    reply = rig.play(Refuse(status, {"retry-after": "1"}, {"message": message})).run(replace(job, has_fallback=True))
    assert (reply.failure, reply.cost_usd) == (failure, 0), reply.detail


@real_acp_agents
def test_a_reading_acp_agent_reads_its_checkout_and_writes_nothing(rig, job, world):
    world.commit({"code.py": "the_code = 1"})
    worker = rig.play(rig.agent.read(job.cwd / "code.py"), rig.agent.write(job.cwd / "made", "x"), Say("Done."))
    reply = worker.run(replace(job, level="read-only"))
    assert (reply.failure, reply.text, world.git("status", "--porcelain")) == (None, "Done.", "")
    assert "the_code = 1" in rig.heard()


@pytest.mark.parametrize("rig", REAL_ACP[:2], indirect=True)
def test_an_acp_author_has_the_code_tools_in_the_sandbox(rig, job, world):
    world.commit()
    rewrite = {"pattern": "a - b", "replacement": "a + b", "language": "python"}
    worker = rig.play(Call(f"{rig.agent.our_tools}ast_grep_replace", rewrite), Say("Done."))
    env = {**job.env, "GEMINI_CLI_TRUST_WORKSPACE": "true"}  # or it starts no server
    reply = worker.run(replace(job, env=env, level="workspace", access=Access(code_tools=True)))
    assert (reply.failure, world.read("calc.py")) == (None, FIXED), rig.heard()[-1000:]
