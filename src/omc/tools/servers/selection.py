"""Chooses among the optional MCP servers and adds or removes them, for `omc setup-mcp`."""

from collections.abc import Collection, Iterator

from omc.core.errors import UsageError, unknown_name
from omc.tools.servers import optional
from omc.tools.servers.optional import Offer


def choose(names: Collection[str], groups: Collection[str]) -> list[Offer]:
    """The servers that have one of these names or belong to one of these groups."""
    known = [offer.name for offer in optional.OFFERS]
    for name in names:
        if name not in known:
            raise unknown_name("optional server", name, known)
    return [offer for offer in optional.OFFERS if offer.name in names or offer.group in groups]


def add(chosen: list[Offer]) -> Iterator[str]:
    """Adds the chosen servers, or with none chosen all that lack no key. Yields the name of each that is new."""
    for offer in chosen:
        if offer.lacks_key:
            raise UsageError(f"{offer.name} needs the variable {offer.key}. Set it, and try again.")
    for offer in chosen or optional.OFFERS:
        if not offer.lacks_key and optional.add(offer):
            yield offer.name


def remove(chosen: list[Offer]) -> Iterator[tuple[str, bool]]:
    """Removes the chosen servers, or with none chosen all. Yields each name, and whether it was removed."""
    for offer in chosen or optional.OFFERS:
        yield offer.name, optional.remove(offer)
