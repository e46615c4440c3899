"""A run's closing report, in markdown that reads as plain text too and can be pasted into a pull request."""

import time

from omc.core.markdown import block_quote, inline
from omc.core.text import clip, code_span, count, fenced, some, title_of
from omc.engine.result import (
    AttemptReport,
    AuthorSummary,
    CheckReport,
    NumberedFinding,
    RunResult,
    TaskReport,
    TestChange,
)
from omc.models.token_use import TokenUse
from omc.runs.report_pages import pages_section

AUTHORS_WORDS = "What changed and what is left, in the author's words"
MAX_SUMMARIES = 40
MAX_TASK_SUMMARY_LENGTH = 1200
RESULT_ON_OTHERS_TESTS = {"passed": "passes", "failed": "fails", "not loaded": "cannot load"}
OUTCOME_OF_FINDING = {
    "open": "open",
    "disputed": "disputed",
    "noted": "does not hold the change up",
    "resolved": "resolved",
    "withdrawn": "withdrawn by the reviewer",
    "waived": "waived",
}


def markdown(run: RunResult, is_for_others: bool = False) -> str:
    """The user is "you" in it, unless it is for others, such as the readers of a pull request."""
    reason, _, details = run.reason.partition("\n")
    title = inline(title_of(run.goal), 120)
    earlier = " (of an earlier round)" if has_stale_evidence(run) else ""
    parts = [
        f"## {title}",
        f"**{run.status.capitalize()}.** {inline(reason, 2000)}",
        details and fenced(details),
        run.answer,
        _authors_words(run),
        _section("Your replies", [inline(reply, 1000) for reply in run.replies]),
        _section("Proof", _proof(run)),
        _section("Review", _review(run, is_for_others)),
        _section("Changes to tests", list(map(_test_change, run.test_changes))),
        _section(f"Checks{earlier}", list(map(_check, run.checks))),
        pages_section(run.pages, f"Pages{earlier}"),
        _section("Attempts", list(map(_attempt, run.attempts))),
        _section("Tasks", list(map(_task, run.tasks))),
        _section("Experiments", [inline(str(experiment)) for experiment in run.experiments]),
        _section("Denied tool calls", list(map(code_span, run.denials))),
        _section("Notes", [inline(note, 1000) for note in run.notes]),
        _section("Tokens", [f"{inline(role)}: {token_counts(use)}" for role, use in run.tokens.items()]),
        _section("Run", _facts(run)),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def has_stale_evidence(run: RunResult) -> bool:
    """Whether the run's checks ran on an earlier commit than the one that it delivered."""
    return bool(not run.is_judged and run.checked_commit and run.commit and run.checked_commit != run.commit)


def labelled_summaries(run: RunResult) -> list[tuple[str, str]]:
    """What the authors said, each text once, with its task or round. A later turn may not repeat what is left to do."""
    distinct = {(summary.task, summary.text): summary for summary in run.summaries}.values()
    labelled = [_labelled(summary, is_only_one=len(distinct) == 1) for summary in distinct]
    if len(labelled) <= MAX_SUMMARIES:
        return labelled
    half = MAX_SUMMARIES // 2
    left_out = ("", f"[{len(labelled) - MAX_SUMMARIES} more are in `omc show {run.id} --json`]")
    return [*labelled[:half], left_out, *labelled[-half:]]


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h {minutes % 60}m"
    return f"{minutes}m {rest}s" if minutes else f"{rest}s"


def dollars(cost: float | None) -> str:
    if cost is None:
        return ""
    return f"${cost:.2f}" if cost >= 0.01 else "under $0.01"


def token_counts(use: TokenUse) -> str:
    cached = f" ({use.cache_read_tokens:,} from the cache)" if use.cache_read_tokens else ""
    return f"{use.whole_input:,} in{cached}, {use.output_tokens:,} out"


def _labelled(summary: AuthorSummary, is_only_one: bool) -> tuple[str, str]:
    if summary.task:
        return f"Task {summary.task}", clip(summary.text, MAX_TASK_SUMMARY_LENGTH)
    return "" if is_only_one else f"Round {summary.iteration}", summary.text


def _authors_words(run: RunResult) -> str:
    quotes = [
        f"{inline(label)}:\n{block_quote(text)}" if label else block_quote(text)
        for label, text in labelled_summaries(run)
    ]
    return "\n\n".join([f"### {AUTHORS_WORDS}", *quotes]) if quotes else ""


def _proof(run: RunResult) -> list[str]:
    if not run.proof:
        return []
    mutants = run.proof.mutants
    lines = [f"Witness ({run.proof.kind}): {some(map(code_span, run.proof.tests))}"]
    if planted := mutants.killed + len(mutants.survived):
        lines.append(f"The tests noticed {mutants.killed} of {count(planted, 'planted fault')}")
    for each in mutants.survived:
        lines.append(f"No test noticed a fault in {code_span(f'{each.path}:{each.line}')}: {inline(each.change)}")
    return lines


def _review(run: RunResult, is_for_others: bool) -> list[str]:
    user, whose = ("The submitter", "the submitter's") if is_for_others else ("You", "your")
    lines = [_finding(finding, user) for finding in run.findings]
    if review := run.review:
        who = inline(", ".join(filter(None, [review.worker, review.model])))
        if not review.approved:
            return [f"Changes requested by {who}", *lines]
        verdict = f"Reviewed by {who}, and passed with {whose} waiver" if review.waived else f"Approved by {who}"
        return [verdict, *lines]
    return lines


def _finding(finding: NumberedFinding, user: str) -> str:
    where = f" {code_span(finding.place)}" if finding.place else ""
    about = f"{inline(finding.severity, 20)}, {OUTCOME_OF_FINDING[finding.state]}"
    lines = [f"Finding {finding.number} ({about}){where}: {inline(finding.summary, 1000)}"]
    if finding.dispute:
        lines.append(f"The author disputed it: {inline(finding.dispute, 1000)}")
    if finding.waiver:
        lines.append(f"{user} waived it: {inline(finding.waiver, 1000)}")
    return "\n  - ".join(lines)


def _test_change(change: TestChange) -> str:
    verdict = f"Justified: {inline(change.justification)}" if change.justification else "**Not justified.**"
    return f"{code_span(change.path)}: {inline(change.concern)}. {verdict}"


def _check(check: CheckReport) -> str:
    where = f" in {code_span(check.cwd)}" if check.cwd else ""
    where += f" (from {inline(check.source)})" if check.source else ""
    return f"{'✓' if check.passed else '✗'} {code_span(check.command)}{where}: {inline(check.summary)}"


def _attempt(attempt: AttemptReport) -> str:
    who = inline(", ".join(filter(None, [attempt.worker, attempt.model])))
    facts = [attempt.status, count(attempt.changed_lines, "line") + " besides tests" if attempt.commit else ""]
    for result, words in RESULT_ON_OTHERS_TESTS.items():
        if owners := [str(owner) for owner, given in attempt.on_tests_of.items() if given == result]:
            facts.append(f"{words} the tests of {' and '.join(owners)}")
    chosen = " **Chosen.**" if attempt.is_chosen else ""
    reason = f" {inline(attempt.reason)}" if attempt.reason else ""
    return f"Attempt {attempt.number} ({who}): {'; '.join(filter(None, facts))}.{chosen}{reason}"


def _task(task: TaskReport) -> str:
    work = f" Its work so far is in `{task.commit[:10]}`." if task.commit and task.status != "running" else ""
    reason = f": {inline(task.reason)}" if task.reason else ""
    return f"{code_span(task.id)}: {task.status}{reason}{work}"


def _facts(run: RunResult) -> list[str]:
    rounds = count(run.iterations, "iteration") if run.iterations else ""
    totals = [f"`{run.id}`", run.workflow, rounds, duration(run.seconds), dollars(run.cost_usd)]
    facts = [", ".join(filter(None, totals))]
    if run.commit and run.changed_files:
        branch = f" on `{run.branch}`" if run.branch else ""
        files = some(map(code_span, run.changed_files), 12)
        facts.append(f"`{run.commit[:10]}`{branch} changes {count(len(run.changed_files), 'file')}: {files}")
    if run.approved_commit and not run.is_approved:
        facts.append(f"The last version that passed the gate is `{run.approved_commit[:10]}`")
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
