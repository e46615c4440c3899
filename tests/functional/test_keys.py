"""A stored key goes only to the address that it was stored for, and no secret goes into a file that git shares."""

import json
import os
from pathlib import Path

import pytest
from support import write
from upstreams import Chat
from web_rig import Dashboard

from omc.agents.deep_models import key_arguments
from omc.config import keys
from omc.config.load import config_of
from omc.models.providers import Catalog

KEY = "stored-for-the-first-address"
TOKEN = "gh" + "p_" + "a1B2c3D4e5" * 3 + "f6G7h8"
FIRST, SECOND = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"


@pytest.fixture(autouse=True)
def no_keyring():
    os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"


def acme(url, **more):
    return {"protocol": "openai-chat", "baseUrl": url, "apiKeyEnv": "ACME_KEY", "models": ["m1"], **more}


def key_for(name):
    return keys.find(Catalog(config_of("")).providers[name].recipient)


def source_in_project(world, name):
    return world.omc("auth", "list", name, "--json").json[0]["key"]


def stored(world):
    return json.loads((world.state / "keys.json").read_text())


def test_the_dashboard_sends_a_key_to_no_new_address_and_removes_it_with_its_provider(world):
    dashboard = Dashboard(world)

    def version():
        return dashboard.get("/models").field("version", after='id="edit-acme"')

    def save(url, variable="ACME_KEY", **fields):
        form = {"name": "acme", "protocol": "openai-chat", "baseUrl": url, "apiKeyEnv": variable, "models": "m1"}
        return dashboard.post("/models/provider", **form, **fields)

    unset = dashboard.get("/models").field("version", after='id="edit-deepseek"')
    with Chat(KEY) as first, Chat(KEY) as second:
        save(first.url, new="1", version=unset)
        dashboard.post("/models/key", name="acme", key=KEY)
        assert dashboard.post("/models/test", name="acme").message == "acme/m1 answers."

        assert "store a key for the new address" in save(second.url, version=version()).message
        assert f"Its stored key is for {first.url}" in dashboard.post("/models/test", name="acme").message
        save(second.url, variable="", version=version())
        dashboard.post("/models/test", name="acme")
        assert second.seen and not any(KEY in str(seen.headers) for seen in second.seen)

        dashboard.post("/models/provider/remove", name="acme", version=version())
        assert stored(world) == {}
    assert "looks like a key" in save(FIRST, variable="gsk_abc123", new="1", version=unset).message


@pytest.mark.parametrize("address", [SECOND, "http://127.0.0.1:1/another-tenant", "https://127.0.0.1:1/v1"])
@pytest.mark.parametrize("name", ["acme", "deepseek"])
def test_a_key_waits_at_its_address_when_the_file_is_edited_by_hand(world, name, address):
    world.configure(providers={"acme": acme(FIRST)})
    assert "sent only to" in world.omc("auth", "login", name, stdin=KEY).out
    world.configure(providers={name: acme(address)})
    assert key_for(name) is None and f"not sent to {address}" in world.omc("auth", "list").err
    world.configure(providers={"acme": acme(FIRST + "/")})
    assert key_for(name) == KEY


def test_unsetting_a_provider_deletes_its_key_and_no_other(world):
    world.omc("auth", "login", "kimi", stdin=KEY)
    world.configure(providers={"acme": acme(FIRST), "kimi": {"baseUrl": SECOND}})
    world.omc("auth", "login", "acme", stdin=KEY)
    world.commit({".omc/config.jsonc": json.dumps({"providers": {"acme": acme(FIRST)}})})
    assert world.omc("config", "unset", "providers").code == 0 and "acme" in stored(world)
    assert world.omc("config", "unset", "providers", "--user").code == 0
    assert stored(world) == {"kimi": KEY}


def test_keys_that_were_stored_without_an_address_are_bound_to_the_users_own(world):
    write(world.state, {"keys.json": json.dumps(dict.fromkeys(["acme", "deepseek", "kimi", "gone", "team"], KEY))})
    world.configure(providers={"acme": acme(FIRST)})
    project = {"providers": {"kimi": {"baseUrl": SECOND}, "team": acme(SECOND)}}
    world.commit({".omc/config.jsonc": json.dumps(project)})
    world.omc("config", "set", "providers.gone", json.dumps(acme(SECOND)), "--user")
    world.omc("config", "set", "providers.acme.baseUrl", SECOND, "--user")
    world.omc("trust")
    found = {name: source_in_project(world, name) for name in stored(world)}
    assert found == {"acme": None, "deepseek": "file", "kimi": None, "gone": None, "team": "file"}
    world.omc("config", "set", "providers.acme.baseUrl", FIRST, "--user")
    assert key_for("acme") == key_for("kimi") == KEY


def test_a_key_of_deep_agents_does_not_follow_a_base_url_variable(world):
    world.omc("auth", "login", "deepagents/openai", stdin=KEY)
    assert key_arguments("openai:gpt-5.5") == {"api_key": KEY}
    os.environ["OPENAI_BASE_URL"] = SECOND
    assert key_arguments("openai:gpt-5.5") == {}


