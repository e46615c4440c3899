"""The dashboard in real Chromium."""

import json
import re
import sys
from pathlib import Path

import gateway_rig
import pytest
from proof_corpus import PROJECTS
from support import CALC, CHECK, EXCUSE, FIX, FIXED, wait_for
from upstreams import Chat, Turn, refusal
from web_rig import Dashboard, browsing, busy_day, held_until, start_team, transcript

HTML = """</textarea></title></pre>"'><img src=x onerror=alert(1)><script>alert(2)</script>{{ 7 * 7 }}"""
PHONE = {"viewport": {"width": 360, "height": 740}}


def press(tab, name, says=""):
    tab.get_by_role("button", name=name, exact=True).first.click()
    if says:
        tab.locator("#notices", has_text=says).wait_for()


def follow(tab, name):
    with tab.expect_navigation():
        tab.get_by_role("link", name=name).first.click()


@pytest.mark.slow
@pytest.mark.smoke
def test_a_blocked_run_is_answered_followed_and_applied(world):
    world.commit()
    agent = world.script({"say": f"<blocked>{HTML}</blocked>"}, FIX)
    world.run(*CHECK, task=HTML)
    with browsing(web := Dashboard(world)) as tab:
        tab.goto(web.url)
        assert tab.locator("#waiting [data-item]").inner_text() == HTML
        wait_for(lambda: tab.title() == "(1) Runs · omc")
        follow(tab, "Answer")
        tab.get_by_label("Your answer").fill("Use plus")
        press(tab, "Answer and resume")
        tab.locator("#outcome.verified").wait_for()
        assert "Use plus" in agent.briefs("executor")[1] and "passed" in tab.inner_text("#checks")
        press(tab, "Apply to my files", "Applied 1 file")
        assert world.read("calc.py") == FIXED


@pytest.mark.slow
def test_a_live_team_is_followed_without_disturbing_the_reader(world):
    world.commit()
    process, run = start_team(world, gate := world.folder / "gate")
    with browsing(web := Dashboard(world), viewport={"width": 1100, "height": 600}) as tab:
        tab.goto(web.url)
        assert "3 of 7 tasks" in tab.inner_text("#working")
        tab.keyboard.press("j")
        with tab.expect_navigation():
            tab.keyboard.press("Enter")
        boxes = {box.locator(".name").text_content(): box.bounding_box() for box in tab.locator(".graph g").all()}
        assert boxes["schema"]["x"] < boxes["api"]["x"] < boxes["screens"]["x"] < boxes["docs"]["x"]
        assert sorted(tab.locator(".lanes .running text").all_text_contents()) == ["api", "pdf"]
        assert tab.locator("#stages .tag").all_inner_texts() == ["✓ baseline", "execute", "verify"]

        with tab.expect_navigation():
            tab.locator(".lanes .running", has_text="pdf").click()
        log, last_line = tab.locator("#log"), lambda: int(re.findall(r"line (\d+)", log.inner_text())[-1])
        assert "working on pdf" in log.inner_text()
        seen = last_line()
        wait_for(lambda: last_line() > seen + 40)
        assert log.evaluate("box => box.scrollTop > 0 && box.scrollHeight - box.scrollTop - box.clientHeight < 24")
        selected = log.evaluate(
            "box => (box.scrollTop = 50, getSelection().setBaseAndExtent(box.firstChild, 2, box.firstChild, 9),"
            " String(getSelection()))"
        )
        seen = last_line()
        wait_for(lambda: last_line() > seen + 20)
        assert log.evaluate("box => [box.scrollTop, String(getSelection())]") == [50, selected] and selected

        follow(tab, "Diff")
        assert "+NAME = 'schema'" in tab.inner_text("main")
        follow(tab, "Overview")
        tab.get_by_text("As a list").click()
        tab.get_by_label("Message").fill("Use A4")
        tab.get_by_label("For").select_option("pdf")
        press(tab, "Send", "Sent.")
        wait_for(lambda: "The user says: (for pdf) Use A4" in world.omc("logs", run).out)
        tab.get_by_label("Message").press_sequentially("half a sent")
        top = tab.get_by_label("Message").bounding_box()["y"]
        ticks = tab.inner_text(".axis")
        wait_for(lambda: tab.inner_text(".axis") != ticks)
        assert tab.get_by_label("Message").bounding_box()["y"] == top and tab.evaluate("scrollY") > 0
        gate.touch()
        tab.locator("#outcome.verified").wait_for()
        tab.keyboard.type("ence")
        assert tab.get_by_label("Message").input_value() == "half a sentence"
        assert tab.locator("#task-list[open] .landed").count() == tab.locator(".graph .landed").count() == 7
        web.stop()
        tab.get_by_text("no longer live").wait_for()
    assert world.wait(process)["status"] == "verified"


