"""Notices, from a run or a hook through the outbox to a service on loopback."""

import json
import os
import socket
import threading
import time
from contextlib import suppress
from email.utils import formatdate
from pathlib import Path

import psutil
import pytest
from claude_screen import Screen
from desktop import private_desktop
from mcp_client import served
from real_claude import bash, converse
from services import BOT_TOKEN, HOOK_TOKEN, Services
from support import CHECK, CLAIM, FIX, FIXED, is_alive, need, wait_for, write

from omc.core import outbox
from omc.testing import Call, Refuse

slow = pytest.mark.slow
KEY = "sk-ant-api03-" + "Q7" * 20
HOSTILE = "@everyone x@here @bob <!channel> <@123> <@U1> <b>&amp;</b> ``` $(touch pwned) \x1b[31m"
QUESTION = {"question": "Tabs or spaces?", "header": "Style", "multiSelect": False}
QUESTION["options"] = [{"label": "Tabs", "description": "Wide"}, {"label": "Spaces", "description": "Even"}]
ASK = {"tool_name": "AskUserQuestion", "tool_input": {"questions": [QUESTION]}}
RALPH = "ralph: fix add --check 'sh check.sh'"
BUSY = [{"id": "a", "type": "subagent", "status": "running"}]


def senders():
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, SystemError):
            if "omc.notify.sender" in process.cmdline() and process.environ().get("HOME") == str(Path.home()):
                found.append(process)
    return found


@pytest.fixture
def services(world):
    with Services() as services:
        yield services
        for process in senders():
            process.kill()
        services.shutdown()
    log = world.state / "outbox.log"
    assert not (log.exists() and log.read_text())


@pytest.fixture
def desktop():
    with private_desktop() as desktop:
        yield desktop


def set_up(world, *words):
    ended = world.omc("config-stop-callback", *words)
    assert ended.code == 0, ended.err
    return ended


def with_slack(world, services):
    world.commit()
    set_up(world, "slack", "--enable", "--webhook", services.webhook("slack"))


def heard(services, name="slack"):
    """All that will ever come."""
    wait_for(lambda: not outbox.count("waiting"))
    assert not services.invalid
    return [message.text for message in services.got[name]]


def titles(services):
    return [text.split("\n")[1].removesuffix(" in my project") for text in heard(services)]


def holders_of(secret, *folders):
    files = (file for folder in folders for file in folder.rglob("*") if file.is_file())
    return {file.name: file.stat().st_mode & 0o777 for file in files if secret.encode() in file.read_bytes()}


def test_each_service_gets_a_valid_request_in_which_only_the_tags_ping(world, services):
    world.commit()
    world.script({"say": f"<blocked>{HOSTILE} {BOT_TOKEN} {HOOK_TOKEN} {'😀&' * 2000} Which?</blocked>"})
    bot = ("--token", BOT_TOKEN, "--chat", "-100", "--api-url", services.url)
    set_up(world, "telegram", "--enable", *bot, "--tag-list", "@ann, ben")
    set_up(world, "discord", "--enable", "--webhook", services.webhook("discord"), "--tag-list", "@here,11,role:22")
    set_up(world, "slack", "--enable", "--webhook", services.webhook("slack"), "--tag-list", "<!here>,<@U9>")
    set_up(world, "file", "--enable", "--path", "~/told/{session_id}.json", "--format", "json", "--add-tag", "x")
    run = world.run(*CHECK, task=f"Fix add {HOSTILE} {KEY}")

    pings = {"telegram": ["@ann", "@ben"], "discord": ["@here", "<@11>", "<@&22>"], "slack": ["<!here>", "<@U9>"]}
    for name, expected in pings.items():
        (message,) = services.messages(name, 1)
        assert message.pings == expected and message.text.count("```") in (1, 2)
        assert "ralph blocked in my project" in message.text and f"omc reply {run['id']}" in message.text
        assert "$(touch pwned)" in message.text and "\x1b" not in message.text
        assert not any(secret in message.text for secret in (KEY, BOT_TOKEN, HOOK_TOKEN))
    wait_for(lambda: not senders())
    line = json.loads((Path.home() / f"told/{run['id']}.json").read_text())
    assert (line["event"], line["run_id"]) == ("blocked", run["id"]) and "@everyone x@here" in line["text"]
    assert holders_of(KEY, Path.home()) == {"typed-secrets.jsonl": 0o600}  # for the resume
    assert holders_of(BOT_TOKEN, Path.home()) == holders_of(HOOK_TOKEN, Path.home()) == {"channels.json": 0o600}
    assert HOOK_TOKEN not in world.omc("config").out + world.omc("config-stop-callback", "slack", "--json").out


