"""Which learned skills a task calls for. The prompt hook imports this."""

import os
import re

MAX_AT_ONCE = 3
MAX_JUDGED = 20
WORD_CHARACTER = "[0-9a-z_\u00c0-\u052f]"  # of scripts that put spaces between words
STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


def triggered(task: str, skills: list[dict[str, str]]) -> list[dict[str, str]]:
    """The skills whose triggers occur in the task, best first. Each skill is as `Skill.for_matching` gives it."""
    text = " ".join(_folded(task[:20_000]).split())
    hits = {skill["name"]: sum(_occurs(each, text) for each in skill["triggers"].splitlines()) for skill in skills}
    ranked = sorted(skills, key=lambda skill: -hits[skill["name"]])[:MAX_JUDGED]
    applies = {name: bool(number) for name, number in hits.items()}
    if os.environ.get("OMC_JEV"):
        from omc.knowledge.judgment import judge

        about = {skill["name"]: f"{skill['name']}: {skill['description']}" for skill in ranked}
        applies = judge("skill-trigger", task, about, applies)
    return [skill for skill in ranked if applies[skill["name"]]][:MAX_AT_ONCE]


def _folded(text: str) -> str:
    return text.casefold().translate(STRAIGHT_QUOTES)


def _occurs(trigger: str, text: str) -> bool:
    """Whether the trigger is in the text as a whole word or phrase, or as its plural."""
    if (trigger := _folded(trigger)) not in text:
        return False
    before = f"(?<!{WORD_CHARACTER})" if re.match(WORD_CHARACTER, trigger) else ""
    after = f"(?:e?s)?(?!{WORD_CHARACTER})" if re.match(WORD_CHARACTER, trigger[-1]) else ""
    return bool(re.search(before + re.escape(trigger) + after, text))
