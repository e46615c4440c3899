"""oh-my-crew: coding agents as a team, whose work is checked by code. The API is loaded on first use."""

TYPE_CHECKING = False  # `typing` is too slow to import for the status line and hooks
if TYPE_CHECKING:
    from omc.api import Event, OmcError, RunResult, UsageError, apply, pr, reply, resume, run, run_async, undo, verify

__all__ = [
    "Event",
    "OmcError",
    "RunResult",
    "UsageError",
    "apply",
    "pr",
    "reply",
    "resume",
    "run",
    "run_async",
    "undo",
    "verify",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'omc' has no attribute {name!r}")
    from omc import api

    return getattr(api, name)
