"""Handlers that gate a turn which changed code with no keyword, if `gateTurns` is on.

In Claude Code the files are first looked at just before the turn's first tool call that may write, so a turn that only
reads costs no git command. Other hosts tell omc of no tool calls, so there that happens at the prompt.
"""

import os

from omc.core import loops
from omc.core.errors import OmcError
from omc.hosts.events import TOOL_PREFIX
from omc.hosts.gated_turns.open_turn import OpenTurn
from omc.hosts.hooks import loop as loop_hooks
from omc.hosts.hooks.event import Answer, Event
from omc.hosts.hooks.session import agents_at_work

TYPE_CHECKING = False
if TYPE_CHECKING:
    from omc.hosts.hooks.start_turn import TurnWork

EDITING_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
OTHER_SHELLS = ("PowerShell", "Monitor")
DELEGATING_TOOLS = ("task", "coworker_task")
"""Those of omc's tools that apply another agent's change."""
UNFINISHED_STATUSES = ("running", "blocked", "paused", "interrupted")


def take_prompt(event: Event, answer: Answer) -> None:
    """Begins a turn, unless the prompt is the host's or omc's, or was typed while a turn goes on."""
    if not _is_on(event):
        return
    from omc.hosts.hooks.modes import is_from_the_user

    loop, turn = loops.find_unfinished(event.conversation), OpenTurn(event.conversation)
    if loop and not loop_hooks.gates_a_turn(loop):
        return
    if not is_from_the_user(event.prompt, loops.find(event.conversation)):
        return
    prompt_id = event.text("prompt_id") or event.text("turn_id")
    is_same_turn = bool(prompt_id) and prompt_id == turn.prompt["id"]
    goes_on = is_same_turn or _has_subagents(event)
    if not goes_on:
        _close_abandoned(event, turn)
        if loop:
            loops.update(loop.run_id, state="ended")
    turn.add_prompt(event.prompt, prompt_id, event.text("transcript_path"), goes_on)
    if event.host != "claude":
        turn.note_command()
        _record_start(event, turn, answer)


def before_tool_call(event: Event, answer: Answer) -> None:
    """Records the files before the turn's first call that may write, and what that and later calls may write."""
    if not _is_on(event):
        return
    turn, edited = OpenTurn(event.conversation), _edited_file(event)
    has_loop = loops.find_unfinished(event.conversation) is not None
    if edited:
        if not has_loop:
            _record_start(event, turn, answer)
        turn.note_edit(edited)  # also in a loop, or another conversation would take the edit for its own
    elif not has_loop and _may_write(event):
        _record_start(event, turn, answer)
        turn.note_command()


def on_stop(event: Event, answer: Answer) -> None:
    """Starts a run if the turn changed code, and takes that run on as a loop would."""
    loop, turn = loops.find_unfinished(event.conversation), OpenTurn(event.conversation)
    if loop and not loop_hooks.gates_a_turn(loop):
        turn.close()
        turn.forget_unjudged()
        return
    if agents_at_work(event):
        return
    if not loop and (work := _close(event, turn)) and event.text("permission_mode") != "plan":
        from omc.hosts.hooks.start_turn import start_run

        loop = start_run(event, work, answer)
    if loop:
        _advance(event, turn, loop, answer)


def cut_short(event: Event, _: Answer) -> None:
    """After Esc or an API failure, keeps what the turn changed for the next one that changes code."""
    loop, turn = loops.find_unfinished(event.conversation), OpenTurn(event.conversation)
    if loop and loop_hooks.gates_a_turn(loop):
        loops.update(loop.run_id, state="ended")
        turn.update_unjudged()
    elif not (loop or _has_subagents(event)):
        _close(event, turn)


def close_at_start(event: Event, _: Answer) -> None:
    """When a conversation is opened again, ends any turn that it left open because its host was killed."""
    if event.text("source") != "compact":
        OpenTurn(event.conversation).close()
        if (loop := loops.find_unfinished(event.conversation)) and loop_hooks.gates_a_turn(loop):
            loops.update(loop.run_id, state="ended")


def _is_on(event: Event) -> bool:
    """Whether turns are gated. They are not under `omc open`, whose run gates all that the user leaves."""
    return event.settings["gateTurns"] != "off" and not os.environ.get("OMC_RUN_ID")


def _close(event: Event, turn: OpenTurn) -> "TurnWork | None":
    """Ends the turn. If it changed code, that is returned, and kept as unjudged until the gate has a verdict."""
    try:
        if not (changed := turn.first_changed(event.settings["workspace"])):
            return None
        from omc.hosts.hooks.start_turn import work_of

        return work_of(turn, *changed)
    finally:
        turn.close()


def _close_abandoned(event: Event, turn: OpenTurn) -> None:
    """Ends a turn whose end no event told of. The user may have worked since, so only the files it edited count."""
    turn.forget_commands()
    if event.host == "claude":
        _close(event, turn)
    else:
        turn.close()


def _advance(event: Event, turn: OpenTurn, loop: loops.HostSession, answer: Answer) -> None:
    """Runs the gate, and tells the user of a result that is worth telling."""
    from omc.runs import store

    loop_hooks.advance(event, loop, answer)
    run = store.stored_result(loop.run_id)
    if run.status not in UNFINISHED_STATUSES:
        turn.forget_unjudged()
    elif not answer.context:
        turn.update_unjudged()
    only_lacks_checks = run.status == "unverified" and not (run.checks or run.test_changes or run.review)
    if run.status == "done" or (only_lacks_checks and not event.marks.first_time("no checks")):
        loops.mark_note_shown(run.id)
    loop_hooks.tell_result(event, answer)


def _has_subagents(event: Event) -> bool:
    return bool(event.marks.starting_with("agent "))


def _edited_file(event: Event) -> str:
    """The workspace's file that an editing tool is about to write. Empty for any other call."""
    if event.tool not in EDITING_TOOLS:
        return ""
    named = event.arguments.get("file_path") or event.arguments.get("notebook_path") or ""
    path = os.path.realpath(os.path.join(event.cwd, os.path.expanduser(str(named))))
    return path if path.startswith(event.settings["workspace"] + os.sep) else ""


def _may_write(event: Event) -> bool:
    """Whether the call may write files that it does not name."""
    if event.tool == "Bash":
        from omc.hosts.gated_turns.reading_commands import only_reads

        return not only_reads(str(event.arguments.get("command", "")))
    if event.tool.startswith(TOOL_PREFIX):
        from omc.agents.rules import OUR_TOOLS

        return event.tool.removeprefix(TOOL_PREFIX) in (*OUR_TOOLS["edit"], *OUR_TOOLS["bash"], *DELEGATING_TOOLS)
    return event.tool in OTHER_SHELLS or event.tool.startswith("mcp__")


def _record_start(event: Event, turn: OpenTurn, answer: Answer) -> None:
    """Records the files. If that fails, the user is told once in the turn, or for a plain folder, once in all."""
    lasts = "turn" if event.settings["hasGit"] else "told"  # a folder that is too large stays so
    has_failed = f"{lasts} no turn gate in {event.settings['workspace']}"
    if event.marks.get(has_failed):
        return
    try:
        turn.record_start(event.settings, is_subagent=bool(event.text("agent_id")))
    except OmcError as error:
        event.marks.set(has_failed, "1")
        answer.messages.append(f"Turns cannot be checked here. {error}")
