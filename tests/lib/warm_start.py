"""Runs the command line in a process forked from one that has imported it, which saves half a second each time."""

import gc
import os
import pkgutil
import sys
from importlib import import_module

from pydantic import BaseModel

from omc import toolchains
from omc.cli import commands, main
from omc.core.globs import matcher
from omc.toolchains import ecosystems

IMPORTED_LATE = """
    cli.driving cli.dry_run fleet.settings hosts.delegation pull_requests.start runs.clean runs.goal_runs runs.notices
    runs.opening testing.demo agents.workers.claude
"""


def _subclasses(parent):
    return [each for child in parent.__subclasses__() for each in (child, *_subclasses(child))]


def warm_up():
    for module in pkgutil.iter_modules(commands.__path__):
        import_module(f"omc.cli.commands.{module.name}")
    for name in IMPORTED_LATE.split():
        import_module(f"omc.{name}")
    for module in pkgutil.iter_modules(ecosystems.__path__, "omc.toolchains.ecosystems."):
        import_module(module.name)
    # Only the patterns: the table of toolchains stays unread, since a test may add a plug-in to it.
    for built_in in _subclasses(toolchains.Toolchain):
        matcher(f"{built_in.files.tests} {built_in.files.test_data} {built_in.files.runner_settings}".split())
    models = [BaseModel]
    for model in models:
        models += model.__subclasses__()
        if model.__module__.startswith("omc."):
            model.model_rebuild(raise_errors=False)
    gc.freeze()


def run(args, cwd, env, folder):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        os.dup2(os.open(f"{folder}/{name}", os.O_RDWR | os.O_CREAT), number)
        setattr(sys, name, open(number, "w" if number else "r", encoding="utf-8", closefd=False))  # noqa: SIM115
    sys.argv = ["omc", *args]
    main()


warm_up()
