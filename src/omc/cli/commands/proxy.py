"""`omc proxy`: serves the gateway, lists its conversations, and switches their models."""

import json
import sys
import time
from contextlib import suppress
from dataclasses import asdict

import click

from omc.cli.printing import GroupWithJson, json_option, print_json, print_table, say, warn
from omc.config.load import load
from omc.core.text import count
from omc.gateway import control, state
from omc.models import CLAUDE
from omc.project.place import locate

global_option = click.option("--global", "everywhere", is_flag=True, help="For every conversation with no switch.")


@click.group(cls=GroupWithJson, invoke_without_command=True)
@json_option
@click.pass_context
def proxy(context: click.Context, as_json: bool) -> None:
    """The gateway that lets Claude Code use any provider. `omc cc` starts one for each conversation."""
    if not context.invoked_subcommand:
        context.invoke(status, as_json=as_json)


@proxy.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="A free one if left out.")
@click.option("-p", "--provider", "model", help="What its conversations start on.")
@click.option("-d", "--debug", is_flag=True, help="Log each request's route.")
@click.option("--attached", is_flag=True, hidden=True)
@json_option
def serve(port: int, model: str | None, debug: bool, attached: bool, as_json: bool) -> None:
    """Serve on loopback until stopped. The URL that it prints is the client's ANTHROPIC_BASE_URL."""
    import asyncio

    from omc.gateway import launch, server
    from omc.hosts.live_catalog import LiveCatalog

    place = locate()
    options, frozen_catalog = launch.configure(place, port, model, debug, json.load(sys.stdin) if attached else None)
    if not attached:
        warn(load(place).warnings)

    def ready(url: str, id: str) -> None:
        click.echo(json.dumps({"url": url, "id": id}) if as_json else f"export ANTHROPIC_BASE_URL={url} OMC_PROXY={id}")

    def tell(note: str) -> None:
        with suppress(OSError):
            if options.payer.role:  # the run that started this proxy reads its stdout
                click.echo(json.dumps({"notice": note}))
            else:
                warn([note])

    catalog = (lambda: frozen_catalog) if frozen_catalog else LiveCatalog(place).current
    asyncio.run(server.serve(catalog, options, ready, tell))


@proxy.command()
@json_option
def status(as_json: bool) -> None:
    """List the live proxies."""
    live = control.proxies()
    everywhere = state.switch_for()[0]
    if as_json:
        return print_json({"global": everywhere, "proxies": [asdict(each) for each in live]})
    if everywhere != CLAUDE:
        say(f"The global switch is on {everywhere}. `omc proxy revert --global` ends it.")
    if not live:
        return say("No proxy is running. `omc cc` starts Claude Code with one.")
    rows = [
        (
            each.id,
            _since(each.started),
            count(each.requests, "request"),
            state.switch_for(*(last.id for last in each.conversations[-1:]), each.id)[0],
            each.answered,
            each.project,
        )
        for each in live
    ]
    return print_table(("Proxy", "Up", "Served", "Route", "Answered by", "Project"), rows)


@proxy.command()
@json_option
def sessions(as_json: bool) -> None:
    """List the conversations of the live proxies, with their models."""
    live = control.conversations()
    if as_json:
        return print_json([asdict(each) for each in live])
    if not live:
        return say("No conversation is going through a proxy.")
    rows = [(c.id[:8], c.route, c.answered, str(c.requests), _since(c.last_request), c.project, c.note) for c in live]
    return print_table(("Conversation", "Route", "Answered by", "Requests", "Idle", "Project", "Note"), rows)


@proxy.command()
@click.argument("words", nargs=-1, metavar="[[CONVERSATION] MODEL]")
@global_option
@json_option
@click.pass_context
def switch(context: click.Context, words: tuple[str, ...], everywhere: bool, as_json: bool) -> None:
    """Switch a conversation's model. The start of either name will do. With neither, list both."""
    if len(words) > (1 if everywhere else 2):
        raise click.UsageError("Give a model, after a conversation or with --global.")
    if not words:
        choices = control.choices(control.catalog_for())
        if as_json:
            return print_json({"sessions": [asdict(each) for each in control.conversations()], "models": choices})
        context.invoke(sessions, as_json=False)
        say("" if choices else "No provider has a key. Run `omc auth login PROVIDER`.")
        rows = [(model, " ".join(aliases)) for model, aliases in choices.items()]
        return print_table(("Model", "Aliases"), rows) if rows else None
    model = words[-1]
    if everywhere:
        scope = state.EVERYWHERE
        done = control.switch(scope, model, control.catalog_for())
    else:
        scope, done = control.switch_by_prefix(words[0] if len(words) == 2 else None, model)
    return print_json({"scope": scope, "route": state.switch_for(scope)[0], "message": done}) if as_json else say(done)


@proxy.command()
@click.argument("conversation", required=False)
@global_option
@json_option
@click.pass_context
def revert(context: click.Context, conversation: str | None, everywhere: bool, as_json: bool) -> None:
    """Switch a conversation back to Claude."""
    words = (conversation, CLAUDE) if conversation else (CLAUDE,)
    context.invoke(switch, words=words, everywhere=everywhere, as_json=as_json)


def _since(moment: float) -> str:
    minutes, seconds = divmod(int(max(time.time() - moment, 0)), 60)
    if minutes >= 60:
        return f"{minutes // 60}h{minutes % 60:02}m"
    return f"{minutes}m" if minutes else f"{seconds}s"
