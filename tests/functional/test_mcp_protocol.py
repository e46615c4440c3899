"""The MCP server's own protocol code: versions, errors, concurrent and cancelled calls, and its quick start."""

import json
import signal
import subprocess
import sys

import pytest
from mcp_client import served
from mcp_lines import LineClient
from mcp_types import PROTOCOL_VERSION_META_KEY
from mcp_types.methods import validate_server_result
from support import is_alive, pid_in, wait_for

from omc.mcp import protocol


def stating(version):
    return {"_meta": {PROTOCOL_VERSION_META_KEY: version}}


def test_each_version_gets_results_that_fit_its_schema(world):
    world.commit()
    with LineClient(world) as client:

        def result(version, method, **params):
            found = client.ask(method, **params)["result"]
            validate_server_result(method, version, found)
            return found

        for version in protocol.HANDSHAKE_VERSIONS:
            assert result(version, "initialize", protocolVersion=version)["protocolVersion"] == version
            client.send(method="notifications/initialized")
            assert result(version, "ping") == {}
            assert len(result(version, "tools/list")["tools"]) > 40
            assert result(version, "tools/call", name="TaskList")["isError"] is False
        assert client.ask("initialize", protocolVersion="2099-01-01")["result"]["protocolVersion"] == version

        for version in protocol.STATELESS_VERSIONS:
            assert version in result(version, "server/discover", **stating(version))["supportedVersions"]
            assert len(result(version, "tools/list", **stating(version))["tools"]) > 40
            assert result(version, "tools/call", name="TaskList", **stating(version))["resultType"] == "complete"
        refusal = client.ask("server/discover", **stating("2099-01-01"))["error"]
        assert (refusal["code"], refusal["data"]) == (-32022, {"supported": [version], "requested": "2099-01-01"})


def test_the_official_client_can_begin_with_a_handshake_too(world):
    world.commit()
    with served(world, mode="legacy") as tools:
        assert tools.listed()["TaskList"].annotations.read_only_hint
        assert "Größe" in tools("TaskCreate", subject="Größe")


def test_a_bad_message_gets_its_error_and_the_server_goes_on(world):
    world.commit()
    bad = {
        b"{not json": (None, -32700),
        b"[" * 100_000: (None, -32700),
        b'[{"id": 1, "method": "ping"}]': (None, -32600),
        b'{"id": true, "method": "ping"}': (None, -32600),
        b'{"id": 0}': (0, -32600),
        b'{"id": "a", "method": "ping", "params": [1]}': ("a", -32600),
        b'{"id": "b", "method": "resources/list"}': ("b", -32601),
        b'{"id": "c", "method": "tools/call"}': ("c", -32602),
        b'{"id": "d", "method": "tools/call", "params": {"name": "TaskList", "arguments": 1}}': ("d", -32602),
    }
    with LineClient(world) as client:
        for line, expected in bad.items():
            client.write(line)
            response = client.read()
            assert (response["id"], response["error"]["code"]) == expected
        client.write(b"\r")
        client.send(id=99, result={})
        client.send(method="notifications/unknown")
        client.send(method="notifications/cancelled", params={"requestId": ["nobody"]})
        assert "surrogate" in client.call("TaskCreate", subject="\ud83d")
        assert "subject" in client.call("TaskCreate")
    assert client.process.returncode == 0 and not (world.state / "hooks.log").exists()


@pytest.mark.long
@pytest.mark.parametrize("ending", ["cancelled", "closed", "interrupted"])
def test_a_waiting_call_holds_up_no_other_and_its_run_ends_with_it(world, ending):
    world.commit()
    world.script(explore=[{"run": f"echo $$ > {world.folder}/pid; exec sleep 300"}])
    with LineClient(world) as client:
        task = {"name": "task", "arguments": {"subagent_type": "explore", "prompt": "Look"}}
        client.send(id="waiting", method="tools/call", params=task)
        sleeper = pid_in(world.folder / "pid")
        assert client.call("TaskList") == "There are no tasks."
        if ending == "cancelled":
            client.send(method="notifications/cancelled", params={"requestId": "waiting"})
        elif ending == "closed":
            client.process.stdin.close()
        else:
            client.process.send_signal(signal.SIGINT)
        wait_for(lambda: not is_alive(sleeper))
        client.process.stdin.close()
        assert client.process.stdout.read() == b"", "a cancelled call is not answered"
    assert client.process.returncode == 0


def test_a_conversation_that_calls_no_tool_imports_none(world, host):
    world.commit()

    def start():
        argv = [sys.executable, "-X", "importtime", *host.hook_command[1:-1], "mcp"]
        with (world.folder / "imports").open("w+") as imports:
            with LineClient(world, argv, stderr=imports) as client:
                tools = client.ask("tools/list")["result"]["tools"]
                for event in ("PreToolUse", "PostToolUse"):
                    assert client.call("hook", hook_event_name=event, session_id="one", tool_name="Read") == "{}"
            imports.seek(0)
            return tools, {line.rpartition("|")[2].strip().split(".")[0] for line in imports.readlines()[1:]}

    built, _ = start()
    cached, packages = start()
    assert cached == built
    assert packages - sys.stdlib_module_names <= {"omc"} and "asyncio" not in packages

    (cache,) = world.state.glob("compiled/*.tools")
    cache.write_text(json.dumps({"stamps": {"an older omc": 1}, "tools": built[:1]}))
    assert start()[0] == built


def test_what_a_tool_or_its_child_prints_stays_out_of_the_protocol():
    server = """
import os
from omc.mcp.stdio import Connection
def handle(method, params):
    print("stray", flush=True)
    return {"child": os.system("echo stray; cat")}
Connection(handle).serve()
"""
    requests = "".join(json.dumps({"id": number, "method": "any"}) + "\n" for number in (1, 2))
    ended = subprocess.run([sys.executable, "-c", server], input=requests, capture_output=True, text=True)
    assert [json.loads(line)["id"] for line in ended.stdout.splitlines()] == [1, 2]
    assert ended.stderr == "stray\n" * 4
