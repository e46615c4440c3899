"""The quirks of single providers and models, streaming and not. One proxy serves all of these."""

import asyncio
import json
import os
from contextlib import ExitStack
from types import SimpleNamespace
from unittest import mock

import pytest
from gateway_rig import LOGIN, Proxy, request, user
from support import World, scratch_environment
from upstreams import Chat, Gemini, Mistral, OpenRouter, Raw, Responses, Tagged, Turn, Vendor, json_reply, sse

from omc.config.schema import Config
from omc.gateway import history
from omc.gateway.completion import complete
from omc.gateway.protocols import openai_chat
from omc.models.providers import Catalog, Provider, Target

THINKING = {"thinking": {"type": "adaptive"}}
FORCED = {"tool_choice": {"type": "tool", "name": "Bash"}}
OWN = {"hosted": Mistral, "tagged": Tagged, "router": OpenRouter, "chat": Chat}
VENDORS = ("deepseek", "zai", "minimax", "kimi", "aliyun", "ollama")
KEY = "a-key-for-the-scripted-providers"


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    with ExitStack() as stack:
        servers = {name: kind(KEY) for name, kind in (OWN | {"gemini": Gemini, "openai": Responses}).items()}
        servers |= {name: Vendor(KEY, name) for name in VENDORS}
        settings = {
            name: {"baseUrl": stack.enter_context(server).url, "apiKeyEnv": "THE_KEY"}
            | ({"protocol": server.protocol, "thinking": True} if name in OWN else {})
            for name, server in servers.items()
        }
        environment = scratch_environment(tmp_path_factory.mktemp("home")) | {"THE_KEY": KEY}
        with mock.patch.dict(os.environ, environment, clear=True):
            world = World(tmp_path_factory.mktemp("world"))
            world.configure(providers=settings, gateway={"fallbackToClaude": False})
            started = Proxy(world)
        stack.callback(started.stop)
        yield SimpleNamespace(url=started.url, servers=servers, world=world, environment=environment)


@pytest.fixture(scope="module")
def client(proxy):
    import anthropic

    return anthropic.Anthropic(base_url=proxy.url, api_key=LOGIN, max_retries=0, timeout=60)


@pytest.fixture(params=["streaming", "whole"])
def ask(request, client):
    def ask(model, **fields):
        body = messages_request(model, fields)
        if request.param == "whole":
            return client.messages.create(**body)
        with client.messages.stream(**body) as stream:
            return stream.get_final_message()

    return ask


def messages_request(model, fields):
    """The SDK's arguments. It passes `extra_body` on unchecked."""
    return request(model) | {"extra_body": fields}


def said(message):
    return {"role": "assistant", "content": [block.to_dict(exclude_none=True) for block in message.content]}


def content(message):
    return [(block.type, getattr(block, block.type, None)) for block in message.content]


def after_calls(message, *more):
    """The history in which the message's calls have their results."""
    calls = [block.id for block in message.content if block.type == "tool_use"]
    return [user("Go"), said(message), user(*({"type": "tool_result", "tool_use_id": id} for id in calls), *more)]


def failure_of(ask, model):
    import anthropic

    with pytest.raises(anthropic.APIStatusError) as raised:
        ask(model)
    return raised.value.body["error"]


@pytest.mark.parametrize("model", ["hosted/mistral-medium-latest", "tagged/m1", "router/m1"])
def test_thinking_is_told_from_the_answer_and_goes_back_as_it_came(proxy, ask, model):
    name = model.partition("/")[0]
    server, answer = proxy.servers[name], "Four. <think>Not this.</think>"
    server.script += [Turn(answer, "Hm, let me see."), Turn(answer, "Hm, let me see.", [("Bash", {"a": 1})] * 2)]
    assert content(ask(model, **THINKING)) == [("thinking", "Hm, let me see."), ("text", answer)]
    ask(model, messages=after_calls(ask(model, **THINKING), "A reminder."), **THINKING)
    parts = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "Hm, let me see."}]},
        {"type": "text", "text": answer},
    ]
    expected = {"hosted": parts, "tagged": f"<think>Hm, let me see.</think>\n\n{answer}", "router": answer}
    assert server.seen[-1].body["messages"][1]["content"] == expected[name]


def test_parts_of_every_shape_are_read_between_plain_strings(proxy, ask):
    pieces = [
        [{"type": "thinking", "thinking": "H"}, {"type": "reasoning", "summary": [{"text": "m."}]}],
        [{"type": "thinking", "thinking": [], "closed": True}, {"type": "text", "text": "F"}],
        "o",
        [{"type": "reference", "reference_ids": [1]}, "u"],
        [],
        {"type": "text", "text": "r."},
    ]
    choices = [*({"delta": {"content": piece}} for piece in pieces), {"finish_reason": "stop"}]
    proxy.servers["chat"].script.append(Raw([sse({"choices": [choice]} for choice in choices)]))
    assert content(ask("chat/m1")) == [("thinking", "Hm."), ("text", "Four.")]


