"""Tries a project's own setup and checks on the start code, and falls back to the next source for what cannot run."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from pathlib import PurePosixPath

from omc.core.text import code_span, one_line, some
from omc.engine.state import RunState
from omc.engine.steps import Flow
from omc.gate.analysis import ChangeAnalysis
from omc.gate.assess import describe, failed_cases
from omc.gate.missing_here import why_unusable
from omc.gate.recipe_search import lacks_a_baseline, search_for_recipe
from omc.toolchains.model import Check, CheckResult, Package
from omc.toolchains.recipes.choice import Choice, Findings, choose, with_setup
from omc.toolchains.recipes.model import Recipe

RunBaseline = Callable[[tuple[Package, ...], Sequence[Check]], Flow[list[CheckResult]]]

MAX_ATTEMPTS = 8
SETUP_PROBE = Check(command="true", kind="build")


class RecipeTrial:
    """Remembers what could not run, so that every later choice of checks leaves it out."""

    def __init__(self, state: RunState, run: RunBaseline) -> None:
        self._state, self._spec, self._run = state, state.spec, run
        self._found = Findings()
        self._results: dict[Check, CheckResult] = {}
        self._told: set[str] = set()
        self._learned: tuple[Recipe, ...] = ()
        self._has_begun = False

    def settle(self, analysis: ChangeAnalysis) -> Flow[ChangeAnalysis]:
        """The analysis with the chosen setup and checks in its packages. Those that are new have run at the start."""
        is_first, self._has_begun = not self._has_begun, True
        may_search = is_first and self._spec.checks is None and self._spec.config.setup is None
        if not (analysis.recipes or self._learned or may_search):
            return analysis
        recipes, guessed = (*self._learned, *analysis.recipes), analysis.packages_at_start
        yield from self._try_until_settled(recipes, guessed)
        if may_search and (learned := (yield from self._search(analysis))):
            self._learned = (learned,)
            recipes = (learned, *recipes)
            yield from self._try_until_settled(recipes, guessed)
        at_start = self._choose(recipes, guessed, self._found)
        self._tell(at_start)
        now = self._choose(recipes, analysis.packages, self._found)
        return analysis.model_copy(update={"packages_at_start": at_start.packages, "packages": now.packages})

    def baselines(self, packages: tuple[Package, ...], checks: Sequence[Check]) -> Flow[list[CheckResult]]:
        """The checks' results on the start code. Those that have not run yet do so now."""
        if due := [check for check in checks if check not in self._results]:
            self._results.update(zip(due, (yield from self._run(packages, due)), strict=True))
        return [self._results[check] for check in checks]

    def _results_of(self, choice: Choice, checks: Sequence[Check]) -> Flow[dict[Check, CheckResult]]:
        """If a check has still to run, the builds run again before it, since the checkout may have been reset."""
        if any(check not in self._results for check in checks):
            self._results = {
                check: each for check, each in self._results.items() if not (check.kind == "build" and check in checks)
            }
        return dict(zip(checks, (yield from self.baselines(self._packages(choice), checks)), strict=True))

    def _try_until_settled(self, recipes: Sequence[Recipe], guessed: Sequence[Package]) -> Flow[None]:
        for _ in range(MAX_ATTEMPTS):
            before = deepcopy(self._found)
            yield from self._try(recipes, guessed)
            if self._found == before:
                break

    def _search(self, analysis: ChangeAnalysis) -> Flow[Recipe | None]:
        choice = self._choose(analysis.recipes, analysis.packages_at_start, self._found)
        results = yield from self._results_of(choice, choice.checks)
        has_tests = analysis.has_test_files or any(check.kind == "test" for check in self._found.unusable)
        if not lacks_a_baseline(self._state, choice, results, has_tests):
            return None
        tried: dict[Check, CheckResult] = {}

        def try_recipe(recipe: Recipe) -> Flow[dict[Check, CheckResult]]:
            with_it = self._choose((recipe, *analysis.recipes), analysis.packages_at_start, self._found)
            checks = [*recipe.checks[0].builds, recipe.checks[0].check]
            tried.clear()
            tried.update(zip(checks, (yield from self._run(self._packages(with_it), checks)), strict=True))
            return tried

        learned = yield from search_for_recipe(self._state, choice, results, try_recipe)
        if learned:
            self._results = tried  # the other checks ran under another setup
        return learned

    def _choose(self, recipes: Sequence[Recipe], guessed: Sequence[Package], found: Findings) -> Choice:
        return choose(recipes, guessed, found, only_setup=self._spec.checks is not None)

    def _packages(self, choice: Choice) -> tuple[Package, ...]:
        return with_setup(choice.packages, self._spec.config.setup)

    def _try(self, recipes: Sequence[Recipe], guessed: Sequence[Package]) -> Flow[None]:
        """Runs the present choice, and records what is wrong with it."""
        choice = self._choose(recipes, guessed, self._found)
        checks = choice.checks if self._spec.checks is None else list(self._spec.checks)
        results = yield from self._results_of(choice, checks)
        if any(self._drop_failed_setup(choice, result) for result in results.values()):
            yield from self._drop_other_failed_setups(recipes, guessed)
            return
        written = {check: result for check, result in results.items() if check.source}
        reasons = {check: reason for check, result in written.items() if (reason := why_unusable(result))}
        if any(map(_has_working_tests, written.values())):
            guessed_tests = (check for check in results if check.kind == "test" and not check.source)
            for check in (check for check in guessed_tests if _passes_no_test(results[check])):
                reasons[check] = "it is only a guess, and none of its tests passes at the start"
        for check, reason in reasons.items():
            self._found.unusable[self._as_written(check)] = reason
        if reasons:
            return
        lacking = {each.check: each.lacks for recipe in recipes for each in recipe.checks}
        for check, result in written.items():
            if check.kind != "test" or not result.exit_code or check in self._found.kept:
                continue
            # Tests in a folder beside it are of other code, and cannot stand in for it.
            around = [
                other for other in results if other != check and PurePosixPath(check.cwd).is_relative_to(other.cwd)
            ]
            others_work = any(_has_working_tests(results[other]) for other in around)
            if others_work and lacking.get(check) and _passes_no_test(result):
                self._found.unusable[check] = f"no test of it passes without {code_span(lacking[check], 60)}"
                return
            if _fails_without_naming_a_test(result):
                if not (yield from self._drop_installs_that_break(check, recipes, guessed)):
                    yield from self._weigh_against_the_next(check, others_work, recipes, guessed)
                return

    def _as_written(self, check: Check) -> Check:
        as_test = check.model_copy(update={"kind": "test"})
        return as_test if as_test in self._found.only_compared else check

    def _drop_failed_setup(self, choice: Choice, result: CheckResult) -> bool:
        """Whether the result shows a setup command of the project's that fails."""
        label = result.setup_failed
        if self._spec.config.setup is not None or not any(
            each.source and each.label == label for each in choice.setups
        ):
            return False
        last_line = (result.setup_output.strip().splitlines() or [""])[-1]
        self._found.failed_setups[label] = f"it fails here: {one_line(last_line, 160)}"
        return True

    def _drop_other_failed_setups(self, recipes: Sequence[Recipe], guessed: Sequence[Package]) -> Flow[None]:
        """A result names only the first command that failed. What failed with it is forgotten, to be run again."""
        while True:
            choice = self._choose(recipes, guessed, self._found)
            (result,) = yield from self._run(self._packages(choice), [SETUP_PROBE])
            if not self._drop_failed_setup(choice, result):
                break
        self._results = {check: result for check, result in self._results.items() if not result.setup_failed}

    def _drop_installs_that_break(
        self, test: Check, recipes: Sequence[Recipe], guessed: Sequence[Package]
    ) -> Flow[bool]:
        """Whether the tests run without what other checks install. If so, those checks are left out.

        CI gives each job an environment of its own. Here they share one, where a linter's plug-in may break the runner.
        """
        present = self._choose(recipes, guessed, self._found)
        without = deepcopy(self._found)
        for check in _with_installs_of_their_own(recipes, present):
            without.unusable.setdefault(check, f"what it installs keeps {code_span(test.label, 60)} from running")
        choice = self._choose(recipes, guessed, without)
        if self._spec.config.setup is not None or choice.setups == present.setups:
            return False
        checks = [*(check for check in choice.checks if check.kind == "build"), test]
        results = yield from self._run(self._packages(choice), checks)
        if not _has_working_tests(results[-1]):
            return False
        self._found = without
        self._results = dict(zip(checks, results, strict=True))  # the other checks ran under another setup
        return True

    def _weigh_against_the_next(
        self, check: Check, others_work: bool, recipes: Sequence[Recipe], guessed: Sequence[Package]
    ) -> Flow[None]:
        """The task may be to mend a test command that fails, so it gives way only to tests that do run."""
        without = deepcopy(self._found)
        without.unusable[check] = f"it fails at the start without naming a test ({describe(self._results[check])})"
        present = {each.label for each in self._choose(recipes, guessed, self._found).checks}
        choice = self._choose(recipes, guessed, without)
        new = [each for each in choice.checks if each.label not in present and each.kind in ("build", "test")]
        results = yield from self._results_of(choice, new)
        tests = [result for each, result in results.items() if each.kind == "test"]
        if tests and all(map(_has_working_tests, tests)):
            self._found = without
        elif others_work and not self._results[check].counts:
            self._found.only_compared.add(check)
        else:
            self._found.kept.add(check)

    def _tell(self, choice: Choice) -> None:
        """A check that is left out goes into the report, and so does setup that failed."""
        others = []
        for each in choice.left_out:
            if each.command in self._told:
                continue
            self._told.add(each.command)
            is_missed_check = each.covers and self._spec.checks is None
            if is_missed_check or each.command in self._found.failed_setups:
                self._state.note(
                    f"{code_span(each.command)} ({each.source or 'guessed'}) is left out, since {each.reason}."
                )
            else:
                others.append(code_span(each.command, 60))
        if others and self._spec.checks is None:
            self._state.say("info", f"Also left out: {some(others, 5)}. --dry-run says why.")


def _with_installs_of_their_own(recipes: Sequence[Recipe], choice: Choice) -> list[Check]:
    """The linters and other such checks, of any source, that need an install which the chosen tests do not."""
    written = [each for recipe in recipes for each in recipe.checks]
    chosen_tests = [each for each in written if each.check.kind == "test" and each.check in choice.checks]
    for_tests = {install.setup.label for each in chosen_tests for install in each.installs}
    return [
        each.check
        for each in written
        if each.check.kind != "test" and any(install.setup.label not in for_tests for install in each.installs)
    ]


def _fails_without_naming_a_test(result: CheckResult) -> bool:
    names_one = failed_cases(result.counts) or (result.counts and result.counts.failed)
    return bool(result.exit_code and not names_one)


def _passes_no_test(result: CheckResult) -> bool:
    return bool(result.exit_code and not (result.counts and result.counts.passed))


def _has_working_tests(result: CheckResult) -> bool:
    return bool(result.counts and result.counts.ran and not _fails_without_naming_a_test(result))