def test_markup_in_a_projects_name_stays_text_in_slack(world, services):
    world.root = world.root.rename(world.folder / "_my_ *own* ~project~")
    world.script({"say": "<blocked>Which?</blocked>"})
    with_slack(world, services)
    world.run(*CHECK)
    before, block, after = services.messages("slack", 1)[0].text.split("```")
    assert (before, block.split("\n")[1], after) == ("", "ralph blocked in _my_ *own* ~project~", "")


def test_tags_are_changed_one_by_one_and_bad_input_changes_nothing(world):
    def tags(*words):
        return set_up(world, "discord", *words, "--json")["tagList"]

    assert tags("--tag-list", "@here,11") == ["@here", "<@11>"]
    assert tags("--add-tag", "role:22", "--add-tag", "11", "--remove-tag", "@here") == ["<@11>", "<@&22>"]
    for words, cause in {
        ("discord", "--add-tag", "ann", "--disable"): "'ann' would ping nobody",
        ("discord", "--enable"): "needs --webhook",
        ("discord", "--token", "x"): "--token is not for discord",
        ("slack", "--webhook", f"http://example.invalid/{HOOK_TOKEN}"): "--webhook should be an https://",
    }.items():
        ended = world.omc("config-stop-callback", *words)
        assert ended.code == 2 and cause in ended.err and HOOK_TOKEN not in ended.err
    assert tags("--show") == ["<@11>", "<@&22>"] and tags("--clear-tags") == []
    assert "No channel is on" in world.omc("notify", "test").err


def test_a_trial_that_fails_says_what_to_do(world, services):
    with_slack(world, services)
    services.faults["slack"] = [(404, {}, "no_service")]
    tried = world.omc("notify", "test")
    assert tried.code == 1 and "HTTP 404 no_service" in tried.out and "omc config-stop-callback slack" in tried.out
    assert "omc_config.openclaw.json" in world.omc("notify", "test", "openclaw").err


def test_a_dead_endpoint_holds_up_nothing_and_a_killed_sender_loses_nothing(world, host, services):
    with_slack(world, services)
    set_up(world, "discord", "--enable", "--webhook", services.webhook("discord"))
    services.faults["slack"] = [hang := threading.Event()]
    assert host.fire("PreToolUse", tool_use_id="t1", **ASK) == host.fire("PreToolUse", tool_use_id="t1", **ASK) == {}
    assert "Tabs or spaces?\n- Tabs\n- Spaces" in services.messages("discord", 1)[0].text
    wait_for(lambda: services.attempts["slack"] and outbox.count("waiting") == 1)
    (sender,) = senders()
    sender.kill()
    wait_for(lambda: not is_alive(sender.pid))
    hang.set()
    host.fire("SessionStart", session="two")
    assert titles(services) == ["A question"] and len(services.got["discord"]) == 1


def test_with_no_channel_nothing_is_queued_or_started(world, host):
    world.commit()
    world.script(FIX)
    assert world.run(*CHECK).code == 0
    host.fire("PreToolUse", **ASK)
    assert world.omc("notify", "--json")["outbox"] == [] and not list(world.state.glob("outbox*"))


@slow
def test_one_notice_for_each_event_of_a_run(world, services):
    world.script(*[{"say": "<blocked>Which?</blocked>"}] * 2, FIX)
    with_slack(world, services)
    world.settings["notifications"] = {"slack": {"enabled": True}}
    run = world.run()
    for words in (("--answer", "This"), ("--answer", "That"), (), ()):
        world.omc("resume", *words)
    assert titles(services) == ["ralph blocked", "ralph blocked", "ralph unverified"]

    world.script(CLAIM)
    assert world.run(*CHECK, "--max-iterations", "1", env={"OMC_RUN_ID": run["id"]})["status"] == "failed"
    with served(world) as tools:
        assert "done" in tools("task", subagent_type="explore", prompt="Where is add?")
    world.script({"run": "sleep 300"})
    assert world.run(*CHECK, "--max-time", "1")["status"] == "paused"
    assert world.omc("cancel", world.omc("show", "--json")["id"]).code == 0
    assert titles(services)[3:] == ["ralph paused"]


