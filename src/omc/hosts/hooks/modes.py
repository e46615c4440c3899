"""What a prompt, or a skill that the model calls, does to the conversation's loop."""

import os
import re
import sqlite3
from pathlib import Path

from omc.core import loops
from omc.core.errors import OmcError
from omc.core.paths import claude_home
from omc.hosts import keywords
from omc.hosts.hooks.dialects import in_plain_names
from omc.hosts.hooks.event import Answer, Event
from omc.hosts.hooks.loop import as_typed, host_pid, start_driver, tell_verdict

HINTS = {
    "deepsearch": "Search the codebase thoroughly before you answer. Send several omc:explore agents at once, each on "
    "its own angle (names, callers, configuration, tests, history), and answer with paths and lines. Change nothing.",
    "ultrathink": "Think this through before you act: state the problem, weigh at least two real alternatives against "
    "the code as it is, and look for what would prove your favourite wrong.",
}
NOT_THE_USERS = re.compile(r"\s*<[a-z]+[-_][a-z_-]+[ >]")  # such as <task-notification>
COMMAND = re.compile(r"/[\w:-]+(\s|$)")
WAIT = "omc has its next step to do first. End your turn now, with one short line and no tool call."


def take_prompt(event: Event, answer: Answer) -> None:
    prompt, loop = event.text("prompt"), loops.find(event.conversation)
    if NOT_THE_USERS.match(prompt) or (
        loop
        and loop["brief"]
        and prompt.lstrip().startswith(in_plain_names(loop["brief"][:200].partition("[redacted:")[0]))
    ):
        return  # a background agent's result, or our own words, which some hosts pass on as a prompt
    live = loop if loop and loop["state"] != "ended" else None
    mode, rest = _asked_for(event, prompt) or ("", "")
    if not mode:
        tell_verdict(event, answer)
        if not live and not COMMAND.match(prompt) and (found := keywords.AT_AN_END.search(prompt.strip())):
            word = found[1] or found[2]
            if _asked_for(event, f"{word}: TASK"):
                answer.messages.append(f"{word} was read as a mention, and started nothing. `{word}: TASK` starts it.")
    if mode == "cancel":
        answer.refusal = _cancel(live) if live else "No loop is running in this conversation."
    elif live and (mode == "resume" or (mode not in ("", "verify") and not rest.strip())):
        _resume(event, live, "", answer)
    elif mode and mode != "resume":
        _start(event, live, mode, rest, answer)
    elif live and live["state"] == "asked" and not COMMAND.match(prompt):
        _resume(event, live, prompt, answer)
    elif live and not COMMAND.match(prompt):
        from omc.core.redact import redact

        event.marks.set("steering", f"{event.marks.get('steering')}\n{redact(prompt)}".strip()[-8000:])
    elif verdict := event.marks.get("verdict"):
        answer.context.append(f"omc's last loop in this conversation ended so: {verdict}")
    event.marks.set("verdict", "")


def take_skill(event: Event, answer: Answer) -> None:
    """By now the call has been through the host's permission prompt."""
    name = str(event.arguments.get("skill", "")) if event.tool == "Skill" else ""
    mode, rest = _asked_for(event, f"/{name} {event.arguments.get('args') or ''}") or ("", "")
    if mode in ("", "cancel"):
        return
    loop = loops.find(event.conversation)
    if event.text("agent_id") or (loop and loop["state"] != "ended"):
        # A new loop would take a new baseline, and with it whatever the old one was holding the model to.
        answer.context.append("No loop was started: this conversation has one already, or you are a subagent.")
        return
    _start(event, None, mode, rest, answer)
    if answer.refusal:
        answer.context.append(answer.refusal)
        answer.refusal = ""


def give_hint(event: Event, answer: Answer) -> None:
    if found := keywords.HINT.match(event.text("prompt").lstrip()):
        answer.context.append(HINTS[found[1].lower()])
        answer.messages.append(f"{found[1].lower()} applies to this prompt.")


def _asked_for(event: Event, prompt: str) -> tuple[str, str] | None:
    if command := re.match(r"\s*/([\w-]+)(?!\S)", prompt):
        # The host gives a bare name to the user's own skill or command.
        homes = [
            claude_home(),
            Path(event.settings["workspace"], ".claude"),
        ]
        names = (f"skills/{command[1]}/SKILL.md", f"commands/{command[1]}.md")
        if event.host == "claude" and any(Path(home, name).exists() for home in homes for name in names):
            return None
    # Elsewhere, a skill or a command reaches the hook as $name.
    asked = keywords.mode_of(re.sub(r"^\$", "/", prompt) if event.host != "claude" else prompt)
    disabled = {keywords.COMMANDS.get(name, name) for name in event.settings["disabledSkills"]} - {"cancel"}
    return asked if asked and asked[0] not in disabled else None


def _start(event: Event, replaced: sqlite3.Row | None, mode: str, rest: str, answer: Answer) -> None:
    from omc.hosts.hooks.start_mode import Request

    try:
        request = Request(event, mode, rest)
        if replaced:
            answer.messages.append(_cancel(replaced))
        request.arm(host_pid(), answer)
    except OmcError as error:
        answer.refusal = f"{mode} did not start. {error}"
        return
    answer.context[:] = [as_typed(request.run_id, text) for text in answer.context]
    os.close(start_driver(request.run_id))


def _resume(event: Event, loop: sqlite3.Row, reply: str, answer: Answer) -> None:
    from omc.core.as_typed import hide_for_run

    loops.bind(loop["run_id"], host_pid())
    if loop["state"] != "active":
        said = loop["answer"] or hide_for_run(loop["run_id"], reply)
        loops.update(loop["run_id"], state="active", answer=said, untold=False)
        os.close(start_driver(loop["run_id"]))
    answer.messages.append("The loop goes on. `cancelomc` stops it.")
    opening = as_typed(loop["run_id"], event.marks.get("opening"))
    answer.context.append(f"{opening}\n\nGo on from where you stopped." if loop["briefed"] else WAIT)


def _cancel(loop: sqlite3.Row) -> str:
    from omc.runs import manage

    loops.update(loop["run_id"], state="ended", untold=False)
    return f"The {manage.cancel(loop['run_id']).workflow} loop is cancelled. Your files stay as they are."
