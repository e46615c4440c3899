"""What a sandboxed command gets from the home folder. All else there is hidden. Names are relative to that folder."""

import os
import pwd
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from omc.core import paths

# Read-only. Where a name ends in /*, a command can add entries of its own, which go to its private home.
TOOLCHAINS = (
    *(".pyenv", ".python-version", ".local/lib", ".local/include", ".local/share/uv/python/*", ".local/share/uv/tools"),
    *(".local/pipx/venvs", ".local/pipx/shared", ".local/share/pipx/venvs", ".local/share/pipx/shared", ".rye"),
    *(".local/share/pypoetry/venv", ".local/share/virtualenvs", ".virtualenvs", ".pixi/envs", ".conda/envs"),
    *("miniconda3", "anaconda3", "miniforge3", "mambaforge", "micromamba", ".local/share/mamba"),
    *(".nvm", ".config/nvm", ".nvmrc", ".node-version", ".volta", ".fnm", ".local/share/fnm", ".nodenv", ".bun/bin"),
    *(".rustup", ".cargo/bin", ".cargo/env", "go/bin", "sdk", ".goenv", ".gvm"),
    *(".asdf", ".tool-versions", ".local/share/mise", ".local/state/mise", ".proto", ".nix-profile"),
    *(".sdkman", ".jenv", ".jdks", ".gradle/jdks/*", ".m2/toolchains.xml", "Android/Sdk", "Library/Android/sdk"),
    *(".rbenv", ".rvm", ".rubies", ".gem/ruby", ".local/share/gem/ruby", "perl5", ".opam", ".ghcup", ".elan"),
    *(".dotnet/sdk", ".dotnet/shared", ".dotnet/host", ".dotnet/packs", ".mix/archives", ".juliaup", ".linuxbrew"),
    *("Library/Python", "Library/Java", "Library/Application Support/pypoetry/venv", ".local/share/fonts", ".fonts"),
    # Tools look for these in every folder above the checkout, and some stop at one that they cannot read.
    *(".editorconfig", "package.json", "pyproject.toml", ".gitignore", ".config/git/ignore", ".config/git/attributes"),
)

USER_CACHE = "Library/Caches" if sys.platform == "darwin" else ".cache"
# Writable, by the package manager that fills them. Their parents hold logins, and programs that the user runs.
CACHES = {
    "pip": (f"{USER_CACHE}/pip",),
    "uv": (".cache/uv",),
    "poetry": (f"{USER_CACHE}/pypoetry/cache", f"{USER_CACHE}/pypoetry/artifacts"),
    "npm": (".npm/_cacache",),
    "pnpm": ("Library/pnpm/store" if sys.platform == "darwin" else ".local/share/pnpm/store", f"{USER_CACHE}/pnpm"),
    "yarn": ("Library/Caches/Yarn" if sys.platform == "darwin" else ".cache/yarn", ".yarn/berry/cache"),
    "bun": (".bun/install/cache",),
    "cargo": (".cargo/registry", ".cargo/git"),
    "go": ("go/pkg/mod", "go/pkg/sumdb", f"{USER_CACHE}/go-build"),
    "maven": (".m2/repository", ".m2/wrapper"),
    "gradle": (".gradle/caches", ".gradle/wrapper"),
}
OTHER_CACHES = (
    *(f"{USER_CACHE}/{name}" for name in ("ms-playwright", "Cypress", "node-gyp", "deno", "composer", "ccache")),
    *(".cache/node/corepack", ".cache/puppeteer", ".cache/huggingface/hub", ".cache/torch", ".cache/sccache"),
    *(".cargo/.package-cache", ".cargo/.package-cache-mutate"),  # cargo's locks on its caches
    *(".nuget/packages", ".ivy2/cache", ".pub-cache/hosted", ".hex/packages"),
)

# Variables that move something away from its usual name. The first that fits a name counts.
MOVED_BY = {
    "PIP_CACHE_DIR": f"{USER_CACHE}/pip",
    "UV_CACHE_DIR": ".cache/uv",
    "POETRY_CACHE_DIR": f"{USER_CACHE}/pypoetry",
    "YARN_CACHE_FOLDER": CACHES["yarn"][0],
    "npm_config_cache": ".npm",
    "NPM_CONFIG_CACHE": ".npm",
    "npm_config_userconfig": ".npmrc",
    "NPM_CONFIG_USERCONFIG": ".npmrc",
    "PIP_CONFIG_FILE": ".config/pip/pip.conf",
    "UV_CONFIG_FILE": ".config/uv/uv.toml",
    "NETRC": ".netrc",
    "GIT_CONFIG_GLOBAL": ".gitconfig",
    "GOMODCACHE": "go/pkg/mod",
    "GOCACHE": f"{USER_CACHE}/go-build",
    "GOPATH": "go",
    "CARGO_HOME": ".cargo",
    "GRADLE_USER_HOME": ".gradle",
    "HF_HOME": ".cache/huggingface",
    "XDG_CACHE_HOME": ".cache",
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
}

