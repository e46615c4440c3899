"""The hook events that omc registers with hosts. The installers write these, and `omc.hosts.hooks` answers them."""

CLAUDE_EVENTS = (
    "SessionStart",
    "PreCompact",
    "PostCompact",
    "SessionEnd",
    "UserPromptSubmit",
    "Stop",
    "StopFailure",
    "Notification",
    "Interrupt",
    "SubagentStart",
    "SubagentStop",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
)
STOP_TIMEOUT_SECONDS = 6 * 3600
DEFAULT_TIMEOUT_SECONDS = 120

TOOL_PREFIX = "mcp__plugin_omc_omc__"
TASK_TOOLS = tuple(TOOL_PREFIX + name for name in ("TaskCreate", "TaskUpdate", "TaskList", "TaskGet"))

# Claude Code sends its frequent events to omc's MCP server, which is running anyway, to spare a process for each.
HOOK_TOOL = "hook"  # not listed, so the model can neither see nor call it
COMMON_FIELDS = ("hook_event_name", "session_id", "cwd", "transcript_path", "agent_id", "agent_type")
TOOL_FIELDS = ("tool_name", "tool_input", "tool_use_id")
SERVER_EVENT_FIELDS = {
    "PreToolUse": TOOL_FIELDS,
    "PostToolUse": TOOL_FIELDS,
    "PostToolUseFailure": (*TOOL_FIELDS, "error", "is_interrupt"),
    "Notification": ("notification_type", "message"),
    "SubagentStart": (),
    "SubagentStop": (),
}

# Given to the model at the start of a conversation: by a hook, or as a context file in a host without that event.
DELEGATION_ADVICE = (
    "Asked for an answer or a plan, edit no code. Do small things yourself. Give wide searches and separate parts to "
    "omc: agents, in parallel, each with goal, files and a check. Pass haiku for rote work, opus after a failure."
)
