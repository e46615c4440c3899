"""Where a Deep Agents agent's files are."""

from collections.abc import Mapping

from deepagents.backends import BackendProtocol, CompositeBackend, StateBackend

COMMAND_SECONDS = 1800
OWN_FILES = "/.agent/"


def with_own_files(project: BackendProtocol, routes: Mapping[str, BackendProtocol]) -> CompositeBackend:
    """Long results and old messages are put aside as files, which would otherwise become part of the change."""
    return CompositeBackend(project, {**routes, OWN_FILES: StateBackend()}, artifacts_root=OWN_FILES)
