"""A real `omc proxy serve` between a client and the scripted providers."""

import json
import os
import urllib.error
import urllib.request
from contextlib import ExitStack, contextmanager

from upstreams import Anthropic, Chat, Compatible, Gemini, Responses

LOGIN = "the-clients-own-login"
KINDS = {"compat": Compatible, "chat": Chat, "responses": Responses, "gemini": Gemini}
CLAUDE_MODEL = "claude-opus-4-8"


@contextmanager
def providers(world):
    """Each is in the user's settings, with its key in the environment. `claude` is at ANTHROPIC_BASE_URL."""
    with ExitStack() as stack:
        servers = {name: stack.enter_context(kind(f"key-of-{name}-provider")) for name, kind in KINDS.items()}
        settings = {
            name: {"protocol": server.protocol, "baseUrl": server.url, "apiKeyEnv": f"{name.upper()}_KEY"}
            | {"models": ["m1", f"{name}-large"], "thinking": True, "needsReasoning": name in ("compat", "chat")}
            for name, server in servers.items()
        }
        world.configure(providers=settings)
        os.environ.update({f"{name.upper()}_KEY": server.key for name, server in servers.items()})
        servers["claude"] = stack.enter_context(Anthropic(LOGIN))
        os.environ.update(ANTHROPIC_BASE_URL=servers["claude"].url, ANTHROPIC_API_KEY=LOGIN)
        # Listing the models asks Ollama, which must not be the developer's own.
        os.environ["OLLAMA_HOST"] = stack.enter_context(Compatible("")).url
        yield servers
        refused = {name: server.refused for name, server in servers.items() if server.refused}
        assert not refused, refused
        for name, server in servers.items():
            sent = "".join(f"{seen.headers}{seen.raw}" for seen in server.seen)
            assert [other for other in servers if other != name and servers[other].key in sent] == []


def change_provider(world, name, **settings):
    known = world.settings["providers"]
    world.configure(providers=known | {name: known.get(name, {}) | settings})


def user(*content):
    return {"role": "user", "content": [{"type": "text", "text": c} if isinstance(c, str) else c for c in content]}


def request(model=CLAUDE_MODEL, **fields):
    tools = [{"name": "Bash", "description": "Runs it", "input_schema": {"type": "object"}}]
    return {"model": model, "max_tokens": 8000, "messages": [user("Hello")], "tools": tools, **fields}


class Proxy:
    def __init__(self, world, *flags):
        self.process = world.start("proxy", "serve", "--json", *flags)
        line = self.process.stdout.readline()
        assert line.startswith('{"url"'), line + self.process.communicate()[1]
        self.url, self.id = json.loads(line).values()

    def post(self, body, path="/v1/messages", url=None, conversation="one", **headers):
        """The response, also if it is an error."""
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        usual = {"x-api-key": LOGIN, "content-type": "application/json", "x-claude-code-session-id": conversation}
        try:
            return urllib.request.urlopen(
                urllib.request.Request((url or self.url) + path, data, usual | headers), None, 60
            )
        except urllib.error.HTTPError as error:
            return error

    def answerer(self, model=CLAUDE_MODEL, conversation="one", **fields):
        with self.post(request(model, stream=True, **fields), conversation=conversation) as response:
            text = response.read().decode()
        assert response.status == 200, text
        return json.loads(text.split("\n")[1].removeprefix("data: "))["message"]["model"]

    def stop(self):
        """Once it has ended, its books are whole."""
        self.process.terminate()
        _, errors = self.process.communicate()
        assert self.process.returncode == 0 and "Traceback" not in errors, errors
