"""The real Codex, Gemini CLI, OpenCode and Claude Code, all talking to one scripted model on loopback.

    with ScriptedModel(script) as model:
        for agent in AGENTS.values():
            agent.set_up(home, model.url)

A script finds out who is asking with `agent_of(request)`, and answers with that agent's `shell`, `write` or `answer`.
"""

import json
import os
import tempfile
from importlib.util import find_spec

import real_claude
from support import missing, need, write

from omc.testing import Call, Say


class Agent:
    def is_side_request(self, request):
        return False

    def answer(self, **value):
        """A structured answer, such as a review."""
        return Say(json.dumps(value))


class Claude(Agent):
    name, path = "claude", "/messages"
    shell, write = staticmethod(real_claude.bash), staticmethod(real_claude.create)
    answer = staticmethod(real_claude.answer)

    def set_up(self, home, url):
        real_claude.install_claude(home)
        os.environ.update(ANTHROPIC_BASE_URL=url, ANTHROPIC_API_KEY="dummy")

    def read(self, path):
        return Call("Read", {"file_path": str(path)})


class Codex(Agent):
    name, path, our_tools = "codex", "/responses", "mcp__omc."

    def install(self, home):
        real_claude.put_on_path(home, "codex", "codex_cli_bin", "bin")
        # A user's home is not inside the temporary folder. Codex would let its sandbox write there, and would not
        # create the helper that it needs with a bubblewrap older than 0.9.
        os.environ["TMPDIR"] = tempfile.mkdtemp(prefix="tmp", dir=home.parent)

    def set_up(self, home, url):
        self.install(home)
        settings = f"""
            model = "gpt-5.5"
            model_provider = "scripted"
            features.plugins = false
            analytics.enabled = false
            [model_providers.scripted]
            name = "scripted"
            base_url = "{url}/v1"
            env_key = "SCRIPTED_KEY"
        """
        write(home, {".codex/config.toml": settings})
        os.environ["SCRIPTED_KEY"] = "dummy"

    def shell(self, command):
        return Call("exec_command", {"cmd": command})

    def write(self, name, text):
        added = "".join(f"+{line}\n" for line in text.splitlines())
        return Call("apply_patch", {"input": f"*** Begin Patch\n*** Add File: {name}\n{added}*** End Patch\n"})

    def read(self, path):
        return self.shell(f"cat '{path}'")


class Gemini(Agent):
    name, path, our_tools = "gemini", "enerateContent", "mcp_omc_"

    def set_up(self, home, url):
        need("gemini")
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        write(home, {".gemini/settings.json": json.dumps(settings)})
        os.environ.update(GEMINI_API_KEY="dummy", GOOGLE_GEMINI_BASE_URL=url)

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def write(self, name, text):
        return Call("write_file", {"file_path": str(name), "content": text})

    def read(self, path):
        return Call("read_file", {"file_path": str(path)})


class OpenCode(Agent):
    name, path, our_tools = "opencode", "/chat/completions", "omc_"

    def set_up(self, home, url):
        need("opencode")
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
            "models": {"gpt-4.1": {}},
        }
        settings = {"model": "local/gpt-4.1", "provider": {"local": provider}}
        # It asks the registry for its plugin package at every start.
        write(home, {".config/opencode/opencode.json": json.dumps(settings)})
        os.environ.update(OPENCODE_DISABLE_AUTOUPDATE="1", OPENCODE_DISABLE_MODELS_FETCH="1", npm_config_registry=url)

    def shell(self, command):
        return Call("bash", {"command": command, "description": "A step"})

    def write(self, name, text):
        return Call("write", {"filePath": str(name), "content": text})

    def read(self, path):
        return Call("read", {"filePath": str(path)})


class Grok(Agent):
    name = "grok"

    def set_up(self, home, url):
        need("grok")
        settings = f"""
            models.default = "local"
            model.local = {{model = "grok-4", base_url = "{url}/v1", env_key = "XAI_API_KEY"}}
            features.telemetry = false
        """
        write(home, {".grok/config.toml": settings})
        addresses = dict.fromkeys(["GROK_XAI_API_BASE_URL", "GROK_CLI_CHAT_PROXY_BASE_URL"], f"{url}/v1")
        os.environ.update(addresses, XAI_API_KEY="dummy")

    def is_side_request(self, request):
        """It names and sums up its conversations through requests that offer tools too."""
        return request.tools == ["session_title"] or "recap" in json.dumps(request.body["messages"][-1])[:2000]

    def shell(self, command):
        background = {"background": True} if command.endswith("&") else {}  # it refuses the operator
        return Call(
            "run_terminal_command", {"command": command.removesuffix("&"), "description": "A step", **background}
        )

    def write(self, name, text):
        return Call("write", {"file_path": str(name), "content": text})

    def read(self, path):
        return Call("read_file", {"target_file": str(path)})


class Dcode(Agent):
    """A host, and no worker."""

    def set_up(self, home, url):
        need("dcode")
        switches = {
            "NO_UPDATE_CHECK": 1,
            "AUTO_UPDATE": 0,
            "OFFLINE": 1,
            "PRICES_AUTO_UPDATE": 0,
            "OLLAMA_DISCOVERY": 0,
        }
        switches["RIPGREP_INSTALLER"] = "system"
        os.environ.update({f"DEEPAGENTS_CODE_{name}": str(value) for name, value in switches.items()})
        os.environ.update(ANTHROPIC_BASE_URL=url, ANTHROPIC_API_KEY="dummy")

    def shell(self, command):
        return Call("execute", {"command": command})

    def write(self, name, text):
        return Call("write_file", {"file_path": str(name), "content": text})


class DeepAgents(Dcode):
    """The library under dcode, as omc's own worker."""

    name = "deepagents"

    def set_up(self, home, url):
        if not find_spec("deepagents"):
            missing("The deepagents extra")
        os.environ.update(ANTHROPIC_BASE_URL=url, ANTHROPIC_API_KEY="dummy")


DCODE, DEEP = Dcode(), DeepAgents()
ACP_AGENTS = {"gemini-acp": Gemini(), "opencode-acp": OpenCode(), "grok": Grok()}
ACP_WORKERS = {
    "gemini-acp": {"command": ["gemini", "--acp", "--model=flash"], "protocol": "acp"},
    "opencode-acp": {"command": ["opencode", "acp"], "protocol": "acp"},
}
AGENTS = {agent.name: agent for agent in (Claude(), Codex(), Gemini(), OpenCode())}


def agent_of(request):
    return next(agent for agent in AGENTS.values() if request.path.endswith(agent.path))


def role_of(request):
    """Whichever API the request came by."""
    openings = real_claude.OPENINGS.items()
    return next(
        (role for role, text in openings if json.dumps(text.strip(), ensure_ascii=False)[1:-1] in request.text), ""
    )
