"""Handlers that keep a conversation on its run: the model's reply goes to the driver, and the next brief comes back."""

import json
import os

from omc.core import db, debug, loops
from omc.core.state import state_path
from omc.hosts.dialects import block_cap
from omc.hosts.events import STOP_TIMEOUT_SECONDS, TASK_TOOLS
from omc.hosts.hooks.event import Answer, Event
from omc.hosts.hooks.session import agents_at_work
from omc.hosts.marks import Marks

SHELLS = ("sh", "bash", "dash", "zsh")
API_FAILED = "the model's API failed"
GOES_ON = "The loop goes on. `cancelomc` stops it."
WAIT = "omc has its next step to do first. End your turn now, with one short line and no tool call."


def on_stop(event: Event, answer: Answer) -> None:
    """When the model stops, runs the loop's next steps, and sends the model back to work unless the run is over."""
    loop = loops.find(event.conversation)
    if loop and not gates_a_turn(loop):
        if loop.is_active and not agents_at_work(event):
            advance(event, loop, answer)
        tell_result(event, answer)


def gates_a_turn(loop: loops.HostSession) -> bool:
    """Whether no keyword started the loop. Such a one ends with its turn, and is never paused."""
    return Marks(loop.conversation).get("gated turn") == loop.run_id


def advance(event: Event, loop: loops.HostSession, answer: Answer) -> None:
    event.held_run = loop.run_id
    try:
        _advance(event, loop, answer)
    except BaseException:
        _suspend(loop, "omc's stop hook was cut short, so nothing is verified")
        raise


def tell_result(event: Event, answer: Answer) -> None:
    """At a stop, shows the user the verdict if there is one, and how the checks ended."""
    tell_verdict(event, answer)
    if event.held_run and (answer.messages or answer.context):
        _tell_check_results(event, answer)


def tell_verdict(event: Event, answer: Answer) -> None:
    """Shows the user, once, why the loop paused or ended."""
    loop = loops.find(event.conversation)
    if not (loop and loop.untold):
        return
    loops.mark_note_shown(loop.run_id)
    event.marks.set("verdict", loop.note)
    answer.messages.append(loop.note)
    if loop.has_ended and not gates_a_turn(loop):
        from omc.knowledge.lessons import offer

        if event.name == "Stop" and loop.brief:
            answer.context.append(loop.brief)
        answer.messages += [f"`{command}` saves what fixed it." for command in offer(loop.run_id)]


def suspend(event: Event, answer: Answer) -> None:
    """Pauses the loop after an API failure or an interrupt."""
    if (loop := loops.find(event.conversation)) and loop.is_active:
        why = f"{API_FAILED} ({event.text('error')})" if event.name == "StopFailure" else "you interrupted it"
        _suspend(loop, why)


def waits_for_the_api(loop: loops.HostSession) -> bool:
    """Whether the loop was paused by a failure of the host's own model, and not by the user or by a limit of omc's."""
    return loop.state == "suspended" and loop.note.startswith(f"The loop is paused: {API_FAILED}")


def rejoin(event: Event, answer: Answer) -> None:
    """Picks up an unfinished loop after a compaction or a `--resume`, and repeats its instructions to the model."""
    if (loop := loops.find_unfinished(event.conversation)) and not gates_a_turn(loop):
        loops.bind(loop.run_id, host_pid())
        if loop.is_active:
            answer.context.append(as_typed(loop.run_id, event.marks.get("opening")))
        if event.text("source") != "compact":
            answer.messages.append(GOES_ON if loop.is_active else loop.note)


def leave(event: Event, _: Answer) -> None:
    """Records that no host has the conversation open any more."""
    if loop := loops.find(event.conversation):
        loops.update(loop.run_id, host_pid=None)


def note_tool_call(event: Event, _: Answer) -> None:
    """Resets the count of blocked stops, as the host resets its own after a tool call."""
    event.marks.set("blocks", "")


def allow_task_tools(event: Event, answer: Answer) -> None:
    """Spares a loop the prompts for omc's own task list, as a mode's skill does. Those tools reach nothing else."""
    if event.tool in TASK_TOOLS and (loop := loops.find(event.conversation)):
        answer.allows = loop.is_active and not gates_a_turn(loop)


