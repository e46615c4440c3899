"""Which models a cost limit can be kept for, and what the gateway counts towards it."""

import pytest

from omc.agents.fallback import total_cost
from omc.agents.workers import find_worker
from omc.agents.workers.claude_gateway import true_cost
from omc.config.schema import Config
from omc.gateway.budget import Budget
from omc.models.spending import Spend, Tokens, record

OWN = {"protocol": "openai-chat", "baseUrl": "http://127.0.0.1:1", "prices": {"free": {"input": 0, "output": 0}}}


def spend(cost, model="m1", id="id"):
    return Spend(id, "gateway", "own", model, Tokens(1), cost, conversation="c")


@pytest.mark.parametrize(
    ("model", "has_price"),
    [
        ("sonnet", True),
        ("openai/gpt-4o", True),
        ("or", True),
        ("ollama/qwen3:8b", True),
        ("own/free", True),
        ("openai/nonesuch", False),
        ("ollama/gpt-oss:120b-cloud", False),
        ("own/other", False),
        ("kimi", False),
        ("nonesuch", False),
    ],
)
def test_models_with_a_price(home, model, has_price):
    assert find_worker("claude", Config(providers={"own": OWN}), home).has_price(model) == has_price


@pytest.mark.parametrize(
    ("needs_costs", "is_whole_reply", "is_refused"), [(True, True, True), (True, False, False), (False, True, False)]
)
def test_only_a_whole_reply_of_unknown_cost_ends_a_turn_under_the_users_limit(needs_costs, is_whole_reply, is_refused):
    budget = Budget(1, needs_costs)
    budget.count(spend(None), is_whole_reply)
    assert bool(budget.refusal) == is_refused


def test_a_reply_that_broke_off_does_not_hide_the_cost_of_the_others(home):
    record(spend(0.25, id="whole"))
    record(spend(None, id="broken"))
    assert true_cost(9, "c", 0) == 0.25
    record(spend(None, "unpriced"))
    assert true_cost(9, "c", 0) is None


@pytest.mark.parametrize(
    ("costs", "without_limit", "with_limit"), [([1, 2], 3, 3), ([None, 2], None, 2), ([None], None, None)]
)
def test_a_turn_that_was_cut_off_does_not_hide_the_next_one_from_a_limit(costs, without_limit, with_limit):
    assert (total_cost(costs, False), total_cost(costs, True)) == (without_limit, with_limit)
