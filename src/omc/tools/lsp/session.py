"""One running language server, kept in step with the files on disk."""

import itertools
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

from omc.core import lifeline
from omc.core.errors import OmcError
from omc.tools import sources
from omc.tools.lsp import files, installs, positions
from omc.tools.lsp.jsonrpc import TIMEOUT_SECONDS, Connection, RequestFailed, ServerEnded
from omc.tools.lsp.servers import SCRATCH, Server, language_of, options_for
from omc.tools.scope import Scope
from omc.tools.sources import Source

MAX_OPEN_FILES = 100
SETTLING_SECONDS = 0.15
CREATED, CHANGED, DELETED = 1, 2, 3
TSSERVER = "typescript.tsserverRequest"
SYMBOL_KINDS = {"symbolKind": {"valueSet": list(range(1, 27))}}
CAPABILITIES = {
    "workspace": {
        "configuration": True,
        "workspaceFolders": True,
        "didChangeWatchedFiles": {"dynamicRegistration": True},
        "symbol": SYMBOL_KINDS,
        "workspaceEdit": {"documentChanges": True},
    },
    "textDocument": {
        "publishDiagnostics": {"versionSupport": True},
        "diagnostic": {},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True, **SYMBOL_KINDS},
        "hover": {"contentFormat": ["markdown", "plaintext"]},
        "rename": {"prepareSupport": True},
    },
    "window": {"workDoneProgress": True},
    "experimental": {"serverStatusNotification": True},
}

Diagnostic = dict[str, Any]


def path_of(uri: str) -> Path:
    return Path(unquote(urlparse(uri).path, errors="surrogateescape") if uri.startswith("file:") else uri)


def document(source: Source) -> dict[str, Any]:
    return {"textDocument": {"uri": source.path.as_uri()}}


