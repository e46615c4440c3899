"""Warns of settings that a user made for an oh-my-* tool, and might expect omc to read."""

import os
from collections.abc import Iterator
from contextlib import suppress

from omc.core.errors import OmcError
from omc.importer import find_items
from omc.models.tiers import TIERS
from omc.project.place import Place

VARIABLES = {
    **{f"OMD_MODEL_{tier.upper()}": f"Set OMC_MODEL_{tier.upper()}." for tier in TIERS},
    "OMD_ADVERSARIAL_MODEL": "Use `omc config set agents.code-reviewer.model MODEL`.",
    "OMC_EXTERNAL_MODELS_DEFAULT_CURSOR_MODEL": "Use --model, or a role's `model` in the config.",
    "OMC_ASK_ADVISOR_SCRIPT": "Name the script under `workers` in the config, and use `omc ask NAME`.",
}


def ignored_settings(place: Place) -> Iterator[str]:
    """A warning for files that `omc import` would convert, and one for each variable that omc does not read."""
    with suppress(OmcError, OSError):  # settings that cannot be read are reported where they are needed
        if sources := [item.source for item in find_items(place) if item.status == "new"]:
            yield f"An oh-my-* tool has files that omc does not read, such as {sources[0]}. `omc import` converts them."
    yield from (f"omc does not read {name}. {advice}" for name, advice in VARIABLES.items() if os.environ.get(name))