@pytest.mark.slow
def test_a_live_team_is_cancelled_and_resumed_and_keeps_the_focus_as_it_moves(world):
    world.commit()
    process, run = start_team(world, world.folder / "gate")
    with browsing(web := Dashboard(world)) as tab:
        tab.goto(f"{web.url}/runs/{run}")
        press(tab, "Cancel run", "Cancelled. Its work is on omc/")
        assert world.wait(process)["status"] == "cancelled"
        tab.locator(".lanes .cancelled").first.wait_for(state="attached")
        world.script({"run": held_until(last := world.folder / "last")})
        press(tab, "Resume", "goes on")
        tab.goto(web.url)
        tab.locator("#working [data-item]").focus()
        last.touch()
        tab.locator("#ready [data-item]:focus").wait_for()


@pytest.mark.slow
def test_every_page_fits_a_phone_in_both_themes_and_names_its_controls(world):
    runs = busy_day(world)
    web = Dashboard(world)
    paths = ["/", "/conversations", "/conversations?q=rounding", "/conversations/read/talk-01", "/usage", "/models"]
    paths += [
        "/conversations/titles?id=talk-01",
        "/settings",
        re.search(r"/memory/note/\w+", web.get("/memory").body)[0],
    ]
    paths += [f"/memory{part}" for part in ("", "/preferences", "/skills", "/tidy/compact", "/tidy/clear")]
    paths += [f"/runs/{run}{tab}" for run in runs for tab in ("", "/logs", "/diff")]
    with browsing(web, color_scheme="dark", **PHONE) as tab:
        for path in paths:
            assert web.get(path).status == 200
            tab.goto(web.url + path)
            tab.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
            assert tab.evaluate("document.documentElement.scrollWidth") == 360, path
            nameless = "all => all.filter(each => !each.labels.length && !each.ariaLabel).map(each => each.outerHTML)"
            assert tab.locator("input:not([type=hidden]), select, textarea").evaluate_all(nameless) == []
            assert tab.locator("h1").count() == 1

        def is_dark():
            return int(re.search(r"\d+", tab.evaluate("getComputedStyle(document.body).backgroundColor"))[0]) < 50

        assert is_dark()
        tab.get_by_label("Theme").select_option("light")
        tab.goto(f"{web.url}/usage")
        assert not is_dark() and tab.locator(".chart g").count() == 25
        assert f"${world.omc('usage', '--json')['totals']['cost_usd']:.2f}" in tab.inner_text("#totals")


