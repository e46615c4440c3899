"""Follows a pull request: CI failures, comments and conflicts become replies, whose results are pushed."""

import time
from collections.abc import Sequence
from functools import cached_property

from omc.core.errors import OmcError, UsageError
from omc.core.text import count, some
from omc.engine.result import EXIT_CODES
from omc.pull_requests import replies
from omc.pull_requests.forges.client import ApiError, Unreachable
from omc.pull_requests.forges.contract import Comment, Forge, Job, PullRequest
from omc.pull_requests.hooks import HookRefused
from omc.pull_requests.merging import Tips
from omc.pull_requests.publish import Publisher, resolve_conflicts
from omc.pull_requests.replies import News
from omc.pull_requests.session import NotApproved, Session
from omc.pull_requests.state import Round
from omc.runs import store
from omc.runs.request import NewStart, flag_for
from omc.turns.brief_parts import paragraphs

FIRST_PAUSE_SECONDS = 2.0
LONGEST_PAUSE_SECONDS = 60.0
WAIT_FOR_OTHER_JOBS_SECONDS = 120
"""After a failure, so that one reply covers the jobs that fail together."""
WAIT_FOR_FIRST_JOB_SECONDS = 120
MAX_TRIES_PER_JOB = 3
MAX_OUTAGE_SECONDS = 3600


class LimitReached(OmcError):
    exit_code = EXIT_CODES["paused"]


