"""Takes the reviewer's role and settings for `omc verify` from the base, so that a change cannot pick its judge."""

import os
from dataclasses import replace
from functools import reduce
from pathlib import Path
from tempfile import TemporaryDirectory

from omc.agents.roster import Roster, load_roster
from omc.agents.routing import assign
from omc.config.load import FILE_NAME, Loaded, merge, read_layer
from omc.config.schema import Config
from omc.core.errors import UsageError
from omc.core.paths import MARKDOWN
from omc.engine.spec import Spec
from omc.git.repository import CommitTree, Git
from omc.project.place import Place

ROLES_CHANGED = "The change alters roles or their settings in .omc/. Its reviewer is still the one that the base sets."
# `workers`, `providers` and `gateway` are not among them, since those count only once the user has trusted them.
REVIEWER_KEYS = frozenset(
    {
        "agents",
        "categories",
        "disabledAgents",
        "fallbackModels",
        "models",
        "requireProof",
        "reviewer",
        "routing",
        "worker",
    }
)


def from_the_base(place: Place, loaded: Loaded, base: str) -> tuple[Loaded, Roster]:
    """Returns the settings and roles as they would be without the change. Files that git ignores count as they are."""
    if not place.has_git:
        return loaded, load_roster(place, loaded.config)
    own_folder = place.workspace / ".omc"
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        _copy_settings(place.git(), base, folder)
        source = str(own_folder / FILE_NAME)
        before = read_layer(folder / FILE_NAME)
        now = loaded.layers[source]
        layer = {key: value for key, value in now.items() if key not in REVIEWER_KEYS}
        layer |= {key: value for key, value in before.items() if key in REVIEWER_KEYS}
        layers = loaded.layers | {source: layer}
        config = Config.model_validate(reduce(merge, layers.values()))
        roster = load_roster(place, config, {own_folder: folder})
        is_changed = layer != now or _role_files(folder) != _role_files(own_folder)
    warnings = [*loaded.warnings, ROLES_CHANGED] if is_changed else loaded.warnings
    return replace(loaded, config=config, layers=layers, warnings=warnings), roster


def refuse_a_changed_program(spec: Spec, changed: set[str]) -> None:
    """Raises if the reviewer is a command that runs a changed file, since it is run from the user's checkout."""
    name = assign(spec.roles["code-reviewer"], spec.config).worker
    workspace = spec.place.workspace
    if name not in spec.config.workers or not spec.place.has_git:
        return
    for word in spec.config.workers[name].command:
        path = os.path.relpath(workspace / os.path.expanduser(word), workspace)
        if path in changed:
            raise UsageError(
                f"The reviewer {name} runs {path}, which is part of the change under review. "
                "Name another with --reviewer."
            )


def _copy_settings(git: Git, base: str, folder: Path) -> None:
    """Writes the base's `.omc/` config and role files, and the ones that git ignores, into the folder."""
    (folder / "agents").mkdir()
    for path in filter(_is_settings_file, CommitTree(git, base).files):
        found = git.raw("cat-file", "--batch", "--follow-symlinks", stdin=os.fsencode(f"{base}:{path}\n"))
        header, _, content = found.partition(b"\n")
        if b" blob " in header:
            (folder / path.removeprefix(".omc/")).write_bytes(content[:-1])
    ignored = git.names("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", ".omc")
    for path in filter(_is_settings_file, ignored):
        (folder / path.removeprefix(".omc/")).write_bytes((git.root / path).read_bytes())


def _is_settings_file(path: str) -> bool:
    return path == f".omc/{FILE_NAME}" or os.path.dirname(path) == ".omc/agents"


def _role_files(folder: Path) -> dict[str, bytes]:
    return {file.name: file.read_bytes() for file in folder.glob(f"agents/{MARKDOWN}") if file.is_file()}
