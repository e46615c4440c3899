"""Reads `omc reply` where the user types it as a prompt."""

import re

from omc.core.errors import UsageError
from omc.hosts.keywords import unquoted

REPLY = re.compile(r"\s*omc reply\s+(?:(?P<run>[0-9a-f]{8})\s+)?(?P<rest>\S.*)", re.S)
FIRST_WAIVER = re.compile(r"--waive(?:[= ]\s*(\S*)|\Z)\s*")
LAST_WAIVER = re.compile(r"\s--waive[= ](\d+)\Z")


class TypedReply:
    """What follows `omc reply`. It is not read as a shell would, so an apostrophe needs no quoting."""

    def __init__(self, run: str, rest: str) -> None:
        self.run = run
        self._waivers = []
        while found := FIRST_WAIVER.match(rest):
            self._waivers.append(found[1] or "")
            rest = rest[found.end() :]
        while found := LAST_WAIVER.search(rest[-30:]):
            self._waivers.append(found[1])
            rest = rest.removesuffix(found[0]).rstrip()
        self.text = unquoted(rest)
        self.is_a_command = bool(run or self._waivers or self.text != rest)
        """False for words that may be about the command, as in "omc reply is broken"."""

    def waived(self) -> list[int]:
        if not all(number.isdecimal() for number in self._waivers):
            raise UsageError("--waive takes a finding's number, as in: omc reply --waive 1 that input cannot occur")
        return list(map(int, self._waivers))


def reply_in(prompt: str) -> TypedReply | None:
    found = REPLY.fullmatch(prompt.strip().strip("`"))
    reply = TypedReply(found["run"] or "", found["rest"]) if found else None
    return reply if reply and reply.is_a_command else None
