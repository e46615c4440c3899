"""How long each page of the dashboard takes with 10,000 runs stored, each with its steps, transcript and spending."""

import json
import os
import re
import time
from contextlib import ExitStack

import psutil
from rig import report, run_all, scratch_world, under

from support import ANY_CHANGE, CHECK, FIX  # isort: skip
from web_rig import Dashboard, transcript  # isort: skip

from omc.core import db  # isort: skip
from omc.models.spending import Spend, Tokens, record  # isort: skip
from omc.runs import store  # isort: skip

RUNS, LIVE, TASKS, NOTES = 10_000, 10, 100, 1000
REQUESTS, LIMIT_SECONDS = 11, 0.2
STATUSES = ["verified"] * 12 + ["done", "failed", "failed", "unverified", "cancelled", "blocked", "paused", "running"]
COPY_RUN = """
    INSERT INTO runs (id, project, created, status, spec, limits, result, words)
    SELECT ?1, project, created - ?2, ?3, json_set(spec, '$.id', ?1, '$.goal', ?4), limits,
        json_set(result, '$.id', ?1, '$.goal', ?4, '$.status', ?3), lower(?4) FROM runs WHERE id = ?5
"""
COPY_STEPS = """
    INSERT INTO steps (run_id, key, result, finished, began, ended, conversation)
    SELECT ?1, key, result, finished, began, ended, IIF(key LIKE 'author%', 'talk-' || ?1, NULL)
    FROM steps WHERE run_id = ?2
"""


def store_copies(world, original, copies):
    """Of a real run, over the 30 days before the last hour. Those stored as running have lost their process.

    They are copied in SQL, since `store.insert` would mask the same settings again for each.
    """
    with db.transaction():
        for number in range(copies):
            name, age = f"{number:08x}", 3600 + number * 30 * 86_400 / copies
            status = "running" if number < LIVE else STATUSES[number % len(STATUSES)]
            goal = f"Fix fault {number} in the billing service, and add a test for it"
            db.execute(COPY_RUN, name, age, status, goal, original)
            db.execute(COPY_STEPS, name, original)
            paid = (str(world.root), f"review-{name}", name, "code-reviewer")
            record(Spend(name, "codex", "openai", "gpt-5", Tokens(9000, 400), 0.02, *paid))
            transcript(world, f"talk-{name}", goal, "Done.", age=age, tokens=20_000)


def store_own_conversations(world):
    for number in range(200):
        transcript(
            world, f"own-{number:03}", *[f"About fault {number}", "Here is the cause. " * 40] * 50, age=number * 999
        )


def large_team(world):
    tasks = [
        {
            "id": f"t{number}",
            "description": f"Part {number}",
            "needs": [f"t{number // 2}", f"t{number // 3}"] * (number > 0),
        }
        for number in range(TASKS)
    ]
    (world.folder / "plan.json").write_text(json.dumps({"tasks": tasks}))
    world.script({"run": "seq 30 > $OMC_TASK_ID.txt; seq 20000"})
    team = world.wait(world.start("team", "8:scripted", "--plan", "../plan.json", "--check", ANY_CHANGE, "--json"))
    assert team["status"] == "verified", team["reason"]
    return team["id"]


def pages():
    with scratch_world() as world, ExitStack() as stack:
        stack.callback(world.stop_what_is_left)
        print(f"Making a team of {TASKS} tasks, {RUNS:,} runs and their indexes...", flush=True)
        world.commit()
        world.script(FIX)
        run, team = world.wait(world.start("run", "Fix add", *CHECK, "--json"))["id"], large_team(world)
        store_copies(world, run, RUNS)
        store_own_conversations(world)
        for number in range(LIVE):
            stack.enter_context(store.owned(f"{number:08x}"))
        world.write({f".omc/memory/notes/{n}.md": f"Note {n} on deploys of part{n}.\n" * 20 for n in range(NOTES)})
        for command in (("session", "list"), ("memory", "list")):  # the indexes, which are built once
            world.wait(world.start(*command))
        web = Dashboard(world)
        log = max((world.state / f"runs/{team}/logs").iterdir(), key=lambda file: file.stat().st_size).name
        named = {
            "runs": "/",
            "runs, a search that finds one": "/?q=fault+9999",
            "runs, the last page": f"/?page={RUNS // 50 - 1}",
            "the count of those that need you": "/waiting",
            "a run": f"/runs/{run}",
            f"a team of {TASKS} tasks": f"/runs/{team}",
            "its logs": f"/runs/{team}/logs?log={log}",
            "its diff": f"/runs/{team}/diff",
            "notes": "/memory",
            "notes, a search": "/memory?q=part77",
            "a note": f"/memory/note/{bytes(world.root / '.omc/memory/notes/1.md').hex()}",
            "preferences": "/memory/preferences",
            "skills": "/memory/skills",
            "notes, a proposal to tidy": "/memory/tidy/compact",
            "models": "/models",
            "settings": "/settings",
            "conversations": "/conversations",
            "conversations, a search": "/conversations?q=fault",
            "a conversation": "/conversations/read/own-001",
            "usage": "/usage",
        }
        for name, path in named.items():
            measure(web, name, path)


def measure(web, name, path):
    """Every request counts, also the first. Other work on the machine inflates the processor time less."""
    server = psutil.Process(web.process.pid)
    began, used, times, filled = time.perf_counter(), sum(server.cpu_times()[:4]), [], None
    while len(times) < REQUESTS or filled is None:
        asked = time.perf_counter()
        answer = web.ask(web.url + path)
        times.append(time.perf_counter() - asked)
        assert answer.status == 200, re.search("(?s)<main.*", answer.body)[0]
        if filled is None and 'id="reading"' not in answer.body:
            filled = (time.perf_counter() - began) * (len(times) > 1)
        time.sleep(0.1)
    late = f"; first shows its data after {filled:.1f} s" * bool(filled)
    processor = f"{1000 * (sum(server.cpu_times()[:4]) - used) / len(times):.0f} ms CPU, load {os.getloadavg()[0]:.0f}"
    what = f"{name} (median {1000 * sorted(times)[len(times) // 2]:.0f} ms, {processor}{late})"
    # On a shared machine, any one answer may be held up.
    target, met = under(LIMIT_SECONDS, sorted(times)[-2])
    report(what, f"{1000 * max(times):.0f} ms", f"all but one {target}", met)


if __name__ == "__main__":
    run_all(pages)
