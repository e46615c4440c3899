"""A flag that cannot take effect beside the rest of the command line is refused by name."""

import pytest


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("auth login openrouter --key --browser", "--key"),
        ("auth login openai --key --subscription", "--key"),
        ("auth login codex --browser", "--browser"),
        ("auth login openai --subscription --json", "--json"),
        ("auth logout openai --subscription --json", "--json"),
        ("config --json set maxIterations 3", "--json"),
        ("config --json path", "--json"),
        ("notify --json clear", "--json"),
    ],
)
def test_it_is_refused_and_nothing_is_written(world, command, named):
    ended = world.omc(*command.split())
    assert ended.code == 2 and f"would not use {named}" in ended.err
    assert not (world.root / ".omc").exists()


def test_json_before_a_subcommand_that_has_it_is_used(world):
    assert world.omc("proxy", "--json", "sessions").json == []
    assert world.omc("notify", "--json", "retry", "--json").json == []
