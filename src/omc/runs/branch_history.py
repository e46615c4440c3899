"""Makes the history of a run's branch, which is safe to push.

A run works on commits that hold all of the user's files, so that agents and checks see them. The branch gets the
same commits again, on a base that lacks the private files: untracked, skip-worktree and nested ones.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from omc.core.redact import Masker, learn_dotenv
from omc.core.secret_files import is_secret_file
from omc.engine.spec import Published, Spec
from omc.git.repository import Entry, Git
from omc.git.snapshot import edited_tree
from omc.transaction.merge import merge_bytes

FILE_MODES = ("100644", "100755")


@dataclass
class BranchHistory:
    """Rewrites a run's commits without the user's private files."""

    git: Git
    spec: Spec
    added_by_user: Mapping[str, str] = field(default_factory=dict)
    """By path, the blobs of untracked files that the user added while a run in place was stopped."""
    withheld: set[str] = field(default_factory=set)
    """Files that the run changed and whose change is kept off the branch, in the commit that was rewritten last."""

    def __post_init__(self) -> None:
        self._base = self.spec.base.commit
        self._tracked = self.spec.tracked or self._base
        self._rewritten = {self._base: self._tracked}
        self._private = self.git.changed_entries(self._tracked, self._base) if self.spec.private else {}
        self._empty_blob = self.git("hash-object", "--stdin") if self._private else ""
        self._secret_blobs = {
            own.blob
            for path, (tracked, own) in self._private.items()
            if own and own.blob != self._empty_blob and (tracked or is_secret_file(path))
        }

    def public_commit(self, commit: str) -> str:
        """Returns the commit for the branch. It is always the same one, so a branch only grows when a run goes on."""
        published = self.spec.published
        if published and published.parents != (published.work,) and self.git.is_ancestor(published.work, commit):
            return self._on_pull_request(published, commit)
        if not (self._private or self.added_by_user or any(map(is_secret_file, self.git.changes(self._base, commit)))):
            return commit
        return self._rewrite_since(self._base, [self._tracked], commit)

    def _on_pull_request(self, published: Published, commit: str) -> str:
        """The branch goes on from the pull request's commits. The start of a merge, with its markers, is left out."""
        if commit != published.work:
            return self._rewrite_since(published.work, published.parents, commit)
        head, *merged = published.parents
        if not merged and self._public_tree(commit) == self.git.tree_of(head):
            return head
        return self._rewrite(commit, published.parents)

    def _rewrite_since(self, first: str, public_first: Sequence[str], commit: str) -> str:
        """Rewrites the commits after `first`, in whose place they get the parents `public_first`."""
        history = self.git("rev-list", "--reverse", "--topo-order", "--ancestry-path", f"{first}..{commit}")
        for each in history.split():
            if each not in self._rewritten:
                parents: list[str] = []
                for parent in self.git("rev-parse", f"{each}^@").split():
                    parents += public_first if parent == first else [self._rewritten.get(parent, parent)]
                self._rewritten[each] = self._rewrite(each, list(dict.fromkeys(parents)))
        return self._rewritten.get(commit, commit)

    def _rewrite(self, commit: str, parents: Sequence[str]) -> str:
        header, _, message = self.git.raw("cat-file", "commit", commit).partition(b"\n\n")
        lines = [f"tree {self._public_tree(commit)}", *(f"parent {parent}" for parent in parents)]
        people = re.findall(rb"^(?:author|committer|encoding) .*$", header, re.M)
        text = b"\n".join([*map(str.encode, lines), *people, b"", message])
        return self.git("hash-object", "-t", "commit", "-w", "--stdin", stdin=text)

    def _public_tree(self, commit: str) -> str:
        edits: dict[str, Entry | None] = {}
        self.withheld = set()
        changed = self.git.changed_entries(self._base, commit)
        # A private file that only moved, as with its folder, is still private.
        removed = (old for path, (old, new) in changed.items() if old and not new and path in self._private)
        moved_blobs = {entry.blob for entry in removed} - {self._empty_blob}
        for path, (old, new) in changed.items():
            if not new:
                edits[path] = None
            elif new.blob not in moved_blobs and (public := self._public_entry(path, old, new)):
                edits[path] = public
            else:
                self.withheld.add(path)
        return edited_tree(self.git, self._tracked, edits)

    def _public_entry(self, path: str, old: Entry | None, new: Entry) -> Entry | None:
        """Returns the file as the branch gets it, or None if the run's change would show private content."""
        if f"{path}/".startswith(self.spec.nested) or new.blob in self._secret_blobs:
            return None
        if not old and (self.added_by_user.get(path) == new.blob or self._is_users_secret(path, new)):
            return None
        if not old or path not in self._private:
            return new
        tracked = self._private[path][0]
        if not tracked:
            return None if is_secret_file(path) else new
        if any(entry.mode not in FILE_MODES for entry in (old, tracked, new)):
            return None
        merged = merge_bytes(*(self.git.raw("cat-file", "blob", entry.blob) for entry in (old, tracked, new)))
        return None if merged is None else Entry(new.mode, self.git("hash-object", "-w", "--stdin", stdin=merged))

    def _is_users_secret(self, path: str, entry: Entry) -> bool:
        """Whether a new file looks secret, and either holds a secret of the user's or may be the user's own."""
        if not is_secret_file(path) or entry.mode not in FILE_MODES:
            return False
        if self.spec.in_place:
            return True
        learn_dotenv(self.spec.place.workspace, everywhere=True)
        return bool(Masker().known_secrets_in(self.git("cat-file", "blob", entry.blob)))
