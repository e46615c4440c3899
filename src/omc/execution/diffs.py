"""Reads a change for the gate: the diff that a reviewer is shown, and searches of its new lines."""

import re

from omc.core.files import write_atomically
from omc.core.paths import run_dir
from omc.core.redact import redact
from omc.core.text import clip, one_line, plain
from omc.execution.context import RunContext
from omc.execution.readers_view import ReadersView
from omc.gate.journal_steps import Matches, SearchAddedLines, ShowDiff
from omc.git.added_lines import added_text
from omc.git.repository import Git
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
    """The masked diff. A long one is shortened, and all of it is saved to a file that the text names."""
    git = git_without_attributes(context)
    old, new = view.for_diff(step.old), view.for_diff(step.new)
    patch = git.diff(old, new, "--patch", paths=step.paths)
    if not step.paths:
        notes = "".join(f"Note from omc: {remark}\n" for remark in view.remarks(step.old, step.new))
        in_submodules = b"".join(patches_inside(context.repository, old, new, "--patch"))
        patch = clip(notes, MAX_FILE_DIFF_LENGTH) + patch + in_submodules.decode(errors="replace")
    whole = redact(plain(patch))
    if len(whole) <= MAX_DIFF_LENGTH:
        return whole
    file = run_dir(context.spec.id) / f"diffs/{step_number}.diff"
    write_atomically(file, whole)
    summary = clip(git.diff(old, new, "--numstat", paths=step.paths), MAX_FILE_DIFF_LENGTH)
    return f"This diff is shortened. All of it is in {file}\n\n{summary}\n{_shortened(whole)}"


def search_added_lines(context: RunContext, view: ReadersView, step: SearchAddedLines) -> Matches:
    old, new = view.for_diff(step.old), view.for_diff(step.new)
    found = {}
    for path, added in added_text(git_without_attributes(context), old, new):
        if line := next((line for line in added.split("\n") if re.search(step.pattern, line)), None):
            found[path] = one_line(redact(line), 300)
    return Matches(lines=found)


def _shortened(diff: str) -> str:
    """Cuts each file's part on its own, so that a lock file cannot push the code out of view."""
    # A diff parser would refuse this text: masking a private key changes the number of lines in its hunk.
    files = BEFORE_EACH_FILE.split(diff)
    room = max(MIN_FILE_DIFF_LENGTH, min(MAX_FILE_DIFF_LENGTH, MAX_DIFF_LENGTH // len(files)))
    return clip("\n".join(clip(part, room) for part in files), MAX_DIFF_LENGTH)
