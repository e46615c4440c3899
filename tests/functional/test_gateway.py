"""Routing, fallbacks, switches, keys and usage records, through the command line, the hooks and the tools."""

import hashlib
import json
import os
import sys
import threading
import time
import urllib.request
from base64 import urlsafe_b64encode
from email.utils import formatdate
from urllib.parse import parse_qs, urlsplit

import pytest
from gateway_rig import CLAUDE_MODEL, Proxy, change_provider, providers, request, user
from mcp_client import served
from support import LIB, wait_for, write
from upstreams import Raw, Turn, refusal, sse

from omc.core import db
from omc.core.errors import UsageError
from omc.core.redact import redact
from omc.gateway import control


@pytest.fixture
def servers(world):
    with providers(world) as servers:
        yield servers


def test_routing_goes_by_directive_model_conversation_global_switch_and_then_claude(world, servers):
    proxy = Proxy(world)
    assert proxy.answerer(conversation="505a") == proxy.answerer(conversation="506b") == CLAUDE_MODEL
    wait_for(lambda: len(control.conversations()) == 2)
    control.switch("*", "gemini", control.catalog_for(world.root))
    assert "505a, 506b" in world.omc("proxy", "switch", "50", "chat").err
    assert world.omc("proxy", "switch", "505", "ch", "--json")["route"] == "chat/m1"
    assert [proxy.answerer(conversation=each) for each in ("505a", "506b")] == ["chat/m1", "gemini/m1"]
    assert proxy.answerer("Compat-Large", "505a") == "compat/compat-large"
    directive = "[omc-route:responses/m1]"
    assert proxy.answerer("compat/m1", "505a", system=f"You help.\n{directive}") == "responses/m1"
    assert proxy.answerer(conversation="505a", messages=[user(directive)], system=f"1f3a Add {directive}") == "chat/m1"
    world.omc("proxy", "revert", "505")
    assert [proxy.answerer(conversation=each) for each in ("505a", "506b")] == [CLAUDE_MODEL, "gemini/m1"]
    wait_for(lambda: sum(each.requests for each in control.conversations()) == 9)
    listed = {each["id"]: (each["route"], each["answered"]) for each in world.omc("proxy", "sessions", "--json").json}
    assert listed == {"505a": ("claude", CLAUDE_MODEL), "506b": ("gemini/m1", "gemini/m1")}
    control.revert("*")
    assert proxy.answerer(conversation="506b") == CLAUDE_MODEL
    proxy.process.kill()
    proxy.process.communicate()
    assert control.proxies() == []


def test_failures_fall_along_the_chain_to_claude_and_are_told(world, servers, host):
    world.configure(gateway={"fallbacks": {"chat": ["ds", "responses", "compat", "gemini"], "claude": "chat/m2"}})
    change_provider(world, "responses", timeout=0.2)
    proxy = Proxy(world, "-p", "chat")
    servers["chat"].script.append(refusal(429, f"Too many for {servers['chat'].key}"))
    servers["responses"].script.append(Raw([threading.Event()]))
    servers["compat"].script.append(Raw([b'{"base_resp": {"status_code": 1008, "status_msg": "no balance"}}'], 200, {}))
    servers["gemini"].script.append(Raw([sse([{"error": {"message": "overloaded"}}])]))
    assert proxy.answerer() == CLAUDE_MODEL
    assert proxy.answerer("chat/m1") == CLAUDE_MODEL
    assert [len(server.seen) for server in servers.values()] == [1, 1, 1, 1, 2]
    wait_for(lambda: [each.requests for each in control.conversations()] == [2])
    assert f"chat/m1 failed → {CLAUDE_MODEL}" in host.status_line({"OMC_PROXY": proxy.id})
    log = (world.state / "gateway.log").read_text()
    assert all(cause in log for cause in ("429", "omc auth login deepseek", "in time", "no balance", "overloaded"))
    assert servers["chat"].key not in log

    control.switch("one", "chat", control.catalog_for(world.root))
    assert proxy.answerer() == "chat/m1"
    assert "→ chat/m1" in (line := host.status_line({"OMC_PROXY": proxy.id})) and "failed" not in line
    control.revert("one", proxy.id)
    servers["claude"].script.append(refusal(529))
    assert proxy.answerer() == "chat/m2"

    world.configure(gateway={"fallbackToClaude": False})
    servers["chat"].script.append(refusal(401, f"Bad key {servers['chat'].key}"))
    with proxy.post(request("chat/m1")) as response:
        assert (response.status, json.load(response)["error"]["message"]) == (
            403,
            "chat/m1 failed: 401 Bad key [redacted]",
        )


def test_a_400_falls_back_only_if_it_is_about_the_account(world, servers):
    world.configure(gateway={"fallbacks": {"gemini": ["compat", "chat"]}})
    bad_key = [{"error": {"code": 400, "message": "Please pass a valid API key", "status": "INVALID_ARGUMENT"}}]
    unpaid = {"code": "Arrearage", "message": "Access denied"}
    servers["gemini"].script += [refusal(400, "Bad argument"), Raw([json.dumps(bad_key).encode()], 400, {})]
    servers["compat"].script.append(Raw([json.dumps(unpaid).encode()], 400, {}))
    proxy = Proxy(world)
    with proxy.post(request("gemini/m1")) as response:
        assert response.status == 400
    assert proxy.answerer("gemini/m1") == "chat/m1"


