"""The usage page: charts of tokens and cost."""

from collections.abc import Iterable
from datetime import date, datetime, timedelta
from heapq import nlargest
from pathlib import Path

from omc.knowledge.history import usage
from omc.knowledge.history.usage import Row
from omc.web import background
from omc.web.routes import Page, PageRequest, page

PERIODS = ("30", "7", "90", "365")
MAX_ROWS = 10


@page("/usage")
def charts(request: PageRequest) -> Page:
    days = int(request.choice("days", PERIODS))
    first = date.today() - timedelta(days - 1)
    report = background.latest_result(_report, request.project, first)
    context = {"report": report, "days": days}
    if not report:
        return Page("usage", context, 0.3)
    # A model with no price would be missing from a chart of cost.
    measure = request.choice("by", ("tokens", "cost") if report["unpriced_models"] else ("cost", "tokens"))

    def size(row: Row) -> float:
        return (row["cost_usd"] or 0) if measure == "cost" else usage.tokens_of(row)

    def sized(rows: Iterable[Row]) -> list[Row]:
        return [row | {"size": size(row)} for row in rows]

    by_day = {row["day"]: row for row in report["by_day"]}
    every_day = (str(first + timedelta(number)) for number in range(days))
    calendar = sized(by_day.get(day) or usage.total([]) | {"day": day} for day in every_day)
    whole = {group: report[f"by_{group}"] for group in ("model", "project", "role", "run")}
    groups = {name: (sized(nlargest(MAX_ROWS, rows, size)), len(rows[MAX_ROWS:])) for name, rows in whole.items()}
    return Page("usage", context | {"measure": measure, "calendar": calendar, "groups": groups})


def _report(project: Path | None, first: date) -> Row:
    return usage.report(project, datetime(first.year, first.month, first.day).timestamp())
