"""Runs that a conversation's model starts. They are detached, so they outlive the tool call and the server."""

import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from omc.agents.roster import load_roster
from omc.agents.routing import assign
from omc.config.skill_servers import project_skills, user_skills
from omc.core import front_matter, loops
from omc.core.errors import UsageError, refuse_unused, unknown_name
from omc.core.files import read_user_file
from omc.core.paths import run_dir
from omc.core.text import one_line
from omc.hosts.marks import Marks
from omc.hosts.skill_files import skills
from omc.project.place import Place, locate
from omc.runs import actions, change, detached, logs, store
from omc.runs.prepare import prepare
from omc.runs.report import markdown
from omc.runs.request import ResumeRequest, RunRequest
from omc.runs.settings import settings_for
from omc.turns.brief_parts import quoted

MAX_ATTACHMENT_BYTES = 50_000_000
RECENT_LINES = 40
FROM_THE_DELEGATOR = "The agent that delegated this task, and not the user, says:"
HOST_SHELL_VARIABLES = ("CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "GEMINI_CLI", "OPENCODE")


def start_task(request: RunRequest, skill_names: Sequence[str] = ()) -> str:
    """Starts a gated run, or a question if the role only reads, and returns the run's id."""
    place, loaded = settings_for(request.overrides, locate(request.cwd))
    role = load_roster(place, loaded.config).get(request.role or "executor")
    guidance = "\n\n".join(_skill_texts(place, skill_names))
    if not role.writes:
        request = _as_question(request, role.name)
    prepared = prepare(_under_the_conversations_run(request))
    roles = dict(prepared.spec.roles)
    for part, each in roles.items():
        if each.name == role.name:
            roles[part] = each.model_copy(update={"prompt_append": f"{each.prompt_append}\n\n{guidance}".strip()})
    run_id = detached.start(replace(prepared, spec=prepared.spec.model_copy(update={"roles": roles}))).id
    Marks(request.conversation).set(f"delegated {run_id}", f"{run_id} {role.name}")
    return run_id


def follow_up(request: RunRequest, name: str) -> str:
    """Steers, answers or follows up a run with the request's task, marked as an agent's words. Returns the run's id."""
    if not request.task.strip():
        raise UsageError("The follow-up is empty. Say what to do.")
    run_id = find(request, name)
    message = f"{FROM_THE_DELEGATOR}\n{quoted(request.task)}"
    status = store.result_of(run_id).status
    if status == "running":
        actions.tell(run_id, "", message)
    else:
        # Only the user can grant more of the money or time that paused it.
        detached.resume(ResumeRequest(run_id=run_id, cwd=request.cwd, answer=message, renews_limits=status != "paused"))
    return run_id


def refuse_a_models_waiver(run_id: str) -> None:
    """Raises in the shell of a host's model, if a conversation wrote the run's change or asked for it."""
    spec = store.spec_of(run_id)
    if (spec.host or spec.began_in_host or spec.conversation) and any(map(os.environ.get, HOST_SHELL_VARIABLES)):
        raise UsageError(
            "Only the user can waive a finding, by typing this command as a prompt or in their own terminal."
        )


def look_at(request: RunRequest, path: str) -> str:
    """Starts a run that answers a question about an image or PDF, and returns its id.

    The agent gets a copy, since git often ignores a screenshot, and the run's checkout would then lack it.
    """
    file = Path(request.cwd, path).resolve()
    workspace = locate(request.cwd).workspace
    if not (file.is_relative_to(workspace) and file.is_file()) or file.stat().st_size > MAX_ATTACHMENT_BYTES:
        raise UsageError(
            f"{path} is not a file of at most {MAX_ATTACHMENT_BYTES // 10**6} MB inside the project. "
            "Read one that lies elsewhere yourself, or have the user copy it in."
        )
    prepared = prepare(_under_the_conversations_run(_as_question(request, "visual-analyst")))
    folder = run_dir(prepared.spec.id) / "attachments"
    folder.mkdir(parents=True)
    goal = f"{prepared.spec.goal}\n\nThe file: {shutil.copy(file, folder)}"
    spec = prepared.spec.model_copy(update={"goal": goal, "attachments": (str(folder),)})
    return detached.start(replace(prepared, spec=spec)).id


def review(request: RunRequest) -> str:
    """Starts a run that judges the present change, and returns its id."""
    return detached.start(prepare(_under_the_conversations_run(replace(request, kind="verify")))).id


def find(request: RunRequest, name: str) -> str:
    """Returns the id of the named run, or of the conversation's latest. It must be one that a model may act on."""
    own = [value.split()[0] for value, _ in Marks(request.conversation).starting_with("delegated ")]
    if not (name or own):
        raise UsageError("This conversation has handed over no task. Give a task_id.")
    place = locate(request.cwd)
    if (run_id := store.find(place, name or own[-1])) not in store.ids(place):
        raise UsageError(f"The run {run_id} belongs to another project.")
    if store.spec_of(run_id).works_in_host_checkout:
        raise UsageError(f"The run {run_id} is a conversation's own loop, which only the user can act on.")
    return run_id


def describe(run_id: str) -> str:
    """Returns what the model is told of a run: its status, its answer or report, and where its change is."""
    run = store.result_of(run_id)
    if run.status == "running":
        return f"task_id: {run.id}\nstatus: running. background_output gives the result."
    where = ""
    if run.applied:
        where = "Its change is in the working files."
    elif run.branch:
        where = "Its change is not applied."
    body = run.answer if run.ok and run.answer else markdown(run)
    return f"task_id: {run.id}\nstatus: {run.status}\n\n{body}\n{run.apply_error or where}".strip()


def act(request: RunRequest, action: str, name: str) -> str:
    """Does an action of the `coworker_task` tool on the run `name`. The request's task is the tool's `message`."""
    message = request.task
    options_for_a_new_task = {"`agent`": request.role, "`model_id`": request.model}
    if action not in ("send", "fork"):
        refuse_unused(action, {"`message`": message, **options_for_a_new_task})
    elif not message.strip():
        raise UsageError(f"{action} needs a `message` that says what to do.")
    if action == "send" and not name:
        return describe(start_task(request))
    if action == "status" and not name:
        return _list_runs(request)

    run_id = find(request, name)
    status = store.result_of(run_id).status
    wants_another_agent = request.role or request.model or not _has_worker(run_id, request.worker)
    if action == "fork" or (action == "send" and wants_another_agent and status not in ("running", "blocked")):
        author = store.spec_of(run_id).roles.get("author")
        worker = request.worker or (author.worker if author else None)
        return describe(start_task(replace(request, worker=worker, start_from=run_id)))
    other_worker = {"another `target`": not _has_worker(run_id, request.worker)}
    refuse_unused(f"{action}, on the {status} task {run_id},", {**other_worker, **options_for_a_new_task})
    if action == "diff":
        return change.diff(run_id, "--patch").decode(errors="replace") or "It has changed nothing."
    if action == "recent_activity":
        return "\n".join(logs.recent_lines(run_id, RECENT_LINES))
    if action == "send":
        follow_up(request, run_id)
    elif action == "approve":
        actions.apply(run_id)
    elif action == "revert":
        actions.undo(run_id)
    elif action == "cancel":
        actions.cancel(run_id)
    return describe(run_id)


def _as_question(request: RunRequest, role: str) -> RunRequest:
    """Returns the request as a question to one agent. An answer has nothing to apply."""
    return replace(request, kind="question", workflow="task", team="1", role=role, apply=False)


def _under_the_conversations_run(request: RunRequest) -> RunRequest:
    """If the conversation is the author of a run, that run's cost limit and cancellation cover the new one too."""
    loop = loops.find(request.conversation)
    return replace(request, parent=loop.run_id) if loop and not loop.has_ended else request


def _list_runs(request: RunRequest) -> str:
    run_ids = [run_id for run_id in store.ids(locate(request.cwd), 20) if _has_worker(run_id, request.worker)]
    runs = map(store.result_of, run_ids)
    return "\n".join(f"{run.id} {run.status}: {one_line(run.goal)}" for run in runs) or "There are no tasks."


def _has_worker(run_id: str, worker: str | None) -> bool:
    if not worker:
        return True
    spec = store.spec_of(run_id)
    return any(assign(role, spec.config).worker == worker for role in spec.roles.values())


def _skill_texts(place: Place, names: Sequence[str]) -> Iterator[str]:
    """Yields the text of each named skill. The user's and the project's skills hide built-in ones of the same name."""
    if not names:
        return
    found = [*user_skills(), *project_skills(place)]
    files = {file.parent.name if file.name == "SKILL.md" else file.stem: file for file in found}
    built_in = {skill.name: skill.body for skill in skills([])}
    for name in (name.removeprefix("omc:") for name in names):
        if name not in files and name not in built_in:
            raise unknown_name("skill", name, {*files, *built_in})
        body = front_matter.split(read_user_file(files[name]), files[name])[1] if name in files else built_in[name]
        yield body.replace("$ARGUMENTS", "the goal in your brief")
