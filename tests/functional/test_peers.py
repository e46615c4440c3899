"""What a user of an oh-my-* tool types, and the page that says what it is called here."""

import re
from pathlib import Path
from pkgutil import resolve_name

import click
import pytest
from fake_host import context_of
from support import REPOSITORY, write

import omc
from omc import cli
from omc.agents.roster import built_in_roster, canonical
from omc.cli import replacements
from omc.config.load import load
from omc.config.schema import Config
from omc.config.validate import unknown_keys
from omc.core.errors import UsageError
from omc.deep.wiring import Choices
from omc.hosts import keywords
from omc.hosts.hooks.mentions import AGENT
from omc.hosts.skill_files import skills
from omc.mcp.registry import all_tools
from omc.project.place import locate

PAGE = (REPOSITORY / "docs/peers.md").read_text()


def ours_in(page):
    """The code spans of the page, without those in its tables' first column."""
    return sorted(set(re.findall(r"`([^`]+)`", re.sub(r"(?m)^\|[^|]*", "", page))))


def is_a_command(words):
    command = cli.omc
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        if not (command := command.get_command(click.Context(command, resilient_parsing=True), words.pop(0))):
            return False
    if command.name == "team":
        command = command.commands["start"]
    options = {name for each in command.params for name in (*each.opts, *each.secondary_opts)} | {"--help"}
    # `omc cc` passes on whatever it does not know.
    return command.name == "cc" or {word for word in words if word.startswith("-")} <= options


def test_all_that_the_page_names_exists(world, monkeypatch):
    commands, tools, roles = {skill.name: skill for skill in skills([])}, all_tools(), built_in_roster(Config()).roles
    source = "".join(file.read_text() for file in Path(omc.__file__).parent.rglob("*.py"))
    monkeypatch.setenv("OMC_MODEL_OPUS", "other")
    assert load(locate(world.root)).config.models == {"opus": "other"}

    def exists(span):
        name, *words = re.findall(r"[^\s(),]+", span)
        if name == "omc":
            return words == ["help"] or is_a_command(words)
        if name.startswith("/"):
            skill = commands.get(name[1:])
            is_a_mode = name[1:] in keywords.COMMANDS
            return skill and all(keywords.FLAG.match(f"{w} 1") if is_a_mode else w in skill.hint for w in flags(words))
        if name in tools:
            return set(words) <= tools[name].arguments.model_fields.keys()
        if name.startswith("omc."):
            return resolve_name(name) and set(words) <= Choices.__annotations__.keys()
        if agent := AGENT.fullmatch(span):
            return span == "@plan" or canonical(agent[1] or agent[2]) in roles
        if name.isupper() or name.startswith("."):  # a variable or a folder
            return name == "OMC_MODEL_OPUS" or name in source
        if keywords.mode_of(span) or keywords.HINT.match(span):
            return True
        setting = None
        for part in reversed(name.split(".")):
            setting = {part: setting}
        return not words and not any(unknown_keys(Config, setting))

    def flags(words):
        return [word for word in words if word.startswith("--")]

    assert len(ours_in(PAGE)) > 200
    assert [span for span in ours_in(PAGE) if not exists(span)] == []
    assert not any(map(exists, ["omc nope", "omc run --nope", "/nope", "/ralph --nope", "recall(no)", "hud.no", "@no"]))


def test_each_signpost_stands_where_omc_has_nothing_and_names_what_it_has():
    typed = [(name.split(), advice) for name, advice in replacements.COMMANDS.items()]
    for options, commands, advice in replacements.OPTIONS:
        typed += [([*each.split(), option], advice) for each in commands.split(",") for option in options.split()]
    for words, advice in typed:
        assert not is_a_command([*words])
        with pytest.raises(UsageError, match=re.escape(advice)):
            cli.omc.main(words, "omc", standalone_mode=False)
        for named in re.findall(r"`omc ([^`]+)`", advice):
            assert is_a_command(named.split()), named


def test_a_peers_command_fails_with_its_replacement(world):
    refused = world.omc("install", "--no-tui", "--claude=max20")
    assert refused.code == 2 and "Use `omc setup`" in refused.err and "uninstall" not in refused.err
    assert "omc auth list" in world.omc("doctor", "--json", "--category=authentication")["error"]
    assert "No such option" in world.omc("doctor", "--nope").err
    assert "--evaluator" in world.omc("help", "run").out
    assert "No key was given" in world.omc("auth", "login", "minimax").err


@pytest.mark.slow
def test_setup_and_doctor_point_out_what_was_meant_for_a_peer(world, home):
    write(home, {".config/claude-omc/config.jsonc": '{"autopilot": {"execution": "team"}}'})
    assert "`omc import` converts them" in world.omc("setup", "--host", "claude").err
    world.omc("import", "--yes")
    checks = world.omc("doctor", "--json", env={"OMD_MODEL_OPUS": "other"})["checks"]
    told = [check["message"] for check in checks if check["check"] == "other tools"]
    assert told == ["omc does not read OMD_MODEL_OPUS. Set OMC_MODEL_OPUS."]


@pytest.mark.slow
def test_a_note_is_deleted_only_in_the_scope_that_is_named(world, home):
    world.commit({".omc/memory/notes/a.md": "The project's"})
    write(home, {".omc/memory/notes/a.md": "Mine"})
    assert world.omc("memory", "delete", "a", "--scope", "global").code == 0
    assert "no global note a" in world.omc("memory", "delete", "a", "--scope", "global").err
    assert world.omc("memory", "show", "a", "--json")["content"] == "The project's"


def test_a_peers_names_in_a_prompt_are_explained(world, host):
    world.configure(disabledAgents=["writer"])
    told = context_of(host.prompt("Ask @oracle, then use the Librarian agent and @document-writer."))
    assert told.endswith(": librarian is omc:document-specialist, oracle is omc:architect.")
    assert host.prompt("Upgrade @oracle/sdk in @explore.tsx, and mail me@oracle") == {}
    assert ".omc/plans/" in context_of(host.prompt('@plan "I want to refactor the login"'))


@pytest.mark.slow
def test_the_user_is_told_when_a_keyword_at_an_end_starts_nothing(world, host):
    assert host.prompt("the login page is broken ulw") == {
        "systemMessage": "omc: ulw was read as a mention, and started nothing. `ulw: TASK` starts it."
    }
    assert host.prompt("ulw is what, exactly?") == {}
