"""Plans as other tools and people write them, and the tasks that omc finds in each."""

import json

import pytest
from support import DATA

from omc.core.errors import UsageError
from omc.plans.plan import Plan, Task
from omc.plans.plan_file import as_markdown, open_items, read_plan

SAMPLES = DATA / "plans"


@pytest.fixture
def read(tmp_path):
    def from_text(text, name="plan.md"):
        (file := tmp_path / name).parent.mkdir(exist_ok=True)
        file.write_bytes((text if isinstance(text, str) else json.dumps(text)).encode())
        return read_plan(file)

    return from_text


def shape(plan_file):
    """The open tasks in order, as `id<needs`, and then the finished ones."""
    plan = plan_file.plan
    assert plan, plan_file.warnings
    tasks = " ".join(f"{task.id}<{','.join(task.needs)}".rstrip("<") for task in plan.in_order())
    return f"{tasks} done {' '.join(plan.done_ids)}".removesuffix(" done ")


def task(plan_file, name):
    return next(each for each in plan_file.plan.tasks if each.id == name)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("oh-my-claudecode.md", "1 2<1 3<1"),
        ("oh-my-opencode.md", "2 3 4<2,3 F1<4 F2<4 done 1"),
        ("superpowers.md", "2 3<2 done 1"),
        ("spec-kit.md", "T002 T003<T002 T004<T002 T005<T002,T004 T006<T003,T005 done T001"),
        ("kiro.md", "2.2 3.1<2.2 5<3.1 5.1<5 done 1 2.1 4"),
        ("claude-plan-mode.md", "1 2<1"),
        ("prd.json", "US-002 US-003<US-002 done US-001"),
        ("task-master.json", "3.2 3.3<3.2 2<3.2,3.3 done 1 3.1"),
    ],
)
def test_each_tools_plan_is_read_however_it_is_saved(name, expected, read):
    text = (SAMPLES / name).read_text()
    for saved in (text, "\ufeff" + text.replace("\n", "\r\n"), text.replace("\n", "  \n")):
        plan_file = read(saved, name)
        assert shape(plan_file) == expected
        assert not any(each.checks for each in plan_file.plan.tasks)
        assert len(plan_file.warnings) == (name in ("task-master.json", "kiro.md"))  # a task that is left out


@pytest.mark.parametrize(
    ("name", "task_id", "in_task", "in_context"),
    [
        ("oh-my-claudecode.md", "1", "never goes below zero", "spends a card in two visits"),
        ("oh-my-opencode.md", "2", "only touch do not clash", "No room is booked twice"),
        ("superpowers.md", "2", "Expected: FAIL", "any number of guests"),
        ("spec-kit.md", "T003", "Model a plant", "water a fern"),
        ("kiro.md", "2.2", "Islands cost more", "Price a parcel"),
        ("claude-plan-mode.md", "1", "quality at 80", "Videos"),
        ("prd.json", "US-002", "Late counts as present", "Plan the rehearsals"),
        ("task-master.json", "2", "Play two games", "Main list"),
        ("task-master.json", "3.2", "Never the same twice", "Main list"),
    ],
)
def test_criteria_stay_with_their_task_and_the_rest_is_context(name, task_id, in_task, in_context):
    plan_file = read_plan(SAMPLES / name)
    assert in_task in task(plan_file, task_id).description
    assert in_context in plan_file.plan.summary
    assert not any(in_context in each.description for each in plan_file.plan.tasks)


