"""A real `omc web`, a real Chromium, and a day's worth of things to look at."""

import html
import json
import os
import random
import re
import shutil
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlencode

from support import ANY_CHANGE, CHECK, FIX, FIXED, missing, need, wait_for

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@dataclass
class Answer:
    status: int
    headers: dict
    body: str

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def message(self):
        return self.json["message"]

    def field(self, name, after=""):
        """The value of the first such input after that text."""
        return html.unescape(re.search(rf'name="{name}" value="([^"]*)"', self.body[self.body.index(after) :])[1])


class Dashboard:
    def __init__(self, world, *flags, env=None):
        self.process = world.start("web", "--json", *(flags or ["--no-open"]), env=env)
        line = self.process.stdout.readline()
        assert line.startswith('{"url"'), line + self.process.communicate()[1]
        self.url = json.loads(line)["url"].removesuffix("/")
        self.origin, self.token = self.url.rsplit("/", 1)

    def ask(self, url, data=None, **headers):
        try:
            response = urllib.request.urlopen(urllib.request.Request(url, data, headers), None, 90)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return Answer(response.status, dict(response.headers), response.read().decode())

    def get(self, path):
        """Once the page has what it was reading."""
        return wait_for(lambda: 'id="reading"' not in (answer := self.ask(self.url + path)).body and answer)

    def post(self, path, **fields):
        return self.ask(self.url + path, urlencode(fields, doseq=True).encode())

    def stop(self):
        self.process.terminate()
        assert self.process.communicate() == ("", "")
        assert self.process.returncode == 0


def section(page, name):
    found = re.search(rf'<section id="{name}".*?</section>', page.body, re.S)
    return found[0] if found else ""


def set_setting(web, key, value, page=None, scope="user", do="save"):
    page, form = page or web.get("/settings"), f'id="edit-{key}"'
    fields = {name: page.field(name, form) for name in ("kind", "version-user", "version-project")}
    return web.post(f"/settings/{do}", part=key.split("."), value=value, scope=scope, **fields)


@contextmanager
def browsing(dashboard, **options):
    """A tab, in which no script may fail, no policy be broken and no request leave the dashboard."""
    need("chromium")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        missing("playwright")
    faults = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        tab = browser.new_page(**options)
        tab.on("pageerror", lambda error: faults.append(error.message))
        tab.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        tab.on("request", lambda request: request.url.startswith(dashboard.url) or faults.append(request.url))
        tab.on("dialog", lambda box: box.accept() if box.type != "alert" else faults.append(box.message))
        yield tab
        browser.close()
    assert faults == []


def transcript(world, name, *said, age=3600, model="claude-sonnet-4-5", tokens=10):
    """In Claude Code's form. The user and the model take turns."""
    file = Path.home() / f".claude/projects/p/{name}.jsonl"
    file.parent.mkdir(parents=True, exist_ok=True)
    then = time.time() - age
    common = {"timestamp": datetime.fromtimestamp(then, UTC).isoformat(), "cwd": str(world.root)}
    usage = {"input_tokens": tokens, "output_tokens": tokens // 5, "cache_read_input_tokens": tokens * 3}
    entries = (
        {"type": "assistant", "message": {"id": f"{name}-{number}", "model": model, "content": text, "usage": usage}}
        if number % 2
        else {"type": "user", "message": {"content": text}}
        for number, text in enumerate(said)
    )
    file.write_text("".join(json.dumps(common | entry) + "\n" for entry in entries))
    os.utime(file, (then, then))
    return file


def held_until(file):
    return f"until [ -e '{file}' ]; do sleep 0.05; done"


def start_team(world, gate, goal="Add invoices to the billing service"):
    """Two of its tasks are at work until `gate` exists."""
    needs = {"schema": [], "money": [], "api": ["schema"], "pdf": ["schema", "money"], "emails": ["money"]}
    needs |= {"screens": ["api", "pdf"], "docs": ["screens", "emails"]}
    tasks = [{"id": name, "description": f"Build the {name} of invoices", "needs": needs[name]} for name in needs]
    (world.folder / "plan.json").write_text(json.dumps({"tasks": tasks}))
    work = "echo working on $OMC_TASK_ID; echo \"NAME = '$OMC_TASK_ID'\" > $OMC_TASK_ID.py"
    chatty = f"{work}; n=0; until [ -e '{gate}' ]; do n=$((n+1)); echo line $n; sleep 0.05; done"
    pace = {"schema": 1.2, "money": 0.7, "emails": 1}
    script = {name: [{"run": f"{work}; sleep {seconds}"}] for name, seconds in pace.items()}
    world.script({"run": work}, api=[{"run": chatty}], pdf=[{"run": chatty}], **script)
    process = world.start("team", "3:scripted", goal, "--plan", "../plan.json", "--check", ANY_CHANGE, "--json")
    wanted = {"api": "running", "pdf": "running", "emails": "landed"}.items()

    def under_way():
        runs = world.omc("status", "--json").json
        return runs and {task["id"]: task["status"] for task in runs[0]["tasks"]}.items() >= wanted and runs[0]["id"]

    return process, wait_for(under_way)


def busy_day(world):
    """Gives the ids of a verified, a blocked and a failed run."""
    world.commit()
    world.script({"say": "<blocked>Which part?</blocked>"})
    world.omc("cancel", world.run(*CHECK, task="Tidy the calculator")["id"])
    findings = [{"severity": "minor", "path": "calc.py", "line": 2, "summary": "A docstring would say what add takes."}]
    world.script(FIX, reviewer=[{"say": {"verdict": "approve", "findings": findings}}])
    verified = world.run(*CHECK, task="Fix add, which subtracts")["id"]
    world.script(
        {
            "write": {
                "calc.py": FIXED.replace("a + b", "a * b"),
            }
        }
    )
    failed = world.run(*CHECK, "--max-iterations", 2, task="Speed up the monthly report")["id"]
    world.script({"say": "<blocked>Should refunds keep the original exchange rate, or use today's?</blocked>"})
    blocked = world.run(*CHECK, task="Support refunds in foreign currencies")["id"]
    dice = random.Random(1)
    topics = [
        "the flaky login test",
        "invoice rounding",
        "the slow search query",
        "the release notes",
        "the CSV export",
    ]
    for day in range(25):
        said = [f"Have a look at {topics[day % 5]}", "I found the cause in `billing/totals.py`.\n\nShall I fix it?"]
        model = dice.choice(["claude-sonnet-4-5", "claude-opus-4-5", "claude-haiku-4-5"])
        size = dice.randint(2000, 40_000)
        transcript(world, f"talk-{day:02}", *said * 4, age=3600 + day * 86_400, model=model, tokens=size)
    for text in (
        "Deploys go through make release on the main branch",
        "Deploys go through make release, after the tests",
    ):
        world.omc("memory", "add", text, "--tags", "deploy")
    world.omc("pref", "add", "Never use emoji in commit messages")
    return verified, blocked, failed
