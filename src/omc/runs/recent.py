"""Lists recent runs for shell completion, which cannot wait for the run store's imports."""

import json
from pathlib import Path

from omc.core import db


def starting_with(project: Path, prefix: str, limit: int) -> list[tuple[str, str]]:
    """The project's latest runs whose id starts with `prefix`: each id, with the run's status and goal."""
    query = "SELECT id, result FROM runs WHERE project = ? AND instr(id, ?) = 1 ORDER BY created DESC LIMIT ?"
    rows = db.execute(query, str(project), prefix, limit)
    return [(run_id, "{status}: {goal}".format_map(json.loads(result))) for run_id, result in rows]
