"""The part of a run's report that shows its pages before and after the change."""

from collections.abc import Sequence
from urllib.parse import quote

from omc.core.markdown import inline
from omc.core.text import code_span
from omc.engine.pages import WIDTHS, PageLoad, PageReport, Width


def pages_section(pages: Sequence[PageReport], title: str) -> str:
    """The pictures' paths are listed at the end, so that the tables can be read as plain text."""
    files: list[str] = []

    def picture(page: PageLoad | None, width: Width, when: str) -> str:
        if not (page and (file := page.screenshot(width))):
            return ""
        if file not in files:
            files.append(file)
        return f"![{when}][shot {files.index(file) + 1}]"

    parts = []
    for page in pages:
        parts.append(_facts(page))
        pictures = [(each, picture(page.before, each, "before"), picture(page.after, each, "after")) for each in WIDTHS]
        if rows := [f"| {width} | {before} | {after} |" for width, before, after in pictures if before or after]:
            parts.append("\n".join(["| Width | Before | After |", "|---|---|---|", *rows]))
    parts.append("\n".join(f"[shot {n}]: {quote(file, errors='replace')}" for n, file in enumerate(files, 1)))
    return "\n\n".join(filter(None, [f"### {title}", *parts])) if pages else ""


def _facts(page: PageReport) -> str:
    before = inline(page.before.summary) if page.before else "not served"
    head = f"{'✗' if page.problems else '✓'} {code_span(page.label)}: {inline(page.after.summary)} (before: {before})"
    return "\n".join([f"- {head}", *(f"  - {inline(problem)}" for problem in page.problems)])
