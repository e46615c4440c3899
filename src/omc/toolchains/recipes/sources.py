"""Reads all that a commit says about its setup and checks, as a list of recipes with the most telling first."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence

from omc.toolchains.detection import packages_in
from omc.toolchains.ecosystems.node.member_tests import runs_in_every_member, tests_of_members
from omc.toolchains.folder import VENDORED_OR_TEST_DATA, CachedTree, Folder
from omc.toolchains.model import Package, Tree
from omc.toolchains.recipes.agent_setup import setup_jobs
from omc.toolchains.recipes.ci import github, gitlab
from omc.toolchains.recipes.ci.path_filters import Scope
from omc.toolchains.recipes.documents import yaml_fault
from omc.toolchains.recipes.effects import effects_of
from omc.toolchains.recipes.jobs import ReadJob, read_job, read_setup_job
from omc.toolchains.recipes.model import Coverage, Job, LeftOut, Recipe, RecipeSort, WrittenCheck
from omc.toolchains.recipes.repeats import without_repeats
from omc.toolchains.recipes.task_jobs import service_jobs, task_jobs

_TEST_CODE = re.compile(
    r"(^|/)(test_[^/]+|[^/]+([._](test|spec)|Tests?))\.(?!md$|txt$|json$|ya?ml$|html$|xml$|csv$)\w+$"
)


def read_recipes(
    tree: Tree, start: str, touched: Sequence[str], packages: Sequence[Package], changed: Sequence[Package] = ()
) -> list[Recipe]:
    """The recipes for a run in the folder `start`, with the guess last. Empty if the guess is all that there is.

    `packages` are those that the toolchains found in this commit, and `changed` those that they find after a change.
    """
    root = Folder(CachedTree(tree), "")
    scope = Scope(tree.files, start, touched)
    ci_jobs = [*github.pull_request_jobs(root, scope), *gitlab.merge_request_jobs(root, scope), *service_jobs(root)]
    read_jobs = [*(read_job(job, root) for job in ci_jobs), *_malformed_ci_files(root)]
    recipes = [_recipe("ci", read_jobs, root, scope), _agent_setup(root)]
    for path in dict.fromkeys([*(package.cwd for package in packages), start]):
        for job in task_jobs(Folder(root.commit, path), list(packages)):
            recipes.append(_recipe("tasks", [read_job(job, root)], root, scope))
    written = [recipe for recipe in recipes if recipe.checks or recipe.left_out or recipe.packages or recipe.installs]
    guess = _guess(root.commit, dict.fromkeys([*packages, *changed]))
    return [*written, guess] if written or guess.left_out else []


def has_test_files(tree: Tree, start: str) -> bool:
    """Whether the folder has test code, whether or not any command is known to run it."""
    inside = (path for path in tree.files if path.startswith(posixpath.join(start, "")))
    return any(_TEST_CODE.search(path) and not VENDORED_OR_TEST_DATA.search(path) for path in inside)


def _malformed_ci_files(root: Folder) -> Iterator[ReadJob]:
    for path in (*github.workflow_files(root), gitlab.FILE):
        if fault := yaml_fault(root.read(path)):
            reason = f"it is not valid YAML ({fault})"
            covers = (Coverage(kind="lint", folder="", program=path),)  # it may have held any check
            yield ReadJob(
                Job(path, ()), left_out=[LeftOut(command=f"(all of {path})", source=path, reason=reason, covers=covers)]
            )


def _agent_setup(root: Folder) -> Recipe:
    """From the first of the files that has anything to run."""
    jobs = [read_setup_job(job, root) for job in setup_jobs(root)]
    job = next((job for job in jobs if job.folders), None)
    if not job:
        return Recipe(sort="setup", left_out=tuple(each for job in jobs[:1] for each in job.left_out))
    return Recipe(
        sort="setup",
        checks=tuple(job.checks),
        installs=tuple(job.installs),
        left_out=tuple(job.left_out),
        packages=_packages(root, job.folders),
    )


def _packages(root: Folder, folders: Iterable[str]) -> tuple[Package, ...]:
    found = (item.package for path in sorted(folders) for item in packages_in(Folder(root.commit, path)))
    return tuple(package.model_copy(update={"checks": ()}) for package in found)


def _guess(commit: CachedTree, packages: Iterable[Package]) -> Recipe:
    """What the toolchains' own checks cover, and which of them must not be run."""
    checks, left_out = [], []
    for package in packages:
        for check in package.checks:
            effects = effects_of(check.command, Folder(commit, check.cwd))
            alike = [each for each in effects.covers if each.kind == check.kind]
            own = [each for each in alike if each.folder == check.cwd]
            covers = own or alike or [Coverage(kind=check.kind, folder=check.cwd, program=check.command)]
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
    left_out = {
        (each.command, each.reason): each
        for job in reversed(jobs)
        if not job.job.is_further_cell
        for each in reversed(job.left_out)
    }
    return Recipe(
        sort=sort,
        checks=tuple(each for written in checks for each in _for_each_member(written, root)),
        left_out=tuple(reversed(left_out.values())),
        packages=_packages(root, folders),
    )


def _for_each_member(written: WrittenCheck, root: Folder) -> list[WrittenCheck]:
    """A check of its own for each member of a workspace, where the written one only runs a script in each."""
    calls = (call for build in written.builds for call in effects_of(build.command, root.child(build.cwd)).calls)
    is_built = any(runs_in_every_member(call, "build") for call in calls)
    checks = tests_of_members(written.check, root.child(written.check.cwd), is_built)
    members = {check.cwd for check in checks}

    def covers_of(member: str) -> tuple[Coverage, ...]:
        return tuple(each for each in written.covers if each.folder == member or each.folder not in members)

    return [written.model_copy(update={"check": check, "covers": covers_of(check.cwd)}) for check in checks]
