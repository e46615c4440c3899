# ruff: noqa: RUF001
"""The words by which plans name their parts. A plan that leans on words not listed here goes to the planner."""

import re

from omc.plans.entry import State

NUMBER = r"(?-i:[A-Z]{0,2})-?\d{1,4}[a-z]?(?:[.-]\d{1,3}[a-z]?){0,4}(?![0-9a-z])"
DASHES = r"\-\u2013\u2014"
SEPARATORS = ":：.)]、 -–—"
LABELS = {
    "task": "task|tarea|tarefa|tâche|aufgabe|задача|任务|任務|タスク|작업|태스크",
    "todo": "todo",
    "step": "step|paso|passo|étape|schritt|шаг|步骤|步驟|ステップ|手順|단계",
    "phase": "phase|stage|milestone|sprint|wave|session|fase|etapa|этап|фаза|阶段|階段|フェーズ",
}
LABEL = "|".join(LABELS.values())
LABELLED = re.compile(
    r"[\W_]{0,12}?(?:\[[ x]\] *)?"
    rf"(?:(?P<label>{LABEL})[ #]{{0,3}}(?P<id>{NUMBER}|(?<= )(?-i:[A-Z])(?= ?[:.{DASHES}]))"
    rf"|(?P<code>(?=(?-i:T-?\d|US-\d)){NUMBER}))",
    re.I,
)
NAMED_TASK = re.compile(rf"(?:task|step)(?:: *| +(?=\S)(?P<id>.*?)(?:[:.] +| [{DASHES}] |[:.]?$))(?P<title>.*)", re.I)
ABOUT_TASKS = re.compile(
    r"(flow|summary|list|breakdown|overview|dependenc\w+|details?|description|order|graph|index|status|by|"
    r"checklist|plan|execution|tracking|progress|sequence|format|matrix|notes|context|objective)\b",
    re.I,
)
LEADING_NUMBER = re.compile(
    r"[*_]{0,2}(?P<id>F\d{1,2}\b|\d{1,4}(?:\.\d{1,3})+[a-z]?|\d{1,4}[a-z]?(?=[.):、]))(?=[\s.):：、*])"
)

WORK = re.compile(
    r"((the|detailed|proposed|planned|required|remaining|open|next|ordered|code|implementation|execution|action|work|"
    r"step[- ]by[- ]step) )*(tasks?( list| breakdown| flow| checklist)?|steps|to[- ]?dos?( list)?|changes|plan|"
    r"implementation( order| checklist)?|work items|action items|in progress|things to do)|"
    r"tareas|pasos|tarefas|passos|tâches|étapes|aufgaben|schritte|задачи|шаги|任务(列表|清单)?|(实施|实现)?步骤|"
    r"タスク(一覧|リスト)?|(実装)?(手順|ステップ)|작업( 목록)?|(구현 )?단계|구현 (순서|가이드)",
    re.I,
)
MAYBE_WORK = re.compile(r".*(changes|plan|implementation)", re.I)
"""Those of the headings above that may as well stand over a description."""
NOT_TO_DO = re.compile(
    r"(out[- ]of[- ]scope|not in scope|non[- ]?goals?|must not|not doing|won.t (do|fix)|deferred|rejected|"
    r"future($| (work|ideas|enh|impr|cons|ext|ph|tasks|steps|plans))|later$|"
    r"follow[- ]?ups?( work| tasks)?$|backlog$|alternatives( \w+)?$|rollback( plan| strategy| steps)?$|examples?$|"
    r"fuera de(l)? alcance|fora d[eo] escopo|hors périmètre|nicht im umfang|"
    r"非目标|范围外|不做|対象外|スコープ外|범위 (밖|외))",
    re.I,
)
BACKGROUND = re.compile(
    r"((final|manual|overall|key|open) )?(acceptance( \w+)?|(success|exit|completion) (criteria|metrics)|done when|"
    r"definition of done|dod|(verification|validation|testing|test|review)( \w+)?|context|background|goals?|summary|"
    r"overview|problem|motivation|objectives?|notes?|risks?( .*)?|questions|assumptions|constraints|guardrails|"
    r"must have|requirements|references|prerequisites|files( to \w+)?|criterios de aceptación|critérios de aceitação|"
    r"critères d.acceptation|(akzeptanz|abnahme)kriterien|критерии при[её]мки|验收标准|完成标准|受け?入れ?(条件|基準)|"
    r"完了条件|(완료|수용) (조건|기준))",
    re.I,
)
OPTION = re.compile(r"\W*(option|alternative|approach|variant|方案)\W*(\d|[a-z]\b)", re.I)
SIDE_BY_SIDE = re.compile(
    r"\[P\]|\(P\)|(?i:[(\[](?:(?:can )?run )?(?:in )?parallel(?:izable)?[)\]])|[(（](?:可?并行|並列可?|병렬)[)）]"
)
WAVE_OF_REVIEWS = re.compile(r"final verification wave", re.I)

