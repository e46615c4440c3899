"""`omc memory`: saves, searches and tidies notes."""

import math
from typing import get_args

import click

from omc.cli import knowledge_options
from omc.cli.knowledge_options import limit_option, print_one, print_rows, since_option, yes_option
from omc.cli.printing import json_option, print_json, say, warn
from omc.core.text import count, some
from omc.knowledge.memory import tidy
from omc.knowledge.memory.store import Memory

scope_option = click.option("--scope", type=click.Choice(["project", "global", "all"]), help="Which notes.")
type_option = click.option("--type", "kind", type=click.Choice(["note", "session"]), help="Which kind.")
days_option = click.option("--days", type=click.IntRange(0, 10**5), help="Leave the summaries of this many days alone.")


@click.group()
@click.pass_context
def memory(context: click.Context) -> None:
    """Notes for later conversations and runs: markdown files in .omc/memory/ and ~/.omc/memory/."""
    context.obj = store = Memory.at()
    context.call_on_close(lambda: warn(store.warnings))


@memory.command()
@click.argument("text", nargs=-1)
@click.option("--title", default="", help="If left out, the first line.")
@click.option("--tags", "--tag", multiple=True, help="With commas between them. Repeatable.")
@click.option("--category", default="", help="Such as decision, convention or debugging.")
@click.option("--scope", type=click.Choice(["project", "global"]), help="Where to save it.")
@json_option
@click.pass_obj
def add(
    store: Memory,
    text: tuple[str, ...],
    title: str,
    tags: tuple[str, ...],
    category: str,
    scope: str | None,
    as_json: bool,
) -> None:
    """Save TEXT, or stdin, as a note."""
    saved = store.remember(knowledge_options.given_text(text), title, ",".join(tags).split(","), category, scope=scope)
    print_one(as_json, saved.about(), str(saved))


@memory.command()
@click.argument("query", nargs=-1, required=True)
@scope_option
@type_option
@click.option("-n", "--limit", type=click.IntRange(1, 1000), default=5, help="At most this many.")
@json_option
@click.pass_obj
def search(
    store: Memory, query: tuple[str, ...], scope: str | None, kind: str | None, limit: int, as_json: bool
) -> None:
    """Find notes, best first."""
    hits = store.recall(" ".join(query), limit, scope, kind)
    if not hits:
        store.warnings += store.unreadable().values()
    text = "\n\n".join(f"{hit.note.title}  ({hit.note.id})\n  {hit.snippet}" for hit in hits)
    print_one(as_json, [hit.about() for hit in hits], text or "No note matches.")


@memory.command("list")
@scope_option
@type_option
@since_option
@limit_option
@json_option
@click.pass_obj
def listing(store: Memory, scope: str | None, kind: str | None, since: float, limit: int, as_json: bool) -> None:
    """List notes, newest first."""
    notes = [note.about() for note in store.notes(scope, kind, since, limit=limit)]
    store.warnings += store.unreadable().values()
    rows = [(each["id"], each["scope"], each["created"][:10], each["title"]) for each in notes]
    if_none = "No note matches." if scope or kind or since else "There are no notes. Save one with `omc memory add`."
    print_rows(as_json, notes, "ID SCOPE DATE TITLE", rows, if_none)


@memory.command()
@click.argument("note_id", metavar="ID")
@json_option
@click.pass_obj
def show(store: Memory, note_id: str, as_json: bool) -> None:
    """Print a note."""
    note = store.get(note_id)
    print_one(as_json, note.with_content(), f"{note.title}\n{note.path}\n\n{note.content}")


@memory.command()
@click.argument("note_id", metavar="ID")
@click.pass_obj
def edit(store: Memory, note_id: str) -> None:
    """Open a note in your editor."""
    click.edit(filename=store.get(note_id).path)


@memory.command()
@click.argument("note_ids", metavar="ID...", nargs=-1, required=True)
@scope_option
@json_option
@click.pass_obj
def delete(store: Memory, note_ids: tuple[str, ...], scope: str | None, as_json: bool) -> None:
    """Remove notes. They can be restored."""
    knowledge_options.print_removed(as_json, "memory", store.forget(*note_ids, scope=scope or "all"))


@memory.command()
@click.option("--embed", is_flag=True, help="First embed every note that has no vectors yet.")
@json_option
@click.pass_obj
def status(store: Memory, embed: bool, as_json: bool) -> None:
    """Count the notes, and name files that cannot be read."""
    about = store.status(math.inf if embed else 0)
    lines = [
        f"{scope}: {count(each['notes'], 'note')} and {count(each['sessions'], 'session')} in {each['folder']}"
        for scope, each in about["scopes"].items()
    ]
    left = about.get("not_yet_embedded")
    lines.append(f"search: {about['search']}" + (f" ({left} not yet embedded; --embed does them now)" if left else ""))
    print_one(as_json, about, "\n".join(lines))
    store.warnings = about["problems"]
    if embed and left is None and not store.warnings:
        store.warnings.append("Nothing was embedded. Set memory.embedding.provider first.")


@memory.command()
@json_option
@click.pass_obj
def timeline(store: Memory, as_json: bool) -> None:
    """Print what a new conversation is told of memory."""
    from omc.knowledge.memory.timeline import timeline

    text = timeline(store)
    print_one(as_json, {"timeline": text}, text or "There are no notes.")


@memory.command()
@click.argument("run_id", metavar="[RUN]", required=False)
@yes_option
@json_option
def learn(run_id: str | None, yes: bool, as_json: bool) -> None:
    """Save what fixed RUN (default: the latest), if it failed and then passed."""
    from omc.knowledge.lessons import require_lesson
    from omc.project.place import locate
    from omc.runs import store

    run_id = store.find(locate(), run_id)
    lesson = require_lesson(run_id)
    if not as_json:
        say(f"{lesson.title}\n\n{lesson.content}\n")
    is_wanted = knowledge_options.is_confirmed("Save it?", yes, as_json)
    saved = lesson.save(Memory.at(store.spec_of(run_id).place.project)) if is_wanted else None
    print_one(as_json, vars(lesson) | {"id": saved and saved.note.id}, str(saved or ""))


def _add_tidy_command(action: tidy.Action) -> None:
    @memory.command(action, help=f"{tidy.PURPOSES[action]} Asks first, and can be undone.")
    @scope_option
    @yes_option
    @json_option
    @click.pass_obj
    def command(store: Memory, scope: str | None, yes: bool, as_json: bool, days: int | None = None) -> None:
        groups = tidy.propose(store, action, scope, days)
        if not as_json:
            say("\n".join(f"{group.title}: {some(group.ids, 30)}" for group in groups) or "There is nothing to tidy.")
        question = "Remove these?" if action == "clear" else "Merge these?"
        is_wanted = groups and knowledge_options.is_confirmed(question, yes, as_json)
        batch = tidy.carry_out(store, action, groups) if is_wanted else None
        if as_json:
            print_json({"groups": [group.about() for group in groups], "restore_id": batch})
        elif batch:
            knowledge_options.print_removed(as_json, "memory", batch)

    if action != "compact":
        days_option(command)


for _action in get_args(tidy.Action):
    _add_tidy_command(_action)
knowledge_options.add_restore(memory, "memory", lambda: Memory.at().roots())
for _alias, _name in {"remember": "add", "recall": "search", "forget": "delete", "summary": "summarize"}.items():
    memory.add_command(knowledge_options.hidden_copy(memory.commands[_name]), _alias)
