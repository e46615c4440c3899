"""omc's code tools for a headless Claude Code. The server runs outside the sandbox, so the level decides its tools."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from omc.crew import rules
from omc.crew.workers.claude_settings import has_rules_for_files
from omc.crew.workers.contract import Job

SERVER = "omc"
READING = (
    "lsp_diagnostics",
    "lsp_goto_definition",
    "lsp_find_references",
    "lsp_symbols",
    "lsp_hover",
    "lsp_prepare_rename",
    "ast_grep_search",
    "hashline_read",
)
HOOK_FIELDS = ("hook_event_name", "session_id", "cwd", "agent_id", "tool_name", "tool_input")


def add_to(job: Job, flags: list[str], variables: dict[str, str], settings: dict[str, Any], allowed: list[str]) -> None:
    if not job.access.code_tools or has_rules_for_files(job.cwd):
        return
    tools = [*READING, *rules.OUR_TOOLS["edit"] * (job.level != "read-only")]
    tools += rules.OUR_TOOLS["bash"] * (job.level == "full")
    tools = [tool for tool in tools if rules.decide(job.access.rules, tool, {}) == "allow"]
    allowed += [f"mcp__{SERVER}__{tool}" for tool in tools]
    if job.level == "read-only":
        # Safe mode would drop this server too, so the rest of what it drops is switched off by name.
        flags[flags.index("--safe-mode")] = "--disable-slash-commands"
        settings |= {"disableAllHooks": True, "outputStyle": "default"}
        variables["CLAUDE_CODE_DISABLE_CLAUDE_MDS"] = "1"
    else:
        fields = {name: f"${{{name}}}" for name in HOOK_FIELDS} | {"original": "${tool_response.originalFile}"}
        hook = {"type": "mcp_tool", "server": SERVER, "tool": "hook", "input": fields}
        settings.setdefault("hooks", {})["PostToolUse"] = [{"matcher": "", "hooks": [hook]}]
    env = {"OMC_LEVEL": job.level, "OMC_TOOLS": " ".join(tools), "OMC_TOOLS_ROOT": str(job.cwd)}
    if job.level != "full":  # the job's own PATH leads into the worktree
        env["PATH"] = os.pathsep.join(
            folder
            for folder in os.get_exec_path()
            if os.path.isabs(folder) and not Path(folder).resolve().is_relative_to(job.cwd.resolve())
        )
    server = {"command": sys.executable, "args": ["-E", "-P", "-m", "omc", "mcp"], "env": env}
    flags.append(f"--mcp-config={json.dumps({'mcpServers': {SERVER: server}})}")