@pytest.mark.parametrize("name", ["ollama", "openai"])
def test_think_tags_are_read_in_the_other_protocols_too(proxy, ask, name):
    proxy.servers[name].script.append(Turn("<think>Hm.</think>Four."))
    message = ask(f"{name}/m1")
    assert content(message) == [("thinking", "Hm."), ("text", "Four.")]
    assert ask(f"{name}/m1", messages=[user("Go"), said(message), user("More")]).stop_reason == "end_turn"


@pytest.mark.parametrize("model", ["mistral-large-latest", "mistralai/Devstral-Small-2", "open-mixtral-8x7b"])
def test_a_mistral_model_at_any_address_gets_ids_of_its_own_form(proxy, ask, model):
    ids = ["toolu_01AbCdEf", "toolu_01AbCdEg", "call_1", "Ab3dEf7h9"]
    calls = [{"type": "tool_use", "id": id, "name": "Bash", "input": {}} for id in ids]
    results = user(*({"type": "tool_result", "tool_use_id": id} for id in ids))
    ask(f"hosted/{model}", messages=[user("Go"), {"role": "assistant", "content": calls}, results])
    _, turn, *answers = proxy.servers["hosted"].seen[-1].body["messages"]
    sent = [call["id"] for call in turn["tool_calls"]]
    assert sent == [answer["tool_call_id"] for answer in answers] and sent[-1] == ids[-1]


@pytest.mark.parametrize(
    ("name", "turn"),
    [
        ("gemini", Turn(reason="function_call_filter: MALFORMED_FUNCTION_CALL")),
        ("gemini", Turn("I will look.", reason="MALFORMED_FUNCTION_CALL")),
        ("gemini", Turn("", "Hm.", reason="OTHER")),
        ("chat", Turn("Ha", reason="abort")),
        ("zai", Turn("Ha", reason="network_error")),
    ],
)
def test_a_reply_that_failed_is_an_error_that_names_the_reason_and_can_be_retried(proxy, ask, name, turn):
    proxy.servers[name].script.append(turn)
    error = failure_of(ask, f"{name}/m1")
    assert error["type"] == "api_error" and turn.reason in error["message"]
    assert content(ask(f"{name}/m1")) == [("text", "Done.")]


@pytest.mark.parametrize(
    ("name", "turn", "told"),
    [
        ("gemini", Turn(reason="content_filter: PROHIBITED_CONTENT"), "refusal"),
        ("zai", Turn("So", reason="sensitive"), "refusal"),
        ("hosted", Turn("So", reason="model_length"), "max_tokens"),
        ("chat", Turn("So", reason="unheard_of"), "end_turn"),
        ("chat", Turn(calls=[("Bash", {})], reason="unheard_of"), "tool_use"),
        ("chat", Turn(), "end_turn"),
    ],
)
def test_other_stop_reasons_become_anthropics(proxy, ask, name, turn, told):
    proxy.servers[name].script.append(turn)
    assert ask(f"{name}/m1").stop_reason == told


def wrapped(raw):
    return {"error": {"message": "Provider returned error", "code": 400, "metadata": {"raw": raw}}}


NO_BALANCE = {"base_resp": {"status_code": 1008, "status_msg": "insufficient balance"}}
BAD_CALL = {"choices": [{"finish_reason": "stop", "native_finish_reason": "MALFORMED_FUNCTION_CALL"}]}
LONG = {"error": {"message": "Some detail. " * 80, "code": "context_length_exceeded"}}


@pytest.mark.parametrize(
    ("name", "reply", "kind", "words"),
    [
        ("router", json_reply(wrapped("No such tool."), 400), "invalid_request_error", "No such tool."),
        ("router", json_reply(wrapped(json.dumps(LONG)), 400), "invalid_request_error", "prompt is too long"),
        ("router", Raw([sse([wrapped("maximum prompt length is 9")])]), "invalid_request_error", "prompt is too long"),
        ("router", Raw([sse([{"choices": [wrapped("No such tool.")]}])]), "invalid_request_error", "No such tool."),
        ("router", Raw([sse([BAD_CALL])]), "api_error", "MALFORMED_FUNCTION_CALL"),
        ("chat", json_reply(LONG, 400), "invalid_request_error", "prompt is too long"),
        ("chat", Turn(reason="model_context_window_exceeded"), "invalid_request_error", "prompt is too long"),
        ("minimax", json_reply(NO_BALANCE), "billing_error", "insufficient balance"),
        ("minimax", Raw([sse([NO_BALANCE])]), "billing_error", "insufficient balance"),
    ],
)
def test_an_error_shows_its_real_cause(proxy, ask, name, reply, kind, words):
    proxy.servers[name].script.append(reply)
    error = failure_of(ask, f"{name}/m1")
    assert error["type"] == kind and words in error["message"]
    assert ("prompt is too long" in error["message"]) == (words == "prompt is too long")


@pytest.fixture
def sent(proxy, client):
    def sent(model, **fields):
        """The body that the provider got, and accepted."""
        client.messages.create(**messages_request(model, fields))
        return proxy.servers[model.partition("/")[0]].seen[-1].body

    return sent


