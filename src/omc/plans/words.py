# ruff: noqa: RUF001
"""The words by which plans name their parts. A plan that leans on a heading not listed here goes to the planner."""

import re

DASHES = r"\-\u2013\u2014"

LABELS = {
    "task": "task|tarea|tarefa|tâche|aufgabe|задача|任务|任務|タスク|작업|태스크",
    "todo": "todo",
    "step": "step|paso|passo|étape|schritt|stap|krok|adım|bước|шаг|步骤|步驟|ステップ|手順|단계",
    "phase": "phase|stage|milestone|sprint|wave|session|fase|etapa|этап|фаза|阶段|階段|フェーズ",
}
"""What stands before the number of a task or a phase, by its kind."""

PIECE_OF_WORK = re.compile(
    "fix|change|story|pr|commit|(work)?stream|track|lane|slice|batch|修正|修复|修改|改动|変更|수정|변경", re.I
)
"""What stands before the number in a series of headings that are tasks, if the plan has no others."""

TASK_SECTION = re.compile(
    r"((the|detailed|proposed|planned|required|remaining|open|ordered|implementation|execution|action|work|build|"
    r"step[- ]by[- ]step) )*(tasks?( list| breakdown| flow| checklist)?|steps|to[- ]?dos?( list)?|"
    r"work items|action items|things to do)|(implementation|execution|build) (order|sequence)|"
    r"tareas|pasos|tarefas|passos|tâches|étapes|aufgaben|schritte|задачи|шаги|что нужно сделать|"
    r"任务(列表|清单)?|(实施|实现|执行)?步骤|"
    r"タスク(一覧|リスト)?|(実装)?(手順|ステップ)|작업( 목록)?|(구현 )?단계",
    re.I,
)
"""A heading that calls what is under it tasks or steps."""

WORK_SECTION = re.compile(
    r"((the|detailed|proposed|planned|required|remaining|code|implementation|execution|action|work|build|"
    r"step[- ]by[- ]step|file[- ]by[- ]file) )*(changes|plan|implementation)|changes (required|needed|by file)|"
    r"(implementation|execution|build) (checklist|phases|streams)|in progress|구현 (순서|가이드)",
    re.I,
)
"""A heading that stands over work. That may also be a description of it, or a summary of tasks that stand elsewhere."""

LIKELY_WORK = re.compile(
    r"files to (modify|change|create)\b.*|implementation (details|approach|roadmap)|(proposed )?(solution|fix|fixes)|"
    r"[变變変]更(内容|ファイル)|実装(内容|計画)|(改动|修改)(内容|清单)?|实(施|现)方案|구현 (계획|내용)|변경 사항",
    re.I,
)
"""A heading under which numbered headings are tasks, but a list need not be."""

NOT_TO_DO = re.compile(
    r"(out[- ]of[- ]scope|not in scope|non[- ]?goals?|must not|not doing|won.t (do|fix)|deferred|rejected|"
    r"future($| (work|ideas|enh|impr|cons|ext|ph|tasks|steps|plans))|later$|"
    r"follow[- ]?ups?( work| tasks)?$|backlog$|alternatives( \w+)?$|rollback( plan| strategy| steps)?$|examples?$|"
    r"fuera de(l)? alcance|fora d[eo] escopo|hors périmètre|nicht im umfang|"
    r"非目标|范围外|不做|対象外|スコープ外|범위 (밖|외))",
    re.I,
)
"""A heading under which nothing is to be done, whatever it looks like."""

BACKGROUND = re.compile(
    r"((final|manual|overall|key|open) )?(acceptance( \w+)?|(success|exit|completion) (criteria|metrics)|done when|"
    r"definition of done|dod|(verification|validation|testing|test|review)( \w+)?|context|background|goals?|summary|"
    r"overview|problem|motivation|objectives?|notes?|risks?( .*)?|questions|assumptions|constraints|guardrails|"
    r"must have|requirements|references|prerequisites|files( to \w+)?|(design )?decisions|root causes?|"
    r"criterios de aceptación|critérios de aceitação|"
    r"critères d.acceptation|(akzeptanz|abnahme)kriterien|критерии при[её]мки|验收标准|完成标准|受け?入れ?(条件|基準)|"
    r"検証(手順|方法)?|背景|注意事[項项]|验证(方式|方法)?|风险|검증( 방법)?|배경|"
    r"完了条件|(완료|수용) (조건|기준))",
    re.I,
)
"""A heading whose lists and numbered parts are not tasks."""

ABOUT_THE_RESULT = re.compile(
    r"criteri|accept|verif|valid|\btest|review|\bqa\b|success|deliverables|requirements|questions|"
    r"checklist|验收|验证|测试|检查|検証|テスト|確認|チェックリスト|검증|테스트|수용|체크리스트",
    re.I,
)
"""A word in a heading whose checklist says how to judge the work, in a plan that has its tasks elsewhere."""

ABOUT_TASKS = re.compile(
    r"(flow|summary|list|breakdown|overview|dependenc\w+|details?|description|order|graph|index|status|by|"
    r"checklist|plan|execution|tracking|progress|sequence|format|matrix|notes|context|objective)\b",
    re.I,
)
"""What follows "Task" in a heading that is about the tasks, and is not one."""

MORE_TASKS = re.compile(r".*\b(tasks|to-?dos|work items)$", re.I)
"""A heading such as "Other tasks"."""

ABOUT_ORDER = re.compile(r"\b(order|dependenc\w+|summary|overview|flow|graph|checkpoint|estimates?|timeline)\b", re.I)
"""A word in a heading that may stand among the tasks without being one."""

SUMMARY = re.compile(
    r".*\b(order|sequence|dependenc\w+|summary|overview|flow|estimates?|timeline|files|example|by (phase|step|task))\b",
    re.I,
)
"""A heading under which tasks that stand elsewhere are named again."""

GROUP = re.compile(rf"[\W_]*(\w+ )?({PIECE_OF_WORK.pattern}|objective|feature|part|chunk|group|week|day) \d", re.I)
"""A heading, besides that of a phase, under which the numbers of the tasks may start again."""

OPTION = re.compile(r"\W*(option|alternative|approach|variant|方案)\W*(\d|[a-z]\b)", re.I)
SIDE_BY_SIDE = re.compile(
    r"\[P\]|\(P\)|(?i:[(\[](?:(?:can )?run )?(?:in )?parallel(?:izable)?[)\]])|[(（](?:可?并行|並列可?|병렬)[)）]"
)
WAVE_OF_REVIEWS = re.compile(r"final verification wave", re.I)

DONE = (
    "done|completed?|finished|implemented|shipped|merged|hecho|completad[oa]|conclu[ií]d[oa]|feito|terminée?|fait|"
    "erledigt|fertig|fatto|готово|выполнено|сделано|已完成|完成|完了|実装済み|済み?|완료"
)
DROPPED = "cancell?ed|deferred|skipped|dropped|postponed|obsolete|won.?t[ _-]?(?:do|fix)|out of scope"
OPTIONAL = (
    "optional(?:ly)?|stretch(?: goal)?|nice[ -]to[ -]have|bonus|(?:only )?on request|only if (?:asked|requested)|"
    "if time(?: permits| allows)?|opcional|optionnel(?:le)?|facultatif|опционально|"
    "可选|可選|任意|オプション|선택(?: ?사항)?|옵션"
)

STATUS = "status|estado|statut|статус|状态|状態|ステータス|상태"
PROGRESS_SECTION = re.compile(
    rf"((current|implementation|execution) )?({STATUS}|progress( \w+)?|results?|outcome|log|进度|進捗|진행 \w+)", re.I
)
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
