"""Telegram, Discord, Slack and OpenClaw on loopback. Each holds a request to the rules of its published API."""

import json
import re
import threading
import time
from collections import defaultdict
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support import wait_for

BOT_TOKEN = "123456789:" + "Ab3_" * 8 + "xyz"
HOOK_TOKEN = "hook-token-0123456789"


def units(text):
    return len(text.encode("utf-16-le")) // 2


def telegram(path, body, headers):
    """Bot API, sendMessage. Names are found in plain text too."""
    assert path == f"/bot{BOT_TOKEN}/sendMessage" and body["chat_id"]
    assert set(body) <= {"chat_id", "text", "link_preview_options"} and 1 <= units(body["text"]) <= 4096
    return body["text"], re.findall(r"(?<!\w)@\w+", body["text"])


def discord(path, body, headers):
    """Execute Webhook. A mention pings if it is in the content, and allowed by kind or by id.

    Only from version 8 is Retry-After in seconds, and an address without a version gets version 6.
    """
    assert path.startswith(f"/api/v10/webhooks/1/{HOOK_TOKEN}?") and "wait=true" in path
    assert re.match(r"DiscordBot \(.+, \d.*\)", headers["User-Agent"])
    assert set(body) <= {"content", "allowed_mentions", "flags"} and 1 <= units(body["content"]) <= 2000
    allowed, text = body["allowed_mentions"], body["content"]
    assert not any(kind in allowed["parse"] and allowed.get(kind) for kind in ("users", "roles"))
    pings = re.findall("@(?:everyone|here)", text) if "everyone" in allowed["parse"] else []
    for kind, mark in (("users", "@"), ("roles", "@&")):
        ids = re.findall(rf"<{mark}(\d+)>", text)
        pings += [f"<{mark}{each}>" for each in ids if kind in allowed["parse"] or each in allowed[kind]]
    return text, pings


def slack(path, body, headers):
    """Incoming webhooks. Whatever is in angle brackets is a mention or a link."""
    assert path == f"/slack/{HOOK_TOKEN}" and 1 <= units(body["text"]) <= 4000
    assert set(body) <= {"text", "unfurl_links", "unfurl_media"} and not re.search("&(?!amp;|lt;|gt;)", body["text"])
    return body["text"], re.findall("<.*?>", body["text"])


def openclaw(path, body, headers):
    assert headers["Authorization"] == f"Bearer {HOOK_TOKEN}"
    return body[{"/hooks/wake": "text", "/hooks/agent": "message"}[path]], []


def other(path, body, headers):
    return json.dumps(body, ensure_ascii=False), []


@dataclass
class Message:
    text: str
    pings: list
    body: dict
    method: str


class Services(ThreadingHTTPServer):
    """`faults[name]` are the answers to that service's next requests: a status, headers and a body, or an Event to
    hang on."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.got, self.faults, self.attempts, self.invalid = defaultdict(list), defaultdict(list), defaultdict(list), []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def webhook(self, name):
        return f"{self.url}/{'api/webhooks/1' if name == 'discord' else name}/{HOOK_TOKEN}"

    def messages(self, name, number):
        wait_for(lambda: self.invalid or len(self.got[name]) >= number)
        assert (self.invalid, len(self.got[name])) == ([], number)
        return self.got[name]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        services, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        starts = {"/bot": telegram, "/api": discord, "/slack": slack, "/hooks": openclaw, "/": other}
        rules = next(rules for start, rules in starts.items() if self.path.startswith(start))
        name = rules.__name__
        services.attempts[name].append(time.time())
        fault = services.faults[name].pop(0) if services.faults[name] else None
        if isinstance(fault, threading.Event):
            fault.wait(100)
            return
        try:
            assert self.headers["Content-Type"] == "application/json"
            message = Message(*rules(self.path, body, self.headers), body, self.command)
        except (AssertionError, KeyError) as error:
            services.invalid.append((name, error, self.path, body))
            fault = (400, {}, "invalid")
        if not fault:
            services.got[name].append(message)
        status, headers, text = fault or (200, {}, "ok")
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(text.encode())

    do_PUT = do_POST

    def log_message(self, *_):
        pass
