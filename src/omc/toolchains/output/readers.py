"""Reads the runners whose output takes more than a row of patterns to understand."""

# ruff: noqa: RUF001  (runners print these look-alike characters)

import re
from collections import Counter
from collections.abc import Iterator

from omc.toolchains.model import CaseStatus
from omc.toolchains.output.results import Named, Result, bare, failures, is_script, titled
from omc.toolchains.output.text import Run, lines, runs

_WORDS: dict[CaseStatus, str] = {
    "passed": "pass passed passing xpass xpassed ok leak ✓ ✔ √",
    "failed": "fail failed failing failure failures error errors cancelled timed timeout exec sigsegv sigabrt ✕ ✖ ×",
    "skipped": "skip skipped todo pending ignored xfail xfailed expected ○ ✎ ↓ □ ﹣ ⚠ -",
}
STATUS = {word: status for status, words in _WORDS.items() for word in words.split()}
JEST_FILE = r"(?:.* )?(?P<scope>\S+\.[a-z]+)(?: \(.{1,40}\))?"
_MAX_DEPTH = 30
_JAVA_METHOD = r"(?P<owner>[\w.$]+)\.(?P<method>[a-z_].*)"


def count(summary: str) -> Counter[CaseStatus]:
    """Reads both "3 passed, 1 failed" and "run: 4, Failures: 1"."""
    if summary.lstrip()[:1].isdigit():
        pairs = [(word, number) for number, word in re.findall(r"\b(\d{1,9}) ([a-z]+)", summary)]
    else:
        pairs = re.findall(r"\b([a-z]+)[:= ] ?(\d{1,9})\b", summary.lower())
    counts: Counter[CaseStatus] = Counter()
    for word, number in pairs:
        if word in STATUS:
            counts[STATUS[word]] += int(number)
    totals = [int(number) for word, number in pairs if word in ("run", "test", "tests")]
    if totals and "passed" not in counts:
        counts["passed"] = totals[0] - counts.total()
    return +counts


class Outline:
    """The titles of the suites around a line, told by indentation."""

    def __init__(self) -> None:
        self._open: list[tuple[int, str]] = []

    def around(self, indent: str) -> list[str]:
        while self._open and self._open[-1][0] >= len(indent):
            self._open.pop()
        return [title for _, title in self._open]

    def open(self, indent: str, title: str) -> None:
        if len(self.around(indent)) < _MAX_DEPTH:
            self._open.append((len(indent), title))

    def is_open(self, indent: str, title: str) -> bool:
        return (len(indent), title) in self._open


def outlined(text: str, mark: str, file: str = "") -> Iterator[Named]:
    """Tests as jest and mocha list them: marked lines, indented under the titles of their suites."""
    outline = Outline()
    for indent, sign, title in lines(rf"(  ++)(?:({mark}) )?(.+?)(?: \(\d[\d.]* ?m?s\))?").findall(text):
        if sign:
            yield titled([*outline.around(indent), title], STATUS.get(sign[0], "failed"), file)
        else:
            outline.open(indent, title)


def jest_cases(run: Run) -> Iterator[Named]:
    for file, listing in lines(rf" ?(?:PASS|FAIL) {JEST_FILE}((?:\n  (?!●).*)*)").findall(run.body):
        yield from outlined(listing + "\n", "[✓√✕×]|○ skipped|✎ todo", file)


def mocha_cases(run: Run) -> Iterator[Named]:
    return (case for case in outlined(run.body, r"[✓✔√-]|\d+\)") if not _is_hook(case.name))


def mocha_failures(run: Run) -> Iterator[Named]:
    for block in lines(r"  \d+\) (.*(?:(?<!:)\n {7}.*){0,30}):").findall(run.after):
        titles = [title.strip() for title in block.split("\n")]
        if not _is_hook(titles[-1]):
            yield titled(titles, "failed")


def _is_hook(title: str) -> bool:
    return bool(re.match(r'"(?:before|after) (?:each|all)" hook', title))


def pytest_case(node_id: str, status: CaseStatus) -> Named:
    return Named(node_id, bare(node_id).rpartition("::")[2], status, node_id.partition("::")[0])


def java_case(owner: str, method: str, status: CaseStatus) -> Named:
    return Named(f"{owner}.{method}", bare(method), status, owner.partition("$")[0].replace(".", "/") + ".java")


