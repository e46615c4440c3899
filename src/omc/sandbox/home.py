"""Finds the user's home folder and credentials, which the sandbox hides. Also has the sandbox's helpers for paths."""

import os
import pwd
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from omc.core import paths
from omc.sandbox.needs import SandboxNeeds

# Variables that name where credentials are kept, or a service that signs with them.
CREDENTIAL_VARIABLES = (
    *("SSH_AUTH_SOCK", "GPG_AGENT_INFO", "GNUPGHOME", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "KRB5CCNAME"),
    *("GIT_ASKPASS", "SSH_ASKPASS", "VSCODE_GIT_IPC_HANDLE", "TMUX", "XAUTHORITY", "HISTFILE", "PASSWORD_STORE_DIR"),
    *("AWS_CONFIG_FILE", "AZURE_CONFIG_DIR", "CLOUDSDK_CONFIG", "KUBECONFIG", "DOCKER_CONFIG", "PGPASSFILE"),
    *("GH_CONFIG_DIR", "GLAB_CONFIG_DIR", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "OMC_STATE_DIR"),
)
# Each entry of these may be a link to a file elsewhere, as managers of dotfiles make them.
LINK_FOLDERS = (".config", ".local", ".local/share", ".ssh", ".aws", ".kube", ".docker", ".config/gh", ".claude")
CONTAINER_SOCKETS = (
    *("/var/run/docker.sock", "/run/docker.sock", "/run/podman/podman.sock", "/run/containerd/containerd.sock"),
    *("/var/snap/lxd/common/lxd/unix.socket", "/var/lib/incus/unix.socket"),
)
CONTAINER_VARIABLES = ("DOCKER_HOST", "CONTAINER_HOST")
SYSTEM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/dev", "/proc", "/sys", "/nix", "/System")


def home_folders() -> list[Path]:
    """$HOME, and the account's own home folder if that is another."""
    folders = [Path.home()]
    with suppress(KeyError):
        folders.append(Path(pwd.getpwuid(os.getuid()).pw_dir))
    return [folder for folder in dict.fromkeys(map(real, folders)) if not is_system_path(folder)]


def credential_folders() -> list[Path]:
    """The real paths of the folders with keys and logins. Only the user's own settings can open them."""
    own = [paths.state_dir(), paths.user_config_dir()]
    agents = [paths.claude_home(), paths.codex_home(), paths.gemini_home(), paths.dcode_home(), paths.opencode_data()]
    keys = [Path.home() / name for name in (".ssh", ".aws", ".gnupg")]
    return [real(folder) for folder in (*own, *agents, *keys)]


def container_sockets(env: Mapping[str, str]) -> list[Path]:
    """The sockets of container engines. Whoever can use one can mount any folder of the machine."""
    addresses = (env.get(name, "") for name in CONTAINER_VARIABLES)
    named = [address.removeprefix("unix://") for address in addresses if address.startswith("unix:///")]
    return [Path(path) for path in (*named, *CONTAINER_SOCKETS) if os.path.exists(path)]


def link_targets(needs: SandboxNeeds, env: Mapping[str, str]) -> Iterator[Path]:
    """The real paths of the home folder's dotfiles that are symbolic links."""
    entries = [entry for entry in entries_of(Path.home()) if entry.name.startswith(".")]
    entries += [entry for name in LINK_FOLDERS for entry in entries_of(needs.location(name, env))]
    return (real(entry.path) for entry in entries if entry.is_symlink())


def is_system_path(path: Path) -> bool:
    """Whether the path belongs to the operating system, and so is never hidden. /usr/home does not."""
    return len(path.parts) < 2 or (f"/{path.parts[1]}" in SYSTEM_FOLDERS and "home" not in path.parts)


def entries_of(folder: Path) -> list[os.DirEntry[str]]:
    """The folder's entries. Empty if it does not exist or cannot be read."""
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []


def real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def is_within(path: Path, folder: Path) -> bool:
    """Whether the path is the folder or lies below it. `Path.is_relative_to` is too slow for thousands of calls."""
    return f"{path}/".startswith(f"{str(folder).rstrip('/')}/")


def text_of(file: Path) -> str:
    """The file's text. Empty if there is no such file, or it cannot be read."""
    try:
        return file.read_text("utf-8", "replace") if os.path.isfile(file) else ""
    except OSError:
        return ""
