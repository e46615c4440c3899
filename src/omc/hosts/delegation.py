"""Runs that a conversation's model starts. They are detached, so they outlive the tool call and the server."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

from omc.agents.roster import load_roster
from omc.agents.routing import assign
from omc.config.skill_servers import project_skills, user_skills
from omc.core import front_matter, loops
from omc.core.errors import UsageError, refuse_unused, unknown_name
from omc.core.files import read_user_file
from omc.core.paths import run_dir
from omc.core.text import one_line
from omc.execution.context import logs_dir
from omc.hosts.briefing import with_knowledge
from omc.hosts.marks import Marks
from omc.hosts.skill_files import skills
from omc.project.place import Place, locate
from omc.runs import detached, manage, store
from omc.runs.options import GateOptions, RunOptions
from omc.runs.prepare import prepare_question, prepare_run, settings_for
from omc.runs.prepare_verify import prepare_verify
from omc.runs.report import markdown

LARGEST_ATTACHMENT_BYTES = 50_000_000
RECENT_LINES = 40


@dataclass(frozen=True)
class Origin:
    cwd: str
    conversation: str

    @property
    def options(self) -> dict[str, Any]:
        loop = loops.find(self.conversation)
        parent = loop["run_id"] if loop and loop["state"] != "ended" else None
        return {"cwd": self.cwd, "conversation": self.conversation, "parent": parent}


def hand_over(origin: Origin, prompt: str, skill_names: Sequence[str], choices: Mapping[str, Any]) -> str:
    options = {**origin.options, **choices}
    place, loaded = settings_for(options)
    role = load_roster(place, loaded.config).get(options.get("role") or "executor")
    guidance = "\n\n".join(_skill_texts(place, skill_names))
    if role.writes:
        prepared = with_knowledge(prepare_run(prompt, cast(RunOptions, options)))
    else:
        options |= {"team": "1", "role": role.name, "apply": False}  # an answer has nothing to apply
        prepared = prepare_question(prompt, "task", cast(RunOptions, options))
    roles = {
        part: each.model_copy(update={"prompt_append": f"{each.prompt_append}\n\n{guidance}".strip()})
        if each.name == role.name
        else each
        for part, each in prepared.spec.roles.items()
    }
    run_id = detached.start(replace(prepared, spec=prepared.spec.model_copy(update={"roles": roles}))).id
    Marks(origin.conversation).set(f"delegated {run_id}", f"{run_id} {role.name}")
    return run_id


def look_at(origin: Origin, path: str, question: str) -> str:
    """From a copy, since git often ignores a screenshot, and the run's checkout would then lack it."""
    file, workspace = Path(origin.cwd, path).resolve(), locate(origin.cwd).workspace
    if not (file.is_relative_to(workspace) and file.is_file()) or file.stat().st_size > LARGEST_ATTACHMENT_BYTES:
        raise UsageError(
            f"{path} is not a file of at most {LARGEST_ATTACHMENT_BYTES // 10**6} MB inside the project. "
            "Read one that lies elsewhere yourself, or have the user copy it in."
        )
    options = origin.options | {"team": "1", "role": "visual-analyst"}
    prepared = prepare_question(question, "task", cast(RunOptions, options))
    folder = run_dir(prepared.spec.id) / "attachments"
    folder.mkdir(parents=True)
    goal = f"{prepared.spec.goal}\n\nThe file: {shutil.copy(file, folder)}"
    spec = prepared.spec.model_copy(update={"goal": goal, "attachments": (str(folder),)})
    return detached.start(replace(prepared, spec=spec)).id


def review(origin: Origin, goal: str, worker: str) -> str:
    return detached.start(
        prepare_verify(None, goal or None, cast(GateOptions, origin.options | {"reviewer": worker or None}))
    ).id


