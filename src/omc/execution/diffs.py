"""Reads a change for the gate: the diff that a reviewer is shown, and searches of its new lines."""

import re

from omc.core.files import write_atomically
from omc.core.paths import run_dir
from omc.core.redact import redact
from omc.core.text import clip, one_line, plain
from omc.execution.context import RunContext
from omc.execution.diff_summaries import DiffSummariser
from omc.execution.readers_view import ReadersView
from omc.gate.journal_steps import CountChangedLines, LineCount, Matches, SearchAddedLines, ShowDiff
from omc.git.added_lines import added_text
from omc.git.repository import CommitTree, Git
from omc.git.submodules import patches_inside

MAX_DIFF_LENGTH = 120_000
MAX_FILE_DIFF_LENGTH = 30_000
MIN_FILE_DIFF_LENGTH = 1000
BEFORE_EACH_FILE = re.compile(r"\n(?=diff --git )")


def git_without_attributes(context: RunContext) -> Git:
    """The run's repository, seen from outside the checkout, whose .gitattributes could hide code as binary."""
    folder = run_dir(context.spec.id)
    return Git(folder, context.repository.common_dir, folder / "no-index")


def diff_for_reviewer(context: RunContext, view: ReadersView, step: ShowDiff, step_number: int) -> str:
    """The masked diff. If any of it is summed up or cut, all of it is saved to a file that the text names."""
    git = git_without_attributes(context)
    old, new = view.for_diff(step.old), view.for_diff(step.new)
    parts = BEFORE_EACH_FILE.split(git.diff(old, new, "--patch", paths=step.paths))
    notes = in_submodules = ""
    summed_up = parts
    if not step.paths:  # files that are asked for by name are tests, which the reviewer has to judge line by line
        notes = "".join(f"Note from omc: {remark}\n" for remark in view.remarks(step.old, step.new))
        notes = clip(notes, MAX_FILE_DIFF_LENGTH)
        in_submodules = b"".join(patches_inside(context.repository, old, new, "--patch")).decode(errors="replace")
        trees = (CommitTree(context.repository, commit) for commit in (context.spec.base.commit, old, new))
        summed_up = DiffSummariser(*trees).summarised(parts)

    def as_text(files: list[str]) -> str:
        return redact(plain(notes + "\n".join(files) + in_submodules))

    whole = as_text(parts)
    shown = whole if summed_up == parts else as_text(summed_up)
    if shown == whole and len(whole) <= MAX_DIFF_LENGTH:
        return whole
    file = run_dir(context.spec.id) / f"diffs/{step_number}.diff"
    write_atomically(file, whole)
    if len(shown) > MAX_DIFF_LENGTH:
        sizes = clip(git.diff(old, new, "--numstat", paths=step.paths), MAX_FILE_DIFF_LENGTH)
        shown = f"{sizes}\n{_shortened(shown)}"
    return f"This diff is shortened. All of it is in {file}\n\n{shown}"


def search_added_lines(context: RunContext, view: ReadersView, step: SearchAddedLines) -> Matches:
    old, new = view.for_diff(step.old), view.for_diff(step.new)
    found = {}
    for path, added in added_text(git_without_attributes(context), old, new):
        if line := next((line for line in added.split("\n") if re.search(step.pattern, line)), None):
            found[path] = one_line(redact(line), 300)
    return Matches(lines=found)


def _shortened(diff: str) -> str:
    """Cuts each file's part on its own, so that a data file cannot push the code out of view."""
    # A diff parser would refuse this text: masking a private key changes the number of lines in its hunk.
    files = BEFORE_EACH_FILE.split(diff)
    room = max(MIN_FILE_DIFF_LENGTH, min(MAX_FILE_DIFF_LENGTH, MAX_DIFF_LENGTH // len(files)))
    return clip("\n".join(clip(part, room) for part in files), MAX_DIFF_LENGTH)


def count_changed_lines(context: RunContext, step: CountChangedLines) -> LineCount:
    """A binary file counts as one line."""
    rows = git_without_attributes(context).names("diff-tree", "-r", "-z", "--numstat", step.old, step.new)
    files = (row.split("\t", 2) for row in rows)
    counted = [(added, removed) for added, removed, path in files if path not in step.left_out]
    return LineCount(lines=sum(1 if added == "-" else int(added) + int(removed) for added, removed in counted))
