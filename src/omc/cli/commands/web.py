"""`omc web`: serves the dashboard."""

import json

import click

from omc.cli.printing import json_option, say
from omc.project.place import locate


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="A free one if left out.")
@click.option("--open/--no-open", "opens", default=True, help="Whether to open it in your browser.")
@json_option
def web(port: int, opens: bool, as_json: bool) -> None:
    """Serve the dashboard on loopback until stopped. Whoever has the URL that it prints can act as you."""
    import asyncio

    from omc.web.server import serve

    def ready(url: str) -> None:
        say(json.dumps({"url": url}) if as_json else f"The dashboard is at {url}\nCtrl-C stops it; runs go on.")

    asyncio.run(serve(locate(), port, ready, opens))
