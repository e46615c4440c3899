"""The three permission levels, as flags and settings for Claude Code."""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from omc.agents import rules
from omc.agents.workers import check_tool, claude_context, claude_shell, claude_tools
from omc.agents.workers.check_tool import CheckTool
from omc.agents.workers.contract import Job
from omc.agents.workers.shell import describe_shell
from omc.config.claude_rules import Restrictions, restrictions_for
from omc.config.claude_settings import user_excludes_commands, without_declined_key
from omc.config.sandbox import Sandbox
from omc.config.schema import Level
from omc.core import programs
from omc.git.repository import Git
from omc.git.snapshot import is_sandbox_placeholder
from omc.sandbox.shell import Shell, is_offered

READING_TOOLS = ["Read", "Grep", "Glob"]
WEB_TOOLS = ["WebFetch", "WebSearch"]
AUTHOR_TOOLS = [*READING_TOOLS, *WEB_TOOLS, "Bash", "Edit", "Write", "NotebookEdit", "Agent", "Skill", "ToolSearch"]

# A worktree shares its stash and remotes with the user's checkout.
ALWAYS_DENIED = ["Bash(git stash *)", "Bash(git push *)"]


def describe(level: Level, sandbox: Sandbox, workspace: Path) -> str:
    if level != "workspace":
        return "reading tools only" if level == "read-only" else "any command, no sandbox"
    if is_offered(sandbox) and not claude_shell.user_chose_own_sandbox([workspace]):
        return describe_shell()
    if _sandboxed(sandbox):
        return (
            "edits in the worktree, and a shell in Claude Code's OS sandbox, which reaches only the hosts that you list"
        )
    hint = "; install bubblewrap and socat for a sandboxed shell" if sandbox.enabled and sys.platform == "linux" else ""
    return f"edits in the worktree, the checks' runners and the package manager{hint}"


@contextmanager
def granted(
    job: Job, workspace: Path, shell: Shell | None, tool: CheckTool | None
) -> Iterator[tuple[list[str], dict[str, str]]]:
    """Yields the flags and variables that hold a turn to its level, and to the rules in the user's `workspace`."""
    restrictions = restrictions_for(job.cwd, job.user_checkouts(workspace), job.level != "read-only")
    # omc's own plugin is for conversations with a person, and its server takes a second to start.
    settings: dict[str, Any] = {"enabledPlugins": {"omc@skills-dir": False}}
    if job.access.rules:
        judge = ["-E", "-P", "-m", rules.__name__, json.dumps(job.access.rules)]
        hook = {"type": "command", "command": sys.executable, "args": judge}
        settings["hooks"] = {"PreToolUse": [{"matcher": "Bash|Edit|Write|NotebookEdit|WebFetch", "hooks": [hook]}]}
    allowed = [f"Read(/{folder}/**)" for folder in job.access.readable] + (WEB_TOOLS if job.web else [])
    flags = [f"--setting-sources={'user,project,local' if job.loads_project else 'user'}"]
    if variables := without_declined_key(job.cwd if job.loads_project else None):
        settings["env"] = dict(variables)
    if job.level == "read-only":
        tools = READING_TOOLS + (WEB_TOOLS if job.web else [])
        # Safe mode keeps the user's login settings, and drops hooks, servers and instruction files.
        flags += ["--safe-mode", "--strict-mcp-config", "--permission-mode=dontAsk", f"--tools={','.join(tools)}"]
        variables["CLAUDE_CODE_DISABLE_AUTO_MEMORY"] = "1"
    elif job.level == "full":
        # Claude Code refuses to bypass permissions as root, so there every tool is allowed by name.
        as_root = os.geteuid() == 0
        if as_root:
            allowed += AUTHOR_TOOLS
        flags += [f"--permission-mode={'acceptEdits' if as_root else 'bypassPermissions'}"]
    elif shell:
        flags += ["--permission-mode=acceptEdits"]
        # A command can fetch any page too. The user's rules against a page or a tool beat these.
        allowed += ["Bash", "WebFetch"]
        variables |= claude_shell.variables(job, shell)
        settings["env"] = dict(variables)  # which beats the same variable in the user's and the project's settings
    else:
        flags += ["--permission-mode=acceptEdits"]
        allowed += [
            f"Bash({command} *)" for command in (*job.access.runners, *job.access.installers, "git mv", "git rm")
        ]
        if _sandboxed(job.access.sandbox):
            settings["sandbox"] = _sandbox_settings(job, restrictions)
            # Without this, any command with a variable or a loop is denied, sandbox or not.
            if not user_excludes_commands():
                allowed.append("Bash")
    if job.level != "read-only":
        flags += [f"--tools={','.join(claude_tools.of_use(AUTHOR_TOOLS, job, restrictions))}"]
    settings |= claude_context.settings_for(job, workspace)
    claude_tools.add_to(claude_tools.within(job, restrictions), flags, variables, settings, allowed)
    if tool:
        allowed.append(f"mcp__{check_tool.SERVER}")
        servers = {check_tool.SERVER: {**tool.server, "timeout": tool.milliseconds}}
        flags.append(f"--mcp-config={json.dumps({'mcpServers': servers})}")
    settings["permissions"] = {
        "allow": allowed,
        "ask": restrictions.permissions["ask"],
        "deny": [
            *(ALWAYS_DENIED if job.level == "workspace" else []),
            *rules.tools_denied(job.access.rules),
            *restrictions.permissions["deny"],
        ],
    }
    try:
        yield [*flags, f"--settings={json.dumps(settings)}"], variables
    finally:
        if "sandbox" in settings:
            _remove_placeholders(job.cwd)


