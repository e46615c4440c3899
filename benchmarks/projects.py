"""A small and a large project to measure commands in."""

import argparse
import os
from pathlib import Path

from rig import many_files, quietly, scratch_world

from support import CALC  # isort: skip

FILES, COMMITS = 50_000, 5000


def in_both_projects(measure, description):
    """Two benchmarks that call `measure(world, size)`. The command line may name a repository for the large one."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("repository", nargs="?", type=lambda text: Path(text).absolute())
    repository = parser.parse_args().repository

    def small():
        with scratch_world() as world:
            world.commit()
            measure(world, "small")

    def large():
        with scratch_world() as world:
            if repository:
                clone(world, repository)
            else:
                generate_large(world)
            measure(world, "large")

    return small, large


def generate_large(world):
    """The files in one commit, and then a history of small changes."""
    world.git("init", "-q", "-b", "main")
    files = {**CALC, **many_files(FILES)}
    changes = [files, *({name: f"{name} was changed\n"} for name in list(files)[-COMMITS:])]
    stream = []
    for number, changed in enumerate(changes):
        stream.append(f"commit refs/heads/main\ncommitter T <t@example.invalid> {10**9 + number} +0000\ndata 6\nChange")
        stream += [f"M 644 inline {name}\ndata {len(text)}\n{text}" for name, text in changed.items()]
    quietly("git", "fast-import", input="\n".join(stream).encode(), cwd=world.root)
    world.git("checkout", "-q", "main")


def clone(world, repository):
    world.git("clone", "-q", "--shared", os.fspath(repository), ".")
    world.git("checkout", "-q", "-B", "main")
