"""The lines that a change adds."""

from collections.abc import Iterator

from unidiff.patch import PatchSet

from omc.git.repository import Git


def added_text(git: Git, old: str, new: str) -> Iterator[tuple[str, str]]:
    """Each changed file with the lines that it gains. `git` must not see attributes that call a text file binary."""
    patch = git.diff(old, new, "--patch", "--unified=0", "--no-renames", "--diff-filter=d")
    # unidiff misreads the `diff --git` line of a path with " b/" in it, so it gets only the plain unified diff.
    lines = [f"{line}\n" for line in patch.split("\n") if line.startswith(("+", "-", "@@"))]
    for file in PatchSet(lines):
        added = [line.value.removesuffix("\n") for hunk in file for line in hunk if line.is_added]
        yield _unquoted(file.target_file).removeprefix("b/"), "\n".join(added)


def _unquoted(name: str) -> str:
    """Decodes a name with unusual characters, which git writes as a C string and unidiff leaves so."""
    if not name.startswith('"'):
        return name
    return name[1:-1].encode().decode("unicode_escape").encode("latin-1").decode(errors="replace")
