"""The dashboard's Models and Settings pages, beside the commands that do the same."""

import json
import os
import re
import socket
from pathlib import Path

import gateway_rig
import pytest
from upstreams import Compatible
from web_rig import Dashboard, section, set_setting, transcript

from omc.config.schema import Config
from omc.config.section import duration_text

CONFIG = ".config/oh-my-crew/config.jsonc"


def offered(page, scope):
    form = re.search(rf'<form id="switch-{re.escape(scope)}".*?</form>', page.body, re.S)[0]
    return re.findall("<option[^>]*>(.*?)<", form), re.search("<option selected>(.*?)<", form)[1]


@pytest.mark.slow
def test_a_proxy_shows_its_own_switch_every_client_and_all_the_models(world):
    world.commit()
    with gateway_rig.providers(world), Compatible("") as ollama:
        ollama.pages["/api/tags"] = {"models": [{"name": "qwen3:8b"}, {"name": "gemma3:4b"}]}
        os.environ["OLLAMA_HOST"] = ollama.url
        proxy, web = gateway_rig.Proxy(world), Dashboard(world)
        assert web.post("/models/switch", scope=proxy.id, model="chat/m1").status == 200
        assert [proxy.answerer(conversation="", tools=[]) for _ in range(3)] == ["chat/m1"] * 3
        assert proxy.answerer(conversation="one") == "chat/m1"

        models, chosen = offered(page := web.get("/models"), proxy.id)
        assert chosen == "chat/m1" and {"ollama/qwen3:8b", "ollama/gemma3:4b"} <= set(models)
        assert set(models) == {"claude", *world.omc("proxy", "switch", "--json")["models"]}
        others = section(page, "proxies").partition(f'id="others-{proxy.id}"')[2]
        assert "answered by chat/m1</span><span>3 requests" in others
        assert re.search(r"4 requests +chat/m1 +chat/m1", world.omc("proxy", "status").out)

        assert web.post("/models/switch", scope=proxy.id, model="compat/m1").status == 200
        assert proxy.answerer(conversation="two") == "compat/m1"


@pytest.mark.long
def test_a_conversations_cost_goes_to_its_own_project_and_not_to_the_proxys(world):
    world.commit()
    other = world.folder / "other"
    other.mkdir()
    file = transcript(world, "one", "Hello")
    file.write_text(file.read_text().replace(str(world.root), str(other)))
    with gateway_rig.providers(world):
        proxy = gateway_rig.Proxy(world, "-p", "chat/m1")
        for conversation in ("one", "one", "without-a-transcript"):
            proxy.answerer(conversation=conversation)
        proxy.stop()
    by_project = world.omc("usage", "--json")["by_project"]
    assert {row["project"]: row["requests"] for row in by_project} == {str(other): 2, str(world.root): 1}


@pytest.mark.long
def test_doubtful_names_are_warned_of_and_times_have_their_unit(world):
    world.commit()
    web = Dashboard(world)
    unset = web.get("/settings").field("version-user", 'id="add"')
    doubtful = {
        ("agents.exectuor.model", "opus"): "Did you mean executor?",
        ("agents.a/b c.prompt", "Hello"): "cannot hold a slash",
        ("agents.critic.model", "nosuch/m1"): "no provider named",
        ("agents.writer.worker", "codx"): "Did you mean codex?",
    }
    for (key, value), warning in doubtful.items():
        saved = web.post("/settings/save", key=key, value=value, **{"version-user": unset})
        assert warning in saved.message and saved.json["has_warning"]
    page, listed = web.get("/settings"), world.omc("agents")
    assert all(warning in page.body and warning in listed.err for warning in doubtful.values())
    assert "a/b c" not in listed.out
    assert "no provider named 'nobody'" in world.omc("config", "set", "--user", "models.haiku", "nobody/m1").err
    assert set_setting(web, "agents.critic.model", "ds/deepseek-flash").message == "Saved agents.critic.model."
    provider = {"protocol": "anthropic", "baseUrl": "http://localhost", "version": unset, "new": 1}
    assert "ds was short for deepseek" in web.post("/models/provider", name="ds", **provider).message

    assert set_setting(web, "maxTime", "30m").status == set_setting(web, "workerTimeout", "5400").status == 200
    page = web.get("/settings")
    shown = {key: page.field("value", f'id="edit-{key}"') for key in ("checkTimeout", "maxTime", "workerTimeout")}
    assert shown == {"checkTimeout": "30m", "maxTime": "30m", "workerTimeout": "1h30m"}
    assert "such as 90s, 30m or 1h30m" in page.body and ">30m</code>" in page.body


@pytest.mark.parametrize("text", ["0.5s", "10s", "1m30s", "30m", "1h", "100h1s"])
def test_a_time_is_shown_as_it_can_be_typed(text):
    assert duration_text(Config.model_validate({"maxTime": text}).max_time) == text


@pytest.mark.long
def test_a_provider_that_never_replies_fails_its_test_and_a_bad_key_saves_nothing(world):
    world.commit()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        mute = {"protocol": "anthropic", "baseUrl": f"http://127.0.0.1:{silent.getsockname()[1]}", "models": ["m1"]}
        world.configure(providers={"mute": mute | {"timeout": "1s"}})
        web = Dashboard(world)
        assert web.post("/models/test", name="mute").message == "mute did not answer in time (1s)."
    new = mute | {"name": "groq", "new": 1, "version": web.get("/models").field("version", 'id="add"')}
    assert "looks like a key" in web.post("/models/provider", apiKeyEnv="gsk_abc123", **new).message
    assert "one word" in web.post("/models/provider", key="two words", **new).message
    assert list(json.loads((Path.home() / CONFIG).read_text())["providers"]) == ["mute"]
