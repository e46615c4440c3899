"""What each protocol is sent, and what the official SDK rebuilds from its reply. One proxy serves all of these."""

import asyncio
import json
import os
import random
import threading
from contextlib import ExitStack
from types import SimpleNamespace
from unittest import mock

import pytest
from gateway_rig import CLAUDE_MODEL, KINDS, LOGIN, Proxy, providers, request, user
from support import World, scratch_environment
from upstreams import Raw, Turn, refusal

from omc.gateway.history import repair_for_claude
from omc.gateway.reply import assemble
from omc.gateway.upstream import Call
from omc.models.providers import Provider, Target

each_provider = pytest.mark.parametrize("name", KINDS)
THINKING = {"thinking": {"type": "adaptive"}}
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "iVBORw0KGgo="}}
LONG_NAME = "mcp__plugin_some-long-plugin-name_some-long-server-name__and_a_tool_name"


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    import anthropic

    with ExitStack() as stack:
        with mock.patch.dict(os.environ, scratch_environment(tmp_path_factory.mktemp("home")), clear=True):
            world = World(tmp_path_factory.mktemp("world"))
            servers, proxy = stack.enter_context(providers(world)), Proxy(world)
            stack.callback(proxy.stop)
            client = anthropic.Anthropic(base_url=proxy.url, api_key=LOGIN, max_retries=0)

        def ask(model, **fields):
            with client.messages.stream(**request(model, **fields)) as stream:
                return stream.get_final_message()

        yield SimpleNamespace(servers=servers, proxy=proxy, client=client, ask=ask)


def said(message):
    return {"role": "assistant", "content": [block.to_dict(exclude_none=True) for block in message.content]}


def results(message, content="ok"):
    calls = [block for block in message.content if block.type == "tool_use"]
    return user(*({"type": "tool_result", "tool_use_id": call.id, "content": content} for call in calls))


def meaning(content):
    return (
        "".join(block.get("thinking", "") for block in content),
        "".join(block.get("text", "") for block in content),
        [(block["name"], block["input"]) for block in content if block["type"] == "tool_use"],
    )


@each_provider
def test_the_sdk_rebuilds_thinking_text_parallel_calls_and_usage(rig, name):
    calls = [("Bash", {"command": 'echo "日本語 🙂"\n'}), ("Bash", {"command": "ls", "n": [1, {}]}), ("Bash", {})]
    rig.servers[name].script += [Turn("Héllo\u2028 🙂", "Let me see.", calls, usage=(80_000, 60_000, 70))] * 2
    streamed = rig.ask(f"{name}/m1", **THINKING)
    for message in (streamed, rig.client.messages.create(**request(f"{name}/m1", **THINKING))):
        assert meaning(said(message)["content"]) == ("Let me see.", "Héllo\u2028 🙂", calls)
        assert (message.model, message.stop_reason) == (f"{name}/m1", "tool_use")
        usage = message.usage
        assert (usage.input_tokens, usage.cache_read_input_tokens, usage.output_tokens) == (20_000, 60_000, 70)


@each_provider
def test_a_stream_may_be_split_at_any_byte(name):
    async def read(chunks):
        chunks = iter(chunks)
        response = SimpleNamespace(status=200, content_type="text/event-stream")
        response.content = SimpleNamespace(readany=lambda: asyncio.sleep(0, next(chunks, b"")))
        session = SimpleNamespace(post=lambda *_, **__: asyncio.sleep(0, response))
        call = Call(session, Target(Provider(name, server.url, server.protocol), "m1"), None, request())
        events = await call.begin(None)
        while not call.reply.ended:
            events += await call.more()
        return meaning(assemble(events)["content"])

    def words():
        return "".join(chance.choices(["a", " ", "\n\n", "\r\n", '"', "\\", "é", "語", "🙂", "data: ", "\u2028"], k=9))

    with KINDS[name]("") as server:
        for seed in range(60):
            chance = random.Random(seed)
            turn = Turn(words(), words(), [("Bash", {words(): words()}) for _ in range(chance.randrange(4))])
            data = server.stream(turn, "m1").replace(b"\n", chance.choice([b"\n", b"\r\n", b"\r"]))
            cuts = range(1, len(data)) if seed < 2 else sorted(chance.sample(range(1, len(data)), chance.randrange(40)))
            chunks = [data[start:end] for start, end in zip([0, *cuts], [*cuts, len(data)], strict=True)]
            assert asyncio.run(read(chunks)) == (turn.thinking, turn.text, turn.calls), seed


