"""How often each model's work was verified in the user's own runs, and what a verified run cost."""

import time
from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from omc.core import db

# A run that was cancelled, or can still go on, says nothing about its models yet.
STEPS = """
    SELECT run_id, status, key, steps.cost_usd, unpriced,
        coalesce(json_extract(steps.result, '$.model'), json_extract(steps.result, '$.worker')) AS model
    FROM runs JOIN steps ON run_id = id
    WHERE status IN ('verified', 'reviewed', 'unverified', 'failed') AND created BETWEEN ?1 AND ?2
        AND (?3 ISNULL OR project = ?3) AND json_extract(steps.result, '$.worker') NOTNULL
        AND coalesce(json_array_length(spec, '$.members'), 0) = 0
    ORDER BY run_id, number
"""


@dataclass
class ModelRecord:
    runs: int = 0
    """The runs in which it was an author."""
    verified: int = 0
    """Those that were verified with it as their last author."""
    cost_usd: float | None = 0.0
    """Its turns, and the plans before and the reviews after them. None if any had no known price."""

    def as_json(self, model: str) -> dict[str, object]:
        per_run = round(self.cost_usd / self.verified, 6) if self.cost_usd is not None and self.verified else None
        rate = round(self.verified / self.runs, 3)
        return {
            "model": model,
            "runs": self.runs,
            "verified": self.verified,
            "rate": rate,
            "cost_per_verified": per_run,
        }


def by_model(project: Path | None, since: float, until: float) -> list[dict[str, object]]:
    """The record of each model, the most used first. Only runs with one author at a time can be laid to a model."""
    records: dict[str, ModelRecord] = defaultdict(ModelRecord)
    rows = db.execute(STEPS, since, until or time.time(), project and str(project))
    for _, of_run in groupby(rows, lambda row: row["run_id"]):
        steps = list(of_run)
        authors = [step["model"] for step in steps if step["key"].startswith("author-")]
        if not authors:
            continue
        model = authors[0]
        for step in steps:
            model = step["model"] if step["key"].startswith("author-") else model
            known = records[model].cost_usd
            records[model].cost_usd = None if known is None or step["unpriced"] else known + step["cost_usd"]
        for model in set(authors):
            records[model].runs += 1
        records[authors[-1]].verified += steps[0]["status"] == "verified"
    return [record.as_json(model) for model, record in sorted(records.items(), key=lambda item: -item[1].runs)]
