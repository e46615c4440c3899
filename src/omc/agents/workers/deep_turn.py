"""The program behind the Deep Agents worker. It runs one turn, and prints its events as lines of JSON."""

import json
import shlex
import socket
import sys
from pathlib import Path
from typing import Any

from deepagents import create_deep_agent
from deepagents.backends import FilesystemBackend, LocalShellBackend
from deepagents.backends.protocol import ExecuteResponse
from deepagents.middleware import FilesystemMiddleware
from deepagents.profiles.provider import apply_provider_profile
from langchain.chat_models import init_chat_model
from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    HumanMessage,
    ToolMessage,
    messages_from_dict,
    messages_to_dict,
)
from langchain_core.tools import BaseTool, StructuredTool

from omc.agents.deep_backends import COMMAND_SECONDS, with_own_files
from omc.agents.deep_limits import REFUSAL, Limits
from omc.agents.deep_models import key_arguments
from omc.agents.workers import check_server
from omc.core import local_socket
from omc.core.files import write_atomically
from omc.core.redact import redact_json
from omc.models.spending import langchain_tokens


class _Backend(LocalShellBackend):
    """The project's files, and commands that run through omc's shell if the turn has one."""

    def __init__(self, root: str, shell: str | None) -> None:
        super().__init__(root, timeout=COMMAND_SECONDS, inherit_env=True)
        self._omc_shell = shell

    def execute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        handed_over = f"exec {shlex.join([self._omc_shell, '-c', command])}" if self._omc_shell else command
        return super().execute(handed_over, timeout=timeout)


def _check_tool(folder: str) -> BaseTool:
    def run() -> str:
        with socket.socket(socket.AF_UNIX) as connection, local_socket.short_address(Path(folder, "socket")) as address:
            return check_server.ask(connection, address)

    return StructuredTool.from_function(run, name=check_server.TOOL, description=check_server.DESCRIPTION)


def _emit(kind: str, **fields: object) -> None:
    print(json.dumps({"type": kind, **fields}), flush=True)


def _report(message: AnyMessage) -> None:
    if isinstance(message, AIMessage):
        tokens = vars(langchain_tokens(message.usage_metadata or {}))
        model = message.response_metadata.get("model_name")
        _emit("said", text=message.text, model=model, tokens=tokens, goes_on=bool(message.tool_calls))
        for call in message.tool_calls:
            arguments = {key: str(value)[:2000] for key, value in call["args"].items()}
            _emit("called", id=call["id"], tool=call["name"], arguments=arguments)
    elif isinstance(message, ToolMessage):
        failed = message.status == "error" or "Command failed with exit code" in message.text[-200:]
        _emit("returned", id=message.tool_call_id, failed=failed, denied=message.text.startswith(REFUSAL))


def _run_turn(options: dict[str, Any], brief: str) -> None:
    history, root = Path(options["history"]), options["root"]
    if options["resumes"] and not history.exists():
        raise LookupError("no such conversation")
    _emit("began", conversation=history.stem)
    messages = [
        *(messages_from_dict(json.loads(history.read_bytes())) if options["resumes"] else ()),
        HumanMessage(brief),
    ]
    folders = {f"{folder}/": FilesystemBackend(folder, virtual_mode=True) for folder in options["readable"]}
    backend = with_own_files(_Backend(root, options["shell"]), folders)
    files = FilesystemMiddleware(backend=backend, human_message_token_limit_before_evict=None)
    limits = Limits(
        root,
        only_reads=options["only_reads"],
        rules=options["rules"],
        allowed_commands=options["allowed_commands"],
        hidden=["task"],  # its subagent would not be held to these limits
        read_only_folders=list(folders),
    )
    key = key_arguments(options["model"])
    model = init_chat_model(options["model"], **apply_provider_profile(options["model"], key))
    tools = [_check_tool(options["check_tool"])] if options["check_tool"] else []
    agent = create_deep_agent(model=model, tools=tools, backend=backend, middleware=[files, limits])
    seen: set[str | None] | None = None
    for state in agent.stream({"messages": list(messages)}, stream_mode="values"):
        if seen is not None:  # the first state holds only the messages that were passed in
            for message in state["messages"]:
                if message.id not in seen:
                    _report(message)
        seen = {message.id for message in state["messages"]}
        if not options["only_reads"]:
            write_atomically(history, json.dumps(redact_json(messages_to_dict(state["messages"]))))
    _emit("finished")


if __name__ == "__main__":
    try:
        _run_turn(json.loads(sys.argv[1]), sys.stdin.buffer.read().decode())
    except Exception as error:
        _emit("failed", message=f"{type(error).__name__} (status {getattr(error, 'status_code', 'unknown')}): {error}")
        sys.exit(1)