@pytest.mark.parametrize(
    ("model", "limit"),
    [
        ("aliyun/glm-5", 16_384),
        ("zai/glm-5", 131_072),
        ("aliyun/MiniMax-M2.5", 24_576),
        ("deepseek/deepseek-flash", 393_216),
        ("kimi/kimi-for-coding", 32_768),
        ("deepseek/unknown", 32_000),
        ("chat/deepseek-flash", 32_000),
    ],
)
def test_output_is_capped_by_model_and_host(sent, model, limit):
    assert [sent(model, max_tokens=asked)["max_tokens"] for asked in (500_000, 100)] == [limit, 100]


def test_the_users_output_limit_beats_the_table():
    catalog = Catalog(Config.model_validate({"providers": {"aliyun": {"maxOutputTokens": 20_000}}}))
    assert history.for_provider(request(max_tokens=64_000), catalog.get("g4"))["max_tokens"] == 20_000


@pytest.mark.parametrize(
    ("model", "on", "off"),
    [
        ("deepseek/deepseek-flash", "enabled", "disabled"),
        ("zai/glm-5.1", "enabled", "disabled"),
        ("zai/glm-5.4", "enabled", "enabled"),
        ("minimax/MiniMax-M3", "adaptive", "disabled"),
        ("minimax/MiniMax-M3.1-Flash", "adaptive", None),
        ("kimi/kimi-for-coding", "enabled", None),
        ("kimi/kimi-k2.7-code", "enabled", "enabled"),
        ("aliyun/qwen3.7-plus", "enabled", "disabled"),
        ("aliyun/qwen3-coder-plus", None, None),
        ("ollama/glm-5", None, None),
        ("chat/deepseek-flash", None, None),
    ],
)
def test_each_model_is_told_to_think_or_not_in_the_way_that_it_takes(sent, model, on, off):
    asked = [THINKING, {"thinking": {"type": "disabled"}}, {"temperature": 0}]
    assert [sent(model, **fields).get("thinking", {}).get("type") for fields in asked] == [on, off, off]


def test_a_model_that_always_thinks_thinks_least_when_asked_not_to(sent):
    assert [sent("zai/glm-5.4", **fields)["output_config"]["effort"] for fields in ({}, THINKING)] == ["low", "high"]


def test_thinking_gives_way_to_a_forced_tool_and_to_a_low_limit(sent):
    for fields in (FORCED, {"max_tokens": 512}):
        assert sent("deepseek/deepseek-flash", **THINKING, **fields)["thinking"] == {"type": "disabled"}


@pytest.mark.parametrize("model", ["kimi/kimi-k2.7-code", "kimi/kimi-for-coding", "ollama/m1"])
def test_a_model_that_cannot_be_forced_to_call_a_tool_is_asked_to(sent, model):
    body = sent(model, **FORCED)
    assert "tool_choice" not in body and "calling the tool Bash" in body["system"][-1]["text"]


def test_ollama_is_told_of_an_image_that_it_cannot_fetch(sent):
    image = {"type": "image", "source": {"type": "url", "url": "https://example.invalid/a.png"}}
    assert "image here is left out" in json.dumps(sent("ollama/m1", messages=[user(image)]))


def test_a_model_of_openai_without_reasoning_gets_no_effort(sent):
    assert sent("openai/gpt-4o", max_tokens=32_000, **THINKING)["max_output_tokens"] == 16_384


def test_a_single_question_leaves_thinking_to_the_model_and_asks_for_a_modest_output(proxy):
    with mock.patch.dict(os.environ, proxy.environment, clear=True):
        assert asyncio.run(complete("dr", "Why?", cwd=str(proxy.world.root))).text == "Done."
    body = proxy.servers["deepseek"].seen[-1].body
    assert (body["max_tokens"], "thinking" in body) == (32_000, False)


def test_a_vendor_is_known_by_its_address_under_any_name():
    def written(address, model):
        target = Target(Provider("mine", address, "openai-chat", thinking=True), model)
        return openai_chat.write(history.for_provider(request(max_tokens=64_000), target), target)

    deepseek = written("https://api.deepseek.com", "deepseek-flash")
    assert (deepseek["thinking"], deepseek["max_tokens"]) == ({"type": "disabled"}, 64_000)
    assert written("https://api.mistral.ai/v1", "zai-glm-5-3")["stream_options"] is None


def test_the_aliases_of_deprecated_models_lead_to_present_ones():
    catalog = Catalog(Config())
    meant = [str(catalog.get(alias)) for alias in ("qc", "qn", "g4")]
    assert meant == ["aliyun/qwen3.7-plus", "aliyun/qwen3.6-plus", "aliyun/glm-5"]
    deprecated = {"qwen3-coder-plus", "qwen3-coder-next", "glm-4.7", "MiniMax-M2.7", "MiniMax-M2.5"}
    assert not deprecated & {target.model for target in catalog.listed()}
    assert str(catalog.get("minimax/MiniMax-M2.7")) == "minimax/MiniMax-M2.7"
