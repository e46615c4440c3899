"""Tells RSpec, minitest and test-unit to run only some tests."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence

from omc.toolchains.wanted_tests import WantedTests, after_program, any_of

# RSpec makes up the description of an example that has none, and only once it has run.
_MADE_UP = re.compile(r"is expected |should |example at ")


def selecting_environment(env: Mapping[str, str], wanted: WantedTests) -> dict[str, str]:
    """RSpec reads SPEC_OPTS, and Rake's test tasks read TEST and TESTOPTS."""
    if "OMC_RUBY" not in env or not wanted.may_be_in(".rb"):
        return {}
    changes = {}
    rspec_options = []
    if files := _files_glob(wanted):
        changes["TEST"] = files
        rspec_options += ["--pattern", files]
    if wanted.cases:
        changes["TESTOPTS"] = f"{env.get('TESTOPTS', '')} {shlex.quote(_name_option(wanted))}"
        if not any(not name or _MADE_UP.match(name) for name in wanted.names):
            rspec_options += [f"--example={name}" for name in wanted.names]
    return changes | {"SPEC_OPTS": f"{env.get('SPEC_OPTS', '')} {shlex.join(rspec_options)}"}


def selecting_command(command: Sequence[str], wanted: WantedTests) -> list[str] | None:
    """For Rails, and for tests that Ruby itself loads."""
    names = [_name_option(wanted)] if wanted.cases else []
    if after_program(command, "rails") and command[-1] == "test":
        return [*command, *map(str, wanted.files), *names]
    return [*command, *names] if after_program(command, "ruby") and command[-1] == "-v" and names else None


def _name_option(wanted: WantedTests) -> str:
    return f"--name=/({any_of(wanted.names)})$/"


def _files_glob(wanted: WantedTests) -> str:
    """One glob for all the files. Empty if they are not known, or if a name would itself be read as a glob."""
    names = [os.path.relpath(file, wanted.cwd) for file in wanted.files if file.suffix == ".rb"]
    if not names or any(re.search(r"[^\w./-]", name) for name in names):
        return ""
    return names[0] if len(names) == 1 else f"{{{','.join(names)}}}"
