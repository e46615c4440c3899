"""Tells documentation and data from code, for the files that no language's rules cover."""

import posixpath

from omc.core.globs import matcher

is_documentation = matcher(
    [
        *("*.md", "*.mdx", "*.markdown", "*.rst", "*.adoc", "*.rdoc", "/docs/**/*.txt", "/doc/**/*.txt"),
        *("README*", "CHANGELOG*", "CHANGES*", "NEWS*", "HISTORY*", "LICEN[CS]E*", "COPYING*", "AUTHORS*"),
        *("!*.py", "!*.*js", "!*.ts", "!*.go", "!*.rs", "!*.java", "!*.rb", "!*.php", "!*.cs", "!*.kt"),
    ]
)
_is_project_setting = matcher([".*", "*.lock", "*-lock.*", "go.sum", "*requirements*.txt", "MANIFEST.in"])
DATA_SUFFIXES = frozenset(
    [
        ".json",
        ".jsonc",
        ".yaml",
        ".yml",
        ".toml",
        ".ini",
        ".cfg",
        ".conf",
        ".properties",
        ".xml",
        ".csv",
        ".tsv",
        ".txt",
        ".html",
        ".css",
        ".svg",
        ".png",
        ".jpg",
        ".po",
        ".mod",
    ]
)


def is_about_the_project(path: str) -> bool:
    """Whether the file describes the project or its tools, and is no part of what the tests run."""
    return is_documentation(path) or _is_project_setting(path)


def is_data(path: str) -> bool:
    return is_about_the_project(path) or posixpath.splitext(path)[1].lower() in DATA_SUFFIXES
