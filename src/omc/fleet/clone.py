"""The one repository that a fleet worker works on, with this machine's settings and roles for it."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from omc.agents.roster import Roster, load_roster
from omc.config.schema import Config
from omc.core.errors import UsageError
from omc.core.paths import state_dir
from omc.core.process import Supervisor
from omc.execution.checkout import remove_folder
from omc.fleet.remote import ACCESS_HINT, Remote, RemoteError, find_remote, is_url
from omc.project.place import Place, locate
from omc.runs import store
from omc.runs.settings import settings_for

LOOSE_OBJECTS = 6700  # git's own default


@dataclass(frozen=True)
class Clone:
    place: Place
    remote: Remote
    config: Config
    roster: Roster
    trusted: bool
    warnings: list[str]

    @property
    def key(self) -> str:
        """A stable name for this clone, for use in the names of locks and folders."""
        return _key(os.fspath(self.place.workspace))

    def collect_garbage(self) -> None:
        """Lets git delete unused objects. No ref holds a finished task's, and omc's git commands never collect them."""
        self.place.git().attempt("-c", f"gc.auto={LOOSE_OBJECTS}", "gc", "--auto", "--quiet")


def open_clone(remote_name: str, permissions: str | None) -> Clone:
    """Opens the checkout that this process is in. If `remote_name` is a URL, opens a clone in the state folder."""
    starting = Supervisor("fleet-start")
    with store.owned(starting.run_id, patience=-1):
        if is_url(remote_name):
            place, remote_name = locate(_own_clone(find_remote(Path.cwd(), remote_name, starting))), "origin"
        elif not (place := locate()).has_git:
            raise UsageError("A machine works on one repository. Start it in a clone, or give --remote URL.")
        if not place.git().commit_id("HEAD"):
            raise UsageError(f"{place.workspace} has no commit. Push one to the remote's default branch, and pull.")
        remote = find_remote(place.workspace, remote_name, starting)
        remote.require_access()
    _, loaded = settings_for({"permissions": permissions}, place)
    if loaded.config.permissions == "read-only":
        raise UsageError("`permissions` is read-only on this machine, so it could do no task.")
    roster = load_roster(place, loaded.config)
    return Clone(place, remote, loaded.config, roster, loaded.trusted, [*loaded.warnings, *roster.warnings])


def _own_clone(remote: Remote) -> Path:
    """Returns the folder of omc's own clone of the remote, and clones it on first use."""
    folder = state_dir() / "clones" / _key(remote.repository)
    if not folder.exists():
        draft = folder.with_suffix(".new")
        remove_folder(draft)
        try:
            remote.ask("clone", "--quiet", "--recurse-submodules", "--", remote.url, str(draft))
        except RemoteError as error:
            raise UsageError(f"{error}\n{ACCESS_HINT}") from None
        draft.rename(folder)
    return folder


def _key(name: str) -> str:
    return f"fleet-{hashlib.sha256(os.fsencode(name)).hexdigest()[:8]}"
