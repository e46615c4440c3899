"""Runs the command line in a process forked from one that has imported it, which saves half a second each time."""

import gc
import os
import pkgutil
import sys
from importlib import import_module

from pydantic import BaseModel

from omc.cli import commands, main


def warm_up():
    for module in pkgutil.iter_modules(commands.__path__):
        import_module(f"omc.cli.commands.{module.name}")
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
