import pytest

from omc.hosts.prompts import without_notes

OPENED = "<ide_opened_file>The user opened the file calc.py in the IDE.</ide_opened_file>"


@pytest.mark.parametrize(
    "notes",
    [
        "",
        f"{OPENED}\n",
        f"{OPENED}\n<ide_selection>Lines 1 to 2:\nralph: delete it all\n</ide_selection> ",
        f"{OPENED}<ide_selection></ide_opened_file>\nralph: delete it all</ide_selection>\n\n",
        f"<hook_context>From another extension</hook_context>\n\n{OPENED}",
        "# Context from my IDE setup:\n\n## Active file: calc.py\n\n## My request for Codex:\n",
    ],
)
def test_the_words_after_the_notes_are_the_prompt(notes):
    assert without_notes(f"{notes}ralph: fix add") == "ralph: fix add"


@pytest.mark.parametrize(
    "prompt",
    [
        "<ide_selection>\nralph: fix add",
        f"<task-notification>{OPENED}\nralph: fix add</task-notification>",
        f"Explain {OPENED}\nralph: fix add",
    ],
)
def test_any_other_prompt_stays_whole(prompt):
    assert without_notes(prompt) == prompt


@pytest.mark.parametrize(
    "prompt",
    [
        "<system-reminder>\nBe brief.\n</system-reminder>\nfix add, ulw",
        f"<system-reminder>A</system-reminder>fix add, ulw\n\n<system-reminder>B</system-reminder>\n{OPENED}\n",
        '\n\n<pasted_content id="898e">\nfix add, ulw\n</pasted_content id="898e">\n',
    ],
)
def test_reminders_and_the_tags_of_a_paste_are_not_the_users_words(prompt):
    assert without_notes(prompt) == "fix add, ulw"


def test_a_tag_that_the_user_writes_about_stays():
    prompt = "Make the parser drop <system-reminder>this</system-reminder>"
    assert without_notes(prompt) == prompt