def test_the_telegram_token_does_not_follow_a_new_server(world):
    world.omc("config-stop-callback", "telegram", "--token", "1:abc", "--chat", "5")
    assert "not sent to" in world.omc("config", "set", "notifications.telegram.apiUrl", SECOND, "--user").err
    assert config_of("").notifications.telegram.bot_token is None
    world.omc("config-stop-callback", "telegram", "--token", "1:abc")
    assert config_of("").notifications.telegram.bot_token == "1:abc"


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("notifications.telegram.botToken", "1:abc"),
        ("notifications", {"apprise": {"urls": ["json://host"]}}),
        ("mcpServers.x", {"command": "x", "env": {"SERVICE_TOKEN": "abc123"}}),
        ("mcpServers.x", {"command": "x", "env": {"ANYTHING": TOKEN}}),
        ("mcpServers.x", {"command": "x", "env": {"API_KEY": "${API_KEY:-abc123}"}}),
        ("mcpServers.x", {"url": "https://h/mcp", "headers": {"Authorization": "Bearer abc"}}),
        ("mcpServers.x", {"url": "https://h/mcp", "headers": {"X-Api-Key": "abc123"}}),
        ("mcpServers.x", {"url": "https://h/mcp?exaApiKey=abc123"}),
        ("mcpServers.x", {"command": "x", "args": ["--api-key", "abc123"]}),
        ("mcpServers.x", {"command": "x", "args": ["--header", "Authorization: Bearer abc"]}),
        ("mcpServers.x", {"command": "x", "args": ["postgres://app:hunter2@db/app"]}),
        ("lsp.x", {"command": ["x"], "initialization": {"licenceKey": "abc123"}}),
        ("workers.x.command", ["agent", "--token=abc123"]),
        ("checks", ["DB_PASSWORD=hunter2 make test"]),
        ("agents.executor.promptAppend", f"Log in with {TOKEN}"),
    ],
)
def test_a_secret_is_refused_in_the_projects_file_and_taken_in_the_users(world, key, value):
    typed = value if isinstance(value, str) else json.dumps(value)
    refused = world.omc("config", "set", key, typed)
    assert refused.code == 2 and "your own file" in refused.err and TOKEN not in refused.err
    assert not (world.root / ".omc/config.jsonc").exists()
    assert world.omc("config", "set", key, typed, "--user").code == 0
    assert (Path.home() / ".config/oh-my-crew/config.jsonc").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("mcpServers.x", {"command": "x", "env": {"SERVICE_TOKEN": "${SERVICE_TOKEN}", "LOG_LEVEL": "debug"}}),
        ("mcpServers.x", {"url": "https://h/mcp?key=${KEY}", "headers": {"Authorization": "Bearer ${TOKEN}"}}),
        ("mcpServers.x", {"command": "x", "args": ["--api-key", "${KEY}", "postgres://app:${PASSWORD}@db/app"]}),
        ("checks", ["API_TOKEN=$CI_TOKEN pytest --maxfail 1 -k token", "make test"]),
        ("providers.acme", acme(FIRST, maxOutputTokens=8000)),
    ],
)
def test_references_and_plain_values_are_no_secrets(world, key, value):
    saved = world.omc("config", "set", key, json.dumps(value))
    assert saved.code == 0, saved.err


def test_a_secret_that_is_there_already_blocks_no_other_change(world):
    world.commit({".omc/config.jsonc": json.dumps({"checks": ["DB_PASSWORD=test make test"]})})
    assert world.omc("config", "set", "maxIterations", "3").code == 0


def test_the_settings_page_refuses_a_secret_in_the_projects_file(world):
    world.commit({".omc/config.jsonc": json.dumps({"mcpServers": {"x": {"command": "x"}}})})
    dashboard = Dashboard(world)
    unset = {"version-project": dashboard.get("/settings").field("version-user")}
    answer = dashboard.post("/settings/save", key="mcpServers.x.env.MY_TOKEN", value="abc", scope="project", **unset)
    assert "your own file" in answer.message and "abc" not in world.read(".omc/config.jsonc")


def test_the_users_file_takes_no_secret_if_it_is_in_a_repository_of_dotfiles(world, home):
    world.commit({"omc.jsonc": "{}"})
    (home / ".config/oh-my-crew").mkdir(parents=True)
    (home / ".config/oh-my-crew/config.jsonc").symlink_to(world.root / "omc.jsonc")
    refused = world.omc("config", "set", "notifications.telegram.botToken", "1:abc", "--user")
    assert refused.code == 2 and "config-stop-callback" in refused.err
    assert world.omc("config-stop-callback", "telegram", "--token", "1:abc", "--chat", "5").code == 0
    assert "abc" not in world.read("omc.jsonc")


@pytest.mark.parametrize("typed", ["gsk_abc123", "sk-abc", "A1B2C3D4" * 4, TOKEN])
def test_a_key_is_not_taken_for_a_variables_name(world, typed):
    refused = world.omc("config", "set", "providers.kimi.apiKeyEnv", typed, "--user")
    assert refused.code == 2 and typed not in refused.err


def test_the_import_leaves_a_skill_that_holds_a_secret_out_of_the_project(world):
    skill = "---\nname: deploy\ndescription: Deploys\n---\nRun it."
    world.commit({"README": ""})
    world.write({".opencode/skills/deploy/SKILL.md": skill, ".opencode/skills/deploy/run.sh": f"login {TOKEN}"})
    assert "holds a secret" in world.omc("import", "--json").out
    assert not (world.root / ".omc/skills/deploy").exists()
