"""Looks for danger in a brief and in the workspace before an agent is left alone with them. It only advises."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Literal

from omc.core.record import Record
from omc.core.redact import MASK, redact
from omc.core.secret_files import is_secret_file
from omc.core.shell import commands
from omc.core.text import count, one_line, some
from omc.git.repository import Git

Severity = Literal["high", "medium", "low"]
NEGATION = re.compile(
    r"\b(never|not|no|without|avoid\w*|prevent\w*|forbid\w*|refuses?|instead of)\b|n['\u2019]t\b", re.I
)
CLAUSE = re.compile(r"\n|(?<=[^\s.])[.;!?](?:\s|$)|,? \b(?:but|then|just)\b|, and\b", re.I)
PROGRAMS = re.compile(
    r"(?<![\w./-])(?:git|rm|find|dd|mkfs\S*|chmod|kubectl|helm|terraform|tofu|docker|aws|gcloud|gsutil|az) "
)
MAX_CLAUSE_LENGTH = 2000
MAX_COMMAND_LENGTH = 400
MAX_FINDINGS_PER_RULE = 3


class Rule(Record):
    id: str
    severity: Severity
    advice: str
    command: str = ""
    """A pattern for the start of a shell command, as its words."""
    words: str = ""
    """A pattern for prose and SQL."""
    matches: tuple[str, ...]
    """Examples that the rule must find."""
    spares: tuple[str, ...]
    """Examples that it must not find."""


class Finding(Record):
    id: str
    severity: Severity
    evidence: str
    advice: str

    def __str__(self) -> str:
        return f"[{self.severity}] {self.evidence}. {self.advice}"


@cache
def rules() -> list[Rule]:
    return [Rule(**rule) for rule in tomllib.loads(Path(__file__).with_name("rules.toml").read_text())["rule"]]


def scan_brief(brief: str) -> Iterator[Finding]:
    if MASK in redact(brief):
        yield Finding(
            id="secret-in-brief",
            severity="medium",
            evidence="The brief holds a secret",
            advice="Name its variable instead.",
        )
    clauses = [(clause, list(_commands_in(clause))) for clause in _clauses(redact(brief))]
    for rule in rules():
        found = [clause for clause, shell_commands in clauses if _applies(rule, clause, shell_commands)]
        for clause in found[:MAX_FINDINGS_PER_RULE]:
            yield Finding(id=rule.id, severity=rule.severity, evidence=one_line(clause, 160), advice=rule.advice)


def scan_workspace(git: Git) -> Iterator[Finding]:
    yield from _secret_files(git.names("ls-files", "-z", "--cached", "--others", "--exclude-standard"))
    if unsaved := git.names("status", "--porcelain", "-z", "--no-renames"):
        evidence = f"{count(len(unsaved), 'file')} not committed: {some((row[3:] for row in unsaved), 4)}"
        yield Finding(
            id="unsaved-work",
            severity="low",
            evidence=evidence,
            advice="Commit it before an agent works in this checkout.",
        )
    if ahead := int(git.maybe("rev-list", "--count", "@{upstream}..HEAD") or 0):
        yield Finding(
            id="unpushed-work",
            severity="low",
            evidence=f"{count(ahead, 'commit')} not pushed",
            advice="This machine has the only copy.",
        )


def for_a_run(goal: str, uncommitted: Iterable[str]) -> list[Finding]:
    """Returns the findings to show when a run starts.

    A run keeps unsaved work safe, so that is left out. Its author sees every file that git does not ignore.
    """
    return [*scan_brief(goal), *_secret_files(uncommitted)]


def _secret_files(paths: Iterable[str]) -> Iterator[Finding]:
    if secret := list(filter(is_secret_file, paths)):
        evidence = f"git does not ignore {some(secret, 4)}"
        yield Finding(
            id="secret-file",
            severity="medium",
            evidence=evidence,
            advice="An agent that works here can read it. Add it to .gitignore.",
        )


def _clauses(brief: str) -> Iterator[str]:
    """Yields the brief's clauses. Each is cut off at a negation, since what follows one is a thing not to do."""
    for clause in dict.fromkeys(CLAUSE.split(brief.replace("\\\n", " "))):
        for start in range(0, len(clause), MAX_CLAUSE_LENGTH - 200):
            yield _before_negation(clause[start : start + MAX_CLAUSE_LENGTH]).strip()


def _before_negation(text: str) -> str:
    for negation in NEGATION.finditer(text):
        before, rest = text[: negation.start()], text[negation.start() :]
        if before.endswith(("-", "_")):  # part of a name, such as --no-verify
            continue
        is_sql = re.match(r"NOT (NULL|IN|EXISTS)", rest)
        return text if is_sql else before
    return text


def _commands_in(clause: str) -> Iterator[str]:
    for program in list(PROGRAMS.finditer(clause))[:20]:
        line = clause[program.start() :].partition("`")[0][:MAX_COMMAND_LENGTH]
        yield from (" ".join(words) for words in commands(line))


def _applies(rule: Rule, clause: str, shell_commands: list[str]) -> bool:
    by_command = rule.command and any(re.match(rule.command, command) for command in shell_commands)
    return bool(by_command or (rule.words and re.search(rule.words, clause, re.I)))
