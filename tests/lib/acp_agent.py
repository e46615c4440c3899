"""A small ACP agent on the official SDK, which plays a script. Usage: python acp_agent.py SCRIPT

The script has a list of steps for each role. A step is the name of one of `Agent`'s `do_` methods, and its
arguments. Its last message is the outcome of each step as JSON, unless a step says something else.
"""

import asyncio
import json
import os
import subprocess
import sys
import uuid
from pathlib import Path

from acp import RequestError, run_agent, schema

OPTIONS = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")]
SESSIONS = Path.home() / ".scripted-sessions"


class Agent:
    def __init__(self, script):
        self.script, self.values = script, {"model": "small", "effort": "low"}
        self.cancelled = asyncio.Event()

    def on_connect(self, client):
        self.client = client

    async def initialize(self, **_):
        abilities = schema.AgentCapabilities(load_session=self.script.get("resumes", True))
        login = schema.AuthMethodAgent(id="cursor_login", name="Log in")
        return schema.InitializeResponse(protocol_version=1, agent_capabilities=abilities, auth_methods=[login])

    async def authenticate(self, **_):
        self.script["needs login"] = False

    async def new_session(self, mcp_servers, **_):
        if self.script.get("needs login"):
            raise RequestError.auth_required()
        self.id, self.history, self.servers = self.script.get("id", uuid.uuid4().hex), [], mcp_servers
        return schema.NewSessionResponse(session_id=self.id, config_options=self.options())

    async def load_session(self, session_id, **_):
        if not (SESSIONS / session_id).exists():
            raise RequestError.session_not_found(session_id)
        self.id, self.history = session_id, json.loads((SESSIONS / session_id).read_text())
        await self.do_say("Replayed")
        return schema.LoadSessionResponse(config_options=self.options())

    def options(self):
        offered = {"model": ("model", ["small", "large"]), "effort": ("thought_level", ["low", "high"])}
        return [
            schema.SessionConfigOptionSelect(
                type="select",
                id=name,
                name=name,
                category=category,
                current_value=self.values[name],
                options=[{"value": value, "name": value.title()} for value in values],
            )
            for name, (category, values) in offered.items()
        ]

    async def set_config_option(self, config_id, value, **_):
        if value not in ("small", "large", "low", "high"):
            raise RequestError.invalid_params()
        self.values[config_id] = value
        return schema.SetSessionConfigOptionResponse(config_options=self.options())

    async def prompt(self, prompt, **_):
        self.history.append(prompt[0].text)
        steps = self.script.get(os.environ["OMC_ROLE"], [["say", {"verdict": "approve"}]])
        outcomes = []
        for name, *arguments in steps:
            if name == "fail":
                raise RequestError(*arguments)
            if name == "stop":
                return schema.PromptResponse(stop_reason=arguments[0])
            try:
                outcomes.append(await getattr(self, f"do_{name}")(*arguments))
            except (RequestError, OSError):
                outcomes.append("failed")
        if steps[-1][0] == "say":
            self.history.append(str(steps[-1][1]))
        else:
            await self.do_say(outcomes)
        SESSIONS.mkdir(exist_ok=True)
        (SESSIONS / self.id).write_text(json.dumps(self.history, ensure_ascii=False))
        return schema.PromptResponse(stop_reason="end_turn")

    async def cancel(self, **_):
        self.cancelled.set()

    async def update(self, update):
        await self.client.session_update(session_id=self.id, update=update)

    async def do_say(self, said):
        text = said if isinstance(said, str) else json.dumps(said)
        for half in (text[: len(text) // 2], text[len(text) // 2 :]):
            content = schema.TextContentBlock(type="text", text=half)
            await self.update(schema.AgentMessageChunk(session_update="agent_message_chunk", content=content))

    async def do_spend(self, dollars):
        """Reports tokens, and the cost of the whole conversation."""
        usage = schema.Usage(total_tokens=1100, input_tokens=1000, output_tokens=100, cached_read_tokens=300)
        await self.update(schema.SessionUpdateTokenUsage(session_update="token_usage", usage=usage))
        cost = schema.Cost(amount=dollars * (1 + len(self.history) // 2), currency="USD")
        await self.update(schema.UsageUpdate(session_update="usage_update", used=1, size=2, cost=cost))

    async def do_run(self, command, shell="/bin/sh"):
        """Runs a command itself, and does not ask."""
        call = {"tool_call_id": uuid.uuid4().hex, "title": command, "kind": "execute"}
        await self.update(schema.ToolCallStart(session_update="tool_call", **call))
        ran = subprocess.run([os.path.expandvars(shell), "-c", command], capture_output=True, text=True, input="")
        status = "failed" if ran.returncode else "completed"
        await self.update(schema.ToolCallProgress(session_update="tool_call_update", status=status, **call))
        return ran.stdout + ran.stderr

    async def do_ask(self, kind, arguments):
        call = schema.ToolCallUpdate(tool_call_id=uuid.uuid4().hex, title="A call", kind=kind, raw_input=arguments)
        answer = await self.client.request_permission(session_id=self.id, tool_call=call, options=OPTIONS)
        return getattr(answer.outcome, "option_id", "cancelled")

    async def do_read(self, path, line=None, limit=None):
        return (await self.client.read_text_file(session_id=self.id, path=path, line=line, limit=limit)).content

    async def do_write(self, path, content):
        await self.client.write_text_file(session_id=self.id, path=path, content=content)
        return "written"

    async def do_terminal(self, command, more=None, kills=False):
        made = await self.client.create_terminal(session_id=self.id, command=command, **(more or {}))
        terminal = {"session_id": self.id, "terminal_id": made.terminal_id}
        if kills:
            await self.client.kill_terminal(**terminal)
        ended = await self.client.wait_for_terminal_exit(**terminal)
        output = await self.client.terminal_output(**terminal)
        await self.client.release_terminal(**terminal)
        return [ended.signal or ended.exit_code, output.output]

    async def do_tell(self):
        return {**self.values, "heard": self.history, "servers": [each.name for each in getattr(self, "servers", ())]}

    async def do_print(self, text, times=1):
        """Writes to stdout, past the SDK. "ID" stands for the session's id."""
        os.set_blocking(1, True)
        for _ in range(times):
            os.write(1, text.replace('"ID"', json.dumps(self.id)).encode())

    async def do_exit(self, text):
        print(text, file=sys.stderr, flush=True)
        os._exit(3)

    async def do_wait_for_cancel(self):
        await self.cancelled.wait()

    async def do_hang(self):
        await asyncio.sleep(600)


def scripted(folder, **script):
    """Stores the script, and returns the settings of a worker that plays it."""
    folder.mkdir(exist_ok=True)
    (folder / "script.json").write_text(json.dumps(script))
    return {"command": [sys.executable, __file__, str(folder / "script.json")], "protocol": "acp"}


if __name__ == "__main__":
    asyncio.run(run_agent(Agent(json.loads(Path(sys.argv[1]).read_text()))))
