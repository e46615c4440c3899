"""How Claude Code is logged in, and so who pays. Claude Code is asked: omc never opens a subscription's token."""

import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from omc.agents.workers.contract import Payer, key_payer
from omc.config.claude_settings import (
    KEY_VARIABLE,
    claude_environment,
    cloud_in,
    project_settings,
    settings_in,
    user_settings,
    without_declined_key,
)
from omc.core import programs
from omc.gateway.client_settings import NO_LOGIN


def status(program: str) -> dict[str, Any]:
    """Returns what `claude auth status` says, or an empty dict if this version cannot answer."""
    variables = without_declined_key(None)
    flags = [f"--settings={json.dumps({'env': variables})}"] if variables else []
    with suppress(ValueError, TypeError, subprocess.TimeoutExpired):
        argv, env = [program, *flags, "auth", "status"], {**os.environ, **variables}
        said = programs.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=20, cwd="/", env=env)
        return dict(json.loads(said.stdout))
    return {}


def payer_in_settings(trusted_workspace: Path | None) -> Payer | None:
    """Returns the cloud account or key that Claude Code would prefer to its login, if there is one."""
    environment = claude_environment(trusted_workspace) | without_declined_key(trusted_workspace)
    if cloud := cloud_in(environment):
        return Payer(f"the cloud account that {cloud} selects", is_metered=True)
    for variable in ("ANTHROPIC_AUTH_TOKEN", KEY_VARIABLE):
        if environment.get(variable, "") not in ("", NO_LOGIN):
            return key_payer("anthropic", variable)
    files = [user_settings(), *(project_settings(trusted_workspace) if trusted_workspace else ())]
    if any(settings_in(file).get("apiKeyHelper") for file in files):
        return Payer("the key from apiKeyHelper", is_metered=True)
    return None


def payer_of(login: dict[str, Any]) -> Payer:
    """Returns who pays, by the output of `claude auth status`."""
    if source := login.get("apiKeySource"):
        return Payer(f"Claude Code's API key ({source})", is_metered=True)
    if login.get("authMethod") in ("claude.ai", "oauth_token"):
        return Payer("your Claude subscription", is_metered=False)
    return Payer("Claude Code's own login, which may be a key", is_metered=True)
