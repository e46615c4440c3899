"""The user's always and never rules: the bullets of a preferences.md beside the notes."""

import hashlib
import os
import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path
from unicodedata import normalize

from omc.core.errors import UsageError
from omc.core.files import decode_user_text, read_user_file, write_atomically
from omc.core.locks import state_lock
from omc.core.paths import make_project_folder
from omc.core.redact import MASK, redact
from omc.core.text import clip, one_line, plain
from omc.knowledge.folders import is_outside, memory_roots, project_folders
from omc.knowledge.write_guards import learn_projects_secrets, require_inside, require_scope

# What BULLET skips: front matter, a comment, a block of code and a dividing line.
NOT_A_RULE = r"(?s:\A---\n[\w-]+:.*?^---$|<!--(?:(?!<!--).)*?-->|^```.*?^```)|^ *(?:[-*] *){3,}$"
BULLET = re.compile(rf"{NOT_A_RULE}|^[^\S\n]*(?:[-*+•]|\d+[.)])[^\S\n]+(\S.*(?:\n[^\S\n]+\S.*)*)\n?", re.M)
RULE_LIMIT = 500
SCOPE_LIMIT = 3000
BRIEF_LIMIT = 7500


@dataclass(frozen=True)
class Preference:
    id: str
    scope: str
    rule: str


@dataclass(frozen=True)
class Removal:
    """A rule that was removed, with what `restore` needs."""

    preference: Preference
    contents: dict[Path, tuple[bytes, bytes]]
    """Each changed file's bytes before and after."""


def files(project: Path) -> dict[str, Path]:
    """The file that each scope's rules are written to, the global one first."""
    return {scope: Path(root, "preferences.md") for scope, root in reversed(memory_roots(str(project)).items())}


def all_files(project: Path) -> list[Path]:
    """Every file that rules are read from."""
    return [files(folder)[scope] for scope in files(project) for folder in _folders_with(project, scope)]


def all_of(project: Path) -> list[Preference]:
    """The rules in effect for a project, the global ones first."""
    found = []
    for scope in files(project):
        for folder in _folders_with(project, scope):
            rules = filter(None, BULLET.findall(_file_text(folder, scope)))
            found += [_preference(scope, rule) for rule in rules]
    return list(dict.fromkeys(found))


def validated(scope: str, rule: str) -> Preference:
    """Validates a rule and gives it an id, without saving it."""
    if not 0 < len(plain(rule).strip()) <= RULE_LIMIT:
        raise UsageError(f"A preference is one rule of up to {RULE_LIMIT} characters, as in: never use emoji")
    return _preference(scope, rule)


def add(project: Path, rule: str, scope: str = "global") -> Preference:
    return _change(project, scope, None, rule)


def edit(project: Path, preference_id: str, rule: str) -> Preference:
    old = _find(project, preference_id)
    if MASK in rule and MASK in old.rule:
        raise UsageError(f"Take {MASK} out of the rule, or edit its file: saving it would overwrite what it hides.")
    return _change(project, old.scope, old, rule)


def remove(project: Path, preference_id: str) -> Removal:
    old = _find(project, preference_id)
    with state_lock("preferences"):
        return Removal(old, _replace_everywhere(project, old, ""))


def restore(removal: Removal) -> None:
    """Puts a rule back where it was, as it was written. Later edits to its file are kept."""
    with state_lock("preferences"):
        for file, (before, after) in removal.contents.items():
            now = file.read_bytes() if file.exists() else after
            if now == after:
                write_atomically(file, before.decode())
            else:
                lines = (decode_user_text(data, file).removesuffix("\n").split("\n") for data in (before, after, now))
                write_atomically(file, "\n".join(_with_lines_back(*lines)) + "\n")


def _with_lines_back(before: list[str], after: list[str], now: list[str]) -> list[str]:
    """Adds to `now` the lines that `after` lacks of `before`, each below the nearest line that is still there."""
    unchanged = SequenceMatcher(None, after, now, autojunk=False).get_matching_blocks()
    position_now = {start + step: start_now + step for start, start_now, size in unchanged for step in range(size)}
    restored = list(now)
    for kind, first, end, at, _ in reversed(SequenceMatcher(None, before, after, autojunk=False).get_opcodes()):
        if kind in ("delete", "replace"):
            above = max((line_now for line, line_now in position_now.items() if line < at), default=-1)
            restored[above + 1 : above + 1] = before[first:end]
    return restored


def as_brief(preferences: list[Preference]) -> str:
    """The rules as text for a model, or an empty string if there are none."""
    rules = "\n".join(f"- {each.rule}{' (this project)' if each.scope == 'project' else ''}" for each in preferences)
    return rules and f"The user's preferences. Where two clash, the project's holds.\n{clip(rules, BRIEF_LIMIT)}"


def _change(project: Path, scope: str, old: Preference | None, rule: str) -> Preference:
    """Adds a rule, or with `old` replaces that one."""
    require_scope(scope, project)
    learn_projects_secrets(project)
    new = validated(scope, rule)
    file = files(project)[scope]
    if scope == "project":
        require_inside(file, project)
    with state_lock("preferences"):
        text = _file_text(project, scope)
        others = [each for each in all_of(project) if each.scope == scope and each != old]
        line = "" if new.id in (each.id for each in others) else f"- {new.rule}\n"
        if sum(len(each.rule) for each in others) + len(line) > SCOPE_LIMIT:
            raise UsageError(f"The {scope} preferences would pass {SCOPE_LIMIT:,} characters. Remove one first.")
        if scope == "project":
            make_project_folder(project)
        start = text.removesuffix("\n") or "# Preferences\n"
        if old:
            _replace_everywhere(project, old, line and new.rule)
        else:
            write_atomically(file, f"{start}\n{line}")
    return new


def _find(project: Path, preference_id: str) -> Preference:
    if found := next((each for each in all_of(project) if each.id == preference_id), None):
        return found
    raise UsageError(f"There is no preference {one_line(preference_id, 40)}. `omc pref list` gives their ids.")


def _folders_with(project: Path, scope: str) -> list[Path]:
    folders = map(Path, project_folders(str(project))) if scope == "project" else [project]
    return [folder for folder in folders if scope in files(folder)]


def _replace_everywhere(project: Path, old: Preference, rule: str) -> dict[Path, tuple[bytes, bytes]]:
    """Replaces a rule, or with an empty one removes it. Returns each changed file's bytes before and after."""
    contents = {}
    for folder in _folders_with(project, old.scope):
        file, text = files(folder)[old.scope], _file_text(folder, old.scope)
        if (changed := _replaced(text, old, rule)) != text:
            contents[file] = file.read_bytes(), changed.encode()
            write_atomically(file, changed)
    return contents


def _replaced(text: str, old: Preference, rule: str) -> str:
    def replacement(found: re.Match[str]) -> str:
        if not found[1] or _preference(old.scope, found[1]).id != old.id:
            return found[0]
        bullet_or_number = text[found.start() : found.start(1)]
        return rule and f"{bullet_or_number}{rule}\n"

    return BULLET.sub(replacement, text)


def _preference(scope: str, text: str) -> Preference:
    """A rule with its secrets masked. Its id is a hash of its scope and text."""
    rule = one_line(redact(normalize("NFC", text)), 2 * RULE_LIMIT)
    return Preference(hashlib.sha256(f"{scope} {rule.casefold()}".encode()).hexdigest()[:6], scope, rule)


def _file_text(project: Path, scope: str) -> str:
    file = files(project)[scope]
    if not os.path.isfile(file) or (scope == "project" and is_outside(file, project)):
        return ""
    return read_user_file(file)
