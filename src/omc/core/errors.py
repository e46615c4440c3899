from collections.abc import Iterable, Mapping


class OmcError(Exception):
    """Something that a person can mend. The message says what happened and what to do."""

    exit_code = 1


class UsageError(OmcError):
    """Bad usage or config. Nothing was started."""

    exit_code = 2


class NotLoggedIn(OmcError):
    """An agent needs a person to log in. Nothing was started."""

    exit_code = 3


def refuse_unused(user: str, given: Mapping[str, object]) -> None:
    """Raises if any of these options, by name, has a value. `user` is what would ignore it."""
    if names := [name for name, value in given.items() if value]:
        raise UsageError(f"{user} would not use {' or '.join(names)}.")


def nearest(name: str, known: Iterable[str]) -> str | None:
    import difflib

    return next(iter(difflib.get_close_matches(name, list(known), n=1)), None)


def unknown_name(kind: str, name: str, known: Iterable[str]) -> UsageError:
    names = sorted(known)
    hint = f" Did you mean {guess}?" if (guess := nearest(name, names)) else ""
    return UsageError(f"There is no {kind} named {name!r}.{hint} Choose from: {', '.join(names)}.")
