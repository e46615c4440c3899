"""A tox plug-in that passes omc's requests to the test runner on into tox's environments.

omc never imports it. A copy runs in tox's own Python.
"""

from __future__ import annotations

import os
from typing import Any

import pluggy

SCRATCH = os.path.dirname(os.path.dirname(__file__))


@pluggy.HookimplMarker("tox")(optionalhook=True)  # tox 3 has no such hook
def tox_add_env_config(env_conf: Any) -> None:
    passed = env_conf["pass_env"]
    if "PYTHONPATH" not in passed and "*" not in passed:
        # With the other entries, the tests would import the checkout's code and not the package that tox installs.
        own = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry.startswith(SCRATCH)]
        env_conf["set_env"].update({"PYTHONPATH": os.pathsep.join(own)}, override=False)
    passed.append("PYTEST_ADDOPTS")
