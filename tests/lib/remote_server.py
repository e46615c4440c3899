"""A remote MCP server as many are deployed: with sessions, pages, and a login that registers no clients."""

import base64
import json
import uuid
from urllib.parse import parse_qsl, urlencode, urlsplit

from upstreams import Raw, Upstream, sse

PICTURE = bytes(3 << 20)
LISTS = {
    "tools/list": ("tools", lambda name: {"inputSchema": {"type": "object"}}),
    "resources/list": ("resources", lambda name: {"uri": f"notes://{name}"}),
    "resources/templates/list": ("resourceTemplates", lambda name: {"uriTemplate": f"notes://{name}/{{day}}"}),
    "prompts/list": ("prompts", lambda name: {}),
}
# For each cursor, the names on its page and the next cursor.
PAGES = {None: (["first"], "2"), "2": ([], "3"), "3": (["last"], None)}
RESULTS = {
    "picture": {"content": [{"type": "image", "mimeType": "image/png", "data": base64.b64encode(PICTURE).decode()}]},
    "total": {"content": [], "structuredContent": {"total": 3}},
    "silent": {"content": []},
    "fail": {"content": [], "isError": True},
}


def as_json(value, status=200):
    return Raw([json.dumps(value).encode()], status, {"Content-Type": "application/json"})


class Remote(Upstream):
    def __init__(self):
        super().__init__("")
        self.sessions, self.tokens, self.unknown_methods = set(), {}, {"server/discover"}
        self.needed_scope, self.login_is_down = "", False
        self.redirect_uri = self.client_secret = None
        """If set, they were registered with the client, and are required."""

    def answer(self, seen):
        url = urlsplit(seen.path)
        match url.path:
            case "/mcp" if seen.raw:
                return self.refusal(seen) or self.reply(seen.body, seen.headers.get("mcp-session-id"))
            case "/mcp":
                return self.refusal(seen) or Raw([], 405)
            case "/.well-known/oauth-protected-resource/mcp":
                return as_json({"resource": f"{self.url}/mcp", "authorization_servers": [self.url]})
            case "/.well-known/oauth-authorization-server":
                endpoints = {f"{name}_endpoint": f"{self.url}/{name}" for name in ("authorization", "token")}
                offers = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
                return as_json({"issuer": self.url} | endpoints | offers)
            case "/authorization":
                asked = dict(parse_qsl(url.query))
                if self.redirect_uri not in (None, asked["redirect_uri"]):
                    return Raw([], 400)
                answer = urlencode({"code": asked["scope"], "state": asked["state"]})
                return Raw([], 302, {"Location": f"{asked['redirect_uri']}?{answer}"})
            case "/token" if self.login_is_down:
                return Raw([], 503)
            case "/token":
                form, token = dict(parse_qsl(seen.raw.decode())), uuid.uuid4().hex
                basic = base64.b64decode(seen.headers.get("authorization", "").removeprefix("Basic ")).decode()
                if self.client_secret not in (None, form.get("client_secret"), basic.partition(":")[2]):
                    return as_json({"error": "invalid_client"}, 401)
                self.tokens[f"Bearer {token}"] = scope = form.get("code") or form["refresh_token"]
                return as_json({"access_token": token, "token_type": "Bearer", "refresh_token": scope, "scope": scope})
        return Raw([], 404)

    def refusal(self, seen):
        granted = self.tokens.get(seen.headers.get("authorization"), "").split()
        if not self.needed_scope or self.needed_scope in granted:
            return None
        challenge = f'Bearer error="insufficient_scope", scope="{self.needed_scope}"' if granted else "Bearer"
        return Raw([], 403 if granted else 401, {"WWW-Authenticate": challenge})

    def reply(self, message, session):
        method, params, about = (
            message["method"],
            message.get("params", {}),
            {"jsonrpc": "2.0", "id": message.get("id")},
        )
        if "id" not in message:
            return Raw([], 202)
        if method in self.unknown_methods:
            return as_json(about | {"error": {"code": -32601, "message": "Method not found"}})
        if method == "initialize":
            self.sessions.add(session := uuid.uuid4().hex)
            offers = {"capabilities": {"tools": {}, "resources": {}, "prompts": {}}}
            result = offers | {"protocolVersion": "2025-06-18", "serverInfo": {"name": "notes", "version": "1"}}
        elif session not in self.sessions:
            return Raw([], 404)
        elif method in LISTS:
            (field, fields_of), (names, cursor) = LISTS[method], PAGES[params.get("cursor")]
            result = {field: [{"name": name} | fields_of(name) for name in names], "nextCursor": cursor}
        else:
            result = RESULTS[params["name"]]
        headers = {"Content-Type": "text/event-stream", "Mcp-Session-Id": session}
        return Raw([sse([about | {"result": result}])], headers=headers)
