"""The workflows that come with omc."""

from omc.engine.result import TURN_STAGE
from omc.workflows.attempts.workflow import work_in_attempts
from omc.workflows.consulting import consult, split_and_consult
from omc.workflows.contract import Workflow
from omc.workflows.researching import research
from omc.workflows.stages import from_stages
from omc.workflows.teamwork import work_as_team
from omc.workflows.turn import gate_turn
from omc.workflows.verifying import verify

RALPH = from_stages("ralph")
RALPLAN = from_stages("ralplan")
AUTOPILOT = from_stages("plan", "execution", "qa", "review")
EXECUTE = from_stages("execution", "review")
TEAM = Workflow(work_as_team, ("planner", "architect", "critic", "code-reviewer"), ("team",))
AUTORESEARCH = Workflow(research, ("author", "code-reviewer"), ("autoresearch",))

# These are started by commands or options of their own, and cannot be named with --workflow.
ATTEMPTS = Workflow(work_in_attempts, ("author", "code-reviewer"), ("attempts",))
VERIFY = Workflow(verify, ("code-reviewer",), ("verify",))
CONSULT = Workflow(lambda state, _gate: consult(state), (), ("consult",))
SPLIT_AND_CONSULT = Workflow(lambda state, _gate: split_and_consult(state), ("planner",), ("split", "consult"))
TURN = Workflow(gate_turn, ("author",), (TURN_STAGE,))
REVIEWED_TURN = Workflow(gate_turn, ("author", "code-reviewer"), (TURN_STAGE, "review"))

WITH_OWN_STAGES = {
    each.stages: each
    for each in (TEAM, AUTORESEARCH, ATTEMPTS, VERIFY, CONSULT, SPLIT_AND_CONSULT, TURN, REVIEWED_TURN)
}
"""Those whose stages cannot be combined with others."""
