"""Reads a team's line-up, such as `2:codex,1:gemini:designer`."""

import re
from collections.abc import Container
from typing import NamedTuple

from omc.core.errors import UsageError

MAX_MEMBERS = 64
LINEUP = re.compile(r"\d+(:[\w@.-]+){0,2}(,\s*\d+(:[\w@.-]+){0,2})*")


class Member(NamedTuple):
    worker: str | None
    role: str | None


def parse_lineup(lineup: str, workers: Container[str], roles: Container[str]) -> list[Member]:
    if not LINEUP.fullmatch(lineup.strip()):
        raise UsageError(
            f"{lineup!r} is not a team. Write it as N:worker[:role], such as 3:claude or 2:codex,1:gemini."
        )
    groups = [group.strip().split(":") for group in lineup.split(",")]
    # Nine digits are far over the limit already, and `int` refuses very long numbers.
    if not 0 < sum(int(number[:9]) for number, *_ in groups) <= MAX_MEMBERS:
        raise UsageError(f"A team has from 1 to {MAX_MEMBERS} workers.")
    members = []
    for number, *names in groups:
        worker = names[0] if names else None
        role = names[1] if len(names) > 1 else None
        names_only_a_role = worker and not role and worker not in workers and worker in roles
        member = Member(None, worker) if names_only_a_role else Member(worker, role)
        members += [member] * int(number)
    return members


def member_name(number: int) -> str:
    return f"seat-{number:02}"