SPELLINGS = {
    "CR": lambda stream: stream.replace(b"\n", b"\r"),
    "BOM": lambda stream: b"\xef\xbb\xbf" + stream[stream.index(b"data:") :],
    "several lines": lambda stream: stream.replace(b"data: {", b"data:{\n: a comment\ndata\nid: 7\ndata: "),
    "empty events": lambda stream: stream.replace(b"\n\n", b"\n\ndata:\ndata:\n\nretry: 5\n\n"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_of_an_event_stream_is_read(rig, spelling):
    compat, claude = rig.servers["compat"], rig.servers["claude"]
    stream = SPELLINGS[spelling](claude.stream(Turn("Hello there"), "m2"))
    compat.script.append(Raw([stream]))
    claude.script.append(Raw([stream]))
    message = rig.ask("compat/m1")
    assert (message.model, message.content[0].text, message.usage.input_tokens) == ("compat/m2", "Hello there", 1000)
    with rig.proxy.post(request(stream=True)) as response:
        assert response.read() == stream


def test_a_history_passes_through_every_provider_twice_and_each_gets_its_own_back(rig):
    messages = [user("Go")]
    for name in ["claude", *KINDS, *KINDS, "claude"]:
        thought = "" if name == "claude" else f"thought of {name}"
        rig.servers[name].script.append(Turn("", thought, [("Bash", {"by": name}), ("Bash", {})]))
        message = rig.ask(CLAUDE_MODEL if name == "claude" else f"{name}/m1", messages=messages, **THINKING)
        messages += [said(message), results(message)]
    for name, server in rig.servers.items():
        last = server.seen[-1].text
        assert [other for other in KINDS if f"thought of {other}" in last] == [name] * (name != "claude")
        assert "omc|" not in last
    for name in ("claude", "compat", "responses", "gemini"):
        assert list(rig.servers[name].signed)[-2] in rig.servers[name].seen[-1].text
    assert rig.servers["compat"].seen[-1].text.count('"functions.Bash:0"') == 2
    assert rig.servers["chat"].seen[-1].text.count('"functions.call:1"') == 2


def test_claude_with_a_thinking_budget_takes_over_a_tool_call(rig):
    rig.servers["chat"].script.append(Turn("", "Hm.", [("Bash", {})]))
    message = rig.ask("chat/m1")
    messages = [user("Go"), said(message), results(message)]
    answer = rig.ask(CLAUDE_MODEL, messages=messages, thinking={"type": "enabled", "budget_tokens": 2000})
    assert answer.content[0].text == "Done."


def test_a_history_from_a_provider_that_was_used_without_omc_is_repaired_for_anthropic_alone(rig):
    call = {"type": "tool_use", "id": "functions.Bash:0", "name": "Bash", "input": {}}
    turn = {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm.", "signature": ""}, call]}
    body = request(messages=[user("Go"), turn, user({"type": "tool_result", "tool_use_id": call["id"]})])
    assert not repair_for_claude(body, is_anthropic=False)
    assert repair_for_claude(body, is_anthropic=True)
    rig.servers["claude"].check(body)


def test_passthrough_changes_no_byte_either_way(rig):
    claude = rig.servers["claude"]
    reply = claude.stream(Turn("Hi 語", ""), CLAUDE_MODEL).replace(b"\n", b"\r\n")
    claude.script.append(
        Raw([reply[:99], reply[99:]], headers={"Content-Type": "text/event-stream", "request_id": "r"})
    )
    body = json.dumps(request(stream=True, messages=[user("語 omc|")], unheard_of=1.50), indent=3).encode()
    with rig.proxy.post(body, "/v1/messages?beta=true", **{"anthropic-beta": "a,b"}) as response:
        assert (response.read(), response.headers["request-id"]) == (reply, "r")
    seen = claude.seen[-1]
    assert (seen.raw, seen.path, seen.headers["anthropic-beta"]) == (body, "/v1/messages?beta=true", "a,b")
    claude.script.append(limited := refusal(429, "Slow down.", retry_after="7"))
    with rig.proxy.post(body) as response:
        assert (response.status, response.read(), response.headers["retry-after"]) == (429, limited.chunks[0], "7")


@each_provider
def test_an_image_in_a_tool_result_reaches_the_model_as_an_image(rig, name):
    rig.servers[name].script.append(Turn(calls=[("Bash", {}), ("Bash", {})]))
    message = rig.ask(f"{name}/m1")
    rig.ask(f"{name}/m1", messages=[user("Look"), said(message), results(message, [IMAGE])])
    form = json.dumps(IMAGE) if name == "compat" else 'url": "data:image/png;base64,iVBORw0KGgo="'
    assert rig.servers[name].seen[-1].text.count(form) == 2


@each_provider
def test_providers_see_a_stable_prefix_and_nothing_of_the_user(rig, name):
    marked = {"type": "text", "cache_control": {"type": "ephemeral", "ttl": "1h"}}
    for number in range(2):
        system = [{"type": "text", "text": f"x-anthropic-billing-header: cch={number};"}, marked | {"text": "Be good."}]
        messages = [user(*(marked | {"text": text} for text in ("a", "b", "", "c", "d", " ")))]
        rig.ask(f"{name}/m1", system=system, messages=messages, metadata={"user_id": "device-17"})
    first, second = rig.servers[name].seen[-2:]
    assert first.raw == second.raw and "Be good." in first.text and "device-17" not in first.text
    assert first.text.count("cache_control") == 4 * (name == "compat")


@each_provider
def test_structured_output_and_a_forced_tool_with_a_long_name(rig, name):
    server, schema = rig.servers[name], {"type": "object", "properties": {"title": {"type": "string"}}}
    rig.ask(f"{name}/m1", output_config={"format": {"type": "json_schema", "schema": schema}})
    assert f'"schema": {json.dumps(schema)}' in server.seen[-1].text

    def obey(seen):
        choice = seen.body["tool_choice"]
        return Turn(calls=[(choice.get("function", choice)["name"], {})])

    server.script.append(obey)
    tools, choice = [{"name": LONG_NAME, "input_schema": schema}], {"type": "tool", "name": LONG_NAME}
    assert rig.ask(f"{name}/m1", tools=tools, tool_choice=choice).content[-1].name == LONG_NAME


@each_provider
def test_arguments_that_are_not_json_never_look_like_a_good_call(rig, name):
    broken = [("Bash", '{"command": "rm -rf /tmp/x')]
    rig.servers[name].script += [Turn("So", calls=broken, cut_off=True), Turn(calls=broken)]
    cut, wrong = rig.ask(f"{name}/m1"), rig.ask(f"{name}/m1")
    assert (cut.stop_reason, meaning(said(cut)["content"])) == ("max_tokens", ("", "So", []))
    assert wrong.content[-1].input == {"invalid_json": broken[0][1]}


@pytest.mark.parametrize("name", [*KINDS, "claude"])
def test_a_stream_that_breaks_ends_in_an_error_and_a_hang_up_reaches_the_provider(rig, name):
    import anthropic

    server, model = rig.servers[name], CLAUDE_MODEL if name == "claude" else f"{name}/m1"
    whole, hung_up = server.stream(Turn("word " * 50), model), threading.Event()
    half = whole[: len(whole) // 2]
    server.script += [Raw([half]), Raw([half, hung_up])]
    with pytest.raises(anthropic.APIStatusError, match="failed half way"):
        rig.ask(model)
    with rig.proxy.post(request(model, stream=True)) as response:
        assert response.readline() == b"event: message_start\n"
    assert hung_up.wait(30)


@pytest.mark.parametrize(
    "words", ["This model's maximum context length is 8192 tokens.", "Prompt too long", "Prompt exceeds max length"]
)
def test_a_full_context_is_told_in_the_words_that_make_claude_code_compact(rig, words):
    rig.servers["chat"].script.append(refusal(400, words))
    with rig.proxy.post(request("chat/m1")) as response:
        assert response.status == 400 and "prompt is too long" in json.load(response)["error"]["message"]


@pytest.mark.parametrize(
    ("why", "told"), [(b"reasoning_deadline_exceeded", "max_tokens"), (b"content_filter", "refusal")]
)
def test_an_incomplete_response_never_looks_like_a_finished_turn(rig, why, told):
    server = rig.servers["responses"]
    server.script.append(Raw([server.stream(Turn("So", cut_off=True), "m1").replace(b"max_output_tokens", why)]))
    assert rig.ask("responses/m1").stop_reason == told


def test_a_call_that_a_full_context_cut_short_is_not_made(rig):
    server = rig.servers["compat"]
    cut = server.stream(Turn("So", calls=[("Bash", '{"command": "rm')], cut_off=True), "m1")
    server.script.append(Raw([cut.replace(b"max_tokens", b"model_context_window_exceeded")]))
    assert meaning(said(rig.ask("compat/m1"))["content"]) == ("", "So", [])


@each_provider
def test_a_tools_schema_loses_the_keywords_that_providers_refuse_and_keeps_arguments_of_those_names(rig, name):
    def schema(text, number, mapping):
        fields = {"pattern": {"type": "string", **text}, "n": {"type": "array", "items": {"type": "number", **number}}}
        fields["either"] = {"anyOf": [{"type": "object", **mapping}, {"type": "string", **text}]}
        return {"properties": fields, "type": "object", "required": ["pattern"]}

    strict = schema({"pattern": r"^(?!__)[^\p{Cc}]+$"}, {"exclusiveMinimum": 0}, {"propertyNames": {"type": "string"}})
    assert rig.ask(f"{name}/m1", tools=[{"name": "Grep", "input_schema": strict}]).model == f"{name}/m1"
    assert json.dumps(schema({}, {}, {})) in rig.servers[name].seen[-1].text


def test_openai_gets_the_phase_of_its_messages_back_and_no_one_else_does(rig):
    server = rig.servers["responses"]
    server.script.append(Turn("I will look.", "Hm.", [("Bash", {})], phase="commentary"))
    first = rig.ask("responses/m1", **THINKING)
    history = [user("Hello"), said(first), results(first)]
    for model in ("responses/m1", "chat/m1", CLAUDE_MODEL):
        assert rig.ask(model, messages=history, **THINKING).model == model
    assert {"role": "assistant", "content": "I will look.", "phase": "commentary"} in server.seen[-1].body["input"]
    assert "commentary" not in rig.servers["chat"].seen[-1].text + rig.servers["claude"].seen[-1].text


def test_a_provider_is_told_which_agent_calls_and_through_what(rig):
    rig.proxy.post(request("compat/m1"), **{"User-Agent": "claude-cli/2.1.358 (external, cli)"}).close()
    assert rig.servers["compat"].seen[-1].headers["user-agent"] == "claude-cli/2.1.358 (external, cli) oh-my-crew"


def test_tokens_are_counted_by_whoever_can_and_else_estimated(rig):
    def count(model):
        return rig.client.messages.count_tokens(model=model, messages=[user("word " * 800, IMAGE)]).input_tokens

    assert all(2500 < count(model) < 2700 for model in ("chat/m1", "compat/m1"))
    for number, name in enumerate(("claude", "compat"), 7):
        rig.servers[name].pages["/v1/messages/count_tokens"] = {"input_tokens": number}
    assert (count(CLAUDE_MODEL), count("compat/m1")) == (7, 8)


def test_a_web_search_goes_to_claude_if_the_provider_has_none(rig):
    assert rig.ask("chat/m1", tools=[{"type": "web_search_20250305", "name": "web_search"}]).model.startswith("claude")
    assert rig.ask("chat/m1").model == "chat/m1"


def test_only_the_holder_of_the_url_is_served_and_only_within_the_limit(rig):
    post, asked = rig.proxy.post, len(rig.servers["claude"].seen)
    assert post(request(), url=rig.proxy.url.rpartition("/")[0]).status == 401
    assert post(request(), Host="example.invalid").status == 403
    assert post(request(), Origin="https://example.invalid").status == 403
    assert post(b"{", **{"Content-Length": str(65 << 20)}).status == 413
    for body in (b"", b"[]", b"\xff", b'{"model": 3}', b'{"model": "chat/m1", "messages": [3]}'):
        assert post(body).status == 400
    assert len(rig.servers["claude"].seen) == asked
    assert rig.proxy.answerer(messages=[user("x" * (33 << 20))]) == CLAUDE_MODEL
    rig.servers["claude"].seen.pop()
