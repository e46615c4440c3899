"""Finds out whether the user's own code fails only because of the sandbox, and which setting would fix that."""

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
from omc.gate.journal_steps import RunCheck
from omc.sandbox import missing_settings
from omc.sandbox.home import text_of
from omc.sandbox.missing_settings import Allowance
from omc.toolchains.model import CheckResult

MAX_GUESSES = 16
MAX_SEARCHED_CHARACTERS = 200_000
NOT_RUN_BY_CHECKS = ("*.md", "*.rst", "*.txt", "*.lock", "*.example", "docs/*", ".github/*", ".gitlab-ci.yml", ".omc/*")

Trial = Callable[[Sandbox], CheckResult]


def look_for_sandbox_trouble(context: RunContext, step: RunCheck, failed: CheckResult, trial: Trial) -> bool:
    """Refuses the run, and names the setting to add, if a check at the start fails only because of the sandbox.

    `trial` runs the check again under other settings. A failure in which nothing points to the sandbox is not run
    again. Returns whether trials have shown that a wider sandbox does not help.
    """
    settings = context.spec.config.sandbox
    if not settings.enabled or failed.timed_out:
        return False
    output = f"{failed.setup_output}\n{clip(text_of(Path(failed.log)), MAX_SEARCHED_CHARACTERS)}"
    guesses = _guesses(context, step, output, installs=bool(failed.setup_failed and failed.exit_code))
    may_switch_off = _could_not_start(failed) or bool(missing_settings.REFUSAL.search(output))
    if _is_written_for_ci(step):
        guesses = [guess for guess in guesses if guess.setting != "allow_write"]
        may_switch_off = False
    if not (guesses or may_switch_off):
        return False
    if not _has_only_the_users_code(context):
        if guesses:
            advice = missing_settings.as_setting(missing_settings.widened(settings, guesses))
            text = f"{step.check.label} fails at the start. If that is because of the sandbox, it may need {advice}"
            context.tell("warning", text)
        return False

    def fixed_under(changed: Sandbox) -> set[str]:
        return set() if context.stopping() else _fixed(context, step, failed, trial(changed))

    proposed = missing_settings.widened(settings, guesses)
    other_way = ""
    if guesses and (fixed := fixed_under(proposed)):
        needed = _fewest(guesses, lambda some: fixed_under(missing_settings.widened(settings, some)) >= fixed)
        proposed = missing_settings.widened(settings, needed)
    elif may_switch_off:
        proposed = settings.model_copy(update={"enabled": False})
        other_way = "\nTo keep the sandbox, name what it needs under allowRead, allowWrite or passEnv instead."
        fixed = fixed_under(proposed)
    else:
        return False
    if not fixed or fixed_under(settings) >= fixed or context.stopping():  # it fails anyway, or is only flaky
        return not (fixed or context.stopping())
    what = failed.setup_failed or step.check.label
    raise Refused(
        f"`{what}` fails on your own code, but only inside the sandbox:\n"
        f"{clip(failed.setup_output or failed.excerpt, 1000).strip()}\n"
        f"Add this to {user_file()}, or to .omc/config.jsonc and then run `omc trust`:\n"
        f"  {missing_settings.as_setting(proposed)}{other_way}"
    )


def _is_written_for_ci(step: RunCheck) -> bool:
    """Whether the check or its setup comes from the project's files. Those may take the machine for a throwaway one.

    So no trial lets them write more than the sandbox does.
    """
    return bool(step.check.source or any(setup.source for package in step.packages for setup in package.setup))


def _has_only_the_users_code(context: RunContext) -> bool:
    """Whether a trial may get more than the settings allow. An agent's code, or a branch under review, may not."""
    spec = context.spec
    if spec.subject or spec.host or spec.start or spec.parent or os.environ.get("OMC_ROLE"):
        return False
    steps = db.execute("SELECT key FROM steps WHERE run_id = ?", spec.id)
    return all(row["key"].startswith(("analysis:", "baseline:")) for row in steps)


def _guesses(context: RunContext, step: RunCheck, output: str, installs: bool) -> list[Allowance]:
    """The allowances that the check may lack, judged by its output and by the project's source."""
    checkout = context.gate_checkout.path
    check = step.check
    env = context.environment(step.packages, checkout, check.cwd)
    command = ProjectCommand(context, check.command, checkout, check.cwd, step.packages, env, installs)
    request = command.request(context.gate_checkout.private_folder)
    search = [word for text in missing_settings.search_words(request) for word in ("-e", text)]
    skipped = [f":!{glob}" for glob in NOT_RUN_BY_CHECKS]
    lines = context.repository.maybe("--no-literal-pathspecs", "grep", "-hIF", *search, step.commit, "--", *skipped)
    commands = [check.command, *(setup.command for package in step.packages for setup in package.setup)]
    source = "\n".join([*commands, clip(lines or "", MAX_SEARCHED_CHARACTERS)])
    return missing_settings.guess(request, output, source)[:MAX_GUESSES]


def _fixed(context: RunContext, step: RunCheck, before: CheckResult, now: CheckResult) -> set[str]:
    """What failed before and does not now. Other tests may still fail, since fixing them may be the task."""
    if now.timed_out or _could_not_start(now):
        return set()
    fixed = set()
    if _could_not_start(before) or (now.counts and now.counts.ran and not before.counts):
        fixed.add("its start")
    failed_before = set(failures(before.counts))
    if failed_before and now.counts:
        excused = allowed_failures(context.spec.allow_failing, step.check, before.counts)
        fixed |= failed_before - set(excused) - set(failures(now.counts))
    elif not failed_before and before.exit_code and not now.exit_code:
        fixed.add("its exit code")
    return fixed


def _could_not_start(result: CheckResult) -> bool:
    return bool(result.not_found or (result.setup_failed and result.exit_code))


def _fewest(allowances: list[Allowance], is_enough: Callable[[list[Allowance]], bool]) -> list[Allowance]:
    """Drops each allowance without which the rest are still enough."""
    needed = allowances
    for allowance in reversed(allowances):
        rest = [other for other in needed if other != allowance]
        if rest and is_enough(rest):
            needed = rest
    return needed
