"""Reads how a repository writes its commit messages, and puts a subject into that form."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from omc.core.text import clip
from omc.git.repository import CommitTree, Git
from omc.toolchains.test_files import is_test_like

RECENT_COMMITS = 40
USUAL_SUBJECT_LENGTH = 72
TYPES = ("feat", "fix", "docs", "style", "refactor", "perf", "test", "build", "ci", "chore", "revert")
TYPED = re.compile(r"(?P<type>[a-z]+)(?P<scope>\([^()]+\))?!?: +")
AREA = re.compile(r"[\w./*,+-]+: +|\[[\w./ -]+\] +")
REQUEST_NUMBER = re.compile(r" \([#!]\d+\)$")
RULE_FILES = re.compile(
    r"(\.config/|\.github/)?(\.?commitlintrc.*|commitlint\.config\..+|\.gitlint|\.?cz(rc|\..+)|cog\.toml"
    r"|committed\.toml|\.gitmessage.*|semantic\.ya?ml)"
)
SHARED_SETTINGS = ("package.json", "pyproject.toml", ".pre-commit-config.yaml")
RULES_IN_SHARED_SETTINGS = re.compile(r'"commitlint" *:|\[tool\.commitizen|id: (conventional-pre-commit|commitizen)')
ASKS_FOR_TYPES = re.compile(r"conventional|config-angular|commitizen|type-enum|cog\.toml|semantic\.ya?ml", re.I)
GUIDES = re.compile(r"(\.github/|docs/)?contributing(\.\w+)?|(agents|claude)\.md", re.I)
TYPE_OF_FILES = {
    "docs": re.compile(r"docs?/.*|.*\.(md|rst|adoc)", re.I),
    "ci": re.compile(r"\.github/workflows/.*|\.gitlab-ci\.yml|\.circleci/.*"),
}
TYPE_OF_VERB = {"fix": "fix", "correct": "fix", "refactor": "refactor", "rename": "refactor", "add": "feat"}


@dataclass(frozen=True)
class CommitStyle:
    examples: tuple[str, ...] = ()
    """The latest subjects that people wrote."""
    rules: str = ""
    """What the project has written down about commit messages."""
    types: tuple[str, ...] = ()
    """The types of Conventional Commits that it allows, if it uses those."""
    names_areas: bool = False
    """Whether subjects begin with the part of the code, as in `parser: accept tabs`."""
    uses_brackets: bool = False
    """Whether they write that as `[parser] accept tabs`."""
    is_lower_case: bool = False
    ends_with_period: bool = False
    max_length: int = USUAL_SUBJECT_LENGTH

    def conform(self, subject: str, kind: str, area: str) -> str:
        """Gives a subject the project's form. `kind` and `area` are used where it lacks a prefix that is needed."""
        prefix, words = _split(" ".join(subject.split()))
        typed = TYPED.fullmatch(prefix)
        if self.types and not (typed and typed["type"] in self.types):
            prefix = f"{kind if kind in self.types else self.types[0]}: "
        elif self.names_areas and not prefix:
            prefix = f"[{area}] " if self.uses_brackets else f"{area}: "
        first, space, rest = words.rstrip(".").partition(" ")
        if prefix.startswith("fix") and first.lower() == "fix" and " " in rest:  # not `fix: fix the parser`
            first, space, rest = rest.partition(" ")
        if re.fullmatch("[A-Za-z][a-z]*", first):  # a name such as JSON or parse_args keeps its case
            first = first.lower() if self.is_lower_case else first.capitalize()
        end = "." if self.ends_with_period else ""
        return _shortened(f"{prefix}{first}{space}{rest}", self.max_length - len(end)) + end


def read_style(git: Git, commit: str) -> CommitStyle:
    """The style of the history and the settings at this commit."""
    tree = CommitTree(git, commit)
    settings = {path: tree.read(path) for path in sorted(tree.files) if RULE_FILES.fullmatch(path)}
    for path in SHARED_SETTINGS:
        if found := RULES_IN_SHARED_SETTINGS.search(tree.read(path)):
            settings[path] = tree.read(path)[found.start() :][:1500]
    guides = [tree.read(path) for path in sorted(tree.files) if GUIDES.fullmatch(path)]
    return style_of(recent_subjects(git, commit), settings, guides)


