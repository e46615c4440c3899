"""omc in Gemini CLI: one extension, and no change to any file of the user's."""

import json
from importlib.metadata import version
from pathlib import Path

import tomlkit

from omc.agents.roster import Role, Roster
from omc.config.schema import Config
from omc.core.front_matter import with_front_matter
from omc.core.paths import gemini_home
from omc.hosts.dialects import GEMINI_EVENTS, in_plain_names
from omc.hosts.events import DELEGATION_ADVICE
from omc.hosts.install import common

READING_TOOLS = ["read_file", "list_directory", "glob", "grep_search"]
WEB_TOOLS = ["web_fetch", "google_web_search"]


class GeminiInstaller(common.FolderInstaller):
    host, title = "gemini", "Gemini CLI"

    def find_home(self) -> Path:
        return gemini_home()

    @property
    def folder(self) -> Path:
        return self.home / "extensions/omc"

    def folders(self, config: Config, roster: Roster) -> dict[Path, dict[str, str]]:
        program, *arguments = self.command("mcp")
        manifest = {
            "name": "omc",
            "version": version("oh-my-crew"),
            "contextFileName": "GEMINI.md",
            "mcpServers": {"omc": {"command": program, "args": arguments, "timeout": common.TOOL_SECONDS * 1000}},
        }
        hooks = {
            theirs: [common.hook_group(self.command("hook", self.host), ours, unit=1000)]
            for theirs, ours in GEMINI_EVENTS.items()
        }
        files = {
            "gemini-extension.json": json.dumps(manifest, indent=2),
            "GEMINI.md": "" if "delegation" in config.disabled_hooks else in_plain_names(DELEGATION_ADVICE),
            "hooks/hooks.json": json.dumps({"hooks": hooks}, indent=2),
            **{f"agents/omc-{role.name}.md": _agent(role) for role in roster.enabled()},
            **{
                f"commands/{skill.name}.toml": tomlkit.dumps(
                    {"description": skill.description, "prompt": common.command_text(skill, "{{args}}")}
                )
                for skill in common.portable_skills(config)
            },
        }
        return {self.folder: files}


def _agent(role: Role) -> str:
    tools = None
    if common.only_reads(role):
        tools = READING_TOOLS + WEB_TOOLS if role.web else READING_TOOLS
    fields = {"name": f"omc-{role.name}", "description": role.description or role.name, "tools": tools}
    return with_front_matter(fields, role.whole_prompt)
