"""Past conversations: search, read, rename, remove and restore."""

from dataclasses import replace
from urllib.parse import urlencode

from omc.core.errors import OmcError, UsageError
from omc.core.text import count, one_line
from omc.knowledge import trash
from omc.knowledge.history import conversations
from omc.web import background, drafting
from omc.web.routes import PAGE_SIZE, ActionResult, Page, PageRequest, action, page

VIEWS = ("mine", "workers", "unanswered")
MESSAGES_IN_A_PAGE = 100


@page("/conversations")
def listing(request: PageRequest) -> Page:
    view = request.choice("view", VIEWS)
    offset = request.number("page") * PAGE_SIZE
    if query := request["q"].strip():
        found = background.latest_result(conversations.search, query, request.project, 0, PAGE_SIZE + 1, "", offset)
    else:
        scope = (request.project, 0, PAGE_SIZE + 1, view == "workers", offset, view == "unanswered")
        found = background.latest_result(conversations.listing, *scope)
    context = {"found": found, "view": view, "is_search": bool(query), "removed": trash.contents("conversation")}
    return Page("conversations", context, 0.3 if found is None else 3)


@page("/conversations/titles")
def titles(request: PageRequest) -> Page:
    chosen = background.latest_result(conversations.named, *request.all("id"))
    return Page("titles", {"chosen": chosen, "models": drafting.models(request.place)}, 0.3 if chosen is None else 3)


@page("/conversations/read/{id}")
def read(request: PageRequest) -> Page:
    offset = request.number("page") * MESSAGES_IN_A_PAGE
    tools = bool(request["tools"])
    selection = (offset, MESSAGES_IN_A_PAGE, tools, request["agent"], request.number("at"))
    said = background.latest_result(conversations.read, request["id"], *selection)
    about = said and background.latest_result(conversations.info, said["id"], True)
    context = {"said": said, "about": about, "size": MESSAGES_IN_A_PAGE}
    return Page("conversation", context, 3 if about else 0.3)


@action("/conversations/suggest")
def suggest(request: PageRequest) -> ActionResult:
    summaries = {f"title-{name}": conversations.summary(conversations.info(name)) for name in _chosen(request)}
    done = drafting.draft(request, drafting.TITLE, summaries)
    return replace(done, fill={name: one_line(text).strip("\"'#* ") for name, text in done.fill.items()})


@action("/conversations/rename")
def rename(request: PageRequest) -> ActionResult:
    changed = [name for name in _chosen(request) if request[f"title-{name}"] != request[f"was-{name}"]]
    for name in changed:
        conversations.rename(name, request[f"title-{name}"])
    return ActionResult(f"Renamed {count(len(changed), 'conversation')}.", go="/conversations")


@action("/conversations/remove")
def remove(request: PageRequest) -> ActionResult:
    batches, refusals = [], []
    for name in _chosen(request):
        try:
            batches.append(conversations.remove(name))
        except OmcError as error:
            refusals.append(error)
    if not batches:
        raise refusals[0]
    kept = f" Kept {len(refusals)}: {refusals[0]}" if refusals else ""
    undo = f"/conversations/restore?{urlencode({'batch': batches}, doseq=True)}"
    go = "/conversations" if request["leave"] else ""
    return ActionResult(f"Removed {count(len(batches), 'conversation')}.{kept}", go, undo)


@action("/conversations/restore")
def restore(request: PageRequest) -> ActionResult:
    restored = [conversations.restore(batch) for batch in request.all("batch")]
    return ActionResult(f"Restored {count(len(restored), 'conversation')}.")


def _chosen(request: PageRequest) -> list[str]:
    if not 0 < len(names := request.all("id")) <= PAGE_SIZE:
        raise UsageError(f"Tick at least one conversation, and at most {PAGE_SIZE}.")
    return names