def style_of(subjects: Sequence[str], settings: Mapping[str, str], guides: Iterable[str] = ()) -> CommitStyle:
    """`settings` holds the text of each file that sets up a linter for commit messages."""
    configured = "\n\n".join(f"{path}:\n{clip(text, 3000)}" for path, text in settings.items())
    paragraphs = (part for guide in guides for part in re.split(r"\n\s*\n", guide))
    advice = [
        part for part in paragraphs if re.search(r"commit (message|subject|title)|conventional commit", part, re.I)
    ]
    prefixes, words = zip(*map(_split, subjects), strict=True) if subjects else ((), ())
    typed = [found for prefix in prefixes if (found := TYPED.fullmatch(prefix)) and found["type"] in TYPES]
    is_required = bool(ASKS_FOR_TYPES.search(configured))
    has_types = is_required or len(typed) * 2 > len(subjects)
    has_areas = not has_types and _most(map(bool, prefixes))
    # The case after a prefix often differs from that of a subject without one.
    alike = [text for prefix, text in zip(prefixes, words, strict=True) if bool(prefix) == (has_types or has_areas)]
    limit = re.search(r"(?:header|title)-max-length\W+(?:[\w.]+\W+always\W+|line-length\W+)?(\d{2,3})", configured)
    return CommitStyle(
        examples=tuple(subjects[:15]),
        rules="\n\n".join(filter(None, [configured, clip("\n\n".join(advice), 3000)])),
        types=_allowed_types(configured) if has_types else (),
        names_areas=has_areas,
        uses_brackets=_most(prefix.startswith("[") for prefix in prefixes if prefix),
        is_lower_case=_most(text[0].islower() for text in alike if text[:1].isalpha()) if alike else has_types,
        ends_with_period=_most(text.endswith(".") for text in words),
        max_length=int(limit[1]) if limit else USUAL_SUBJECT_LENGTH,
    )


def recent_subjects(git: Git, commit: str, paths: Sequence[str] = ()) -> list[str]:
    """The latest subjects, without those of merges and bots, and without the number that a forge appends."""
    log = ("log", "--no-merges", "--no-show-signature", f"--max-count={RECENT_COMMITS * 5}", "--format=%an%x00%s")
    rows = [row.partition("\0") for row in git.raw(*log, commit, "--", *paths).decode(errors="replace").split("\n")]
    by_people = [subject for author, _, subject in rows if subject and not re.search(r"\bbot\b", author, re.I)]
    return [REQUEST_NUMBER.sub("", subject) for subject in by_people[:RECENT_COMMITS]]


def kind_of_change(changes: Mapping[str, str], words: str, mends: bool) -> str:
    """The type in Conventional Commits. `mends` says that something failed before the change and passes with it."""
    for kind, pattern in TYPE_OF_FILES.items():
        if all(map(pattern.fullmatch, changes)):
            return kind
    if all(map(is_test_like, changes)):
        return "test"
    verb = words.partition(" ")[0].lower()
    return TYPE_OF_VERB.get(verb) or ("fix" if mends else "feat")


def area_of_change(git: Git, commit: str, paths: Iterable[str]) -> str:
    """What earlier commits called the part of the code that changes, or else the name of its folder or file."""
    main_files = sorted(paths, key=is_test_like)[:1] or ["all"]
    prefixes = map(AREA.match, recent_subjects(git, commit, main_files))
    earlier = [found[0].strip("[]: ") for found in prefixes if found]
    if earlier:
        return Counter(earlier).most_common(1)[0][0]
    file = PurePosixPath(main_files[0])
    return file.stem if file.parent.name in ("", "src", "lib") else file.parent.name


def _split(subject: str) -> tuple[str, str]:
    prefix = TYPED.match(subject) or AREA.match(subject)
    return (prefix[0], subject[prefix.end() :]) if prefix else ("", subject)


def _allowed_types(configured: str) -> tuple[str, ...]:
    listed = re.search(r"type-enum\W+[\w.]+\W+always['\",\s-]*\[([^\]]+)\]", configured)
    return tuple(re.findall(r"[a-z]+", re.sub(r"(//|#).*", "", listed[1]))) or TYPES if listed else TYPES


def _most(votes: Iterable[bool]) -> bool:
    counts = Counter(votes)
    return counts[True] > counts[False]


def _shortened(subject: str, limit: int) -> str:
    """Ends a long subject after a clause if there is one, or else after a word."""
    if len(subject) <= limit:
        return subject
    start = subject[: limit + 1]
    clauses = [found.start() for found in re.finditer(r"[,;(] ?| (?:and|so|because|which|when|with) ", start)]
    if clauses and clauses[-1] > limit // 3:
        return start[: clauses[-1]].rstrip(" ,;")
    return re.sub(r"( (a|an|the|of|to|in|for|on|is|that|and|or))+$", "", start.rpartition(" ")[0] or start[:limit])
