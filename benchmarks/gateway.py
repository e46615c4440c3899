"""The gateway's added time beside LiteLLM's proxy, and 200 streams at once. Takes the path of the `litellm` program."""

import asyncio
import json
import multiprocessing
import os
import socket
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack, suppress

import aiohttp
import psutil
from aiohttp import web
from rig import report, run_all, scratch_world

# isort: split
from gateway_rig import CLAUDE_MODEL, Proxy, user
from support import wait_for
from upstreams import Anthropic, Chat, Responses, Turn

EVENTS, STREAMS, ROUNDS, WARM_UP = 200, 200, 150, 5
MARK = b"#####"
TEXT = "#####word " * (EVENTS // 2)  # five characters to an event; LiteLLM refuses one that repeats
KINDS = {"passthrough": Anthropic, "anthropic": Anthropic, "openai-chat": Chat, "openai-responses": Responses}
IN_LITELLM = {"passthrough": f"anthropic/{CLAUDE_MODEL}", "openai-chat": "hosted_vllm/m1"}
# omc may add this share of what LiteLLM adds. Another provider's Messages misses a tenth on a slow machine.
SHARES = dict.fromkeys(KINDS, 10) | {"anthropic": 7}
LITELLM_KEY = "sk-benchmark-on-loopback-0123456789"


def body_for(model, mark):
    """About 200 KB: 20 tools, and 40 calls with their results."""
    line = 'def function(argument):\n    return {"key": argument}  # a comment\n'
    schema = {"type": "object", "properties": {"path": {"type": "string"}}}
    tools = [{"name": f"tool{n}", "description": line * 20, "input_schema": schema} for n in range(20)]
    messages = [user(f"mark={mark:05}")]
    for n in range(40):
        call = {"type": "tool_use", "id": f"toolu_{n}", "name": "tool1", "input": {"path": f"file{n}.py"}}
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": line * 52}
        messages += [{"role": "assistant", "content": [call]}, user(result)]
    fields = {"model": model, "max_tokens": 4000, "stream": True, "system": line * 160}
    return json.dumps(fields | {"tools": tools, "messages": messages}).encode()


def serve_upstream(listener):
    """Writes each event by itself. A marked request is held, half answered, until all of them are open."""
    frames, all_open = {}, asyncio.Barrier(STREAMS)
    for kind in set(KINDS.values()):
        with kind("") as server:
            data = server.stream(Turn(TEXT), CLAUDE_MODEL)
        frames[kind.path] = [frame + b"\n\n" for frame in data.split(b"\n\n")[:-1]]

    async def answer(request):
        mark = (await request.read()).partition(b"mark=")[2][:5]
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for place, frame in enumerate(frames[request.path]):
            if int(mark) and place == EVENTS // 2:
                await all_open.wait()
            await response.write(frame.replace(MARK, mark))
        return response

    app = web.Application()
    app.router.add_post("/{path:.*}", answer)
    web.run_app(app, sock=listener, print=None, backlog=1024)


async def ask(session, url, body):
    headers = {"Content-Type": "application/json", "x-api-key": LITELLM_KEY, "anthropic-version": "2023-06-01"}
    began = time.perf_counter()
    async with session.post(url, data=body, headers=headers) as response:
        data = await response.read()
    assert response.status == 200, data
    return time.perf_counter() - began, data


def text_in(data):
    events = [json.loads(line[6:]) for line in data.splitlines() if line.startswith(b"data: {")]
    assert events[-1]["type"] == "message_stop"
    return "".join(event["delta"].get("text", "") for event in events if event["type"] == "content_block_delta")


async def measure(upstream, proxy, litellm, its_pid):
    models = {name: CLAUDE_MODEL if name == "passthrough" else f"{name}/m1" for name in KINDS}
    ways = {("direct", name): (upstream + kind.path, body_for("m1", 0)) for name, kind in KINDS.items()}
    ways |= {("omc", name): (f"{proxy.url}/v1/messages", body_for(model, 0)) for name, model in models.items()}
    ways |= {("litellm", name): (f"{litellm}/v1/messages", body_for(name, 0)) for name in IN_LITELLM}
    times, cpu = defaultdict(list), defaultdict(list)
    processes = {
        "direct": psutil.Process(),
        "omc": psutil.Process(proxy.process.pid),
        "litellm": psutil.Process(its_pid),
    }

    def cpu_seconds(way):
        return sum(processes[way[0]].cpu_times()[:2])

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        for _ in range(WARM_UP + ROUNDS):
            for way, (url, body) in ways.items():
                before = cpu_seconds(way)
                seconds, data = await ask(session, url, body)
                assert way[0] == "direct" or text_in(data) == TEXT.replace("#", "0"), way
                times[way].append(seconds * 1000)
                await asyncio.sleep(0.05)  # both keep their books after the reply
                cpu[way].append((cpu_seconds(way) - before) * 1000)
        medians = {way: statistics.median(each[WARM_UP:]) for way, each in times.items()}
        added = {(who, name): median - medians["direct", name] for (who, name), median in medians.items()}
        print(f"A request of {len(body) // 1000} KB, {EVENTS} events, median of {ROUNDS}")
        for name in KINDS:
            peers = added["litellm", "openai-chat" if "openai" in name else "passthrough"]
            if name in IN_LITELLM:
                report(f"LiteLLM adds, {name}", f"{peers:.1f} ms")
            ours, share = added["omc", name], SHARES[name]
            report(f"omc adds, {name}", f"{ours:.1f} ms, 1/{peers / ours:.1f}", f"<= 1/{share}", ours <= peers / share)
        for who, name in (way for way in ways if way[0] != "direct"):
            report(f"CPU time of {who}, {name}, mean", f"{statistics.mean(cpu[who, name][WARM_UP:]):.1f} ms")

        bodies = {mark: body_for(list(models.values())[mark % 4], mark) for mark in range(1, STREAMS + 1)}
        asked = asyncio.gather(*(ask(session, f"{proxy.url}/v1/messages", body) for body in bodies.values()))
        peak = 0
        while not asked.done():
            peak = max(peak, processes["omc"].memory_info().rss / 1e6)
            await asyncio.sleep(0.005)
    whole = sum(
        text_in(data) == TEXT.replace("#####", f"{mark:05}")
        for mark, (_, data) in zip(bodies, await asked, strict=True)
    )
    report(f"Whole and unmixed, of {STREAMS} streams at once", str(whole), "all", whole == STREAMS)
    report("The proxy's peak memory meanwhile", f"{peak:.0f} MB", "< 100 MB", peak < 100)


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


def beside_litellm():
    with scratch_world() as world, ExitStack() as stack:
        listener = socket.create_server(("127.0.0.1", 0))
        upstream = f"http://127.0.0.1:{listener.getsockname()[1]}"
        serving = multiprocessing.get_context("fork").Process(target=serve_upstream, args=(listener,))
        serving.start()
        stack.callback(serving.terminate)
        protocols = [name for name in KINDS if name != "passthrough"]
        world.configure(providers={name: {"protocol": name, "baseUrl": upstream} for name in protocols})
        os.environ.update(ANTHROPIC_BASE_URL=upstream, LITELLM_LOCAL_MODEL_COST_MAP="True")
        os.environ.update(LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True", LITELLM_MASTER_KEY=LITELLM_KEY)
        listed = [
            {"model_name": name, "litellm_params": {"model": model, "api_base": upstream, "api_key": "dummy"}}
            for name, model in IN_LITELLM.items()
        ]
        world.write({"litellm.yaml": json.dumps({"model_list": listed})})
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        argv = [sys.argv[1], "--config=litellm.yaml", "--host=127.0.0.1", f"--port={port}"]
        litellm = stack.enter_context(subprocess.Popen(argv, cwd=world.root, stdout=subprocess.DEVNULL))
        stack.callback(litellm.terminate)
        proxy = Proxy(world)
        stack.callback(proxy.stop)
        wait_for(lambda: litellm.poll() is not None or is_listening(port), 300)
        asyncio.run(measure(upstream, proxy, f"http://127.0.0.1:{port}", litellm.pid))


if __name__ == "__main__":
    run_all(beside_litellm)
