"""Finds the MCP servers that can be used in a project: those of the settings, and those that skills declare."""

import os
import re
from dataclasses import dataclass, field

from omc.config import skill_servers
from omc.config.load import Loaded
from omc.config.section import Section
from omc.config.servers import McpServer
from omc.config.validate import validate
from omc.core.errors import UsageError
from omc.project.place import Place

VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


class SkillFields(Section):
    mcp: dict[str, McpServer]


@dataclass
class Catalog:
    servers: dict[str, McpServer] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def get(self, name: str) -> McpServer:
        if name not in self.servers:
            known = f"Choose from: {', '.join(self.servers)}." if self.servers else "No skill brings one."
            raise UsageError(" ".join([f"There is no MCP server named {name!r}.", known, *self.warnings]))
        return self.servers[name]


def catalog(place: Place, loaded: Loaded) -> Catalog:
    """Collects the servers. A project's skills win over the user's, and both over the settings."""
    found = Catalog(dict(loaded.config.mcp_servers), dict.fromkeys(loaded.config.mcp_servers, "settings"))
    found.warnings += [line for line in loaded.warnings if "mcpServers" in line]
    own = skill_servers.user_skills()
    for file in dict.fromkeys([*own, *skill_servers.project_skills(place)]):
        skill = file.parent.name if file.name == "SKILL.md" else file.stem
        try:
            if skill in loaded.config.disabled_skills or not (declared := skill_servers.declared(file)):
                continue
            servers = validate(SkillFields, {"mcp": declared}, str(file)).mcp
        except UsageError as error:
            found.warnings.append(str(error))
            continue
        if file in own or loaded.trusted:
            found.servers |= servers
            found.sources |= dict.fromkeys(servers, f"skill {skill}")
        else:
            found.warnings.append(f"{file}: {', '.join(servers)} ignored until the user runs `omc trust`.")
    return found


def expanded(text: str) -> str:
    """Replaces ${NAME} and ${NAME:-default} with values from the environment."""

    def value(match: re.Match[str]) -> str:
        if (found := os.environ.get(match[1]) or match[2]) is None:
            raise UsageError(f"The server needs the variable {match[1]}, which is not set.")
        return found

    return VARIABLE.sub(value, text)
