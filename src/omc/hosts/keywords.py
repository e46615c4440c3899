"""Finds the mode that a prompt asks for.

A keyword counts only in certain positions and forms, since starting a mode by mistake is worse than missing one.
"""

import re

KEYWORDS = {name: name for name in ("ralph", "autopilot", "ralplan", "ultrawork")} | {
    "ulw": "ultrawork",
    "uw": "ultrawork",
}
COMMANDS = {
    **KEYWORDS,
    "ralph-loop": "ralph",
    **dict.fromkeys(("ulw-loop", "omc-ulw"), "ultrawork"),
    **dict.fromkeys(("execute", "start-work", "omc-start-work"), "execute"),
    "omc-verify": "verify",
    **dict.fromkeys(("team", "omc-team"), "team"),
    **dict.fromkeys(("omc-cancel", "cancel-ralph", "stop-continuation", "cancelomc", "stopomc"), "cancel"),
}
FLAGS_WITH_VALUES = ("max-iterations", "thoroughness", "completion-signal", "workflow", "check", "protect", "base")
FLAG_ALIASES = {"completion-promise": "completion-signal"}
SWITCHES = ("no-diagnostics", "allow-failing")

_NAME = "|".join(KEYWORDS)
_FLAG_NAMES = "|".join((*FLAGS_WITH_VALUES, *FLAG_ALIASES, *SWITCHES))
_NAMES_WITH_VALUES = "|".join((*FLAGS_WITH_VALUES, *FLAG_ALIASES))
_QUOTED = r""""[^"]*"|'[^']*'|“[^“”]*”"""
FLAG = re.compile(rf"(?<!\S)--(?:({_NAMES_WITH_VALUES})[= ]+({_QUOTED}|\S+)|({'|'.join(SWITCHES)})(?!\S))")
QUOTED_TASK = re.compile(rf"\s*({_QUOTED})(?=\s+--\w)")

# An instruction begins with a verb. One that is as often a noun ("autopilot build fails") needs the start of an object.
_VERBS = (
    "fix|add|implement|create|make|write|rewrite|refactor|migrate|convert|remove|delete|rename|replace|resolve|finish"
    "|complete|improve|optimi[sz]e|simplify|extract|generate|integrate|investigate|debug|repair|develop|redesign"
    "|clean up|set up|speed up|get|ensure|translate|split|move|bump|eliminate|reduce|enable|disable|handle"
)
_NOUN_VERBS = "build|test|update|upgrade|design|change|port|plan|document|support|review|run|do|merge|install|cover"
_OBJECT = r"(?:an?|the|this|that|these|those|all|every|each|our|my|me|it|some|everything)\b|[\w.-]*/|`"
_FINITE = r"(?:is|are|was|were|has|have|had|does|did|can|could|will|would|should|\w+n't)\b"
_FINITE += r"|\w+[^e]ed\b(?! \w)|\w+[^e]ed (?:the|an?|my|our|it|by|in|on)\b"
# After a verb, these begin no object, so the word was a noun: "ralph fix for login".
_NO_OBJECT = rf"(?:{_FINITE}|(?:for|from|of|by|in)\b)"
_IMPERATIVE = rf"(?i:(?:please )?(?:(?:{_VERBS}) (?!{_NO_OBJECT})|(?:{_NOUN_VERBS}) (?={_OBJECT})))"
_THIS = rf"(?:this|these|it)\b(?! (?:{_FINITE})|')"
_PASTED = (
    r"\s*(?:(?:true|false|\d+) *(?:\n|$)|command not found|(?:error|warning|usage):)"  # YAML, or a program's output
)
_ASKING = r"(?i:(?:please|now|ok,?) )*(?i:use|run|start)"

