"""Makes a run of a turn that has changed code. It is slow to import, so that happens only once files have changed."""

import os
from dataclasses import dataclass

from omc.core import loops
from omc.core.errors import OmcError
from omc.core.text import clip
from omc.hosts.gated_turns.changes import TurnChanges
from omc.hosts.gated_turns.file_state import FileState
from omc.hosts.gated_turns.open_turn import PROMPT_LIMIT, OpenTurn, TurnStart
from omc.hosts.hooks.event import Answer, Event
from omc.hosts.hooks.loop import host_pid
from omc.hosts.transcript import recent_exchange
from omc.runs import turn_runs
from omc.runs.billing import billing_lines
from omc.runs.request import RunRequest
from omc.runs.start_summary import bills_of

NO_PROMPT = "The user's words are not known, so judge the change on its own terms."


@dataclass(frozen=True)
class TurnWork:
    """Changed code that waits for the gate."""

    start: TurnStart
    goal: str
    baseline: str
    """The tree without the changes."""
    transcript_size: int


def work_of(turn: OpenTurn, start: TurnStart, end: FileState) -> TurnWork | None:
    """The turn's changes with those that earlier turns left unjudged. None if the turn itself changed no code."""
    edited, by_others = turn.edited(start), turn.edited(start, by_others=True)
    changes = TurnChanges(start.git, start.state, end, edited, by_others, turn.ran_commands)
    originals = changes.own()
    if not changes.has_code(originals):
        return None
    goal, earlier = turn.prompt["text"] or NO_PROMPT, turn.unjudged
    if earlier and earlier["workspace"] == start.workspace:
        left = changes.left_from_earlier(earlier["old"], earlier["new"])
        if left:
            originals |= left
            goal = clip(f"{earlier['goal']}\n\n{goal}", PROMPT_LIMIT)
    baseline = changes.baseline(originals)
    turn.keep_unjudged(start, goal, baseline, end.tree)
    return TurnWork(start, goal, baseline, turn.prompt["transcript"]) if baseline != end.tree else None


def start_run(event: Event, work: TurnWork, answer: Answer) -> loops.HostSession | None:
    """Stores the run and ties it to the conversation. If it is refused, tells the user why."""
    start = work.start
    cwd = start.cwd if os.path.isdir(start.cwd) else start.workspace
    request = RunRequest(task=work.goal, cwd=cwd, host=event.host, in_place=True)
    try:
        spec = turn_runs.build(request, work.baseline, start.state.ignored, start.is_reviewed)
    except OmcError as error:
        answer.messages.append(f"This turn was not checked. {error}")
        return None
    if start.is_reviewed:
        background = recent_exchange(event.text("transcript_path"), work.transcript_size)
        spec = spec.model_copy(update={"background": background})
        if event.marks.first_time("turn billing"):
            answer.messages += billing_lines(bills_of(spec), spec.config.max_cost)
    for key in ("opening", "signal", "steering", "blocks"):
        event.marks.set(key, "")
    event.marks.set("gated turn", spec.id)
    turn_runs.arm(spec, event.conversation, host_pid())
    return loops.of_run(spec.id)
