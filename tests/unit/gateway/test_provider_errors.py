"""Which errors are a full context, and what status an error inside a stream gets."""

import json

import pytest

from omc.gateway.provider_errors import failure_from, is_full_context

VLLM = (
    "'max_tokens' or 'max_completion_tokens' is too large: 32000. This model's maximum context length is {} tokens "
    "and your request has {} input tokens"
)
FULL = [
    "This model's maximum prompt length is 131072 but the request contains 140000 tokens.",
    "Please reduce the length of the messages or completion.",
    "prompt token count of 140000 exceeds the limit of 128000",
    "The decoder prompt (length 140000) is longer than the maximum model length of 131072.",
    "Input length 140000 exceeds the maximum allowed input length of 131040 tokens.",
    "Requested input length 600010 exceeds maximum input length 131071",
    "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).",
    "Your input exceeds the context window of this model.",
    "Input is too long for requested model.",
    "Invalid request: Your request exceeded model token limit: 262144",
    "Range of input length should be [1, 258048]",
    "the request exceeds the available context size, try increasing it",
    "Prompt contains 140000 tokens, too large for model with 131072 maximum context length",
    "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096",
    "This model's maximum context length is 8192 tokens. Reduce the prompt or max_tokens.",
    VLLM.format(131_072, 110_000),
]
NOT_FULL = [
    "max_tokens is too large: 32000. This model supports at most 16384 completion tokens.",
    "`max_tokens` must be less than or equal to `8192`, the maximum value is less than the `context_window`",
    "max_completion_tokens 32000 exceeds the limit of 16384",
    "max_tokens (32000) is longer than the maximum model length (8192)",
    "The output token limit of this model is 8192",
    "Range of max_tokens should be [1, 16384]",
    "Request too large on tokens per minute (TPM): Limit 6000. Please reduce the length of the messages.",
    "Rate limit reached: token limit exceeded",
    "Too many tokens, please wait before trying again.",
    "You have reached your daily token limit",
    "The number of tools, 140, exceeds the limit of 128",
    VLLM.format(32_768, 900),
]


def forms(message):
    error = {"error": {"message": message}}
    yield from (message, error, [error], {"error": message}, {"object": "error", "message": message})
    for raw in (message, json.dumps(error), json.dumps([error]), error):
        yield {"error": {"message": "Provider returned error", "code": 400, "metadata": {"raw": raw}}}


@pytest.mark.parametrize("message", FULL + NOT_FULL)
def test_a_message_is_shown_and_classed_alike_in_every_form(message):
    for body in forms(message):
        failure = failure_from(body, 400)
        assert str(failure).endswith(message)
        assert is_full_context(failure) == (message in FULL)


def test_a_code_alone_says_that_the_context_is_full():
    error = {"error": {"message": "Bad request", "code": "context_length_exceeded"}}
    wrapped = {"error": {"message": "Provider returned error", "metadata": {"raw": json.dumps(error)}}}
    assert is_full_context(failure_from(error, 400)) and is_full_context(failure_from(wrapped, 400))
    assert not is_full_context(failure_from(error, 429))


@pytest.mark.parametrize(
    ("event", "status"),
    [
        ({"error": {"code": 429, "message": "Slow down"}}, 429),
        ({"error": {"type": "overloaded_error", "message": "Busy"}}, 529),
        ({"base_resp": {"status_code": 1008, "status_msg": "insufficient balance"}}, 402),
        ({"base_resp": {"status_code": 1039, "status_msg": "token limit"}}, 429),
        ({"error": {"code": 3230, "message": "No", "metadata": None}}, 502),
    ],
)
def test_an_error_without_a_status_takes_the_one_that_it_names(event, status):
    failure = failure_from(event)
    assert (failure.status, is_full_context(failure)) == (status, False)
