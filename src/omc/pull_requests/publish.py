"""Brings the remote's branch and the pull request up to date with a run. Each step can be repeated after a crash."""

from dataclasses import replace

from omc.core.errors import OmcError
from omc.core.text import one_line, some
from omc.engine.result import RunResult
from omc.pull_requests import description, outgoing
from omc.pull_requests.committing import Committed, require_identity
from omc.pull_requests.forges.contract import Forge, Proposal, PullRequest
from omc.pull_requests.merging import DependsOnLocalWork, Merger, Tips
from omc.pull_requests.pushing import Pusher, parents_of
from omc.pull_requests.session import NotApproved, Session
from omc.pull_requests.state import Wording
from omc.pull_requests.user_git import fetch_branch, push_source
from omc.runs import store
from omc.runs.new_start import record_pushed
from omc.runs.request import NewStart

MAX_ATTEMPTS = 6
MAX_TITLE_LENGTH = 240


class Publisher:
    """It is attended until it has published the result that the user had when they typed the command."""

    def __init__(self, session: Session, is_attended: bool) -> None:
        self._session, self._git, self._is_attended = session, session.git, is_attended

    def publish(self) -> PullRequest | None:
        """Pushes the run's change, and opens or updates its pull request if the remote is on a forge."""
        session = self._session
        require_identity(self._git)
        pull = self._open_pull_request()
        for _ in range(MAX_ATTEMPTS):
            session.wait(0)
            if self._advance(pull):
                break
        else:
            raise OmcError("Nothing was pushed: the files kept changing, through a hook of yours or others' pushes.")
        pull = self._describe(session.forge, pull) if session.forge else None
        self._is_attended = False
        return pull

    def fetch(self) -> Tips:
        target, ref = self._session.state.target, self._session.context.ref
        base = fetch_branch(self._git, target.base_remote, target.base_branch, ref("remote-base"))
        if not base:
            raise OmcError(f"The base branch {target.base} is gone.")
        return Tips(
            base, fetch_branch(self._git, push_source(self._git, target.remote), target.branch, ref("remote-head"))
        )

    def merged_start(self, tips: Tips, merges_base: bool = False) -> NewStart:
        """The run's files with all that is on the remote's branch."""
        session = self._session
        spec, own = session.context.spec, session.state.commit
        merger = Merger(self._git, spec, session.run, tips)
        if spec.published and (spec.published.is_pushed or spec.published.parents[0] == tips.head):
            parents = spec.published.parents
        else:
            first = merger.first_start(session.request.include_local)
            if self._differs_from_run(first):
                return first
            parents = first.parents
        # omc was stopped between its push and its note of that.
        if own and tips.head and parents_of(self._git, own) == parents and self._git.is_ancestor(own, tips.head):
            parents = (own,)
        return merger.with_remote_changes(parents, merges_base)

    def has_later_commits(self, tips: Tips) -> bool:
        """Whether the user has changed the run's local branch, in commits that the remote lacks."""
        git, run = self._git, self._session.run
        tip = git.commit_id(f"refs/heads/{run.branch}")
        if not tip or git.tree_of(tip) == git.tree_of(str(run.commit)):
            return False
        return not any(git.is_ancestor(tip, known) for known in (run.commit, tips.head) if known)

    def _advance(self, pull: PullRequest | None) -> bool:
        """Does what is next, and returns whether the remote has the run's files now."""
        session = self._session
        run = session.run
        if not (run.is_approved or self._is_forced):
            raise NotApproved(run)
        tips = self.fetch()
        if self.has_later_commits(tips):
            self._judge_later_commits(tips)
            return False
        if not session.request.include_local:
            outgoing.refuse_local_work(session.context, run, tips)
        start = self.merged_start(tips)
        if self._differs_from_run(start):
            self._judge_again(start, tips)
            return False
        with store.owned(run.id):
            if store.stored_result(run.id).commit != run.commit:
                return False
            if not self._is_empty(start):
                made = Pusher(session, start, tips, pull, self._is_attended).commit_and_push()
            elif tips.head:
                made = Committed(start.tree, tips.head)
            else:
                raise OmcError("Nothing was pushed: the change has been merged already, or its branch deleted.")
            if made and made.tree == start.tree and made.commit:
                record_pushed(session.context, made.commit)
                return True
        if made:
            changed = some(self._git.changes(start.tree, made.tree), 4)
            session.tell("info", f"Your hooks changed {changed}, so the files are judged again.")
            session.go_on(new_start=replace(start, tree=made.tree))
        return False

    def _judge_later_commits(self, tips: Tips) -> None:
        session, spec, run = self._session, self._session.context.spec, self._session.run
        session.tell("info", f"{run.branch} has later commits of yours, so it is judged again.")
        start = Merger(self._git, spec, run, tips).as_it_is(spec.published.parents if spec.published else ())
        if spec.in_place:  # whose follow-up would take the user's checkout, and not the branch
            start = replace(start, tree=self._git.tree_of(f"refs/heads/{run.branch}"))
        session.go_on(new_start=start, takes_edits=True)

    def _judge_again(self, start: NewStart, tips: Tips) -> None:
        """Has the gate judge the files that would be pushed, since they are not the ones that it has seen."""
        session = self._session
        merger = Merger(self._git, session.context.spec, session.run, tips)
        if start.conflicts:
            session.tell("info", f"The commits of others conflict with the run's work in {some(start.conflicts)}.")
            session.go_on(resolve_conflicts(start, "commits that others have pushed to its branch"), new_start=start)
        elif start.parents[0] == tips.head:
            session.tell("info", "Others have pushed to the branch, so the run is judged again with their commits.")
            session.go_on(new_start=start)
        else:
            local_work, as_it_was = merger.local_work(), merger.as_it_is(())
            session.tell("info", f"The change is judged again without {local_work}, which will not be pushed.")
            judged = session.go_on(new_start=start)
            if judged.status in ("failed", "unverified") and not self._is_forced:
                session.tell("info", "The run goes back to the files that it had.")
                session.go_on(new_start=as_it_was)
                raise DependsOnLocalWork(
                    f"the change does not pass without {local_work} ({one_line(judged.reason, 300)})"
                )

    def _open_pull_request(self) -> PullRequest | None:
        """The run's pull request, also if it was opened by hand, or just before a crash."""
        session, state = self._session, self._session.state
        if not session.forge:
            return None
        if state.number:
            pull: PullRequest | None = session.forge.get(state.number)
        else:
            pull = session.forge.find(state.target.source, state.target.branch)
        if pull and pull.state != "open":
            way_on = "Start a new run for a further change." if pull.state == "merged" else "Reopen it to go on."
            raise OmcError(f"Nothing was pushed: {pull.url} has been {pull.state}. {way_on}")
        if pull:
            self.note(pull)
        return pull

    def note(self, pull: PullRequest) -> None:
        """Remembers the pull request and its base, which a person or the forge may change."""
        target = self._session.state.target.model_copy(update={"base_branch": pull.base_branch})
        if (pull.number, target) != (self._session.state.number, self._session.state.target):
            self._session.remember(number=pull.number, target=target)

    def _describe(self, forge: Forge, pull: PullRequest | None) -> PullRequest:
        session, state, run = self._session, self._session.state, self._session.run
        evidence = description.evidence_of(run)
        if pull:
            pull = forge.get(pull.number)  # someone may have edited it while the hooks ran
            text = state.wording.description if state.wording else ""
            if (body := description.updated_body(pull.body, text, evidence, forge.max_body_length)) != pull.body:
                forge.set_body(pull.number, body)
                session.tell("passed", f"Updated {pull.url}")
        else:
            wording = state.wording if state.wording and state.wording.description else self._first_wording(run)
            proposal = Proposal(
                source=state.target.source,
                branch=state.target.branch,
                base_branch=state.target.base_branch,
                title=one_line(wording.subject, MAX_TITLE_LENGTH),
                body=description.new_body(wording.description, evidence, forge.max_body_length),
                is_draft=session.request.draft,
            )
            pull = forge.create(proposal)
            self.note(pull)
            session.tell("passed", f"Opened {pull.url}, for {state.target.base}")
        if run.pull_request != pull.url:
            with store.owned(run.id):
                store.save(store.stored_result(run.id).model_copy(update={"pull_request": pull.url}))
        return pull

    def _first_wording(self, run: RunResult) -> Wording:
        """For a branch that the user has pushed by hand."""
        whole_change = NewStart(base=run.base, tree="", parents=(run.base,))
        with store.owned(run.id):
            return Pusher(self._session, whole_change, self.fetch(), None, self._is_attended).writer().write()

    def _differs_from_run(self, start: NewStart) -> bool:
        return start.tree != self._git.tree_of(str(self._session.run.commit))

    def _is_empty(self, start: NewStart) -> bool:
        return len(start.parents) == 1 and self._git.tree_of(start.parents[0]) == start.tree

    @property
    def _is_forced(self) -> bool:
        return self._is_attended and self._session.request.force


def resolve_conflicts(start: NewStart, merged: str) -> str:
    """What the author is asked when a merge has left conflicts."""
    return (
        f"The pull request conflicts with {merged}. omc has merged them into your files, with conflicts in: "
        f"{some(start.conflicts, 50)}. Resolve each so that what both sides meant is kept, and take the markers out. "
        "The first side is yours. A file without markers is binary, or one side has deleted it."
    )
