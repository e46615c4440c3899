"""Hands the settings of package managers and git to a command: with credentials to setup, and without to checks."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from omc.core import programs
from omc.core.redact import is_secret_variable
from omc.git.settings import as_config_file, parse_listing
from omc.sandbox import netrc_logins
from omc.sandbox.home import text_of
from omc.sandbox.request import Request

VARIABLE_REFERENCE = re.compile(r"(?:\$\{?(?:env\.)?|getenv\([\"'])([A-Za-z_]\w*)")
URL_LOGIN = re.compile(r"(?<=://)[^\s/@]+@")
SETTING = re.compile(r"""([\w.-]+)["']?\s*[=: ]\s*["']?([^\s"']+)""")
# What a test suite may rely on. Not helpers for credentials, headers, hooks or signing, whose keys are hidden.
GIT_SETTING = re.compile(
    r"user\.(name|email)|init\.defaultbranch|safe\..+|core\.(autocrlf|eol|quotepath)|protocol\..+|filter\.lfs\..+"
    r"|pull\..+|http\.(.+\.)?(proxy|sslcainfo|sslverify)|url\..+\.insteadof"
)


class SettingsFile(NamedTuple):
    name: str
    text: str | None
    """What the command gets in place of the user's file. None gives it the file itself."""


def settings_files(request: Request) -> Iterator[SettingsFile]:
    """The settings and credential files that the command gets in its home folder."""
    for name in request.needs.registry_files:
        if _may_use(name, request):
            if (part := _part_for_installs(name, request)) != "":
                yield SettingsFile(name, part)
        elif name in request.needs.settings_files:
            text = text_of(request.location(name))
            cleaned = _without_credentials(text)
            yield SettingsFile(name, None if cleaned == text else cleaned)
    yield SettingsFile(".gitconfig", _git_settings(request) + _lfs_setting(request))


def needed_variables(request: Request) -> set[str]:
    """The variables that the command may see although they hold credentials."""
    names = {name for name in request.env if request.needs.is_registry_variable(name) and _may_use(name, request)}
    texts = [request.project_registry_settings if request.installs else ""]
    files = [name for name in request.needs.registry_files if _may_use(name, request)]
    texts += [text_of(request.location(name)) for name in files]
    return names | set(VARIABLE_REFERENCE.findall("\n".join(texts)))


def has_logins(request: Request) -> bool:
    """Whether the user has any login for a registry, of those that this command may use."""
    needs = request.needs
    if any(is_secret_variable(name, request.env.get(name, "")) for name in needed_variables(request)):
        return True
    for name in needs.registry_files:
        part = _part_for_installs(name, request)
        text = text_of(request.location(name)) if part is None else part
        if text != ("" if name in needs.credential_files else _without_credentials(text)):
            return True
    return False


def withholds_netrc_logins(request: Request) -> bool:
    """Whether the command gets the .netrc's logins for registries, and that file holds others too."""
    return _may_use(netrc_logins.NAME, request) and netrc_logins.withholds_some(request)


def placeholder_for(name: str, request: Request) -> str | None:
    """A harmless value for a withheld variable, where leaving it out would do damage."""
    if request.needs.is_registry_variable(name):
        # Without its address, a package manager would ask the public registry for private names.
        address = URL_LOGIN.sub("", request.env[name])
        if address != request.env[name] and not is_secret_variable(name, address):
            return address
    # yarn runs no script while its settings name a variable that is not set.
    return "" if name in VARIABLE_REFERENCE.findall(request.project_registry_settings) else None


def _may_use(name: str, request: Request) -> bool:
    """Whether the command gets the credentials in this file or variable."""
    return request.installs or name.startswith(request.logins_in_checks)


def _part_for_installs(name: str, request: Request) -> str | None:
    """What downloads need of a credential file that may hold more. None if the file is handed out whole."""
    if name == netrc_logins.NAME:
        return None if netrc_logins.is_allowed_whole(request) else netrc_logins.for_registries(request)
    keep_part = request.needs.credential_filters.get(name)
    return keep_part(text_of(request.location(name))) if keep_part else None


def _without_credentials(text: str) -> str:
    """A settings file without the logins in its URLs, and without the lines that hold a secret."""

    def is_secret(line: str) -> bool:
        line = line.rpartition("/:")[2]  # npm puts the registry's address before the key
        return is_secret_variable("", line) or any(
            key == "npmAuthIdent" or is_secret_variable(key, value) for key, value in SETTING.findall(line)
        )

    return "".join(line for line in URL_LOGIN.sub("", text).splitlines(keepends=True) if not is_secret(line))


@lru_cache(maxsize=32)
def without_git_logins(config: str) -> str:
    """A repository's config without the tokens in its addresses and headers, as `git clone` and CI leave them."""
    kept = []
    for line in config.splitlines(keepends=True):
        cleaned = URL_LOGIN.sub("", line) if is_secret_variable("", line) else line
        key, _, value = map(str.strip, cleaned.partition("="))
        if key.startswith("[") or not (key.lower() == "extraheader" or is_secret_variable(key, value)):
            kept.append(cleaned)
    return "".join(kept)


def _git_settings(request: Request) -> str:
    """The user's global git settings that tests may need, as one file, since included files are hidden."""
    if not any(os.path.exists(request.location(name)) for name in (".gitconfig", ".config/git/config")):
        return ""
    listing = ["git", "config", "--global", "--includes", "--list", "--null"]
    listed = programs.run(listing, cwd=request.workspace, capture_output=True, check=False).stdout
    kept = []
    for key, value in parse_listing(listed.decode(errors="replace")):
        has_login = is_secret_variable("", key) or is_secret_variable("", value)
        if GIT_SETTING.fullmatch(key) and (request.installs or not has_login):
            kept.append((key, value))
    return as_config_file(kept)


def _lfs_setting(request: Request) -> str:
    """Git LFS writes even for `git status`, and may not do so in the repository."""
    if not os.path.isdir(request.git_dir / "lfs"):
        return ""
    return as_config_file([("lfs.storage", str(request.private / "home/.git-lfs"))])
