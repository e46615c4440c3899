"""Lets TypeSafe's Jev service answer some yes-or-no questions that a local heuristic otherwise answers.

In `shadow` mode its answer is only logged, and in `active` mode it is used. No judgment has a say in the gate.
"""

import json
import os
import threading
import time
from collections.abc import Mapping
from typing import Any

from omc.core.extras import how_to_add
from omc.core.log_files import append_line
from omc.core.redact import redact_json
from omc.core.text import clip

POINTS = {
    "skill-trigger": "Does this skill apply to the task?",
    "note-relevance": "Would this note help someone who does the task?",
    "near-duplicate": "Does this note say much the same as the new one?",
}
MODES = ("off", "shadow", "active")
DEFAULT_TIMEOUT_MS = 2000


def mode_of(point: str) -> str:
    """The mode for one of POINTS, from OMC_JEV, as in `all:shadow,skill-trigger:active`. Its own entry beats `all`."""
    entries = (entry.strip().lower().partition(":") for entry in os.environ.get("OMC_JEV", "").split(","))
    modes = {name: mode or "shadow" for name, _, mode in entries}
    if "off" in modes or not os.environ.get("TYPESAFE_API_KEY"):
        return "off"
    bare_mode = modes.get("shadow") or ("active" if "active" in modes else "off")  # as in OMC_JEV=shadow
    mode = modes.get(point) or modes.get("all") or bare_mode
    return mode if mode in MODES else "off"


def judge(point: str, subject: str, candidates: Mapping[str, str], heuristic: Mapping[str, bool]) -> dict[str, bool]:
    """Yes or no for each candidate. On any failure, and after the time-out, the heuristic's answer stands."""
    if not candidates or (mode := mode_of(point)) == "off":
        return dict(heuristic)
    limit = os.environ.get("OMC_JEV_TIMEOUT_MS", "")
    seconds = (int(limit) if limit.isdecimal() else DEFAULT_TIMEOUT_MS) / 1000
    began = time.monotonic()
    outcome: dict[str, Any] = {}

    def ask() -> None:
        try:
            outcome["answers"] = _ask(POINTS[point], subject, list(candidates.values()), seconds)
        except ImportError:
            outcome["error"] = f"typesafe-sdk is missing. {how_to_add('judgment')}"
        except Exception as error:
            outcome["error"] = type(error).__name__

    asking = threading.Thread(target=ask, daemon=True)
    asking.start()
    asking.join(seconds)
    found = dict(outcome) or {"error": "time-out"}
    local = [heuristic[name] for name in candidates]
    _log({"point": point, "mode": mode, "heuristic": local, **found, "seconds": round(time.monotonic() - began, 3)})
    return dict(zip(candidates, found.get("answers", local) if mode == "active" else local, strict=True))


def _ask(question: str, subject: str, candidates: list[str], seconds: float) -> list[bool]:
    from typesafe_sdk import Noul, RetryPolicy, TypeSafeClient

    subject, *candidates = redact_json([subject, *candidates])
    questions = {f"q{n}": Noul(instructions=f"{question}\n\n{clip(text, 600)}") for n, text in enumerate(candidates)}
    with TypeSafeClient(timeout=seconds, retry=RetryPolicy(max_retries=0)) as client:
        answers = client.system_one(clip(subject, 4000), questions).nouls
    return [answers[name].noul >= 0.5 for name in questions]


def _log(entry: Mapping[str, object]) -> None:
    append_line("judgments.jsonl", json.dumps({"time": round(time.time()), **entry}))
