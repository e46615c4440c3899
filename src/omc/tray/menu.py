"""Builds the tray's menu as plain values, which can be compared to tell whether it has changed."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import groupby

from omc.core.errors import OmcError
from omc.core.text import count, one_line
from omc.engine.result import RunResult
from omc.gateway import control
from omc.knowledge.history import conversations
from omc.models import CLAUDE
from omc.runs import actions, detached, queries, store
from omc.runs.request import ResumeRequest

MAX_OF_A_KIND = 8
CACHE_SECONDS = 30
WIDTH = 70


@dataclass(frozen=True)
class Entry:
    """One menu item. With neither an action nor a submenu, it is only a label."""

    label: str
    action: Callable[[], object] | None = field(default=None, compare=False)
    submenu: tuple["Entry", ...] = ()
    is_chosen: bool | None = None


@dataclass(frozen=True)
class Menu:
    """The numbers of runs that need the user and that are running, and the menu's items in sections."""

    waiting: int
    running: int
    sections: tuple[tuple[Entry, ...], ...]

    @property
    def summary(self) -> str:
        waiting = f"{count(self.waiting, 'run')} {'needs' if self.waiting == 1 else 'need'} you"
        parts = [waiting] if self.waiting else []
        if self.running:
            parts.append(f"{self.running} running")
        return f"omc: {', '.join(parts) or 'nothing is running'}"


def current_menu(open_page: Callable[[str], None]) -> Menu:
    runs = queries.open_runs(None)
    groups = {"Needs you": runs.waiting, "Running": runs.working, "Ready to apply": queries.ready_to_apply(None)}
    sections = {heading: _runs(each, open_page) for heading, each in groups.items()}
    sections["Conversations"] = list(_conversations()) or [Entry("Start one with omc cc to switch its model here")]
    shown = tuple((Entry(heading), *entries) for heading, entries in sections.items() if entries)
    return Menu(len(runs.waiting), len(runs.working), shown)


def _runs(runs: list[RunResult], open_page: Callable[[str], None]) -> list[Entry]:
    entries = [_run(run, open_page) for run in runs[:MAX_OF_A_KIND]]
    if len(runs) > MAX_OF_A_KIND:
        entries.append(Entry(f"and {len(runs) - MAX_OF_A_KIND} more", partial(open_page, "")))
    return entries


def _run(run: RunResult, open_page: Callable[[str], None]) -> Entry:
    doing = f"{run.stage or run.workflow}, round {run.iterations or 1}" if run.status == "running" else run.reason
    submenu = [Entry(one_line(doing or run.status, WIDTH)), Entry("Open", partial(open_page, f"runs/{run.id}"))]
    if run.status != "blocked" and store.can_be_resumed(run):
        submenu.append(Entry("Resume", partial(detached.resume, ResumeRequest(run_id=run.id))))
    if run.status in actions.UNFINISHED:
        submenu.append(Entry("Cancel", partial(actions.cancel, run.id)))
    elif run.is_approved:
        submenu.append(Entry("Apply", partial(actions.apply, run.id)))
    if run.status != "running":
        submenu.append(Entry("Dismiss", partial(queries.dismiss, run.id)))
    label = f"{one_line(os.path.basename(run.workspace), 20)}: {one_line(run.goal, 40)} ({run.status})"
    return Entry(label, submenu=tuple(submenu))


def _conversations() -> Iterator[Entry]:
    period = int(time.time() // CACHE_SECONDS)
    for proxy in control.proxies():
        scopes = [(each.id, _title(each.id, period), each.route) for each in reversed(proxy.conversations)]
        for scope, title, route in scopes or [(proxy.id, "new", proxy.route)]:
            label = f"{one_line(os.path.basename(proxy.project), 20)}: {title} ({route})"
            yield Entry(label, submenu=_switch(scope, proxy, route, period))


def _switch(scope: str, proxy: control.Proxy, route: str, period: int) -> tuple[Entry, ...]:
    """The submenu that switches a conversation's model."""

    def choice(label: str, model: str) -> Entry:
        return Entry(
            label,
            lambda: control.switch(scope, model, control.catalog_for(proxy.project), proxy.id),
            is_chosen=model == route,
        )

    try:
        models = _models(proxy.project, period)
    except OmcError as error:
        return (Entry(one_line(str(error), WIDTH)),)
    providers = [
        Entry(provider, submenu=tuple(choice(name.partition("/")[2], name) for name in names))
        for provider, names in groupby(models, lambda name: name.partition("/")[0])
    ]
    return (choice("Claude", CLAUDE), *(providers or [Entry("Add a key with omc auth login")]))


@lru_cache
def _models(project: str, _period: int) -> list[str]:
    """The usable models. `_period` changes every CACHE_SECONDS, which expires the cache."""
    return list(control.choices(control.catalog_for(project)))


@lru_cache
def _title(conversation: str, _period: int) -> str:
    with suppress(OmcError):
        return one_line(conversations.info(conversation, only_this=True)["title"], 40)
    return conversation[:8]
