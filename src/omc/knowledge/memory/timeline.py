"""A table of contents for memory, small enough to give to every conversation."""

import json
import time
from collections import Counter
from datetime import date

from omc.core.text import count, one_line
from omc.knowledge.memory import index
from omc.knowledge.memory.store import Memory

LIMIT_BYTES = 1500
MAX_TITLES, MAX_PENDING, MAX_PERIODS = 12, 3, 4
TAGS_FROM = 500  # only this many of the latest notes are read for their tags


def timeline(memory: Memory) -> str:
    """Lists pending work and the latest notes by title, and counts the older ones by month.

    It lists fewer titles until the text fits in LIMIT_BYTES.
    """
    condition = memory.sql_filter(None)
    with index.up_to_date(memory.project) as database:
        times = [
            row[0] for row in database.execute(f"SELECT created FROM notes WHERE {condition} ORDER BY created DESC")
        ]
        query = (
            f"SELECT title, type, created, tags FROM notes WHERE {condition} ORDER BY created DESC LIMIT {TAGS_FROM}"
        )
        latest = [(*row[:3], json.loads(row[3])) for row in database.execute(query)]
    if not times:
        return ""
    pending = [f"- {one_line(title, 60)}" for title, _, _, tags in latest if "pending" in tags][:MAX_PENDING]
    months = [time.strftime("%B %Y", time.localtime(created)) for created in times]
    for titles in range(min(MAX_TITLES, len(times)), -1, -1):
        lines = [f"omc's memory holds {count(len(times), 'note')}. Search it with omc's `recall` tool."]
        lines += ["Pending:", *pending] if pending else []
        heading = ""
        for title, kind, created, _ in latest[:titles]:
            if _age(created) != heading:
                heading = _age(created)
                lines.append(f"{heading}:")
            lines.append(f"- {'[session] ' if kind == 'session' else ''}{one_line(title, 70)}")
        periods = list(Counter(months[titles:]).items())
        for month, number in periods[:MAX_PERIODS]:
            tags = Counter(tag for at in range(titles, len(latest)) if months[at] == month for tag in latest[at][3])
            topics = one_line(", ".join(tag for tag, _ in tags.most_common(3)), 40)
            lines.append(f"{month}: {number} more{f' ({topics})' if topics else ''}")
        if earlier := sum(number for _, number in periods[MAX_PERIODS:]):
            lines.append(f"Earlier: {earlier} more")
        text = "\n".join(lines).encode()
        if len(text) <= LIMIT_BYTES:
            break
    return text[:LIMIT_BYTES].decode(errors="ignore")


def _age(created: float) -> str:
    day = date.fromtimestamp(created)
    days = (date.today() - day).days
    if days <= 0:
        return "Today"
    if days == 1:
        return "Yesterday"
    return "This week" if days < 7 else f"{day:%B %Y}"
