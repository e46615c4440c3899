"""How much time each sandbox adds to a check."""

import os
import shutil
import subprocess
from pathlib import Path

from rig import median_seconds, report, run_all, scratch_world, under
from sandbox_rig import add_program, put_on_path

from omc import sandbox
from omc.config.sandbox import Sandbox
from omc.sandbox import backends
from omc.toolchains.sandbox_needs import sandbox_needs

TARGET_SECONDS = 0.05


def seconds_for_a_check(world, settings):
    checkout = world.state / "worktrees/gate"
    checkout.mkdir(parents=True, exist_ok=True)
    request = sandbox.Request(
        settings,
        dict(os.environ),
        checkout,
        world.root,
        world.root / ".git",
        world.state / "sandbox/gate",
        sandbox_needs(),
    )

    def check():
        with sandbox.confined([shutil.which("bash"), "-c", "true"], request) as (argv, env):
            subprocess.run(argv, env=env, cwd=checkout, check=True)

    return median_seconds(check, 41)


def added_time():
    with scratch_world() as world:
        world.commit()
        caches = [name for names in sandbox_needs().caches.values() for name in names]
        for name in (*caches, ".nvm", ".pyenv", ".rustup", ".cargo/bin", ".sdkman", ".ssh", ".aws"):
            (Path.home() / name).mkdir(parents=True, exist_ok=True)
        measured = set()
        for _ in range(2):
            if (backend := backends.available()) and backend.name not in measured:
                measured.add(backend.name)
                added = seconds_for_a_check(world, Sandbox()) - seconds_for_a_check(world, Sandbox(enabled=False))
                what = f"Added to a check by {backend.name}"
                report(what, f"{added * 1000:.0f} ms", *under(TARGET_SECONDS, added))
            add_program(world.folder / "no-bubblewrap/bwrap", "exit 1")
            put_on_path(world.folder / "no-bubblewrap")


if __name__ == "__main__":
    run_all(added_time)
