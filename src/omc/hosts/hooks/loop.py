"""Holds a conversation to its run: hands the model's reply to the run's driver, and the next brief to the model."""

import json
import os
import sqlite3

from omc.core import db, loops
from omc.core.paths import run_dir
from omc.hosts.hooks.dialects import block_cap
from omc.hosts.hooks.event import Answer, Event
from omc.hosts.hooks.session import agents_at_work

STOP_TIMEOUT_SECONDS = 6 * 3600
SHELLS = ("sh", "bash", "dash", "zsh")


def hold(event: Event, answer: Answer) -> None:
    loop = loops.find(event.conversation)
    if loop and loop["state"] == "active" and not agents_at_work(event):
        event.held_run = loop["run_id"]
        try:
            _go_on(event, loop, answer)
        except BaseException:
            _suspend(loop, "omc's stop hook was cut short, so nothing is verified")
            raise
    tell_verdict(event, answer)


def tell_verdict(event: Event, answer: Answer) -> None:
    if (loop := loops.find(event.conversation)) and loop["untold"]:
        db.execute("UPDATE loops SET untold = 0 WHERE run_id = ?", loop["run_id"])
        event.marks.set("verdict", loop["note"])
        answer.messages.append(loop["note"])
        if event.name == "Stop" and loop["brief"] and loop["state"] == "ended":
            answer.context.append(loop["brief"])
        if loop["state"] == "ended":
            from omc.knowledge.lessons import offer

            answer.messages += [f"`{command}` saves what fixed it." for command in offer(loop["run_id"])]


def suspend(event: Event, answer: Answer) -> None:
    if (loop := loops.find(event.conversation)) and loop["state"] == "active":
        why = f"the model's API failed ({event.text('error')})" if event.name == "StopFailure" else "you interrupted it"
        _suspend(loop, why)


def rejoin(event: Event, answer: Answer) -> None:
    """After a compaction or a `--resume`."""
    if (loop := loops.find(event.conversation)) and loop["state"] != "ended":
        loops.bind(loop["run_id"], host_pid())
        if loop["state"] == "active":
            answer.context.append(as_typed(loop["run_id"], event.marks.get("opening")))
        if event.text("source") != "compact":
            answer.messages.append(
                loop["note"] if loop["state"] != "active" else "The loop goes on. `cancelomc` stops it."
            )


def leave(event: Event, _: Answer) -> None:
    if loop := loops.find(event.conversation):
        loops.update(loop["run_id"], host_pid=None)


def note_tool_call(event: Event, _: Answer) -> None:
    """The host counts only blocks with no tool call between them."""
    event.marks.set("blocks", "")


def as_typed(run_id: str, brief: str) -> str:
    """A brief for the host's model, with the secrets that the user typed put back."""
    if "[redacted:" not in brief:
        return brief
    from omc.core.as_typed import reveal_for_run

    return reveal_for_run(run_id, brief)


def start_driver(run_id: str) -> int:
    """Gives a pipe that closes when the driver has ended. The driver is no child of ours, and outlives us."""
    from omc.core.detach import spawn_detached

    reading, writing = os.pipe()
    with (run_dir(run_id) / "driver.log").open("a") as log:
        spawn_detached("omc.runs.hosted", run_id, stdout=writing, stderr=log)
    os.close(writing)
    return reading


def host_pid() -> int:
    import psutil

    ancestors = [process for process in psutil.Process().parents() if process.name() not in SHELLS]
    named = [process.pid for process in ancestors if str(process.pid) == os.environ.get("CLAUDE_PID")]
    return named[0] if named else ancestors[0].pid


def _go_on(event: Event, loop: sqlite3.Row, answer: Answer) -> None:
    import select
    import signal

    run_id = loop["run_id"]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Esc kills a hook that is waiting
    loops.bind(run_id, host_pid())
    if loop["briefed"]:
        loops.update(run_id, reply=_reply(event), briefed=False, brief=None)
        event.marks.set("steering", "")
    if not select.select([start_driver(run_id)], [], [], STOP_TIMEOUT_SECONDS - 60)[0]:
        return _suspend(loop, "the gate took too long")
    now = loops.of_run(run_id)
    if not now or now["state"] != "active":
        return None
    if not now["brief"]:
        return _suspend(loop, f"its driver failed; see {run_dir(run_id) / 'driver.log'}")
    blocks = int(event.marks.get("blocks") or 0) if event.fields.get("stop_hook_active") else 0
    if (cap := block_cap(event.host)) and blocks >= max(cap - 1, 1):
        turns = "with no tool call" if event.host == "claude" else "from one prompt"
        return _suspend(loop, f"after {blocks + 1} turns {turns}, the host would overrule omc")
    event.marks.set("blocks", str(blocks + 1))
    loops.update(run_id, briefed=True)
    return answer.context.append(as_typed(run_id, now["brief"]))


def _reply(event: Event) -> str:
    from omc.core.redact import redact_json
    from omc.core.text import plain

    text = plain(event.text("last_assistant_message")[-20_000:])
    said = {"text": text, "unfinished": _unfinished(event, text), "steering": event.marks.get("steering")}
    return json.dumps(redact_json({"worker": event.host, **said}))


def _unfinished(event: Event, text: str) -> str:
    """Why the gate need not be asked yet."""
    if db.execute(
        "SELECT 1 FROM tasks WHERE conversation = ? AND status IN ('pending', 'in_progress')", event.conversation
    ):
        from omc.core.text import progress_bar
        from omc.plans.task_list import OPEN, TaskList

        tasks = TaskList(event.settings["project"], event.conversation)
        if left := [task for task in tasks.own() if task.status in OPEN]:
            bar = progress_bar(len(tasks.own()) - len(left), len(tasks.own()))
            return "\n".join([f"Tasks are still open: {bar}", *tasks.lines(left[:30])])
    signal = event.marks.get("signal")
    # It is asked for once. After that the gate decides, as it would have anyway.
    is_missing = signal and signal.lower() not in text.lower() and not event.marks.get("asked for signal")
    event.marks.set("asked for signal", "1" if is_missing else "")
    return f"The completion phrase was not given. When all is done, say: {signal}" if is_missing else ""


def _suspend(loop: sqlite3.Row, why: str) -> None:
    note = f"The loop is paused: {why}. Type `omc continue` to go on, or `cancelomc`."
    loops.update(loop["run_id"], state="suspended", note=note, untold=True)
