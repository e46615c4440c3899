# ruff: noqa: RUF001
"""The words by which plans name their parts. A plan that leans on words not listed here goes to the planner."""

import re

from omc.core.text import one_line
from omc.plans.entry import State, UnclearPlan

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
ABOUT_ORDER = re.compile(r"\b(order|dependenc\w+|summary|overview|flow|graph|checkpoint|estimates?|timeline)\b", re.I)
LEADING_NUMBER = re.compile(
    r"[*_]{0,2}(?P<id>F\d{1,2}\b|\d{1,4}(?:\.\d{1,3})+[a-z]?|\d{1,4}[a-z]?(?=[.):、]))(?=[\s.):：、*])"
)

WORK = re.compile(
    r"((the|detailed|proposed|planned|required|remaining|open|ordered|code|implementation|execution|action|work|"
    r"step[- ]by[- ]step) )*(tasks?( list| breakdown| flow| checklist)?|steps|to[- ]?dos?( list)?|changes|plan|"
    r"implementation( order| checklist| phases)?|changes (required|needed)|"
    r"work items|action items|in progress|things to do)|"
    r"tareas|pasos|tarefas|passos|tâches|étapes|aufgaben|schritte|задачи|шаги|任务(列表|清单)?|(实施|实现)?步骤|"
    r"タスク(一覧|リスト)?|(実装)?(手順|ステップ)|작업( 목록)?|(구현 )?단계|구현 (순서|가이드)",
    re.I,
)
MAYBE_WORK = re.compile(r".*(changes|plan|implementation)", re.I)
"""Those of the headings above that may as well stand over a description."""
LIKELY_WORK = re.compile(
    r"files to (modify|change|create)\b.*|implementation (details|approach|roadmap)|(proposed )?(solution|fixes)|"
    r"[变變変]更(内容|ファイル)|実装(内容|計画)|改动(内容|清单)?|实(施|现)方案|구현 (계획|내용)|변경 사항",
    re.I,
)
"""Headings under which numbered headings are tasks, but a list need not be."""
COUNTED = re.compile(r"\W{0,9}(?P<word>[^\W\d_]{1,20})[ #-]{0,2}(?P<id>\d{1,4}[a-z]?)\b(?!\.\d)")
PIECE_OF_WORK = re.compile("fix|change|story|pr|commit", re.I)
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
    r"検証(手順|方法)?|背景|注意事[項项]|验证(方式|方法)?|风险|검증( 방법)?|배경|"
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
CLOSED = f"{DONE}|{DROPPED}|archived|superseded|moved|removed|resolved|not needed|n/a|凍結|跳过|取消"
MARK = re.compile(
    rf"[✓✔✅☑]|\[[xX]\]|~~|(?:[(\[（【|]| [{DASHES}]{{1,2}} )[ *]*(?:already |partly |partially |mostly )?"
    rf"(?!complete \w)(?:{CLOSED})(?![a-z])|(?:^|[:*] ?)(?-i:(?=[A-Z]{{4}}))(?:{CLOSED})\b|"
    rf"\w(?<! to)(?<! as) (?-i:(?=[A-Z]{{4}}))(?:{CLOSED})\W*$",
    re.I,
)
"""Anything that could be a mark of progress. It is far wider than what omc takes as one."""
OPENING_MARK = re.compile(rf"[\s>*_]*(?:[✓✔✅☑]|\W{{0,4}}(?:{CLOSED})(?:\W*$| ?[^\w :]| (?:on|in|by) | \d))", re.I)
STATUS = "status|estado|statut|статус|状态|状態|ステータス|상태"
PROGRESS = re.compile(rf"((current|implementation|execution) )?({STATUS}|progress( \w+)?|进度|進捗|진행 \w+)", re.I)
STILL_OPEN = re.compile(
    r"$|pending|to[ _-]?do|open|new|not\b|not_|in[ _-]?(progress|review)|wip|doing|started|ready|review|"
    r"blocked|planned|draft|backlog|queued|waiting|active|failed|failing|incomplete|partial|未|待|进行中|進行中|대기|진행|미",
    re.I,
)


BEFORE_THE_WORK = re.compile(
    r"approv|accepted|propos|draft|plann|pending|await|ready|review|revis|consensus|validated|final|待|草案|초안|승인",
    re.I,
)
"""Words in the status of a whole plan that speak of the plan, and not of its work."""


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


def is_ticked(mark: str | None) -> bool:
    return bool(mark) and str(mark) in TICKS


def has_mark(line: str) -> bool:
    return bool(MARK.search(re.sub(r"`[^`]*`", "code", line[:400])))


def opens_with_mark(line: str) -> bool:
    return bool(OPENING_MARK.match(line[:200]))


def reports_progress(line: str) -> bool:
    """Whether a line at the top of a plan or task, such as a status or a quoted note, may say that work is done."""
    if line.startswith("# "):
        return state_in_title(line) == "done"
    line = line[:200]
    if status := re.match(rf"\W*(?:{STATUS}|progress)\W*[:：]\W*(.*)", line, re.I):
        says_done = re.search(rf"(?<![a-z])(?<!not )({DONE}|archived|superseded)(?![a-z])", status[1], re.I)
        return bool(says_done) or not (STILL_OPEN.match(status[1]) or BEFORE_THE_WORK.search(status[1]))
    if re.match(r">.*(archived|superseded|historical|already (done|implemented)|已完成|凍結)", line, re.I):
        return True
    return opens_with_mark(line)


def state_in_status(status: str) -> State:
    """The state that the value of a status field stands for. Raises UnclearPlan for one that omc does not know."""
    words = re.sub(r"^[\W_]+", "", status)
    if re.match(rf"(?:{DONE}|closed|passed)(?![\w/])", words, re.I) or status.strip(" *[]\ufe0f") in set(TICKS):
        return "done"
    if re.match(DROPPED, words, re.I):
        return "dropped"
    if not STILL_OPEN.match(words):
        raise UnclearPlan(f'omc does not know the status "{one_line(status, 40)}"')
    return "open"