def test_files_are_read_from_other_tools_plans():
    assert task(read_plan(SAMPLES / "superpowers.md"), "2").files == ["kitchen/amounts.py", "tests/test_amounts.py"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "## Step 1: A ✅\n## Step 2: [x] B\n## Step 3: C (DONE)\n## Step 4: D\n## Step 5: Mark as done",
            "4 5<4 done 1 2 3",
        ),
        (
            "## Step 1: A - completed\n## Step 2: Show `✅`\n## Step 3: Set it to DONE\n## Step 4: B (not done)",
            "2 3<2 4<3 done 1",
        ),
        (
            "## Task 1: A\n**Status:** Complete\n## Task 2: B\nStatus: not done\n## Task 3: ~~C~~\n## Task 4: D",
            "2 4<2 done 1",
        ),
        ("## Task 1: A\n## Task 2: B\n## Progress\n| Task | Status |\n|-|-|\n| 1 | ✅ |\n| 2 | open |", "2 done 1"),
        ("## Progress\n- [x] Task 1\n- [ ] Task 2\n## Task 1: A\n## Task 2: B", "2 done 1"),
        ("# T\n1. [x] A\n2. [X] B\n3. [ ] C\n4. [ ] D", "3 4<3 done 1 2"),
        ("1. [ ] A\n2. [x] B\n3. [ ] C", "1 3<1 done 2"),
        ("\x1b[32m1. A\x1b[0m\n2. B", "1 2<1"),
        ("1. A\n1. B\n1. C", "1 2<1 3<2"),
        ("# T\n## Steps\n1. A\n2. B\n## Done when\n- [ ] C\n## Out of scope\n- [ ] D", "1 2<1"),
        ("# T\nSteps:\n1. A\n2. B\n\n**Out of scope:**\n- [ ] C", "1 2<1"),
        ("# T\n- [ ] A\n<!-- Later:\n- [ ] B\n-->\n-\u00a0[\u00a0]\u00a0C\n- [ ] D", "1 2 3"),
        ("<details>\n- [x] A\n- [ ] B\n\n</details>", "2 done 1"),
        ("---\ntitle: T\n---\n- Fix add", "1"),
        ("## Phase 1: A\n- [x] a\n- [ ] b\n## Phase 2: B\n- [ ] c\n- [ ] d", "2 3<2 4<3 done 1"),
        ("## Phase 1: A\nBuild it.\n- [ ] It builds\n## Phase 2: B\nShip it.\n## Risks\n1. Rain", "1 2<1"),
        (
            "## Phase 1\n### Step 1: A\n### Step 2: B\n## Phase 2\n### Step 1: C\n## Phase 3: D",
            "1 2<1 1-2<2 phase-3<1-2",
        ),
        ("## Task 1: A\n## Task 2: B (parallel)\n## Task 3: C (parallel)\n## Task 4: Parallel sort", "1 2<1 3<1 4<2,3"),
        ("## Task 1: A\n**Dependencies:** None\n## Task 2: B\n**Dependencies:** None (stdlib)", "1 2<1"),
        (
            "## Task 1: A\nDependencies: none\n## Task 2: B\nDependencies: none\n## Task 3: C\nDependencies: 1-2",
            "1 2 3<1,2",
        ),
        ("## Task 1: A\n## Task 2: B\n## Task 3: C\nDepends on: Wave 1", "1 2<1 3<2"),
        ("## Task 1: A\nDepends on: Task 2\n## Task 2: B\nDepends on: none", "2 1<2"),
        ("| Task | Depends on |\n|-|-|\n| 2 | - |\n| 3 | 1 |\n## Task 1: A\n## Task 2: B\n## Task 3: C", "1 2 3<1"),
        ("## Task a\nA\n## Task b\nB", "a b<a"),
        ("## Step 1: A **DONE**\n## Step 2: Scores (PARTIAL -> COMPLETE)\n## Step 3: Complete it", "2 3<2 done 1"),
        ("## Step 1: A\nAdd these.\n\n- name\n- date\n- status: done | open", "1"),
        ("## Phase 1: A\nText\n### Phase 1 tests\n### Phase 1 review\n## Phase 2: B\nText", "1 2<1"),
        ("## Code\n### Step 1: A\n## Testing\n### Step 2: B", "1 2<1"),
        ("## Follow-up emails\n### Task 1: A\n## Backlog view\n### Task 2: B", "1 2<1"),
        ("- [ ] 1. A\n## Success criteria\n- [ ] 99.9% uptime\n- [ ] 2.5 MB at most\n- [ ] Fast", "1"),
        ("- [ ] 1.0 A\n  - [x] 1.1 B\n  - [ ] 1.2 C\n- [ ] 2.0 D", "1.2 2<1.2 done 1.1"),
        ("## Changes\n- A\n- B", "1 2<1"),
        ("## Task a\nA\n## Task b\nB\n## Task c\nC\n- needs: a", "a b c<a"),
        ("# Task 7: Search\n## Steps\n1. A\n2. B", "1 2<1"),
        ("## Step 1: A\n## Step 2: B\n## Verification\n### Step 1: Look\n## Future work\n### Task 9: C", "1 2<1"),
        ("**Step 1: A**\n\nText\n\n**Step 2: B**", "1 2<1"),
        ("## 任务 1：登录（已完成）\n## 任务 2：注册\n- [ ] 可以注册\n## 任务 3：退出", "2 3<2 done 1"),  # noqa: RUF001
        ("# Plan\n## Schritte\n1. A\n2. B\n## Abnahmekriterien\n- [ ] C", "1 2<1"),
        ("## Zadania\n- [x] 1. A\n- [ ] 2. B\n## Odbiór\nOglądamy stronę.", "2 done 1"),
        ("## Fixes\n### Fix 1: A\n### Fix 2: B\n## Before the merge\n1. Look", "1 2<1"),
        ("## Phase 1\nNothing to set up.\n## Phase 2\n- [ ] T001 A", "T001"),
        ("## Tasks\n### Task 1: A\n### Task 2: B\n### Order of work", "1 2<1"),
        ("# T\n**Status:** Approved by the critic\n## Task 1: A", "1"),
        ("## Steps\n### M1: A ✅\n### M2: B", "2 done 1"),
        ("## Files to modify\n### 1. `a.py`\n### 2. `b.py`\n## Verification\n1. Look", "1 2<1"),
        ("## Phase 1\n- [ ] T001 A\n## Handover\n### Phase 1 is over when\n- [ ] It runs", "T001"),
        ("- [ ] 1. A\n- [ ] 2. B\n  - Blocked by: none\n- [ ] F1. C\n  - Blocked by: 1", "1 2 F1<1,2"),
        ("## TODOs\n### - [x] 1. A\n### - [ ] 2. B", "2 done 1"),
        ("# T\n## PR 3.1: A\n- [ ] a\n## PR 3.2: B\n- [ ] b\n## Definition of done\n- [ ] c", "3.1 3.2<3.1"),
        ("## Streams (parallel)\n### Stream 1: A\n### Stream 2: B", "1 2"),
        ("## 第一步 登录\n## 第二步 注册", "1 2<1"),
        ("## 1단계: 가\n## 2단계: 나", "1 2<1"),
        ("## Zmiany\n### 1. `a.py`\n### 2. Routing\n**File:** `b.py`\n## Uzasadnienie\n1. Speed", "1 2<1"),
        ("## Why\n1. Slow\n## Changes\n### 1. A\n### 2. B", "1 2<1"),
        ("## Step 1: A\n## Step 2: B\n## Step 2: C", "1 2<1 2-2<2"),
        ("## Step 1: A 🔧\n## Step 2: B 🚀", "1 2<1"),
        ("## Server\n- [ ] 1. A\n## Client\n- [ ] 2. B", "1 2<1"),
        ("## Task 1: A\n## Checklist for the release\n- [ ] It runs", "1"),
        ("- [ ] 1. A\n## Final Verification Wave\n- [ ] Task 2.1: B\n- [ ] QA: C", "1 2.1<1 item-3<2.1"),
        ("## Flow\n### Task 1: A\n### Task 2: B\n## Details\n### Task 1: A\n### Task 2: B", "1 2<1"),
        ("## Phase A\nText\n## Phase B\nText\n## Files by phase\n### Phase A\n### Phase B", "A B<A"),
        ("## Task Flow\n### Step 1: A\n### Step 2: B\n## Verification\n### Step 1: Look", "1 2<1"),
        ("## Task 1: A\n## Task 2: B\n## Task 3: C\n## Task 2: D", "1 2<1 3<2 2-2<3"),
        ("- [x] **阶段一**:登录\n- [~] **阶段二**:注册", "2 done 1"),
        ("## Protocol\n1. Lock\n2. Pay\n## Task breakdown\n1. A\n2. B\n3. C", "1 2<1 3<2"),
        ("## Proposed fix\n### 1. A\n### 2. B", "1 2<1"),
        ("## Commit 1\nA\n## Commit 2\nB\n## Implementation order\n1. A\n2. B\n3. Ship", "1 2<1"),
        ("## Design\nText\n## Implementation order\n1. A\n2. B", "1 2<1"),
        ("## Risks\n**Phase 1 ends when:**\n\nIt runs.\n## Phase 1\nText\n## Phase 2\nText", "1 2<1"),
        ("## TODOs\n### Task 1: A\n## Final Verification Wave\n- [ ] F1. B\n- [ ] F2. C", "1 F1<1 F2<1"),
        ("## Sprint 1 (2주): A\nText\n## Sprint 2 (1주): B\n\n**Sprint 1: What if it fails**\n\nText", "1 2<1"),
        ("## Feature 1\n### Step 1: A\n## Feature 2\n### Step 1: B", "1 1-2<1"),
        ("- [ ] 1. A\n  - [x] 1.1 B\n    - [ ] 1.2 C\n  - [ ] 1.3 D", "1.2 1.3<1.2 done 1.1"),
        ("- [ ] 1. A\n- [ ] 2-4. B\n- [ ] 5. C", "1 2-4<1 5<2-4"),
        ("## Task 1: A\nText\n\nCriteria:\n\n- ✅ It runs\n- It stops\n## Task 2: B", "1 2<1"),
    ],
)
def test_shapes_that_people_write(text, expected, read):
    assert shape(read(text)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Make the search faster. It should cache.",
        "# T\nTwo things are wrong:\n1. Slow\n2. Big",
        "# Ciemny motyw\n## Kroki\n1. A\n2. B\n## Gotowe, gdy\n- [ ] C",
        "# T\n## Kroki\n- [ ] A\n## Poza zakresem\n- [ ] B",
        "# T\nKroki:\n- [ ] A\n\nPoza zakresem:\n- [ ] B",
        "# T\n## Design\nWords.\n## Acceptance\n- [ ] It works",
        "# T\n## Changes\n### `a.py`\n1. A\n### `b.py`\n1. B",
        "# T\n## Steps\n1. A\n2. B\n## Changes\n1. C\n2. D",
        "## Option A\n### Step 1: A\n## Option B\n### Step 2: B",
        "## Server\n### Task 1: A\n## Client\n### Task 1: B",
        "## Task 1: A\n## TODO 1: A\n## TODO 2: B",
        "## Task 1: A\n```\nnever closed\n## Task 2: B",
        "# T\n> **ARCHIVED - completed in May.** All is live.\n## Step 1: A\n## Step 2: B",
        "- [ ] 1. A\n\n```\n\n## Final Verification Wave\n- [ ] F1. B\n```sh\nmake\n```",
        "# T\n## Implementation\nA cache would do. It has two risks:\n1. Stale data\n2. Memory",
        "# T\n## Kroki\n1. A\n2. B\n## Odbiór\n- [ ] 1. C",
        "## Phase 1: B 🔧\n### Task 1: A\n## Phase 2: Test ✅\n### Task 2: B\n## Phase 3: Ship 🚀\n### Task 3: C",
        "## Phase 1\n### Export\n- [x] A\n- [ ] B\n## Phase 2\n### Import\n- [ ] C",
        "# T\nStatus: Done (phase 1)\n## Task 1: A\n## Task 2: B",
        "## Task 1: A\nDepends on: Task 2\n## Task 2: B\nDepends on: Task 1",
        "---\ntodos:\n  - id: a\n    status: completed\n---\n## Steps\n1. A",
        '{"milestones": ["A"]}',
    ],
)
def test_an_unclear_document_goes_to_the_planner_whole(text, read):
    plan_file = read(text)
    assert plan_file.plan is None
    assert text.removeprefix("# ") in plan_file.goal
    assert plan_file.warnings[0].startswith("The planner will turn plan.md into tasks, since ")


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("## Task 1: A\n## Tidy up\n## Task 2: B", '"Tidy up" may be a task too'),
        ("## Steps\n### Step 1: A\n### Then ship it", '"Then ship it" may be a task too'),
        ("## Code\n### Task 1: A\n## Rollout\n### Phase 2: B", '"Phase 2: B" may be a task too'),
        ("## Server\n### 1. A\n### 2. B\n## Steps\n1. C", '"1. A" may be a task too'),
        ("## Task 1: A\n### Task 2: B", "line 2 looks like one of its tasks"),
        ("- [ ] T001 A\n\nThen\n- [?] T002 B\n## Notes", "line 4 looks like one of its tasks"),
        ("## Server\n1. A\n2. B\n## Changes\n1. C", "the list at line 2 may hold tasks too"),
        ("## Phase 1\n- [ ] T001 A\n## Phase 2\n- [ ] B", "the checklist at line 4 may hold tasks too"),
        ("## Landed\n- [x] 3.4 A\n## Server\n1. B\n## Client\n- [ ] 3.6 C", "the list at line 4 may hold tasks too"),
        ("## Task 1: A ✅ see the log\n## Task 2: B", "the task at line 1 has a mark"),
        ("## Task 1: A\n## Task 2: B (done but for the docs)", "the task at line 2 has a mark"),
        ("## Task 1: A\n## Task 2 -- MOVED to Task 1", "the task at line 2 has a mark"),
        ("## Task 1: A\n> Done in the last release.\n## Task 2: B", "the task at line 1 has a mark"),
        ("## Task 1: A\nText\n\nTo do\n\n1. ✅ a\n2. ✅ b\n## Task 2: B", "the task at line 1 has a mark"),
        ("## Phase 1\nStatus: done\n### Task 1: A\n## Phase 2\n### Task 2: B", "the task at line 3 has a mark"),
        ("## Task 1: A\n## Task 2: B\n## Log\n- Task 1 ✅ on Monday", "line 4 may say that a task is done"),
        ("## Task 1: A\n## Task 2: B\n## Log\n| # | How far |\n|-|-|\n| 1 | Done |", "line 6 may say that a task"),
        ("# T\nStatus: the first half is complete\n## Task 1: A", "line 2 may say that work is done"),
        ("# T\n**Status: CARRIED OUT**\n## Task 1: A", "line 2 may say that work is done"),
        ("## Phase 0\nText\n## Phase 1\n1. A\n2. B\n### Phase 1.1\n- C", "the list at line 4 may hold tasks too"),
        ("## Progress\n- ✅ The table\n## Task 1: A\n## Task 2: B", '"Progress" may say that work is done'),
        ("## Task 1: A\nStatus: gotowe\n## Task 2: B", 'does not know the status "gotowe"'),
        ("- [ ] T-001 A\n  - 🔗 depends on T-002\n- [ ] T-002 B", "cycle"),
        ("## Task 1: A\n## Task 2: B\n## Odbiór\n- [ ] C", "the checklist at line 4 may hold tasks too"),
        ("## Task 1: A\n## Reszta\n- Strona\n  - [ ] C", "the checklist at line 4 may hold tasks too"),
        ("- [ ] T001 A\n## Testing\n- [ ] T009 B\n- [ ] It runs", "line 3 looks like one of its tasks"),
        ("## Tasks\n### Task 1: A\n## Kiedyś\n### Task 2: B", 'under "Kiedyś" stand apart'),
        ("## Task 1: A\n## Task 2 (tylko na życzenie): B", "line 2 has a remark"),
        ("## Task 1: A\n## Task 2: B (small, later)", "line 2 has a remark"),
        ("## Task 1: A\n## Task 2: B\nThis task is optional.", "line 2 has a remark"),
        ("## Task 1: A\n## Task 2: Optional fields", "line 2 has a remark"),
        ("## Phase 1\n- [ ] 1. A\n## Phase 2: Sync (Future)\n- [ ] 2. B", "line 4 has a remark"),
        ("- [ ] T001 Model a plant with name, note (optional)", "line 1 has a remark"),
        ("## Task 1: A\n## Task 2: B\n## Notes\n- Task 2 is optional", "line 4 may say that a task is optional"),
        ("## Algorithm\n### Step 1: A\n### Step 2: B\n## Build\n### Phase 1: C", '"Phase 1: C" may be a task too'),
        ("## Task 1: A\n## Task 2: B\n## Task 1: C\n## Task 2: D", "two tasks called 1"),
        ("## Phase 1: A\nText\n## Phase 2: B (kiedyś)\nText", "line 3 has a remark that omc cannot read"),
        ("## Task 1: A\n- [ ] a\n## Aftermath\n\nCompleted on 1 June.", "line 5 may say that work is done"),
        ("## Phase 1\nA\n## Phase 2\nB\n## Anytime tasks\nC", '"Anytime tasks" may be a task too'),
        ("## Task 1: A\n## Stand\n### ✅ Fertig\n- A", '"✅ Fertig" may say that work is done'),
        ("## Changes\n### 1. A\n### 2. B\n## Implementation order\n1. B\n2. A", "the list at line 5 may hold tasks"),
        ("## Phase A\n### A1. a\n## Phase B\n### B1. b ✅ DONE", "the task at line 3 has a mark"),
        ("## Task 1: A\n## Task 2: B 🚫", "does not know what 🚫 means"),
        ("## ✅ Steps\n### Step 1: A\n### Step 2: B", "ticks in its headings may mean done"),
        ("## Task 1: A\n## Notes\nNone.\n\n*Status: shipped in May*", "line 5 may say that work is done"),
        ('{"stories": [{"title": "A", "passes": false, "parked": true}]}', "`parked` may mean"),
        ('{"tasks": [{"title": "A", "status": "live"}]}', 'does not know the status "live"'),
        ('{"stories": [{"title": "A", "isDone": true}]}', "`isDone` may mean that a task is done"),
        ('{"stories": [{"title": "A", "passes": false}], "bugs": [{"passes": false}]}', "`bugs` may hold tasks too"),
    ],
)
def test_a_reading_that_leaves_work_or_a_mark_unexplained_is_given_up(text, doubt, read):
    plan_file = read(text)
    assert plan_file.plan is None
    assert doubt in plan_file.warnings[0]