class Session:
    def __init__(self, scope: Scope, server: Server, root: Path) -> None:
        self.server, self.root = server, root
        self.opened: dict[Path, Source] = {}
        self._versions: dict[Path, int] = {}
        self._next_version = itertools.count(1)
        self._published: dict[Path, list[Diagnostic]] = {}
        self._busy_with: set[object] = {"start"} if server.says_when_ready else set()
        self._message_arrived = threading.Condition()
        self._files, self._installed = self._scan_files(), installs.installed(root, scope.root, server.extensions)
        self._folders = [{"uri": root.as_uri(), "name": root.name}]
        unsafe = ("PYTHONPATH", "NODE_PATH", "NODE_OPTIONS") if scope.is_confined else ()
        inherited = {name: value for name, value in os.environ.items() if name not in unsafe}
        # A server is stopped by a signal, and would leave its temporary files, such as clangd's compiled headers.
        self._scratch = tempfile.mkdtemp(dir=lifeline.scratch())
        env = {**inherited, "TMPDIR": self._scratch, **server.env}
        command = [self._scratch if word == SCRATCH else word for word in server.command]
        self.connection = Connection(server.name, command, root, env, self._on_message)
        opening = {
            "processId": os.getpid(),
            "rootUri": root.as_uri(),
            "workspaceFolders": self._folders,
            "capabilities": CAPABILITIES,
            "initializationOptions": options_for(server, self.paths),
        }
        try:
            self.capabilities: dict[str, Any] = self.connection.request("initialize", opening)["capabilities"]
        except OmcError as error:
            self.stop()
            raise OmcError(f"{error} Is it installed? `{server.install}`" if server.install else str(error)) from None
        self.connection.notify("initialized", {})
        self.connection.notify("workspace/didChangeConfiguration", {"settings": {}})

    def stop(self) -> None:
        self.connection.close()
        shutil.rmtree(self._scratch, ignore_errors=True)

    @property
    def paths(self) -> list[Path]:
        return sorted(map(Path, self._files.own))

    def sync_with_disk(self, scope: Scope) -> None:
        """Tells the server which files have changed.

        It also opens the project's own, as a server's watcher sees changes late. Raises ServerEnded if the server has
        to be started again.
        """
        if installs.installed(self.root, scope.root, self.server.extensions) != self._installed:
            raise ServerEnded(f"The packages that {self.server.name} knows have changed.")
        earlier, self._files = self._files, self._scan_files()
        before, now = earlier.own | earlier.ignored, self._files.own | self._files.ignored
        events = dict.fromkeys(before.keys() - now.keys(), DELETED)
        events |= {name: CHANGED if name in before else CREATED for name in now if before.get(name) != now[name]}
        if len(events) > MAX_OPEN_FILES:
            raise ServerEnded(f"Too many files are changing for {self.server.name} to follow.")
        changed = [Path(name) for name in events if name in self._files.own and name.endswith(self.server.extensions)]
        if any(name.endswith(self.server.headers) for name in events):
            for path in list(self.opened):
                self._close(path)
        present = {
            each.path: each for each in sources.readable(scope, [*list(self.opened)[-MAX_OPEN_FILES:], *changed])
        }
        for path in self.opened.keys() - present.keys():
            self._close(path)
        if events:
            self._published.clear()
            changes = [{"uri": Path(name).as_uri(), "type": kind} for name, kind in events.items()]
            self.connection.notify("workspace/didChangeWatchedFiles", {"changes": changes})
        for source in present.values():
            self.send_text(source)

    def send_text(self, source: Source, force: bool = False) -> None:
        """Gives the server this text for the file. With `force`, even if the server has that text already."""
        known = self.opened.pop(source.path, None)
        self.opened[source.path] = source
        if known == source and not force:
            return
        with self._message_arrived:
            version = self._versions[source.path] = next(self._next_version)
            self._published.clear()  # what is wrong with one file depends on the others
        name, text = {"uri": source.path.as_uri(), "version": version}, positions.with_plain_lines(source)
        # A server answers a close with no diagnostics, which only a version tells from those of the file.
        if known and not (force and self.server.names_versions):
            self.connection.notify("textDocument/didChange", {"textDocument": name, "contentChanges": [{"text": text}]})
            if self.server.loses_changes:
                with suppress(RequestFailed):
                    self.connection.request("textDocument/documentSymbol", document(source))
            return
        if known:
            self.connection.notify("textDocument/didClose", document(source))
        whole = {**name, "languageId": language_of(source.path), "text": text}
        self.connection.notify("textDocument/didOpen", {"textDocument": whole})

    def request(self, method: str, params: object, tries_left: int = 10) -> Any:
        """Sends a request once the server has loaded the project, since an earlier answer would be incomplete."""
        self._wait(lambda: not self._busy_with, "is still loading the project")
        try:
            return self.connection.request(method, params)
        except RequestFailed as error:
            if not (error.is_temporary and tries_left):
                raise
        time.sleep(SETTLING_SECONDS)
        return self.request(method, params, tries_left - 1)

    def diagnostics(self, source: Source) -> list[Diagnostic]:
        self.send_text(source)
        if TSSERVER in (self.capabilities.get("executeCommandProvider") or {}).get("commands", ()):
            return self._from_tsserver(source)
        if self.capabilities.get("diagnosticProvider"):
            return list(self.request("textDocument/diagnostic", document(source))["items"])
        if source.path not in self._published:
            self.send_text(source, force=True)  # a server need not publish again what has not changed
            self._wait(lambda: source.path in self._published, f"has said nothing of {source.path.name}")
            time.sleep(SETTLING_SECONDS)  # some publish in stages
        return self._published[source.path]

    def _from_tsserver(self, source: Source) -> list[Diagnostic]:
        """Asks the TypeScript compiler directly. Its server publishes diagnostics in stages and without a version."""
        found = []
        for command in ("syntacticDiagnosticsSync", "semanticDiagnosticsSync"):
            arguments = [command, {"file": source.path.as_uri()}]
            found += self.request("workspace/executeCommand", {"command": TSSERVER, "arguments": arguments}).get(
                "body", ()
            )
        return [
            {
                "range": {"start": {"line": each["start"]["line"] - 1, "character": each["start"]["offset"] - 1}},
                "severity": 1 if each["category"] == "error" else 2,
                "code": each.get("code"),
                "message": each["text"],
            }
            for each in found
        ]

    def _close(self, path: Path) -> None:
        self.connection.notify("textDocument/didClose", document(self.opened.pop(path)))

    def _scan_files(self) -> files.Scan:
        return files.scan(self.root, (*self.server.extensions, *self.server.manifests))

    def _wait(self, condition: Callable[[], bool], otherwise: str) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        with self._message_arrived:
            while not self._message_arrived.wait_for(condition, 0.1):
                if not self.connection.is_open:
                    raise ServerEnded(f"{self.server.name} ended.")
                if time.monotonic() > deadline:
                    raise OmcError(f"{self.server.name} {otherwise} after {TIMEOUT_SECONDS} s. Try again.")

    def _on_message(self, method: str, params: Any) -> Any:
        """Handles a notification or a request from the server, and returns the answer to a request."""
        with self._message_arrived:
            self._message_arrived.notify_all()
            if method == "textDocument/publishDiagnostics":
                version = self._versions.get(path := path_of(params["uri"]))
                if params.get("version") == version or not (self.server.names_versions or params.get("version")):
                    self._published[path] = params["diagnostics"]
            elif method == "$/progress" and params["value"].get("kind") == "begin":
                self._busy_with.add(params["token"])
            elif method == "$/progress" and params["value"].get("kind") == "end":
                self._busy_with.discard(params["token"])
            elif method == "experimental/serverStatus" and params["quiescent"]:
                self._busy_with.discard("start")
            elif method == "experimental/serverStatus":
                self._busy_with.add("start")
            elif method == "language/status" and params.get("type") in ("ServiceReady", "Error"):
                self._busy_with.discard("start")
            elif method == "workspace/configuration":
                options = self.server.initialization
                return [options if item.get("section") == self.server.name else None for item in params["items"]]
            elif method == "workspace/workspaceFolders":
                return self._folders
            elif method == "workspace/applyEdit":
                return {"applied": False}
        return None
