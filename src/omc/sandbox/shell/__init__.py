"""The shell of an author: a program that an agent calls in place of bash, and whose commands run in omc's sandbox.

`client.py` is that program. It hands each command to `Shell`, in omc's process, which takes the secrets out of its
environment and passes it to `runner.py`. That stays in the sandbox for the whole turn, so all commands share their
processes and /tmp, and end together.
"""

from omc.sandbox.shell.request import ShellRequest
from omc.sandbox.shell.session import Shell, can_protect_files, is_offered, is_offered_in_place

__all__ = ["Shell", "ShellRequest", "can_protect_files", "is_offered", "is_offered_in_place"]
