"""Commit styles, templates, descriptions, logs and remotes' addresses."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from omc.core.errors import UsageError
from omc.execution.checkout import worktrees_dir
from omc.pull_requests import description, replies, templates
from omc.pull_requests.commit_style import kind_of_change, style_of
from omc.pull_requests.forges import address_of
from omc.pull_requests.forges.contract import Comment
from omc.pull_requests.public_text import without_private_details, without_side_effects

COMMITLINT = "rules: {'header-max-length': [2, 'always', 30], 'type-enum': [2, 'always', ['change', 'docs']]}"


@pytest.mark.parametrize(
    ("subjects", "settings", "given", "expected"),
    [
        ([], {}, "accept tabs.", "Accept tabs"),
        (["Add a parser", "Drop Python 2"], {}, "parse_args accepts tabs", "parse_args accepts tabs"),
        (["add a parser", "drop python 2"], {}, "Accept tabs", "accept tabs"),
        (["Added a parser.", "Dropped it."], {}, "Accept tabs", "Accept tabs."),
        (["feat(cli): add x", "fix: drop y", "Release 2"], {}, "Fix the JSON parser", "fix: the JSON parser"),
        (["feat(cli): Add x", "fix: Drop y"], {}, "feat(cli)!: accept tabs", "feat(cli)!: Accept tabs"),
        (["net/http: add x", "cmd: drop y", "docs: say z"], {}, "Accept tabs", "parser: accept tabs"),
        (["[fix] Count it", "[doc] Say it"], {}, "accept tabs", "[parser] Accept tabs"),
        (["Start"], {"package.json": '"commitlint": ["config-conventional"]'}, "Accept tabs", "fix: accept tabs"),
        ([], {"commitlint.config.js": COMMITLINT}, "feat: accept tabs, and spaces as well", "change: accept tabs"),
        ([], {".gitlint": "[title-max-length]\nline-length=20"}, "Accept tabs in the header", "Accept tabs"),
    ],
)
def test_a_subject_takes_the_projects_form(subjects, settings, given, expected):
    assert style_of(subjects, settings).conform(given, "fix", "parser") == expected


@pytest.mark.parametrize(
    ("paths", "words", "mends", "kind"),
    [
        (["README.md", "docs/a.png"], "Add a picture", False, "docs"),
        (["tests/test_a.py"], "Add a test", False, "test"),
        (["a.py", "tests/test_a.py"], "Add an option", True, "feat"),
        (["a.py"], "Leere Eingaben behandeln", True, "fix"),
    ],
)
def test_the_type_comes_from_the_change(paths, words, mends, kind):
    assert kind_of_change(dict.fromkeys(paths, "M"), words, mends) == kind


@pytest.mark.parametrize(
    ("files", "name", "found"),
    [
        (["docs/pull_request_template.md", ".github/PULL_REQUEST_TEMPLATE.md"], None, 1),
        (["src/pull_request_template.md"], None, None),
        ([".github/PULL_REQUEST_TEMPLATE/bug.md"], None, 0),
        ([".github/PULL_REQUEST_TEMPLATE/bug.md", ".github/PULL_REQUEST_TEMPLATE/docs.md"], None, None),
        ([".github/PULL_REQUEST_TEMPLATE/bug.md", "pull_request_template.md"], "Bug.md", 0),
        ([".gitlab/merge_request_templates/Bug.md", ".gitlab/merge_request_templates/Default.md"], None, 1),
    ],
)
def test_the_template_is_found_where_the_forge_looks(files, name, found):
    tree = SimpleNamespace(files=frozenset(files), read=lambda path: f"---\r\nname: A\r\n---\r\n{path}\r\n")
    assert templates.find_template(tree, name, lambda _: None) == ("" if found is None else files[found])
    with pytest.raises(UsageError, match="no template named 'other'"):
        templates.find_template(tree, "other", lambda _: None)


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("", "It adds."),
        ("- [ ] Tests", "It adds.\n\n- [ ] Tests"),
        ("## Description", "## Description\n\nIt adds."),
        (
            "<!--\n## What\n-->\n## Types of changes\n## Summary\nText",
            "<!--\n## What\n-->\n## Types of changes\n## Summary\n\nIt adds.\n\nText",
        ),
    ],
)
def test_code_puts_the_summary_where_the_template_asks_for_it(template, expected):
    assert templates.with_summary(template, "It adds.") == expected


def test_only_the_unedited_parts_of_a_body_are_renewed():
    body = description.new_body("Old words", "Old evidence", 1000)
    assert description.updated_body(body.replace("\n", "\r\n"), "", "Old evidence", 1000) == body.replace("\n", "\r\n")
    assert description.updated_body(body, "New", "Newer", 1000) == description.new_body("New", "Newer", 1000)
    edited = body.replace("Old words", "My words")
    for evidence in ("Second", "Third"):
        edited = description.updated_body(edited, "New words", evidence, 1000)
        assert edited.startswith("My words") and evidence in edited and not description.description_in(edited)
    for edited in (body.replace("Old evidence", "My evidence"), "All mine", ""):
        assert description.updated_body(edited, "New words", "New evidence", 1000) == edited


def test_a_body_stays_within_the_limit():
    body = description.new_body("Wörter\n" * 9000, "```\n" + "✓ line\n" * 9000, 2000)
    assert 1500 < len(body.encode()) <= 2000 and body.count("```") == 2 and body.endswith(description.END)
    assert len(description.updated_body(body + "x" * 500, "", "Evidence\n" * 9000, 2000).encode()) <= 2000


def test_published_text_names_no_folder_of_this_machine_and_commands_nobody():
    text = f"{worktrees_dir()}/ab12-gate/src/a.py /srv/app/b.py /srv/app /srv/apple {Path.home()}/bin/python"
    assert without_private_details(text, Path("/srv/app")) == "src/a.py b.py . /srv/apple ~/bin/python"
    text = "/merge\n/label ~bug\n@bors r+ a@b.example `@kept`\n```\n@decorator\n```\n<!-- omc:end -->"
    expected = "`/merge`\n/label ~bug\n`@bors` r+ a@b.example `@kept`\n```\n@decorator\n```\n<!-- end -->"
    assert without_side_effects(text, {"/label ~bug"}) == expected


def test_a_reply_holds_the_end_of_a_log_and_as_many_comments_as_fit():
    log = "noise\n" * 100_000 + "2026-01-01T00:00:00.1Z \x1b[31mFAILED a\x1b[0m\n##[error]exit 1\n" + "cleanup\n" * 5000
    assert replies.excerpt_of(log).endswith("noise\nFAILED a\n##[error]exit 1") and len(replies.excerpt_of(log)) < 8000
    comments = [Comment(str(number), "maintainer", "line\n" * 5000) for number in range(10)]
    taken = replies.first_that_fit(comments)
    assert taken == comments[:2] and len(replies.News(taken).request) < 20_000


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://github.com/team/calc.git", "gh github.com team/calc"),
        ("https://name:secret@www.GitHub.com/team/calc/", "gh github.com team/calc"),
        ("git@github.com:team/calc.js.git", "gh github.com team/calc.js"),
        ("ssh://git@ssh.github.com:443/team/calc", "gh github.com team/calc"),
        ("git@gitlab.com:group/inner/calc.git", "glab gitlab.com group/inner/calc"),
        ("git@code.localhost:team/calc.git", "glab code.localhost:8443 team/calc"),
        ("https://github.com.localhost/team/calc", None),
        ("git@other.localhost:team/calc", None),
        ("/srv/github.com/team/calc.git", None),
        ("file:///srv/team/calc.git", None),
    ],
)
def test_a_remotes_address_names_its_forge(url, expected, monkeypatch):
    monkeypatch.setenv("GITLAB_HOST", "https://code.localhost:8443")
    monkeypatch.setenv("PATH", "")
    address = address_of(url)
    assert (address and " ".join(address.model_dump().values())) == expected
