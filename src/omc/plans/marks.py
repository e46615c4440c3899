# ruff: noqa: RUF001
"""Reads the marks by which a plan says that a task is done, dropped or optional.

The `state_in` functions take only plain marks. The `may_` functions are far wider, and find what could be one.
"""

import re
import unicodedata

from omc.plans.entry import State, UnclearPlan, quoted
from omc.plans.outline import TICKS
from omc.plans.titles import name_in, split_id
from omc.plans.words import BEFORE_THE_WORK, DASHES, DONE, DROPPED, OPTIONAL, STATUS, STILL_OPEN

OPEN, CLOSE = r"(\[（【", r")\]）】"


def _remark(words: str) -> re.Pattern[str]:
    """Matches these words where they are a remark on a title, as in "(done)", and not a part of it."""
    detail = rf"(?: ?[,:;{DASHES}] ?[^)\]]{{0,60}}| (?:in|on|by) [^)\]]{{0,60}}| \d[^)\]]{{0,30}})?"
    in_brackets = rf"[{OPEN}][^\w(\[]{{0,3}}(?:already )?(?:{words}){detail}\W{{0,3}}[{CLOSE}]"
    at_the_end = rf"(?: [{DASHES}]{{1,2}} |[✅✓✔❌] ?)\W{{0,3}}(?:{words})\W{{0,3}}(?:\(.{{0,80}}\))?$"
    in_capitals = rf"(?:^|[:|)*] ?)(?-i:(?=[A-Z]{{4}}))(?:{words})(?:\**$|: )"
    return re.compile(f"{in_brackets}|{at_the_end}|{in_capitals}", re.I)


SAYS_DONE, SAYS_DROPPED = _remark(DONE), _remark(DROPPED)
TICKED_TITLE = re.compile(r"^\W{0,4}(\[[xX]\]|[✓✔✅☑])|(\[[xX]\]|[✓✔✅☑])\W{0,4}(\(.{0,80}\))?$")

EXTRAS = "(?: (?:task|step|phase|enhancement|feature|improvement|extra)s?|功能|拡張)?"
OPTIONAL_REMARK = rf"[{OPEN}][*_]*(?:{OPTIONAL}){EXTRAS}[*_]*(?: ?[,:;，、/{DASHES}][^{CLOSE}]{{0,80}})?[{CLOSE}]"
TAGS = rf"[\s*_]*(?:[{OPEN}][^{CLOSE}]{{1,12}}[{CLOSE}][\s*_]*){{0,4}}"
OPENS_AS_OPTIONAL = re.compile(
    rf"{TAGS}(?:{OPTIONAL_REMARK}|(?:{OPTIONAL})[*_]*(?: ?[:：]| [{DASHES}] )|optionally\b)", re.I
)
ENDS_AS_OPTIONAL = re.compile(rf"(?:[^,(]|\(\))*(?:{OPTIONAL_REMARK}| [{DASHES}]{{1,2}} [*_]*(?:{OPTIONAL}))\W*$", re.I)
OPTIONAL_SECTION = re.compile(rf"(?:{OPTIONAL}){EXTRAS}s?", re.I)
TESTS_WERE_ASKED_FOR = re.compile(r"\(optional\W+only if tests requested\)", re.I)
"""spec-kit's template has this over its tests. It writes tasks there only if they were asked for."""

CLOSED = f"{DONE}|{DROPPED}|archived|superseded|moved|removed|resolved|not needed|n/a|凍結|跳过|取消"
MAY_BE_CLOSED = re.compile(
    rf"[✓✔✅☑]|\[[xX]\]|~~|(?:[{OPEN}|]| [{DASHES}]{{1,2}} )[ *]*(?:already |partly |partially |mostly )?"
    rf"(?!complete \w)(?:{CLOSED})(?![a-z_])|(?:^|[:*] ?)(?-i:(?=[A-Z]{{4}}))(?:{CLOSED})\b|"
    rf"\w(?<! to)(?<! as) (?-i:(?=[A-Z]{{4}}))(?:{CLOSED})\W*$",
    re.I,
)
OPENS_AS_CLOSED = re.compile(rf"[\s>*_]*(?:[✓✔✅☑]|\W{{0,4}}(?:{CLOSED})(?:\W*$| ?[^\w :]| (?:on|in|by) | \d))", re.I)
PUT_OFF = (
    rf"(?<![a-z])(?<!not )(?:{OPTIONAL}|{DROPPED}|deferrable|later|future|backlog|follow-?up|post-(?:mvp|launch|v\d)|"
    r"on hold|not (?:now|needed|required)|后续|後続|将来|후속|추후)(?![a-z])"
)
PUT_OFF_IN_A_REMARK = re.compile(
    rf"(?:[{OPEN}]| [{DASHES}]{{1,2}} )(?:[^{CLOSE}]{{0,30}}[,/;{DASHES}] )?\W*{PUT_OFF}", re.I
)
PUT_OFF_IN_A_NOTE = re.compile(
    rf"\W*(?:(?:note|priority|scope)\W+)?(?:(?:this|these) \w+ (?:is|are) )?"
    rf"(?:{OPTIONAL})[*_]*(?:[.:;,)!]| [{DASHES}(]|$)|"
    rf".*\b(?:task|step|phase)s?(?: [\w.]+)? (?:is|are) \W*(?:{OPTIONAL}|{DROPPED})",
    re.I,
)
LEADING_TAGS = re.compile(rf"[\s*_]*((?:[{OPEN}][^{CLOSE}]*[{CLOSE}](?!\()[\s*_]*)+)")
PLAIN_TAG = re.compile(
    r"[a-z]+ [\d.-]+|[~≈]?\d[^,]{0,12}|[\w.:/+-]*(?:, ?[\w.-]+)*|.*in parallel|新規|新增|新建|신규", re.I | re.A
)
PLAIN_PICTURES = set("✓✔✅☑☐⬜🔲🚧🔄⏳🎯⚠⭐🔥🆕™®©°№")
"""Pictures that say that a task is done, or that it is not."""