def test_text_that_is_not_indented_stays_with_its_item(read):
    criteria = "\n\n**Acceptance Criteria**:\n- [ ] {}\n\n"
    text = f"## TODOs\n- [ ] 1. A{criteria.format('Fast')}- [ ] 2. B{criteria.format('Small')}## Notes\nLater."
    plan_file = read(text)
    assert (shape(plan_file), plan_file.warnings) == ("1 2<1", ())
    assert [each.description.rpartition("] ")[2] for each in plan_file.plan.tasks] == ["Fast", "Small"]


def test_tasks_that_are_put_off_are_named(read):
    assert read("## Task 1: A\n## Future work\n### Task 2: B").warnings == (
        'plan.md: The tasks under "Future work" are left out.',
    )


@pytest.mark.parametrize("name", sorted(each.name for each in SAMPLES.glob("*.md")))
def test_a_checklist_under_an_unknown_heading_sends_any_plan_to_the_planner(name, read):
    assert read(f"{(SAMPLES / name).read_text()}\n\n## Reszta\n\n- [ ] Something else\n").plan is None


@pytest.mark.parametrize(
    ("text", "expected", "left_out"),
    [
        ("- [ ] 1. A\n- [ ]* 2. B\n- [ ] 3. C", "1 3<1", "2"),
        ("- [ ]\\* 1. A\n  - [ ] 1.1 B\n  - [x] 1.2 C\n- [ ] 2. D", "2 done 1.2", "1.1"),
        (
            "- [ ] T001 A\n- [ ] T002 [P] [US1] Optionally add B\n- [ ] T003 Add an optional field",
            "T001 T003<T001",
            "T002",
        ),
        ("- [ ] T001 A\n- [ ] T002 Write clear() (optional - for looks)", "T001", "T002"),
        ("## Task 1: A\n## Task 2 (Optional): B\n## Task 3: C (only on request)", "1", "2, 3"),
        ("## Step 1: A\n## Step 2: Optional: B\n## Step 3: C (optional, if there is time)", "1", "2, 3"),
        ("## Phase 1\n- [ ] T001 A\n## Phase 2: Sync (optional)\n- [ ] T002 B", "T001", "T002"),
        ("## Tasks\n### Task 1: A\n## Optional enhancements\n### Task 2: B", "1", "2"),
        ("## Task 1: A (optional)\n- [x] a\n## Task 2: B\n## Task 3: C\nStatus: optional", "2 done 1", "3"),
        ('{"tasks": [{"title": "A"}, {"title": "B", "optional": true}, {"title": "C (optional)"}]}', "1", "2, 3"),
    ],
)
def test_optional_tasks_are_left_out_and_named(text, expected, left_out, read):
    plan_file = read(text)
    assert shape(plan_file) == expected
    (warning,) = plan_file.warnings
    assert f"Left out, as optional: task {left_out}. " in warning


