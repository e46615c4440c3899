"""Validates the OpenClaw settings and sends it events, in oh-my-claudecode's formats. forwarding.py queues them."""

import json
import os
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, model_validator

from omc.config.notifications import Address
from omc.config.section import Section, Text
from omc.core.errors import UsageError
from omc.notify import forwarding, transport

PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")
MAY_BE_EMPTY = ("sessionId", "toolName", "prompt", "question", "reason", *forwarding.REPLY_VARIABLES)
REPLY_FIELDS = dict(zip(forwarding.REPLY_VARIABLES, ("channel", "to", "threadId"), strict=True))
EVENTS = (
    "session-start",
    "session-end",
    "stop",
    "keyword-detector",
    "ask-user-question",
    "pre-tool-use",
    "post-tool-use",
)


class Gateway(Section):
    url: Address | None = None
    headers: dict[Annotated[str, Field(pattern=r"^[\w-]+$")], Annotated[Text, Field(pattern="^[ -~]+$")]] = {}
    method: Literal["POST", "PUT"] = "POST"
    command: Text | None = None
    timeout: Annotated[float, Field(gt=0, le=600_000)] = 10_000

    @model_validator(mode="after")
    def _has_url_or_command(self) -> "Gateway":
        if bool(self.url) == bool(self.command):
            raise ValueError("should have either a url or a command")
        return self


class Hook(Section):
    gateway: Text
    instruction: Text
    enabled: bool = True


class Settings(Section):
    enabled: bool = False
    gateways: dict[str, Gateway] = {}
    hooks: dict[str, Hook] = {}

    @model_validator(mode="after")
    def _names_are_known(self) -> "Settings":
        for event, hook in self.hooks.items():
            if hook.enabled and hook.gateway not in self.gateways:
                raise ValueError(f"hooks.{event} names the gateway {hook.gateway}, which is not among the gateways")
        return self


def load(file: Path) -> Settings:
    """Reads and validates the settings. An error names the field but not its value, which may be a token."""
    try:
        return Settings.model_validate(forwarding.read(file))
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        message = problem["msg"].removeprefix("Value error, ")
        raise UsageError(f"{file}: {where}: {message}." if where else f"{file}: {message}.") from None


def send(gateway: Gateway, event: str, template: str, context: dict[str, str], time: datetime) -> None:
    """Fills in the instruction's template, and sends the event to the gateway's URL or command."""
    details: dict[str, str] = {name: context[name] for name in ("sessionId", "projectPath") if name in context}
    details["projectName"] = os.path.basename(context["projectPath"])
    details |= {"event": event, "timestamp": time.astimezone(UTC).isoformat(timespec="milliseconds")[:-6] + "Z"}
    variables = dict.fromkeys(MAY_BE_EMPTY, "") | context | details
    instruction = PLACEHOLDER.sub(lambda found: variables.get(found[1], found[0]), template)
    payload: dict[str, Any] = {**details, "instruction": instruction, "context": context}
    payload |= {field: context[name] for name, field in REPLY_FIELDS.items() if name in context}
    if gateway.url:
        # OpenClaw's own /hooks/wake takes `text`, and /hooks/agent takes `message`.
        payload |= {"text": instruction, "message": instruction}
        transport.request(gateway.url, payload, gateway.headers, gateway.method, gateway.timeout / 1000)
        return
    # The shell gets each value as a variable, so that it never reads one as code, however the command quotes it.
    variables |= {"instruction": instruction, "payloadJson": json.dumps(payload)}
    line = PLACEHOLDER.sub(lambda found: f'"${{OMC_{found[1]}}}"', str(gateway.command))
    exported = {f"OMC_{name}": value for name, value in variables.items()}
    transport.run(["/bin/sh", "-c", line], exported, gateway.timeout / 1000)
