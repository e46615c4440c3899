"""What an author is told before a task: the user's preferences, and the few skills and notes that match."""

from omc.core import debug
from omc.core.text import clip
from omc.knowledge import preferences, skills, words
from omc.knowledge.folders import note_folders
from omc.knowledge.judgment import judge
from omc.knowledge.memory.store import Memory
from omc.knowledge.triggers import triggered
from omc.project.place import Place

MAX_NOTES = 3
NOTE_LIMIT = 1500
MIN_SCORE = 0.5  # where the best match has about 1


def preferences_and_skills(place: Place, task: str) -> list[str]:
    """The user's preferences and the skills that the task triggers. In a host, hooks supply these instead."""
    matching = triggered(task, [skill.for_matching() for skill in skills.load(place)[0] if skill.triggers])
    debug.log("knowledge", f"skills that the task triggers: {[skill['name'] for skill in matching]}")
    rules = preferences.as_brief(preferences.all_of(place.project))
    return [*filter(None, [rules]), *(skills.as_brief(skill["path"]) for skill in matching)]


def matching_notes(memory: Memory, task: str) -> list[str]:
    """The few notes that bear on a task. Only keywords are searched, so a run's start waits for no model."""
    if not note_folders(str(memory.project)):
        return []
    hits = {hit.note.path: hit for hit in memory.recall(task, 2 * MAX_NOTES, kind="note", by_meaning=False)}
    asked = len(words.query_terms(task))
    enough = 1 if asked <= 2 else max(2, asked // 8)
    guess = {path: hit.matched >= enough and hit.score >= MIN_SCORE for path, hit in hits.items()}
    candidates = {path: f"{hit.note.title}\n{hit.snippet}" for path, hit in hits.items()}
    helps = judge("note-relevance", task, candidates, guess)
    notes = [hit.note for path, hit in hits.items() if helps[path]][:MAX_NOTES]
    debug.log("knowledge", f"notes given to the author, of {len(hits)} found: {[note.id for note in notes]}")
    return [
        f"A note from earlier work, which may be out of date: {n.title}\n{clip(n.content, NOTE_LIMIT)}" for n in notes
    ]