# Variables that name where credentials are kept, or a service that signs with them.
CREDENTIAL_VARIABLES = (
    *("SSH_AUTH_SOCK", "GPG_AGENT_INFO", "GNUPGHOME", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "KRB5CCNAME"),
    *("GIT_ASKPASS", "SSH_ASKPASS", "VSCODE_GIT_IPC_HANDLE", "TMUX", "XAUTHORITY", "HISTFILE", "PASSWORD_STORE_DIR"),
    *("AWS_CONFIG_FILE", "AZURE_CONFIG_DIR", "CLOUDSDK_CONFIG", "KUBECONFIG", "DOCKER_CONFIG", "PGPASSFILE"),
    *("GH_CONFIG_DIR", "GLAB_CONFIG_DIR", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "OMC_STATE_DIR"),
)
# Each entry of these may be a link to a file elsewhere, as managers of dotfiles make them.
LINK_FOLDERS = (".config", ".local", ".local/share", ".ssh", ".aws", ".kube", ".docker", ".config/gh", ".claude")
SYSTEM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/dev", "/proc", "/sys", "/nix", "/System")


def location(name: str, env: Mapping[str, str]) -> Path:
    """Where the user has what is usually at `name` in the home folder."""
    for variable, rest in _movers(name):
        if os.path.isabs(moved := env.get(variable, "").partition(os.pathsep)[0]):
            return Path(moved + rest)
    return _in_home(os.path.expanduser("~"), name)


@cache
def _movers(name: str) -> list[tuple[str, str]]:
    """The variables that can move it, each with the part of the name that follows their value."""
    fitting = {variable: usual for variable, usual in MOVED_BY.items() if f"{name}/".startswith(f"{usual}/")}
    return [(variable, name.removeprefix(usual)) for variable, usual in fitting.items()]


@cache
def _in_home(home: str, name: str) -> Path:
    """Cached, since making some hundred paths would be much of the time that the sandbox adds to a check."""
    return Path(home, name)


def home_folders() -> list[Path]:
    """$HOME, and the account's own home folder if that is another."""
    folders = [Path.home()]
    with suppress(KeyError):
        folders.append(Path(pwd.getpwuid(os.getuid()).pw_dir))
    return [folder for folder in dict.fromkeys(map(real, folders)) if not is_system_path(folder)]


def credential_folders() -> list[Path]:
    """Places that nothing but the user's own settings can open, wherever they have been moved or linked to."""
    own = [paths.state_dir(), paths.user_config_dir()]
    agents = [paths.claude_home(), paths.codex_home(), paths.gemini_home(), paths.dcode_home(), paths.opencode_data()]
    keys = [Path.home() / name for name in (".ssh", ".aws", ".gnupg")]
    return [real(folder) for folder in (*own, *agents, *keys)]


def link_targets(env: Mapping[str, str]) -> Iterator[Path]:
    """What the home folder's dotfiles are links to."""
    entries = [entry for entry in entries_of(Path.home()) if entry.name.startswith(".")]
    entries += [entry for name in LINK_FOLDERS for entry in entries_of(location(name, env))]
    return (real(entry.path) for entry in entries if entry.is_symlink())


def is_system_path(path: Path) -> bool:
    """Whether it belongs to the operating system, and so is never hidden. /usr/home does not."""
    return len(path.parts) < 2 or (f"/{path.parts[1]}" in SYSTEM_FOLDERS and "home" not in path.parts)


def entries_of(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []


def real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def is_within(path: Path, folder: Path) -> bool:
    """As `Path.is_relative_to`, which is too slow for the thousands of comparisons before each check."""
    return f"{path}/".startswith(f"{str(folder).rstrip('/')}/")


def text_of(file: Path) -> str:
    """Empty if there is no such file, or it cannot be read."""
    try:
        return file.read_text("utf-8", "replace") if os.path.isfile(file) else ""
    except OSError:
        return ""