def maven_failures(run: Run) -> Iterator[Named]:
    for test in lines(r"\[ERROR\] (?!Tests run:)(\S+) +(?:-- )?Time elapsed: .* <<< \w+!").findall(run.body):
        # Surefire 2 writes `method(Class)`, and 3 writes `Class.method`.
        if match := re.match(r"(?P<method>[^.(]+)\((?P<owner>[\w.$]+)\)$", test) or re.match(_JAVA_METHOD, test):
            yield java_case(match["owner"], match["method"], "failed")


def cargo_cases(run: Run) -> Iterator[Named]:
    binaries = lines(r" +Running (?:unittests )?(\S+) \(.*/([^/\n]+)-\w+\)| +Doc-tests (\S+)").findall(run.body)
    file, crate, documented = binaries[-1] if binaries else ("", "", "")
    found = dict(lines(r"test (.+?) \.\.\. (?:(ok|FAILED|ignored)\b)?.*").findall(run.body))
    for block in lines(r"failures:((?:\n    .+)+)").findall(run.body)[-1:]:
        found = {title.removesuffix(" - should panic"): word for title, word in found.items()}
        found |= dict.fromkeys(block.split("\n    ")[1:], "FAILED")
    # Tests finish in any order, and two doc-tests of one item differ only in their line.
    for title in sorted(found, key=lambda title: (len(title), title)):
        path = re.sub(r" ?\(line \d+\).*| - should panic$", "", title)
        source, _, item = path.rpartition(" - ")
        status = STATUS[found[title].lower() or "ok"]
        yield Named(
            " ".join(filter(None, [crate or documented, file, path])), item.rpartition("::")[2], status, source or file
        )


def read_unittest(text: str, cut: bool) -> list[Result]:
    return [_unittest_run(run) for run in runs(text, r"Ran (\d{1,9}) tests? in [\d.]+s(?:\n(?:OK|FAILED) \((.*)\))?")]


def _unittest_run(run: Run) -> Result:
    test = r"([\w.]+) \(([\w.<>]+)\)"
    failed = dict.fromkeys(lines(rf"(?:FAIL|ERROR|UNEXPECTED SUCCESS): {test}.*").findall(run.body))
    broken = [(name, owner) for name, owner in failed if _is_stand_in(name, owner)]
    unloadable = [split_classes(name if "_FailedTest" in owner else owner)[0] for name, owner in broken]
    ran = int(run.closing[1])

    # What a test prints comes between its name and its verdict.
    verbose = re.split(rf"\n{test}(?:\n[^\n]*?)?? \.\.\.(?=\s)", run.body.partition("\n" + "=" * 70)[0])
    started = [row for row in zip(verbose[1::3], verbose[2::3], verbose[3::3], strict=True) if not _is_fixture(row[0])]
    if len(started) == ran:
        cases = []
        for name, owner, printed in started:
            skipped = re.search(r"""(?:skipped ['"]|expected failure$)""", printed, re.MULTILINE)
            if not _is_stand_in(name, owner):
                status: CaseStatus = "failed" if (name, owner) in failed else "skipped" if skipped else "passed"
                cases.append(_unittest_case(name, owner, status))
        return Result.of(cases, unloadable)

    # The closing line counts each failed subtest and fixture, so the names give the better number.
    result = Result.of(
        [_unittest_case(name, owner, "failed") for name, owner in failed if not _is_stand_in(name, owner)], unloadable
    )
    summary = count((run.closing[2] or "").replace("expected failures", "xfail"))
    rest = max(0, ran - sum("_FailedTest" in owner for _, owner in broken))
    if not failed:  # the names were cut off
        result.counts["failed"] = min(rest, summary["failed"])
    rest = max(0, rest - result.counts["failed"])
    result.counts["skipped"] = min(rest, summary["skipped"])
    result.counts["passed"] = rest - result.counts["skipped"]
    return result


def _is_fixture(name: str) -> bool:
    return name in ("setUpClass", "tearDownClass", "setUpModule", "tearDownModule")


def _is_stand_in(name: str, owner: str) -> bool:
    return _is_fixture(name) or owner.startswith("unittest.loader.")


