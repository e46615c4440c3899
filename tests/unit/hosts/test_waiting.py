from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from omc.hosts.reset_times import reset_time
from omc.hosts.waiting import Limited

BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("You've hit your limit · resets 3pm (Europe/Berlin)", datetime(2030, 12, 30, 15, tzinfo=BERLIN)),
        ("limit reached, resets at 12:30am (Europe/Berlin)", datetime(2030, 12, 31, 0, 30, tzinfo=BERLIN)),
        ("resets Jan 2, 9am (Europe/Berlin)", datetime(2031, 1, 2, 9, tzinfo=BERLIN)),
        ("resets Dec 31, 9am (Europe/Berlin)", datetime(2030, 12, 31, 9, tzinfo=BERLIN)),
        ("resets 12:58pm (Europe/Berlin)", datetime(2030, 12, 30, 12, 58, tzinfo=BERLIN)),
        ("resets Mon 12:00am (Europe/Berlin)", datetime(2031, 1, 6, tzinfo=BERLIN)),
        ("resets Mon 3pm (Europe/Berlin)", datetime(2030, 12, 30, 15, tzinfo=BERLIN)),
        ("resets Thursday at 9:30 AM (Europe/Berlin)", datetime(2031, 1, 2, 9, 30, tzinfo=BERLIN)),
        ("resets Thu, Jan 2, 9am (Europe/Berlin)", datetime(2031, 1, 2, 9, tzinfo=BERLIN)),
        ("resets Jan 2, 2032 at 9am (Europe/Berlin)", datetime(2032, 1, 2, 9, tzinfo=BERLIN)),
        ("resets Apr 2, 9am (Europe/Berlin)", datetime(2031, 4, 2, 9, tzinfo=BERLIN)),
        ("Resets at 2pm (Europe/Berlin)", datetime(2030, 12, 30, 14, tzinfo=BERLIN)),
        ("Your limit will reset at 14:30 (UTC).", datetime(2030, 12, 30, 15, 30, tzinfo=BERLIN)),
        ("resets tomorrow at 3pm (Europe/Berlin)", datetime(2030, 12, 31, 15, tzinfo=BERLIN)),
        ("resets Jan 2, 2031 at 9am", datetime(2031, 1, 2, 9)),
        ("resets in 1d 2h 5m", datetime(2030, 12, 31, 15, 5, tzinfo=BERLIN)),
        ("resets 25:00", None),
        ("resets 3pm (Nowhere/Land)", None),
        ("API Error: Request rejected (429)", None),
    ],
)
def test_reset_time(message, expected):
    assert reset_time(message, datetime(2030, 12, 30, 13, tzinfo=BERLIN)) == (expected and expected.timestamp())


def test_a_stated_reset_is_given_a_minute_more():
    where = {"conversation": "one", "cwd": "/", "host_pid": 1, "host_started": 0, "socket": "", "pane": ""}
    stated, guessed = (Limited(resets_at=1000, is_stated=is_stated, **where) for is_stated in (True, False))
    assert (stated.is_due(1059), stated.is_due(1060), guessed.is_due(1000)) == (False, True, True)
