"""The only part of the fleet that imports Temporal's library."""

from importlib.util import find_spec

from omc.core.errors import UsageError

if not find_spec("temporalio"):
    raise UsageError("A fleet needs an extra. In omc's clone, run: pip install '.[fleet]'")
