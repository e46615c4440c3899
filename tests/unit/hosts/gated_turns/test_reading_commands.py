import pytest

from omc.hosts.gated_turns.reading_commands import only_reads


@pytest.mark.parametrize(
    "line",
    [
        "ls -la src && cat a.py | head -20",
        "cd src; grep -rn 'a > b' . 2>/dev/null | sort | uniq -c",
        "git -C sub --no-pager log --oneline -5 2>&1",
        "git status --short; git diff HEAD~1 -- a.py",
        "sed -n '10,20p' a.py",
        "find . -name '*.py' | xargs wc -l",
        "find . -exec grep -l x {} +",
        "wc -l < a.py; echo $(pwd)",
    ],
)
def test_a_line_that_only_looks(line):
    assert only_reads(line)


@pytest.mark.parametrize(
    "line",
    [
        "echo x > a.py",
        "cat >> a.py <<E\nx\nE",
        "cat <<E > a.py\nx\nE",
        "ls &> log",
        "ls | tee a",
        "echo $(rm a)",
        "sed -i s/a/b/ a.py",
        "sed -n 1p -i a.py",
        "sed -n 'w b' a.py",
        "sort -uo a a",
        "uniq a b",
        "find . -delete",
        "find . -exec rm {} +",
        "ls | xargs rm",
        "git checkout .",
        "git diff --output=a",
        "scripts/ls",
        "$EDITOR a",
        "pytest",
        "cat 'a",
    ],
)
def test_a_line_that_may_write(line):
    assert not only_reads(line)
