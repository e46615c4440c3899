"""The little that omc knows of ecosystems whose packages it does not detect, so that a user's own checks work there.

When one of them gets a toolchain, its entries move there.
"""

from omc.sandbox.needs import SandboxNeeds
from omc.toolchains.base import Commands, Files, Runner, Toolchain


class Other(Toolchain):
    commands = Commands(runners=(Runner("test", r"(mix|swift) test", "-e", operands=r"(?!exec$)\w[\w/.-]*"),))
    files = Files(
        build_folders=(
            *("Pods", "deps", "_build", ".build", "zig-out", ".zig-cache", "dist-newstyle"),
            *(".dart_tool", ".stack-work"),
        )
    )
    sandbox = SandboxNeeds(
        installations=(".opam", ".ghcup", ".elan", ".mix/archives", ".juliaup"),
        optional_caches=(".ivy2/cache", ".pub-cache/hosted", ".hex/packages"),
    )
