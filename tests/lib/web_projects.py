"""Small web projects for the tests of services and pages."""

import sys
from pathlib import Path

PYTHON = f"{sys.executable} -B -S"
SERVER = """
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import app


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, body, *headers = app.answer(self.path)
        self.send_response(status)
        kind = "javascript" if self.path.endswith(".js") else "html" if body.startswith("<") else "plain"
        for name, value in {"Content-Type": f"text/{kind}", **dict(*headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())


ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
WEB = {"command": f"{PYTHON} server.py", "ready": "/"}
FETCH = """
import http.client, os, sys
connection = http.client.HTTPConnection(os.environ["OMC_SERVICE_WEB_URL"].removeprefix("http://"))
connection.request("GET", sys.argv[1])
print(connection.getresponse().read().decode())
"""


def app(pages):
    """The text of app.py. A page is its body, or its status, body and headers."""
    answers = {path: (200, page) if isinstance(page, str) else page for path, page in pages.items()}
    return f"def answer(path):\n    return {answers!r}.get(path, (404, 'Not found'))\n"


def site(pages):
    return {"server.py": SERVER, "fetch.py": FETCH, "app.py": app(pages)}


def serving(pages, **move):
    """An author's move that makes the site serve these pages."""
    return {"write": {"app.py": app(pages)}, **move}


def pages_of(run):
    return {page["after"]["path"]: page for page in run["pages"]}


def screenshots(load):
    """The content of a page's screenshots, by width."""
    return {view["width"]: Path(view["screenshot"]).read_bytes() for view in load["views"] if view["screenshot"]}


def picture_width(png):
    assert png.startswith(b"\x89PNG")
    return int.from_bytes(png[16:20], "big")
