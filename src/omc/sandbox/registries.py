"""The settings of package managers and git. Setup gets them with their credentials, and checks without."""

import json
import os
import re
import subprocess
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from omc.core.redact import is_secret_variable
from omc.sandbox.home import location, text_of
from omc.sandbox.request import Request

SETTINGS_FILES = (
    *(".npmrc", ".yarnrc", ".yarnrc.yml", ".bunfig.toml", ".config/pnpm/rc", ".config/pip/pip.conf", ".pip/pip.conf"),
    *("Library/Application Support/pip/pip.conf", ".config/uv/uv.toml", ".config/pypoetry/config.toml", ".condarc"),
    *(".cargo/config.toml", ".cargo/config", ".config/go/env", ".gradle/gradle.properties", ".bundle/config"),
    *(".config/mise/config.toml", ".gemrc"),
)
CREDENTIAL_FILES = (
    *(".netrc", ".config/pypoetry/auth.toml", "Library/Application Support/pypoetry/auth.toml"),
    *(".local/share/uv/credentials/credentials.toml", ".cargo/credentials.toml", ".cargo/credentials"),
    *(".m2/settings.xml", ".m2/settings-security.xml", ".gradle/init.gradle", ".gradle/init.gradle.kts"),
    *(".gradle/init.d", ".config/composer/auth.json", ".composer/auth.json", ".nuget/NuGet/NuGet.Config"),
)
PROJECT_SETTINGS_FILES = (
    *(".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", "pnpm-workspace.yaml", "Pipfile"),
    *("requirements.txt", "requirements-dev.txt", ".mvn/settings.xml"),
)
REGISTRY_VARIABLE = re.compile(
    r"(NPM|PNPM|YARN|BUN|COREPACK|PIP|POETRY_HTTP_BASIC|POETRY_REPOSITORIES|CARGO_REGISTRIES|BUNDLE|MAVEN|MVNW)_.+"
    r"|UV_\w*INDEX.*|NODE_AUTH_TOKEN|GOPROXY|COMPOSER_AUTH|ORG_GRADLE_PROJECT_.+|(HTTPS?|ALL)_PROXY",
    re.I,
)
# These download while they build, so their checks need what otherwise only setup gets: files, and variables.
DOWNLOADS_IN_CHECKS = {
    "cargo": (".cargo/", "CARGO_REGISTRIES_"),
    "maven": (".m2/", "MAVEN_", "MVNW_"),
    "gradle": (".gradle/", "ORG_GRADLE_PROJECT_"),
    "go": (".config/go/", "GOPROXY"),
}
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
    for name in (*SETTINGS_FILES, *CREDENTIAL_FILES):
        text = text_of(location(name, request.env))
        if name.startswith(".cargo/credentials"):
            # The [registry] table holds the token that publishes to crates.io, which no download needs.
            private_registries = re.findall(r"^\[registries\b.*(?:\n(?!\[).*)*", text, re.M)
            if private_registries and _may_use(name, request):
                yield SettingsFile(name, "\n".join(private_registries) + "\n")
        elif _may_use(name, request):
            yield SettingsFile(name, None)
        elif name in SETTINGS_FILES:
            cleaned = _without_credentials(text)
            yield SettingsFile(name, None if cleaned == text else cleaned)
    yield SettingsFile(".gitconfig", _git_settings(request))


def needed_variables(request: Request) -> set[str]:
    """Those that the command may see although they hold credentials."""
    names = {name for name in request.env if REGISTRY_VARIABLE.fullmatch(name) and _may_use(name, request)}
    texts = [request.project_registry_settings if request.installs else ""]
    files = [name for name in (*SETTINGS_FILES, *CREDENTIAL_FILES) if _may_use(name, request)]
    texts += [text_of(location(name, request.env)) for name in files]
    return names | set(VARIABLE_REFERENCE.findall("\n".join(texts)))


def stand_in(name: str, request: Request) -> str | None:
    """A harmless value for a withheld variable, where leaving it out would do damage."""
    if REGISTRY_VARIABLE.fullmatch(name):
        # Without its address, a package manager would ask the public registry for private names.
        address = URL_LOGIN.sub("", request.env[name])
        if address != request.env[name] and not is_secret_variable(name, address):
            return address
    # yarn runs no script while its settings name a variable that is not set.
    return "" if name in VARIABLE_REFERENCE.findall(request.project_registry_settings) else None


def _may_use(name: str, request: Request) -> bool:
    """Whether the command gets the credentials in this file or variable."""
    if request.installs:
        return True
    if name == ".netrc":
        return "go" in request.toolchains and _has_private_go_modules(request.env)
    return any(name.startswith(DOWNLOADS_IN_CHECKS.get(toolchain, ())) for toolchain in request.toolchains)


def _has_private_go_modules(env: Mapping[str, str]) -> bool:
    stored = dict(re.findall(r"^(\w+)=(.*)", text_of(location(".config/go/env", env)), re.M))
    return any(env.get(name) or stored.get(name) for name in ("GOPRIVATE", "GONOSUMDB"))


def _without_credentials(text: str) -> str:
    def is_secret(line: str) -> bool:
        line = line.rpartition("/:")[2]  # npm puts the registry's address before the key
        return is_secret_variable("", line) or any(
            key == "npmAuthIdent" or is_secret_variable(key, value) for key, value in SETTING.findall(line)
        )

    return "".join(line for line in URL_LOGIN.sub("", text).splitlines(keepends=True) if not is_secret(line))


def _git_settings(request: Request) -> str:
    """The user's global settings as one file, since the files that they include are hidden."""
    if not any(os.path.exists(location(name, request.env)) for name in (".gitconfig", ".config/git/config")):
        return ""
    listing = ["git", "config", "--global", "--includes", "--list", "--null"]
    listed = subprocess.run(listing, cwd=request.workspace, capture_output=True, check=False).stdout
    lines = []
    for entry in listed.decode(errors="replace").split("\0"):
        key, _, value = entry.partition("\n")
        has_login = is_secret_variable("", key) or is_secret_variable("", value)
        if GIT_SETTING.fullmatch(key) and (request.installs or not has_login):
            section, _, rest = key.partition(".")
            subsection, _, name = rest.rpartition(".")
            heading = f"{section} {_quoted(subsection)}" if subsection else section
            lines.append(f"[{heading}]\n\t{name} = {_quoted(value)}\n")
    return "".join(lines)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
