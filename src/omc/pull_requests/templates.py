"""Finds the project's template for a pull request's description, and fills it in."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath

from omc.core.errors import unknown_name
from omc.core.text import plain
from omc.git.repository import CommitTree

FOLDERS = (".github/", "", "docs/")
"""In the order in which GitHub looks."""
SINGLE_FILE = r"pull[_-]request[_-]template(\.(md|markdown|txt))?"
ONE_OF_SEVERAL = re.compile(
    r"((\.github/|docs/)?pull_request_template|\.gitlab/merge_request_templates)/[^/]+\.md", re.I
)
FRONT_MATTER = re.compile(r"\A---\n(?:\w+:.*\n|\s.*\n)+?---\n")
MERGE_COMMAND = re.compile(r"^/merge[ \t]*$", re.M | re.I)
HTML_COMMENT = re.compile(r"<!--.*?-->", re.S)
HEADING = re.compile(r"^(?:#{1,6} +\S.*|\*\*[^*\n]+\*\*:?) *$", re.M)
CHECKBOX = re.compile(r"^(?P<bullet>\s*(?:[-*+]|\d+\.) +)\[(?P<tick>[ xX])\] +(?P<label>.*?)\s*$", re.M)
ASKS_FOR_SUMMARY = re.compile(r"summary|descri|\bwhat\b|overview|(?<!of )changes|purpose|motivation", re.I)


def find_template(tree: CommitTree, name: str | None, warn: Callable[[str], None]) -> str:
    """Returns the template's text, or nothing. `name` picks one of a project's several."""
    several = {PurePosixPath(path).stem.lower(): path for path in sorted(tree.files) if ONE_OF_SEVERAL.fullmatch(path)}
    single = [
        path
        for folder in FOLDERS
        for path in sorted(tree.files)
        if re.fullmatch(re.escape(folder) + SINGLE_FILE, path, re.I)
    ]
    if name:
        path = name if name in tree.files else several.get(PurePosixPath(name).stem.lower())
        if not path:
            raise unknown_name("template", name, [*several, *single])
    elif single or "default" in several or len(several) == 1:
        path = [*single, several.get("default") or next(iter(several.values()), "")][0]
    else:
        if several:
            warn(f"The project has several templates and no default. --template picks one of: {', '.join(several)}.")
        return ""
    return cleaned(tree.read(path))


def cleaned(template: str) -> str:
    """Without its front matter, and without the line that would have GitLab merge the request."""
    return MERGE_COMMAND.sub("", FRONT_MATTER.sub("", plain(template))).strip()


def with_summary(template: str, summary: str) -> str:
    """Puts the summary under the heading that asks for one, or else above the template."""
    visible = HTML_COMMENT.sub(lambda comment: " " * len(comment[0]), template)
    heading = next((found for found in HEADING.finditer(visible) if ASKS_FOR_SUMMARY.search(found[0])), None)
    if not heading:
        return f"{summary}\n\n{template}".strip()
    end = template.find("\n", heading.start()) % (len(template) + 1)
    return f"{template[:end]}\n\n{summary}\n\n{template[end:].lstrip()}".strip()


def follows(description: str, template: str) -> bool:
    """Whether a description has kept each heading and each checkbox of the template."""
    visible = HTML_COMMENT.sub("", template)
    parts = [*HEADING.findall(visible), *(box["label"] for box in CHECKBOX.finditer(visible))]
    return all(part.strip() in description for part in parts)


def unticked(description: str, template: str) -> str:
    """Clears the boxes that a model has ticked. They are the user's own statements, such as on a licence."""
    ticked_by_project = {box["label"] for box in CHECKBOX.finditer(template) if box["tick"] != " "}

    def cleared(box: re.Match[str]) -> str:
        return box[0] if box["label"] in ticked_by_project else box[0].replace(f"[{box['tick']}]", "[ ]", 1)

    return CHECKBOX.sub(cleared, description)
