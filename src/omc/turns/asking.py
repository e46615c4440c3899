"""One turn of an agent, and what follows when its worker fails or its answer is not of the form asked for."""

import re
from collections.abc import Container
from typing import Literal, TypeVar

from pydantic import ValidationError

from omc.agents.fallback import trouble_of
from omc.agents.workers.contract import Reply
from omc.config.validate import problems
from omc.core.record import Record
from omc.core.text import clip, one_line
from omc.engine.result import AuthorSummary, Status
from omc.engine.state import RunState
from omc.engine.steps import AskAgent, Flow, Work, do
from omc.plans.plan import Plan
from omc.turns import brief_parts
from omc.turns.disputes import DISPUTE, take_disputes
from omc.turns.named_pages import PAGE_TAG, take_named_pages

MAX_CRASHES = 3
MAX_SUMMARY_LENGTH = 6000
MAX_RATE_LIMIT_WAITS = 12
WAITING_FAILURES = ("login", "setup", "rate_limit")
"""Failures that only the user or time can end."""
HALTING_FAILURES = (*WAITING_FAILURES, "crash", "blocked")
TAG = r"<blocked>((?:(?!<blocked>).)*?)</blocked>"
BLOCKED = re.compile(rf"^[ \t*]*{TAG}|{TAG}[\s.*]*\Z", re.S | re.I | re.M)

Answer = TypeVar("Answer", bound=Record)


def ask(state: RunState, step: AskAgent, halts_for: Container[str] = HALTING_FAILURES) -> Flow[Reply]:
    """Asks an agent for one turn.

    A failure in `halts_for`, which only the user or time can fix, halts the run. The turn is then asked for again,
    and that spends no iteration. Any other failure is returned in the reply.
    """
    crashes = 0
    rate_limits = 0
    # A conversation that goes on is sent only the follow-up, so it lacks what others were told meanwhile.
    known = set(state.messages_of_task.get(step.task, ()) if step.conversation else state.messages_taken)
    step = step.model_copy(update={"known_messages": tuple(sorted(known))})
    while True:
        reply = yield from do(step.model_copy(update={"name": state.next_step_name(step.part)}))
        state.iteration = step.iteration or state.iteration
        state.denials += [denial for denial in reply.denials if denial not in state.denials]
        if reply.steering and reply.steering not in state.steering:
            state.steering.append(reply.steering)
        state.take_messages(reply.messages)
        if step.task or step.part == "author":
            state.messages_of_task[step.task] = known | reply.messages.keys()
        for note in reply.notes:
            state.note(note)
        who = f"The {state.spec.roles[step.part].name} ({reply.worker})"
        answer = ""
        if reply.text and step.part == "author":
            state.say("info", f"{who} says: {one_line(reply.text, 200)}")
        if step.part == "author" or isinstance(reply, Work):
            _take_authors_words(state, step, reply.text)
        if reply.failure == "budget":
            # An agent that spent its share of the budget is asked again. `advance` stops the run if nothing is left.
            if not reply.cost_usd:
                yield from state.halt("paused", "The cost limit was reached.")
        elif (reply.failure or "blocked") not in halts_for:
            return reply
        elif reply.failure in ("login", "setup"):
            yield from state.halt("blocked", f"{who} {trouble_of(reply)}{_other_reviewer(state, step)}")
        elif reply.failure == "rate_limit":
            rate_limits += 1
            until = reply.resets_at if rate_limits % MAX_RATE_LIMIT_WAITS else None
            yield from state.halt("paused", f"{who} {trouble_of(reply)}{_other_reviewer(state, step)}", until)
        elif reply.failure == "crash":
            crashes += 1
            state.say("warning", f"{who} failed: {reply.detail}")
            if crashes % MAX_CRASHES == 0:
                yield from state.halt("failed", f"{who} failed {MAX_CRASHES} times in a row: {reply.detail}")
        elif not reply.data and (question := blocked_by(reply.text)):
            said = yield from state.halt("blocked", question, is_question=True)
            state.take_answer(question, said)
            answer = brief_parts.answered(question, said)
        else:
            return reply
        step = step.model_copy(
            update={
                "commit": reply.commit if isinstance(reply, Work) else step.commit,
                "brief": f"{step.brief}\n\n{answer}".strip(),
                # A review starts afresh, since the run may be resumed with another reviewer.
                "conversation": None if step.answer == "review" else reply.conversation or step.conversation,
                "follow_up": answer or step.follow_up,
            }
        )


def _take_authors_words(state: RunState, step: AskAgent, text: str) -> None:
    """Keeps what an author said for the report, and its disputes for the reviewer."""
    state.authors_packages = step.packages
    take_disputes(state, text)
    take_named_pages(state, text)
    said = BLOCKED.sub("", DISPUTE.sub("", PAGE_TAG.sub(r"\1", text))).strip()
    if said and not state.spec.research:
        summary = AuthorSummary(text=clip(said, MAX_SUMMARY_LENGTH), iteration=step.iteration, task=step.task)
        state.summaries.append(summary)


def _other_reviewer(state: RunState, step: AskAgent) -> str:
    """A sentence on how to go on without a reviewer that cannot work. An open conversation's run cannot be resumed."""
    if step.answer != "review" or state.spec.host:
        return ""
    return f" `omc resume {state.spec.id} --reviewer NAME` has another agent review."


def ask_for(
    state: RunState, shape: type[Answer], part: str, brief: str, commit: str, iteration: int = 0
) -> Flow[tuple[Answer, Reply]]:
    """Asks for a plan or a review. After two unusable answers the run halts, since silence is no approval."""
    kind: Literal["review", "plan"] = "plan" if shape is Plan else "review"
    step = first = AskAgent(name=part, part=part, brief=brief, commit=commit, answer=kind, iteration=iteration)
    halts_for = set(HALTING_FAILURES)
    if kind == "review":
        halts_for.remove("crash")  # which counts as one of the two tries
    while True:
        reply = yield from ask(state, step, halts_for)
        answer, fault = parse_answer(shape, reply)
        if answer:
            return answer, reply
        if step is first:
            state.say("warning", f"The {part} gave no usable {kind} ({fault}); asking once more.")
            step = first.model_copy(update={"brief": f"{brief}\n\n{brief_parts.try_again(fault)}"})
        else:
            missing = "no verdict" if kind == "review" else "no usable plan"
            status: Status = "unverified" if part == "code-reviewer" else "failed"
            yield from state.halt(status, f"The {part} ({reply.worker}) gave {missing} in two tries: {fault}")
            step = first


def parse_answer(shape: type[Answer], reply: Reply) -> tuple[Answer | None, str]:
    """Returns the reply's structured answer, or else None and what is wrong with it."""
    if reply.failure or not reply.data:
        return None, reply.detail or reply.failure or "the answer held no JSON object"
    try:
        return shape.model_validate(reply.data), ""
    except ValidationError as error:
        return None, " ".join(problems(error))


def blocked_by(text: str) -> str:
    """The reason in an answer's last `<blocked>` tag, unless it only repeats the brief's example. Empty if none."""
    said = ["".join(match).strip() or "The agent gave no reason." for match in BLOCKED.findall(text)]
    echoes = (brief_parts.BLOCKED_PLACEHOLDER, *brief_parts.BLOCKED_PLACEHOLDER.split(" or "))
    return next((reason[:4000] for reason in reversed(said) if reason.lower() not in echoes), "")
