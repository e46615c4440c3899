"""What the sandbox is told about a command."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import Path

from omc.config.sandbox import Sandbox
from omc.sandbox.needs import SandboxNeeds


@dataclass(frozen=True)
class Request:
    """A command to run in the sandbox: its folders, its environment, and what it may use."""

    settings: Sandbox
    env: Mapping[str, str]
    """The environment that the command would get without a sandbox."""
    checkout: Path
    """The folder that it works in, and may write."""
    workspace: Path
    """The user's own checkout, which may be the same folder."""
    git_dir: Path
    """The repository that the checkouts share."""
    private: Path
    """Where its own home and temporary folders are kept."""
    needs: SandboxNeeds
    """What the tools of all ecosystems keep in the home folder."""
    toolchains: Set[str] = frozenset()
    """The project's package managers, such as `npm`."""
    installs: bool = False
    """Whether it is a setup command, which gets the credentials for package registries."""
    logins_in_checks: tuple[str, ...] = ()
    """How the names begin of the files and variables whose credentials it gets even if it is no setup command."""
    project_registry_settings: str = ""
    """The text of files such as .npmrc as the user wrote them, never as an agent left them."""
    search_dependencies: Callable[[tuple[str, ...]], Sequence[str]] = lambda _words: ()
    """Gives the lines that hold one of these words, of the manifests, lock files and setup as the user wrote them."""
    readable: Sequence[Path] = ()
    """Programs outside the project that the user's own command names."""
    writable: Sequence[Path] = ()
    secret_files: Sequence[Path] = ()
    """Files and folders in the user's checkout that git does not track and that look secret."""
    not_secret: Set[str] = frozenset()
    """Variables that omc has set, and that it gets even if they look secret."""
    shown: Sequence[Path] = ()
    """More folders that it may read, even in omc's state."""
    hidden: Sequence[Path] = ()
    """What the user's rules forbid it to read."""
    unwritable: Sequence[Path] = ()
    """What it must not write, although it lies in a writable folder."""
    isolates_processes: bool = False
    """Whether it is kept from signalling processes outside. It must then outlive all that it starts."""

    def location(self, name: str) -> Path:
        """Where the user keeps what is usually at `name` in the home folder."""
        return self.needs.location(name, self.env)
