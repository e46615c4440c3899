"""Tells from a check's result whether this machine lacks something that the check needs."""

import re

from omc.core.text import code_span, one_line
from omc.gate.assess import describe
from omc.toolchains.model import CheckResult

UNREACHABLE = "the network or a service cannot be reached"
# What programs print when the machine, and not the code, lacks something.
MISSING_HERE = {
    "a program is missing": (
        r": (command )?not found$|^make.*: \S+: (No such file or directory|Command not found)|[Ff]ailed to spawn"
        r"|python[\d.]*: No module named|no such (sub)?command|toolchain .* is not installed|is not installed for the"
        r"|Executable \S+ not found|executable file not found|Executable doesn't exist|spawn \S+ ENOENT|Program \S+ not"
        r"|interpreter \S+ not found|No interpreter found|env: .*: No such file|only accepted on the nightly"
        r"|Cypress (executable|binary) .*(missing|not found)|No binary for \w+ browser|Could NOT find"
        r"|target may not be installed"
    ),
    UNREACHABLE: (
        r"Could(n't| not) resolve (host|proxy)|unable to access 'http|ENOTFOUND|EAI_AGAIN|ECONNREFUSED|dial tcp"
        r"|[Nn]ame resolution|Name or service not known|Network is unreachable|Connection refused|dns error"
        r"|transport '\w+' not allowed|using offline mode"
        r"|[Ff]ailed to (download|fetch)|Cannot connect to the Docker|CONNECT tunnel failed|module lookup disabled"
    ),
}


def why_unusable(result: CheckResult) -> str:
    """Why a check cannot work on this machine. Empty if it passes, or if the code may be what makes it fail."""
    if result.timed_out and (lines := result.excerpt.strip().splitlines()):
        return f"it cannot run here: {describe(result)}, after printing {code_span(lines[-1], 160)}"
    if result.timed_out or result.not_found:
        return f"it cannot run here: {describe(result)}"
    if not result.exit_code or (result.counts and result.counts.passed):
        return ""
    if result.setup_failed:
        return f"it cannot run here: {describe(result)}"
    for reason, pattern in MISSING_HERE.items():
        if line := next((line for line in result.excerpt.splitlines() if re.search(pattern, line)), ""):
            return f"{reason} ({one_line(line, 160)})"
    return ""


def lacks_the_network(result: CheckResult) -> bool:
    return why_unusable(result).startswith(UNREACHABLE)
