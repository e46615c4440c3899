"""`omc pr`."""

from typing import Any

import click

from omc.cli.printing import json_option, print_json, say
from omc.cli.reporting import report_and_exit
from omc.cli.run_options import limit_options, run_argument


@click.command()
@run_argument
@click.option("--watch", is_flag=True, help="Then answer failed CI jobs, comments and conflicts until it is merged.")
@click.option("--base", metavar="BRANCH", help="The branch to propose it for, such as develop or upstream/main.")
@click.option("--remote", metavar="NAME", help="Where to push (default: where git would, or your fork).")
@click.option("--draft", is_flag=True, help="Open it as a draft.")
@click.option("--template", metavar="NAME", help="Which of the project's templates to use.")
@click.option("-m", "--message", metavar="TEXT", help="The commit's message, whose first line is also the title.")
@click.option("--signoff", is_flag=True, help="Add your Signed-off-by line.")
@click.option("--no-verify", is_flag=True, help="Skip your git hooks.")
@click.option("--include-local", is_flag=True, help="Also publish the unpushed work of yours that the run began with.")
@click.option("--force", is_flag=True, help="Also if the run is neither verified nor reviewed. Never a force push.")
@click.option("--interval", type=float, metavar="SECONDS", help="Between two looks (default: 2, slowing to 60).")
@limit_options
@json_option
def pr(as_json: bool, **options: Any) -> None:
    """Commit and push the change of RUN (default: the latest), and open or update its pull request.

    It uses your git identity, signing and hooks, and your `gh` or `glab`. On any other remote it only pushes.
    Your checkout stays untouched, and omc never merges.
    """
    from omc.cli.progress import following
    from omc.pull_requests.request import PublishRequest
    from omc.pull_requests.start import publish_run, where_published

    request = PublishRequest(**options)
    # A spinner would write over a prompt of ssh, gpg or git for a passphrase.
    with following(may_ask=False, has_spinner=False) as caller:
        run = publish_run(request, caller)
    if request.watch and not run.is_approved:
        report_and_exit(run, as_json)
    if as_json:
        print_json(run)
    else:
        say(where_published(run))
