from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from omc.hosts.waiting import reset_time

BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("You've hit your limit · resets 3pm (Europe/Berlin)", datetime(2030, 12, 30, 15, tzinfo=BERLIN)),
        ("limit reached, resets at 12:30am (Europe/Berlin)", datetime(2030, 12, 31, 0, 30, tzinfo=BERLIN)),
        ("resets Jan 2, 9am (Europe/Berlin)", datetime(2031, 1, 2, 9, tzinfo=BERLIN)),
        ("resets Dec 31, 9am (Europe/Berlin)", datetime(2030, 12, 31, 9, tzinfo=BERLIN)),
        ("resets 12:58pm (Europe/Berlin)", datetime(2030, 12, 30, 12, 58, tzinfo=BERLIN)),
        ("resets 3pm (Nowhere/Land)", None),
        ("API Error: Request rejected (429)", None),
    ],
)
def test_reset_time(message, expected):
    assert reset_time(message, datetime(2030, 12, 30, 13, tzinfo=BERLIN)) == (expected and expected.timestamp())
