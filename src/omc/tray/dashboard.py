"""Opens a page of a dashboard that lives as long as the tray does."""

import json
import secrets
import subprocess
import sys
import threading
import webbrowser
from http.server import BaseHTTPRequestHandler, HTTPServer

from omc.core import programs
from omc.core.errors import OmcError

BROWSER_TIMEOUT_SECONDS = 120
# Stops the server when the tray ends, even if that is killed. Runs that were resumed from the dashboard go on.
UNTIL_STDIN_CLOSES = 'exec 3<&0; { read -r _ <&3; kill $$; } >/dev/null 2>&1 & exec "$@"'


class Dashboard:
    def __init__(self) -> None:
        self._server: subprocess.Popen[str] | None = None
        self._url, self._starting = "", threading.Lock()

    def open(self, page: str = "") -> None:
        with self._starting:
            if not self._server or self._server.poll() is not None:
                command = [sys.executable, "-P", "-m", "omc", "web", "--json", "--no-open"]
                argv = ["/bin/sh", "-c", UNTIL_STDIN_CLOSES, "sh", *command]
                programs.log_start(argv)
                self._server = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
                assert self._server.stdout
                first_line = self._server.stdout.readline()
                if not first_line.startswith('{"url"'):
                    raise OmcError("The dashboard did not start. `omc web` says why.")
                self._url = json.loads(first_line)["url"]
        _show_in_browser(self._url + page)


def _show_in_browser(url: str) -> None:
    """Opens the URL through a one-time redirect, since other users can read a browser's arguments."""
    secret_path = f"/{secrets.token_hex(20)}"

    class Redirect(BaseHTTPRequestHandler):
        timeout = BROWSER_TIMEOUT_SECONDS

        def do_GET(self) -> None:
            if not secrets.compare_digest(self.path.encode(), secret_path.encode()):
                return self.send_error(404)
            self.send_response(303)
            self.send_header("Location", url)
            return self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    def serve_once() -> None:
        with server:
            server.handle_request()

    server = HTTPServer(("127.0.0.1", 0), Redirect)
    server.timeout = BROWSER_TIMEOUT_SECONDS
    threading.Thread(target=serve_once, daemon=True).start()
    if not webbrowser.open(f"http://127.0.0.1:{server.server_port}{secret_path}"):
        raise OmcError("No browser was found. `omc web` prints the dashboard's address.")
