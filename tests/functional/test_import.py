"""`omc import`, on files in the forms that the oh-my-* tools store."""

import json
import os
from pathlib import Path

from support import write

KEY = "sk-ant-api03-" + "Z9" * 20
OPENCODE = """\ufeff{\r
  "$schema": "https://example.invalid/schema.json", // as people save it\r
  "agents": {
    "oracle": {"model": "openai/gpt-5.4", "variant": "high", "thinking": {"type": "enabled"},
               "permission": {"edit": "deny", "bash": {"rm": "deny"}}},
    "librarian": {"model": "google/gemini-3-flash"},
    "explore": {"model": "github-copilot/fast", "variant": "brisk"},
    "sisyphus": {"model": "anthropic/claude-opus-4-6", "fallback_models": ["openai/gpt-5.4"]},
    "poet": {"description": "Writes verse", "prompt": "Answer in rhyme."},
  },
  "categories": {"git": {"description": "Commits", "prompt_append": "Keep commits small."}},
  "background_task": {"providerConcurrency": {"google": 3}, "modelConcurrency": {"openai/gpt-5.4": 2}},
  "runtime_fallback": {"cooldown_seconds": 60},
  "disabled_hooks": ["comment-checker", "directory-agents-injector", "startup-toast"],
  "disabled_agents": ["oracle", "multimodal-looker"],
  "disabled_commands": ["init-deep"],
  "tmux": {"enabled": false},
}"""


def imported(world, **options):
    ended = world.omc("import", "--yes", "--json", **options)
    assert ended.code == 0, ended.err
    return {(item["name"] or Path(item["source"]).name): item for item in ended["items"]}


def settings(world):
    return world.omc("config", "--json")


def all_files(*folders):
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}


def test_it_previews_converts_lists_the_rest_and_can_be_run_again(world):
    world.commit({".opencode/oh-my-opencode.jsonc": OPENCODE, ".omc/config.jsonc": '// mine\n{"fallbackCooldown": 9}'})
    os.environ["OPENAI_API_KEY"] = "dummy"
    before = world.users_view()
    preview = world.omc("import")
    assert 'agents.oracle.model: agents.architect.model = "openai/gpt-5.4"' in preview.out
    assert "Nothing was changed" in preview.err and world.users_view() == before

    left = {name: item["detail"] for name, item in imported(world).items() if item["status"] == "left"}
    reasons = {
        "agents.oracle.thinking": "reasoningEffort",
        "agents.librarian.model": "GEMINI_API_KEY",
        "agents.explore.model": "no provider",
        "agents.explore.variant": "brisk",
        "runtime_fallback.cooldown_seconds": "set already",
        "disabled_hooks.startup-toast": "nothing like it",
        "disabled_agents.oracle": "workflows need",
        "tmux": "omc team --tmux",
    }
    assert left.keys() == reasons.keys() and all(reasons[name] in left[name] for name in left)
    config = settings(world)
    assert config["agents"]["architect"]["permission"]["bash"] == {"rm": "deny"}
    assert config["agents"]["orchestrator"]["model"] == "claude-opus-4-6"
    assert config["agents"]["poet"]["description"] == "Writes verse"
    assert config["categories"]["git"]["promptAppend"] == "Keep commits small."
    assert config["concurrency"] == {"global": 16, "perProvider": {"gemini": 3}, "perModel": {"openai/gpt-5.4": 2}}
    assert (config["disabledHooks"], config["disabledAgents"]) == (["comment-checker", "agents-md"], ["visual-analyst"])
    assert config["fallbackCooldown"] == 9 and world.read(".omc/config.jsonc").startswith("// mine\n")
    assert world.git("status", "--porcelain", ".opencode") == "" and "warning" not in world.omc("agents").err

    os.environ["GEMINI_API_KEY"] = "dummy"
    assert [name for name, item in imported(world).items() if item["status"] == "new"] == ["agents.librarian.model"]


