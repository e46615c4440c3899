"""A private npm registry on loopback, with one package."""

import io
import json
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "DECOY0123456789abcdef"
MANIFEST = {"name": "adder", "version": "1.0.0"}
FILES = {"package.json": json.dumps(MANIFEST), "index.js": "module.exports = (a, b) => a + b\n"}


def tarball():
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in FILES.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


class Handler(BaseHTTPRequestHandler):
    packed = tarball()

    def do_GET(self):
        version = {**MANIFEST, "dist": {"tarball": f"http://{self.headers['Host']}/adder.tgz"}}
        listing = {"name": "adder", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
        body = {"/adder": json.dumps(listing).encode(), "/adder.tgz": self.packed}.get(self.path)
        is_logged_in = self.headers["Authorization"] == f"Bearer {TOKEN}"
        self.send_response((200 if body else 404) if is_logged_in else 401)
        self.end_headers()
        self.wfile.write(body if body and is_logged_in else b"{}")

    def log_message(self, *_):
        pass


@contextmanager
def private_registry():
    """Yields the text of an .npmrc that uses it, and is logged in."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        address = f"//127.0.0.1:{server.server_port}/"
        yield f"registry=http:{address}\n{address}:_authToken={TOKEN}\naudit=false\nupdate-notifier=false\n"
        server.shutdown()
