"""Refuses an option that the chosen workflow would not use."""

from collections.abc import Mapping, Sequence
from typing import Any

from omc.base.errors import UsageError


def refuse(options: Mapping[str, Any], workflow: str, stages: Sequence[str]) -> None:
    if options.get("evaluator") and "autoresearch" not in stages:
        raise UsageError(f"The workflow {workflow} would not use --evaluator. Only autoresearch does.")
