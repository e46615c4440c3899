"""One turn of an agent, and what follows when its worker fails or its answer is not of the form asked for."""

import re
from collections.abc import Container
from typing import Literal, TypeVar

from pydantic import ValidationError

from omc.agents.workers.contract import Reply
from omc.config.validate import problems
from omc.core.record import Record
from omc.core.text import one_line
from omc.engine.result import Status
from omc.engine.state import RunState
from omc.engine.steps import AskAgent, Flow, Work, do
from omc.plans.plan import Plan
from omc.turns import brief_parts

CRASHES_ALLOWED = 3
RESETS_AWAITED = 12
SETBACKS = ("login", "rate_limit", "crash", "blocked")
TAG = r"<blocked>((?:(?!<blocked>).)*?)</blocked>"
BLOCKED = re.compile(rf"^[ \t*]*{TAG}|{TAG}[\s.*]*\Z", re.S | re.I | re.M)

Answer = TypeVar("Answer", bound=Record)


def ask(state: RunState, step: AskAgent, halts_for: Container[str] = SETBACKS) -> Flow[Reply]:
    """Halts for whatever only the user or time can mend, and then tries again. Such a turn spends no iteration."""
    crashes = limited = 0
    while True:
        reply = yield from do(step.model_copy(update={"name": state.name(step.part)}))
        state.iteration = step.iteration or state.iteration
        state.denials += [denial for denial in reply.denials if denial not in state.denials]
        state.steering += [line for line in [reply.steering] if line and line not in state.steering]
        who, answer = f"The {state.spec.roles[step.part].name} ({reply.worker})", ""
        if reply.text and step.part == "author":
            state.say("info", f"{who} says: {one_line(reply.text, 200)}")
        if reply.failure == "budget":
            # Having spent its share, it is asked again, and `advance` knows whether anything is left.
            if not reply.cost_usd:
                yield from state.halt("paused", "The cost limit was reached.")
        elif (reply.failure or "blocked") not in halts_for:
            return reply
        elif reply.failure == "login":
            yield from state.halt("blocked", f"{who} is not logged in: {reply.detail}")
        elif reply.failure == "rate_limit":
            limited += 1
            until = reply.resets_at if limited % RESETS_AWAITED else None
            yield from state.halt("paused", f"{who} is rate-limited or overloaded: {reply.detail}", until)
        elif reply.failure == "crash":
            crashes += 1
            state.say("warning", f"{who} failed: {reply.detail}")
            if crashes % CRASHES_ALLOWED == 0:
                yield from state.halt("failed", f"{who} failed {CRASHES_ALLOWED} times in a row: {reply.detail}")
        elif not reply.data and (question := blocked_by(reply.text)):
            said = yield from state.halt("blocked", question)
            state.take_answer(question, said)
            answer = brief_parts.answered(question, said)
        else:
            return reply
        step = step.model_copy(
            update={
                "commit": reply.commit if isinstance(reply, Work) else step.commit,
                "brief": f"{step.brief}\n\n{answer}".strip(),
                "conversation": reply.conversation or step.conversation,
                "follow_up": answer or step.follow_up,
            }
        )


def ask_for(
    state: RunState, shape: type[Answer], part: str, brief: str, commit: str, iteration: int = 0
) -> Flow[tuple[Answer, Reply]]:
    """A structured answer. It is asked for twice; after that the run halts, since silence is no approval."""
    kind: Literal["review", "plan"] = "plan" if shape is Plan else "review"
    step = first = AskAgent(name=part, part=part, brief=brief, commit=commit, answer=kind, iteration=iteration)
    while True:
        reply = yield from ask(state, step, set(SETBACKS) - {"crash"} if kind == "review" else SETBACKS)
        answer, fault = structured(shape, reply)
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


def structured(shape: type[Answer], reply: Reply) -> tuple[Answer | None, str]:
    """The answer, or what is wrong with it."""
    if reply.failure or not reply.data:
        return None, reply.detail or reply.failure or "the answer held no JSON object"
    try:
        return shape.model_validate(reply.data), ""
    except ValidationError as error:
        return None, " ".join(problems(error))


def blocked_by(text: str) -> str:
    said = ["".join(match).strip() or "The agent gave no reason." for match in BLOCKED.findall(text)]
    echoes = (brief_parts.BLOCKED_PLACEHOLDER, *brief_parts.BLOCKED_PLACEHOLDER.split(" or "))
    return next((reason[:4000] for reason in reversed(said) if reason.lower() not in echoes), "")
