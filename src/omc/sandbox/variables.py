"""Decides which variables a sandboxed command sees."""

import os
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from omc.config.sandbox import Sandbox
from omc.core.redact import is_secret_variable
from omc.sandbox import registries
from omc.sandbox.home import CREDENTIAL_VARIABLES
from omc.sandbox.needs import SandboxNeeds
from omc.sandbox.policy import Policy
from omc.sandbox.request import Request

# Settings of agents, which may hold a key in any form.
AGENT_SETTINGS = (
    "ANTHROPIC_CUSTOM_HEADERS",
    "GEMINI_CLI_CUSTOM_HEADERS",
    "OPENCODE_CONFIG_CONTENT",
    "OPENCODE_AUTH_CONTENT",
)
OWN_TEMPORARY_FOLDER = "OMC_TMPDIR"
"""Names a folder that the command may empty. Without a sandbox, $TMPDIR is the user's."""


def withheld(request: Request) -> Iterator[str]:
    """The names of the variables that hold or lead to credentials which this command does not need."""
    needed = registries.needed_variables(request)
    # The address of omc's own proxy holds its token.
    known = {*CREDENTIAL_VARIABLES, *AGENT_SETTINGS, *(["ANTHROPIC_BASE_URL"] if "OMC_PROXY" in request.env else [])}
    for name, value in request.env.items():
        is_let_through = name in needed or name in request.not_secret or is_passed(name, request.settings)
        if not is_let_through and (name in known or is_secret_variable(name, value)):
            yield name


def is_passed(name: str, settings: Sandbox) -> bool:
    return any(fnmatchcase(name, glob) for glob in settings.pass_env)


def without_secrets(request: Request) -> dict[str, str]:
    """The command's environment, with each withheld variable removed or given a harmless value."""
    env = dict(request.env)
    for name in withheld(request):
        del env[name]
        if (placeholder := registries.placeholder_for(name, request)) is not None:
            env[name] = placeholder
        if name.startswith(("GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_")):  # git stops if one of these is missing
            env[name] = "omc.withheld"
    return env


def with_temporary_folder(env: Mapping[str, str], folder: str) -> dict[str, str]:
    names = ["TMPDIR", OWN_TEMPORARY_FOLDER, *(name for name in ("TMP", "TEMP") if name in env)]
    return {**env, **dict.fromkeys(names, folder)}


def with_private_home(
    env: Mapping[str, str], needs: SandboxNeeds, policy: Policy, mounts_folders: bool
) -> dict[str, str]:
    """Points the environment at the private home, where everything has its usual name and no variable moves it."""
    result = {name: value for name, value in env.items() if name not in needs.moved_by}
    if mounts_folders:
        return result
    result["HOME"] = str(policy.private_home)
    for variable in needs.home_variables:
        usual = needs.moved_by[variable]
        has_copies = any(name.startswith(f"{usual}/") for name in policy.copies)
        tools_home = needs.location(usual, env)
        if not has_copies and os.path.isdir(tools_home):
            result[variable] = str(tools_home)
    return result