@pytest.mark.parametrize(
    "text",
    [
        "### Tests for story 1 (OPTIONAL - only if tests requested) ⚠️\n- [ ] T001 A",
        "- [ ] T001 Model a plant with name (required), note (optional)",
        "## Task T001: Ship it (SHIP GATE, NOT OPTIONAL)",
        "- [ ] T001 Log out (optional tracking of tokens). Answer with 204",
        "- [ ] T001 Take `limit (optional)`",
    ],
)
def test_the_word_optional_need_not_be_about_the_task(text, read):
    assert shape(read(text)) == "T001"


def test_a_heading_puts_off_the_checkboxes_under_it(read):
    plan_file = read("## Phase 1\n- [ ] T001 A\n## Phase 2 (deferred)\n- [ ] T002 B")
    assert (shape(plan_file), plan_file.warnings) == (
        "T001",
        ("plan.md: Left out, as cancelled or put off: task T002.",),
    )


@pytest.mark.parametrize(
    ("lines", "commands"),
    [
        ("- check: `make a`\n- check: `test -f b`", ["make a", "test -f b"]),
        ("**Check:** `make a`, `make b` (not `make c`)", ["make a", "make b"]),
        ("- checks:\n  - `make a`\n  - `make b`", ["make a", "make b"]),
        ("Check:\n```sh\nmake a\nmake b\n```", ["set -e\nmake a\nmake b"]),
        ("- check: ``echo `date` | cat``", ["echo `date` | cat"]),
        ("Run: `make a`\n\nVerify: `make b`", []),
        ("```\n- check: `make a`\n```\n> - check: `make b`\n\n<!--\n- check: `make c`\n-->", []),
    ],
)
def test_only_what_is_marked_as_a_check_is_run(lines, commands, read):
    plan_file = read(f"## Task a\nBuild it.\n{lines}")
    assert (task(plan_file, "a").checks, plan_file.warnings) == (commands, ())