def _unittest_case(name: str, owner: str, status: CaseStatus) -> Named:
    owner = owner.removesuffix(f".{name}")  # Python 3.11 added the method
    return Named(f"{owner}.{name}", name, status, "" if owner.startswith("__main__") else split_classes(owner)[0])


def split_classes(dotted: str) -> tuple[str, list[str]]:
    """Guesses the file and classes in `tests.test_a.Outer.Inner` from the capitals."""
    parts = dotted.split(".")
    end = len(parts)
    while end > 1 and parts[end - 1].lstrip("_")[:1].isupper():
        end -= 1
    return "/".join(parts[:end]) + ".py", parts[end:]


def read_tap(text: str, cut: bool) -> list[Result]:
    if not lines(r"1\.\.0(?: #.*)?|# tests \d+|(?:not )?ok (?:1|-)(?: .*)?").search(text):
        return []
    cases, outline = [], Outline()
    point = r"(not )?ok(?: \d+(?: -)?| -)(?: (.*))?(\n\1  ---(?:\n\1  (?!\.\.\.\n).*)*)?"
    for indent, subtest, failed, description, details in lines(rf"( *+)(?:# Subtest: (.*)|{point})").findall(text):
        title, *directive = re.split(r"(?i)(?:^| )# *(skip|todo|time=)", subtest or description, maxsplit=1)
        title = re.sub(r"\\([#\\])", r"\1", title) or "unnamed"
        if subtest:
            outline.open(indent, title)
        elif f"\n{indent}  type: 'suite'" not in details:
            status: CaseStatus = "failed" if failed else "passed"
            skipped = directive and directive[0] != "time="
            cases.append(titled([*outline.around(indent), title], "skipped" if skipped else status))
    result = Result.of(cases)
    if cut:
        summaries = lines(r"# (tests \d+(?:\n# \w+ +\d+)*)").findall(text)
        if not summaries:
            return [Result(uncounted=True)]
        result.counts = Result.sum(Result(count(summary)) for summary in summaries).counts
    return [result.without_files()]


def read_node_spec(text: str, cut: bool) -> list[Result]:
    closing = r"ℹ (tests \d+(?:\nℹ \w+ [\d.]+)*)(?:\nℹ .*)*(?:\n✖ failing tests:(?:\ntest at .*\n.*|\n .*)*)?"
    return [_node_spec_run(run) for run in runs(text, closing)]


def _node_spec_run(run: Run) -> Result:
    cases, leaves, outline = [], [], Outline()
    for indent, sign, title, ending in lines(r"( *+)([▶✔✖﹣⚠]) (.+?)( \([\d.]+ms\)(?: # .*)?| # SKIP)?").findall(
        run.body
    ):
        if sign == "▶" and not ending:
            outline.open(indent, title)
        elif ending:
            is_parent = outline.is_open(indent, title)
            case = titled([*outline.around(indent), title], "skipped" if "#" in ending else STATUS.get(sign, "passed"))
            cases.append(case)
            if not is_parent:
                leaves.append(case)
    # This reporter draws a suite just as it draws a test with subtests; only the totals tell them apart.
    counts = count(run.closing[1])
    for reading in (cases, leaves):
        if (result := Result.of(reading)).counts == counts:
            return result.without_files()
    files = [case for case in leaves if case.status == "passed" and case.id == case.name and is_script(case.id)]
    return Result(counts, failures(leaves)[: counts["failed"]] + files).without_files()


def read_go(text: str, cut: bool) -> list[Result]:
    results = []
    for run in runs(text, r"(?:ok  |FAIL|\?   |(?=\t\S+\t\tcoverage))\t(\S+)([\t ](?:\d|\(cached|\[|\tcoverage).*)"):
        package, note = run.closing.groups()
        found = re.findall(r"--- (PASS|FAIL|SKIP): (\S+) \(\d", run.body)
        if note.endswith(" failed]"):
            results.append(Result(unloadable=[package]))
        elif "[no test" in note or note.startswith("\t\tcoverage"):
            results.append(Result())
        elif cut or "=== RUN " not in run.body:
            results.append(Result(uncounted=True))
        else:
            cases = [Named(f"{package}.{test}", test.partition("/")[0], STATUS[word.lower()]) for word, test in found]
            results.append(Result.of(cases))
    # A count of only some packages would pass for the whole.
    return [Result(uncounted=True)] if any(result.uncounted for result in results) else results
