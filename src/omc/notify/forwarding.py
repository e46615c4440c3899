"""Queues hook events for OpenClaw. It runs in hooks, so it leaves validating the user's file to openclaw.py."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from omc.config import jsonc
from omc.core import outbox
from omc.core.errors import UsageError
from omc.core.files import read_user_file
from omc.core.paths import claude_home
from omc.core.redact import learn, learn_dotenv

CHANNEL = "openclaw"
REPLY_VARIABLES = {f"reply{name}": f"OPENCLAW_REPLY_{name.upper()}" for name in ("Channel", "Target", "Thread")}
SECRET_FIELD = re.compile("^url$|auth|token|key|secret|cookie", re.I)


def settings_file() -> Path:
    usual = claude_home() / "omc_config.openclaw.json"
    return Path(os.environ.get("OMC_OPENCLAW_CONFIG") or usual).expanduser().absolute()


def read(file: Path) -> Any:
    """Parses the OpenClaw settings, and registers their URLs and tokens as secrets to mask."""
    settings = jsonc.parse(read_user_file(file), file)
    with suppress(AttributeError, TypeError):
        for gateway in settings.get("gateways", {}).values():
            for name, value in {**gateway.get("headers", {}), "url": gateway.get("url")}.items():
                if SECRET_FIELD.search(name):
                    learn(str(value))
    return settings


def queue(event: str, context: dict[str, str]) -> None:
    """Adds an event to the outbox, if the user's file has an enabled hook for it."""
    file = settings_file()
    is_logged = os.environ.get("OMC_OPENCLAW_DEBUG") == "1"
    settings = read(file)
    try:
        hook = settings.get("hooks", {}).get(event)
        is_wanted = settings.get("enabled") and hook and hook.get("enabled", True)
    except AttributeError:
        raise UsageError(f"{file} is not of the right form. `omc notify` says where.") from None
    if is_logged:
        log(f"{event}: {'queued' if is_wanted else f'not switched on in {file}'}")
    if is_wanted:
        learn_dotenv(Path(context["projectPath"]))
        known = {name: outbox.safe(value) for name, value in (context | reply_route()).items() if value}
        content = {"event": event, "context": known, "is_logged": is_logged}
        outbox.add(f"{CHANNEL} {hook.get('gateway')}", str(file), content)
        outbox.wake()


def reply_route() -> dict[str, str]:
    """Where OpenClaw should send its reply, from the OPENCLAW_REPLY_* variables."""
    return {name: value for name, variable in REPLY_VARIABLES.items() if (value := os.environ.get(variable))}


def log(line: str) -> None:
    from omc.core.log_files import append_line

    append_line("openclaw.log", f"{time.strftime('%F %T')} {line}")
