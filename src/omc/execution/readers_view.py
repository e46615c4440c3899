"""What a reviewer, or any other agent that only reads, is shown of a commit.

Checks get the user's untracked files as they are. A reader, which may be another vendor's model, gets no untracked
secret, and no instructions or settings that the change itself supplies.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from omc.core.redact import Masker
from omc.core.secret_files import is_secret_file
from omc.engine.spec import Spec
from omc.git.repository import CommitTree, Entry, Git
from omc.git.snapshot import edited_tree

Edits = dict[str, Entry | None]

AGENT_FILE = re.compile(
    r"(?:^|/)(?:(?:AGENTS?|CLAUDE|GEMINI|GROK)(?:\.\w+)?\.md|opencode\.jsonc?|\.(?:mcp\.json|cursorrules)"
    r"|\.(?:cursor|gemini|rg)?ignore|\.(?:agents?|claude|codex|cursor|deepagents|gemini|grok|opencode)(?:/.*)?)$",
    re.I,
)
LARGEST_UNTRACKED_FILE = 5_000_000
"""A larger one is data, such as a database's dump."""
PLAIN_FILE_MODES = ("100644", "100755")


class ReadersView:
    def __init__(self, git: Git, spec: Spec) -> None:
        self._git, self._spec = git, spec
        self._start = CommitTree(git, (spec.subject or spec.base).commit)

    def for_diff(self, commit: str) -> str:
        """The commit's tree without the user's private files. The diff itself is masked as text."""
        return self._edited(commit, self._private_edits(commit))

    def for_checkout(self, commit: str) -> str:
        """A commit that also has the base's agent files, and a mask for each secret in a new or changed file."""
        edits = self._private_edits(commit)
        changed = self._git.changes(self._spec.base.commit, commit)
        agent_files = [path for path in changed if AGENT_FILE.search(path)]
        originals = CommitTree(self._git, self.for_diff(self._spec.base.commit)).entries(agent_files)
        edits |= {path: originals.get(path) for path in agent_files}
        visible = CommitTree(self._git, commit).entries({*self._private, *changed} - edits.keys())
        edits |= dict(self._masked(visible))
        if not edits:
            return commit
        # Not on top of `commit`, whose history holds what is withheld.
        parent = self._spec.tracked if self._spec.place.has_git else None
        return self._git.commit(self._edited(commit, edits), [parent], "The files under review\n")

    def remarks(self, old: str, new: str) -> list[str]:
        """Notes for the reader on what its diff and files leave out. What git would not commit is not mentioned."""
        changed, edits = self._git.changes(old, new), self._private_edits(new)
        withheld = [path for path in changed if path in edits]
        if self._spec.subject:
            withheld = [path for path in withheld if not (is_secret_file(path) or path in self._committed)]
        agent_files = [path for path in changed if AGENT_FILE.search(path) and path not in edits]
        return [
            *(f"{path!r} changed, and holds private content of the user's that is not shown." for path in withheld),
            *(f"{path!r} instructs agents, so your copy of it does not have this change." for path in agent_files),
        ]

    @cached_property
    def _private(self) -> dict[str, Entry]:
        """The user's private files. Without git nothing says which these are, so those that look secret count."""
        paths = self._spec.private if self._spec.place.has_git else filter(is_secret_file, self._start.files)
        return self._start.entries(paths)

    @cached_property
    def _committed(self) -> dict[str, Entry]:
        """Git's own version of the private files that it tracks, such as those under skip-worktree."""
        if not (self._spec.tracked and self._spec.place.has_git):
            return {}
        return CommitTree(self._git, self._spec.tracked).entries(self._private)

    def _private_edits(self, commit: str) -> Edits:
        """The edits that take private content out of a commit. None removes a file."""
        if self._spec.subject and commit == self._spec.base.commit:
            return {}
        present = CommitTree(self._git, commit).entries(self._private)
        sizes = self._sizes(present.values())
        edits: Edits = {}
        for path, entry in present.items():
            if path in self._committed:
                edits[path] = self._committed_with_the_runs_edits(path, entry)
            elif is_secret_file(path) or sizes.get(entry.blob, 0) > LARGEST_UNTRACKED_FILE:
                edits[path] = None
        # The same content under another name is no less secret.
        secret_files = [
            entry for path, entry in self._private.items() if is_secret_file(path) or path in self._committed
        ]
        secret_blobs = {blob for blob, size in self._sizes(secret_files).items() if size}
        if secret_blobs and commit != self._start.commit:
            changed = CommitTree(self._git, commit).entries(self._git.changes(self._start.commit, commit))
            edits |= {path: None for path, entry in changed.items() if entry.blob in secret_blobs}
        return edits

    def _committed_with_the_runs_edits(self, path: str, now: Entry) -> Entry:
        """Git's version, with what the run changed in the user's. If those edits overlap, git's version alone."""
        git, start = self._git, self._start.commit
        if now == self._private[path]:
            return self._committed[path]
        sides = [self._edited(start, {path: entry}) for entry in (self._committed[path], now)]
        tree, conflicts = git.merge(*(git.commit(side, [start], "For a merge\n") for side in sides))
        return self._committed[path] if conflicts else CommitTree(git, tree).entries([path])[path]

    def _masked(self, files: dict[str, Entry]) -> Iterator[tuple[str, Entry]]:
        """A masked copy of each text file that holds a secret."""
        sizes, masker = self._sizes(files.values()), Masker()
        small = {
            path: entry
            for path, entry in files.items()
            if entry.mode in PLAIN_FILE_MODES and sizes[entry.blob] <= LARGEST_UNTRACKED_FILE
        }
        for (path, entry), content in zip(small.items(), self._git.contents(small.values()), strict=True):
            text = content.decode(errors="surrogateescape")
            if b"\0" not in content and (masked := masker.redact(text)) != text:
                blob = self._git("hash-object", "-w", "--stdin", stdin=masked.encode(errors="surrogateescape"))
                yield path, Entry(entry.mode, blob)

    def _sizes(self, entries: Iterable[Entry]) -> dict[str, int]:
        blobs = "".join(f"{entry.blob}\n" for entry in entries if entry.mode in PLAIN_FILE_MODES)
        rows = self._git("cat-file", "--batch-check", stdin=blobs.encode()).splitlines() if blobs else []
        return {blob: int(size) for blob, _, size in map(str.split, rows)}

    def _edited(self, commit: str, edits: Edits) -> str:
        return edited_tree(self._git, commit, edits) if edits else commit
