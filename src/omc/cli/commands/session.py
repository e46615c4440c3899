"""`omc session`: lists, shows, searches, renames and removes past conversations."""

from pathlib import Path

import click

from omc.cli import knowledge_options
from omc.cli.knowledge_options import limit_option, print_one, print_rows, since_option, when
from omc.cli.printing import json_option, print_json, print_table, say
from omc.core.text import count, some
from omc.knowledge.history import conversations
from omc.knowledge.history.conversations import short_id
from omc.knowledge.history.friction import ADVICE
from omc.knowledge.history.friction import report as friction_report
from omc.knowledge.history.usage import spent_text
from omc.project.place import locate

project_option = click.option(
    "--all",
    "project",
    is_flag=True,
    callback=lambda _context, _option, everywhere: None if everywhere else locate().project,
    help="Of every project.",
)


@click.group()
def session() -> None:
    """Past conversations, read from your agent's own transcripts. The start of an ID is enough."""


@session.command("list")
@project_option
@since_option
@limit_option
@click.option("--workers", is_flag=True, help="Also those of omc's headless workers.")
@json_option
def listing(project: Path | None, since: float, limit: int, workers: bool, as_json: bool) -> None:
    """List this project's conversations, latest first."""
    found = conversations.listing(project, since, limit, workers)
    rows = [
        (short_id(c["id"]), when(c["ended"]), Path(c["project"]).name, str(c["message_count"]), c["title"])
        for c in found
    ]
    print_rows(as_json, found, "ID LAST PROJECT MESSAGES TITLE", rows, _not_found("conversation", project))


@session.command()
@click.argument("name", metavar="ID")
@click.option("--messages", is_flag=True, help="Print what was said, in place of the summary.")
@click.option("--tools", is_flag=True, help="Print that, with tool calls and errors.")
@click.option("--agent", default="", metavar="ID", help="Print a subagent's messages.")
@json_option
def show(name: str, messages: bool, tools: bool, agent: str, as_json: bool) -> None:
    """Print a conversation's summary, and the timeline of its agents."""
    if messages or tools or agent:
        page = conversations.read(name, limit=-1, tools=tools, agent=agent)
        text = "\n\n".join(f"[{when(m['time'])}] {m['tool'] or m['role']}: {m['text']}" for m in page["messages"])
        return print_one(as_json, page, text)
    about = conversations.info(name)
    period = f"{when(about['started'])} to {when(about['ended'])}"
    head = f"{about['title']}\n{about['id']}, {period}, {spent_text(about['usage'])}"
    used = some(f"{tool} {number}" for tool, number in about["tools"].items())
    sections = [head, conversations.summary(about), f"Tools: {used}" if used else ""]
    print_one(as_json, about, "\n\n".join(filter(None, sections)))
    if about["agents"] and not as_json:
        say("")
        rows = [
            (
                a["started"][11:19],
                f"{a['seconds']:.0f}s",
                a["role"],
                a["id"],
                str(a["tool_calls"]),
                spent_text(a),
                a["task"],
            )
            for a in about["agents"]
        ]
        print_table(("START", "TOOK", "AGENT", "ID", "CALLS", "SPENT", "TASK"), rows)
    return None


@session.command()
@click.argument("query", nargs=-1, required=True)
@project_option
@since_option
@limit_option
@json_option
def search(query: tuple[str, ...], project: Path | None, since: float, limit: int, as_json: bool) -> None:
    """Find what was said or run, best first."""
    hits = conversations.search(" ".join(query), project, since, limit)
    lines = (
        f"{short_id(h['id'])}  {when(h['time'])}  {h['title']}\n  {h['tool'] or h['role']}: {h['text']}" for h in hits
    )
    print_one(as_json, hits, "\n\n".join(lines) or _not_found("such message", project))


@session.command()
@click.argument("name", metavar="ID")
@click.argument("title", nargs=-1)
@json_option
def rename(name: str, title: tuple[str, ...], as_json: bool) -> None:
    """Give a conversation a title of your own."""
    about = conversations.rename(name, " ".join(title))
    print_one(as_json, about, f"It is now called: {about['title']}")


@session.command()
@click.argument("name", metavar="ID")
@json_option
def remove(name: str, as_json: bool) -> None:
    """Take a conversation's transcript out of the host's folder. It can be restored."""
    knowledge_options.print_removed(as_json, "session", conversations.remove(name))


knowledge_options.add_restore(session, "conversation")


@session.group()
def friction() -> None:
    """Where conversations ran badly."""


@friction.command()
@project_option
@since_option
@limit_option
@json_option
def report(project: Path | None, since: float, limit: int, as_json: bool) -> None:
    """Count errors, denials, interruptions and context bloat. Prints no prompt and no tool output."""
    found = friction_report(project, since, limit)
    if as_json:
        return print_json(found)
    totals = found["totals"]
    if not totals["conversations"]:
        return say(_not_found("conversation", project))
    nouns = {"conversations": "conversation", "prompts": "prompt", "tool_calls": "tool call"}
    say(", ".join(count(totals[key], noun) for key, noun in nouns.items()))
    for signal, advice in found["advice"].items():
        say(f"{totals[signal]:>6}  {signal.replace('_', ' '):<15} {advice}")
    if not found["advice"]:
        return say("No friction was found.")
    columns = [*(signal for signal in ADVICE if totals[signal]), "peak_context_tokens"]
    rows = [(short_id(each["id"]), *(f"{each[name]:,}" for name in columns)) for each in found["conversations"]]
    say("")
    return print_table(["ID", *(name.replace("_", " ").upper() for name in columns)], rows)


def _not_found(what: str, project: Path | None) -> str:
    return f"No {what} was found in this project. --all looks everywhere." if project else f"No {what} was found."
