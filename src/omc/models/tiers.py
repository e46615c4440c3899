"""The weights of model that roles ask for."""

import re
from typing import get_args

from omc.config.schema import Tier

TIERS: tuple[Tier, ...] = get_args(Tier)


def tier_of(model: str) -> str | None:
    """The tier that a tier's or a Claude model's name stands for with another vendor."""
    found = re.match(r"(?:claude[\w.-]*?)?(haiku|sonnet|opus|fable)", model)
    return found[1].replace("fable", "opus") if found else None
