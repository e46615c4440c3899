"""Segments from what omc knows of the conversation."""

import json
import time

from omc.core import db, loops
from omc.core.text import progress_bar
from omc.hosts.hud.view import View, paint
from omc.hosts.marks import Marks


def mode(view: View) -> str:
    if not (loop := loops.find(view.conversation)):
        return ""
    stored, limits = db.execute("SELECT result, limits FROM runs WHERE id = ?", loop["run_id"])[0]
    run = json.loads(stored)
    if loop["state"] == "ended":
        colour = {"verified": "green", "done": "green", "failed": "red"}.get(run["status"], "yellow")
        return paint(f"{run['workflow']} {run['status']}", colour) if Marks(view.conversation).get("verdict") else ""
    if loop["state"] != "active":
        return paint(f"{run['workflow']} {'needs your answer' if loop['state'] == 'asked' else 'paused'}", "yellow")
    stage = run["stage"] if run["stage"] not in ("ralph", run["workflow"]) else ""
    rounds = f"{run['iterations']}/{json.loads(limits)['max_iterations']}" if run["iterations"] else ""
    doing = "checking" if run["iterations"] and not loop["briefed"] and not stage else stage
    text = paint(" ".join(filter(None, [run["workflow"], rounds, doing])), "cyan")
    if not run["checks"]:
        return text
    last = next((check for check in run["checks"] if not check["passed"]), run["checks"][0])
    summary = last["summary"].partition(":")[0]
    return f"{text} {paint(f'✓ {summary}', 'green', 28) if last['passed'] else paint(f'✗ {summary}', 'red', 28)}"


def agents(view: View) -> str:
    marks = Marks(view.conversation)
    running = marks.starting_with("agent ")
    for value, since in marks.starting_with("delegated "):
        run_id, role = value.split()
        running += [(role, since)] * len(db.execute("SELECT 1 FROM runs WHERE id = ? AND status = 'running'", run_id))
    listed = ", ".join(f"{name} {time.time() - since:.0f}s" for name, since in running[:2])
    return paint(listed + (f" +{len(running) - 2}" if len(running) > 2 else ""), "yellow")


def tasks(view: View) -> str:
    query = "SELECT total(status = 'completed'), count(*) FROM tasks WHERE conversation = ? AND status != 'deleted'"
    done, total = db.execute(query, view.conversation)[0]
    if (loop := loops.find(view.conversation)) and loop["state"] != "ended":
        landed = "total(json_extract(value, '$.status') = 'landed')"
        query = f"SELECT {landed}, count(*) FROM runs, json_each(result, '$.tasks') WHERE runs.id = ?"
        done, total = max((done, total), tuple(db.execute(query, loop["run_id"])[0]), key=lambda counts: counts[1])
    return paint(progress_bar(int(done), total), "green") if done < total and view.conversation else ""
