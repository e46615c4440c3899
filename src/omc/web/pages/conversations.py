"""Past conversations: search, read, rename, remove and restore."""

from dataclasses import replace
from urllib.parse import urlencode

from omc.core.errors import OmcError, UsageError
from omc.core.text import count, one_line
from omc.knowledge import trash
from omc.knowledge.history import conversations
from omc.web import drafting, latest
from omc.web.routes import PAGE_SIZE, Done, Page, Visit, action, page

VIEWS = ("mine", "workers", "unanswered")
MESSAGES_IN_A_PAGE = 100


@page("/conversations")
def listing(visit: Visit) -> Page:
    view, offset = visit.choice("view", VIEWS), visit.number("page") * PAGE_SIZE
    if query := visit["q"].strip():
        found = latest.result_of(conversations.search, query, visit.project, 0, PAGE_SIZE)
    else:
        scope = (visit.project, 0, PAGE_SIZE + 1, view == "workers", offset, view == "unanswered")
        found = latest.result_of(conversations.listing, *scope)
    context = {"found": found, "view": view, "is_search": bool(query), "removed": trash.contents("conversation")}
    return Page("conversations", context, 0.3 if found is None else 3)


@page("/conversations/titles")
def titles(visit: Visit) -> Page:
    chosen = latest.result_of(conversations.named, *visit.all("id"))
    return Page("titles", {"chosen": chosen, "models": drafting.models(visit.place)}, 0.3 if chosen is None else 3)


@page("/conversations/read/{id}")
def read(visit: Visit) -> Page:
    offset, tools = visit.number("page") * MESSAGES_IN_A_PAGE, bool(visit["tools"])
    place = (offset, MESSAGES_IN_A_PAGE, tools, visit["agent"], visit.number("at"))
    said = latest.result_of(conversations.read, visit["id"], *place)
    about = said and latest.result_of(conversations.info, said["id"], True)
    context = {"said": said, "about": about, "size": MESSAGES_IN_A_PAGE}
    return Page("conversation", context, 3 if about else 0.3)


@action("/conversations/suggest")
def suggest(visit: Visit) -> Done:
    summaries = {f"title-{name}": conversations.summary(conversations.info(name)) for name in _chosen(visit)}
    done = drafting.draft(visit, drafting.TITLE, summaries)
    return replace(done, fill={name: one_line(text).strip("\"'#* ") for name, text in done.fill.items()})


@action("/conversations/rename")
def rename(visit: Visit) -> Done:
    changed = [name for name in _chosen(visit) if visit[f"title-{name}"] != visit[f"was-{name}"]]
    for name in changed:
        conversations.rename(name, visit[f"title-{name}"])
    return Done(f"Renamed {count(len(changed), 'conversation')}.", go="/conversations")


@action("/conversations/remove")
def remove(visit: Visit) -> Done:
    batches, refusals = [], []
    for name in _chosen(visit):
        try:
            batches.append(conversations.remove(name))
        except OmcError as error:
            refusals.append(error)
    if not batches:
        raise refusals[0]
    kept = f" Kept {len(refusals)}: {refusals[0]}" if refusals else ""
    undo = f"/conversations/restore?{urlencode({'batch': batches}, doseq=True)}"
    return Done(f"Removed {count(len(batches), 'conversation')}.{kept}", "/conversations" * bool(visit["leave"]), undo)


@action("/conversations/restore")
def restore(visit: Visit) -> Done:
    restored = [conversations.restore(batch) for batch in visit.all("batch")]
    return Done(f"Restored {count(len(restored), 'conversation')}.")


def _chosen(visit: Visit) -> list[str]:
    if not 0 < len(names := visit.all("id")) <= PAGE_SIZE:
        raise UsageError(f"Tick at least one conversation, and at most {PAGE_SIZE}.")
    return names