def test_the_users_own_settings_go_to_their_own_file(world):
    world.commit()
    local = {"type": "openai-compatible", "base_url": "http://127.0.0.1:9/v1"}
    usual = {"type": "anthropic-compatible", "base_url": "https://api.kimi.com/coding", "api_key_env": "KIMI_API_KEY"}
    theirs = {
        ".claude/oh-my-claude.json": {
            "agents": {"Prometheus": {"provider": "lab", "model": "m1"}, "oracle": "fast"},
            "providers": {"lab": local, "kimi": usual, "openai": {"type": "openai-oauth"}},
            "concurrency": {"global": 10},
            "memory": {"autoSaveThreshold": 0},
        },
        ".config/oh-my-claude/statusline.json": {"segments": {"mcp": {"enabled": False, "position": 1}}},
        ".config/claude-omc/config.jsonc": {
            "agents": {"codeReviewer": {"model": " Opus "}},
            "routing": {"tierModels": {"LOW": "claude-haiku-4-5"}},
            "team": {"roleRouting": {"critic": {"provider": "codex", "model": "HIGH"}}},
            "autopilot": {"workflows": {"short": {"version": 1, "stages": ["ralplan", "execution"]}}},
        },
        ".claude/settings.json": {"omcHud": {"preset": "focused"}, "env": {"TOKEN": KEY}},
        ".claude/omc_config.openclaw.json": {"gateways": {"g": {"headers": {"Authorization": "Bearer heron"}}}},
    }
    write(Path.home(), {name: json.dumps(value) for name, value in theirs.items()})
    items = imported(world)
    left = {name for name, item in items.items() if item["status"] == "left"}
    assert left == {"providers.openai", "agents.oracle", "segments.mcp.position"}
    assert items["omc_config.openclaw.json"]["status"] == "present"
    assert "heron" not in json.dumps(items) and not (world.root / ".omc").exists()
    config = settings(world)
    assert list(config["providers"]) == ["lab"] and config["agents"]["planner"]["model"] == "lab/m1"
    assert (config["agents"]["critic"]["worker"], config["agents"]["critic"]["tier"]) == ("codex", "opus")
    assert (config["agents"]["code-reviewer"]["model"], config["models"]) == ("opus", {"haiku": "claude-haiku-4-5"})
    assert config["hud"] == {"enabled": True, "preset": "focused", "segments": {"agents": False}}
    assert config["memory"]["autoSaveThreshold"] == 0 and "short" in config["autopilot"]["workflows"]


def test_notification_settings_are_imported_and_their_secrets_kept_private(world):
    theirs = {
        "stopHookCallbacks": {
            "telegram": {"enabled": True, "botToken": "1:heron", "chatId": -100, "tagList": ["ann", "@ben"]},
            "file": {"enabled": True, "path": "~/logs/{date}.md", "format": "markdown"},
            "slack": {"webhookUrl": "http://heron.invalid/x", "tagList": ["ann"]},
        },
        "notifications": {
            "enabled": False,
            "discord": {"enabled": True, "webhookUrl": "https://chat.invalid/heron", "mention": "<@&22> @here"},
            "webhook": {"url": "https://hooks.invalid/heron"},
        },
    }
    write(Path.home(), {".claude/.omc-config.json": json.dumps(theirs)})
    items = imported(world)
    left = {name.removeprefix("stopHookCallbacks.") for name, item in items.items() if item["status"] == "left"}
    assert left == {"slack.webhookUrl", "slack.tagList.ann", "notifications.webhook"}
    states, ours = world.omc("notify", "--json")["channels"], settings(world)["notifications"]
    assert [name for name in states if states[name] == "on"] == ["telegram", "file"]
    assert (ours["telegram"]["tagList"], ours["discord"]["tagList"]) == (["@ann", "@ben"], ["<@&22>", "@here"])
    holders = [file for file, data in all_files(Path.home() / ".config", world.state).items() if b"heron" in data]
    assert [(file.name, file.stat().st_mode & 0o777) for file in holders] == [("channels.json", 0o600)]
    assert "heron" not in json.dumps(items) and "new" not in {item["status"] for item in imported(world).values()}


