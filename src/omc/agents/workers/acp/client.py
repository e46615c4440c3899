"""Answers an ACP agent's requests: for permission, for files and for terminals."""

import asyncio
import shutil
import signal
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from acp import RequestError, schema

from omc.agents.workers.acp import files
from omc.agents.workers.acp.permissions import Permissions
from omc.agents.workers.acp.terminal import Terminal, shell_line, with_surroundings
from omc.agents.workers.acp.turn import AcpTurn
from omc.agents.workers.contract import Job
from omc.sandbox.shell import Shell

INVALID_PARAMS, INTERNAL_ERROR, NOT_FOUND = -32602, -32603, -32002
MAX_RUNNING_TERMINALS = 32


class Client:
    """The SDK calls these methods by their names."""

    def __init__(self, job: Job, turn: AcpTurn, permissions: Permissions, shell: Shell | None) -> None:
        self._job, self._turn, self._permissions, self._shell = job, turn, permissions, shell
        self._terminals: dict[str, Terminal] = {}

    @property
    def capabilities(self) -> schema.ClientCapabilities:
        """With no sandbox to take commands to, the agent's own terminal serves it better."""
        file_system = schema.FileSystemCapabilities(read_text_file=False, write_text_file=False)
        if self._job.level == "workspace":
            file_system = schema.FileSystemCapabilities(read_text_file=True, write_text_file=True)
        return schema.ClientCapabilities(fs=file_system, terminal=bool(self._shell))

    async def close(self) -> None:
        await asyncio.gather(*(terminal.stop() for terminal in self._terminals.values()))

    async def request_permission(
        self, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        """Never chooses "always", which the agent may save in the user's own settings."""
        call = self._turn.asks_about(tool_call.model_dump(mode="json", by_alias=True, exclude_none=True))
        choices = {option.kind: option.option_id for option in reversed(options)}
        if self._turn.is_cancelled:
            chosen = None
        elif "allow_once" in choices and self._permissions.allows(call):
            chosen = choices["allow_once"]
        else:
            chosen = choices.get("reject_once")
            self._turn.deny(tool_call.tool_call_id)
        if chosen is None:
            return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))
        return schema.RequestPermissionResponse(outcome=schema.AllowedOutcome(outcome="selected", option_id=chosen))

    async def read_text_file(
        self, path: str, line: int | None = None, limit: int | None = None, **_: Any
    ) -> schema.ReadTextFileResponse:
        with _file_errors(path):
            file = self._permissions.locate(path)
            if not self._permissions.may_read(file):
                raise self._refusal("read", path)
            return schema.ReadTextFileResponse(content=files.read_text(file, line, limit))

    async def write_text_file(self, path: str, content: str, **_: Any) -> schema.WriteTextFileResponse:
        with _file_errors(path):
            file = self._permissions.locate(path)
            if not self._permissions.may_write(file):
                raise self._refusal("edit", path)
            files.write_text(file, content)
        return schema.WriteTextFileResponse()

    async def create_terminal(
        self,
        command: str,
        args: list[str] | None = None,
        env: list[schema.EnvVariable] | None = None,
        cwd: str | None = None,
        output_byte_limit: int | None = None,
        **_: Any,
    ) -> schema.CreateTerminalResponse:
        line = shell_line(command, args or ())
        if not self._shell and self._job.level != "full":
            raise self._refusal("execute", line)
        if sum(terminal.exit_code is None for terminal in self._terminals.values()) >= MAX_RUNNING_TERMINALS:
            raise RequestError(INTERNAL_ERROR, f"{MAX_RUNNING_TERMINALS} commands are running already.")
        # An agent may pass on its whole environment, with its own key.
        withheld = self._shell.withheld if self._shell else ()
        variables = {each.name: each.value for each in env or () if each.name not in withheld}
        script = with_surroundings(line, cwd or str(self._job.cwd), variables)
        bash = str(self._shell.program) if self._shell else shutil.which("bash") or "/bin/bash"
        terminal_id = uuid.uuid4().hex
        self._terminals[terminal_id] = Terminal([bash, "-c", script], self._job, output_byte_limit)
        return schema.CreateTerminalResponse(terminal_id=terminal_id)

    async def terminal_output(self, terminal_id: str, **_: Any) -> schema.TerminalOutputResponse:
        terminal = self._terminal(terminal_id)
        status = None if terminal.exit_code is None else schema.TerminalExitStatus(**_exit_status(terminal.exit_code))
        return schema.TerminalOutputResponse(
            output=terminal.output, truncated=terminal.is_truncated, exit_status=status
        )

    async def wait_for_terminal_exit(self, terminal_id: str, **_: Any) -> schema.WaitForTerminalExitResponse:
        terminal = self._terminal(terminal_id)
        await terminal.wait()
        return schema.WaitForTerminalExitResponse(**_exit_status(terminal.exit_code or 0))

    async def kill_terminal(self, terminal_id: str, **_: Any) -> None:
        await self._terminal(terminal_id).stop()

    async def release_terminal(self, terminal_id: str, **_: Any) -> None:
        await self._terminal(terminal_id).stop()
        self._terminals.pop(terminal_id, None)

    def _terminal(self, terminal_id: str) -> Terminal:
        if terminal_id not in self._terminals:
            raise RequestError(INVALID_PARAMS, "There is no such terminal.")
        return self._terminals[terminal_id]

    def _refusal(self, kind: str, subject: str) -> RequestError:
        self._turn.deny_request(kind, subject)
        return RequestError(INVALID_PARAMS, f"Permission denied: the level {self._job.level} does not allow that.")


@contextmanager
def _file_errors(path: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise RequestError(NOT_FOUND, f"Resource not found: {path}") from error
    except UnicodeDecodeError as error:
        raise RequestError(INVALID_PARAMS, f"{path} is not UTF-8 text. Use a command on it.") from error
    except (OSError, ValueError) as error:
        raise RequestError(INTERNAL_ERROR, f"{path}: {error}") from error


def _exit_status(code: int) -> dict[str, Any]:
    names = {-each.value: each.name for each in signal.Signals}
    return {"exit_code": code} if code >= 0 else {"signal": names.get(code, str(-code))}
