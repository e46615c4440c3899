"""Takes each check once from jobs that run the same thing under several versions, options or names."""

import re
from collections.abc import Sequence

from omc.toolchains.recipes.jobs import ReadJob
from omc.toolchains.recipes.matrix import OTHER_LINUX, UNUSUAL, distance
from omc.toolchains.recipes.model import Coverage, WrittenCheck
from omc.toolchains.recipes.statements import leading_assignments

_CONFIGURES = re.compile(r"\bcmake (?!--build|-E)|/configure\b|\bmeson (setup|build)")
_FLAVOUR = re.compile(
    r" (?:--python-?version|--(?:python-?)?platform|--target-version|--target(?=[ =]\w+-\w+-)"
    r"|(?:(?<=pixi run )|(?<=pixi run --frozen )|(?<=pixi run --locked ))(?:-e|--environment))[ =](\S+)"
)
_USUAL_WORDS = re.compile(
    r"ya?ml|ci|main|run|build|(unit)?(tests?|testing)?|checks?|lint|linux|ubuntu|pr|python|node|js|go"
)


def without_repeats(jobs: Sequence[ReadJob]) -> list[WrittenCheck]:
    """The checks of the usual jobs, and from further cells and unusual jobs only those of a new sort."""
    taken: list[tuple[ReadJob, WrittenCheck]] = []
    for job in sorted(jobs, key=_rank):
        for written in job.checks:
            others = [other for owner, other in taken if owner is not job or _may_repeat_in_one_job(written, other)]
            is_same = any(other.check.label == written.check.label for _, other in taken)
            conflicts = _configures_anew(written, [other for owner, other in taken if owner is not job])
            if is_same or conflicts or not _adds_to(written, others, job):
                continue
            is_main = written.check.kind == "test" and not (_is_unusual(job) or job.job.is_further_cell)
            superseded = [other for other in others if is_main and not _adds_to(other, [written], job)]
            taken = [(owner, other) for owner, other in taken if other not in superseded]
            taken.append((job, written))
    return _nearest_flavours([written for _, written in taken])


def _nearest_flavours(checks: Sequence[WrittenCheck]) -> list[WrittenCheck]:
    """Of checks that differ only in the version or system that they are for, the one nearest to this machine."""
    flavours: dict[str, list[WrittenCheck]] = {}
    for written in checks:
        flavours.setdefault(_FLAVOUR.sub("", written.check.label), []).append(written)

    def distance_of(written: WrittenCheck) -> tuple[int, int]:
        return distance({"python": "".join(_FLAVOUR.findall(written.check.label))})

    return [min(alike, key=distance_of) for alike in flavours.values()]


def _rank(job: ReadJob) -> tuple[bool, bool, bool, bool, int]:
    has_tests = any(written.check.kind == "test" for written in job.checks)
    is_special_build = bool(UNUSUAL.search(OTHER_LINUX.sub("", job.job.name.replace("_", " "))))
    return _is_unusual(job), is_special_build, job.job.is_further_cell, not has_tests, _special_words(job)


def _is_unusual(job: ReadJob) -> bool:
    return bool(UNUSUAL.search(job.job.name.replace("_", " ")) or job.job.name.endswith(" coverage"))


def _special_words(job: ReadJob) -> int:
    """A job such as `test_old_compiler` in `compat.yml` is less likely the main one than `test` in `ci.yml`."""
    return sum(not _USUAL_WORDS.fullmatch(word) for word in re.findall(r"[a-z]+", job.job.name.lower()))


def _configures_anew(written: WrittenCheck, others: Sequence[WrittenCheck]) -> bool:
    """Whether it needs another configuration of a build than the one that the checkout will have."""

    def configuring(check: WrittenCheck) -> set[str]:
        return {each.label for each in (*check.builds, check.check) if _CONFIGURES.search(each.command)}

    chosen = {label for other in others for label in configuring(other)}
    return bool(chosen and configuring(written) - chosen)


def _may_repeat_in_one_job(written: WrittenCheck, other: WrittenCheck) -> bool:
    """One job runs a linter twice only with other settings, but may run its tests again just to measure coverage."""
    variables = [leading_assignments(each.check.command)[0] for each in (written, other)]
    is_same_environment = written.installs == other.installs and variables[0] == variables[1]
    return written.check.kind == "test" and (is_same_environment or written.installs != other.installs)


def _adds_to(written: WrittenCheck, others: Sequence[WrittenCheck], job: ReadJob) -> bool:
    covered = [each for other in others for each in other.covers]
    is_variant = _is_unusual(job) or job.job.is_further_cell
    if is_variant and written.check.kind == "build":
        return False

    def is_covered(wanted: Coverage) -> bool:
        if _is_unusual(job) and wanted.kind == "test":
            return any(each.stands_for(wanted) for each in covered)
        if _is_unusual(job) and not wanted.is_known:
            return True
        return any(each.repeats(wanted, whatever_options=is_variant) for each in covered)

    judging = [each for each in written.covers if each.kind != "build" or written.check.kind == "build"]
    return not all(map(is_covered, judging))
