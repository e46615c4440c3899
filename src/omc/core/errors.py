"""The errors that omc shows to the user without a traceback, each with its exit code."""

from collections.abc import Iterable, Mapping


class OmcError(Exception):
    """A problem that the user can fix. The message says what happened and what to do."""

    exit_code = 1


class UsageError(OmcError):
    """Bad usage or config. Nothing was started."""

    exit_code = 2


class NotLoggedIn(OmcError):
    """An agent needs a person to log in. Nothing was started."""

    exit_code = 3


def refuse_unused(user: str, given: Mapping[str, object]) -> None:
    """Raises UsageError if any option in `given` has a value. `user` names the command or mode that would ignore it."""
    if names := [name for name, value in given.items() if value]:
        raise UsageError(f"{user} would not use {' or '.join(names)}.")


def nearest(name: str, known: Iterable[str]) -> str | None:
    """Returns the known name that looks most like `name`, for a "Did you mean" hint."""
    import difflib

    return next(iter(difflib.get_close_matches(name, list(known), n=1)), None)


def unknown_name(kind: str, name: str, known: Iterable[str]) -> UsageError:
    """Builds the error for a name that does not exist, with a suggestion and the list of valid names."""
    names = sorted(known)
    hint = f" Did you mean {guess}?" if (guess := nearest(name, names)) else ""
    return UsageError(f"There is no {kind} named {name!r}.{hint} Choose from: {', '.join(names)}.")