@pytest.mark.slow
def test_html_stays_text_on_every_page(world):
    world.commit(CALC | {"test_a.py": "def test_a():\n    assert False\n", "check.sh": "python -m pytest -q"})
    review = {"verdict": "approve", "findings": [{"severity": HTML, "path": HTML, "line": HTML, "summary": HTML}]}
    review["justified_test_changes"] = [{"path": "*", "reason": HTML}]
    test = "import calc\n\n\ndef test_a():\n    assert calc.add(2, 3) == 5\n"
    files = {HTML.replace("/", ""): HTML, "calc.py": FIXED, "test_a.py": test}
    world.script({"write": files, "say": HTML}, reviewer=[{"say": review}])
    world.configure(protect=[HTML], providers={"kimi": {"models": [HTML]}})
    (world.folder / "plan.json").write_text(json.dumps({"tasks": [{"id": HTML.replace("/", ""), "description": HTML}]}))
    team = world.omc("team", "1:scripted", HTML, "--plan", "../plan.json", *CHECK, "--json")
    run = team["id"]
    assert team["status"] == "verified", team["reason"]
    transcript(world, "one", HTML, HTML, model=HTML)
    world.write({f".omc/memory/notes/{name}.md": f"{HTML}\n{name}" for name in "ab"})
    world.omc("pref", "add", HTML)
    world.omc("skill", "add", HTML, HTML, "-t", "word", "-d", HTML)
    web = Dashboard(world)
    member = next((world.state / f"runs/{run}/logs").glob("*seat*")).name
    paths = [
        "/",
        f"/runs/{run}",
        f"/runs/{run}/diff",
        f"/runs/{run}/logs?log={member}",
        "/usage",
        "/models",
        "/settings",
    ]
    paths += [f"/conversations{part}" for part in ("", "?q=onerror", "/read/one", "/titles?id=one")]
    paths += [f"/memory{part}" for part in ("", "/preferences", "/skills", "/tidy/compact")]
    with browsing(web) as tab:
        for path in [*paths, re.search(r"/memory/note/\w+", web.get("/memory").body)[0]]:
            assert web.get(path).status == 200
            tab.goto(web.url + path)
            values = tab.locator("input").evaluate_all("all => all.map(each => each.value).join()")
            assert "<script>alert(2)<" in tab.text_content("main") + values, path
            assert tab.locator("main img, main script").count() == 0
        tab.goto(f"{web.url}/runs/{run}")
        assert HTML in tab.inner_text("#review") and HTML in tab.inner_text("#test-changes")
        tab.goto(f"{web.url}/memory/preferences")
        press(tab, "Remove", HTML)


@pytest.mark.slow
def test_conversations_are_searched_renamed_cleaned_up_and_restored(world):
    world.commit()
    long = transcript(world, "long", *(f"message {number}" for number in range(250)), "the needle")
    stubs = [transcript(world, "empty"), transcript(world, "unanswered", "hello?")]
    transcript(world, "open", "still here", age=0)
    with gateway_rig.providers(world) as servers, browsing(web := Dashboard(world)) as tab:
        tab.goto(f"{web.url}/conversations")
        tab.keyboard.press("/")
        tab.keyboard.type("needle\n")
        follow(tab, "message 0")
        assert "the needle" in tab.inner_text("#found")
        follow(tab, "Earlier")
        assert "message 100" in tab.inner_text("#messages li")
        follow(tab, "Rename…")
        servers["chat"].script.append(Turn('"Counting to 250"\n'))
        tab.get_by_label("Model", exact=True).select_option("chat/m1")
        press(tab, "Suggest titles", "Nothing is saved yet")
        assert "Counting" not in world.omc("session", "list").out
        tab.locator("[name=title-long]").press("End")
        tab.keyboard.type(", slowly\n")
        tab.get_by_role("link", name="Counting to 250, slowly").wait_for()

        follow(tab, "Unanswered")
        tab.get_by_label("Tick all").check()
        press(tab, "Remove", "Removed 2 conversations. Kept 1")
        assert long.exists() and not any(file.exists() for file in stubs)
        tab.locator("#conversation-empty").wait_for(state="detached")
        press(tab, "Undo", "Restored 2")
        assert all(file.exists() for file in stubs)


@pytest.mark.slow
def test_notes_and_preferences_are_edited_and_merged_in_two_steps(world):
    world.commit()
    with gateway_rig.providers(world) as servers, browsing(web := Dashboard(world)) as tab:
        tab.goto(f"{web.url}/memory")
        for text in ("Deploy with make release on main", "Deploy with make release on tags"):
            tab.get_by_text("New note").click()
            tab.get_by_label("Text").fill(text)
            tab.keyboard.press("Control+Enter")
            tab.get_by_role("link", name=text).wait_for()
        follow(tab, "on tags")
        tab.get_by_text("Edit", exact=True).click()
        tab.locator("[name=content]").fill("My own words")
        file = next(each for each in world.root.glob(".omc/memory/notes/*.md") if "on tags" in each.read_text())
        file.write_text(f"{file.read_text()}Sign them.\n")
        tab.locator("#text", has_text="Sign them.").wait_for()
        press(tab, "Save", "was changed after you began")
        assert tab.input_value("[name=content]") == "My own words"
        press(tab, "Discard my changes")
        wait_for(lambda: tab.input_value("[name=content]").endswith("Sign them."))
        tab.get_by_label("Title").fill("Releases")
        press(tab, "Save", "Saved.")

        def contents():
            return sorted(each.read_text() for each in world.root.glob(".omc/memory/notes/*.md"))

        before = contents()
        tab.goto(f"{web.url}/memory/tidy/compact")
        servers["chat"].script.append(Turn("Deploy main and signed tags with make release."))
        tab.get_by_label("Model", exact=True).select_option("chat/m1")
        press(tab, "Draft the texts", "chat/m1 wrote 1 draft")
        assert contents() == before and "Sign them." in servers["chat"].seen[0].text
        press(tab, "Merge the ticked notes", "Merged 2 notes into 1")
        tab.wait_for_url("**/memory")
        assert ["signed tags" in text for text in contents()] == [True]
        press(tab, "Undo", "Undone")
        assert contents() == before

        follow(tab, "Preferences")
        tab.get_by_label("New rule").fill("Never use emoji")
        press(tab, "Add", "Added")
        tab.get_by_label("Rule", exact=True).fill("Never use tabs")
        press(tab, "Save", "Saved.")
        tab.locator("#rules textarea", has_text="Never use tabs").wait_for()
        assert tab.locator("#rules li").count() == 1
        press(tab, "Remove", "Removed")
        assert world.omc("pref", "list", "--json").json == []
        tab.keyboard.press("u")
        tab.locator("#notices", has_text="Restored").wait_for()
        assert [each["rule"] for each in world.omc("pref", "list", "--json").json] == ["Never use tabs"]


