"""The dashboard, over HTTP."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gateway_rig
import psutil
import pytest
from real_claude import rewrite
from support import BROKEN, CALC, CHECK, FIX, FIXED, wait_for, write
from upstreams import Turn, refusal
from web_rig import Dashboard, held_until, section, set_setting, transcript

ASKS = {"say": "<blocked>Which way?</blocked>"}
CONFIG = ".config/oh-my-crew/config.jsonc"


def note_path(web):
    return re.search(r"/memory/note/\w+", web.get("/memory").body)[0]


def test_only_the_holder_of_the_url_gets_in_and_no_answer_holds_a_key(world):
    planted = {"variable": "planted&key<in-a-variable", "stored": "planted-stored-key", "header": "planted-header"}
    planted |= {"bot": "12345678:" + "Ab1" * 11 + "xy", "dotenv": "planted-in-a-dotenv", "flag": "planted-in-a-flag"}
    pem = "-----BEGIN PRIVATE KEY-----\nplantedPrivate0\nplantedPrivate1\n-----END PRIVATE KEY-----\n"
    said = " ".join(planted[name] for name in ("variable", "stored", "bot", "dotenv"))
    env = {"DEEPSEEK_API_KEY": planted["variable"]}
    world.commit(CALC | {".gitignore": ".env\n"})
    world.write({".env": f"DB_PASSWORD={planted['dotenv']}\n", ".omc/memory/notes/n.md": said})
    world.script({"write": {"calc.py": FIXED, "keys.txt": f"{said}\n{pem}"}, "say": said})
    remote = {"url": "https://example.invalid/mcp", "headers": {"X-Auth": planted["header"]}}
    mine = {"mine": {"command": ["agent", "--token", planted["flag"]]}}
    world.configure(mcpServers={"remote": remote}, workers=world.settings["workers"] | mine)
    transcript(world, "one", said, said)
    web = Dashboard(world, env=env)
    assert web.post("/models/key", name="kimi", key=planted["stored"]).status == 200
    run = world.run(*CHECK, task=f"Fix {said}", env=env)["id"]

    for path in ("/", "/static/app.js", "/wrong/", f"/{web.token[:-1]}/", f"/runs/{run}"):
        assert (answer := web.ask(web.origin + path)).status == 401 and web.token not in answer.body
    for headers in ({"Host": "elsewhere.invalid"}, {"Origin": "http://elsewhere.invalid"}, {"Origin": "null"}):
        assert web.ask(f"{web.url}/", **headers).status == 403
        assert web.ask(f"{web.url}/memory/preferences/add", b"rule=never&scope=global", **headers).status == 403
    assert web.ask(f"{web.url}/runs/{run}/dismiss").status == 405
    assert "never" not in web.get("/memory/preferences").body.partition('id="rules"')[2].partition("</ul>")[0]
    assert {c.laddr.ip for c in psutil.Process(web.process.pid).net_connections() if c.status == "LISTEN"} == {
        "127.0.0.1"
    }
    for path in (f"/runs/{run}/logs?log=../../../keys.json&raw=1", f"/memory/note/{bytes(world.root / '.env').hex()}"):
        assert web.get(path).status == 404

    logs = [f"/runs/{run}/logs?log={file.name}" for file in (world.state / f"runs/{run}/logs").iterdir()]
    pages = ["/", "/models", "/settings", "/memory", note_path(web), "/conversations", "/conversations/read/one"]
    for path in [*pages, *logs, *(f"/runs/{run}{tab}" for tab in ("", "/diff", "/report"))]:
        assert (page := web.get(path)).status == 200
        assert "planted" not in page.body and planted["bot"] not in page.body, path
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert "+[redacted] [redacted]" in web.get(f"/runs/{run}/diff").body
    web.stop()


def test_an_edit_keeps_comments_and_never_overwrites_what_changed_meanwhile(world):
    world.commit()
    text = '// mine\n{\n  "maxIterations": 4, // enough\n  "protect": [\n    "a", // the first\n    "b"\n  ],\n}\n'
    write(Path.home(), {CONFIG: text})
    world.write({".omc/memory/notes/n.md": "---\ntitle: Deploy\nowner: me\n---\nUse make."})
    web, file = Dashboard(world), Path.home() / CONFIG
    seen = web.get("/settings")
    world.omc("config", "set", "--user", "maxIterations", "7")
    assert (refused := set_setting(web, "maxIterations", "5", seen)).status == 409 and "meanwhile" in refused.message
    assert set_setting(web, "protect", "a\r\n\r\n c d \r\n", seen).status == 200
    assert "maxCost should be greater than 0" in set_setting(web, "maxCost", "-1", seen).message
    assert [world.omc("config", "get", key).json for key in ("maxIterations", "protect")] == [7, ["a", "c d"]]
    assert re.findall("//.*", file.read_text()) == ["// mine", "// enough", "// the first"]

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda number: set_setting(web, "maxCost", str(number), seen), range(1, 9)))
    assert [number for number, answer in enumerate(answers, 1) if answer.status == 200] == [
        world.omc("config", "get", "maxCost").json
    ]

    note = note_path(web)
    version = web.get(note).field("version")
    world.write({".omc/memory/notes/n.md": "---\ntitle: Deploy\nowner: me\n---\nUse just."})
    assert web.post(f"{note}/save", version=version, content="Use make -j.").status == 409
    assert world.read(".omc/memory/notes/n.md").endswith("Use just.")
    assert web.post(f"{note}/save", version=web.get(note).field("version"), content="One\r\nTwo").status == 200
    assert world.read(".omc/memory/notes/n.md").endswith("owner: me\n---\n\nOne\nTwo\n")


@pytest.mark.slow
def test_runs_that_need_a_person_come_first_until_they_are_dismissed_or_settled(world):
    world.commit()
    web = Dashboard(world)
    assert "No runs yet" in web.get("/").body
    world.script(ASKS)
    blocked = world.run(*CHECK, task="Straße 100%")["id"]
    world.script({"run": held_until(world.folder / "never")})
    owner = world.start("run", "Slow", *CHECK)
    live = wait_for(lambda: re.search(r'id="run-(\w+)"', section(web.get("/"), "working")))[1]
    assert blocked in section(web.get("/"), "waiting") and web.get("/waiting").body == "1"
    assert "running" in web.post(f"/runs/{live}/resume").message
    wait_for(lambda: "is at work" in web.get(f"/runs/{live}/logs").body)
    owner.kill()
    owner.communicate()
    assert live in section(page := web.get("/"), "waiting") and "interrupted" in page.body
    assert web.post(f"/runs/{live}/cancel").message == "Cancelled."

    undo = web.post(f"/runs/{blocked}/dismiss").json["undo"]
    assert blocked in section(page := web.get("/"), "earlier") and not section(page, "waiting")
    web.post(undo)
    assert blocked in section(web.get("/"), "waiting")
    searches = {
        "q=STRASSE+%25": [blocked],
        f"q={live[:6]}": [live],
        "status=cancelled": [live],
        "q=_": [],
        "page=1": [],
    }
    for query, found in searches.items():
        assert re.findall(r'id="run-(\w+)"', web.get(f"/?{query}").body) == found
    assert [web.get(path).status for path in ("/?page=x", "/?status=odd", "/runs/none", "/none")] == [
        400,
        400,
        404,
        404,
    ]


@pytest.mark.slow
def test_a_resumed_run_outlives_the_dashboard_and_a_refusal_says_why(world):
    world.commit()
    agent = world.script(ASKS, FIX | {"run": held_until(world.folder / "go")})
    run, web = world.run(*CHECK)["id"], Dashboard(world)
    world.write({".omc/config.jsonc": '{"maxIterations": 0}'})
    assert (refused := web.post(f"/runs/{run}/resume")).status == 400 and "maxIterations" in refused.message
    (world.root / ".omc/config.jsonc").unlink()
    assert "limit" in web.post(f"/runs/{run}/resume", answer="x" * 30_000).message
    assert web.post(f"/runs/{run}/resume", answer="--left $(touch no) 左").status == 200
    web.stop()
    (world.folder / "go").touch()
    wait_for(lambda: world.omc("show", "--json")["status"] == "verified")
    assert "--left $(touch no) 左" in agent.briefs("executor")[1]

    web, commit = Dashboard(world), world.omc("show", "--json")["commit"]
    assert "has changed since" in web.post(f"/runs/{run}/apply", commit="0" * 40).message
    world.write({"calc.py": BROKEN.replace("-", "//")})
    assert "clash with it in calc.py" in web.post(f"/runs/{run}/apply", commit=commit).message
    world.write({"calc.py": BROKEN})
    undo = web.post(f"/runs/{run}/apply", commit=commit).json["undo"]
    assert world.read("calc.py") == FIXED
    assert web.post(undo).status == 200 and world.read("calc.py") == BROKEN


def lanes(web, run):
    assert [web.get(f"/runs/{run}{tab}").status for tab in ("", "/logs", "/diff", "/report")] == [200] * 4
    return re.findall(r'id="lane-(.*?)"', web.get(f"/runs/{run}").body)


@pytest.mark.slow
def test_each_kind_of_run_has_its_pages(world, host):
    world.commit()
    plan = {"tasks": [{"id": name, "description": f"Do {name}"} for name in ("one", "two")]}
    world.script(FIX, analyst=[{"say": "It adds."}], planner=[{"say": plan}])
    web = Dashboard(world)
    autopilot = world.run("--workflow", "autopilot", "--consensus", *CHECK)["id"]
    assert lanes(web, autopilot) == ["analyst", "planner", "architect", "critic", "author", "code-reviewer", "checks"]
    assert "✓ requirements" in web.get(f"/runs/{autopilot}").body
    assert lanes(web, world.omc("ask", "scripted", "Why?", "--json")["id"]) == ["seat-01"]

    host.prompt("ralph: fix add --check 'sh check.sh'")
    world.write({"calc.py": FIXED})
    hosted = host.run["id"]
    assert hosted in section(web.get("/"), "working") and "return a + b" in web.get(f"/runs/{hosted}/diff").body
    assert "ralph verified" in host.stop()["systemMessage"]
    assert {"checks", "code-reviewer"} <= set(lanes(web, hosted)) and 'id="apply"' not in web.get(
        f"/runs/{hosted}"
    ).body
    assert lanes(web, world.omc("verify", *CHECK, "--json")["id"]) == ["code-reviewer", "checks"]


@pytest.mark.slow
@pytest.mark.agent
def test_a_run_of_real_claude_is_found_among_conversations_and_in_usage(world, claude):
    world.commit()
    claude.moves = {"executor": rewrite("calc.py", FIXED)}
    run, web = world.run(*CHECK)["id"], Dashboard(world)
    assert lanes(web, run) == ["author", "code-reviewer", "checks"]
    assert run not in web.get("/conversations").body and run in web.get("/conversations?view=workers").body
    assert run in section(web.get("/usage"), "by-run") and "code-reviewer" in section(web.get("/usage"), "by-role")


@pytest.mark.slow
def test_a_diff_names_each_kind_of_change_and_shows_what_is_invisible(world):
    world.commit(CALC | {"old name.txt": "same\n" * 9, "gone.txt": "-- a\n", "link": "text\n", "run.sh": "true\n"})
    files = {"calc.py": FIXED, 'a "日".txt': "diff --git a/x b/x\n\u202eevil\r\n", "long.txt": "line\n" * 1500}
    moves = "mv 'old name.txt' new.txt; rm gone.txt link; ln -s calc.py link; chmod +x run.sh; printf '\\0\\1' > blob"
    world.script({"write": files, "run": moves})
    run, web = world.run(*CHECK)["id"], Dashboard(world)
    page = web.get(f"/runs/{run}/diff").body
    heads = [" ".join(re.sub("<.*?>", "", head).split()) for head in re.findall("(?s)<summary.*?</summary>", page)]
    assert [head.replace("\u2212", "-") for head in heads] == [
        "a &#34;日&#34;.txt +2 -0 added",
        "blob +0 -0 added, binary",
        "calc.py +1 -1",
        "gone.txt +0 -1 deleted",
        "link +1 -1 type changed",
        "long.txt +1500 -0 added",
        "new.txt +0 -0 renamed from old name.txt",
        "run.sh +0 -0 new mode 100755",
    ]
    assert r"+\u202eevil\r" in page and 'data-old="" data-new="2">+    return a + b' in page and "+line" not in page
    assert web.get(f"/runs/{run}/diff?file=long.txt").body.count("+line") == 1500


@pytest.mark.slow
def test_settings_say_when_they_have_no_effect_and_bad_input_changes_nothing(world):
    world.commit()
    web = Dashboard(world, env={"OMC_MAX_COST": "3"})
    assert "until you run `omc trust`" in set_setting(web, "permissions", "full", scope="project").message
    assert world.omc("config", "get", "permissions").out == "workspace\n"
    assert "environment sets it too" in set_setting(web, "maxCost", "9").message
    assert set_setting(web, "permissions", "", scope="project", do="remove").status == 200
    assert json.loads(world.read(".omc/config.jsonc")) == {}
    before, unset = (Path.home() / CONFIG).read_text(), web.get("/settings").field("version-user", 'id="add"')
    faults = {
        ("agents.executor.modle", "x"): "Did you mean model?",
        ("a..b", "x"): "names with dots",
        ("gateway.fallbacks.kimi", "nobody"): "no provider or model named 'nobody'",
        ("workers.mine", '{"command": ["a"'): "not valid JSON",
        ("reviewer", "[redacted]"): "whole value",
        ("reviewer", "x" * 200_000): "over the limit",
        ("reviewer", "x" * 9_000_000): "over the limit of 8 MB",
        ("maxCost", "1"): "is set in",
    }
    for (key, value), cause in faults.items():
        assert cause in web.post("/settings/save", key=key, value=value, **{"version-user": unset}).message
    assert (Path.home() / CONFIG).read_text() == before
    assert (
        web.post("/settings/save", key="agents.executor.model", value="4.10", **{"version-user": unset}).status == 200
    )
    assert world.omc("config", "get", "agents.executor.model").out == "4.10\n"
    secret = {"key": "notifications.slack.webhookUrl", "value": "https://example.invalid/planted-1234567890"}
    assert (
        "your own file" in web.post("/settings/save", scope="project", **secret, **{"version-project": unset}).message
    )
    section = {"key": "notifications.slack", "value": json.dumps({"webhookUrl": secret["value"]})}
    assert web.post("/settings/save", scope="project", **section, **{"version-project": unset}).status == 400
    assert "planted" not in world.read(".omc/config.jsonc")
    assert web.post("/settings/save", **secret, **{"version-user": unset}).status == 200
    assert "planted" not in web.get("/settings").body and (Path.home() / CONFIG).stat().st_mode & 0o077 == 0
    world.write({".omc/config.jsonc": '{"providers": {"p": {"protocol": "anthropic", "baseUrl": "http://localhost"}}}'})
    world.omc("trust")
    assert "beats your own file" in web.post("/models/provider", name="p", models="m", version=unset).message
    write(Path.home(), {CONFIG: "{ broken"})
    assert "not valid JSON" in web.get("/settings").body and web.get("/").status == 200


@pytest.mark.slow
def test_a_draft_changes_nothing_and_a_proposal_lapses_when_a_note_changes(world):
    world.commit()
    notes = {f".omc/memory/notes/{name}.md": f"Deploy with make release on {name}" for name in ("main", "tags")}
    world.write(notes)
    transcript(world, "one", "Fix the login", "Done.")
    transcript(world, "two", "Fix the logout", "Done.")
    with gateway_rig.providers(world) as servers:
        web = Dashboard(world)
        boxes = re.findall(r'name="note" value="([^"]*)"', web.get("/memory/tidy/compact").body)
        servers["chat"].script += [Turn("Half a no", cut_off=True), Turn("Title"), refusal(400, "Too long")]
        assert "no whole answer" in web.post("/memory/tidy/compact/draft", note=boxes, model="chat/m1").message
        partly = web.post("/conversations/suggest", id=["one", "two"], model="chat/m1")
        assert list(partly.json["fill"].values()) == ["Title"] and "1 failed" in partly.message
        assert "Title" not in world.omc("session", "list").out
    world.write({".omc/memory/notes/tags.md": "Never deploy from tags"})
    assert "edited after this proposal" in web.post("/memory/tidy/compact/do", note=boxes).message
    assert sorted(file.name for file in (world.root / ".omc/memory/notes").iterdir()) == ["main.md", "tags.md"]


@pytest.mark.slow
def test_notes_with_the_same_name_in_both_scopes_are_tidied_apart(world):
    world.commit()
    notes = {f".omc/memory/notes/{name}.md": "Deploy with make release" for name in "ab"}
    world.write(notes)
    write(Path.home(), notes)
    web = Dashboard(world)
    boxes = re.findall(r'name="note" value="([^"]*)"', web.get("/memory/tidy/clear").body)
    assert web.post("/memory/tidy/clear/do", note=boxes).message == "Removed 2 notes."
    assert sorted(note["scope"] for note in world.omc("memory", "list", "--json").json) == ["global", "project"]


@pytest.mark.slow
def test_the_browser_gets_a_url_that_works_once_and_a_taken_port_is_reported(world):
    opener = world.folder / "browser"
    opener.write_text(f'#!/bin/sh\necho "$1" > {world.folder}/opened\n')
    opener.chmod(0o755)
    web = Dashboard(world, "--open", env={"BROWSER": str(opener)})
    opened = wait_for(lambda: (file := world.folder / "opened").exists() and file.read_text().strip())
    assert web.token not in opened
    assert "No runs yet" in web.ask(opened).body and web.ask(opened).status == 401
    second = world.omc("web", "--no-open", "--port", web.origin.rpartition(":")[2])
    assert second.code == 1 and "address already in use" in second.err


def test_the_dashboards_own_token_does_not_make_a_page_wait_for_the_rule_set(world):
    compiled = world.folder / "rules"
    web = Dashboard(world, env={"KF_RULE_CACHE_DIR": str(compiled)})
    assert f'action="/{web.token}/settings/save"' in web.get("/settings").body
    assert not compiled.exists()
