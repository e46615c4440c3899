"""A recipe that an agent has worked out, and the file in which omc keeps it for the project."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from omc.core.files import write_atomically
from omc.core.paths import state_dir
from omc.core.record import Record
from omc.toolchains.folder import CachedTree, Folder
from omc.toolchains.model import Check, CheckKind, Tree
from omc.toolchains.recipes.installs import installs_of
from omc.toolchains.recipes.job_commands import Command, commands_of
from omc.toolchains.recipes.jobs import check_of
from omc.toolchains.recipes.leaving_out import left_out, why_never
from omc.toolchains.recipes.model import Coverage, Job, Recipe, Step, WrittenCheck

SOURCE = "an agent's recipe, which omc has tried"


class Proposal(Record):
    setup: list[str] = Field(default=[], description="Shell commands that install what the tests need, in order.")
    build: list[str] = Field(default=[], description="Commands that compile or generate from the project's own code.")
    test: str = Field(description="One command that runs the whole test suite. Empty if you found no way.")


def as_recipe(proposal: Proposal, tree: Tree, start: str) -> Recipe:
    """Its commands are held to the same rules as those of CI. If one is left out, the recipe has no check."""
    root = Folder(CachedTree(tree), "")

    def commands(scripts: Sequence[str]) -> list[Command]:
        job = Job(SOURCE, tuple(Step(script, SOURCE, cwd=start, pipefail=True) for script in scripts))
        return [each for each in commands_of(job, root) if each.effects.role != "idle" or why_never(each)]

    def checks(parts: Sequence[Command], kind: CheckKind) -> tuple[Check, ...]:
        return (check_of(parts, kind),) if parts else ()

    setup, build, test = commands(proposal.setup), commands(proposal.build), commands([proposal.test])
    refused = [left_out(each, why_never(each)) for each in (*setup, *build, *test) if why_never(each)]
    refused += [left_out(each, "it hides failures") for each in test if each.may_fail]
    if refused or not test:
        return Recipe(sort="learned", left_out=tuple(refused))
    written = WrittenCheck(
        check=checks(test, "test")[0],
        covers=(
            *(each for part in test for each in part.effects.covers),
            Coverage(kind="test", folder=start, program=""),
        ),
        installs=tuple(install for each in setup for install in installs_of(each, even_if_guessed=True)),
        builds=checks(build, "build"),
    )
    return Recipe(sort="learned", checks=(written,))


def kept_proposal(project: Path, start: str) -> Proposal | None:
    try:
        return Proposal.from_json(proposal_file(project, start).read_bytes())
    except (OSError, ValueError):
        return None


def keep_proposal(proposal: Proposal, project: Path, start: str) -> Path:
    file = proposal_file(project, start)
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(file, proposal.to_json())
    return file


def proposal_file(project: Path, start: str) -> Path:
    return state_dir() / "recipes" / f"{hashlib.sha256(os.fsencode(project / start)).hexdigest()[:16]}.json"
