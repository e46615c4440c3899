"""Reads what a markdown plan says of the tasks that each task waits for."""

import re
from collections.abc import Iterator, Sequence

from omc.plans.entry import Entry
from omc.plans.fields import FIELD, Field, References, values_of
from omc.plans.outline import Outline
from omc.plans.titles import id_of

IN_A_SENTENCE = re.compile(r"\b(?:depends on|blocked by|\(after) ([^()\n]{1,200})", re.I)
OPENS_A_LINE = re.compile(
    r"^[^\w>\n]{0,12}(?:depends on|blocked by|requires|依赖)\W{1,4}((?:task |step |T-?)\d[^()\uff08\n]{0,200})",
    re.I | re.M,
)
FINAL_REVIEW = re.compile(r"F\d+")  # oh-my-opencode's last wave follows all the work, whatever its table says
OWN_NEEDS = re.compile(r"^ *[-*+] +\**needs\**:.*\n?", re.M)


def read_needs(entries: Sequence[Entry], fields: Sequence[Sequence[Field]], outline: Outline) -> bool:
    """Fills in the entries' needs, and returns whether they are stated in omc's own form.

    A task leaves the document's order only if all that is said of its needs is understood.
    """
    references = References([entry.id for entry in entries])
    in_tables = dict([*column_of(outline, "dependencies"), *column_of(outline, "needs")])
    own = [[field for field in each if field.key == "needs" and field.is_omc_form] for each in fields]
    is_omc_form = any(own)
    # "Dependencies: none" may speak of libraries. It speaks of tasks if the same label names one somewhere.
    vague = (_text(field, outline) for each in fields for field in each if field.key == "dependencies")
    are_tasks = any(found and not unknown for found, unknown in map(references.resolve, vague))
    keys = ("needs", "dependencies") if are_tasks else ("needs",)
    for entry, each, own_fields in zip(entries, fields, own, strict=True):
        stated = [_text(field, outline) for field in each if field.key in keys]
        if not stated and entry.id in in_tables:
            stated = [in_tables[entry.id]]
        resolved = [references.resolve(text) for text in stated]
        entry.needs = [name for found, _ in resolved for name in found]
        unknown = [word for _, unknown_words in resolved for word in unknown_words]
        if own_fields and unknown and all(" " not in name.strip() for text in stated for name in text.split(",")):
            entry.needs += unknown  # a mistyped id, which the plan's validation names
        is_final_review = FINAL_REVIEW.fullmatch(entry.id) and not is_omc_form
        entry.keeps_order = bool(unknown or is_final_review) or not (stated or is_omc_form)
        if own_fields and not unknown:
            entry.text = _unquoted(OWN_NEEDS.sub("", entry.text).strip()) or entry.id
        for text in [*IN_A_SENTENCE.findall(entry.title), *OPENS_A_LINE.findall(entry.text)]:
            entry.needs += references.resolve(text)[0]
    _read_blocks(entries, fields, references)
    for entry in entries:
        entry.needs = [name for name in entry.needs if name != entry.id]
    return is_omc_form


def column_of(outline: Outline, key: str) -> Iterator[tuple[str, str]]:
    """Each task's id with its cell, from the tables that have a row for each task and a column for this field."""
    for header, *rows in outline.tables:
        labels = [FIELD.fullmatch(f"{cell}:") for cell in header]
        column = next((place for place, label in enumerate(labels) if label and label.lastgroup == key), 0)
        if column and re.fullmatch(r"\W*(task|step|todo|phase)( id| #)?\W*", header[0], re.I):
            for row in rows:
                yield id_of(row[0]) or id_of(f"{row[0].strip('* ')}."), row[column]


def _read_blocks(entries: Sequence[Entry], fields: Sequence[Sequence[Field]], references: References) -> None:
    by_id = {entry.id: entry for entry in entries}
    for entry, each in zip(entries, fields, strict=True):
        for field in each:
            if field.key == "blocks":
                for name in references.resolve(field.value)[0]:
                    by_id[name].needs.append(entry.id)


def _text(field: Field, outline: Outline) -> str:
    return ", ".join(values_of(field, outline))


def _unquoted(text: str) -> str:
    """Undoes the quoting with which omc saves a description that looks like a plan itself."""
    is_quoted = all(line.startswith(">") for line in text.split("\n"))
    return re.sub(r"^> ?", "", text, flags=re.M) if is_quoted else text
