"""The table of forges, and which of them a remote's address belongs to."""

import os
import re
import shutil
from dataclasses import dataclass
from functools import cache
from urllib.parse import urlsplit

from omc.core import programs
from omc.core.record import Record
from omc.pull_requests.forges.client import ApiClient, Wait, run_program
from omc.pull_requests.forges.contract import Forge
from omc.pull_requests.forges.github import GitHub
from omc.pull_requests.forges.gitlab import GitLab

URL = re.compile(r"(?P<scheme>[\w+]+)://(?:[^/]*@)?(?P<host>\w[\w.-]*)(?::\d*)?/(?P<path>.+)")
SCP_LIKE = re.compile(r"(?:[^/@]+@)?(?P<host>\w[\w.-]*):(?!//)(?P<path>.+)")
REPOSITORY_PATH = re.compile(r"[\w.-]+(/[\w.-]+)+")
SECOND_NAMES = re.compile(r"^(?:www|ssh|altssh)\.(?=git(?:hub|lab)\.com$)")


@dataclass(frozen=True)
class ForgeKind:
    forge: type[Forge]
    public_hosts: str
    """A pattern. Any other host counts only if the user has set the program up for it."""
    host_variables: tuple[str, ...]


FORGES = {
    "gh": ForgeKind(GitHub, r"github\.(com|localhost)|.+\.ghe\.com", ("GH_HOST",)),
    "glab": ForgeKind(GitLab, r"gitlab\.com", ("GITLAB_HOST", "GITLAB_URI", "GL_HOST")),
}
"""By the program through which each is reached."""


class Address(Record):
    """A repository on a forge."""

    program: str
    host: str
    path: str

    def open(self, wait: Wait) -> Forge:
        return FORGES[self.program].forge(ApiClient(self.program, self.host, wait), self.path)


def address_of(url: str) -> Address | None:
    """Returns the repository that a remote's URL names, or None if it is on no known forge."""
    found = URL.fullmatch(url) or SCP_LIKE.fullmatch(url)
    path = found["path"].strip("/").removesuffix(".git") if found else ""
    if not (found and REPOSITORY_PATH.fullmatch(path)):
        return None
    forge = _forge_at(found["host"])
    if not forge and "ssh" in found.groupdict().get("scheme", "ssh"):
        forge = _forge_at(_behind_ssh_alias(found["host"]))
    return Address(program=forge[0], host=forge[1], path=path) if forge else None


def _forge_at(name: str) -> tuple[str, str] | None:
    """The program for a host, and the host as that program knows it."""
    host = SECOND_NAMES.sub("", name.lower())
    for program, kind in FORGES.items():
        if re.fullmatch(kind.public_hosts, host):
            return program, host
        for value in filter(None, map(os.environ.get, kind.host_variables)):
            named = urlsplit(value if "://" in value else f"//{value}")
            if named.hostname == host:
                return program, named.netloc
    return next(((program, host) for program in FORGES if _is_logged_in(program, host)), None)


@cache
def _is_logged_in(program: str, host: str) -> bool:
    """Neither command sends anything to a host that the program does not know."""
    if not shutil.which(program):
        return False
    has_user = run_program(program, "config", "get", "user", "--host", host).stdout.strip()
    return bool(has_user) or run_program(program, "auth", "status", "--hostname", host).returncode == 0


def _behind_ssh_alias(host: str) -> str:
    if not shutil.which("ssh"):
        return host
    settings = programs.run(["ssh", "-G", host], capture_output=True, text=True, errors="replace", check=False).stdout
    found = re.search(r"^hostname (\S+)", settings, re.M)
    return found[1] if found else host
