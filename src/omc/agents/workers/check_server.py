"""An MCP server on stdio with one tool, which asks omc to run the gate's checks.

Usage: python -I -S check_server.py FOLDER [--once]
It starts with every turn of an author, and the MCP library takes a second to import, so it does without.
"""

import json
import os
import socket
import sys
import threading
import time
from contextlib import suppress

TOOL = "run_checks"
DESCRIPTION = "Run the checks on your current files as the gate will: clean checkout, its setup and services."
UNKNOWN_METHOD = -32601
SILENT_SECONDS = 60


def ask(connection: socket.socket, address: str) -> str:
    """Waits for the results of the checks. Closing the connection stops them."""
    connection.connect(address)
    with connection.makefile("rb") as answer:
        return answer.read().decode(errors="replace")


class Server:
    def __init__(self) -> None:
        self._calls: dict[object, socket.socket] = {}
        self._writing = threading.Lock()

    def handle(self, id: object, method: str, params: dict[str, object]) -> None:
        if method == "initialize":
            about = {"serverInfo": {"name": "gate", "version": "1"}, "capabilities": {"tools": {}}}
            self._send(id, result={"protocolVersion": params["protocolVersion"], **about})
        elif method == "tools/list":
            tool = {"name": TOOL, "description": DESCRIPTION, "inputSchema": {"type": "object", "properties": {}}}
            self._send(id, result={"tools": [{**tool, "_meta": {"anthropic/alwaysLoad": True}}]})
        elif method == "tools/call":
            self._calls[id] = socket.socket(socket.AF_UNIX)
            threading.Thread(target=self._call, args=(id,), daemon=True).start()
        elif method == "notifications/cancelled":
            with suppress(KeyError, OSError):
                self._calls[params["requestId"]].shutdown(socket.SHUT_RDWR)
        elif method == "ping":
            self._send(id, result={})
        elif method and id is not None:
            self._send(id, error={"code": UNKNOWN_METHOD, "message": f"There is no method {method}."})

    def _call(self, id: object) -> None:
        try:
            with self._calls[id] as connection:
                text = ask(connection, "socket")
        except OSError as error:
            text = f"The checks could not be run: {error}"
        del self._calls[id]
        if text:
            self._send(id, result={"content": [{"type": "text", "text": text}]})

    def _send(self, id: object, **answer: object) -> None:
        with self._writing:
            print(json.dumps({"jsonrpc": "2.0", "id": id, **answer}), flush=True)


def serve() -> None:
    server = Server()
    for line in filter(bytes.strip, sys.stdin.buffer):
        message = json.loads(line)
        server.handle(message.get("id"), message.get("method", ""), message.get("params") or {})


def print_results() -> None:
    """The tool as a command. It prints now and then, since an agent stops a command that stays silent."""

    def keep_talking() -> None:
        while True:
            time.sleep(SILENT_SECONDS)
            print("The checks are running.", flush=True)

    threading.Thread(target=keep_talking, daemon=True).start()
    with socket.socket(socket.AF_UNIX) as connection:
        print(ask(connection, "socket"))


if __name__ == "__main__":
    os.chdir(sys.argv[1])  # its whole path may be too long for a socket's address
    if "--once" in sys.argv[2:]:
        print_results()
    else:
        serve()