class Watcher:
    """Polls one pull request. What it must not do twice is in the session's state, and the rest only in memory."""

    def __init__(self, session: Session, publisher: Publisher, forge: Forge, number: int) -> None:
        self._session, self._publisher, self._forge, self._number = session, publisher, forge, number
        self._first_seen: dict[str, float] = {}
        self._ignored_comments: set[str] = set()
        self._failing_on_base: set[tuple[str, str | None]] = set()
        self._refused_trees: set[str] = set()
        self._published = session.run.commit

    def watch(self) -> None:
        """Returns when the pull request has been merged or closed. Raises NotApproved if a reply ends badly."""
        session = self._session
        session.tell("stage", "watching the pull request")
        pause, answered_at = FIRST_PAUSE_SECONDS, time.monotonic()
        while True:
            try:
                pull = self._forge.get(self._number)
                if pull.state != "open":
                    session.tell("passed" if pull.state == "merged" else "info", f"{pull.url} has been {pull.state}.")
                    return
                has_acted = self._act_on(pull)
                answered_at = time.monotonic()
            except Unreachable as error:
                if time.monotonic() - answered_at > MAX_OUTAGE_SECONDS:
                    raise
                session.warn(f"{error} omc keeps trying.")
                has_acted = False
            except UsageError:
                if not store.has_owner(session.run_id):
                    raise
                has_acted = False  # a command of the user's has just taken the run
            pause = FIRST_PAUSE_SECONDS if has_acted else min(pause * 1.5, LONGEST_PAUSE_SECONDS)
            session.wait(session.request.interval or pause)

    def _act_on(self, pull: PullRequest) -> bool:
        """Does one thing that is due, and returns whether there was one."""
        session, run = self._session, self._session.run
        if run.status == "running" or run.resumes_at or store.has_owner(run.id):
            return False  # with a reply of the user's own, or until a rate limit ends
        if not run.is_approved:
            raise NotApproved(run)
        self._publisher.note(pull)
        if session.state.round or run.commit != self._published:
            self._push_and_answer()
            return True
        jobs = self._forge.jobs(pull)
        self._report(pull, jobs)
        comments, failed = self._new_comments(), self._new_failures(pull, jobs)
        if not (comments or failed or pull.has_conflict):
            return False
        tips = self._publisher.fetch()
        if tips.head != pull.head:
            return False  # the forge has not caught up with a push
        news = News(comments, {job.name: self._output_of(job) for job in self._caused_by_change(failed, tips)})
        has_conflict = pull.has_conflict and not session.git.is_ancestor(tips.base, pull.head)
        if not (news or has_conflict):
            return False
        if self._publisher.has_later_commits(tips):  # which the reply has to build on
            self._push_and_answer()
            return True
        # A merge gets a round, and so a commit, of its own.
        self._reply(News() if has_conflict else news, self._publisher.merged_start(tips, has_conflict), pull.head)
        return True

    def _reply(self, news: News, start: NewStart, head: str) -> None:
        session, state = self._session, self._session.state
        self._stop_at_a_limit()
        merged = f"the commits of {state.target.base}" if len(start.parents) > 1 else "commits that others have pushed"
        request = paragraphs(resolve_conflicts(start, merged) if start.conflicts else "", news.request)
        if not request:  # git can merge what the forge could not
            session.go_on(new_start=start)
            return
        earlier = state.round or Round(
            heading="", subject=news.subject, tree=start.tree, iteration=session.run.iterations
        )
        changes = {
            "heading": f"From the pull request ({state.rounds + 1}):",
            "comments": (*earlier.comments, *(comment.key for comment in news.comments)),
            "jobs": (*earlier.jobs, *news.logs),
            "head": earlier.head or head,
        }
        session.remember(rounds=state.rounds + 1, round=earlier.model_copy(update=changes))
        topics = [count(len(news.comments), "comment")] if news.comments else []
        topics += [f"the failure of {name}" for name in news.logs]
        topics += ["a conflict"] * bool(start.conflicts) + ["what your hook found"] * bool(news.refusal)
        session.tell("stage", f"replying to {some(topics, 4)}")
        session.go_on(paragraphs(str(changes["heading"]), request), news.details, start)

    def _push_and_answer(self) -> None:
        session = self._session
        try:
            self._publisher.publish()
        except HookRefused as refusal:
            tree = session.git.tree_of(str(session.run.commit))
            if refusal.hook == "commit-msg" or tree in self._refused_trees:
                raise
            self._refused_trees.add(tree)
            self._reply(News(refusal=refusal.output), self._publisher.merged_start(self._publisher.fetch()), "")
            return
        self._published = session.run.commit
        if session.state.round:
            self._finish(session.state.round)

    def _finish(self, finished: Round) -> None:
        """Answers the round's comments, and notes what it has handled."""
        session, state, run = self._session, self._session.state, self._session.run
        follow_up = session.context.spec.follow_up
        if not (follow_up and any(said.startswith(finished.heading) for said in follow_up.steering)):
            session.remember(round=None)  # omc was stopped before the run had the reply, so it is still news
            return
        has_changed = session.git.tree_of(str(run.commit)) != finished.tree
        if finished.comments:
            self._post_once(
                replies.mark_of(run.id, state.rounds), replies.answer_to_comments(run, finished, has_changed)
            )
        tries = {name: state.tries.get(name, 0) + 1 if has_changed else MAX_TRIES_PER_JOB for name in finished.jobs}
        session.remember(
            round=None,
            handled_comments=(*state.handled_comments, *finished.comments),
            handled_failures=state.handled_failures | dict.fromkeys(finished.jobs, finished.head),
            tries=state.tries | tries,
        )

    def _post_once(self, mark: str, text: str) -> None:
        if any(comment.text.startswith(mark) for comment in self._forge.comments(self._number)):
            return
        try:
            self._forge.add_comment(self._number, f"{mark}\n{text}")
        except ApiError as error:  # as in a locked conversation
            self._session.warn(f"The comments have been dealt with, but not answered: {error}")

    def _new_comments(self) -> list[Comment]:
        seen = {*self._session.state.handled_comments, *self._ignored_comments}
        new = [comment for comment in self._forge.comments(self._number) if comment.key not in seen]
        by_people = [
            each for each in new if each.text.strip() and not (each.is_bot or each.text.startswith(replies.OWN_MARK))
        ]
        resolved = self._forge.resolved_threads(self._number) if any(each.thread for each in by_people) else set()
        unresolved = [comment for comment in by_people if comment.thread not in resolved]
        authors = {comment.author for comment in unresolved}
        writers = {name for name in authors if name == self._user or self._forge.can_write(name, self._number)}
        for name in sorted(authors - writers):
            self._session.warn(f"The comments of {name} are left to you, since omc knows of no write access of theirs.")
        steering = [comment for comment in unresolved if comment.author in writers]
        self._ignored_comments |= {comment.key for comment in new} - {comment.key for comment in steering}
        return replies.first_that_fit(steering)

    def _new_failures(self, pull: PullRequest, jobs: Sequence[Job]) -> list[Job]:
        session, state = self._session, self._session.state
        unpassed = {job.name for job in jobs if job.state != "passed"}
        if mended := {job.name for job in jobs}.intersection(state.tries) - unpassed:
            session.remember(tries={name: tries for name, tries in state.tries.items() if name not in mended})
        failed = []
        for job in (job for job in jobs if job.state == "failed"):
            is_handled = state.handled_failures.get(job.name) == pull.head
            if is_handled or state.tries.get(job.name, 0) >= MAX_TRIES_PER_JOB:
                session.warn(f"The job {job.name} still fails, and the author has not mended it. It is left to you.")
            elif (job.name, pull.head) not in self._failing_on_base:
                failed.append(job)
        is_running = any(job.state == "running" for job in jobs)
        if failed and is_running and self._seconds_since(f"failed {pull.head}") < WAIT_FOR_OTHER_JOBS_SECONDS:
            return []
        return failed

    def _caused_by_change(self, failed: Sequence[Job], tips: Tips) -> list[Job]:
        """Leaves out the jobs that fail on the base branch too."""
        on_base = {job.name for job in self._forge.jobs_of_commit(tips.base) if job.state == "failed"} if failed else ()
        for job in failed:
            if job.name in on_base:
                self._failing_on_base.add((job.name, tips.head))
                self._session.warn(
                    f"The job {job.name} fails on {self._session.state.target.base} too. It is left to you."
                )
        return [job for job in failed if job.name not in on_base]

    def _output_of(self, job: Job) -> str:
        return replies.excerpt_of(self._forge.log(job) or job.summary) or "(The forge has no output of this job.)"

    def _report(self, pull: PullRequest, jobs: Sequence[Job]) -> None:
        session, head = self._session, pull.head[:10]
        if jobs and all(job.state == "passed" for job in jobs) and not pull.has_conflict:
            session.tell_once(
                "passed", f"CI is green on {head}: {count(len(jobs), 'job')}. omc never merges; it watches on."
            )
        if not jobs and self._seconds_since(f"head {head}") > WAIT_FOR_FIRST_JOB_SECONDS:
            session.tell_once("info", f"No CI job has reported on {head}. A maintainer may have to allow them.")
        for job in jobs:
            if job.state == "failed":
                session.tell_once("failed", f"The job {job.name} failed on {head}")
            elif job.state == "stopped":
                session.warn(f"The job {job.name} did not run to its end on {head}. It needs a person.")

    def _stop_at_a_limit(self) -> None:
        """Ends the watch before a reply that could not be worked on, so that the run keeps its result."""
        run, limits = self._session.run, store.limits_of(self._session.run_id)
        money_left = store.money_left(run.id)
        is_reached = {
            "max_iterations": run.iterations >= limits.max_iterations,
            "max_cost": money_left is not None and money_left <= 0,
            "max_time": bool(limits.max_time and run.seconds >= limits.max_time),
        }
        if reached := [flag_for(name) for name, is_over in is_reached.items() if is_over]:
            raise LimitReached(
                f"{run.pull_request} needs more work, but the run has reached its {reached[0]}. "
                f"`omc pr --watch {run.id}` with a higher one goes on."
            )

    def _seconds_since(self, event: str) -> float:
        """How long ago this was first asked about the event. The first time, it is 0."""
        now = time.monotonic()
        return now - self._first_seen.setdefault(event, now)

    @cached_property
    def _user(self) -> str:
        return self._forge.user()
