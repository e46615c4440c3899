"""Guesses which settings a command that fails in the sandbox may lack, from its output and its source."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from omc.config.sandbox import Sandbox
from omc.core.paths import state_dir
from omc.sandbox import backends, netrc_logins, registries, variables
from omc.sandbox.home import container_sockets, is_system_path, is_within, real
from omc.sandbox.policy import Access, Policy, policy_for
from omc.sandbox.request import Request

REFUSAL = re.compile(
    r"Read-only file system|Permission denied|Operation not permitted|Invalid cross-device link|EROFS|EACCES|EPERM"
    r"|no new privileges|readonly database|\bbwrap: |the sandbox could not start",
    re.I,
)
NAME = r"[\w.@+-]+(?:/[\w.@+-]+)*"
QUOTE = "'\"`\u2018\u2019"
# A path with spaces is recognised in quotes, or between colons as a shell prints it.
ABSOLUTE_PATH = re.compile(
    rf"(?<=[{QUOTE}])/[^{QUOTE}]{{1,300}}(?=[{QUOTE}])|(?:(?<=: )|(?<=create ))/[^:]{{1,300}}(?=: )"
    rf"|(?<![\w.~}}/])/{NAME}"
)
# Such as ~/.npmrc, "$HOME"/.npmrc, Path.home() / ".npmrc" and join(os.homedir(), ".npmrc").
PATH_IN_HOME = re.compile(
    rf"""(?:~|\$HOME"?|\$\{{HOME\}}"?)/({NAME})|(?:home(?:dir)?\(\)|HOME["'\])]*) *[/,+] *["']/?({NAME})"""
)
CONTAINER_ENGINE = re.compile(r"docker|podman|testcontainers", re.I)
WORDS_FOR_HOME = ("~/", "HOME", "home()", "homedir()")


class Allowance(NamedTuple):
    """One value to add to a list in the sandbox's settings."""

    setting: Literal["pass_env", "allow_read", "allow_write"]
    value: str


def search_words(request: Request) -> list[str]:
    """The words to search the project for. The lines that hold one are the `source` for `guess`."""
    return [*variables.withheld(request), *WORDS_FOR_HOME, f"{Path.home()}/"]


def guess(request: Request, output: str, source: str) -> list[Allowance]:
    """The allowances that the command may lack. Those that its output points to come first."""
    found = []
    policy = policy_for(request) if backends.available() else None
    for text in (output, source):
        named = set(re.findall(r"\w+", text))
        found += [Allowance("pass_env", name) for name in variables.withheld(request) if name in named]
        if policy:
            found += _paths(policy, request, text)
    if policy and CONTAINER_ENGINE.search(output):
        hidden = [path for path in container_sockets(request.env) if not policy.is_visible(real(path))]
        found[:0] = [Allowance("allow_read", _short(path)) for path in hidden[:1]]
    if policy and registries.withholds_netrc_logins(request):
        found.append(Allowance("allow_read", _short(request.location(netrc_logins.NAME))))
    return list(dict.fromkeys(found))


def widened(settings: Sandbox, allowances: Iterable[Allowance]) -> Sandbox:
    """The settings with these allowances added."""
    for setting, value in allowances:
        settings = settings.model_copy(update={setting: [*getattr(settings, setting), value]})
    return settings


def as_setting(settings: Sandbox) -> str:
    """The settings as the user would write them in the config file."""
    return f'"sandbox": {json.dumps(settings.model_dump(exclude_defaults=True), ensure_ascii=False)}'


def _paths(policy: Policy, request: Request, text: str) -> Iterator[Allowance]:
    """Allowances for the paths in the text that the policy hides, or that the command was refused to write."""
    own = [state_dir(), real(request.checkout)]
    for line in dict.fromkeys(text.replace(str(policy.private_home), "~").splitlines()):
        named = [Path.home() / (first or second) for first, second in PATH_IN_HOME.findall(line)]
        named += map(Path, ABSOLUTE_PATH.findall(line))
        for path in named:
            target = real(path)
            if is_system_path(target) or any(is_within(target, folder) for folder in own):
                continue
            if os.path.exists(target) and _is_hidden(policy, target):
                yield Allowance("allow_read", _short(path))
            is_in_private_home = is_within(target, policy.home) and not policy.is_visible(target)
            if REFUSAL.search(line) and policy.access(target) is not Access.WRITE and not is_in_private_home:
                folder = next(place for place in (target, *target.parents) if os.path.isdir(place))
                if not is_system_path(folder) and os.access(folder, os.W_OK):
                    yield Allowance("allow_write", _short(folder))


def _is_hidden(policy: Policy, path: Path) -> bool:
    if policy.is_visible(path) or any(place != path and is_within(place, path) for place in policy.rules):
        return False  # a folder above others, such as the home folder itself, is too wide a guess
    return policy.rules.get(path) is not Access.TEMPORARY


def _short(path: Path) -> str:
    return f"~/{path.relative_to(Path.home())}" if Path.home() in path.parents else str(path)
