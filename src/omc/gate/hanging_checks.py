"""Stops a check that seems to hang long before `checkTimeout`, so that the author hears of it sooner.

That is a guess, and so never the last word: files that come a second time get the whole time.
"""

import math
from collections.abc import Sequence

from omc.gate.assess import Assessment
from omc.gate.checklist import Checklist
from omc.toolchains.model import CheckResult

SHARE_OF_TIMEOUT = 1 / 10
TIMES_THE_START = 10


def silence_limit(checklist: Checklist, check_timeout: float) -> float | None:
    """The seconds for which a check may print nothing. None if the start does not show how long the checks take."""
    starts = [checklist.starts.get(check) for check in checklist.checks]
    # A check that failed before it ran a test may have skipped most of its work.
    seconds = [start.seconds for start in starts if start and (not start.exit_code or _ran_tests(start))]
    if not seconds or len(seconds) < len(starts):
        return None
    return math.ceil(max(check_timeout * SHARE_OF_TIMEOUT, max(seconds) * TIMES_THE_START))


def any_was_stopped_early(assessments: Sequence[Assessment]) -> bool:
    return any(each.result.silent_seconds for each in assessments)


def _ran_tests(result: CheckResult) -> bool:
    return bool(result.counts and result.counts.ran and not result.counts.unloadable)
