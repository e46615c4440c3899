"""omc in Codex."""

from pathlib import Path

import tomlkit

from omc.agents.roster import Role, Roster
from omc.config.schema import Config
from omc.core.paths import codex_home
from omc.hosts.install import common

WORKER_VARIABLES = [
    *("OMC_ROLE", "OMC_LEVEL", "VIRTUAL_ENV"),
    *("CODEX_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "CLAUDE_CODE_OAUTH_TOKEN"),
    *("HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"),
]


class CodexInstaller(common.FolderInstaller):
    host, title = "codex", "Codex"
    advice = "Codex runs no hook until you trust it: type /hooks there, and approve omc's four."

    def find_home(self) -> Path:
        return codex_home()

    def folders(self, config: Config, roster: Roster) -> dict[Path, dict[str, str]]:
        return {
            self.home / "skills/oh-my-crew": {
                f"{skill.name}/SKILL.md": common.skill_text(skill.name, skill)
                for skill in common.distinct_skills(config)
            },
            self.home / "agents/oh-my-crew": {f"{role.name}.toml": _agent(role) for role in roster.enabled()},
        }

    def edit_settings(self) -> None:
        program, *arguments = self.command("mcp")
        server = {
            "command": program,
            "args": arguments,
            "env_vars": [*common.SERVER_VARIABLES, *WORKER_VARIABLES],
        }
        self.ledger.set_table(
            self.home / "config.toml", ["mcp_servers", "omc"], server, tool_timeout_sec=common.TOOL_SECONDS
        )
        self.add_hooks()


def _agent(role: Role) -> str:
    fields = {
        "name": f"omc-{role.name}",
        "description": role.description or role.name,
        "developer_instructions": role.whole_prompt,
        **({"sandbox_mode": "read-only"} if common.only_reads(role) else {}),
    }
    return tomlkit.dumps(fields)
