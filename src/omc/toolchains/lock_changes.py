"""Sums up the change to a lock file. It leaves out only the fields that are known to be routine."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from omc.core.text import count, one_line, some
from omc.toolchains.lock_files import Fact, LockFile

DESCRIPTIVE = frozenset(
    [
        "abandoned",
        "authors",
        "deprecated",
        "description",
        "funding",
        "homepage",
        "keywords",
        "license",
        "licenses",
        "summary",
        "support",
        "time",
    ]
)
CONSTRAINT = re.compile(
    r"(?i)[\w-]*dependencies(meta)?|requires?(-dev|[_-]python)?|engines|os|cpu|libc|conditions|dev(optional)?|optional"
    r"(peers)?|peer|(resolution-)?markers?|python-versions|extras?|groups|category|metadata|suggest|conflict|type"
    r"|languagename|linktype|hasbin"
)
FILE_DETAIL = frozenset(("file", "size", "upload-time", "upload_time", "type"))
CHECKSUM = frozenset(("integrity", "checksum", "hash", "hashes", "sha256", "shasum", "reference"))
MANIFEST_CHECKSUM = re.compile(r"(metadata )?content[-_]hash|meta hash sha256")
ADDRESS = re.compile(r"://|^(git|github|gitlab|file|link|portal|patch|exec)[:@+]")
ARCHIVE = r"(\.tgz|\.tar\.(gz|bz2)|\.zip|-[\w.-]+\.(whl|egg))"
MAX_ROUTINE_LENGTH = 500
MAX_NAMES = 600
MAX_LINES = 60


def summary_of(old: LockFile, new: LockFile) -> list[str]:
    """One line for each finding. What could hide a trick comes first."""
    before, after = _versions(old), _versions(new)
    facts_by_name: dict[str, set[Fact]] = defaultdict(set)
    for (name, _), facts in old.packages.items():
        facts_by_name[name] |= facts
    altered: list[str] = []
    notable: list[str] = []
    programs: list[str] = []
    for (name, version), facts in sorted(new.packages.items()):
        if (name, version) in old.packages:
            if changes := list(_changes(old.packages[name, version], facts)):
                altered.append(f"{name} {version}: {some(changes, 4)}")
        else:
            for fact in sorted(fact for fact in facts - facts_by_name[name] if _kind(fact) == "other"):
                listed = programs if fact[0].partition(" ")[0] == "bin" else notable
                listed.append(f"{name} {version}: {_shown(fact)}")
    moved = [name for name in after if name in before and before[name] != after[name]]
    names = {
        "Added": [f"{name} {after[name]}" for name in after if name not in before],
        "Other versions": [f"{name} {before[name]} -> {after[name]}" for name in moved],
        "Removed": [name for name in before if name not in after],
    }
    rest = [
        f"{sign} {_shown(fact)}"
        for sign, facts in (("now", new.rest - old.rest), ("no longer", old.rest - new.rest))
        for fact in sorted(facts)
        if not MANIFEST_CHECKSUM.fullmatch(fact[0])
    ]
    lines = [
        *_titled("Changed although the version is the same", altered),
        *_titled("Download addresses", _addresses(old, new)),
        *_titled("Fields of new packages, such as install scripts", notable),
        *_titled("Programs of new packages", programs),
        *(f"{title} ({len(items)}): {some(map(_clean, items), MAX_NAMES)}" for title, items in names.items() if items),
        *_titled("Outside the packages", rest),
    ]
    return lines or ["No package, version, address or checksum changed."]


def _versions(lock: LockFile) -> dict[str, str]:
    versions = defaultdict(set)
    for name, version in sorted(lock.packages):
        versions[name].add(version.removesuffix("/go.mod"))
    return {name: " and ".join(sorted(each)) for name, each in versions.items()}


def _kind(fact: Fact) -> str:
    keys, value = fact
    first, last = keys.partition(" ")[0], keys.rpartition(" ")[2]
    if len(value) > MAX_ROUTINE_LENGTH:
        return "other"
    if first in DESCRIPTIVE:
        return "routine"
    if ADDRESS.search(value):
        return "address"
    if CONSTRAINT.fullmatch(first) or (last in FILE_DETAIL and last != first):
        return "routine"
    return "checksum" if last in CHECKSUM else "other"


def _changes(old: set[Fact], new: set[Fact]) -> Iterator[str]:
    for sign, facts in (("now", new - old), ("no longer", old - new)):
        # Checksums last, since a package may have hundreds.
        for fact in sorted(facts, key=lambda fact: (_kind(fact) == "checksum", fact)):
            if _kind(fact) != "routine":
                yield f"{sign} {_shown(fact)}"


def _addresses(old: LockFile, new: LockFile) -> list[str]:
    """Groups the new addresses by their form. One that leads to another host or package has a form of its own."""
    known = {_form(*key, value) for key, facts in old.packages.items() for _, value in facts if ADDRESS.search(value)}
    groups = defaultdict(list)
    for (name, version), facts in sorted(new.packages.items()):
        for fact in sorted(facts - old.packages.get((name, version), set())):
            if _kind(fact) == "address":
                groups[_form(name, version, fact[1])].append((name, fact[1]))
    lines = []
    for form, members in sorted(groups.items(), key=lambda group: (group[0] in known, len(group[1]))):
        packages = list(dict.fromkeys(name for name, _ in members))
        remark = "As before" if form in known else "NEW in this file"
        lines.append(f"{remark}, for {count(len(packages), 'package')} ({some(packages, 3)}): {members[0][1]}")
    return lines


def _form(name: str, version: str, address: str) -> str:
    """The address with placeholders for the package's own name, its archive, and the checksums in its path."""
    if ".." in name or not re.fullmatch(r"[\w.+!-]*", version):
        return address
    own_name = "[-_.]+".join(map(re.escape, re.split("[-_.]+", name.rpartition("/")[2])))
    archive = rf"(?i)/{own_name}-{re.escape(version)}{ARCHIVE}(#[0-9a-f]{{40}})?$"
    form, found = re.subn(archive, "/{archive}", address)
    if found:
        form = re.sub(r"/[0-9a-f]{2}/[0-9a-f]{2}/[0-9a-f]{60}(?=/\{archive)", "/{checksum}", form)
    scheme, slashes, place = form.partition("://")
    host, slash, path = place.partition("/")
    path = re.sub(rf"(?i)/{re.escape(name)}(?=/|\.git$)", "/{name}", slash + path, count=1)
    return scheme + slashes + host + re.sub("/zipball/[0-9a-f]{40}$", "/zipball/{commit}", path)


def _shown(fact: Fact) -> str:
    return f"{fact[0]}: {fact[1]}"


def _clean(text: str) -> str:
    return one_line(text, 300)


def _titled(title: str, items: Iterable[str]) -> list[str]:
    lines = [f"  {one_line(item, 800)}" for item in items]
    if len(lines) > MAX_LINES:
        lines[MAX_LINES:] = [f"  NOT SHOWN: {len(lines) - MAX_LINES} more of these. Look for them in the whole diff."]
    return [f"{title}:", *lines] if lines else []
