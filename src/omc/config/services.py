"""The settings of services, and the names of their pages."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from omc.config.section import Duration, Section, Text, without_nul

SERVICE_NAME = r"[A-Za-z][A-Za-z0-9_-]{0,39}"
OWN_PATH = r"/(?!/)[^\s\\\x00-\x1f\x7f]{0,500}"
"""A path that no browser takes for the address of another host."""
PAGE = re.compile(rf"(?:({SERVICE_NAME}):)?({OWN_PATH})")
"""A path, which may follow the name of its service, as in `api:/health`."""
PAGE_RULE = "should be a path such as /about, or one with its service such as api:/health"
READY_SECONDS = 60


def _matching(pattern: str, rule: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(rule)
        return text

    return AfterValidator(check)


def _inside_project(folder: str) -> str:
    parts = [part for part in folder.split("/") if part not in ("", ".")]
    if folder.startswith(("/", "~")) or ".." in parts:
        raise ValueError("should be a folder inside the project")
    return "/".join(parts)


OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
ServiceName = Annotated[str, _matching(SERVICE_NAME, "should be a name of letters, digits, - and _")]
VariableName = Annotated[str, _matching(r"[A-Za-z_][A-Za-z0-9_]*", "should be the name of a variable")]
OwnPath = Annotated[str, _matching(OWN_PATH, "should be a path such as / or /health")]
Pages = Annotated[list[Annotated[str, _matching(PAGE.pattern, PAGE_RULE)]], OneOrMore]


class ServiceSettings(Section):
    command: Text | None = None
    """A shell command that listens on $PORT, and stays in the foreground."""
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    """In place of a command: the port of a service that is running already."""
    cwd: Annotated[str, AfterValidator(without_nul), AfterValidator(_inside_project)] = ""
    """The folder that its commands run in, from the repository's root."""
    ready: OwnPath | None = None
    """A path that answers over HTTP once it is ready. If left out, it is ready when its port is open."""
    ready_timeout: Duration = READY_SECONDS
    """Time for it to get ready."""
    setup: Text | None = None
    """A shell command that runs each time it has got ready, such as one that creates a database's tables."""
    exports: dict[VariableName, Annotated[str, AfterValidator(without_nul)]] = {}
    """Variables for the author, the checks and all services, in which $PORT stands for its port."""
    pages: Annotated[list[OwnPath], OneOrMore] | None = None
    """The paths that omc loads before and after a change. By default /, if it has `ready` or is named web."""


def variable_prefix(service: str) -> str:
    """How the names of the variables with a service's address begin."""
    return f"OMC_SERVICE_{service.upper().replace('-', '_')}"
