"""Handlers that start, resume, steer or cancel a conversation's loop, from a prompt or a skill that the model calls."""

import os
import re
from pathlib import Path

from omc.core import debug, loops
from omc.core.errors import OmcError
from omc.core.paths import claude_home
from omc.hosts import keywords
from omc.hosts.dialects import in_plain_names
from omc.hosts.hooks.event import Answer, Event
from omc.hosts.hooks.loop import GOES_ON, WAIT, as_typed, host_pid, start_driver, tell_verdict, waits_for_the_api
from omc.hosts.hooks.replies import take_reply
from omc.hosts.prompts import HOST_NOTICE, LIMIT_HAS_RESET
from omc.hosts.typed_replies import reply_in

HINTS = {
    "deepsearch": "Search the codebase thoroughly before you answer. Send several omc:explore agents at once, each on "
    "its own angle (names, callers, configuration, tests, history), and answer with paths and lines. Change nothing.",
    "ultrathink": "Think this through before you act: state the problem, weigh at least two real alternatives against "
    "the code as it is, and look for what would prove your favourite wrong.",
}
GO_ON = re.compile(r"\s*(please )?(continue|go on|resume|keep going|retry|try again)( please)?[.!]?\s*", re.I)
COMMAND = re.compile(r"/[\w:-]+(\s|$)")


def take_prompt(event: Event, answer: Answer) -> None:
    """Acts on a prompt: a keyword, a cancel, `omc reply`, the answer to the run's question, or a remark for it."""
    prompt = event.prompt
    latest = loops.find(event.conversation)
    loop = latest if latest and not latest.has_ended else None
    if loop and waits_for_the_api(loop) and (LIMIT_HAS_RESET.match(prompt) or GO_ON.fullmatch(prompt)):
        _resume(event, loop, "", answer)
        return
    if not is_from_the_user(prompt, latest):
        return
    if reply := reply_in(prompt):
        take_reply(event, reply, answer)
        return
    is_command = COMMAND.match(prompt)
    mode, rest = _asked_for(event, prompt) or ("", "")
    if mode:
        debug.log("host", f"the prompt asks for {mode}")
    else:
        tell_verdict(event, answer)
        if not loop and not is_command:
            _point_out_unused_keyword(event, prompt, answer)
    is_bare_keyword = mode not in ("", "verify") and not rest.strip()
    if mode == "cancel":
        answer.refusal = _cancel(loop) if loop else "No loop is running in this conversation."
    elif loop and (mode == "resume" or is_bare_keyword):
        _resume(event, loop, "", answer)
    elif mode and mode != "resume":
        _start(event, loop, mode, rest, answer)
    elif loop and loop.state == "asked" and not is_command:
        _resume(event, loop, prompt, answer)
    elif loop and not is_command:
        from omc.core.redact import redact

        event.marks.set("steering", f"{event.marks.get('steering')}\n{redact(prompt)}".strip()[-8000:])
    elif verdict := event.marks.get("verdict"):
        answer.context.append(f"omc's last loop in this conversation ended so: {verdict}")
    event.marks.set("verdict", "")


def take_skill(event: Event, answer: Answer) -> None:
    """Starts the mode of a skill that the model has called. The call has passed the host's permission prompt by now."""
    name = str(event.arguments.get("skill", "")) if event.tool == "Skill" else ""
    mode, rest = _asked_for(event, f"/{name} {event.arguments.get('args') or ''}") or ("", "")
    if mode in ("", "cancel"):
        return
    if event.text("agent_id") or loops.find_unfinished(event.conversation):
        # A new loop would take a new baseline, and with it whatever the old one was holding the model to.
        answer.context.append("No loop was started: this conversation has one already, or you are a subagent.")
        return
    _start(event, None, mode, rest, answer)
    if answer.refusal:
        answer.context.append(answer.refusal)
        answer.refusal = ""


def give_hint(event: Event, answer: Answer) -> None:
    if found := keywords.HINT.match(event.prompt.lstrip()):
        answer.context.append(HINTS[found[1].lower()])
        answer.messages.append(f"{found[1].lower()} applies to this prompt.")


def is_from_the_user(prompt: str, loop: loops.HostSession | None) -> bool:
    is_from_host = HOST_NOTICE.match(prompt) or LIMIT_HAS_RESET.match(prompt)
    return bool(prompt) and not is_from_host and not _is_our_brief(prompt, loop)


def _is_our_brief(prompt: str, loop: loops.HostSession | None) -> bool:
    """Whether the prompt is omc's own brief, which some hosts pass on as if the user had typed it."""
    if not (loop and loop.brief):
        return False
    start_of_brief = loop.brief[:200].partition("[redacted:")[0]
    return prompt.lstrip().startswith(in_plain_names(start_of_brief))


def _point_out_unused_keyword(event: Event, prompt: str, answer: Answer) -> None:
    if found := keywords.AT_AN_END.search(prompt.strip()):
        word = found[1] or found[2]
        if _asked_for(event, f"{word}: TASK"):
            answer.messages.append(f"{word} was read as a mention, and started nothing. `{word}: TASK` starts it.")


def _asked_for(event: Event, prompt: str) -> tuple[str, str] | None:
    """The mode that the prompt asks for and the rest of the prompt, unless that mode is switched off."""
    if command := re.match(r"\s*/([\w-]+)(?!\S)", prompt):
        # The host gives a bare name to the user's own skill or command.
        homes = [claude_home(), Path(event.settings["workspace"], ".claude")]
        names = (f"skills/{command[1]}/SKILL.md", f"commands/{command[1]}.md")
        if event.host == "claude" and any(Path(home, name).exists() for home in homes for name in names):
            return None
    # Elsewhere, a skill or a command reaches the hook as $name.
    asked = keywords.mode_of(re.sub(r"^\$", "/", prompt) if event.host != "claude" else prompt)
    disabled = {keywords.COMMANDS.get(name, name) for name in event.settings["disabledSkills"]} - {"cancel"}
    return asked if asked and asked[0] not in disabled else None


def _start(event: Event, replaced: loops.HostSession | None, mode: str, rest: str, answer: Answer) -> None:
    from omc.hosts.hooks.start_mode import ModeRequest

    try:
        request = ModeRequest(event, mode, rest)
        if replaced:
            answer.messages.append(_cancel(replaced))
        request.start(host_pid(), answer)
    except OmcError as error:
        answer.refusal = f"{mode} did not start. {error}"
        return
    answer.context[:] = [as_typed(request.run_id, text) for text in answer.context]
    os.close(start_driver(request.run_id))


def _resume(event: Event, loop: loops.HostSession, reply: str, answer: Answer) -> None:
    from omc.core.as_typed import hide_for_run

    loops.bind(loop.run_id, host_pid())
    if not loop.is_active:
        said = loop.answer or hide_for_run(loop.run_id, reply)
        loops.update(loop.run_id, state="active", answer=said, untold=False)
        os.close(start_driver(loop.run_id))
    answer.messages.append(GOES_ON)
    opening = as_typed(loop.run_id, event.marks.get("opening"))
    answer.context.append(f"{opening}\n\nGo on from where you stopped." if loop.briefed else WAIT)


def _cancel(loop: loops.HostSession) -> str:
    from omc.runs import actions

    loops.update(loop.run_id, state="ended", untold=False)
    return f"The {actions.cancel(loop.run_id).workflow} loop is cancelled. Your files stay as they are."
