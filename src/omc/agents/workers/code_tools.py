"""omc's code tools for a headless agent. The server runs outside the sandbox, so the level decides its tools."""

import os
import sys
from pathlib import Path
from typing import Any

from omc.agents import rules
from omc.agents.workers.contract import Job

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


def names(job: Job) -> list[str]:
    """Returns the tools that the job's level and the role's rules allow."""
    tools = list(READING)
    if job.level != "read-only":
        tools += rules.OUR_TOOLS["edit"]
    if job.level == "full":
        tools += rules.OUR_TOOLS["bash"]
    return [tool for tool in tools if rules.decide(job.access.rules, tool, {}) == "allow"]


def server(job: Job) -> dict[str, Any]:
    """Returns the command, arguments and environment that start the MCP server for this job."""
    env = {"OMC_LEVEL": job.level, "OMC_TOOLS": " ".join(names(job)), "OMC_TOOLS_ROOT": str(job.cwd)}
    if job.level != "full":  # the job's own PATH leads into the worktree
        env["PATH"] = os.pathsep.join(
            folder
            for folder in os.get_exec_path()
            if os.path.isabs(folder) and not Path(folder).resolve().is_relative_to(job.cwd.resolve())
        )
    return {"command": sys.executable, "args": ["-E", "-P", "-m", "omc", "mcp"], "env": env}
