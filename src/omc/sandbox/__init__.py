"""Runs a command so that it writes only to its checkout, and finds none of the user's credentials.

`policy` decides what is readable and writable, `variables` what is in the environment, and a backend enforces it.
"""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from omc.config.sandbox import Sandbox
from omc.sandbox import backends, private_folders, variables
from omc.sandbox.policy import Access, policy_for
from omc.sandbox.request import Request

__all__ = ["Request", "confined", "describe"]


@contextmanager
def confined(argv: Sequence[str], request: Request) -> Iterator[tuple[list[str], dict[str, str]]]:
    """Yields the command line and the environment that run `argv` in the sandbox. `argv[0]` must be a full path."""
    is_enabled = request.settings.enabled
    env = variables.without_secrets(request) if is_enabled else dict(request.env)
    if not (is_enabled and (backend := backends.available())):
        folder = private_folders.make_temporary_folder(request.private)
        yield list(argv), env | {variables.OWN_TEMPORARY_FOLDER: str(folder)}
        return
    policy = policy_for(request)
    private_folders.prepare(policy, request.needs, backend.mounts_folders)
    env = variables.with_private_home(env, request.needs, policy, backend.mounts_folders)
    if backend.mounts_folders:
        yield backend.command(policy, argv), variables.with_temporary_folder(env, f"/tmp/{private_folders.TMPDIR_NAME}")
        return
    # Not among the other private folders, whose long paths leave no room for the name of a socket.
    with tempfile.TemporaryDirectory(prefix="omc-", ignore_cleanup_errors=True) as temporary:
        policy.rules[Path(temporary).resolve()] = Access.WRITE
        yield backend.command(policy, argv), variables.with_temporary_folder(env, temporary)


def describe(settings: Sandbox) -> tuple[str, bool]:
    """A line that says which sandbox checks and setup get, and whether that is weaker than the settings ask for."""
    if not settings.enabled:
        return "Sandbox for checks and setup: none, since sandbox.enabled is false.", False
    if backend := backends.available():
        return f"Sandbox for checks and setup: {backend.name}.", False
    return (
        "No sandbox can start here, so checks and setup can read and write all your files. "
        "Secret variables are still withheld. On Linux, install bubblewrap or use a kernel with Landlock."
    ), True