def state_in_title(title: str) -> State | None:
    title = _without_code(title)
    if TICKED_TITLE.search(title) or SAYS_DONE.search(title):
        return "done"
    rest = split_id(title)[1]
    is_struck_out = any(each.strip("* ").startswith("~~") for each in (title, rest))
    if is_struck_out or (title.endswith("~~") and title.count("~~") == 1) or SAYS_DROPPED.search(title):
        return "dropped"
    rest = TESTS_WERE_ASKED_FOR.sub("", rest)
    return "optional" if OPENS_AS_OPTIONAL.match(rest) or ENDS_AS_OPTIONAL.match(rest) else None


def state_in_heading(title: str) -> State | None:
    """The state that a heading gives to the tasks under it."""
    is_optional = OPTIONAL_SECTION.fullmatch(name_in(split_id(title)[1]))
    return state_in_title(title) or ("optional" if is_optional else None)


def state_in_status(status: str) -> State:
    """The state that the value of a status field stands for. Raises UnclearPlan for one that omc does not know."""
    value = re.sub(r"^[\W_]+", "", status)
    if re.match(rf"(?:{DONE}|closed|passed)(?![\w/])", value, re.I) or status.strip(" *[]\ufe0f") in TICKS:
        return "done"
    if re.match(DROPPED, value, re.I):
        return "dropped"
    if re.match(OPTIONAL, value, re.I):
        return "optional"
    if not STILL_OPEN.match(value):
        raise UnclearPlan(f"omc does not know the status {quoted(status)}")
    return "open"


def says_all_is_done(line: str) -> bool:
    """Whether a line is a status such as "Status: Implemented", that does not go on to name only a part."""
    status = re.match(rf"(?! )\W*(?:{STATUS})\W*[:：]\W*(?:{DONE}|executed)(?![\w/])(?P<rest>.*)", line[:300], re.I)
    return bool(
        status and not re.match(r"[*_]* +[^\W\d]|.*\b(?:phase|step|task|part|except|but)\b", status["rest"], re.I)
    )


def may_be_closed(line: str) -> bool:
    return bool(MAY_BE_CLOSED.search(_without_code(line)))


def may_open_as_closed(line: str) -> bool:
    return bool(OPENS_AS_CLOSED.match(line[:200]))


def may_report_progress(line: str) -> bool:
    """Whether a line at the top of a plan or task, such as a status or a quoted note, may say that work is done."""
    if line.startswith("# "):
        return state_in_title(line) == "done"
    line = line[:200]
    if status := re.match(rf"\W*(?:{STATUS}|progress)\W*[:：]\W*(.*)", line, re.I):
        says_done = re.search(rf"(?<![a-z])(?<!not )({DONE}|archived|superseded)(?![a-z])", status[1], re.I)
        return bool(says_done) or not (STILL_OPEN.match(status[1]) or BEFORE_THE_WORK.search(status[1]))
    is_notice = re.match(r">.*(archived|superseded|historical|already (done|implemented)|已完成|凍結)", line, re.I)
    return bool(is_notice) or may_open_as_closed(line)


def may_put_off(title: str, is_heading: bool) -> bool:
    """Whether a title may say that its work is optional or for later. In a heading, the first word counts too."""
    rest = TESTS_WERE_ASKED_FOR.sub("", split_id(_without_code(title))[1])
    if "(required" in rest:  # then it lists fields, of which some are optional
        return False
    if is_heading and re.match(rf"\W*(?:{OPTIONAL}|future|post-|no changes?)", rest, re.I):
        return True
    remarks = PUT_OFF_IN_A_REMARK.finditer(rest)
    # An item is a sentence, in which "(optional name)" speaks of the name.
    return any(is_heading or not re.match(r" (?!to |if |for |until )[\w`]", rest[each.end() :]) for each in remarks)


def may_note_as_put_off(line: str) -> bool:
    return bool(PUT_OFF_IN_A_NOTE.match(line[:300]))


def has_unknown_tag(title: str) -> bool:
    """Whether brackets between a task's id and its words hold more than a code, an estimate or one English word."""
    leading = LEADING_TAGS.match(split_id(title[:300])[1])
    tags = re.findall(rf"[{OPEN}]([^{CLOSE}]*)", leading[1]) if leading else []
    return not all(PLAIN_TAG.fullmatch(tag.strip("*_` ")) for tag in tags)


def ends_in_a_foreign_remark(title: str) -> bool:
    """Whether it ends in brackets with words that are not English, and with no figure such as an estimate has."""
    remark = re.search(rf"[{OPEN}]([^{OPEN}{CLOSE}\d]*)[{CLOSE}]\W*$", _without_code(title))
    is_foreign = remark and any(each.isalpha() and not each.isascii() for each in remark[1])
    return bool(remark and is_foreign and not PLAIN_TAG.fullmatch(remark[1]))


def pictures_in(title: str) -> set[str]:
    symbols = {each for each in _without_code(title) if unicodedata.category(each) == "So"}
    return {each for each in symbols if "ARROW" not in unicodedata.name(each, "") or each > "\u2600"}


def _without_code(title: str) -> str:
    """The title with no code in it, and at most 400 characters."""
    return re.sub(r"`[^`]*`", "code", title if len(title) < 400 else f"{title[:200]} {title[-200:]}").strip()
