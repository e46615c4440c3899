"""Learned skills and preferences, and what the hooks tell a conversation."""

from pathlib import Path

import pytest
from fake_host import context_of
from support import write

from omc.core.errors import UsageError
from omc.knowledge import preferences, skills, trash
from omc.knowledge.briefing import preferences_and_skills
from omc.project.place import locate

SKILL = '---\nname: Fix Proxy\ndescription: It crashes\ntriggers: ["proxy", "代理"]\n---\n{}'
BODY = "Wrap the handler in server.py with `except ClientDisconnectedError`."


def test_a_conversation_is_told_each_thing_once_and_again_after_compaction(world, host):
    world.commit()
    write(Path.home(), {".omc/skills/proxy.md": SKILL.format("The user's")})
    world.write({".omc/memory/notes/a.md": "Deploy on Tuesdays"})
    preferences.add(world.root, "Never use emoji")
    opening = context_of(host.fire("SessionStart", source="startup"))
    assert "Deploy on Tuesdays" in opening and "Never use emoji" in opening
    world.write({".omc/skills/own.md": "\ufeff" + SKILL.format("The project's").replace("\n", "\r\n")})
    told = context_of(host.prompt("Why does the Proxy die?"))
    assert "The project's" in told and "The user's" not in told and "emoji" not in told
    assert host.prompt("the proxy again") == {}
    preferences.add(world.root, "Always use uv", "project")
    assert "Always use uv (this project)" in context_of(host.prompt("hello"))
    assert "Deploy on Tuesdays" in context_of(host.fire("SessionStart", source="compact"))
    assert "The project's" in context_of(host.prompt("这个代理坏了"))
    world.configure(hud={"preset": "full"})
    assert host.status_line().endswith("mem 1 · pref 2")


def test_skills_are_managed_and_other_hosts_folders_are_read(world):
    world.commit({".claude/skills/pdf/SKILL.md": "Fill in forms", ".agents/skills/x/SKILL.md": SKILL.format("Theirs")})
    place = locate(world.root)
    assert world.omc("skill", "add", "Slow builds", "-t", "webpack, esbuild", stdin="Clear .cache").code == 0
    assert [skill["name"] for skill in world.omc("skill", "list", "--json").json] == ["Slow builds", "pdf", "Fix Proxy"]
    assert [skill.name for skill in skills.search(place, "form")] == ["pdf"]
    with pytest.raises(UsageError, match="already"):
        skills.add(place, "slow builds", "", ["x"], "Other")
    skills.remove(place, "slow-builds")
    assert not skills.search(place, "webpack")
    trash.restore("skill")
    assert skills.find(place, "Slow builds").triggers == ["webpack", "esbuild"]


@pytest.mark.parametrize(
    ("triggers", "body", "fault"),
    [
        (["fix the bug"], BODY, "unrelated work"),
        (["aiohttp"], "Always think carefully before you change any code at all", "general advice"),
        (["aiohttp"], f"{BODY} ghp_{'a1' * 18}", "secret"),
        (["Proxy"], BODY, "Fix Proxy has those triggers"),
    ],
)
def test_an_extracted_skill_has_to_pass_the_gates(world, triggers, body, fault):
    world.write({".omc/skills/own.md": SKILL.format(BODY)})
    with pytest.raises(UsageError, match=fault):
        skills.add(locate(world.root), "New", "It crashes", triggers, body, source="extracted")
    assert skills.add(locate(world.root), "New", "It crashes", ["aiohttp"], BODY, source="extracted").body == BODY


def test_preferences_keep_what_the_user_wrote_around_them(world):
    world.commit(
        {".omc/memory/preferences.md": "My rules:\r\n\r\n* Always lint\r\n  first\r\n1.\xa0Never push\r\n\r\nThe end"}
    )
    lint, push = preferences.all_of(world.root)
    assert (lint.rule, push.rule) == ("Always lint first", "Never push")
    preferences.edit(world.root, lint.id, "Always test")
    preferences.add(world.root, "always test", "project")
    assert world.omc("pref", "remove", push.id).out == "Removed: Never push\n"
    assert world.read(".omc/memory/preferences.md") == "My rules:\n\n* Always test\n\nThe end\n"


LONG_ERROR = "ERESOLVE unable to resolve dependency tree while looking for the peers of react-dom in this workspace"


@pytest.mark.parametrize(
    ("fields", "prompt"),
    [
        ("triggers:\n  - TypeError: x is null", "I get TypeError: x is null"),
        ("triggers:\n  - fatal: bad object: a, b\n  - other", "git says fatal: bad object: a, b"),
        (f"triggers: [{LONG_ERROR}]", f"npm: {LONG_ERROR}."),
        ('triggers: ["[ERROR]"]', "[ERROR] no heap"),
        ("triggers:\n  - [ERROR]", "[ERROR] no heap"),
        ('triggers: ["#include"]', "which #include?"),
        ("triggers: [@types/node, other]", "add @types/node"),
        ('description: Use when: it hangs\ntriggers: [\n  "EBUSY",\n  "a, b"\n]', "EBUSY again"),
        ("triggers: [cafe\u0301]", "the café page"),
        ("triggers: [can\u2019t open]", "it can't open"),
    ],
)
def test_a_trigger_is_the_text_that_was_typed(world, fields, prompt):
    world.write({".omc/skills/My_Skill.md": f"---\nname: Cure\n{fields}\n---\n{BODY}"})
    place = locate(world.root)
    assert BODY in "".join(preferences_and_skills(place, prompt))
    assert not preferences_and_skills(place, "include an error in b")
    assert skills.find(place, "My_Skill").name == "Cure"


def test_only_the_bullets_that_a_reader_sees_are_rules(world):
    around = "---\ntags:\n- mine\n---\n* * *\n<!--\n- Use tabs\n-->\n```\n- removed line\n```\n"
    world.commit({".omc/memory/preferences.md": f"{around}\n\t- Never push\n"})
    (rule,) = world.omc("pref", "list", "--json").json
    assert rule["rule"] == "Never push" and world.omc("pref", "remove", rule["id"]).code == 0
    assert world.read(".omc/memory/preferences.md") == f"{around}\n"


def test_the_home_folder_is_no_project(world):
    for command in ("pref", "memory"):
        assert "home folder" in world.omc(command, "add", "x", "--scope", "project", cwd=Path.home()).err
