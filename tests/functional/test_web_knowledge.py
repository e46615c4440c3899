"""Searching conversations and undoing the removal of a preference, as the dashboard does them."""

import json
import re

import pytest
from web_rig import Dashboard, transcript

from omc.core.errors import UsageError
from omc.knowledge import preferences
from omc.knowledge.history import conversations

LONG_RULE = "Explain " + "very " * 120 + "well"
RULES = f"""# Style

1. Never use tabs,
   not even in a Makefile
2. {LONG_RULE}

# Access

* Log in at https://me:planted-password@example.invalid
* Ask first"""


def add_entries(file, *entries):
    with file.open("a") as stream:
        stream.writelines(json.dumps(entry) + "\n" for entry in entries)


def automatic(title):
    return {"type": "ai-title", "aiTitle": title}


def test_the_latest_automatic_title_holds_unless_the_user_gave_one(world):
    file = transcript(world, "one", "Hello", "Hi")
    steps = [
        ([{"type": "summary", "summary": "Summed up"}], "Summed up"),
        ([automatic("First"), automatic("Second")], "Second"),
        ([automatic("Third"), {"type": "summary", "summary": "Summed up"}], "Third"),
        ([{"type": "custom-title", "customTitle": "Mine"}], "Mine"),
        ([automatic("Fourth")], "Mine"),
    ]
    for entries, title in steps:
        add_entries(file, *entries)
        assert conversations.listing()[0]["title"] == title


def test_a_search_finds_titles_before_messages(world):
    transcript(world, "renamed", "Hello", "Hi", age=100)
    add_entries(transcript(world, "titled", "Hello", "Hi", age=200), automatic("Counting zebras"))
    transcript(world, "said", "Draw a zebra", "Done")
    conversations.rename("renamed", "Zebra plan")
    found = [(hit["id"], hit["role"]) for hit in conversations.search("Zebra")]
    assert found == [("renamed", "title"), ("titled", "title"), ("said", "user")]
    assert [hit["id"] for hit in conversations.search("zebra plan")] == ["renamed"]
    assert [hit["id"] for hit in conversations.search("zebra", offset=1, limit=1)] == ["titled"]
    assert conversations.search("zebra", world.folder / "elsewhere") == []


@pytest.mark.long
def test_a_search_has_pages_and_undo_restores_a_preference(world):
    world.commit()
    for number in range(60):
        transcript(world, f"talk-{number:02}", "Look at the giraffe")
    conversations.rename("talk-07", "Zebra plan")
    web = Dashboard(world)
    pages = [web.get(f"/conversations?q=giraffe&page={number}").body for number in (0, 1)]
    hits = [re.findall(r"/read/(talk-\d+)", page) for page in pages]
    assert (len(hits[0]), len(hits[1]), len({*hits[0], *hits[1]})) == (50, 10, 60)
    assert ["More matches" in page for page in pages] == [True, False]
    link = re.search(r'(/conversations/read/talk-07[^"#]*)', web.get("/conversations?q=Zebra").body)[1]
    assert "giraffe" in web.get(link.replace("&amp;", "&")).body

    file = write_rules(world, RULES)
    for rule in preferences.all_of(world.root):
        undo = web.post(f"/memory/preferences/{rule.id}/remove").json["undo"]
        assert rule not in preferences.all_of(world.root) and "planted" not in undo
        assert web.post(undo).status == 200 and file.read_text() == RULES
    assert web.post(undo).status == 404


def write_rules(world, text):
    file = preferences.files(world.root)["global"]
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode())
    return file


def test_a_restored_preference_leaves_the_file_as_it_was_but_for_later_edits(world):
    as_saved = "\ufeff" + RULES.replace("\n", "\r\n")
    file = write_rules(world, as_saved)
    rules = preferences.all_of(world.root)
    assert len(rules) == 4
    for rule in rules:
        preferences.restore(preferences.remove(world.root, rule.id))
        assert file.read_bytes() == as_saved.encode()

    removal = preferences.remove(world.root, rules[0].id)
    file.write_text(f"Mine\n{file.read_text()}\n* Be brief\n")
    preferences.restore(removal)
    assert file.read_text() == f"Mine\n{RULES}\n* Be brief\n"


def test_an_edit_keeps_a_rules_number_and_never_saves_the_mask(world):
    file = write_rules(world, RULES)
    first, _, masked, _ = preferences.all_of(world.root)
    with pytest.raises(UsageError, match="overwrite what it hides"):
        preferences.edit(world.root, masked.id, f"{masked.rule} please")
    preferences.edit(world.root, first.id, "Use spaces")
    assert file.read_text() == RULES.replace("Never use tabs,\n   not even in a Makefile", "Use spaces")
