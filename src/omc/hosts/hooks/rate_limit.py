"""Records where a rate-limited conversation is and when its limit resets, for `omc wait`."""

import os
import time

from omc.hosts.hooks.event import Answer, Event
from omc.hosts.marks import RATE_LIMIT


def record(event: Event, _: Answer) -> None:
    if event.text("error") != "rate_limit":
        return
    from datetime import datetime

    import psutil

    from omc.hosts.hooks.loop import host_pid
    from omc.hosts.reset_times import reset_time
    from omc.hosts.waiting import Limited

    host = psutil.Process(host_pid())
    stated = reset_time(event.text("last_assistant_message"), datetime.now().astimezone())
    limited = Limited(
        conversation=event.conversation,
        cwd=event.cwd,
        resets_at=stated or time.time() + event.settings["fallbackCooldown"],
        is_stated=stated is not None,
        host_pid=host.pid,
        host_started=host.create_time(),
        socket=os.environ.get("TMUX", "").partition(",")[0],
        pane=os.environ.get("TMUX_PANE", ""),
    )
    event.marks.set(RATE_LIMIT, limited.to_json())


def forget(event: Event, _: Answer) -> None:
    event.marks.set(RATE_LIMIT, "")
