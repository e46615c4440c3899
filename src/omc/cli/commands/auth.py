"""The providers' keys."""

import shutil
import subprocess
import sys

import click

from omc.agents.deep_models import FAMILIES, STORED_AS, recipient_of
from omc.cli.printing import json_option, print_json, print_table, say, warn
from omc.config import keys
from omc.core.errors import UsageError, unknown_name
from omc.core.files import USER_FILE_LIMIT, decode_user_text
from omc.gateway.control import catalog_for

subscription_option = click.option("--subscription", is_flag=True, help="For openai: the codex CLI's own login.")


@click.group()
def auth() -> None:
    """Store the providers' API keys, in the system keyring or else in a file that only you can read."""


@auth.command()
@click.argument("name", metavar="PROVIDER")
@click.option("--browser", is_flag=True, help="For openrouter: get a key by logging in. The default in a terminal.")
@click.option("--key", "by_key", is_flag=True, help="For openrouter: type a key that you have.")
@subscription_option
@json_option
def login(name: str, browser: bool, by_key: bool, subscription: bool, as_json: bool) -> None:
    """Ask for a provider's key, or read it from stdin."""
    if subscription or name == "codex":
        _codex(name, "login")
    provider = _recipient(name)
    if browser and provider.name != "openrouter":
        raise UsageError("Only openrouter has a login in the browser. The others take an API key.")
    if browser or (provider.name == "openrouter" and sys.stdin.isatty() and not by_key):
        import asyncio

        from omc.gateway.login import openrouter_key

        key = asyncio.run(openrouter_key(catalog_for().providers[provider.name], _show))
    elif sys.stdin.isatty():
        key = click.prompt(f"API key of {provider.name}, for {provider.address}", hide_input=True, err=True)
    else:
        key = decode_user_text(sys.stdin.buffer.read(USER_FILE_LIMIT + 1), "The key")
    if not key.strip():
        raise UsageError(f"No key was given. Type the API key of {provider.name} in a terminal, or pipe it to stdin.")
    place = keys.store(provider, key.strip())
    if keys.source(provider) == provider.variable:
        warn([f"{provider.variable} is set, and comes before the stored key."])
    if as_json:
        print_json({"provider": provider.name, "stored_in": place})
    else:
        say(f"Stored the key in {place}. It is sent only to {provider.address}.")


@auth.command("list")
@click.argument("name", metavar="[PROVIDER|MODEL]", required=False)
@json_option
def listing(name: str | None, as_json: bool) -> None:
    """Say where each provider's key comes from, or that of one provider or model. No key is shown."""
    known = [*(provider.recipient for provider in catalog_for().providers.values()), *map(recipient_of, FAMILIES)]
    rows = []
    for each in [_recipient(name)] if name else known:
        key, url = keys.source(each), "" if each.address == keys.OFFICIAL else each.address
        rows.append({"provider": each.name, "ready": bool(key or not each.variable), "key": key, "url": url})
        if not key and (other := keys.other_address(each)):
            warn([f"The stored key of {each.name} is for {other}, so it is not sent to {each.address}."])
    cells = [(str(r["provider"]), str(r["key"] or ("not needed" if r["ready"] else "-")), str(r["url"])) for r in rows]
    print_json(rows) if as_json else print_table(("Provider", "Key", "Address"), cells)


@auth.command()
@click.argument("name", metavar="PROVIDER")
@subscription_option
@json_option
def logout(name: str, subscription: bool, as_json: bool) -> None:
    """Remove a provider's stored key."""
    if subscription or name == "codex":
        _codex(name, "logout")
    # The provider may be gone from the settings.
    removed = keys.remove(name) or keys.remove(_recipient(name).name)
    print_json({"removed": removed}) if as_json else say("Removed the key." if removed else "No key was stored.")


def _recipient(name: str) -> keys.Recipient:
    catalog, of_deep_agents = catalog_for(), {STORED_AS + family: family for family in FAMILIES}
    if name in of_deep_agents:
        return recipient_of(of_deep_agents[name])
    if not (target := catalog.find(name)):
        raise unknown_name("provider", name, [*catalog.providers, *of_deep_agents])
    return target.provider.recipient


def _show(url: str) -> None:
    click.echo(f"Allow omc at {url}", err=True)
    if sys.stderr.isatty():
        click.launch(url)


def _codex(name: str, verb: str) -> None:
    """A subscription is for OpenAI's own program. It serves the codex worker, and never the gateway."""
    if name not in ("openai", "codex"):
        raise UsageError("--subscription is for openai. The other providers take an API key.")
    if not (program := shutil.which("codex")):
        raise UsageError("A subscription needs the codex CLI. Install it with `npm install -g @openai/codex`.")
    sys.exit(subprocess.call([program, verb], stdout=sys.stderr))
