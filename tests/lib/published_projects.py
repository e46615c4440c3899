"""Published source packages to try omc on."""

import subprocess
import sys
import tarfile

# The package, what it is built with, a file, a piece of it, and the bug that takes its place.
PROJECTS = [
    ("humanize==4.17.0", "pip", "src/humanize/number.py", 'PS_("2 (male)", "nd")', 'PS_("2 (male)", "th")'),
    ("tomlkit==0.15.3", "poetry", "tomlkit/_utils.py", 'tz.upper() == "Z"', 'tz.upper() == "Y"'),
    ("click==8.5.1", "uv", "src/click/termui.py", '"green": 32', '"green": 33'),
    ("minimist@1.2.8", "npm", "index.js", "? Number(val)", "? Number(val) + 1"),
]


def unpack(package, world):
    name = package.partition("==")[0]
    fetch = (
        [sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", name]
        if "==" in package
        else ["npm", "pack"]
    )
    subprocess.run([*fetch, package], cwd=world.folder, check=True, capture_output=True)
    with tarfile.open(next(world.folder.glob("*gz"))) as archive:
        archive.extractall(world.folder / "source", filter="data")
    (world.root,) = (world.folder / "source").iterdir()
