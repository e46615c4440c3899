"""Picks the logins of a .netrc that installs need. The same file often holds those for deploying or for mail."""

import netrc
import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from omc.sandbox.home import real, text_of
from omc.sandbox.request import Request

NAME = ".netrc"
HOST = re.compile(r"[\w*.-]+")
# Nearly every manifest links to one of these, so there a mention counts only if something is fetched from it.
FORGES = ("github.com", "gitlab.com", "bitbucket.org", "codeberg.org")
FETCHES = re.compile(r"""git\+https|\bgit["']?\s*[=:]|\bremote:|/api/v4/|/archive/|/releases/download/""")
OWN_ADDRESS = re.compile(r"""\W*(repository|url)":""")

Login = tuple[str, str | None, str | None]


def is_allowed_whole(request: Request) -> bool:
    """Whether `allowRead` names the file."""
    allowed = (request.workspace / os.path.expanduser(path) for path in request.settings.allow_read)
    return real(request.location(NAME)) in map(real, allowed)


def for_registries(request: Request) -> str:
    """The user's .netrc, with only the hosts that their registry settings or the project's dependencies name."""
    return "".join(_as_line(machine, login) for machine, login in _needed(_logins(request), request).items())


def withholds_some(request: Request) -> bool:
    logins = {} if is_allowed_whole(request) else _logins(request)
    return len(_needed(logins, request)) < len(logins)


def _logins(request: Request) -> dict[str, Login]:
    try:
        return dict(netrc.netrc(request.location(NAME)).hosts)
    except (OSError, ValueError, netrc.NetrcParseError):
        return {}


def _needed(logins: dict[str, Login], request: Request) -> dict[str, Login]:
    hosts = {machine: machine.partition(":")[0].lower() for machine in logins if machine != "default"}
    if not hosts:
        return {}
    named = _hosts_in(_registry_settings(request))
    for line in request.search_dependencies(tuple(hosts.values())):
        is_fetched = FETCHES.search(line) and not OWN_ADDRESS.match(line)
        named |= {host for host in _hosts_in([line]) if is_fetched or host not in FORGES}
    patterns = [name for name in named if name.startswith("*.")]  # as in GOPRIVATE
    return {
        machine: logins[machine]
        for machine, host in hosts.items()
        if host in named or any(fnmatchcase(host, pattern) for pattern in patterns)
    }


def _registry_settings(request: Request) -> list[str]:
    needs = request.needs
    variables = [value for name, value in request.env.items() if needs.is_registry_variable(name)]
    files = [text_of(request.location(name)) for name in needs.registry_files if name != NAME]
    return [*variables, *files, request.project_registry_settings]


def _hosts_in(texts: Iterable[str]) -> set[str]:
    return {word for text in texts for word in HOST.findall(text.lower())}


def _as_line(machine: str, login: Login) -> str:
    fields = zip(("machine", "login", "account", "password"), (machine, *login), strict=True)
    return " ".join(f"{key} {_quoted(value)}" for key, value in fields if value) + "\n"


def _quoted(value: str) -> str:
    """In quotes only if it has to be, since older programs do not read them."""
    if not re.search(r"""[\s"\\]""", value):
        return value
    escaped = value.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'
