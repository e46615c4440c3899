"""`omc setup`, `doctor` and `uninstall`, the status line and output styles."""

import json
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from file_trees import everything_in
from support import CALC, write

from omc.config.load import user_file
from omc.hosts import compiler
from omc.hosts.compiled import settings_for
from omc.hosts.install import installer

USERS_FILES = {
    ".claude/agents/explore.md": "Mine.",
    ".claude/skills/ralph/SKILL.md": "Mine.",
    "dotfiles/settings.json": '\ufeff{\r\n\t"hooks": {"Stop": []},\r\n\t"statusLine": '
    '{"type": "command", "command": "echo \\"it\'s $(($(wc -l)))\\"", "padding": 1}}',
}
HOST_SENDS = {
    "model": {"display_name": "Opus 5.6"},
    "cost": {"total_cost_usd": 1.234},
    "output_style": {"name": "omc:agent"},
    "context_window": {
        "used_percentage": 85,
        "context_window_size": 200_000,
        "current_usage": {"input_tokens": 170_000},
    },
    "rate_limits": {"five_hour": {"used_percentage": 60.2}, "seven_day": {"used_percentage": 4}},
}


@pytest.fixture
def settings(home):
    write(home, USERS_FILES)
    (home / ".claude/settings.json").symlink_to(home / "dotfiles/settings.json")
    return home / ".claude/settings.json"


@pytest.mark.parametrize("where", ["a new home", "a lived-in home", "CLAUDE_CONFIG_DIR", "one project"])
def test_set_up_twice_and_uninstall_leaves_everything_as_it_was(world, home, request, where):
    world.commit()
    if where == "a lived-in home":
        request.getfixturevalue("settings")
    if where == "CLAUDE_CONFIG_DIR":
        os.environ["CLAUDE_CONFIG_DIR"] = str(world.folder / "other config")
    flags = ["--project"] * (where == "one project")
    before = everything_in(home), everything_in(world.folder)
    assert world.omc("setup", "--host", "claude", *flags).code == 0
    once = everything_in(home), everything_in(world.folder)
    assert (once[0] == before[0]) == (where in ("CLAUDE_CONFIG_DIR", "one project"))
    assert world.omc("setup", "--host", "claude", *flags).code == 0
    assert (everything_in(home), everything_in(world.folder)) == once
    world.omc("style", "set", "agent", *flags)
    assert world.omc("uninstall", env={"CLAUDE_CONFIG_DIR": ""}).code == 0
    assert (everything_in(home), everything_in(world.folder)) == before


@pytest.mark.parametrize("loses_state", [False, True])
def test_what_the_user_adds_after_setup_survives_the_uninstall(world, settings, loses_state):
    original = json.loads(settings.read_bytes())
    world.omc("setup", "--host", "claude")
    settings.write_text(json.dumps(json.loads(settings.read_bytes()) | {"hooks": {"Stop": ["mine"]}}))
    if loses_state:
        shutil.rmtree(world.state)
    world.omc("uninstall")
    original["statusLine"] |= {"refreshInterval": 3} if loses_state else {}
    assert json.loads(settings.read_bytes()) == original | {"hooks": {"Stop": ["mine"]}}
    assert settings.is_symlink()


def test_invalid_settings_are_reported_and_left_alone(world, home):
    write(home, {".claude/settings.json": '{"a": 1,,}'})
    before = everything_in(home)
    ended = world.omc("setup", "--host", "claude")
    assert (ended.code, everything_in(home)) == (2, before)
    assert "settings.json is not valid JSON" in ended.err


def test_uninstalling_stops_a_loop(world, host):
    world.commit()
    world.script()
    host.prompt("ralph: fix add")
    world.omc("uninstall")
    assert host.run["status"] == "cancelled"


def test_doctor_notices_a_peer_and_another_omc(world, home):
    write(home, {".claude/settings.json": '{"enabledPlugins": {"oh-my-claudecode@omc": true}}', "bin/omc": "#!/bin/sh"})
    (home / "bin/omc").chmod(0o755)
    world.configure(disabledHooks=["coment-checker"])
    assert not world.omc("doctor", "--json")["ok"]
    report = world.omc("doctor", "--fix", "--json", env={"PATH": f"{home}/bin:{os.environ['PATH']}"})
    warnings = " ".join(check["message"] for check in report["checks"] if check["status"] == "warning")
    assert report["ok"]
    assert all(
        words in warnings for words in ("oh-my-claudecode@omc", "another program", "Did you mean comment-checker")
    )


def test_the_users_own_status_line_keeps_its_row(world, settings, request):
    host = request.getfixturevalue("host")
    assert host.status_line() == "it's 0\nmy project"
    shutil.rmtree(host.plugin)
    assert host.status_line() == "it's 0"


def test_the_status_line_and_its_presets(world, host):
    world.commit()
    world.write({"new": ""})
    assert host.status_line(**HOST_SENDS) == "Opus 5.6 · main* · my project · ctx 85% 170k/200k · $1.23 · 5h 60% 7d 4%"
    assert host.status_line({"COLUMNS": "44"}, **HOST_SENDS) == "Opus 5.6 · main* · ctx 85% 170k/200k"
    coloured = host.status_line({"NO_COLOR": ""}, **HOST_SENDS)
    assert all(part in coloured for part in ("[31mctx", "[33m5h", "[32m7d"))
    assert host.status_line(model="odd", context_window={"used_percentage": "odd"}) == "main* · my project"
    world.omc("statusline", "preset", "minimal")
    world.omc("statusline", "toggle", "output-style")
    world.omc("statusline", "toggle", "git", "off")
    assert host.status_line(**HOST_SENDS) == "my project · agent"
    assert world.omc("hud", stdin=json.dumps(HOST_SENDS), env={"NO_COLOR": "1"}).out == "my project · agent\n"
    assert host.status_line({"OMC_OFF": "1"}) == ""
    assert "Off: model, route," in world.omc("statusline", "toggle", "proxy").out
    assert "--enable" in world.omc("statusline", "--disable").out and host.status_line(**HOST_SENDS) == ""


