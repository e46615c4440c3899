"""What omc knows of an ACP agent's program: how to start it, and where its settings and login are."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from omc.config.schema import CommandWorkerSettings
from omc.models.providers import BUILT_IN
from omc.sandbox.needs import COMMON

USUAL_FOLDERS = (".{}", ".config/{}", ".local/share/{}", ".local/state/{}", ".cache/{}")
# These start an agent and are none. Their folders hold other credentials.
LAUNCHERS = (
    *("env", "sh", "bash", "zsh", "node", "npm", "npx", "pnpm", "yarn", "bun", "bunx", "deno", "python", "uv", "uvx"),
    *("pipx", "poetry", "conda", "cargo", "go", "java", "dotnet", "mise", "nix", "docker", "podman", "ssh", "gh"),
    *("aws", "gcloud", "kubectl", "git", "omc"),
)
SHARED_FOLDERS = ("config", "local", "cache", "share", "gnupg", "kube", "azure", "password")
"""A program such as local-agent must not be taken for the owner of ~/.local."""
ANTHROPIC_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL")
PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")


@dataclass(frozen=True)
class AcpProgram:
    command: Sequence[str]
    provider: str
    short_name: str
    """What its folders and variables are named after, such as `cursor` for cursor-agent. It may be empty."""
    folders: Sequence[str] | None = None
    """Where its settings and login are, if not in the usual places."""
    keys: Sequence[str] | None = None
    """The secret variables that it needs beside those of its own name. By default, the model providers' keys."""
    logins: Sequence[str] = ()
    """Its ways to authenticate that need no person. One is tried if it asks."""
    login_hint: str = ""
    prompt_meta: dict[str, bool] | None = None
    """Options of its own that go with each prompt."""
    caveat: str = ""
    """What users should know of how far it is tested."""

    @classmethod
    def from_settings(cls, worker: str, settings: CommandWorkerSettings) -> "AcpProgram":
        names = (_first_word(name) for name in (Path(settings.command[0]).name, worker))
        short_name = next((name for name in names if name not in (*LAUNCHERS, *SHARED_FOLDERS)), "")
        hint = (
            "Log in with the program itself. If its login is in a folder or a variable that the sandbox hides, "
            f"name that under workers.{worker}.folders or passEnv."
        )
        return cls(settings.command, worker, short_name, settings.folders, settings.pass_env, login_hint=hint)

    @property
    def variables(self) -> list[str]:
        """Globs for the variables that it gets although they look secret."""
        providers = [each["api_key_env"] for each in BUILT_IN.values() if "api_key_env" in each]
        keys = [*ANTHROPIC_VARIABLES, *providers] if self.keys is None else self.keys
        own = [f"{self.short_name.upper()}_*"] if self.short_name else []
        return [*own, *keys, *PROXY_VARIABLES]

    def own_folders(self, env: Mapping[str, str]) -> list[Path]:
        """Those of its folders that exist. One that holds the user's whole home folder is left out."""
        if self.folders is not None:
            found = [Path.home() / os.path.expanduser(folder) for folder in self.folders]
        elif self.short_name:
            found = [COMMON.location(usual.format(self.short_name), env) for usual in USUAL_FOLDERS]
            moved = (env.get(f"{self.short_name.upper()}_{end}", "") for end in ("HOME", "CONFIG_DIR"))
            found += map(Path, filter(os.path.isabs, moved))
        else:
            found = []
        home = Path.home().resolve()
        return [path for path in dict.fromkeys(found) if path.exists() and not home.is_relative_to(path.resolve())]


def _first_word(name: str) -> str:
    return re.split("[^a-z]", name.lower())[0]
