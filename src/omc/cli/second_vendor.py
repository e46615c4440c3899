"""Asks the user, once, whether another vendor may review their code."""

import sys
from dataclasses import replace

import click

from omc.agents.second_vendor import VENDORS, vendor_to_offer
from omc.cli.printing import warn
from omc.config import edit
from omc.config.load import user_file
from omc.core.errors import UsageError
from omc.runs.billing import with_default_limit
from omc.runs.prepare import Prepared
from omc.runs.start_summary import bills_of


def with_agreed_reviewer(prepared: Prepared) -> Prepared:
    """Offers another vendor as the reviewer, in a terminal only. Either answer is saved in the user's config."""
    spec = prepared.spec
    if spec.config.reviewer or not (sys.stdin.isatty() and sys.stderr.isatty()):
        return prepared
    if not (name := vendor_to_offer(spec.roles, spec.config, spec.place.workspace)):
        return prepared
    question = (
        f"{name} is logged in, and a second vendor makes a stricter reviewer. "
        f"Let it review your runs, in every project? Their code then goes to {VENDORS[name]} too."
    )
    is_agreed = click.confirm(question, default=False, err=True)
    try:
        edit.set_value(user_file(), f"reviewVendors.{name}", is_agreed)
        click.echo(f"Saved as reviewVendors.{name} in {user_file()}.", err=True)
    except (OSError, UsageError) as error:
        warn([f"Your answer holds for this run only, since it could not be saved: {error}"])
    if not is_agreed:
        return prepared
    config = spec.config.model_copy(update={"reviewer": name})
    spec = spec.model_copy(update={"config": config, "fallback_reviewers": (config.worker,)})
    return replace(prepared, spec=spec.model_copy(update={"config": with_default_limit(spec.config, bills_of(spec))}))