@pytest.mark.slow
def test_providers_are_edited_and_one_conversation_is_switched(world):
    world.commit()
    with gateway_rig.providers(world) as servers, browsing(web := Dashboard(world)) as tab:
        tab.goto(f"{web.url}/models")
        proxy = gateway_rig.Proxy(world)
        claude = proxy.answerer(conversation="one")
        proxy.answerer(conversation="two")
        tab.get_by_text("Add a provider").click()
        typed = {"name": "mine", "baseUrl": servers["chat"].url, "apiKeyEnv": "MINE_KEY", "models": "m7, m8"}
        for name, text in typed.items():
            tab.fill(f"#add [name={name}]", text)
        press(tab, "Add", "Saved mine")
        tab.click("#provider-mine summary")
        tab.fill("#key-mine [name=key]", servers["chat"].key)
        press(tab, "Store key", "Stored")
        press(tab, "Test", "mine/m7 answers")
        tab.locator("#switch-one select").select_option("mine/m8")
        tab.click("#switch-one button")
        tab.locator("#notices", has_text="Switched to mine/m8").wait_for()
        assert [proxy.answerer(conversation=name) for name in ("one", "two")] == ["mine/m8", claude]
        servers["chat"].script.append(refusal(429, "Slow down"))
        assert proxy.answerer(conversation="one") == claude
        tab.locator("#proxies", has_text="Slow down").wait_for()
        assert "falling back" in tab.inner_text("#proxies") and servers["chat"].key not in tab.content()

        tab.click("#provider-mine summary")
        tab.click("#provider-kimi summary")
        tab.fill("#edit-kimi [name=models]", "k9")
        press(tab, "Save", "Saved kimi")
        assert {k: v for k, v in world.omc("config", "get", "providers.kimi").json.items() if v} == {"models": ["k9"]}
        press(tab, "Back to built-in", "as omc has it")

        follow(tab, "Settings")
        tab.click("#setting-routing summary")
        tab.get_by_label("routing", exact=True).select_option("budget")
        press(tab, "Save", "Saved routing")
        tab.locator("#setting-routing summary", has_text='"budget"').wait_for()
        assert world.omc("config", "get", "routing").out == "budget\n"


