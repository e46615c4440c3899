"""What a project is built with: how to set it up, how to check it, and how to read the results.

`base.Toolchain` is the interface, `ecosystems/` has the implementations, and `table.py` lists them. The other modules
here ask every toolchain in the table, and combine the answers.
"""

from omc.toolchains.base import Toolchain
from omc.toolchains.detection import detect
from omc.toolchains.environ import environment
from omc.toolchains.runners import is_known_runner, kind_of, runner_of

__all__ = ["Toolchain", "detect", "environment", "is_known_runner", "kind_of", "runner_of"]
