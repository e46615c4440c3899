"""`omc auth`: stores, lists and removes the providers' API keys."""

import sys

import click

from omc.agents import provider_keys
from omc.cli.printing import json_option, print_json, print_table, say, warn
from omc.cli.secret_input import read_secret
from omc.core.errors import UsageError, refuse_unused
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
        refuse_unused("A login by --subscription", {"--key": by_key, "--browser": browser, "--json": as_json})
        sys.exit(provider_keys.run_codex_auth(name, "login"))
    if browser:
        refuse_unused("--browser", {"--key": by_key})
    provider = provider_keys.find(name)
    if browser and provider.name != "openrouter":
        raise UsageError("Only openrouter has a login in the browser. The others take an API key.")
    if browser or (provider.name == "openrouter" and sys.stdin.isatty() and not by_key):
        import asyncio

        from omc.gateway.login import openrouter_key

        key = asyncio.run(openrouter_key(catalog_for().providers[provider.name], _open_login_page))
    else:
        key = read_secret(f"API key of {provider.name}, for {provider.address}")
    if not key.strip():
        raise UsageError(f"No key was given. Type the API key of {provider.name} in a terminal, or pipe it to stdin.")
    place, is_overridden = provider_keys.store(provider, key)
    if is_overridden:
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
    statuses, warnings = provider_keys.statuses(name)
    warn(warnings)
    if as_json:
        print_json([vars(status) for status in statuses])
        return
    rows = []
    for status in statuses:
        without_key = "not needed" if status.ready else "-"
        rows.append((status.provider, status.key or without_key, status.url))
    print_table(("Provider", "Key", "Address"), rows)


@auth.command()
@click.argument("name", metavar="PROVIDER")
@subscription_option
@json_option
def logout(name: str, subscription: bool, as_json: bool) -> None:
    """Remove a provider's stored key."""
    if subscription or name == "codex":
        refuse_unused("A logout by --subscription", {"--json": as_json})
        sys.exit(provider_keys.run_codex_auth(name, "logout"))
    removed = provider_keys.remove(name)
    if as_json:
        print_json({"removed": removed})
    else:
        say("Removed the key." if removed else "No key was stored.")


def _open_login_page(url: str) -> None:
    click.echo(f"Allow omc at {url}", err=True)
    if sys.stderr.isatty():
        click.launch(url)