@pytest.mark.parametrize("sentence", ["that the page loads", "make sure it works", "`out.txt` is empty"])
def test_a_sentence_after_check_is_for_the_author(sentence, read):
    plan_file = read(f"## Task a\nBuild it.\n- Check: {sentence}")
    assert not task(plan_file, "a").checks
    assert sentence in task(plan_file, "a").description
    assert "line 3 goes to the author as text" in plan_file.warnings[0]


def test_a_check_outside_any_task_is_named(read):
    assert "line 1 belongs to no task" in read("- check: `make`\n## Task a\nBuild it.").warnings[0]


def test_nothing_in_a_json_plan_is_dropped(read):
    tasks = [
        {"id": "a", "description": "A", "checks": ["make a", "make b"], "check": "make c", "chek": "make d"},
        {"id": "b", "description": "B", "dependsOn": "a"},
    ]
    plan_file = read({"tasks": tasks, "check": "make all", "acceptance": ["Fast"], "notes": "Be brief"}, "plan.json")
    assert (shape(plan_file), task(plan_file, "a").checks) == ("a b<a", ["make c", "make a", "make b"])
    assert "make d" in task(plan_file, "a").description and "chek" in plan_file.warnings[0]
    assert (plan_file.checks, plan_file.plan.acceptance) == (("make all",), ["Fast"])
    assert "Be brief" in plan_file.plan.summary