def _sandbox_settings(job: Job, restrictions: Restrictions) -> dict[str, Any]:
    access = job.access
    return {
        "enabled": True,
        "failIfUnavailable": True,
        "autoAllowBashIfSandboxed": True,
        "allowUnsandboxedCommands": False,
        # They need the network and the registries' logins.
        "excludedCommands": [f"{command} *" for command in access.installers],
        "network": {
            "allowedDomains": access.sandbox.allowed_domains,
            "deniedDomains": restrictions.domains,
            "allowLocalBinding": True,
        },
        "filesystem": {
            "allowWrite": [os.path.expanduser(folder) for folder in (*access.caches, *access.sandbox.allow_write)],
            "denyRead": restrictions.filesystem["denyRead"],
            "denyWrite": [
                *(str(path) for path in access.unwritable if path.exists()),
                *restrictions.filesystem["denyWrite"],
            ],
        },
    }


def _sandboxed(sandbox: Sandbox) -> bool:
    return sandbox.enabled and _sandbox_starts(os.environ.get("PATH"))


@cache
def _sandbox_starts(path: str | None) -> bool:
    """Whether Claude Code's OS sandbox works on this machine, with this PATH."""
    if sys.platform == "darwin":
        return bool(shutil.which("sandbox-exec", path=path))
    if not (shutil.which("bwrap", path=path) and shutil.which("socat", path=path)):
        return False
    trial = "bwrap --ro-bind / / --dev /dev --unshare-net --unshare-pid --proc /proc true"
    return programs.run(trial.split(), capture_output=True, check=False).returncode == 0


def _remove_placeholders(checkout: Path) -> None:
    """Deletes the empty files that Claude Code's sandbox leaves where it blocked a path that did not exist."""
    for file in [*checkout.glob(".*"), *checkout.glob(".claude/*")]:
        name = str(file.relative_to(checkout))
        if is_sandbox_placeholder(checkout, name) and not Git(checkout).maybe("ls-files", name):
            file.unlink(missing_ok=True)
    # The lock would stop the user's own `git config`.
    if shared := Git(checkout).maybe("rev-parse", "--path-format=absolute", "--git-common-dir"):
        for name in ("config.lock", "config.worktree", "objects/info/alternates"):
            if is_sandbox_placeholder(Path(shared), f"./{name}"):
                Path(shared, name).unlink(missing_ok=True)
        # It also makes this folder in the main checkout, which is the user's.
        if Path(shared).name == ".git" and (made := Path(shared).parent / ".claude/.cc-writes").is_dir():
            with suppress(OSError):  # only empty folders go
                made.rmdir()
                made.parent.rmdir()
