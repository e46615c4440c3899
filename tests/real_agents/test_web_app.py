"""The real Claude Code builds a web app with a database at the default level, and omc looks at its pages."""

import base64
import json
import re

import pytest
from real_claude import answer, bash, create, rewrite
from support import need
from web_projects import pages_of, picture_width, screenshots

from omc.testing import Call, Say

pytestmark = [pytest.mark.agent, pytest.mark.slow]

REDIS = {"command": "redis-server --port $PORT --bind 127.0.0.1", "exports": {"REDIS_URL": "redis://localhost:$PORT"}}
NOTES = """\
import { createClient } from 'redis';

export const database = await createClient({ url: process.env.REDIS_URL }).connect();

export async function addNote(text) {
  return database.rPush('notes', text.trim());
}

export async function listNotes() {
  const notes = await database.lRange('notes', 0, -1);
  return { count: notes.length, notes };
}
"""
SERVER = """\
import express from 'express';
import { addNote, listNotes } from './notes.js';

const app = express();
app.use(express.static('public'), express.text());
app.get('/api/notes', async (_, response) => response.json(await listNotes()));
app.post('/api/notes', async (request, response) => response.json(await addNote(request.body)));
app.listen(process.env.PORT, '127.0.0.1');
"""
TEST = """\
import assert from 'node:assert';
import { after, test } from 'node:test';
import { addNote, database, listNotes } from './notes.js';

after(() => database.close());

test('notes are kept in order', async () => {
  await database.flushAll();
  await addNote(' milk ');
  await addNote('eggs');
  assert.deepEqual(await listNotes(), { count: 2, notes: ['milk', 'eggs'] });
});
"""
SCRIPT = """\
const { count } = await (await fetch('/api/notes')).json();
document.querySelector('main').innerHTML = `<h1>Notes</h1><p>${count} so far</p><input placeholder="New note">`;
"""
FILES = {
    "notes.js": NOTES,
    "server.js": SERVER,
    "notes.test.js": TEST,
    "public/index.html": '<!doctype html><main></main><script type="module" src="page.js"></script>',
    "public/page.js": SCRIPT,
}
START = (
    "npm init -y >/dev/null && npm pkg set type=module scripts.start='node server.js' scripts.test='node --test' && "
    "npm install --no-audit --no-fund express redis && echo node_modules > .gitignore"
)
TRY_IT = (
    "npm test && { PORT=$OMC_PORT npm start >/dev/null & } && "
    "curl -s --retry 30 --retry-connrefused --retry-delay 1 http://127.0.0.1:$OMC_PORT/api/notes"
)


def open_a_screenshot(request):
    return Call("Read", {"file_path": re.search(r"phone: after (\S+\.png)", str(request.body["messages"]))[1]})


def pictures_in(request):
    blocks = [block for message in request.body["messages"] for block in message["content"] if isinstance(block, dict)]
    results = [block["content"] for block in blocks if isinstance(block.get("content"), list)]
    return [base64.b64decode(part["source"]["data"]) for parts in results for part in parts if part["type"] == "image"]


def test_autopilot_builds_it_from_nothing_and_a_follow_up_that_blanks_the_page_is_refused(world, claude):
    need("node", "npm", "curl", "redis-server", "chromium")
    world.configure(services={"db": REDIS})
    claude.moves = {
        "analyst": [Say("R1: the page counts the notes.")],
        "planner": [answer(tasks=[{"id": "app", "description": "Write the app", "check": "npm test"}])],
        "executor": [
            bash(START),
            *(create(name, text) for name, text in FILES.items()),
            bash(TRY_IT),
            Say("It keeps notes in Redis. <page>/api/notes</page>"),
        ],
        "code-reviewer": [open_a_screenshot],
    }
    run = world.run("--workflow", "autopilot", task="Build a small web app that keeps notes in Redis")

    assert (run["status"], run["iterations"]) == ("verified", 1), run.err
    assert '{"count":2,"notes":["milk","eggs"]}' in claude.results()[-1]
    assert set(run["changed_files"]) == {*FILES, ".gitignore", "package.json", "package-lock.json"}
    home, api = pages_of(run)["/"]["after"], pages_of(run)["/api/notes"]["after"]
    assert (home["text"], json.loads(api["text"])) == ("Notes 0 so far", {"count": 0, "notes": []})
    assert {width: picture_width(png) for width, png in screenshots(home).items()} == {"desktop": 1280, "phone": 390}
    assert list(map(picture_width, pictures_in(claude.requests["code-reviewer"][-1]))) == [390]
    report = world.omc("show").out
    assert "| desktop |  | ![after]" in report
    assert all(view["screenshot"] in report for view in home["views"])

    reviews = len(claude.requests["code-reviewer"])
    blanking = SCRIPT.replace("document.querySelector('main').innerHTML", "const unused")
    claude.moves = {"executor": rewrite("public/page.js", blanking)}
    run = world.omc("reply", "Tidy the page's script up", "--json")

    assert (run["status"], [check["passed"] for check in run["checks"]]) == ("failed", [True]), run.err
    assert "web:/: it had content, and is now blank" in run["reason"]
    assert list(pages_of(run)) == ["/", "/api/notes"]
    assert len(claude.requests["code-reviewer"]) == reviews
    assert world.omc("apply").code
