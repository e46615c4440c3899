"""The only part of the fleet that imports Temporal's library."""

from importlib.util import find_spec

from omc.core.errors import UsageError
from omc.core.extras import how_to_add

if not find_spec("temporalio"):
    raise UsageError(f"A fleet needs an extra. {how_to_add('fleet')}")
