"""The debug log on stderr, which `omc -v` or OMC_DEBUG switches on. Hooks import this, so it imports little."""

import os
import sys
import time
from _thread import get_ident

VARIABLE = "OMC_DEBUG"
MAX_LINE_LENGTH = 1000

_threads_that_are_logging: set[int] = set()


def is_on() -> bool:
    return os.environ.get(VARIABLE, "").lower() not in ("", "0", "false", "no", "off")


def switch_on() -> None:
    """Switches the log on for this process, and for the omc processes that it starts."""
    os.environ[VARIABLE] = "1"


def log(topic: str, text: str, since: float | None = None) -> None:
    """Writes one line, with secrets masked. `since` is a `time.monotonic()`, and adds the time that has passed."""
    if not is_on() or get_ident() in _threads_that_are_logging:  # whatever masking does must not be logged in turn
        return
    now = time.time()
    clock = f"{time.strftime('%H:%M:%S', time.localtime(now))}.{int(now % 1 * 1000):03}"
    took = "" if since is None else f" ({(time.monotonic() - since) * 1000:.0f} ms)"
    _threads_that_are_logging.add(get_ident())
    try:
        # One write to the current sys.stderr: the live progress display replaces it, and prints whole lines above it.
        sys.stderr.write(f"{clock} {topic}: {_masked_line(text)}{took}\n")
    except OSError:
        pass  # a closed pipe or a full disk must not stop the work that is being logged
    finally:
        _threads_that_are_logging.remove(get_ident())


def _masked_line(text: str) -> str:
    """Masks first and shortens afterwards, since a secret that is cut in two would not be recognised."""
    from omc.core.redact import redact
    from omc.core.text import clip, plain

    return " ".join(clip(redact(plain(text)), MAX_LINE_LENGTH).split())
