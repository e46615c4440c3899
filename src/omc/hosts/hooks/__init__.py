"""Runs the handlers for a host's hook event. This is the hot path, so slow imports are made only where needed."""

import os
from importlib import import_module

from omc.hosts.compiled import is_switched_off
from omc.hosts.hooks.event import Answer, Event, log_fault

# Each event's handlers in order: the name that switches one off in `disabledHooks`, if any, and `module:function`.
HANDLERS: dict[str, tuple[tuple[str, str], ...]] = {
    "SessionStart": (
        ("", "session:begin"),
        ("delegation", "session:explain_delegation"),
        ("", "turn:close_at_start"),
        ("loop", "loop:rejoin"),
        ("preferences", "knowledge:give_preferences"),
        ("timeline", "knowledge:give_timeline"),
        ("notifications", "notices:check_outbox"),
        ("openclaw", "notices:forward"),
    ),
    "PreCompact": (("auto-save", "knowledge:save_summary"),),
    "PostCompact": (("auto-save", "knowledge:save_summary"),),
    "SessionEnd": (("", "loop:leave"), ("openclaw", "notices:forward")),
    "UserPromptSubmit": (
        ("openclaw", "notices:forward"),
        ("", "switch:take_command"),
        ("loop", "modes:take_prompt"),
        ("", "turn:take_prompt"),
        ("hints", "modes:give_hint"),
        ("hints", "mentions:begin_plan"),
        ("hints", "mentions:name_agents"),
        ("", "repeats:forget"),
        ("", "rate_limit:forget"),
        ("notifications", "notices:forget_question"),
        ("preferences", "knowledge:give_preferences"),
        ("timeline", "knowledge:give_timeline"),
        ("learned-skills", "knowledge:give_skills"),
    ),
    "Stop": (
        ("", "session:forget_finished_agents"),
        ("", "turn:on_stop"),
        ("loop", "loop:on_stop"),
        ("auto-save", "knowledge:save_when_full"),
        ("notifications", "notices:notify_stop"),
        ("openclaw", "notices:forward"),
    ),
    "StopFailure": (
        ("", "turn:cut_short"),
        ("notifications", "notices:notify_failure"),
        ("", "loop:suspend"),
        ("", "rate_limit:record"),
    ),
    "Notification": (("notifications", "notices:notify_prompt"),),
    "Interrupt": (("", "turn:cut_short"), ("", "loop:suspend")),
    "SubagentStart": (("", "session:add_agent"), ("preferences", "knowledge:give_preferences")),
    "SubagentStop": (("", "session:remove_agent"),),
    "PreToolUse": (
        ("", "turn:before_tool_call"),  # first, since the user may allow a call that a rule asks about
        ("", "limits:enforce_settings"),
        ("", "replies:refuse_scheduled_reply"),
        ("repeated-failure", "repeats:refuse"),
        ("loop", "loop:allow_task_tools"),
        ("notifications", "notices:notify_question"),
        ("openclaw", "notices:forward"),
    ),
    "PostToolUse": (
        ("loop", "loop:note_tool_call"),
        ("loop", "modes:take_skill"),
        ("repeated-failure", "repeats:reset"),
        ("agents-md", "instructions:inject"),
        ("comment-checker", "comments:check"),
        ("diagnostics", "diagnostics:report"),
        ("notifications", "notices:forget_question"),
        ("openclaw", "notices:forward"),
    ),
    "PostToolUseFailure": (
        ("loop", "loop:note_tool_call"),
        ("repeated-failure", "repeats:count"),
        ("openclaw", "notices:forward"),
    ),
}
GATING = ("modes:take_prompt", "loop:on_stop", "turn:on_stop")
WORKER_SWITCHES = ("diagnostics",)
SWITCHES = sorted({name for handlers in HANDLERS.values() for name, _ in handlers if name})


def handle(event: Event) -> Answer:
    """Runs the event's handlers until one refuses. One that raises is logged, and never holds the user up."""
    answer = Answer()
    handlers = HANDLERS.get(event.name, ())
    if event.is_silenced:
        has_our_tools = os.environ.get("OMC_TOOLS") and not is_switched_off()
        handlers = tuple(handler for handler in handlers if has_our_tools and handler[0] in WORKER_SWITCHES)
    for name, place in handlers:
        try:
            if not (answer.refusal or name in event.settings["disabledHooks"]):
                module, _, function = place.partition(":")
                getattr(import_module(f"{__name__}.{module}"), function)(event, answer)
        except Exception as error:
            log_fault(f"{event.name} {place}")
            if place in GATING:
                answer.messages.append(f"A hook failed, so nothing was checked: {error}. See `omc doctor`.")
    return answer
