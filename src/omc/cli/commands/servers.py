"""`omc setup-mcp` and `omc mcp oauth`: adds third-party MCP servers, and logs in to them."""

import os
from collections.abc import Callable
from typing import Any

import click

from omc.cli.printing import json_option, print_json, print_table, say, warn
from omc.cli.secret_input import read_secret
from omc.core.errors import UsageError, refuse_unused

GROUPS = ("docs", "web", "code", "thinking", "playwright", "minimax", "glm")


def _group_flags(command: Callable[..., None]) -> Callable[..., None]:
    for group in reversed(GROUPS):
        command = click.option(f"--{group}", is_flag=True, help=f"The group {group}.")(command)
    return command


@click.command()
@click.argument("names", nargs=-1)
@click.option("--list", "only_list", is_flag=True, help="Show the servers, and change nothing.")
@click.option("--remove", is_flag=True, help="Take them out again.")
@_group_flags
@json_option
def setup_mcp(names: tuple[str, ...], only_list: bool, remove: bool, as_json: bool, **groups: bool) -> None:
    """Add optional MCP servers, by name or by group. With neither, all that need no key or whose key is set."""
    from omc.hosts.install import installed
    from omc.tools.servers import optional, selection

    chosen = selection.choose(names, [group for group, is_given in groups.items() if is_given])
    if only_list:
        refuse_unused("--list", {"--remove": remove})
    else:
        if remove:
            for name, is_removed in selection.remove(chosen):
                if is_removed:
                    click.echo(f"Removed {name}", err=True)
                elif chosen:
                    warn([f"{name} is not there as omc wrote it, so it was left alone."])
        else:
            for name in selection.add(chosen):
                click.echo(f"Added {name}", err=True)
        for installer in installed():
            installer.refresh()
    rows = optional.listed()
    if only_list and chosen:
        rows = [row for row in rows if row["name"] in (offer.name for offer in chosen)]
    if as_json:
        print_json(rows)
    else:
        cells = [
            [r["name"], f"--{r['group']}", "yes" if r["installed"] else "", r["key"], r["description"]] for r in rows
        ]
        print_table(["Server", "Group", "Added", "Key", "What it does"], cells)


@click.group()
def oauth() -> None:
    """Log in to remote MCP servers that skills or settings name."""


@oauth.command()
@click.argument("name")
@click.option("--server-url", help="Its URL, if no skill or setting gives it.")
@click.option("--client-id", help="For a server that does not register clients by itself.")
@click.option("--client-secret-env", metavar="VARIABLE", help="The variable that holds that client's secret.")
@click.option("--client-secret-stdin", is_flag=True, help="Read that secret from stdin, or ask for it.")
@click.option("--redirect-uri", help="The one registered for that client, such as http://127.0.0.1:8976/callback.")
@click.option("--scopes", help="Separated by commas.")
@json_option
def login(
    name: str,
    server_url: str | None,
    client_id: str | None,
    client_secret_env: str | None,
    client_secret_stdin: bool,
    redirect_uri: str | None,
    scopes: str | None,
    as_json: bool,
) -> None:
    """Log in through your browser."""
    import asyncio

    from omc.project.place import locate
    from omc.tools.servers import oauth as logins
    from omc.tools.servers.login_url import login_url

    given = logins.Login(
        url=server_url or login_url(locate(), name),
        scopes=scopes.replace(",", " ").split() if scopes else None,
        client_id=client_id,
        client_secret=_client_secret(client_secret_env, client_secret_stdin),
        redirect_uri=redirect_uri,
    )
    asyncio.run(logins.log_in(name, given))
    _print_logins(asyncio.run(logins.status(name)), as_json)


@oauth.command()
@click.argument("name", required=False)
@json_option
def status(name: str | None, as_json: bool) -> None:
    """Show the logins."""
    import asyncio

    from omc.tools.servers import oauth as logins

    _print_logins(asyncio.run(logins.status(name)), as_json)


@oauth.command()
@click.argument("name")
@json_option
def logout(name: str, as_json: bool) -> None:
    """Delete a server's tokens, and revoke them if it can."""
    import asyncio

    from omc.tools.servers import oauth as logins

    had_login = asyncio.run(logins.log_out(name))
    if as_json:
        print_json({"name": name, "logged_out": had_login})
    else:
        say(f"Logged out of {name}." if had_login else f"There is no login to {name}.")


def _client_secret(variable: str | None, from_stdin: bool) -> str | None:
    """Reads the secret from where the user said. No flag takes it, since others can see a command's arguments."""
    if from_stdin:
        refuse_unused("--client-secret-stdin", {"--client-secret-env": variable})
        secret, source = read_secret("The client's secret"), "stdin"
    elif variable:
        secret, source = os.environ.get(variable, ""), "the variable that --client-secret-env names"
    else:
        return None
    if not secret.strip():
        raise UsageError(f"There is no secret in {source}.")
    return secret.strip()


def _print_logins(rows: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        print_json(rows)
    elif rows:
        cells = [[row["name"], row["state"].replace("_", " "), " ".join(row["scopes"]), row["url"]] for row in rows]
        print_table(["Server", "State", "Scopes", "URL"], cells)
    else:
        say("There are no logins.")
