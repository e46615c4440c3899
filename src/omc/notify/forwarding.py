"""The hooks' half of OpenClaw forwarding, which reads the user's file only as far as it must to queue an event."""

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
from omc.core.state import state_path

CHANNEL = "openclaw"
REPLY_VARIABLES = {f"reply{name}": f"OPENCLAW_REPLY_{name.upper()}" for name in ("Channel", "Target", "Thread")}
SECRET_FIELD = re.compile("^url$|auth|token|key|secret|cookie", re.I)
LOG_LIMIT_BYTES = 1_000_000


def settings_file() -> Path:
    usual = claude_home() / "omc_config.openclaw.json"
    return Path(os.environ.get("OMC_OPENCLAW_CONFIG") or usual).expanduser().absolute()


def read(file: Path) -> Any:
    settings = jsonc.parse(read_user_file(file), file)
    with suppress(AttributeError, TypeError):
        for gateway in settings.get("gateways", {}).values():
            for name, value in {**gateway.get("headers", {}), "url": gateway.get("url")}.items():
                if SECRET_FIELD.search(name):
                    learn(str(value))
    return settings


def queue(event: str, context: dict[str, str]) -> None:
    file, is_logged = settings_file(), os.environ.get("OMC_OPENCLAW_DEBUG") == "1"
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
    return {name: value for name, variable in REPLY_VARIABLES.items() if (value := os.environ.get(variable))}


def log(line: str) -> None:
    file = Path(state_path("openclaw.log"))
    with file.open("w" if file.exists() and file.stat().st_size > LOG_LIMIT_BYTES else "a", errors="replace") as stream:
        stream.write(f"{time.strftime('%F %T')} {line}\n")
