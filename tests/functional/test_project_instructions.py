"""Which of a project's instructions omc finds, and how much of them it gives."""

import pytest
from support import write

from omc.agents.instructions import Instructions
from omc.git.repository import CommitTree
from omc.project.place import locate
from omc.runs.instructions import instructions_in


def found(world, start="", **options):
    place = locate(world.root / start)
    return instructions_in(CommitTree(place.git(), "HEAD"), place, {}, **options)


def texts(instructions):
    return {file.paths[0]: file.text for file in instructions.files}


def test_imports_are_followed_once_and_never_out_of_the_project_or_into_secrets(world):
    write(world.folder, {"outside.md": "Outside"})
    world.commit(
        {
            "CLAUDE.md": "\ufeffSee @docs/a\\ b.md.\r\nNot `@c.md`, me@c.md, @../outside.md, @.env or @notes.txt\r\n"
            "```\n@c.md\n```",
            "docs/a b.md": "Back to @../CLAUDE.md and on to @d.md#part",
            "docs/d.md": "<!-- For people:\n@../c.md -->\nDeep",
            "c.md": "Code",
            ".env": "A=1",
            ".gitignore": "notes.txt",
            "notes.txt": "Mine",
        }
    )
    given = texts(found(world))
    assert list(given) == ["CLAUDE.md", "docs/a b.md", "docs/d.md"]
    assert given["docs/d.md"] == "Deep"
    assert given["CLAUDE.md"].startswith("See docs/a\\ b.md.\nNot `@c.md`")


@pytest.mark.parametrize("reads_disk", [True, False])
def test_links_and_copies_are_given_once_under_all_their_names(world, reads_disk):
    world.write({"AGENTS.md": "Use tabs.", ".claude/CLAUDE.md": "Use tabs.\n"})
    (world.root / "CLAUDE.md").symlink_to("AGENTS.md")
    world.commit({})
    instructions = found(world, reads_disk=reads_disk)
    assert instructions.as_text().count("Use tabs.") == 1
    assert instructions.paths_given == ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"]


def test_ignored_files_are_local_and_links_out_of_the_project_are_not_followed(world):
    write(world.folder, {"outside.md": "Outside"})
    (world.root / "AGENTS.md").symlink_to("../outside.md")
    world.commit({".gitignore": "CLAUDE.md\n.claude/", "CLAUDE.md": "Mine", ".claude/rules/deep/a.md": "My rule"})
    assert texts(found(world)) == {"CLAUDE.md": "Mine", ".claude/rules/deep/a.md": "My rule"}
    assert found(world).shared() == found(world, reads_disk=False) == Instructions()


def test_long_files_for_other_folders_are_only_named(world):
    long = "Words. " * 2000
    rule = "---\npaths:\n  - '**/*.ts'\n---\nNo any."
    world.commit({"CLAUDE.md": long + "End", "a/CLAUDE.md": long, "b/AGENTS.md": "Short", ".claude/rules/ts.md": rule})
    text = found(world).as_text()
    assert text.count("Words.") == 2000 and "- a/CLAUDE.md, for a/" in text
    assert "## b/AGENTS.md, for b/\n\n```markdown\nShort" in text and "for **/*.ts\n\n```markdown\nNo any." in text
    assert found(world, "a").as_text().count("Words.") == 4000


def test_skills_are_listed_through_a_linked_folder_and_with_broken_front_matter(world):
    world.write(
        {
            ".agents/skills/ship/SKILL.md": "---\ndescription: Use when: shipping\n---\nSteps",
            ".agents/skills/odd/SKILL.md": "---\n[\n---\nFirst line\nSecond",
            ".agents/skills/manual/SKILL.md": "---\ndisable-model-invocation: true\n---\nSteps",
            ".claude/commands/tidy.md": "Tidy up",
        }
    )
    (world.root / ".claude/skills").symlink_to("../.agents/skills")
    world.commit({})
    assert [(skill.name, skill.description, skill.path) for skill in found(world).skills] == [
        ("tidy", "Tidy up", ".claude/commands/tidy.md"),
        ("odd", "First line", ".agents/skills/odd/SKILL.md"),
        ("ship", "Use when: shipping", ".agents/skills/ship/SKILL.md"),
    ]
