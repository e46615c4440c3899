"""The program that the example package's worker runs."""

import os
import shlex

from support import DATA, write

EXAMPLE_PLUGIN = DATA / "example_plugin"


def put_example_agent_on_path(folder, agent):
    """Makes `example-agent` a program that plays this ScriptedAgent."""
    write(folder, {"bin/example-agent": f"#!/bin/sh\nexec {shlex.join(agent.command)}\n"})
    (folder / "bin/example-agent").chmod(0o755)
    os.environ["PATH"] = os.pathsep.join([str(folder / "bin"), os.environ["PATH"]])