TICKS = "xX✓✔✅☑"
DONE = (
    "done|completed?|finished|implemented|shipped|merged|hecho|completad[oa]|conclu[ií]d[oa]|feito|terminée?|fait|"
    "erledigt|fertig|fatto|готово|выполнено|сделано|已完成|完成|完了|実装済み|済み?|완료"
)
DROPPED = "cancell?ed|deferred|skipped|dropped|postponed|obsolete|won.?t[ _-]?(?:do|fix)|out of scope"


def _remark(words: str) -> re.Pattern[str]:
    """Matches these words where they are a remark on a title, as in "(done)", and not a part of it."""
    detail = rf"(?: ?[,:;{DASHES}] ?[^)\]]{{0,60}}| (?:in|on|by) [^)\]]{{0,60}}| \d[^)\]]{{0,30}})?"
    return re.compile(
        rf"[(\[（【][^\w(\[]{{0,3}}(?:already )?(?:{words}){detail}\W{{0,3}}[)\]）】]|"
        rf"(?: [{DASHES}]{{1,2}} |[✅✓✔❌] ?)\W{{0,3}}(?:{words})\W{{0,3}}(?:\(.{{0,80}}\))?$|"
        rf"(?:^|[:|)*] ?)(?-i:(?=[A-Z]{{4}}))(?:{words})(?:\**$|: )",
        re.I,
    )


SAYS_DONE, SAYS_DROPPED = _remark(DONE), _remark(DROPPED)
TICKED_TITLE = re.compile(r"^\W{0,4}(\[[xX]\]|[✓✔✅☑])|(\[[xX]\]|[✓✔✅☑])\W{0,4}(\(.{0,80}\))?$")


EMOJI = re.compile(r"[\u2600-\u27bf\U0001f300-\U0001faff]")
STATUS_EMOJI = "✓✔✅☑☐❌🚧🔄🔲🟡🟢🔴⚪"
FINISHED_BANNER = re.compile(
    rf"\W{{0,9}}(?:(?:status\W+)?(?:{DONE}|archived|superseded)(?:\W*$| ?[^\w ]| on | \d))", re.I
)


def label_of(title: str) -> tuple[str, str, str]:
    """The kind, id and rest of a title such as "Step 2: Add it". The kind and id are empty for any other."""
    if not (match := LABELLED.match(title)):
        return "", "", title
    kinds = (kind for kind, labels in LABELS.items() if re.fullmatch(labels, match["label"] or "task", re.I))
    return next(kinds, "task"), match["id"] or match["code"], title[match.end() :].lstrip(SEPARATORS)


def id_of(title: str) -> tuple[str, str]:
    """The id that a list item or heading starts with, if any, and the rest of its title."""
    kind, name, rest = label_of(title)
    if not kind and (number := LEADING_NUMBER.match(f"{title} ")):
        name, rest = number["id"].removesuffix(".0"), title[number.end() :].lstrip(SEPARATORS)
    if name and rest.count("**") % 2:  # the id stood inside the bold text
        rest = rest.replace("**", "", 1).lstrip(SEPARATORS)
    return name, rest


def name_in(heading: str) -> str:
    """A heading's own words, without its number, decoration and remarks in brackets."""
    words = re.sub(r"[(（].*", "", heading[:200])
    return re.sub(r"^[\W\d_]+|[\W_]+$", "", words)


def state_in_title(title: str) -> State | None:
    title = re.sub(r"`[^`]*`", "code", title if len(title) < 400 else f"{title[:200]} {title[-200:]}").strip()
    if TICKED_TITLE.search(title) or SAYS_DONE.search(title):
        return "done"
    is_struck_out = title.strip("* ").startswith("~~") or (title.endswith("~~") and title.count("~~") == 1)
    return "dropped" if is_struck_out or SAYS_DROPPED.search(title) else None


def state_in_status(status: str) -> State:
    """The state that the value of a status field stands for."""
    words = re.sub(r"^[\W_]+", "", status)
    if re.match(rf"(?:{DONE}|closed|passed)(?![\w/])", words, re.I) or status.strip(" *[]\ufe0f") in set(TICKS):
        return "done"
    return "dropped" if re.match(DROPPED, words, re.I) else "open"
