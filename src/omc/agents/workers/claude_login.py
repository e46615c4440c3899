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

TOKEN_VARIABLE = "CLAUDE_CODE_OAUTH_TOKEN"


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
    environment = _environment(trusted_workspace)
    if cloud := cloud_in(environment):
        return Payer(f"the cloud account that {cloud} selects", is_metered=True)
    if variable := _key_variable(environment):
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


def cure_for_missing_login() -> str:
    """Says why a headless Claude Code has no login, as far as omc can tell, and how to give it one."""
    if without_declined_key(None):
        return (
            f"You declined the key in {KEY_VARIABLE} there, so omc does not use it; /config changes that. "
            "Or run `claude auth login`."
        )
    is_inside_claude_code = os.environ.get("CLAUDECODE") or os.environ.get("CLAUDE_CODE_SESSION_ID")
    if is_inside_claude_code:
        return (
            f"It hides {TOKEN_VARIABLE} from the programs that it starts, omc included. If you log in with that "
            f'token, put it under "env" in {user_settings()}. Or run `claude auth login`.'
        )
    return f"Run `claude auth login`, or set {KEY_VARIABLE}."


def cure_for_refused_login(trusted_workspace: Path | None) -> str:
    """Names the credential that the API refused. A variable beats the login, so logging in again would not help."""
    environment = _environment(trusted_workspace)
    if cloud := cloud_in(environment):
        return f"Renew the credentials of the cloud account that {cloud} selects."
    if variable := _key_variable(environment):
        return f"It used the key in {variable}. Replace that, or unset it and run `claude auth login`."
    if environment.get(TOKEN_VARIABLE):
        return f"It used the token in {TOKEN_VARIABLE}. `claude setup-token` makes a new one."
    return cure_for_missing_login()


def _environment(trusted_workspace: Path | None) -> dict[str, str]:
    return claude_environment(trusted_workspace) | without_declined_key(trusted_workspace)


def _key_variable(environment: dict[str, str]) -> str | None:
    """Returns the variable from which Claude Code takes its API key, if any."""
    names = ("ANTHROPIC_AUTH_TOKEN", KEY_VARIABLE)
    return next((name for name in names if environment.get(name, "") not in ("", NO_LOGIN)), None)
