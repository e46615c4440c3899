"""The file backends of a Deep Agents agent."""

from collections.abc import Mapping

from deepagents.backends import BackendProtocol, CompositeBackend, StateBackend

COMMAND_SECONDS = 1800
OWN_FILES = "/.agent/"


def with_own_files(project: BackendProtocol, routes: Mapping[str, BackendProtocol]) -> CompositeBackend:
    """Returns the project's backend, plus an in-memory folder for the agent's own files.

    Deep Agents saves long results and old messages as files, which would otherwise become part of the change.
    """
    return CompositeBackend(project, {**routes, OWN_FILES: StateBackend()}, artifacts_root=OWN_FILES)