def find(origin: Origin, name: str) -> str:
    """Only a run of this project, and by default this conversation's latest."""
    own = [value.split()[0] for value, _ in Marks(origin.conversation).starting_with("delegated ")]
    if not (name or own):
        raise UsageError("This conversation has handed over no task. Give a task_id.")
    place = locate(origin.cwd)
    if (run_id := store.find(place, name or own[-1])) not in store.ids(place):
        raise UsageError(f"The run {run_id} belongs to another project.")
    if store.spec_of(run_id).is_in_users_hands:
        raise UsageError(f"The run {run_id} is a conversation's own loop, which only the user can act on.")
    return run_id


def account_of(run_id: str) -> str:
    run = store.result_of(run_id)
    if run.status == "running":
        return f"task_id: {run.id}\nstatus: running. background_output gives the result."
    where = "Its change is in the working files." if run.applied else "Its change is not applied." if run.branch else ""
    body = run.answer if run.ok and run.answer else markdown(run)
    return f"task_id: {run.id}\nstatus: {run.status}\n\n{body}\n{run.apply_error or where}".strip()


def act(origin: Origin, action: str, name: str, message: str, choices: Mapping[str, Any]) -> str:
    if action in ("send", "fork") and not message.strip():
        raise UsageError(f"{action} needs a `message` that says what to do.")
    if action not in ("send", "fork"):
        refuse_unused(action, {"`message`": message, **_choices_for_a_new_task(choices)})
    if action == "send" and not name:
        return account_of(hand_over(origin, message, (), choices))
    if action == "status" and not name:
        ids = [run_id for run_id in store.ids(locate(origin.cwd), 20) if _has_worker(run_id, choices.get("worker"))]
        runs = map(store.result_of, ids)
        return "\n".join(f"{run.id} {run.status}: {one_line(run.goal)}" for run in runs) or "There are no tasks."
    run_id = find(origin, name)
    status = store.result_of(run_id).status
    starts_a_task = action == "fork" or (action == "send" and status not in ("running", "blocked"))
    if not starts_a_task:
        other_worker = {"another `target`": not _has_worker(run_id, choices.get("worker"))}
        refuse_unused(f"{action}, on the {status} task {run_id},", other_worker | _choices_for_a_new_task(choices))
    if action == "diff":
        return manage.diff(run_id, "--patch").decode(errors="replace") or "It has changed nothing."
    if action == "recent_activity":
        logs = sorted(logs_dir(run_id).glob("*.log"))
        return "\n".join(
            line
            for file in dict.fromkeys(logs[:1] + logs[-1:])
            for line in file.read_text().splitlines()[-RECENT_LINES:]
        )
    if action == "send" and status == "running":
        manage.tell(run_id, "", message)
    elif action == "send" and status == "blocked":
        detached.resume(run_id, message)
        return f"task_id: {run_id}\nIt goes on with your answer."
    elif starts_a_task:
        author = store.spec_of(run_id).roles.get("author")
        worker = choices.get("worker") or (author and author.worker)
        return account_of(hand_over(origin, message, (), {**choices, "worker": worker, "start_from": run_id}))
    elif action != "status":
        {"approve": manage.apply, "revert": manage.undo, "cancel": manage.cancel}[action](run_id)
    return account_of(run_id)


def _choices_for_a_new_task(choices: Mapping[str, Any]) -> dict[str, object]:
    return {"`agent`": choices.get("role"), "`model_id`": choices.get("model")}


def _has_worker(run_id: str, worker: str | None) -> bool:
    if not worker:
        return True
    spec = store.spec_of(run_id)
    return any(assign(role, spec.config).worker == worker for role in spec.roles.values())


def _skill_texts(place: Place, names: Sequence[str]) -> Iterator[str]:
    found = [*user_skills(), *project_skills(place)] if names else []
    files = {file.parent.name if file.name == "SKILL.md" else file.stem: file for file in found}
    built_in = {skill.name: skill.body for skill in skills([])} if names else {}
    for name in (name.removeprefix("omc:") for name in names):
        if name not in files and name not in built_in:
            raise unknown_name("skill", name, {*files, *built_in})
        body = front_matter.split(read_user_file(files[name]), files[name])[1] if name in files else built_in[name]
        yield body.replace("$ARGUMENTS", "the goal in your brief")
