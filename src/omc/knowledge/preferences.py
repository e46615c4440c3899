"""The user's always and never rules: the bullets of a preferences.md beside the notes."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from filelock import FileLock

from omc.core.errors import UsageError
from omc.core.files import read_user_file, write_atomically
from omc.core.paths import make_project_folder, state_dir
from omc.core.redact import redact
from omc.core.text import clip, one_line, plain
from omc.knowledge.folders import leaves, memory_roots, project_folders
from omc.knowledge.targets import learn_projects_secrets, require_inside, require_scope

# Front matter, a comment, a block of code and a dividing line.
NO_RULE = r"(?s:\A---\n[\w-]+:.*?^---$|<!--(?:(?!<!--).)*?-->|^```.*?^```)|^ *(?:[-*] *){3,}$"
BULLET = re.compile(rf"{NO_RULE}|^[^\S\n]*(?:[-*+•]|\d+[.)])[^\S\n]+(\S.*(?:\n[^\S\n]+\S.*)*)\n?", re.M)
RULE_LIMIT = 500
SCOPE_LIMIT = 3000
BRIEF_LIMIT = 7500


@dataclass(frozen=True)
class Preference:
    id: str
    scope: str
    rule: str


def files(project: Path) -> dict[str, Path]:
    return {scope: Path(root, "preferences.md") for scope, root in reversed(memory_roots(str(project)).items())}


def all_files(project: Path) -> list[Path]:
    """Every file that rules are read from."""
    return [files(folder)[scope] for scope in files(project) for folder in _folders_with(project, scope)]


def all_of(project: Path) -> list[Preference]:
    """The global ones first."""
    texts = [(scope, _text(folder, scope)) for scope in files(project) for folder in _folders_with(project, scope)]
    return list(dict.fromkeys(_read(scope, rule) for scope, text in texts for rule in BULLET.findall(text) if rule))


def drafted(scope: str, rule: str) -> Preference:
    if not 0 < len(plain(rule).strip()) <= RULE_LIMIT:
        raise UsageError(f"A preference is one rule of up to {RULE_LIMIT} characters, as in: never use emoji")
    return _read(scope, rule)


def add(project: Path, rule: str, scope: str = "global") -> Preference:
    return _change(project, scope, None, rule)


def edit(project: Path, preference_id: str, rule: str) -> Preference:
    old = _find(project, preference_id)
    return _change(project, old.scope, old, rule)


def remove(project: Path, preference_id: str) -> Preference:
    old = _find(project, preference_id)
    with _lock():
        _replace_everywhere(project, old, "")
    return old


def as_brief(preferences: list[Preference]) -> str:
    rules = "\n".join(f"- {each.rule}{' (this project)' * (each.scope == 'project')}" for each in preferences)
    return rules and f"The user's preferences. Where two clash, the project's holds.\n{clip(rules, BRIEF_LIMIT)}"


def _change(project: Path, scope: str, old: Preference | None, rule: str) -> Preference:
    require_scope(scope, project)
    learn_projects_secrets(project)
    new, file = drafted(scope, rule), files(project)[scope]
    if scope == "project":
        require_inside(file, project)
    with _lock():
        text, others = _text(project, scope), [each for each in all_of(project) if each.scope == scope and each != old]
        line = "" if new.id in (each.id for each in others) else f"- {new.rule}\n"
        if sum(len(each.rule) for each in others) + len(line) > SCOPE_LIMIT:
            raise UsageError(f"The {scope} preferences would pass {SCOPE_LIMIT:,} characters. Remove one first.")
        if scope == "project":
            make_project_folder(project)
        start = text.removesuffix("\n") or "# Preferences\n"
        if old:
            _replace_everywhere(project, old, line)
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


def _replace_everywhere(project: Path, old: Preference, line: str) -> None:
    for folder in _folders_with(project, old.scope):
        text = _text(folder, old.scope)
        if (changed := _replaced(text, old, line)) != text:
            write_atomically(files(folder)[old.scope], changed)


def _replaced(text: str, old: Preference, line: str) -> str:
    return BULLET.sub(lambda found: line if found[1] and _read(old.scope, found[1]).id == old.id else found[0], text)


def _read(scope: str, text: str) -> Preference:
    rule = one_line(redact(normalize("NFC", text)), 2 * RULE_LIMIT)
    return Preference(hashlib.sha256(f"{scope} {rule.casefold()}".encode()).hexdigest()[:6], scope, rule)


def _text(project: Path, scope: str) -> str:
    file = files(project)[scope]
    return read_user_file(file) if os.path.isfile(file) and not (scope == "project" and leaves(file, project)) else ""


def _lock() -> FileLock:
    return FileLock(state_dir() / "preferences.lock")
