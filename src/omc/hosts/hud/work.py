"""Status line segments for the conversation's loop, subagents and tasks."""

import json
import time

from omc.core import activity, db, loops
from omc.core.text import one_line, progress_bar
from omc.hosts.check_results import check_result
from omc.hosts.hud.view import View, paint
from omc.hosts.marks import Marks

STATUS_COLOURS = {"verified": "green", "reviewed": "cyan", "checked": "cyan", "done": "green", "failed": "red"}
STEP_WIDTH = 64


def mode(view: View) -> str:
    """The loop's workflow and round, with what omc is running or how the checks ended. At its end, the verdict."""
    loop = loops.find(view.conversation)
    if not loop:
        return ""
    stored, limits = db.execute("SELECT result, limits FROM runs WHERE id = ?", loop.run_id)[0]
    run = json.loads(stored)
    workflow = run["workflow"]
    if loop.has_ended:
        colour = STATUS_COLOURS.get(run["status"], "yellow")
        return paint(f"{workflow} {run['status']}", colour) if Marks(view.conversation).get("verdict") else ""
    if loop.state == "asked":
        return paint(f"{workflow} needs your answer", "yellow")
    if loop.state == "suspended":
        return paint(f"{workflow} paused", "yellow")
    stage = run["stage"] if run["stage"] not in ("ralph", workflow) else ""
    rounds = f"{run['iterations']}/{json.loads(limits)['max_iterations']}" if run["iterations"] else ""
    step, seconds = activity.current(loop.run_id)
    is_checking = run["iterations"] and not (loop.briefed or stage or step)
    text = paint(" ".join(filter(None, [workflow, rounds, "checking" if is_checking else stage])), "cyan")
    if step:
        running = f"▸ {one_line(step.removeprefix('Running '), STEP_WIDTH)} {seconds:.0f}s"
        return f"{text} {paint(running, 'yellow', len(running))}"
    if not run["checks"]:
        return text
    shown = next((check for check in run["checks"] if not check["passed"]), run["checks"][0])
    result = check_result(shown, is_named=len(run["checks"]) > 1)
    return f"{text} {paint(result, 'green' if shown['passed'] else 'red', STEP_WIDTH)}"


def agents(view: View) -> str:
    marks = Marks(view.conversation)
    running = marks.starting_with("agent ")
    for value, since in marks.starting_with("delegated "):
        run_id, role = value.split()
        if db.execute("SELECT 1 FROM runs WHERE id = ? AND status = 'running'", run_id):
            running.append((role, since))
    listed = ", ".join(f"{name} {time.time() - since:.0f}s" for name, since in running[:2])
    return paint(listed + (f" +{len(running) - 2}" if len(running) > 2 else ""), "yellow")


def tasks(view: View) -> str:
    """A progress bar for the conversation's task list or its run's tasks, whichever has more."""
    query = "SELECT total(status = 'completed'), count(*) FROM tasks WHERE conversation = ? AND status != 'deleted'"
    done, total = db.execute(query, view.conversation)[0]
    if loop := loops.find_unfinished(view.conversation):
        landed = "total(json_extract(value, '$.status') = 'landed')"
        query = f"SELECT {landed}, count(*) FROM runs, json_each(result, '$.tasks') WHERE runs.id = ?"
        done_in_run, total_in_run = db.execute(query, loop.run_id)[0]
        if total_in_run > total:
            done, total = done_in_run, total_in_run
    return paint(progress_bar(int(done), total), "green") if done < total and view.conversation else ""
