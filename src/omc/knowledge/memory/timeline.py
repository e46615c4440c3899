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
TAGS_FROM = 500


def timeline(memory: Memory) -> str:
    """Pending work and the latest notes by title; the rest as a line for each month, and then one for all before."""
    among = memory.among(None)
    with index.fresh(memory.project) as database:
        times = [row[0] for row in database.execute(f"SELECT created FROM notes WHERE {among} ORDER BY created DESC")]
        query = f"SELECT title, type, created, tags FROM notes WHERE {among} ORDER BY created DESC LIMIT {TAGS_FROM}"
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
            if heading != (heading := _age(created)):
                lines.append(f"{heading}:")
            lines.append(f"- {'[session] ' * (kind == 'session')}{one_line(title, 70)}")
        periods = list(Counter(months[titles:]).items())
        for month, number in periods[:MAX_PERIODS]:
            tags = Counter(tag for at in range(titles, len(latest)) if months[at] == month for tag in latest[at][3])
            topics = one_line(", ".join(tag for tag, _ in tags.most_common(3)), 40)
            lines.append(f"{month}: {number} more{f' ({topics})' if topics else ''}")
        if earlier := sum(number for _, number in periods[MAX_PERIODS:]):
            lines.append(f"Earlier: {earlier} more")
        if len(text := "\n".join(lines).encode()) <= LIMIT_BYTES:
            break
    return text[:LIMIT_BYTES].decode(errors="ignore")


def _age(created: float) -> str:
    day = date.fromtimestamp(created)
    days = (date.today() - day).days
    return "Today" if days <= 0 else "Yesterday" if days == 1 else "This week" if days < 7 else f"{day:%B %Y}"
