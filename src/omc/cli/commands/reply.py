"""The commands that go on from a run's result: `omc reply` and `omc open`."""

import re
import signal
from pathlib import Path
from typing import Any

import click

from omc.cli.printing import json_option, print_json
from omc.cli.reporting import print_detached
from omc.cli.run_options import detach_option, file_option, read_task, resume_options, run_argument
from omc.core.errors import UsageError
from omc.core.text import plain
from omc.project.place import locate
from omc.runs import store

START_OF_ID = re.compile(r"[0-9a-f]{1,8}")


@click.command()
@click.argument("words", metavar="[RUN] TEXT", nargs=-1)
@file_option
@click.option(
    "--waive", metavar="N", type=int, multiple=True, help="Overrule the review's finding N, for the reason in TEXT."
)
@click.option("--attempt", metavar="N", type=int, help="Take attempt N in place of the chosen one. Needs no TEXT.")
@resume_options
@detach_option
@json_option
def reply(words: tuple[str, ...], file: Path | None, detach: bool, as_json: bool, **options: Any) -> None:
    """Answer RUN (default: the latest) if it is blocked, or follow it up if it has ended.

    The work goes on in the same branch and conversation, and passes the gate again. TEXT may also come from --file or
    stdin. A waiver needs no further turn of the author.
    """
    from omc.cli.driving import resume_and_report
    from omc.hosts.delegation import refuse_a_models_waiver
    from omc.runs import detached
    from omc.runs.request import ResumeRequest

    name, words = _run_and_text(words, has_no_text=bool(file or (options["attempt"] and len(words) == 1)))
    text = read_task(words, file, may_be_empty=options["attempt"] is not None)
    if not (text.strip() or options["waive"] or options["attempt"] is not None):
        raise UsageError('The reply is empty. Say what to do, as in: omc reply "also handle empty input"')
    run_id = store.find(locate(), name)
    if options["waive"]:
        refuse_a_models_waiver(run_id)
    request = ResumeRequest(run_id=run_id, answer=text, **options)
    if not detach:
        resume_and_report(request, as_json)
    print_detached(detached.resume(request), as_json)


@click.command("open")
@run_argument
@click.option("--shell", is_flag=True, help="Open a shell, even if the author has a conversation.")
@click.option("-m", "--message", metavar="TEXT", default="", help="Tell the reviewer what you are changing, and why.")
@json_option
def open_(run_id: str | None, shell: bool, message: str, as_json: bool) -> None:
    """Take over RUN (default: the latest): go on with its author's conversation yourself, in its worktree.

    For a worker without conversations you get a shell there. What you leave goes through the gate.
    """
    from omc.cli.driving import resume_and_report
    from omc.runs.opening import open_run
    from omc.runs.request import ResumeRequest

    run_id = store.find(locate(), run_id)
    # Ctrl-C is for the program that the user is in. An ignored signal would stay ignored there too.
    usual_handler = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        visit = open_run(run_id, shell, lambda line: click.echo(plain(line), err=True))
    finally:
        signal.signal(signal.SIGINT, usual_handler)
    if visit.needs_gate:
        said = "\n\n".join(filter(None, [message, visit.said]))
        resume_and_report(ResumeRequest(run_id=run_id, answer=said, takes_edits=True), as_json)
    result = store.result_of(run_id)
    unsent = f' Your message was not passed on; `omc reply {run_id} "..."` sends one.' if message.strip() else ""
    click.echo(f"No file has changed, so the run is still {result.status}.{unsent}", err=True)
    if as_json:
        print_json(result)


def _run_and_text(words: tuple[str, ...], has_no_text: bool) -> tuple[str | None, tuple[str, ...]]:
    """Splits `[RUN] TEXT`. A word such as "add" or "2" could start an id, so unquoted text needs a longer one."""
    if not (words and START_OF_ID.fullmatch(words[0])):
        return None, words
    first, rest = words[0], words[1:]
    is_known = any(run_id.startswith(first) for run_id in store.ids(None))
    stands_apart = has_no_text or (len(rest) == 1 and (" " in rest[0] or rest[0] == "-"))
    looks_like_an_id = len(first) >= 4 and (is_known or not (first.isalpha() or first.isdecimal()))
    return (first, rest) if stands_apart or looks_like_an_id or len(first) == 8 else (None, words)
