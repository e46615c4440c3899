"""Finds out whether the user's own code fails only because of the sandbox, and which setting would mend that."""

import os
from collections.abc import Callable
from pathlib import Path

from omc.config.load import user_file
from omc.config.sandbox import Sandbox
from omc.core import db
from omc.core.text import clip
from omc.engine.steps import Refused
from omc.execution.context import RunContext
from omc.execution.project_command import ProjectCommand
from omc.gate.allowed_failures import allowed_failures
from omc.gate.assess import failures
from omc.gate.steps import RunCheck
from omc.sandbox import suspects
from omc.sandbox.home import text_of
from omc.sandbox.suspects import Allowance
from omc.toolchains.model import CheckResult

MAX_SUSPECTS = 16
MAX_SEARCHED_CHARACTERS = 200_000
NOT_RUN_BY_CHECKS = ("*.md", "*.rst", "*.txt", "*.lock", "*.example", "docs/*", ".github/*", ".gitlab-ci.yml", ".omc/*")

Trial = Callable[[Sandbox], CheckResult]


def look_for_sandbox_trouble(context: RunContext, step: RunCheck, failed: CheckResult, trial: Trial) -> None:
    """Refuses the run if so. An ordinary failure, with nothing that points to the sandbox, is not run again."""
    settings = context.spec.config.sandbox
    if not settings.enabled or failed.timed_out:
        return
    output = f"{failed.setup_output}\n{clip(text_of(Path(failed.log)), MAX_SEARCHED_CHARACTERS)}"
    guesses = _guesses(context, step, output, installs=bool(failed.setup_failed and failed.exit_code))
    cannot_start = failed.not_found or (failed.setup_failed and failed.exit_code)
    if not (guesses or cannot_start or suspects.REFUSAL.search(output)):
        return
    if not _has_only_the_users_code(context):
        if guesses:
            advice = suspects.as_setting(suspects.widened(settings, guesses))
            text = f"{step.check.label} fails at the start. If that is because of the sandbox, it may need {advice}"
            context.tell("warning", text)
        return

    def gains(changed: Sandbox) -> set[str]:
        return set() if context.stopping() else _mended(context, step, failed, trial(changed))

    cure, other_way = suspects.widened(settings, guesses), ""
    if guesses and (mended := gains(cure)):
        needed = _fewest(guesses, lambda some: gains(suspects.widened(settings, some)) >= mended)
        cure = suspects.widened(settings, needed)
    elif cannot_start or suspects.REFUSAL.search(output):
        cure = settings.model_copy(update={"enabled": False})
        other_way = "\nTo keep the sandbox, name what it needs under allowRead, allowWrite or passEnv instead."
        mended = gains(cure)
    else:
        return
    if not mended or gains(settings) >= mended or context.stopping():  # it fails anyway, or is only flaky
        return
    what = failed.setup_failed or step.check.label
    raise Refused(
        f"`{what}` fails on your own code, but only inside the sandbox:\n"
        f"{clip(failed.setup_output or failed.excerpt, 1000).strip()}\n"
        f"Add this to {user_file()}, or to .omc/config.jsonc and then run `omc trust`:\n"
        f"  {suspects.as_setting(cure)}{other_way}"
    )


def _has_only_the_users_code(context: RunContext) -> bool:
    """No other code may be given more than the settings allow: not an agent's, nor a branch under review."""
    spec = context.spec
    if spec.subject or spec.host or spec.start or spec.parent or os.environ.get("OMC_ROLE"):
        return False
    steps = db.execute("SELECT key FROM steps WHERE run_id = ?", spec.id)
    return all(row["key"].startswith(("analysis:", "baseline:")) for row in steps)


def _guesses(context: RunContext, step: RunCheck, output: str, installs: bool) -> list[Allowance]:
    checkout, check = context.gates.path, step.check
    env = context.environment(step.packages, checkout, check.cwd)
    command = ProjectCommand(context, check.command, checkout, check.cwd, step.packages, env, installs)
    request = command.request(command.lasting_private_folder)
    search = [word for text in suspects.search_words(request) for word in ("-e", text)]
    skipped = [f":!{glob}" for glob in NOT_RUN_BY_CHECKS]
    lines = context.repository.maybe("--no-literal-pathspecs", "grep", "-hIF", *search, step.commit, "--", *skipped)
    commands = [check.command, *(setup.command for package in step.packages for setup in package.setup)]
    source = "\n".join([*commands, clip(lines or "", MAX_SEARCHED_CHARACTERS)])
    return suspects.suspects(request, output, source)[:MAX_SUSPECTS]


def _mended(context: RunContext, step: RunCheck, before: CheckResult, now: CheckResult) -> set[str]:
    """What failed before and does not now. Other tests may still fail, since mending them may be the task."""
    if now.timed_out or now.not_found or (now.setup_failed and now.exit_code):
        return set()
    could_not_start = before.not_found or (before.setup_failed and before.exit_code)
    mended = {"its start"} if could_not_start or (now.counts and now.counts.ran and not before.counts) else set()
    if failed := set(failures(before.counts)):
        excused = allowed_failures(context.spec.allow_failing, step.check, before.counts)
        return mended | (failed - set(excused) - set(failures(now.counts)) if now.counts else set())
    return mended | ({"its exit code"} if before.exit_code and not now.exit_code else set())


def _fewest(allowances: list[Allowance], is_enough: Callable[[list[Allowance]], bool]) -> list[Allowance]:
    needed = allowances
    for allowance in reversed(allowances):
        rest = [other for other in needed if other != allowance]
        if rest and is_enough(rest):
            needed = rest
    return needed
