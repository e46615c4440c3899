"""The backend for macOS: a profile for sandbox-exec. Of the rules that match, the last one counts."""

import json
from collections.abc import Iterator, Sequence

from omc.sandbox.policy import Access, Policy

PROGRAM = "/usr/bin/sandbox-exec"
PREAMBLE = """\
(version 1)
(allow default)
(deny file-write*)
(allow file-write* (regex #"^/dev/(null|zero|u?random|tty|ptmx|ttys[0-9]+|fd/[0-9]+|dtracehelper)$"))
(allow file-write* (regex #"^/private/var/folders/[^/]+/[^/]+/[CT]/"))
(deny process-info*)
(allow process-info* (target same-sandbox))
(allow process-info-listpids)
(deny appleevent-send)
(deny lsopen)
(deny job-creation)
(deny network-outbound (remote unix-socket (path-regex #"^/private/(tmp|var/run)/com\\.apple\\.launchd\\.")))"""


def command(policy: Policy, argv: Sequence[str]) -> list[str]:
    return [PROGRAM, "-p", profile(policy), *argv]


def profile(policy: Policy) -> str:
    # Many tools list the folders above the one that they work in.
    listing = "(allow file-read-data (vnode-type DIRECTORY))"
    signals = ["(deny signal)", "(allow signal (target same-sandbox))"] if policy.isolates_processes else []
    return "\n".join([PREAMBLE, *signals, *_rules(policy), listing]) + "\n"


def _rules(policy: Policy) -> Iterator[str]:
    for path, access in policy.in_order()[1:]:
        place = f"(subpath {json.dumps(str(path), ensure_ascii=False)})"
        reading = "deny" if access is Access.HIDDEN else "allow"
        writing = "allow" if access in (Access.WRITE, Access.TEMPORARY) else "deny"
        yield f"({reading} file-read-data {place})"
        yield f"({reading} network-outbound (remote unix-socket {place}))"
        yield f"({writing} file-write* {place})"
