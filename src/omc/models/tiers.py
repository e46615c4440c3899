"""The tiers of model that roles ask for: haiku, sonnet and opus, from cheapest to strongest."""

import re
from typing import get_args

from omc.config.schema import Tier

TIERS: tuple[Tier, ...] = get_args(Tier)


def tier_of(model: str) -> str | None:
    """Returns the tier of a tier's name or of a Claude model, so that another vendor can pick its match. Else None."""
    found = re.match(r"(?:claude[\w.-]*?)?(haiku|sonnet|opus|fable)", model)
    return found[1].replace("fable", "opus") if found else None
