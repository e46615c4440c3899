"""Says in a few words how a run's checks ended, for the status line and for the message at a stop."""

import json

from omc.core import db
from omc.core.text import one_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_LISTED = 6


def check_result(check: "dict[str, Any]", is_named: bool = True) -> str:
    """One stored `CheckReport`, as in "✗ pytest: 1 failed, 40 passed"."""
    summary = check["summary"].partition(":")[0]
    mark = "✓" if check["passed"] and not summary.startswith("fails") else "✗"  # an old failure holds no turn up
    if not is_named:
        return f"{mark} {summary}"
    name = one_line(check["command"], 32) + (f" in {one_line(check['cwd'], 24)}" if check["cwd"] else "")
    return f"{mark} {name}" if summary == "exit 0" else f"{mark} {name}: {summary}"


def latest_results(run_id: str) -> tuple[str, str]:
    """The commit that the run last checked, and its checks on one line with the failed ones first."""
    run = json.loads(db.execute("SELECT result FROM runs WHERE id = ?", run_id)[0][0])
    checks = sorted(run["checks"], key=lambda check: check["passed"])
    rest = [f"and {len(checks) - MAX_LISTED} more"] if len(checks) > MAX_LISTED else []
    return run["checked_commit"] or "", " · ".join([*map(check_result, checks[:MAX_LISTED]), *rest])