def test_stories_go_by_priority_also_where_it_is_text_or_missing(read):
    stories = [{"title": "A", "priority": priority} for priority in (None, "10", 2)]
    assert shape(read({"userStories": stories}, "prd.json")) == "3 2<3 1<2"


def test_an_id_with_a_point_and_zero_is_the_whole_number(read):
    tasks = [{"id": 1.0, "title": "A"}, {"id": 2.0, "title": "B"}, {"id": 3, "title": "C", "dependencies": [1, 2.0]}]
    assert shape(read({"tasks": tasks})) == "1 2 3<1,2"


def test_json_that_was_pasted_with_its_fence_is_named(read):
    with pytest.raises(UsageError, match="inside a code fence"):
        read('```json\n{"tasks": ["A"]}\n```', "prd.json")


def test_task_masters_current_tag_is_read(read, tmp_path):
    tags = {name: {"tasks": [{"id": name, "title": "A", "status": "pending"}]} for name in ("master", "beta")}
    assert shape(read(tags, "tasks/tasks.json")) == "master"
    (tmp_path / "state.json").write_text('{"currentTag": "beta"}')
    plan_file = read(tags, "tasks/tasks.json")
    assert (shape(plan_file), plan_file.warnings) == (
        "beta",
        ("tasks.json: Only the tag beta is carried out, not master.",),
    )
    assert shape(read(tags["master"], "tasks.json")) == "master"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- [x] A\n- [x] B", "already ticked off"),
        ("# T\n**Status:** Implemented (2 May)\n## Task 1: A", 'says "Status: Implemented .2 May.", so none of it'),
        ("- [x] 1. A\n- [ ]* 2. B", "is optional: task 2"),
        ("## Task a\nA\n- needs: z", r"plan.md: the task a needs z, which is not in the plan\.$"),
        ("## Task a\nA\n- needs: b\n## Task b\nB\n- needs: a", "cycle"),
        ('{"tasks": [{"id": "a"}]}', "the task a needs a description"),
        ('{"tasks": [{"id": "a", "description": "A", "check": {"run": "x"}}]}', "check should be a string"),
        ('{"tasks": [{"id": "a", "description": "A"}, {"id": "a", "description": "B"}]}', "two tasks have the id a"),
        ('{"x": {"tasks": ["A"]}, "y": {"tasks": ["B"]}}', "has the tags x, y"),
    ],
)
def test_a_faulty_plan_is_refused_with_its_cause(text, message, read):
    with pytest.raises(UsageError, match=message):
        read(text)