def test_the_status_line_follows_a_loop_and_its_agents(world, host):
    world.commit()
    world.script()
    host.prompt("ralph: fix add --check 'sh check.sh'")
    host.stop()
    host.fire("SubagentStart", agent_id="a1", agent_type="omc:explore")
    assert "ralph 2/10 ✗ exit 1 · explore " in host.status_line()
    host.fire("SubagentStop", agent_id="a1")
    assert "explore" not in host.status_line()
    assert "ralph" not in host.status_line(session_id="two")


def test_fifty_renders_at_once_run_git_once_and_never_open_the_transcript(world, host, home):
    world.commit()
    host.fire("SessionStart")
    os.mkfifo(world.folder / "transcript")  # opening it would hang
    write(home, {"bin/git": f"#!/bin/sh\necho >> '{home}/calls'; until test -f '{home}/go'; do sleep 0.05; done"})
    (home / "bin/git").chmod(0o755)
    env = {"PATH": f"{home}/bin:{os.environ['PATH']}"}
    with ThreadPoolExecutor(50) as pool:
        lines = set(
            pool.map(lambda _: host.status_line(env, transcript_path=str(world.folder / "transcript")), range(50))
        )
    (home / "go").touch()
    assert (lines, (home / "calls").read_text()) == ({"my project"}, "\n")


def test_styles(world, host, home):
    assert world.omc("style", "create", "mine").code == 0
    assert world.omc("style", "create", "mine").code == world.omc("style", "set", "nope").code == 2
    world.omc("style", "set", "mine")
    styles = world.omc("style", "list", "--json").json
    assert (len(styles), [style["name"] for style in styles if style["active"]]) == (6, ["mine"])
    assert "alone next time" in world.omc("style", "show", "teaching").out
    assert "Say here how" in world.omc("style", "show").out
    world.omc("style", "reset")
    assert "Claude Code's own, default" in world.omc("style", "show").out
    assert list(json.loads((home / ".claude/settings.json").read_text())) == ["statusLine"]


def test_codex_passes_claudes_token_on_to_omcs_server(world, home):
    world.omc("setup", "--host", "codex")
    assert '"CLAUDE_CODE_OAUTH_TOKEN"' in (home / ".codex/config.toml").read_text()


def test_doctor_finds_a_python_whose_path_is_not_ascii(world, home, monkeypatch):
    python = home / "josé/python"
    write(home, {"josé/python": ""})
    monkeypatch.setattr(sys, "executable", str(python))
    installer("claude").install()
    assert next(installer("claude").diagnose()).status == "ok"
    python.unlink()
    assert next(installer("claude").diagnose()).message == f"It runs {python}, which is gone."


def test_the_plugins_copy_of_a_servers_key_is_private(world, home):
    world.configure(mcpServers={"docs": {"command": "docs", "env": {"KEY": "only-mine"}}})
    installer("claude").install()
    copy = home / ".claude/skills/oh-my-crew/.mcp.json"
    assert "only-mine" in copy.read_text() and copy.stat().st_mode & 0o077 == 0


def test_without_claude_on_the_path_setup_says_how_to_remove_the_bootstrap_plugin(world, home, monkeypatch):
    write(home, {".claude/settings.json": '{"enabledPlugins": {"omc@oh-my-crew": true}}'})
    monkeypatch.setenv("PATH", str(home))
    assert any("`/plugin uninstall omc@oh-my-crew`" in line for line in installer("claude").install())


def test_a_setting_that_is_saved_while_the_hooks_read_the_last_one_is_not_missed(world, monkeypatch):
    world.configure(gateTurns="off")
    monkeypatch.setattr(compiler, "IS_THE_INSTALLED_OMC", True)
    monkeypatch.setattr(compiler, "renew_all", lambda: world.configure(gateTurns="checks"))
    assert [settings_for(str(world.root))["gateTurns"] for _ in range(2)] == ["off", "checks"]


def test_a_config_of_the_same_size_and_date_is_noticed(world, home):
    """Every file in Nix's store has the same date."""
    user_file().parent.mkdir(parents=True, exist_ok=True)
    for level in ("checks", "review"):
        write(home, {level: json.dumps({"gateTurns": level})})
        os.utime(home / level, (1, 1))
        user_file().unlink(missing_ok=True)
        user_file().symlink_to(home / level)
        assert settings_for(str(world.root))["gateTurns"] == level


def test_a_plugin_that_cannot_be_renewed_does_not_stop_the_hooks(world, host):
    shutil.rmtree(host.plugin / "agents")
    (host.plugin / "agents").write_text("a file where a folder should be")
    assert "could not be renewed" in host.fire("SessionStart")["systemMessage"]


def test_settings_are_compiled_once_in_a_new_project(world, monkeypatch):
    world.commit(CALC | {".omc/config.jsonc": '{"checks": ["true"]}'})
    first = settings_for(str(world.root))
    monkeypatch.delattr(compiler, "compile_settings")
    assert settings_for(str(world.root)) == first