# Each form, with the keyword and the task as its groups. They are slow to compile, and few prompts need them.
FORMS = [
    rf"(?P<name>{_NAME}) ?[:：](?!:|//)\s*(?!{_PASTED})(?P<task>.*)",  # noqa: RUF001
    rf"(?P<name>(?i:{_NAME}))(?::\s*|(?<!Ralph)(?<!pilot) )(?P<task>{_IMPERATIVE}.*)",
    rf"(?P<name>{_NAME}),? (?P<task>(?:{_IMPERATIVE}|{_THIS}|--(?:{_FLAG_NAMES})\b).*)",
    rf"(?P<name>{_NAME}) (?P<task>(?:{_QUOTED})\s+--(?:{_FLAG_NAMES})\b.*)",
    rf"(?P<name>{_NAME}) (?P<task>(?=.{_IMPERATIVE})(?:{_QUOTED})(?:\s+--\w.*)?)",
    r"(?P<name>ulw|ultrawork|ralplan) (?P<task>[^\x00-\x7f][^?？]*)",  # noqa: RUF001
    rf"{_ASKING} (?P<name>{_NAME})(?: mode)?(?::\s*| to (?={_IMPERATIVE})| (?:on|for) (?={_THIS}))(?P<task>.*)",
    rf"(?P<task>(?:(?!\b(?:{_NAME})\b).)+?[,.;!，。\n]) ?\s*(?P<name>ulw|uw|ultrawork)[.!]?",  # noqa: RUF001
]
TRAILING_WITH_FLAGS = rf"(?P<task>{_IMPERATIVE}.*?),?\s+(?P<name>ulw|uw|ultrawork) (?P<flags>--\w.*)"
CANCEL = re.compile(
    rf"(?:please )?(?:(?:cancel|stop) ?(?:the )?(?:omc|{_NAME})|(?:omc|{_NAME})[:,]? (?:cancel|stop))"
    r"(?: it| (?:the |this )?loop| mode)?(?: please| now)?[.!]*",
    re.I,
)
LAST_OF_A_LIST = re.compile(r"\b\w{1,3}, ?uw\W*$")
GO_ON = re.compile(rf"(?P<name>{_NAME}|execute|omc)(?::? (?:continue|resume|go on))?[.!]?", re.I)
WITH_A_FILE = re.compile(r"execute:? (?P<task>\S+\.(?:md|json)\b.*)", re.S)
HINT = re.compile(r"(deepsearch|ultrathink)(?::| (?:for|about|on|through|where|how|why|what|the|this)\b)", re.I)
# These are not English words, so one at either end of a prompt was probably meant to start its mode.
AT_AN_END = re.compile(r"\A(ulw|ultrawork|ralplan)\s.*[^?\uff1f]\Z|\s(ulw|ultrawork|ralplan)[.!]?\Z", re.S)
LONGEST_TRAILING_FORM = 20_000


def mode_of(prompt: str) -> tuple[str, str] | None:
    """The mode and the rest of the prompt. `cancel` and `resume` are given as modes too."""
    text = prompt.strip()
    if command := re.match(r"/(?:omc:)?([\w-]+)(?:\s+|$)", text):
        return (COMMANDS[command[1]], text[command.end() :]) if command[1] in COMMANDS else None
    if CANCEL.fullmatch(text) or re.match(r"(cancelomc|stopomc)[,.!:]", text):
        return "cancel", ""
    if GO_ON.fullmatch(text):
        return "resume", ""
    if text.startswith("verify:"):
        return "verify", text.removeprefix("verify:").strip()
    if found := WITH_A_FILE.fullmatch(text):
        return "execute", found["task"]
    is_a_question = text.endswith(("?", "\uff1f")) and not re.match(rf"(?:{_NAME}) ?[:\uff1a]", text)
    if is_a_question or LAST_OF_A_LIST.search(text[-20:]) or not re.search(_NAME, text, re.I):
        return None
    for form in FORMS if len(text) < LONGEST_TRAILING_FORM else FORMS[:-1]:
        if found := re.fullmatch(form, text, re.S):
            return KEYWORDS[found["name"].lower()], found["task"].rstrip(",;")
    found = re.fullmatch(TRAILING_WITH_FLAGS, text[:LONGEST_TRAILING_FORM], re.S)
    if found and not FLAG.sub("", found["flags"]).strip():
        return "ultrawork", f"{found['task']} {found['flags']}"
    return None


def split_flags(text: str) -> tuple[str, dict[str, list[str]]]:
    """Splits a prompt into the task and the values of omc's flags.

    Flags count only at the start, at the end, or after a task in quotes. In the middle they are part of the task,
    which may be about a flag.
    """
    found = list(FLAG.finditer(text))
    start, end, taken = 0, len(text), []
    while found and not text[start : found[0].start()].strip():
        taken.append(found.pop(0))
        start = taken[-1].end()
    if quoted := QUOTED_TASK.match(text, start):
        taken += FLAG.finditer(text, quoted.end())
        others = FLAG.sub("", text[quoted.end() :]).split()
        return " ".join([unquoted(quoted[1]), *others]), _values_of(taken)
    while found and not text[found[-1].end() : end].strip():
        taken.append(found.pop())
        end = taken[-1].start()
    return unquoted(text[start:end].strip()), _values_of(taken)


def _values_of(found: list[re.Match[str]]) -> dict[str, list[str]]:
    flags: dict[str, list[str]] = {}
    for flag in sorted(found, key=re.Match.start):
        name = flag[1] or flag[3]
        flags.setdefault(FLAG_ALIASES.get(name, name), []).append(unquoted(flag[2] or "*"))
    return flags


def unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch(_QUOTED, text) else text
