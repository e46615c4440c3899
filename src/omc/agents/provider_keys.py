"""Looks up and stores the API keys of model providers, for `omc auth` and the dashboard."""

import shutil
import sys
from dataclasses import dataclass

from omc.agents.deep_models import FAMILIES, STORED_AS, recipient_of
from omc.config import keys
from omc.core import programs
from omc.core.errors import UsageError, unknown_name
from omc.gateway.control import catalog_for


@dataclass(frozen=True)
class KeyStatus:
    provider: str
    ready: bool
    """The provider has a key, or needs none."""
    key: str | None
    """Where the key comes from, never the key itself."""
    url: str
    """Empty for the provider's official address."""


def find(name: str) -> keys.Recipient:
    """The provider that a name stands for. The name may also be a model's or an alias."""
    catalog = catalog_for()
    deep_agent_families = {STORED_AS + family: family for family in FAMILIES}
    if name in deep_agent_families:
        return recipient_of(deep_agent_families[name])
    if not (target := catalog.find(name)):
        raise unknown_name("provider", name, [*catalog.providers, *deep_agent_families])
    return target.provider.recipient


def statuses(name: str | None) -> tuple[list[KeyStatus], list[str]]:
    """The status of one provider's key or of all, and a warning for each stored key that is held back."""
    if name:
        providers = [find(name)]
    else:
        providers = [provider.recipient for provider in catalog_for().providers.values()]
        providers += map(recipient_of, FAMILIES)
    found, warnings = [], []
    for provider in providers:
        source = keys.source(provider)
        url = "" if provider.address == keys.OFFICIAL else provider.address
        found.append(KeyStatus(provider.name, bool(source or not provider.variable), source, url))
        if not source and (other := keys.other_address(provider)):
            warnings.append(
                f"The stored key of {provider.name} is for {other}, so it is not sent to {provider.address}."
            )
    return found, warnings


def store(provider: keys.Recipient, key: str) -> tuple[str, bool]:
    """Stores the key. Returns where, and whether an environment variable overrides it."""
    place = keys.store(provider, key.strip())
    return place, keys.source(provider) == provider.variable


def remove(name: str) -> bool:
    """Removes a stored key, even if its provider is no longer in the settings. False if there was none."""
    return keys.remove(name) or keys.remove(find(name).name)


def run_codex_auth(name: str, verb: str) -> int:
    """Runs `codex login` or `codex logout`, and returns its exit code.

    A subscription is only for OpenAI's own program: it serves the codex worker, and never the gateway.
    """
    if name not in ("openai", "codex"):
        raise UsageError("--subscription is for openai. The other providers take an API key.")
    if not (program := shutil.which("codex")):
        raise UsageError("A subscription needs the codex CLI. Install it with `npm install -g @openai/codex`.")
    return programs.run([program, verb], stdout=sys.stderr, check=False).returncode
