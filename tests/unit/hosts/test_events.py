from omc.hosts import dialects, events
from omc.hosts.hooks import HANDLERS


def test_the_events_that_are_installed_are_those_that_have_handlers():
    assert set(events.CLAUDE_EVENTS) == set(HANDLERS)
    assert {*events.SERVER_EVENT_FIELDS, *dialects.GEMINI_EVENTS.values()} <= set(HANDLERS)