@slow
def test_a_channel_that_is_set_up_during_a_run_hears_of_it(world, services):
    world.commit()
    world.script(FIX | {"run": f"touch {world.folder}/begun; until [ -f {world.folder}/go ]; do sleep 0.1; done"})
    process = world.start("run", "Fix add", *CHECK, "--json")
    wait_for((world.folder / "begun").exists)
    set_up(world, "slack", "--webhook", services.webhook("slack"))
    (world.folder / "go").touch()
    run = world.wait(process)
    assert titles(services) == ["ralph verified"] and f"omc apply {run['id']}" in heard(services)[0]


@slow
def test_a_loop_in_a_host(world, host, services):
    world.script()
    with_slack(world, services)
    host.prompt(RALPH)
    host.stop()
    host.fire("Interrupt")
    host.stop()
    assert titles(services) == []
    for _ in range(2):
        host.prompt("omc continue")
        host.fire("StopFailure", error="rate_limit")
    host.prompt("omc continue")
    host.stop("<blocked>Floats?</blocked>")
    host.prompt("Yes")
    world.write({"calc.py": FIXED})
    host.stop(background_tasks=BUSY)
    assert titles(services) == ["A loop is paused", "ralph blocked"]
    assert "ralph verified" in host.stop()["systemMessage"]
    host.stop()
    assert titles(services)[2:] == ["ralph verified"]


@slow
def test_a_loop_that_the_hook_pauses_and_the_end_of_a_plain_turn(world, host, services):
    world.script()
    world.configure(notifications={"events": ["paused", "idle"]})
    with_slack(world, services)
    host.stop("Half way.", background_tasks=BUSY)
    host.stop("All done.")
    host.prompt(RALPH)
    cap = {"CLAUDE_CODE_STOP_HOOK_BLOCK_CAP": "2"}
    host.stop(env=cap)
    assert "is paused" in host.stop(env=cap, stop_hook_active=True)["systemMessage"]
    assert titles(services) == ["The agent has finished", "A loop is paused"] and "All done." in heard(services)[0]


@slow
@pytest.mark.parametrize("form", ["seconds", "date", "telegram", "discord"])
def test_retries_wait_as_long_as_they_are_told_and_keep_the_order(world, host, services, form):
    with_slack(world, services)
    until = time.time() + 6
    services.faults["slack"] = [
        {
            "seconds": (429, {"Retry-After": "3"}, ""),
            "date": (503, {"Retry-After": formatdate(until + 1, usegmt=True)}, ""),
            "telegram": (429, {}, '{"ok": false, "parameters": {"retry_after": 3}}'),
            "discord": (429, {}, '{"retry_after": 3.0, "global": false}'),
        }[form]
    ]
    for text in ("first", "second"):
        host.fire("Notification", message=text)
    assert [text.split("\n")[2] for text in heard(services)] == ["first", "second"]
    refused, again, _ = services.attempts["slack"]
    assert again >= (until if form == "date" else refused + 3)


@slow
def test_what_is_refused_is_kept_and_shown_and_can_be_sent_again(world, host, services):
    with_slack(world, services)
    services.faults["slack"] = [(404, {}, f"no_service {HOOK_TOKEN}"), (307, {"Location": f"{services.url}/x"}, "")]
    host.fire("PreToolUse", **ASK)
    wait_for(lambda: outbox.count("failed"))
    assert "HTTP 404 no_service [redacted]" in world.omc("notify").out
    assert "could not be sent" in host.fire("SessionStart")["systemMessage"]
    assert world.omc("notify", "retry").code == 1 and not services.attempts["other"]

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        set_up(world, "slack", "--webhook", f"http://127.0.0.1:{closed.getsockname()[1]}/{HOOK_TOKEN}")
        tried = world.omc("notify", "test", "--json")
        assert tried.code == 1 and "refused" in tried.json[0]["error"]
        assert [row["state"] for row in world.omc("notify", "retry", "--json").json] == ["waiting"]
    set_up(world, "slack", "--webhook", services.webhook("slack"))
    assert titles(services) == ["A question"] and "systemMessage" not in host.fire("SessionStart")

    services.faults["slack"] = [(429, {"Retry-After": "3600"}, "")]
    host.fire("PreToolUse", **ASK)
    wait_for(lambda: not services.faults["slack"])
    assert "Dropped 1 notice" in world.omc("notify", "clear").out
    wait_for(lambda: not senders())
    assert holders_of(HOOK_TOKEN, Path.home()) == {"channels.json": 0o600}