def test_retry_after_may_be_a_date(world, servers):
    world.configure(gateway={"fallbackToClaude": False})
    servers["chat"].script.append(refusal(429, retry_after=formatdate(time.time() + 1000, usegmt=True)))
    with Proxy(world).post(request("chat/m1")) as response:
        assert 900 < int(response.headers["Retry-After"]) <= 1000


def test_each_request_is_recorded_at_the_providers_price_or_at_none(world, servers, host):
    change_provider(world, "chat", prices={"m1": {"input": 1, "output": 10, "cacheRead": 0.5}})
    change_provider(world, "deepseek", baseUrl=servers["compat"].url, apiKeyEnv="COMPAT_KEY")
    proxy = Proxy(world, "-d")
    servers["chat"].script.append(Turn("An answer", usage=(80_000, 60_000, 1000)))
    charged = {"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": {"prompt_tokens": 5, "cost": 0.25}}
    servers["gemini"].script.append(Raw([sse([charged])]))
    for model in ("chat/m1", "gemini/m1", "responses/m1", "ds", CLAUDE_MODEL):
        proxy.answerer(model, messages=[user("A private question")])
    proxy.stop()
    rows = {row["provider"]: row for row in db.execute("SELECT * FROM spending WHERE conversation = 'one'")}
    assert (rows["chat"]["input_tokens"], rows["chat"]["cache_read_tokens"]) == (20_000, 60_000)
    costs = {provider: row["cost_usd"] for provider, row in rows.items()}
    assert 0 < costs.pop("deepseek") < 0.001
    assert costs == {"chat": 0.06, "gemini": 0.25, "responses": None, "anthropic": pytest.approx(0.0075)}
    assert "$0.32+" in host.status_line({"OMC_PROXY": proxy.id}, cost={"total_cost_usd": 9})
    kept = b"".join(file.read_bytes() for file in world.state.rglob("*") if file.is_file())
    secrets = ["A private question", "An answer", proxy.url.rpartition("/")[2], *(s.key for s in servers.values())]
    assert [secret for secret in secrets if secret.encode() in kept] == []


@pytest.mark.slow
def test_the_prompt_hook_and_the_tools_switch_a_conversation(world, servers, host):
    assert "omc cc -r" in host.prompt("/omc-switch chat")["reason"]
    proxy = Proxy(world)
    inside = {"OMC_PROXY": proxy.id, "CLAUDE_CODE_SESSION_ID": "one"}
    assert host.prompt("/omc:omc-switch chat-l", env=inside)["reason"] == "omc: Switched to chat/chat-large."
    assert (proxy.answerer(), proxy.answerer(conversation="two")) == ("chat/chat-large", CLAUDE_MODEL)
    with served(world, inside) as tools:
        assert tools.json("switch_status")["route"] == "chat/chat-large"
        assert "Did you mean gemini?" in tools.error("switch_model", provider="gemnii")
        tools("switch_model", provider="responses", model="m1")
        assert proxy.answerer() == "responses/m1"
        tools("switch_revert")
        assert proxy.answerer() == CLAUDE_MODEL
        servers["compat"].script += [Turn("Four.", "Adding."), refusal(500, "Down.")]
        answer = tools.json("execute_with_model", provider="compat", prompt="2+2?")
        assert answer == {"text": "Four.", "model": "compat/m1", "stop_reason": "end_turn", "cost_usd": None}
        assert "compat/m1 failed: 500 Down." in tools.error("execute_with_model", provider="compat", prompt="2+2?")
        assert "omc auth login kimi" in tools.error("execute_with_model", provider="km", prompt="2+2?")
    assert len(db.execute("SELECT * FROM spending WHERE provider = 'compat'")) == 1


def test_ollama_is_where_its_own_variable_says(world):
    def address(given):
        os.environ["OLLAMA_HOST"] = given
        return control.catalog_for(world.root).providers["ollama"].base_url

    assert address("") == address("0.0.0.0") == "http://localhost:11434"
    assert (address(":81"), address("[::1]")) == ("http://localhost:81", "http://[::1]:11434")
    assert (address("box:81"), address("https://box/")) == ("http://box:81", "https://box")
    world.configure(providers={"ollama": {"baseUrl": "http://mine"}})
    assert address("box") == "http://mine"