@pytest.mark.slow
def test_a_double_click_dismisses_one_run_and_a_findings_link_opens_its_line(world):
    world.commit()
    world.script({"say": "<blocked>Which way?</blocked>"})
    older, _ = world.run(*CHECK)["id"], world.run(*CHECK)
    findings = [{"severity": "minor", "path": path, "line": 2} for path in ("./calc.py", "%s/calc.py")]
    review = json.dumps({"verdict": "approve", "findings": findings})
    world.script(FIX, reviewer=[{"run": f"printf '{review}' \"$PWD\"", "say": ""}])
    reviewed = world.run(*CHECK)
    assert reviewed["review"]["findings"][1]["path"].startswith("/")
    with browsing(web := Dashboard(world)) as tab:
        tab.goto(web.url)
        tab.get_by_role("button", name="Dismiss").first.hover()
        for clicks in (1, 2):  # with the redraw between them
            tab.mouse.down(click_count=clicks)
            tab.mouse.up(click_count=clicks)
            tab.locator("#earlier").wait_for()
        press(tab, "Undo", "It is back")
        wait_for(lambda: tab.locator("#waiting li").count() == 2)
        tab.locator(f"#run-{older} button").click()
        tab.locator(f"#earlier #run-{older}").wait_for()

        for number in (0, 1):
            tab.goto(f"{web.url}/runs/{reviewed['id']}")
            with tab.expect_navigation():
                tab.locator("#review a").nth(number).click()
            assert tab.inner_text(".diff :target") == "+    return a + b"


@pytest.mark.slow
def test_each_files_list_is_edited_apart_and_a_provider_is_added_with_its_key(world):
    world.commit()
    world.configure(protect=["mine"])
    world.write({".omc/config.jsonc": '{"protect": ["theirs"]}'})
    own = Path.home() / ".config/oh-my-crew/config.jsonc"
    with Chat("gsk_abc123") as server, browsing(web := Dashboard(world)) as tab:
        tab.goto(f"{web.url}/settings")
        tab.click("#setting-protect summary")
        assert tab.get_by_label("protect in the file of my project").input_value() == "theirs"
        field = tab.get_by_label("protect in your own file")
        field.fill(f"{field.input_value()}\nnew")
        press(tab, "Save", "Saved protect")
        assert json.loads(own.read_text())["protect"] == ["mine", "new"]
        assert json.loads(world.read(".omc/config.jsonc")) == {"protect": ["theirs"]}
        tab.click("#setting-protect summary")
        press(tab, "Remove from the project file", "Removed protect")
        assert world.omc("config", "get", "protect").json == ["mine", "new"]

        follow(tab, "Models")
        tab.get_by_text("Add a provider").click()
        for name, text in {"name": "groq", "baseUrl": server.url, "models": "m1", "key": server.key}.items():
            tab.fill(f"#add [name={name}]", text)
        press(tab, "Add", "Stored the key")
        tab.click("#provider-groq summary")
        press(tab, "Test", "groq/m1 answers")
        assert "has a key" in tab.inner_text("#provider-groq")
        assert server.key not in own.read_text() + tab.content()


@pytest.mark.slow
def test_the_proof_and_its_gaps_are_shown_and_a_reviewed_run_is_applied_without_force(world):
    project, check = PROJECTS["unittest"], ("--check", f"{sys.executable} -S -m unittest -v")
    world.commit(project.files)
    source = project.with_source("\n\ndef mul(a, b):\n    if a is None:\n        return 7\n    return a * b\n")
    world.script({"write": source | project.with_test(project.asserts)})
    time_for_mutants = ("--check", 'if grep -q "def mul" calc.py; then sleep 3; fi')
    proven = world.run(*check, *time_for_mutants, task="Add mul")["id"]
    world.script({"write": {"NOTES.md": "Notes\n"}}, reviewer=[EXCUSE])
    reviewed = world.run(*check, task="Write notes")["id"]
    with browsing(web := Dashboard(world)) as tab:
        tab.goto(f"{web.url}/runs/{proven}")
        assert {"new-test", "test_calc.Calc.test_mul", "unnoticed"} <= set(tab.inner_text("#proof").split())
        assert "`" not in tab.inner_text("#proof")
        follow(tab, "calc.py:7")
        assert tab.inner_text(".diff :target").endswith("return 7")
        assert tab.inner_text(".diff :target + .unnoticed").startswith("No test notices this line: ")
        assert tab.locator(".diff :target + .unnoticed code").count() and "`" not in tab.inner_text(".diff")

        tab.goto(web.url)
        assert tab.inner_text(f"#ready #run-{reviewed} .state") == "reviewed"
        follow(tab, "Write notes")
        assert "Only notes change" in tab.inner_text("#outcome") and not tab.locator("#proof, #resume").count()
        apply = tab.locator("#apply")
        assert "force" not in apply.get_attribute("formaction") and not apply.get_attribute("data-confirm")
        press(tab, "Apply to my files", "Applied 1 file")
        assert world.read("NOTES.md") == "Notes\n"
