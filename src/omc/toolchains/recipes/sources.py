"""Reads all that a commit says about its setup and checks, as a list of recipes with the most telling first."""

from collections.abc import Iterable, Sequence

from omc.toolchains.detection import packages_in
from omc.toolchains.folder import CachedTree, Folder
from omc.toolchains.model import Package, Tree
from omc.toolchains.recipes.ci import github
from omc.toolchains.recipes.ci.path_filters import Scope
from omc.toolchains.recipes.effects import effects_of
from omc.toolchains.recipes.jobs import ReadJob, read_job
from omc.toolchains.recipes.model import Coverage, LeftOut, Recipe, RecipeSort, WrittenCheck
from omc.toolchains.recipes.repeats import without_repeats
from omc.toolchains.recipes.task_jobs import task_jobs


def read_recipes(
    tree: Tree, start: str, touched: Sequence[str], packages: Sequence[Package], changed: Sequence[Package] = ()
) -> list[Recipe]:
    """The recipes for a run in the folder `start`, with the guess last. Empty if the guess is all that there is.

    `packages` are those that the toolchains found in this commit, and `changed` those that they find after a change.
    """
    root = Folder(CachedTree(tree), "")
    scope = Scope(tree.files, start, touched)
    recipes = [_recipe("ci", [read_job(job, root) for job in github.pull_request_jobs(root, scope)], root, scope)]
    for path in dict.fromkeys([*(package.cwd for package in packages), start]):
        for job in task_jobs(Folder(root.commit, path), list(packages)):
            recipes.append(_recipe("tasks", [read_job(job, root)], root, scope))
    written = [recipe for recipe in recipes if recipe.checks or recipe.left_out or recipe.installs]
    guess = _guess(root.commit, dict.fromkeys([*packages, *changed]))
    return [*written, guess] if written or guess.left_out else []


def _guess(commit: CachedTree, packages: Iterable[Package]) -> Recipe:
    """What the toolchains' own checks cover, and which of them must not be run."""
    checks, left_out = [], []
    for package in packages:
        for check in package.checks:
            effects = effects_of(check.command, Folder(commit, check.cwd))
            own = [each for each in effects.covers if each.kind == check.kind and each.folder == check.cwd]
            covers = own or [Coverage(kind=check.kind, folder=check.cwd, program=check.command)]
            if effects.unsafe:
                source = next(iter(effects.files), "")
                left_out.append(
                    LeftOut(command=check.label, source=source, reason=effects.unsafe, covers=tuple(covers))
                )
            else:
                checks.append(WrittenCheck(check=check, covers=tuple(covers)))
    return Recipe(sort="guess", checks=tuple(checks), left_out=tuple(left_out))


def _recipe(sort: RecipeSort, jobs: Sequence[ReadJob], root: Folder, scope: Scope) -> Recipe:
    checks = [written for written in without_repeats(jobs) if scope.reaches(written.check.cwd)]
    folders = {written.check.cwd for written in checks}
    folders |= {folder for job in jobs if any(each in checks for each in job.checks) for folder in job.folders}
    found = (item.package for path in sorted(folders) for item in packages_in(Folder(root.commit, path)))
    left_out = {
        (each.command, each.reason): each
        for job in reversed(jobs)
        if not job.job.is_further_cell
        for each in reversed(job.left_out)
    }
    return Recipe(
        sort=sort,
        checks=tuple(checks),
        left_out=tuple(reversed(left_out.values())),
        packages=tuple(package.model_copy(update={"checks": ()}) for package in found),
    )
