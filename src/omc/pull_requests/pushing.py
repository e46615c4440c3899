"""Makes one commit of a run's files, and pushes it."""

from omc.core.text import plain, some
from omc.git.repository import CommitTree, Git
from omc.pull_requests import outgoing, templates
from omc.pull_requests.commit_style import read_style
from omc.pull_requests.committing import Committed, Committer, PushRefused, signs_off_by_habit
from omc.pull_requests.description import description_in
from omc.pull_requests.forges.contract import PullRequest
from omc.pull_requests.hooks import HookRefused, Hooks
from omc.pull_requests.merging import Tips
from omc.pull_requests.session import Session
from omc.pull_requests.state import Wording
from omc.pull_requests.wording import Change, Writer
from omc.runs.request import NewStart


class Pusher:
    """`start` has the run's files, and the commit's parents. The caller must own the run."""

    def __init__(
        self, session: Session, start: NewStart, tips: Tips, pull: PullRequest | None, is_attended: bool
    ) -> None:
        self._session, self._start, self._tips, self._pull = session, start, tips, pull
        self._git, self._context, self._run = session.git, session.context, session.run
        self._users_message = plain(session.request.message or "").strip() if is_attended else ""

    def commit_and_push(self) -> Committed | None:
        """Pushes only if the hooks have left the files as they were. Returns None if the remote's branch has moved."""
        session, state, run = self._session, self._session.state, self._run
        outgoing.refuse_unfit_content(self._context, run, self._start.parents, self._tips)
        hooks = Hooks(session.with_present_sandbox(), state.target.branch, session.wait)
        git = Committer(self._git, None if session.request.no_verify else hooks)
        made = self._earlier_commit() or self._commit(git)
        if made.tree != self._start.tree or not made.commit:
            return made
        session.wait(0)
        try:
            if not git.push(made.commit, state.target.remote, state.target.branch, self._tips.head):
                return None
        except (HookRefused, PushRefused):
            session.remember(commit=None)  # the user may now change their address or their signing
            raise
        session.tell("passed", f"Pushed {made.commit[:10]} to {state.target.remote}/{state.target.branch}")
        if run.not_on_branch:
            session.warn(f"The checks saw local files that are not pushed: {some(run.not_on_branch)}.")
        return made

    def writer(self) -> Writer:
        is_first = not (self._pull if self._session.forge else self._tips.head)
        change = Change(
            parent=self._start.parents[0],
            style=read_style(self._git, self._tips.base),
            purpose="\n\n".join([self._run.goal, *self._run.replies]) if is_first else self._latest_purpose(),
            is_first=is_first,
            template=self._template(),
            description=description_in(self._pull.body) if self._pull else "",
        )
        return Writer(self._context, self._run, change)

    def _commit(self, git: Committer) -> Committed:
        try:
            made = self._commit_with(git, self._wording())
        except HookRefused as refusal:
            if refusal.hook != "commit-msg" or self._users_message:
                raise
            made = self._commit_with(git, self.writer().write(refusal.output))
        if made.commit:
            self._context.set_ref("commit", made.commit)
        self._session.remember(commit=made.commit, worded_tree=made.tree)
        return made

    def _commit_with(self, git: Committer, wording: Wording) -> Committed:
        session, start = self._session, self._start
        session.wait(0)
        session.remember(wording=wording, worded_tree=start.tree)
        signs_off = session.state.signs_off or signs_off_by_habit(self._git, self._tips.base)
        return git.commit(str(self._run.commit), start.parents, f"{wording.subject}\n\n{wording.body}\n", signs_off)

    def _wording(self) -> Wording:
        state = self._session.state
        if state.wording and state.worded_tree == self._start.tree and not self._session.request.template:
            wording = state.wording
        elif len(self._start.parents) > 1:  # git's own form, which linters of messages know
            wording = Wording(subject=f"Merge branch '{state.target.base_branch}' into {state.target.branch}")
        else:
            wording = self.writer().write()
        subject, _, body = self._users_message.partition("\n")
        return wording.model_copy(update={"subject": subject, "body": body.strip()}) if subject else wording

    def _latest_purpose(self) -> str:
        follow_up, watchs_round = self._context.spec.follow_up, self._session.state.round
        if watchs_round:
            return "\n\n".join([watchs_round.subject, *self._run.replies[-1:]])
        is_by_hand = follow_up and not follow_up.request and not self._run.replies
        return "Make changes by hand" if is_by_hand else (self._run.goal, *self._run.replies)[-1]

    def _template(self) -> str:
        session = self._session
        if not session.forge:
            return ""
        in_settings = "" if self._pull or session.request.template else session.forge.repository().template
        in_files = templates.find_template(
            CommitTree(self._git, self._tips.base), session.request.template, session.warn
        )
        return templates.cleaned(in_settings) or in_files

    def _earlier_commit(self) -> Committed | None:
        """The commit of an earlier attempt, if it is of these very files. A hook may change them anew each time."""
        commit, start = self._session.state.commit, self._start
        if not commit or (self._git.tree_of(commit), parents_of(self._git, commit)) != (start.tree, start.parents):
            return None
        stored = self._git("cat-file", "commit", commit)
        wanted = [*self._users_message.split(), "Signed-off-by:" if self._session.state.signs_off else ""]
        return Committed(start.tree, commit) if all(word in stored for word in wanted) else None


def parents_of(git: Git, commit: str) -> tuple[str, ...]:
    return tuple(git("rev-parse", f"{commit}^@").split())