def test_names_lead_to_models(world, servers):
    change_provider(world, "ollama", baseUrl=servers["compat"].url)
    change_provider(world, "kimi", models=["k9"])
    world.configure(gateway={"aliases": {"big": "chat/chat-large"}})
    servers["compat"].pages["/api/tags"] = {"models": [{"name": "nomic-embed-text"}, {"name": "qwen3:8b"}]}
    os.environ["MINIMAX_CN_API_KEY"] = "k"
    catalog = control.catalog_for(world.root)
    meant = {"km": "kimi/k9", "big": "chat/chat-large", "mm": "minimax-cn/MiniMax-M3", "ol": "ollama/qwen3:8b"}
    meant |= {"deep": "deepseek/deepseek-flash", "or/a/b:free": "openrouter/a/b:free", "G5": "zhipu/glm-5"}
    assert {name: str(catalog.get(name).with_model()) for name in meant} == meant
    assert control.choices(catalog)["ollama/qwen3:8b"] == ["ol"]
    with pytest.raises(UsageError, match="zhipu/glm-5 or zai/glm-5"):
        catalog.get("GLM-5")
    change_provider(world, "mine", models=["m"])
    with pytest.raises(UsageError, match=r"providers\.mine needs a protocol and a baseUrl"):
        control.catalog_for(world.root)


def test_a_projects_provider_waits_for_trust(world, servers):
    world.commit({".omc/config.jsonc": json.dumps({"providers": {"chat": {"baseUrl": servers["gemini"].url}}})})
    assert control.catalog_for(world.root).providers["chat"].base_url == servers["chat"].url
    world.omc("trust")
    assert control.catalog_for(world.root).providers["chat"].base_url == servers["gemini"].url


def test_cc_spells_out_its_shortcuts_and_keeps_the_users_own_flags(world, servers):
    echo = "import json, sys; print(json.dumps([sys.argv[3:], json.load(open(sys.argv[1][11:])), sys.argv[2]]))"
    write(world.folder, {"claude": f"#!{sys.executable}\n{echo}"})
    (world.folder / "claude").chmod(0o755)
    os.environ["PATH"] = f"{world.folder}{os.pathsep}{os.environ['PATH']}"
    own = ("--settings", '{"env": {"A": "1"}}', '--agents={"mine": {}}')
    arguments, settings, agents = world.omc("cc", "-r", "-skip", "-wt", *own, "--", "-d", "-p", "a b").json
    assert arguments == ["--resume", "--dangerously-skip-permissions", "--worktree", "-d", "-p", "a b"]
    assert (settings["env"]["A"], settings["env"]["OMC_PROXY_UPSTREAM"]) == ("1", servers["claude"].url)
    assert "mine" in agents and "[omc-route:chat/m1]" in agents and "kimi" not in agents
    world.write({".claude/settings.json": json.dumps({"env": {"ANTHROPIC_BASE_URL": servers["chat"].url}})})
    assert "omc trust" in world.omc("cc").err


@pytest.mark.parametrize("place", ["file", pytest.param("keyring", marks=pytest.mark.slow)])
def test_a_stored_key_is_used_at_once_and_never_shown(world, home, servers, place):
    backend = "file_keyring.Ring" if place == "keyring" else "keyring.backends.fail.Keyring"
    os.environ.update(PYTHON_KEYRING_BACKEND=backend, PYTHONPATH=str(LIB))
    key, file, proxy = os.environ.pop("CHAT_KEY"), world.state / "keys.json", Proxy(world)
    assert proxy.answerer("chat/m1") == "claude-sonnet-5-6"
    assert world.omc("auth", "login", "chat", stdin=f"\ufeff{key}\r\n").code == 0
    assert (file.stat().st_mode & 0o777, key in file.read_text()) == (0o600, place == "file")
    assert proxy.answerer("chat/m1") == "chat/m1"
    assert place == "keyring" or redact(f"It printed {key}") == "It printed [redacted]"
    listed = world.omc("auth", "list", "--json")
    assert key not in listed.out and {each["provider"]: each["key"] for each in listed.json}["chat"] == place
    world.omc("auth", "logout", "chat")
    assert proxy.answerer("chat/m1") == "claude-sonnet-5-6"
    assert key not in file.read_text() and not (home / "ring.txt").exists()


@pytest.mark.slow
def test_openrouter_logs_in_by_pkce_and_a_subscription_through_codex(world, servers):
    router = servers["compat"]
    router.pages["/api/v1/auth/keys"] = {"key": "a-key-from-openrouter"}
    change_provider(world, "openrouter", baseUrl=f"{router.url}/api")
    os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    login = world.start("auth", "login", "or", "--browser")
    asked = parse_qs(urlsplit(login.stderr.readline().split()[-1]).query)
    urllib.request.urlopen(f"{asked['callback_url'][0]}?code=c0de").close()
    assert world.wait(login).code == 0
    proof = router.seen[-1].body
    challenge = urlsafe_b64encode(hashlib.sha256(proof["code_verifier"].encode()).digest()).decode().rstrip("=")
    assert (proof["code"], asked["code_challenge"]) == ("c0de", [challenge])
    assert "a-key-from-openrouter" in (world.state / "keys.json").read_text()

    write(world.folder, {"codex": f"#!{sys.executable}\nimport sys; print('codex got', sys.argv[1:])"})
    (world.folder / "codex").chmod(0o755)
    ended = world.omc("auth", "login", "openai", "--subscription", env={"PATH": str(world.folder)})
    assert "codex got ['login']" in ended.err
