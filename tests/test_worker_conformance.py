"""What every worker has to do. A new worker joins by adding a rig."""

import os
from dataclasses import replace

import pytest
from real_claude import answer, bash
from support import is_alive, pid_in

from omc.base.config.schema import Config
from omc.base.errors import OmcError
from omc.base.output import Log
from omc.base.process import Supervisor
from omc.crew.workers import find_worker
from omc.crew.workers.contract import Job
from omc.testing import Refuse, Say, ScriptedAgent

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


@pytest.fixture(params=[CommandRig, pytest.param(ClaudeRig, marks=pytest.mark.agent)])
def rig(request, tmp_path):
    return request.param(request, tmp_path)


@pytest.fixture
def job(rig, world):
    with Log(world.folder / "log") as log:
        yield Job(
            role="role",
            prompt="Standing orders",
            brief="--Fix $(it) 直す",
            cwd=world.root,
            env={**os.environ, "OMC_ROLE": "role"},
            level="full",
            model="haiku",
            timeout=60,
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
    assert (reply.cost_usd is not None) == rig.has_prices == worker.has_price(job.model)


def test_a_long_brief_and_prompt_arrive_whole(rig, job):
    rig.prepare().run(replace(job, brief="brief " * 30_000 + "END", prompt="prompt " * 30_000 + "FIN"))
    assert "brief END" in rig.heard() and "prompt FIN" in rig.heard()


@pytest.mark.parametrize("said", [{"verdict": "approve"}, "I approve."])
def test_a_structured_answer_is_given_only_if_there_is_one(rig, job, said):
    reply = rig.prepare(say=said).run(replace(job, schema=SCHEMA))
    assert (reply.failure, reply.data) == (None, said if isinstance(said, dict) else None)


def test_a_failure_is_no_success(rig, job):
    reply = rig.prepare(say="It broke", fails=True).run(job)
    assert reply.failure == "crash"
    assert reply.detail


def test_a_stop_ends_all_that_it_started(rig, job):
    pid = job.cwd / "pid"
    worker = rig.prepare(
        run="(setsid sh -c 'echo $$ > pid; exec sleep 300' &); python3 -c 'import time; time.sleep(300)'"
    )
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
    worker = rig.prepare(run="touch made")
    worker.run(replace(job, level="read-only"))
    assert (job.cwd / "made").exists() != rig.confines


def test_a_missing_program_names_the_cure(rig):
    with pytest.raises(OmcError, match="Install it"):
        rig.uninstalled().require_ready()
