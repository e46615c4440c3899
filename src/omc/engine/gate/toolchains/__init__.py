"""What a project is built with: how to set it up, how to check it, and in which environment."""

from omc.engine.gate.toolchains.detection import detect
from omc.engine.gate.toolchains.environ import environment
from omc.engine.gate.toolchains.runners import is_known_runner, kind_of, runner_of

__all__ = ["detect", "environment", "is_known_runner", "kind_of", "runner_of"]
