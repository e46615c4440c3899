"""What a project is built with: how to set it up, how to check it, and in which environment."""

from omc.toolchains.detection import detect
from omc.toolchains.environ import environment
from omc.toolchains.runners import is_known_runner, kind_of, runner_of

__all__ = ["detect", "environment", "is_known_runner", "kind_of", "runner_of"]
