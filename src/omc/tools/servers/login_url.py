"""Finds the address at which to log in to a remote MCP server."""

from omc.config.load import load
from omc.core.errors import UsageError
from omc.project.place import Place
from omc.tools.servers import oauth
from omc.tools.servers.catalog import catalog, expanded


def login_url(place: Place, name: str) -> str:
    """The server's URL from the skills and settings, or else from an earlier login."""
    known = catalog(place, load(place))
    earlier = oauth.logins().get(name)
    url = earlier.url if earlier and name not in known.servers else expanded(known.get(name).url or "")
    if not url:
        raise UsageError(f"{name} is a program on this machine, and has no login.")
    return url
