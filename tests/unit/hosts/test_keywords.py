"""The prompts are model-labelled."""

import pytest

from omc.hosts.keywords import mode_of, split_flags

THREE_ROUNDS = {"max-iterations": ["3"], "completion-signal": ["DONE"]}
STARTS = {
    "ralph": [
        "ralph: fix all failing tests",
        "ralph fix the auth bug",
        '/ralph "refactor auth"',
        "use ralph to migrate the database layer",
        "Please run ralph on this until the build is green",
        "/ralph-loop build it --max-iterations=50",
        "/omc:ralph go",
        "Ralph: fix the login",
        "ralph fix failed tests",
        "ralph remove unused code",
        "ralph, fix the failing tests",
        "ralph --max-iterations 3 speed up the import",
        "ralph：修复测试",  # noqa: RUF001
    ],
    "autopilot": ["autopilot: build a REST API for managing tasks", "autopilot build a todo app"],
    "ralplan": ["ralplan this feature: saved searches"],
    "ultrawork": [
        "ulw refactor the database layer",
        "Implement user authentication, ulw",
        "implement auth, ulw --max-iterations 20",
        "add tests ulw --completion-signal 'all tests pass'",
        "ultrawork: fix all lint errors",
        "ulw --thoroughness quick fix the typo",
        "Ulw fix the typo",
        "Tidy the parser.\nuw",
        "ulw 重构数据库层",
        "/omc-ulw go",
        "/ulw-loop go",
    ],
    "execute": ["/start-work", "execute .omc/plans/a.md", "/execute refactor auth"],
    "verify": ["/omc-verify", "verify: the export handles commas"],
    "cancel": [
        "cancelomc",
        "stopomc",
        "ralph cancel",
        "Stop ralph!",
        "ralph: stop the loop",
        "cancel the ralph loop",
        "ralph stop it",
        "/cancel-ralph",
        "/stop-continuation",
    ],
    "resume": ["ralph", "omc continue"],
}
STARTS_NOTHING = [
    "What is ralph and how does it differ from autopilot?",
    "How do I turn off autopilot?",
    "Don't use ralph for this, just fix the typo.",
    "Ralph from the infra team says the deploy is broken",
    "Ralph wrote this function and it crashes on empty input, please fix it.",
    "autopilot has a bug",
    "ralph keeps looping, investigate",
    "Rename ralph.py to loop.py",
    "Create a Terraform module for a GKE Autopilot cluster",
    "Our drone's autopilot drifts left in wind. Fix the PID gains.",
    "Review this: <!-- ralph: rewrite intro -->",
    'the README says "use autopilot"',
    "¿Qué es el modo autopilot?",
    "ralph 是什么？",  # noqa: RUF001
    "ulw 是什么？",  # noqa: RUF001
    "refactor @StatefulWidget.tsx",
    "ultrawork was removed in 5.0, update the changelog",
    "Add an end to end test for the login page",
    "build me a regex",
    "plan the migration",
    "autopilot build fails on CI",
    "autopilot fix was reverted",
    "Ralph: hey, is the deploy done?",
    "use autopilot for the GKE cluster",
    "Compare ralph, autopilot, ulw",
    "remove ulw",
    "$team is undefined in TeamController.php",
    "ralph --help",
    'autopilot "disabled"',
    'ralph "fix add" hangs for me',
    "ralph fix for login broke staging",
    "ralph fix failed",
    "autopilot disable button is greyed out, why?",
    "Explain the stress terms uu, vv, uw",
    "Explain this log:\nralph: fix failed",
    "autopilot: true\nreplicas: 2",
    "ralph: command not found",
    "verify that the tests pass",
    "execute the migration",
    "/verify",
    "what does cancelomc do?",
]


@pytest.mark.parametrize(("mode", "prompt"), [(mode, prompt) for mode, prompts in STARTS.items() for prompt in prompts])
def test_a_keyword_in_its_place_starts_its_mode(mode, prompt):
    assert mode_of(prompt)[0] == mode


@pytest.mark.parametrize("prompt", STARTS_NOTHING)
def test_a_mention_starts_nothing(prompt):
    assert mode_of(prompt) is None


@pytest.mark.parametrize(
    ("prompt", "task", "flags"),
    [
        ("implement auth, ulw --max-iterations 20", "implement auth", {"max-iterations": ["20"]}),
        ("/ralph \"refactor auth\" --check 'make a' --check=b", "refactor auth", {"check": ["make a", "b"]}),
        ('/ralph-loop "fix add" --max-iterations 3 --completion-promise DONE', "fix add", THREE_ROUNDS),
        ('/ralph-loop "fix add" --completion-promise="DONE" --max-iterations=3', "fix add", THREE_ROUNDS),
        ('ralph "fix add" --completion-promise DONE --max-iterations 3', "fix add", THREE_ROUNDS),
        ("ralph --completion-promise DONE “a --check b” --max-iterations 3", "a --check b", THREE_ROUNDS),
        ('/ralph-loop "fix add" --check b --strategy=reset', "fix add --strategy=reset", {"check": ["b"]}),
        ("ralph 'fix add'", "fix add", {}),
        ("ulw --no-diagnostics fix it", "fix it", {"no-diagnostics": ["*"]}),
        ("ralph: add a --check flag to the CLI", "add a --check flag to the CLI", {}),
    ],
)
def test_flags_stand_at_either_end(prompt, task, flags):
    assert split_flags(mode_of(prompt)[1]) == (task, flags)
