"""The debug log on stderr, which `omc -v` or OMC_DEBUG switches on. Hooks import this, so it imports little."""

import os
import sys
import time

VARIABLE = "OMC_DEBUG"


def is_on() -> bool:
    return os.environ.get(VARIABLE, "") not in ("", "0")


def log(topic: str, text: str, since: float | None = None) -> None:
    """One masked line. `since` is the `time.monotonic()` at which the thing began, and adds how long it took."""
    if not is_on():
        return
    from omc.core.redact import redact
    from omc.core.text import one_line

    now = time.time()
    clock = f"{time.strftime('%H:%M:%S', time.localtime(now))}.{int(now % 1 * 1000):03}"
    took = "" if since is None else f" ({(time.monotonic() - since) * 1000:.0f} ms)"
    sys.stderr.write(f"{clock} {topic}: {one_line(redact(text), 1000)}{took}\n")