def test_notes_skills_plans_and_preferences_are_copied_and_replace_nothing(world):
    rules = {"a": {"content": "Never force-push"}, "b": {"content": "Use tabs", "autoInject": False}}
    world.commit(
        {
            ".claude/mem/notes/deploys.md": f"---\r\ntitle: Deploys\r\n---\r\nThrough staging, with {KEY}",
            ".claude/mem/sessions/monday.md": "What was asked on Monday",
            ".claude/preferences.json": json.dumps(rules),
            ".sisyphus/plans/api.md": "- [ ] Serve orders\n",
            ".sisyphus/plans/ours.md": "Theirs",
            ".omc/plans/ours.md": "Ours",
            ".omd/config.json": json.dumps({"routing": "budget", "skillDirs": ["./more"], "backend": "state"}),
            "more/release/SKILL.md": "---\nname: release\ndescription: Cut one\n---\nRun cut.sh",
            "more/release/cut.sh": "true",
        }
    )
    write(Path.home(), {".claude/oh-my-claude/memory/notes/me.md": "I read diffs in the morning"})
    originals = all_files(Path.home() / ".claude", world.root / ".claude", world.root / ".sisyphus")
    assert {name for name, item in imported(world).items() if item["status"] == "left"} == {"ours.md", "b", "backend"}
    assert "Deploys" in world.omc("memory", "search", "staging").out and "me" in world.omc("memory", "list").out
    assert KEY not in world.read(".omc/memory/notes/deploys.md")
    assert "monday" not in world.git("status", "--porcelain", "-uall")
    assert "Never force-push" in world.omc("pref", "list").out and "release" in world.omc("skill", "list").out
    assert (world.read(".omc/skills/release/cut.sh"), world.read(".omc/plans/ours.md")) == ("true", "Ours")
    assert world.read(".omc/plans/api.md") == "- [ ] Serve orders\n" and settings(world)["routing"] == "budget"
    assert originals == all_files(Path.home() / ".claude", world.root / ".claude", world.root / ".sisyphus")
    assert "new" not in {item["status"] for item in imported(world).values()}


def test_what_is_unset_misspelt_or_out_of_reach_is_told_truly(world):
    theirs = {"agents": {"executor": {"model": None}}, "team": {"roleRouting": {"critic": {"provider": "Codex"}}}}
    folders = {"skillDirs": ["./gone", "~/mine"], "models": {"opus": None}}
    world.commit({".claude/omc.jsonc": json.dumps(theirs), ".omd/config.json": json.dumps(folders)})
    write(Path.home(), {"mine/release/SKILL.md": "Run cut.sh"})
    items = imported(world)
    assert set(items) == {"team.roleRouting.critic", "skillDirs../gone", "skillDirs.~/mine"}
    assert "Did you mean codex?" in items["team.roleRouting.critic"]["detail"]
    assert "no such folder" in items["skillDirs../gone"]["detail"]
    assert "~/.omc/skills" in items["skillDirs.~/mine"]["detail"]


def test_a_project_gains_no_trust_and_a_bad_file_holds_up_no_other(world):
    server = {"lsp": {"odd": {"command": ["./serve"], "extensions": [".odd"], "priority": 1}}}
    world.commit({".opencode/oh-my-opencode.json": json.dumps(server), ".claude/omc.jsonc": '{\n"agents": ]'})
    write(Path.home(), {"private.md": "heron"})
    (world.root / ".claude/mem/notes").mkdir(parents=True)
    (world.root / ".claude/mem/notes/link.md").symlink_to(Path.home() / "private.md")
    items = imported(world)
    assert "line 2" in items["omc.jsonc"]["detail"] and "out of the project" in items["link.md"]["detail"]
    assert items["lsp.odd"]["status"] == "new" and not (world.root / ".omc/memory").exists()
    assert settings(world)["lsp"] == {} and "omc trust" in settings(world).err


def test_the_newer_names_and_forms_are_read_and_a_plan_keeps_its_date(world):
    fallbacks = ["anthropic/claude-sonnet-4-6", {"model": "anthropic/claude-haiku-4-5", "variant": "high"}]
    oracle = {"model": "anthropic/claude-opus-4-6", "fallback_models": fallbacks}
    write(Path.home(), {".config/opencode/oh-my-openagent.json": json.dumps({"agents": {"oracle": oracle}})})
    world.commit(
        {
            ".opencode/oh-my-openagent.jsonc": '// new\n{"agents": {"momus": {"variant": "low"}}}',
            ".opencode/oh-my-opencode.json": '{"agents": {"metis": {"variant": "low"}}}',
            ".omo/plans/add-search.md": "- [ ] Search\n",
            ".sisyphus/plans/upgrade-db.md": "- [ ] Upgrade\n",
        }
    )
    os.utime(world.root / ".sisyphus/plans/upgrade-db.md", (10**9, 10**9))
    assert "reads oh-my-openagent.jsonc instead" in imported(world)["oh-my-opencode.json"]["detail"]
    agents = settings(world)["agents"]
    assert agents.keys() == {"architect", "critic"}
    assert agents["architect"]["model"] == "claude-opus-4-6"
    assert agents["architect"]["fallbackModels"] == ["claude-sonnet-4-6", "claude-haiku-4-5"]
    dates = {file.name: file.stat().st_mtime for file in (world.root / ".omc/plans").iterdir()}
    assert dates["add-search.md"] > dates["upgrade-db.md"] == 10**9