@slow
def test_a_projects_webhook_waits_for_trust(world, host, services):
    slack = {"enabled": True, "webhookUrl": services.webhook("slack")}
    world.commit({".omc/config.jsonc": json.dumps({"notifications": {"slack": slack}})})
    assert "notifications ignored until you run `omc trust`" in host.fire("SessionStart")["systemMessage"]
    host.fire("PreToolUse", **ASK)
    assert world.omc("notify", "test").code == 2 and heard(services) == []
    world.omc("trust", "--yes")
    host.fire("PreToolUse", **ASK)
    assert titles(services) == ["A question"] and holders_of(HOOK_TOKEN, Path.home()) == {}


@slow
def test_a_config_file_that_holds_a_secret_is_private(world, services):
    world.configure(notifications={"slack": {"enabled": True, "webhookUrl": services.webhook("slack")}})
    assert "chmod 600" in world.omc("notify").err
    world.omc("config", "set", "--user", "notifications.telegram.botToken", BOT_TOKEN)
    assert holders_of(BOT_TOKEN, Path.home()) == {"config.jsonc": 0o600}
    set_up(world, "slack", "--webhook", services.webhook("slack"))
    assert holders_of(HOOK_TOKEN, Path.home()) == {"channels.json": 0o600}
    assert world.omc("notify", "test").out == "slack: sent\n"


@slow
def test_a_retry_through_apprise_repeats_no_other_address(world, host, services):
    world.commit()
    address = services.url.replace("http", "json")
    set_up(world, "apprise", "--enable", "--url", f"{address}/a", "--url", f"{address}/b", "--url", "nonsense://x")
    services.faults["other"] = [(500, {}, "")]
    host.fire("Notification", message=HOSTILE)
    assert len(heard(services, "other")) == 2 and len(services.attempts["other"]) == 3
    assert not any(ping in heard(services, "other")[0] for ping in ("@everyone", "<!channel>", "<@123>"))
    assert [(row["channel"], row["state"]) for row in world.omc("notify", "--json")["outbox"]] == [
        ("apprise 3", "failed")
    ]


@slow
def test_the_desktop_shows_the_text_as_it_is(world, host, services, desktop):
    need("dunst", "notify-send")
    desktop.start("dunst", "-print", stdout=(printed := world.folder / "shown").open("w"))
    desktop.wait_for_service("org.freedesktop.Notifications")
    world.commit()
    set_up(world, "desktop", "--enable")
    host.fire("Notification", message=r"--help <b>C:\new</b> $(touch pwned)")
    wait_for(lambda: "body:" in printed.read_text())
    assert r"body: '--help &lt;b&gt;C:\new&lt;/b&gt; $(touch pwned)'" in printed.read_text()


def with_openclaw(services, *events, **gateway):
    gateway = gateway or {"url": f"{services.url}/hooks/wake", "headers": {"Authorization": f"Bearer {HOOK_TOKEN}"}}
    instruction = "{{event}} {{projectName}} {{sessionId}}: {{prompt}}{{question}}{{toolName}}"
    hooks = {event: {"gateway": "g", "instruction": instruction, "enabled": True} for event in events}
    text = json.dumps({"enabled": True, "gateways": {"g": gateway}, "hooks": hooks}, indent=1)
    write(Path.home(), {".claude/omc_config.openclaw.json": f"\ufeff// mine\n{text}".replace("\n", "\r\n")})
    os.environ["OMC_OPENCLAW"] = "1"


SIX_EVENTS = ("session-start", "keyword-detector", "pre-tool-use", "ask-user-question", "post-tool-use", "stop")