def as_typed(run_id: str, brief: str) -> str:
    """A brief for the host's model, with the secrets that the user typed put back."""
    if "[redacted:" not in brief:
        return brief
    from omc.core.as_typed import reveal_for_run

    return reveal_for_run(run_id, brief)


def start_driver(run_id: str) -> int:
    """Starts the run's driver as a detached process, and returns a pipe that closes when it has ended."""
    from omc.core.detach import spawn_detached

    reading, writing = os.pipe()
    with open(_driver_log(run_id), "a") as log:
        spawn_detached("omc.runs.hosted", run_id, stdout=writing, stderr=log)
    os.close(writing)
    return reading


def _driver_log(run_id: str) -> str:
    return state_path("runs", run_id, "driver.log")


def host_pid() -> int:
    """The id of the host's process: the ancestor that CLAUDE_PID names, else the nearest one that is not a shell."""
    import psutil

    ancestors = [process for process in psutil.Process().parents() if process.name() not in SHELLS]
    named = [process.pid for process in ancestors if str(process.pid) == os.environ.get("CLAUDE_PID")]
    return named[0] if named else ancestors[0].pid


def _advance(event: Event, loop: loops.HostSession, answer: Answer) -> None:
    """Passes the model's reply to the driver, waits for the driver, and gives the model the next brief if any."""
    import select
    import signal

    run_id = loop.run_id
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Esc kills a hook that is waiting
    loops.bind(run_id, host_pid())
    if loop.briefed:
        loops.update(run_id, reply=_reply(event), briefed=False, brief=None)
        event.marks.set("steering", "")
    driver_ended, _, _ = select.select([start_driver(run_id)], [], [], STOP_TIMEOUT_SECONDS - 60)
    if not driver_ended:
        _suspend(loop, "the gate took too long")
        return
    updated = loops.of_run(run_id)
    if not (updated and updated.is_active):
        return
    if not updated.brief:
        _suspend(loop, f"its driver failed; see {_driver_log(run_id)}")
        return
    blocks = int(event.marks.get("blocks") or 0) if event.fields.get("stop_hook_active") else 0
    cap = block_cap(event.host)
    if cap and blocks >= max(cap - 1, 1):
        turns = "with no tool call" if event.host == "claude" else "from one prompt"
        _suspend(loop, f"after {blocks + 1} turns {turns}, the host would overrule omc")
        return
    event.marks.set("blocks", str(blocks + 1))
    loops.update(run_id, briefed=True)
    answer.context.append(as_typed(run_id, updated.brief))


def _tell_check_results(event: Event, answer: Answer) -> None:
    """Shows the user how each check ended, unless they have seen that for these files."""
    from omc.hosts.check_results import latest_results

    commit, results = latest_results(event.held_run)
    if results and event.marks.get("shown checks") != f"{event.held_run} {commit}":
        event.marks.set("shown checks", f"{event.held_run} {commit}")
        answer.messages.append(results)


def _reply(event: Event) -> str:
    """The model's last message as the JSON of a worker's `Reply`, with secrets masked."""
    from omc.core.redact import redact_json
    from omc.core.text import plain

    text = plain(event.text("last_assistant_message"))
    said = redact_json({"text": text, "unfinished": _unfinished(event, text), "steering": event.marks.get("steering")})
    said["text"] = said["text"][-20_000:]  # only now, since half a key is not recognised
    return json.dumps({"worker": event.host, **said})


def _unfinished(event: Event, text: str) -> str:
    """Why the work is plainly not done (open tasks, no completion phrase), so the gate need not run yet."""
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
    # The phrase is asked for once. After that the gate decides, as it would have anyway.
    is_missing = signal and signal.lower() not in text.lower() and not event.marks.get("asked for signal")
    event.marks.set("asked for signal", "1" if is_missing else "")
    return f"The completion phrase was not given. When all is done, say: {signal}" if is_missing else ""


def _suspend(loop: loops.HostSession, why: str) -> None:
    debug.log("host", f"pausing run {loop.run_id}: {why}")
    if gates_a_turn(loop):
        loops.update(loop.run_id, state="ended", note=f"The last turn was not checked: {why}.", untold=True)
        return
    note = f"The loop is paused: {why}. Type `omc continue` to go on, or `cancelomc`."
    loops.update(loop.run_id, state="suspended", note=note, untold=True)
