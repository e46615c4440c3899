"""Replies from the dashboard: comments on lines and waivers, and the way on to a green pull request."""

import json

import pytest
from support import CALC, CHECK, FIX, FIXED, wait_for
from web_rig import Dashboard, browsing

FINDING = {"path": "calc.py", "line": 2, "summary": "Floats are not <b>rounded</b>"}
REVIEWS = [{"say": {"verdict": "revise", "findings": [FINDING]}}]
DISPUTE = {"say": '<dispute finding="1">Nothing asks for <i>rounding</i>.</dispute>'}
LICENSED = f"# MIT\n{FIXED}"
TYPED = LICENSED.replace("(a, b)", "(a: int, b: int)")


def comment(tab, code, text):
    row = tab.locator(".diff > [data-old]", has_text=code)
    row.click()
    tab.keyboard.type(text)


@pytest.mark.long
def test_a_reply_that_cannot_be_used_is_refused_and_changes_nothing(world):
    world.commit()
    world.script(FIX)
    run, web = world.run(*CHECK), Dashboard(world)
    blank = json.dumps([{"path": "calc.py", "line": 1, "text": " "}])
    assert "empty" in web.post(f"/runs/{run['id']}/reply", answer="", comments=blank).message
    assert "could not be read" in web.post(f"/runs/{run['id']}/reply", comments="[{").message
    assert "no open finding 1" in web.post(f"/runs/{run['id']}/waive", finding=1, reason="No").message
    assert world.omc("show", "--json").json == run.json


@pytest.mark.slow
def test_a_dispute_is_settled_and_comments_on_lines_lead_to_a_green_pull_request(world, forge):
    world.commit(CALC | {"notes.txt": "old\n"})
    forge.add()
    forge.ci = lambda read: {"licence": "calc.py lacks its licence" if read("calc.py") == FIXED else None}
    agent = world.script(
        {"write": {"calc.py": FIXED, "notes.txt": "new\n"}, "say": "I left the <u>docs</u> alone."},
        DISPUTE,
        {"write": {"notes.txt": "old\nnew\n"}},
        {"write": {"calc.py": LICENSED}},
        {"write": {"calc.py": TYPED}, "say": "I added the types."},
        reviewer=REVIEWS,
    )
    run = world.run(*CHECK)
    with browsing(web := Dashboard(world)) as tab:
        tab.goto(f"{web.url}/runs/{run['id']}")
        assert "<u>docs</u>" in tab.inner_text("#summaries") and "<i>rounding</i>" in tab.inner_text("#finding-1")
        tab.get_by_label("Why finding 1 is wrong").fill("We never round")
        tab.get_by_role("button", name="Waive").click()
        tab.locator("#outcome.verified").wait_for()

        tab.goto(f"{web.url}/runs/{run['id']}/diff?file=notes.txt")
        comment(tab, "-old", "Keep this line")
        tab.goto(f"{web.url}/runs/{run['id']}/diff")
        assert tab.get_by_label("Comment on notes.txt, line 1").input_value() == "Keep this line"
        comment(tab, "a + b", "Say what it adds")
        comment(tab, "def add", "Never mind")
        tab.get_by_label("Remove this comment").first.click()
        with tab.expect_response(tab.url):  # the page asks for itself again, and keeps what was typed
            tab.get_by_label("Your reply").fill("Nearly there")
        assert (tab.locator(".comment").count(), tab.inner_text("#comment-count")) == (2, "with 2 comments")
        with tab.expect_navigation():
            tab.get_by_role("button", name="Send as one reply").click()
        tab.locator("#replies").wait_for()
        tab.locator("#outcome.verified").wait_for()
        tab.goto(f"{web.url}/runs/{run['id']}/diff")
        assert not tab.locator(".comment").count()
        said = "Nearly there\n\nOn calc.py:2 `return a + b`:\nSay what it adds\n\n"
        said += "On notes.txt:1 (a removed line) `old`:\nKeep this line"
        assert world.omc("show", "--json")["replies"] == [said]
        assert said in agent.briefs("executor")[2] and said in agent.briefs("code-reviewer")[-1]

        tab.goto(f"{web.url}/runs/{run['id']}")
        ended = watch_until_green(world, forge)
        link = tab.get_by_role("link", name=f"http://{forge.host}/team/calc/pull/1")
        assert link.get_attribute("href") == ended["pull_request"]
        tab.locator("#replies", has_text="Please add type hints.").wait_for()
        tab.locator("#outcome.verified").wait_for()
    assert (ended.code, ended["checked_commit"]) == (0, forge.head())
    assert "The job licence failed" in ended.err and f"CI is green on {forge.head()[:10]}" in ended.err
    assert "lacks its licence" in agent.briefs("executor")[3] and "I added the types" in forge.pull.comments[1]["text"]
    assert forge.git("show", f"{forge.head()}:notes.txt").stdout == "old\nnew\n" and "We never round" in forge.pull.body


def watch_until_green(world, forge):
    """Opens the pull request, has a maintainer comment once the red job is mended, and merges after the answer."""
    watching = world.start("pr", "--watch", "--interval", 0.3, "--json")

    def has_pushed(code):
        assert watching.poll() is None, watching.communicate()[1]
        return forge.pulls and forge.git("show", f"{forge.head()}:calc.py").stdout == code

    wait_for(lambda: has_pushed(LICENSED), 180)
    forge.comment("maintainer", "Please add type hints.", "line")
    wait_for(lambda: has_pushed(TYPED) and len(forge.pull.comments) == 2, 180)
    looks = forge.looks()
    wait_for(lambda: forge.looks() > looks + 1)
    forge.pull.state = "merged"
    return world.wait(watching)
