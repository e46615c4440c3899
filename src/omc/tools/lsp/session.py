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
from omc.tools.lsp import files, positions
from omc.tools.lsp.table import SCRATCH, Server, language_of, options_for
from omc.tools.lsp.wire import SECONDS, Ended, Refused, Wire
from omc.tools.scope import Scope
from omc.tools.sources import Source

KEPT_OPEN = 100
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
        self._versions, self._next_version = dict[Path, int](), itertools.count(1)
        self._published: dict[Path, list[Diagnostic]] = {}
        self._at_work: set[object] = {"start"} if server.says_when_ready else set()
        self._news = threading.Condition()
        self._stamps = self._look()
        self._folders = [{"uri": root.as_uri(), "name": root.name}]
        unsafe = ("PYTHONPATH", "NODE_PATH", "NODE_OPTIONS") if scope.is_confined else ()
        inherited = {name: value for name, value in os.environ.items() if name not in unsafe}
        # A server is stopped by a signal, and would leave its temporary files, such as clangd's compiled headers.
        self._scratch = tempfile.mkdtemp(dir=lifeline.scratch())
        env = {**inherited, "TMPDIR": self._scratch, **server.env}
        command = [self._scratch if word == SCRATCH else word for word in server.command]
        self.wire = Wire(server.name, command, root, env, self._hear)
        opening = {
            "processId": os.getpid(),
            "rootUri": root.as_uri(),
            "workspaceFolders": self._folders,
            "capabilities": CAPABILITIES,
            "initializationOptions": options_for(server, self.paths),
        }
        try:
            self.offers: dict[str, Any] = self.wire.request("initialize", opening)["capabilities"]
        except OmcError as error:
            self.stop()
            raise OmcError(f"{error} Is it installed? `{server.install}`" if server.install else str(error)) from None
        self.wire.notify("initialized", {})
        self.wire.notify("workspace/didChangeConfiguration", {"settings": {}})

    def stop(self) -> None:
        self.wire.close()
        shutil.rmtree(self._scratch, ignore_errors=True)

    @property
    def paths(self) -> list[Path]:
        return sorted(map(Path, self._stamps))

    def catch_up(self, scope: Scope) -> None:
        """A changed file is also opened, since a server that watches files itself sees changes late."""
        before, self._stamps = self._stamps, self._look()
        events = dict.fromkeys(before.keys() - self._stamps.keys(), DELETED)
        events |= {
            n: CHANGED if n in before else CREATED for n, stamp in self._stamps.items() if before.get(n) != stamp
        }
        if len(events) > KEPT_OPEN:
            raise Ended(f"Too many files are changing for {self.server.name} to follow.")
        changed = [Path(name) for name in events if name.endswith(self.server.extensions)]
        if any(name.endswith(self.server.headers) for name in events):
            for path in list(self.opened):
                self._close(path)
        present = {each.path: each for each in sources.readable(scope, [*list(self.opened)[-KEPT_OPEN:], *changed])}
        for path in self.opened.keys() - present.keys():
            self._close(path)
        if events:
            self._published.clear()
            changes = [{"uri": Path(name).as_uri(), "type": kind} for name, kind in events.items()]
            self.wire.notify("workspace/didChangeWatchedFiles", {"changes": changes})
        for source in present.values():
            self.show(source)

    def show(self, source: Source, anew: bool = False) -> None:
        """Gives the server this text for the file."""
        known = self.opened.pop(source.path, None)
        self.opened[source.path] = source
        if known == source and not anew:
            return
        with self._news:
            version = self._versions[source.path] = next(self._next_version)
            self._published.clear()  # what is wrong with one file depends on the others
        name, text = {"uri": source.path.as_uri(), "version": version}, positions.with_plain_lines(source)
        # A server answers a close with no diagnostics, which only a version tells from those of the file.
        if known and not (anew and self.server.names_versions):
            self.wire.notify("textDocument/didChange", {"textDocument": name, "contentChanges": [{"text": text}]})
            if self.server.loses_changes:
                with suppress(Refused):
                    self.wire.request("textDocument/documentSymbol", document(source))
            return
        if known:
            self.wire.notify("textDocument/didClose", document(source))
        whole = {**name, "languageId": language_of(source.path), "text": text}
        self.wire.notify("textDocument/didOpen", {"textDocument": whole})

    def ask(self, method: str, params: object, tries_left: int = 10) -> Any:
        """A server that is still loading would answer with a part of the truth."""
        self._wait(lambda: not self._at_work, "is still loading the project")
        try:
            return self.wire.request(method, params)
        except Refused as error:
            if not (error.is_passing and tries_left):
                raise
        time.sleep(SETTLING_SECONDS)
        return self.ask(method, params, tries_left - 1)

    def diagnostics(self, source: Source) -> list[Diagnostic]:
        self.show(source)
        if TSSERVER in (self.offers.get("executeCommandProvider") or {}).get("commands", ()):
            return self._from_tsserver(source)
        if self.offers.get("diagnosticProvider"):
            return list(self.ask("textDocument/diagnostic", document(source))["items"])
        if source.path not in self._published:
            self.show(source, anew=True)  # a server need not publish again what has not changed
            self._wait(lambda: source.path in self._published, f"has said nothing of {source.path.name}")
            time.sleep(SETTLING_SECONDS)  # some publish in stages
        return self._published[source.path]

    def _from_tsserver(self, source: Source) -> list[Diagnostic]:
        """What this server publishes comes in stages and names no version, so the compiler behind it is asked."""
        found = []
        for command in ("syntacticDiagnosticsSync", "semanticDiagnosticsSync"):
            arguments = [command, {"file": source.path.as_uri()}]
            found += self.ask("workspace/executeCommand", {"command": TSSERVER, "arguments": arguments}).get("body", ())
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
        self.wire.notify("textDocument/didClose", document(self.opened.pop(path)))

    def _look(self) -> files.Stamps:
        return files.stamps(self.root, (*self.server.extensions, *self.server.manifests))

    def _wait(self, is_so: Callable[[], bool], otherwise: str) -> None:
        deadline = time.monotonic() + SECONDS
        with self._news:
            while not self._news.wait_for(is_so, 0.1):
                if not self.wire.is_open:
                    raise Ended(f"{self.server.name} ended.")
                if time.monotonic() > deadline:
                    raise OmcError(f"{self.server.name} {otherwise} after {SECONDS} s. Try again.")

    def _hear(self, method: str, params: Any) -> Any:
        with self._news:
            self._news.notify_all()
            if method == "textDocument/publishDiagnostics":
                version = self._versions.get(path := path_of(params["uri"]))
                if params.get("version") == version or not (self.server.names_versions or params.get("version")):
                    self._published[path] = params["diagnostics"]
            elif method == "$/progress" and (kind := params["value"].get("kind")) in ("begin", "end"):
                (self._at_work.add if kind == "begin" else self._at_work.discard)(params["token"])
            elif method == "experimental/serverStatus":
                (self._at_work.discard if params["quiescent"] else self._at_work.add)("start")
            elif method == "language/status" and params.get("type") in ("ServiceReady", "Error"):
                self._at_work.discard("start")
            elif method == "workspace/configuration":
                options = self.server.initialization
                return [options if item.get("section") == self.server.name else None for item in params["items"]]
            elif method == "workspace/workspaceFolders":
                return self._folders
            elif method == "workspace/applyEdit":
                return {"applied": False}
        return None
