"""The real Claude Code behind the gateway, and a real Ollama before it."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from claude_screen import Screen
from gateway_rig import LOGIN, Proxy, change_provider, providers, user
from real_claude import install_claude
from support import CHECK, FIXED, missing, need, wait_for, write
from upstreams import Compatible, Mistral, Raw, Turn, refusal

from omc.core import db
from omc.gateway import control

pytestmark = pytest.mark.agent
OUTER_WEIGHTS = os.environ.get("OMC_TEST_WEIGHTS")
HEADLESS = ("--", "-p", "--output-format=json", "--allowedTools=Bash,Agent,Read")
APPROVAL = Turn(calls=[("StructuredOutput", {"verdict": "approve"})])
FIXING = Turn(calls=[("Bash", {"command": f"printf '{FIXED}' > calc.py"})])


@pytest.fixture
def servers(world, home):
    install_claude(home)
    with providers(world) as servers:
        yield servers


def step(name, word):
    return Turn("", f"thought of {name}", [("Bash", {"command": f"echo {word}-{n} >> steps; cat steps"}) for n in "12"])


def test_one_conversation_uses_tools_through_every_protocol_and_comes_back(world, servers):
    order = ["claude", "compat", "chat", "responses", "gemini", "compat", "chat", "responses", "gemini", "claude"]
    catalog = control.catalog_for(world.root)

    def then_switch(turn, to):
        def move(seen):
            control.switch(conversation := os.environ["THIS_CONVERSATION"], to, catalog)
            assert seen.headers.get("x-claude-code-session-id") in (None, conversation)
            return turn

        return move

    for number, (name, following) in enumerate(zip(order, [*order[1:], "claude"], strict=True)):
        servers[name].script.append(then_switch(step(name, f"step{number}"), following))
    servers["chat"].script[0] = then_switch(
        Turn("", "Loading.", [("ToolSearch", {"query": "select:WebFetch"})]), "responses"
    )
    os.environ["THIS_CONVERSATION"] = id = "0b9f3a52-7c1e-4d68-9a35-2f6e8d417c90"
    ended = world.omc("cc", *HEADLESS, f"--session-id={id}", stdin="Count the steps")
    assert (ended["result"], ended["is_error"]) == ("Done.", False)
    assert len(world.read("steps").split()) == 18
    assert [len(server.seen) for server in servers.values()] == [2, 2, 2, 2, 3]
    for name, server in servers.items():
        last = server.seen[-1].text
        assert "Count the steps" in last and "step4-2" in last
        assert next(iter(server.signed), "Loading.") in last, f"{name} did not get its reasoning back"
    wait_for(lambda: not db.execute("SELECT * FROM proxies") and not list(world.state.glob("proxies/*")))
    spent = db.execute("SELECT * FROM spending WHERE conversation = ?", id)
    assert len(spent) == 11
    totals = world.omc("usage", "--json")["totals"]
    for count in ("input_tokens", "output_tokens"):
        assert totals[count] == sum(row[count] for row in spent) > 0, "each request is in the transcript too"


@pytest.mark.long
def test_claude_code_works_with_a_mistral_model_and_asks_again_after_a_malformed_call(world, servers):
    def ending_late(stream):
        """The reply has begun by the time that it fails, so the error can only be an event."""
        last = stream.rindex(b"data:", 0, stream.index(b"MALFORMED"))
        yield stream[:last]
        time.sleep(0.5)
        yield stream[last:]

    with Mistral(servers["chat"].key) as mistral:
        change_provider(world, "chat", baseUrl=mistral.url, models=["devstral-2512"], needsReasoning=False)
        malformed = mistral.stream(Turn(reason="MALFORMED_FUNCTION_CALL"), "devstral-2512")
        mistral.script += [Raw(ending_late(malformed)), step("mistral", "step")]
        ended = world.omc("cc", "-p", "chat", *HEADLESS, stdin="Count the steps")
    assert (ended["result"], mistral.refused, servers["claude"].seen) == ("Done.", [], [])
    assert sorted(world.read("steps").split()) == ["step-1", "step-2"]
    assert "thought of mistral" in mistral.seen[-1].text
    assert mistral.seen[0].body["messages"] == mistral.seen[1].body["messages"], "the same request is sent again"


@pytest.mark.slow
def test_omc_switch_works_while_claude_is_rate_limited_and_holds_after_a_resume(world, servers, host):
    # Claude Code's own settings beat its environment, and name the upstream that the login is for.
    settings = json.loads((Path.home() / ".claude/settings.json").read_text())
    env = {"ANTHROPIC_BASE_URL": os.environ.pop("ANTHROPIC_BASE_URL")}
    write(Path.home(), {".claude/settings.json": json.dumps(settings | {"env": env})})
    servers["claude"].script += [refusal(429, retry_after="3600")]
    limited = world.omc("cc", *HEADLESS, stdin="Remember the word heron")
    assert limited["api_error_status"] == 429
    again = ("cc", "-r", limited["session_id"], *HEADLESS)
    assert "Switched to chat/m1" in world.omc(*again, stdin="/omc-switch chat").out
    assert world.omc(*again, stdin="Go on")["result"] == "Done."
    assert len(servers["claude"].seen) == 1 and "heron" in servers["chat"].seen[0].text


@pytest.mark.slow
def test_a_person_switches_and_sees_the_route(world, servers, host):
    need("tmux")
    os.environ["ANTHROPIC_API_KEY"] = servers["claude"].key = "dummy"

    def by(name):
        return lambda seen: Turn(f"Hello from {name}." if seen.body.get("tools") else '{"title": "A chat"}')

    for name in ("claude", "chat"):
        servers[name].script += [by(name)] * 9
    screen = Screen(world, "omc cc --permission-mode acceptEdits")
    try:
        screen.type("/omc-switch chat")
        screen.shows("Switched to chat/m1")
        screen.type("Who is there")
        screen.shows("Hello from chat.")
        screen.shows("→ chat/m1")
        screen.type("/omc-switch revert")
        screen.shows("Switched back")
        screen.type("And now")
        screen.shows("Hello from claude.")
    finally:
        print(screen.text.rstrip())
        screen.tmux("kill-server")
    wait_for(lambda: not db.execute("SELECT * FROM proxies"))


@pytest.mark.slow
def test_a_provider_agent_and_a_role_with_a_providers_model_are_routed(world, servers, host):
    world.configure(agents={"explore": {"model": "responses/m1"}})
    world.omc("setup")
    task = {"description": "d", "prompt": "Look around", "run_in_background": False}
    servers["claude"].script += [Turn(calls=[("Agent", task | {"subagent_type": n})]) for n in ("chat", "omc:explore")]
    servers["chat"].script.append(Turn("Found by chat."))
    servers["responses"].script.append(Turn("Found by responses."))
    assert world.omc("cc", *HEADLESS, stdin="Delegate")["result"] == "Done."
    last = servers["claude"].seen[-1].text
    assert "Found by chat." in last and "Found by responses." in last


@pytest.mark.slow
def test_cc_needs_no_claude_login_shows_the_balance_and_ends_its_proxy_when_killed(world, servers, host):
    del os.environ["ANTHROPIC_API_KEY"]
    deepseek = servers["compat"]
    change_provider(world, "deepseek", baseUrl=deepseek.url, apiKeyEnv="COMPAT_KEY", maxOutputTokens=64_000)
    world.configure(hud={"segments": {"balance": True}})
    deepseek.pages["/user/balance"] = {"balance_infos": [{"currency": "USD", "total_balance": "12.5"}]}
    deepseek.script.append(Turn(calls=[("Bash", {"command": "while [ ! -e go ]; do sleep 0.1; done"})]))
    assert world.omc("cc", "-p", "kimi").code == 3
    claude = world.start("cc", "-p", "ds", *HEADLESS[:-1], "Wait", HEADLESS[-1])
    (conversation,) = wait_for(control.conversations)
    (proxy,) = control.proxies()
    assert "127.0.0.1" not in " ".join(psutil.Process(claude.pid).cmdline())
    wait_for(lambda: "12.50 USD" in host.status_line({"OMC_PROXY": proxy.id}, session_id=conversation.id))
    claude.kill()
    world.write({"go": ""})
    wait_for(lambda: not db.execute("SELECT * FROM proxies"))
    assert not servers["claude"].seen


@pytest.mark.slow
def test_a_run_with_no_claude_login_names_and_prices_the_models_that_answered(world, servers):
    del os.environ["ANTHROPIC_API_KEY"]
    world.commit()
    for name in ("chat", "responses"):
        change_provider(world, name, prices={"m1": {"input": 1, "output": 10}})
    world.configure(agents={"code-reviewer": {"model": "gemini/m1"}}, gateway={"fallbacks": {"gemini": "responses"}})
    servers["chat"].script.append(FIXING)
    servers["gemini"].script.append(refusal(503))
    servers["responses"].script.append(APPROVAL)
    run = world.run(*CHECK, "--model", "chat/m1", "--permissions", "full")
    assert run["status"] == "verified", run.err
    requests = len(servers["chat"].seen) + len(servers["responses"].seen)
    assert run["cost_usd"] == pytest.approx(0.002 * requests)
    assert "responses/m1" in json.dumps(run["review"]) and "gemini/m1 failed: 503" in run.err
    booked = db.execute("SELECT DISTINCT role, provider, project FROM spending WHERE run_id = ?", run["id"])
    project = str(world.root)
    assert set(map(tuple, booked)) == {("executor", "chat", project), ("code-reviewer", "responses", project)}


def at_work(number):
    return Turn(calls=[("Bash", {"command": f"echo {number}; sleep 0.3"})])


@pytest.mark.slow
def test_the_cost_limit_ends_a_turn_at_the_providers_own_price(world, servers):
    world.commit()
    limited = (*CHECK, "--model", "chat/m1", "--permissions", "full", "--max-cost", 0.005)
    assert "providers.NAME.prices" in world.run(*limited).err
    change_provider(world, "chat", prices={"m1": {"input": 1, "output": 10}})
    servers["chat"].script += map(at_work, range(20))
    run = world.run(*limited)
    assert (run["status"], len(servers["chat"].seen)) == ("paused", 3), run.err
    assert run["cost_usd"] == pytest.approx(0.006)


@pytest.mark.slow
def test_a_local_model_spends_nothing_of_the_limit(world, servers):
    world.commit()
    world.configure(agents={"code-reviewer": {"model": "ollama/m1"}})
    with Compatible("") as ollama:
        change_provider(world, "ollama", baseUrl=ollama.url, needsReasoning=True)
        ollama.script += [at_work(1), *[refusal(400)] * 2, FIXING, Turn("Fixed."), APPROVAL]
        run = world.run(*CHECK, "--model", "ollama/m1", "--permissions", "full", "--max-cost", 0.0001)
    assert run["status"] == "verified" and not run["cost_usd"], run.err


@pytest.mark.slow
def test_a_fallback_with_no_price_stops_a_run_that_has_a_limit(world, servers):
    world.commit()
    change_provider(world, "chat", prices={"m1": {"input": 1, "output": 10}})
    world.configure(gateway={"fallbacks": {"chat": "compat"}})
    servers["chat"].script.append(refusal(503))
    servers["compat"].script += map(at_work, range(20))
    run = world.run(*CHECK, "--model", "chat/m1", "--permissions", "full", "--max-cost", 5)
    assert (run["status"], len(servers["compat"].seen)) == ("blocked", 1), run.err
    assert "compat/m1 has no known price" in run["reason"] and "--max-cost none" in run["reason"]


@pytest.mark.slow
def test_a_run_under_a_switch_never_reports_claude_codes_guess(world, servers):
    world.commit()
    control.switch("*", "compat", control.catalog_for(world.root))
    servers["compat"].script += [FIXING, Turn("Fixed."), APPROVAL]
    gone = {"OMC_PROXY": "p0", "OMC_PROXY_UPSTREAM": servers["claude"].url, "ANTHROPIC_BASE_URL": servers["chat"].url}
    run = world.run(*CHECK, "--permissions", "full", env=gone)
    assert (run["status"], run["cost_usd"]) == ("verified", None)
    assert "compat/m1" in json.dumps(run["review"])


@pytest.mark.slow
def test_a_real_ollama_answers_through_both_of_its_protocols(world):
    import anthropic

    need("ollama")
    if not (weights := OUTER_WEIGHTS):
        missing("SmolLM2-135M-Instruct, in the folder that OMC_TEST_WEIGHTS names,")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    os.environ.update(OLLAMA_HOST=address, OLLAMA_NO_CLOUD="1")
    template = (
        "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"
    )
    parameters = 'PARAMETER stop "<|im_end|>"'
    world.write({"Modelfile": f'FROM {weights}\nTEMPLATE """{template}"""\n{parameters}\n'})
    with subprocess.Popen(["ollama", "serve"], stdout=sys.stderr, stderr=sys.stderr) as ollama:
        try:
            wait_for(lambda: subprocess.run(["ollama", "list"], capture_output=True).returncode == 0)
            subprocess.run(["ollama", "create", "small"], cwd=world.root, check=True, capture_output=True)
            chat = {"protocol": "openai-chat", "baseUrl": f"http://{address}/v1", "models": ["small"]}
            listed = {"ollama": {"baseUrl": f"http://{address}"}, "chat": chat}
            world.configure(providers=listed, gateway={"fallbackToClaude": False})
            client = anthropic.Anthropic(base_url=Proxy(world).url, api_key=LOGIN, max_retries=0)
            for name, answerer in (("ol", "ollama/small:latest"), ("chat", "chat/small")):
                question = [user("What is the capital of France?")]
                # In the request, since for Chat Completions Ollama ignores the Modelfile's temperature.
                asked = {"max_tokens": 40, "messages": question, "extra_body": {"temperature": 0}}
                with client.messages.stream(model=name, **asked) as stream:
                    message = stream.get_final_message()
                assert "Paris" in message.content[0].text and message.model == answerer
                assert message.usage.input_tokens + message.usage.cache_read_input_tokens > 5
                assert message.usage.output_tokens > 0
        finally:
            ollama.terminate()