def test_openclaw_gets_its_six_events(world, host, services):
    world.commit()
    with_openclaw(services, *SIX_EVENTS)
    host.fire("SessionStart", env={"OMC_OPENCLAW": "0"})
    os.environ.update(OPENCLAW_REPLY_CHANNEL="discord", OPENCLAW_REPLY_TARGET="7", OPENCLAW_REPLY_THREAD="8")
    host.fire("SessionStart", env={"OMC_OPENCLAW_DEBUG": "1"})
    host.prompt(f'Say "{{{{sessionId}}}}" {HOOK_TOKEN}')
    host.fire("PreToolUse", **ASK)
    host.fire("PostToolUse", **ASK)
    host.stop(background_tasks=BUSY)
    host.prompt("<task-notification>Done")
    host.stop()
    assert heard(services, "openclaw") == [
        "session-start my project one: ",
        'keyword-detector my project one: Say "{{sessionId}}" [redacted]',
        "pre-tool-use my project one: AskUserQuestion",
        "ask-user-question my project one: Tabs or spaces?\n- Tabs\n- SpacesAskUserQuestion",
        "post-tool-use my project one: AskUserQuestion",
        "stop my project one: ",
    ]
    last = services.got["openclaw"][-1].body
    assert (last["channel"], last["to"], last["threadId"], last["projectPath"]) == (
        "discord",
        "7",
        "8",
        str(world.root),
    )
    assert "session-start to openclaw g: sent" in (world.state / "openclaw.log").read_text()
    assert holders_of(HOOK_TOKEN, world.state) == {}


@slow
def test_openclaw_by_command_and_what_is_wrong_with_its_file(world, host, services):
    world.commit()
    said, prompt = world.folder / "said", f"a'b\" `touch {world.folder}/pwned` $(touch {world.folder}/pwned)"
    with_openclaw(services, "keyword-detector", type="command", command=f'echo {{{{prompt}}}} "{{{{prompt}}}}" >{said}')
    moved = (Path.home() / ".claude/omc_config.openclaw.json").rename(world.folder / "claw.json")
    assert "Cannot read" in host.fire("SessionStart")["systemMessage"]
    os.environ["OMC_OPENCLAW_CONFIG"] = str(moved)
    host.prompt(prompt)
    heard(services)
    assert said.read_text() == f"{prompt} {prompt}\n" and not (world.folder / "pwned").exists()

    del os.environ["OMC_OPENCLAW_CONFIG"]
    with_openclaw(services, "stop", url=f"http://example.invalid/{HOOK_TOKEN}")
    state = world.omc("notify", "--json")["channels"]["openclaw"]
    assert "gateways.g.url: should be an https://" in state and HOOK_TOKEN not in state
    headers = {"Authorization": f"Bearer {HOOK_TOKEN}"}
    with_openclaw(services, "stop", url=f"{services.url}/hooks/agent", method="PUT", headers=headers)
    assert world.omc("notify", "test").out == "openclaw g: sent\n" and services.got["openclaw"][0].method == "PUT"


@slow
@pytest.mark.agent
def test_the_real_claude_asks_and_waits_for_permission(world, claude, host, services):
    need("tmux")
    with_slack(world, services)
    with_openclaw(services, *SIX_EVENTS)
    claude.moves[""] = [Call("Read", {"file_path": "calc.py"}), Call("AskUserQuestion", ASK["tool_input"])]
    claude.moves[""].append(bash("python3 -c 'print(1)'"))
    screen = Screen(world, "claude --permission-mode manual")
    try:
        screen.type("Tidy the code")
        screen.shows("Tabs or spaces?")
        assert "Tabs or spaces?" in services.messages("slack", 1)[0].text
        time.sleep(9)  # the host reports a dialog that has been open for six seconds
        screen.tmux("send-keys", "Enter")
        assert "permission" in services.messages("slack", 2)[1].text
        screen.tmux("send-keys", "Enter")
        events = [message.body["event"] for message in services.messages("openclaw", 10)]
    finally:
        print(screen.text.rstrip())
        screen.tmux("kill-server")
    assert set(events) == set(SIX_EVENTS) and titles(services) == ["A question", "The agent waits for you"]


@slow
@pytest.mark.agent
def test_the_real_claude_pauses_a_loop_at_a_rate_limit(world, claude, host, services):
    with_slack(world, services)
    claude.moves[""] = [Refuse(429, {"retry-after": "3600"})]
    converse(world, RALPH)
    assert titles(services) == ["A loop is paused"] and "rate_limit" in heard(services)[0]
