"""Reads Claude Code's own settings, the user's and the project's."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from omc.config import jsonc
from omc.core.errors import UsageError
from omc.core.files import read_user_file
from omc.core.paths import claude_home

ANTHROPIC = "https://api.anthropic.com"
KEY_VARIABLE = "ANTHROPIC_API_KEY"
ANSWERS = "customApiKeyResponses"
CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")


def json_object(text: str, source: object) -> dict[str, Any]:
    """Parses JSON with comments, and raises UsageError unless it is an object."""
    if not isinstance(value := jsonc.parse(text, source), dict):
        raise UsageError(f"{source} should hold a JSON object.")
    return value


def settings_in(file: Path) -> dict[str, Any]:
    return json_object(read_user_file(file), file) if file.is_file() else {}


def variables_in(*files: Path) -> dict[str, str]:
    """Returns the variables that these settings files add to Claude Code's environment."""
    layers = [settings_in(file).get("env") for file in files]
    return {name: str(value) for layer in layers if isinstance(layer, dict) for name, value in layer.items()}


def user_settings() -> Path:
    return claude_home() / "settings.json"


def project_settings(workspace: Path) -> list[Path]:
    return [workspace / ".claude/settings.json", workspace / ".claude/settings.local.json"]


def claude_environment(trusted_workspace: Path | None) -> dict[str, str]:
    """Returns the environment that Claude Code would have without omc. Its settings beat the shell's variables."""
    files = [user_settings(), *(project_settings(trusted_workspace) if trusted_workspace else ())]
    return shell_environment() | variables_in(*files)


def shell_environment() -> dict[str, str]:
    """Returns this process's environment without the omc proxy that it may run under, which can end at any time."""
    outer = os.environ.get("OMC_PROXY_UPSTREAM")
    return dict(os.environ) | ({"ANTHROPIC_BASE_URL": outer} if outer else {})


def upstream_of(environment: Mapping[str, str]) -> str:
    """Returns the base URL that Claude Code would send its requests to."""
    return (environment.get("ANTHROPIC_BASE_URL") or ANTHROPIC).rstrip("/")


def cloud_in(environment: Mapping[str, str]) -> str | None:
    """Returns the variable that selects Bedrock, Vertex or Foundry, if one is set.

    Claude Code then takes no base URL.
    """
    return next((name for name in CLOUDS if environment.get(name, "").lower() not in ("", "0", "false")), None)


def user_excludes_commands() -> bool:
    """Whether the user lets some commands run outside the sandbox.

    A rule that allows all of Bash would cover those too.
    """
    return user_settings().is_file() and b"excludedCommands" in user_settings().read_bytes()


def declines_key(environment: Mapping[str, str]) -> bool:
    """Whether the user told Claude Code not to use this environment's API key. Headless, it would use it anyway."""
    key = environment.get(KEY_VARIABLE, "").strip()
    folder = claude_home() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
    with suppress(OSError, ValueError, LookupError, TypeError):
        return bool(key) and key[-20:] in json.loads((folder / ".claude.json").read_bytes())[ANSWERS]["rejected"]
    return False


def without_declined_key(trusted_workspace: Path | None) -> dict[str, str]:
    """Returns the variables that blank the API key if the user has declined it.

    Set them also in the settings' `env`, which beats the shell's.
    """
    return {KEY_VARIABLE: ""} if declines_key(claude_environment(trusted_workspace)) else {}
