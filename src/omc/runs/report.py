"""A run's closing report, in markdown that can be pasted into a pull request."""

import re
import time

from omc.core.text import code_span, count, fenced, one_line, some
from omc.engine.result import CheckReport, RunResult, TaskReport

MARKUP = re.compile(r"[\\*\[\]<>|&~]|(?<![^\W_])_|_(?![^\W_])|`")
CODE_OR_MENTION = re.compile(r"(`[^`\n]+`|(?<!\w)@[\w/-]+)")


def markdown(run: RunResult) -> str:
    reason, _, details = run.reason.partition("\n")
    title = _escape(run.goal.strip().partition("\n")[0].lstrip("# "), 120)
    parts = [f"## {title}", f"**{run.status.capitalize()}.** {_escape(reason, 2000)}", details and fenced(details)]
    parts.append(run.answer)
    survivors = run.proof.mutants.survived if run.proof else ()
    unnoticed = [f"{code_span(f'{each.path}:{each.line}')}: {_escape(each.change)}" for each in survivors]
    parts.append(_section("Planted faults that no test noticed", unnoticed))
    test_changes = []
    for change in run.test_changes:
        verdict = f"Justified: {_escape(change.justification)}" if change.justification else "**Not justified.**"
        test_changes.append(f"{code_span(change.path)}: {_escape(change.concern)}. {verdict}")
    parts.append(_section("Changes to tests", test_changes))
    earlier = " (of an earlier round)" if has_stale_evidence(run) else ""
    parts.append(_section(f"Checks{earlier}", list(map(_check, run.checks))))
    if review := run.review:
        who = _escape(", ".join(filter(None, [review.worker, review.model])))
        said = f"{'Approved' if review.approved else 'Changes requested'} by {who}"
        parts.append(_section("Review", [said, *(_escape(str(finding), 1000) for finding in review.findings)]))
    parts.append(_section("Tasks", list(map(_task, run.tasks))))
    parts.append(_section("Experiments", [_escape(str(experiment)) for experiment in run.experiments]))
    parts.append(_section("Denied tool calls", list(map(code_span, run.denials))))
    parts.append(_section("Notes", [_escape(note, 1000) for note in run.notes]))
    parts.append(_section("Run", _facts(run)))
    return "\n\n".join(filter(None, parts)) + "\n"


def has_stale_evidence(run: RunResult) -> bool:
    """Whether the run's checks ran on an earlier commit than the one that it delivered."""
    return bool(not run.is_judged and run.checked_commit and run.commit and run.checked_commit != run.commit)


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h {minutes % 60}m"
    return f"{minutes}m {rest}s" if minutes else f"{rest}s"


def dollars(cost: float | None) -> str:
    if cost is None:
        return ""
    return f"${cost:.2f}" if cost >= 0.01 else "under $0.01"


def _check(check: CheckReport) -> str:
    where = f" in {code_span(check.cwd)}" if check.cwd else ""
    where += f" (from {_escape(check.source)})" if check.source else ""
    return f"{'✓' if check.passed else '✗'} {code_span(check.command)}{where}: {_escape(check.summary)}"


def _task(task: TaskReport) -> str:
    work = f" Its work so far is in `{task.commit[:10]}`." if task.commit and task.status != "running" else ""
    reason = f": {_escape(task.reason)}" if task.reason else ""
    return f"{code_span(task.id)}: {task.status}{reason}{work}"


def _facts(run: RunResult) -> list[str]:
    rounds = count(run.iterations, "iteration") if run.iterations else ""
    totals = [f"`{run.id}`", run.workflow, rounds, duration(run.seconds), dollars(run.cost_usd)]
    facts = [", ".join(filter(None, totals))]
    if run.commit and run.changed_files:
        branch = f" on `{run.branch}`" if run.branch else ""
        files = some(map(code_span, run.changed_files), 12)
        facts.append(f"`{run.commit[:10]}`{branch} changes {count(len(run.changed_files), 'file')}: {files}")
    if run.resumes_at:
        facts.append(f"It goes on by itself at {time.strftime('%H:%M on %b %d', time.localtime(run.resumes_at))}")
    if run.left_out:
        facts.append(f"Left out, since git ignores them or the checks make them: {some(map(code_span, run.left_out))}")
    if run.branch and (tracked := sorted(set(run.uncommitted) - {*run.not_on_branch, *run.changed_files})):
        facts.append(f"Its base `{run.base[:10]}` holds your uncommitted changes to {some(map(code_span, tracked), 6)}")
    if run.not_on_branch:
        files = some(map(code_span, run.not_on_branch), 6)
        facts.append(f"The checks saw local files that the branch leaves out: {files}")
    return facts


def _section(title: str, items: list[str]) -> str:
    return f"### {title}\n\n" + "\n".join(f"- {item}" for item in items) if items else ""


def _escape(text: str, limit: int = 500) -> str:
    """Returns the text as one line that adds no markup, link or mention to the report."""
    pieces = CODE_OR_MENTION.split(one_line(text, limit))
    return "".join(
        f"`{piece.strip('`')}`" if number % 2 else MARKUP.sub(r"\\\g<0>", piece) for number, piece in enumerate(pieces)
    )
