"""The commands for the machines of a fleet."""

import time
from contextlib import suppress
from typing import Any

import click

from omc.cli.printing import json_option, print_json, print_table, say, warn
from omc.cli.run_options import permissions_option, together
from omc.core.redact import redact
from omc.core.text import one_line
from omc.runs.report import duration

connection_options = together(
    click.option("--namespace", metavar="NAME", help="Temporal's namespace."),
    click.option(
        "--tls/--no-tls", default=None, help="Whether to use TLS (default: with an API key or a --tls-* option)."
    ),
    click.option("--tls-ca", metavar="FILE", help="The authority that signed the server's certificate."),
    click.option("--tls-cert", metavar="FILE", help="This machine's certificate."),
    click.option("--tls-key", metavar="FILE", help="Its private key."),
    click.option("--tls-server-name", metavar="NAME", help="The name in the server's certificate."),
    click.option("--api-key-file", metavar="FILE", help="Holds Temporal's API key (default: $TEMPORAL_API_KEY)."),
)
address_option = click.option(
    "--temporal",
    "address",
    metavar="ADDRESS",
    help="Temporal's address (default: $TEMPORAL_ADDRESS or localhost:7233).",
)
fleet_options = together(
    click.option("--fleet", metavar="ADDRESS", help="Have the tasks done by the machines at this Temporal server."),
    click.option("--remote", metavar="NAME", help="The git remote through which their code travels (default origin)."),
    click.option("--heartbeat-timeout", metavar="TIME", help="Give a silent machine up after this long (default 1m)."),
    connection_options,
)


@click.group()
def fleet() -> None:
    """Have a team's tasks done on many machines: `omc fleet worker` on each, and `omc team --fleet ADDRESS` on one."""


@fleet.command()
@address_option
@click.option(
    "--remote", metavar="NAME|URL", help="A remote of this clone (default origin), or a URL for omc to clone."
)
@click.option(
    "--worker", "workers", metavar="NAME", multiple=True, help="An agent to offer (default: all that are ready)."
)
@click.option("--slots", type=click.IntRange(1, 64), default=2, help="Tasks at once for each agent (default 2).")
@click.option("--name", metavar="NAME", help="This machine's name in logs (default: its host name).")
@permissions_option
@connection_options
def worker(workers: tuple[str, ...], slots: int, name: str | None, permissions: str | None, **options: Any) -> None:
    """Do tasks for one repository, with this machine's own logins and settings.

    Ctrl-C finishes the tasks at work first. A second one, or SIGTERM, hands them back with their files.
    """
    from omc.fleet.settings import settings_from

    settings = settings_from(options)
    from omc.fleet.clone import open_clone
    from omc.fleet.temporal.worker import run_worker

    def log(text: str) -> None:
        with suppress(OSError):  # a closed terminal is no reason to lose a task
            click.echo(f"{time.strftime('%H:%M:%S')} {one_line(redact(text), 1000)}", err=True)

    clone = open_clone(settings.remote, permissions)
    warn(clone.warnings)
    run_worker(clone, settings, workers, slots, name, log)


@fleet.command()
@address_option
@connection_options
@json_option
def status(as_json: bool, **options: Any) -> None:
    """List the machines, and the tasks that they have or that wait for one."""
    from omc.fleet.settings import settings_from

    settings = settings_from(options)
    from omc.fleet.temporal.status import fleet_status

    found = fleet_status(settings)
    if as_json:
        print_json(found)
        return
    if not found.machines:
        say("No machine is there. Start one with: omc fleet worker --temporal ADDRESS")
    else:
        rows = [
            (each.name, ", ".join(each.workers), str(each.slots), each.permissions, each.repository)
            for each in found.machines
        ]
        print_table(("MACHINE", "WORKERS", "SLOTS", "PERMISSIONS", "REPOSITORY"), rows)
    if found.tasks:
        say("")
        tasks = [
            (task.run, task.task, task.worker, task.machine or "waiting", duration(task.seconds), task.activity)
            for task in found.tasks
        ]
        print_table(("RUN", "TASK", "WORKER", "MACHINE", "TIME", ""), tasks)
