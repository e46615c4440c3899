"""The dashboard's pages for one run: its progress and evidence, its logs, and its change."""

from functools import partial
from pathlib import Path
from typing import Any

from omc.core.errors import UsageError
from omc.core.paths import logs_dir
from omc.core.redact import learn_dotenv
from omc.engine.result import RunResult
from omc.runs import queries, report, store
from omc.runs.change import diff
from omc.runs.logs import log_files
from omc.web import diffs, graph, timeline
from omc.web.routes import NotFound, Page, PageRequest, page

LOG_SHOWN_BYTES = 100_000
MAX_LISTED = 300


@page("/runs/{id}")
def overview_page(request: PageRequest) -> Page:
    run = _run(request)
    spec = store.spec_of(run.id)
    context = {
        "graph": graph.draw(run.tasks),
        "timeline": timeline.draw(run, spec),
        "stages": timeline.stages(run, spec),
        "members": {member: spec.roles[member].worker or spec.config.worker for member in spec.members},
        "is_stale": report.has_stale_evidence(run),
        "in_host": spec.works_in_host_checkout,
        "summaries": report.labelled_summaries(run),
        "can_resume": store.can_be_resumed(run),
        "place_in_diff": partial(diffs.place_of, run, spec.place.start),
    }
    return _page("run", run, context)


@page("/runs/{id}/report")
def markdown(request: PageRequest) -> str:
    return report.markdown(_run(request))


@page("/runs/{id}/logs")
def logs(request: PageRequest) -> Page | str:
    run = _run(request)
    names = [file.name for file in log_files(run.id)]
    name = request["log"] or next(iter(names), "")
    if name and name not in names:
        raise NotFound("The run has no such log.")
    file = logs_dir(run.id) / name
    if name and request["raw"]:
        return file.read_text("utf-8", "replace")
    text, skipped = _tail(file) if name else ("", 0)
    shown = {*names[:1], name, *names[-MAX_LISTED:]}  # the run's own log, the chosen one, and the latest
    listed = [each for each in names if each in shown]
    context = {"names": listed, "unlisted": len(names) - len(listed), "name": name, "text": text}
    return _page("logs", run, context | {"skipped": skipped, "tasks": timeline.tasks_of_logs(run)})


@page("/runs/{id}/diff")
def change(request: PageRequest) -> Page:
    run = _run(request)
    files = diffs.read(diff(run.id, "--patch"), request["file"])
    return _page("diff", run, {"files": files}, every=5)


def _run(request: PageRequest) -> RunResult:
    try:
        run = store.result_of(request["id"])
    except UsageError as error:
        raise NotFound(str(error)) from None
    learn_dotenv(Path(run.workspace))
    return run


def _page(template: str, run: RunResult, context: dict[str, Any], every: float = 1) -> Page:
    allowed = {"can_apply": queries.can_be_applied(run), "can_reply": store.takes_replies(run)}
    shared = {"run": run, "most": MAX_LISTED, **allowed}
    return Page(template, shared | context, every if run.status == "running" else max(every, 2))


def _tail(file: Path) -> tuple[str, int]:
    """Returns the end of the file, and the number of bytes before it.

    The start moves in large steps, so that the text stays still while someone reads it.
    """
    start = max(0, file.stat().st_size // LOG_SHOWN_BYTES - 1) * LOG_SHOWN_BYTES
    with file.open("rb") as stream:
        stream.seek(start)
        if start:
            stream.readline(LOG_SHOWN_BYTES // 2)
        skipped = stream.tell()
        return stream.read().decode(errors="replace"), skipped
