"""`omc usage`: shows tokens and costs as charts."""

from pathlib import Path
from typing import Any

import click

from omc.cli.knowledge_options import since_option
from omc.cli.printing import json_option, print_json, print_table, say
from omc.core.text import count, some
from omc.knowledge import dates
from omc.knowledge.history.usage import COUNTS, GROUPS, cost_text, report, routing_text, short, spent_text, tokens_of
from omc.runs.model_record import by_model

BAR_WIDTH = 24
MAX_ROWS = 31


@click.command()
@click.option("--by", "groups", type=click.Choice(GROUPS), multiple=True, help="Default: day and model. Repeatable.")
@since_option
@click.option("--until", metavar="TIME", help="Leave out what came from then on.")
@click.option("--project", type=click.Path(path_type=Path), help="Only this folder's project.")
@click.option("--top-model", metavar="NAME", help="What routing is compared with (default: the Opus last used).")
@json_option
def usage(
    groups: tuple[str, ...], since: float, until: str | None, project: Path | None, top_model: str | None, as_json: bool
) -> None:
    """Show tokens and their cost at list prices, for conversations, runs and the gateway together."""
    if project:
        from omc.project.place import locate

        project = locate(project).project if project.exists() else project.resolve()
    found = report(project, since, dates.parse_since(until), top_model)
    authors = by_model(project, since, dates.parse_since(until))
    if as_json:
        return print_json(found | {"authors": authors})
    _print_authors(authors)
    if not found["totals"]["requests"]:
        filters = [flag for flag, given in {"--since": since, "--until": until, "--project": project}.items() if given]
        advice = f" Try it without {' or '.join(filters)}." if filters else ""
        return say(f"No request was found.{advice}")
    for group in groups or ("day", "model"):
        _print_chart(group, found[f"by_{group}"], show_all=bool(since or groups))
    say(f"In all: {count(found['totals']['requests'], 'request')}, {spent_text(found['totals'])} at list prices.")
    if found["unpriced_models"]:
        say(f"The cost leaves out what has no known price: {some(found['unpriced_models'])}.")
    if found["routing"]:
        say(routing_text(found["routing"]))
    return None


def _print_authors(authors: list[dict[str, Any]]) -> None:
    rows = []
    for each in authors:
        cost = "" if each["cost_per_verified"] is None else f"${each['cost_per_verified']:.2f}"
        rows.append((each["model"], str(each["runs"]), f"{each['verified']} ({each['rate']:.0%})", cost))
    if rows:
        print_table(("AUTHOR", "RUNS", "VERIFIED", "COST FOR EACH VERIFIED RUN"), rows)
        say("")


def _print_chart(group: str, totals: list[dict[str, Any]], show_all: bool) -> None:
    if not totals:
        return say(f"No request belongs to a {group}.\n")
    shown = totals
    if not show_all:
        shown = totals[-MAX_ROWS:] if group == "day" else totals[:MAX_ROWS]
    by_cost = all(each["cost_usd"] is not None for each in shown)
    sizes = [each["cost_usd"] if by_cost else tokens_of(each) for each in shown]
    bars = ["█" * round(BAR_WIDTH * size / (max(sizes) or 1)) or "▏" for size in sizes]
    rows = [
        (each[group] or "(none)", *(short(each[name]) for name in COUNTS[:4]), cost_text(each), bar)
        for each, bar in zip(shown, bars, strict=True)
    ]
    print_table((group.upper(), "INPUT", "OUTPUT", "CACHE READ", "WRITE", "COST", "" if by_cost else "TOKENS"), rows)
    return say(f"and {len(totals) - len(shown)} more; --by {group} shows all\n" if shown != totals else "")
