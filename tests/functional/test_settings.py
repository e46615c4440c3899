"""Config, trust, the roster and routing, through `omc config`, `omc trust` and `omc agents`."""

import json
import sqlite3

import pytest
from support import CHECK, FIX, REPOSITORY

PROJECT_FILE = ".omc/config.jsonc"


def agents(world, *args):
    return {role["name"]: role for role in world.omc("agents", "--json", *args).json}


def test_variables_beat_the_project_which_beats_the_user(world):
    world.configure(maxIterations=2, routing="budget", checkTimeout="1m30s")
    world.commit({PROJECT_FILE: '{"maxIterations": 3, "routing": "premium"}', "deep/file": ""})
    settings = world.omc("config", "--json", cwd="deep", env={"OMC_MAX_ITERATIONS": "4"})
    assert (settings["maxIterations"], settings["routing"], settings["checkTimeout"]) == (4, "premium", 90)


def test_a_config_as_people_save_it_reads_like_a_clean_one(world):
    world.commit({PROJECT_FILE: '\ufeff// ours\r\n{\r\n  /* few */ "checks": ["echo // ü",],\r\n}\r\n'})
    assert world.omc("config", "get", "checks").json == ["echo // ü"]


@pytest.mark.parametrize(
    ("content", "told"),
    [
        (
            '{"routing": "cheap"}',
            "routing should be 'premium', 'balanced', 'budget' or 'cheap-first', but is \"cheap\"",
        ),
        ('{"agents": {"executor": {"tier": 3}}}', "agents.executor.tier should be 'haiku', 'sonnet' or 'opus'"),
        ('{\n"a": 1\n"b": 2}', "line 3: not valid JSON"),
        ("[]", "the top level should be an object"),
        ("{}".encode("utf-16"), "is not UTF-8"),
        (b" " * 1_000_001, "over the limit"),
    ],
    ids=range(6),
)
def test_a_wrong_value_gives_the_file_the_key_and_what_is_allowed(world, content, told):
    world.commit({PROJECT_FILE: content})
    ended = world.omc("config")
    assert ended.code == 2
    assert str(world.root / PROJECT_FILE) in ended.err
    assert told in ended.err


def test_an_unknown_key_gives_a_warning_with_the_nearest_name(world):
    world.commit({PROJECT_FILE: '{"maxIteration": 3}'})
    ended = world.omc("config")
    assert ended.code == 0
    assert "unknown key maxIteration is ignored. Did you mean maxIterations?" in ended.err


def test_set_and_unset_keep_the_rest_of_the_file(world):
    original = '{\r\n  // Why we pay more\r\n  "routing": "premium", // really\r\n}\r\n'
    world.commit({PROJECT_FILE: original})
    assert world.omc("config", "set", "agents.executor.model", "my-model").code == 0
    assert world.omc("config", "set", "routing", "cheap").code == world.omc("config", "set", "rooting", "1").code == 2
    assert world.omc("config", "get", "agents.executor.model").out == "my-model\n"
    world.omc("config", "unset", "agents")
    assert (world.root / PROJECT_FILE).read_bytes() == original.encode()


def test_the_published_schema_is_the_generated_one(world):
    published = REPOSITORY / "docs/config.schema.json"
    assert world.omc("config", "schema").json == json.loads(published.read_text())


def test_a_projects_worker_waits_for_trust_which_lapses_when_it_changes(world):
    world.commit()
    agent = world.script(FIX)
    settings = {"worker": "theirs", "workers": {"theirs": {"command": agent.command}}}
    world.write({PROJECT_FILE: json.dumps(settings)})
    refused = world.run(*CHECK)
    assert refused.code == 2
    assert "ignored until you run `omc trust`" in refused.err
    assert world.omc("trust").code == 0
    assert world.run(*CHECK)["status"] == "verified"
    world.write({PROJECT_FILE: json.dumps(settings | {"permissions": "full"})})
    assert world.omc("config", "get", "permissions").out == "workspace\n"


def test_the_roster_and_its_presets(world):
    balanced, budget, premium = (agents(world, "--routing", preset) for preset in ("balanced", "budget", "premium"))
    assert len(balanced) == 21
    assert [balanced[name]["model"] for name in ("explore", "executor", "architect")] == ["haiku", "sonnet", "opus"]
    assert (budget["architect"]["model"], premium["explore"]["model"]) == ("sonnet", "sonnet")
    assert (balanced["code-reviewer"]["permissions"], balanced["executor"]["permissions"]) == ("read-only", "workspace")
    assert world.omc("agents", "momus", "--json")["name"] == "critic"


def test_roles_are_changed_and_added_by_config_and_by_file(world):
    changes = {"oracle": {"model": "big", "promptAppend": "Be brief."}, "writer": {"disabled": True}}
    world.configure(models={"haiku": "tiny"}, agents=changes, categories={"sql": {"model": "db-model"}})
    world.commit({".omc/agents/dba.MD": "\ufeff---\r\ntier: haiku\r\nwrites: true\r\n---\r\nYou tune queries.\r\n"})
    roles = agents(world)
    assert (roles["architect"]["model"], roles["dba"]["model"], "writer" in roles) == ("big", "tiny", False)
    assert world.omc("agents", "architect").out.endswith("Be brief.\n")
    assert agents(world, "--categories")["sql"]["model"] == "db-model"


def test_a_role_and_a_category_choose_the_author(world):
    world.commit()
    agent = world.script(debugger=[FIX | {"run": f"echo $OMC_MODEL > '{world.folder}/model'"}])
    assert world.run(*CHECK, "--role", "debugger", "--category", "quick")["status"] == "verified"
    assert (len(agent.briefs("debugger")), (world.folder / "model").read_text()) == (1, "haiku\n")


def test_the_state_is_private_and_a_newer_database_is_left_alone(world):
    world.omc("status")
    assert world.state.stat().st_mode & 0o777 == 0o700
    with sqlite3.connect(world.state / "omc.db") as database:
        database.execute("PRAGMA user_version = 999")
    assert "written by a newer omc" in world.omc("status").err


def test_a_comment_inside_a_replaced_list_is_kept(world):
    world.commit({".omc/config.jsonc": '{\n  "protect": [\n    "a", // generated\n  ],\n}\n'})
    assert world.omc("config", "set", "protect", '["b"]').code == 0
    assert world.read(".omc/config.jsonc") == '{\n  // generated\n  "protect": ["b"],\n}\n'
