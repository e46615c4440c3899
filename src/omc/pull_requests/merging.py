"""Works out, without touching any file, what a run's files become on the branch of its pull request.

The run's *public* commit is the one on its own branch, which lacks the user's private files.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from omc.core.errors import OmcError
from omc.core.text import count, some
from omc.engine.result import RunResult
from omc.engine.spec import Spec
from omc.git.repository import CommitTree, Git
from omc.git.snapshot import edited_tree
from omc.runs.request import NewStart
from omc.runs.workspace import committed_at_start


@dataclass(frozen=True)
class Tips:
    """The two branches on the remote, as they were last fetched."""

    base: str
    head: str | None


class DependsOnLocalWork(OmcError):
    def __init__(self, why: str) -> None:
        super().__init__(
            f"Nothing was pushed: {why}. Push that work first, name a branch that has it with --base, or publish it "
            "together with the change with --include-local."
        )


class Merger:
    """Gives the files, the base and the parents with which a run can go on the remote's branch."""

    def __init__(self, git: Git, spec: Spec, run: RunResult, tips: Tips) -> None:
        assert run.commit
        self._git, self._spec, self._run, self._tips = git, spec, run, tips
        self._public = run.commit
        self._tracked = spec.tracked or spec.base.commit

    def as_it_is(self, parents: Sequence[str]) -> NewStart:
        tree = self._git.tree_of(self._public)
        return NewStart(base=self._tracked, tree=tree, parents=tuple(parents), uncommitted=self._spec.uncommitted)

    def first_start(self, includes_local: bool) -> NewStart:
        """The change as it is first proposed: on a commit that the remote has, unless the user's own work goes too."""
        git, tips = self._git, self._tips
        shared = tips.head and git.maybe("merge-base", tips.head, self._public)
        if shared and git.is_ancestor(self._tracked, shared):  # the user has pushed the run's branch by hand
            return self.as_it_is([shared])
        if merged := self._version_on_base():
            return self.as_it_is([merged])
        fork_point = git.maybe("merge-base", tips.base, self._tracked)
        if not fork_point:
            raise OmcError(
                "Nothing was pushed: the run shares no history with the base branch. Name another with --base."
            )
        if git.merge_from(self._tracked, tips.base, self._public) == (git.tree_of(tips.base), []):
            raise OmcError("Nothing was pushed: the base branch has all of the change already.")
        if git.tree_of(fork_point) == git.tree_of(self._tracked):
            return self.as_it_is([fork_point])
        if includes_local:
            return self.as_it_is([committed_at_start(git, self._tracked)])
        # The base's tip is for local work that has been merged there since the run began.
        for onto in (fork_point, tips.base):
            tree, conflicts = git.merge_from(self._tracked, onto, self._public)
            if not conflicts:
                return NewStart(base=onto, tree=tree, parents=(onto,))
        raise DependsOnLocalWork(f"the change to {some(conflicts)} builds on {self.local_work()}")

    def _version_on_base(self) -> str | None:
        """The base branch's latest commit with the files of one of the run's, as after a merge or an apply."""
        log = ("rev-list", "--topo-order", "--no-commit-header")
        versions = set(self._git(*log, "--format=%T", self._public, "--not", self._tracked).split())
        on_base = self._git(*log, "--format=%H %T", self._tips.base, "--not", self._tracked).splitlines()
        return next((commit for commit, tree in map(str.split, on_base) if tree in versions), None)

    def local_work(self) -> str:
        """Names what the run began with and the base branch lacks."""
        committed = committed_at_start(self._git, self._tracked)
        commits = int(self._git("rev-list", "--count", f"{self._tips.base}..{committed}"))
        edited = self._git.changes(committed, self._tracked)
        parts = [
            f"your uncommitted changes to {some(edited, 4)}" if edited else "",
            f"{count(commits, 'commit')} of yours that the base branch lacks" if commits else "",
        ]
        return " and ".join(filter(None, parts))

    def with_remote_changes(self, parents: Sequence[str], merges_base: bool = False) -> NewStart:
        """The run's files with what others have pushed to the branch since `parents[0]`, and if asked with the base."""
        git, head = self._git, self._tips.head
        known, *merged = parents
        start = self.as_it_is(parents)
        theirs: Collection[str] = ()
        if head and head != known:
            # From the last known commit and not from a merge base, so that a rebase or a dropped commit is respected.
            tree, conflicts = git.merge_from(known, self._public, head)
            merged = [commit for commit in merged if not git.is_ancestor(commit, head)]
            start = NewStart(base=self._tracked, tree=tree, parents=(head, *merged), conflicts=tuple(conflicts))
            theirs = git.changes(known, head)
        if merges_base and not start.conflicts:
            ours = git.fixed_commit(start.tree, start.parents[0], "The pull request") if theirs else self._public
            tree, conflicts = git.merge(ours, self._tips.base)
            both = (start.parents[0], self._tips.base)
            start = NewStart(base=self._tracked, tree=tree, parents=both, conflicts=tuple(conflicts))
        if start.parents == tuple(parents):
            return start
        base = self._base_for(start, theirs)
        return NewStart(base=base, tree=start.tree, parents=start.parents, conflicts=start.conflicts)

    def _base_for(self, start: NewStart, changed_by_others: Collection[str]) -> str:
        """What the run is judged against: where the branch leaves the base, with the files that only others changed."""
        git, base_tip = self._git, self._tips.base
        fork_point = git.maybe("merge-base", base_tip, *start.parents) or self._tracked
        earlier_fork_point = git.maybe("merge-base", base_tip, self._tracked) or self._tracked
        others = {*changed_by_others, *git.changes(earlier_fork_point, self._tracked)}
        others -= {*self._own_files(start.tree), *start.conflicts}
        entries = CommitTree(git, start.tree).entries(others)
        tree = edited_tree(git, fork_point, {path: entries.get(path) for path in others})
        same = (commit for commit in (fork_point, self._tracked) if git.tree_of(commit) == tree)
        return next(same, None) or git.fixed_commit(tree, fork_point, "Changes of others on the pull request")

    def _own_files(self, tree: str) -> set[str]:
        """The files that the run has changed, also under the names that they have in this tree."""
        own = set(self._git.changes(self._tracked, self._public))
        words = self._git.names("diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", self._public, tree)
        return own | {new for old, new in zip(words[1::3], words[2::3], strict=True) if old in own}
