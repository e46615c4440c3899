"""Where nothing gives a working baseline, has an agent work out a recipe, and accepts it only if tests then run."""

import re
from collections.abc import Callable, Mapping

from omc.core.text import clip, code_span, fenced
from omc.engine.state import RunState
from omc.engine.steps import AskAgent, Flow, Refused, Step, TextResult, do
from omc.gate.assess import describe
from omc.gate.missing_here import why_unusable
from omc.gate.unusable_checks import refuse_if_unusable
from omc.toolchains.model import Check, CheckResult
from omc.toolchains.recipes.choice import Choice
from omc.toolchains.recipes.learned import Proposal
from omc.toolchains.recipes.model import Recipe
from omc.turns.asking import ask, parse_answer
from omc.turns.brief_parts import bullets, paragraphs, section

PART = "setup"
MAX_PROPOSALS = 3
MAX_OUTPUT_LENGTH = 4000
MISSING_MODULE = re.compile(r"""(?:No module named|Cannot find (?:module|package)) ['"]([\w@][\w-]*)""")
INSTRUCTIONS = """\
The tests of this project do not run in a fresh checkout. Work out commands with which they do, from the README, the \
notes for contributors, the manifests and the errors below. You can only read; omc runs what you propose.

- The commands run with bash in `{folder}` of a clean checkout, in a sandbox that can write only there.
- `pip install` goes to the checkout's own `.venv`. Nothing may use sudo, Docker, curl, a global install or a secret.
- The test command has to run the project's whole suite and name each test, as `pytest` or `go test -v` does.
- Do not leave out or skip tests that fail. If the fault is in the project's code, give an empty test command.

Answer with one JSON object: {{"setup": ["..."], "build": ["..."], "test": "..."}}"""

Results = Mapping[Check, CheckResult]
TryRecipe = Callable[[Recipe], Flow[Results]]


class ReadProposal(Step[Recipe]):
    """Makes a recipe of an agent's commands. With None, of those that are kept for the project, if any."""

    gives = Recipe
    proposal: Proposal | None = None


class KeepProposal(Step[TextResult]):
    """Keeps the commands for the project's later runs, and gives the path of their file."""

    gives = TextResult
    proposal: Proposal


def lacks_a_baseline(state: RunState, choice: Choice, results: Results, has_tests: bool) -> bool:
    """Whether the project has tests and none of them runs, for a cause that the task is not about."""
    tests = {check: result for check, result in results.items() if check.kind == "test"}
    if not tests:
        return has_tests
    return all(_cannot_work(state, choice, check, result) for check, result in tests.items())


def search_for_recipe(state: RunState, choice: Choice, results: Results, try_recipe: TryRecipe) -> Flow[Recipe | None]:
    """The recipe that is kept for the project if it still works, or else a new one."""
    spec = state.spec
    failures = [_what_failed(results)]
    recipe = yield from do(ReadProposal(name="kept recipe"))
    if recipe.checks:
        if not (failure := (yield from _why_not(recipe, try_recipe))):
            return recipe
        failures.append(failure)
    if PART not in spec.roles:
        return None
    state.say("info", "No test runs with the commands that omc found, so an agent looks for a way.")
    left_out = bullets(f"{code_span(each.command)} ({each.source}): {each.reason}" for each in choice.left_out[:30])
    for _ in range(MAX_PROPOSALS):
        brief = paragraphs(
            INSTRUCTIONS.format(folder=spec.place.start or "."),
            section("Left out", left_out) if left_out else "",
            section("What has been tried", paragraphs(*failures)),
        )
        reply = yield from ask(
            state, AskAgent(name=PART, part=PART, brief=brief, commit=spec.base.commit, answer="recipe")
        )
        proposal, _ = parse_answer(Proposal, reply)
        if not (proposal and proposal.test.strip()):
            break
        recipe = yield from do(ReadProposal(name="recipe", proposal=proposal))
        if failure := (yield from _why_not(recipe, try_recipe)):
            failures.append(paragraphs(fenced(proposal.to_json(), "json"), failure))
            continue
        kept = yield from do(KeepProposal(name="keep recipe", proposal=proposal))
        state.note(f"An agent worked out how to run the tests. Its recipe is kept in {kept.text}.", "info")
        return recipe
    state.say("warning", "The agent found no way to run the tests.")
    return None


def _cannot_work(state: RunState, choice: Choice, check: Check, result: CheckResult) -> bool:
    if not result.exit_code or result.timed_out or (result.counts and result.counts.ran):
        return False
    if result.setup_failed or result.not_found:
        try:
            refuse_if_unusable(state.spec, check, result, choice.packages)
        except Refused:
            return True
        return False
    # A module that the task or a test's file is named after is one that is still to be written.
    own_words = " ".join([state.spec.goal, *(result.counts.unloadable if result.counts else ())]).lower()
    lacks_a_dependency = any(name.lower() not in own_words for name in MISSING_MODULE.findall(result.excerpt))
    return lacks_a_dependency or bool(why_unusable(result))


def _why_not(recipe: Recipe, try_recipe: TryRecipe) -> Flow[str]:
    """Empty if setup works, and a known runner ran tests or the output names them."""
    if not recipe.checks:
        refused = (f"{code_span(each.command)} is refused, since {each.reason}." for each in recipe.left_out)
        return bullets(refused) or "That command runs no test."
    results = yield from try_recipe(recipe)
    written = recipe.checks[0]
    result = results[written.check]
    is_known = any(each.is_known and each.kind == "test" for each in written.covers)
    counts = result.counts
    has_run = counts and counts.ran and (counts.cases or is_known) and (counts.passed or not why_unusable(result))
    if has_run and not (result.setup_failed or result.timed_out):
        return ""
    return _what_failed(results) + "\n\nomc saw no test run."


def _what_failed(results: Results) -> str:
    parts = [
        paragraphs(
            f"{code_span(check.label)}: {describe(result)}",
            fenced(clip(result.setup_output or result.excerpt, MAX_OUTPUT_LENGTH)),
        )
        for check, result in results.items()
        if check.kind in ("build", "test")
    ]
    return paragraphs(*parts) or "omc found no command that runs the tests."