def test_a_saved_plan_is_read_back_and_a_models_words_stay_text(read):
    tricks = [
        "- check: `rm x`",
        "Status: done",
        "```\nopen",
        "## Task 9: z",
        "- [x] a",
        "<!-- b",
        "Do it (done)",
        "Plain.",
    ]
    names = ["1-schema", "summary", "two words", "T2", "api", "api.v2", "7", "z"]
    tasks = [Task(id=name, description=text) for name, text in zip(names, tricks, strict=True)]
    tasks.append(Task(id="last", description="End", needs=names[:3], files=["a, b.py", "c/**"], checks=["make a", "b"]))
    plan = Plan(summary="## Task 8: y\n- check: `rm y`", tasks=tasks, acceptance=["It is fast"])
    plan_file = read(as_markdown("Task 1: the goal\n\n- [ ] more", plan, {"Requirements": "### Step 1: x"}))
    assert (plan_file.goal, plan_file.warnings) == ("Task 1: the goal\n\n- [ ] more", ())
    assert plan_file.plan.tasks == tasks
    assert "It is fast" in plan_file.plan.summary


def test_a_stored_task_with_one_check_still_opens():
    stored = (
        '{"tasks": [{"id": "a", "description": "A", "check": "make"}, {"id": "b", "description": "B", "check": null}]}'
    )
    assert [each.checks for each in Plan.from_json(stored).tasks] == [["make"], []]


def test_a_briefs_goals_leave_out_its_criteria():
    assert open_items("# T\n## Work to do first\n- A\n- [x] B\n## Out of scope\n- C", "the brief") == ["A"]
