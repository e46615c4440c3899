"""The plugin inside the real Claude Code."""

import json
import subprocess
from pathlib import Path

import pytest
from corpus import PROJECTS, PY_FIXED, UNITTEST_FILE, UNITTEST_TESTS
from real_claude import answer, bash, converse, create, rewrite, tool, tool_results
from support import CALC, FIXED, REPOSITORY

from omc.testing import Call, Refuse, Say

pytestmark = pytest.mark.agent

PEERS_BYTES = 18_200
SKIPPING = UNITTEST_TESTS.replace("    def test_add", "    @unittest.skip('later')\n    def test_add")
RALPH = "ralph: fix add --check 'sh check.sh'"


def told(events):
    return " ".join(event.get("output", "") for event in events if event.get("subtype") == "hook_response")


def size(request):
    return len(json.dumps(request.body, ensure_ascii=False, separators=(",", ":")).encode())


@pytest.mark.slow
@pytest.mark.smoke
def test_a_false_claim_and_a_skipped_test_are_sent_back_until_the_bug_is_fixed(world, claude, host):
    world.commit(PROJECTS["unittest"])
    claude.moves[""] = [
        Say("All tests pass."),
        *rewrite(UNITTEST_FILE, SKIPPING),
        Say("Green now."),
        create(UNITTEST_FILE, UNITTEST_TESTS),
        *rewrite("calc.py", PY_FIXED),
    ]
    events = converse(world, "ralph: fix the failing tests")
    run = host.run
    assert (run["status"], run["iterations"], run["changed_files"]) == ("verified", 3, ["calc.py"]), run["reason"]
    assert "-1 != 5" in claude.requests[""][1].text
    assert "newly skipped" in claude.requests[""][-1].text
    assert "cancelomc" in told(events) and "ralph verified" in told(events)
    assert "Green now" not in claude.requests["code-reviewer"][0].text
    assert (world.git("status", "--porcelain", "-uno"), world.git("branch")) == ("M calc.py", "* main")


@pytest.mark.slow
def test_a_model_that_only_claims_success_stalls(world, claude, host):
    world.commit()
    events = converse(world, f"/{RALPH.replace(':', '')}")
    assert (host.run["status"], len(claude.requests[""])) == ("failed", 3)
    assert "No progress" in told(events)


@pytest.mark.slow
def test_a_question_and_a_rate_limit_suspend_the_loop_and_it_survives_resuming(world, claude, host):
    world.commit()
    claude.moves[""] = [Say("<blocked>Integers?</blocked>"), Refuse(429, {"retry-after": "3600"})]
    converse(world, RALPH)
    assert host.run["status"] == "blocked"
    converse(world, "Yes, integers.", "--continue")
    converse(world, "/compact", "--continue")
    claude.moves[""] = rewrite("calc.py", FIXED)
    converse(world, "omc continue", "--continue")
    assert (host.run["status"], host.run["iterations"]) == ("verified", 1)
    assert "Yes, integers." in claude.requests["code-reviewer"][0].text


@pytest.mark.slow
def test_a_loop_that_the_model_starts_needs_the_hosts_permission(world, claude, host):
    world.commit()
    start = Call("Skill", {"skill": "omc:ralph", "args": "fix add"})
    claude.moves[""] = [start]
    converse(world, "Keep going until it works")
    assert world.omc("status", "--json").json == []
    world.configure(checks=["sh check.sh"])
    claude.moves[""] = [start, Say("Done."), *rewrite("calc.py", FIXED)]
    converse(world, "Keep going until it works", "--allowedTools=Skill")
    assert (host.run["status"], host.run["iterations"]) == ("verified", 2)


@pytest.mark.slow
def test_open_tasks_keep_ultrawork_going(world, claude, host):
    world.commit()
    claude.moves[""] = [
        tool("TaskCreate", subject="Fix add"),
        tool("TaskCreate", subject="Tidy up", blockedBy=["T-001"]),
        *rewrite("calc.py", FIXED),
        tool("TaskUpdate", id="T-001", status="completed"),
        Say("Enough."),
        tool("TaskUpdate", id="T-002", status="completed"),
    ]
    assert converse(world, "fix add, ulw --check 'sh check.sh'")[-1]["permission_denials"] == []
    assert (host.run["status"], host.run["workflow"], host.run["iterations"]) == ("verified", "ultrawork", 2)
    assert "████░░░░ 1/2\\nT-002 [pending] Tidy up" in claude.requests[""][-1].text


@pytest.mark.slow
def test_a_loop_allows_no_other_tool_and_the_users_own_rules_hold(world, claude, host):
    world.commit()
    rules = {"deny": ["mcp__plugin_omc_omc__TaskGet"], "ask": ["mcp__plugin_omc_omc__TaskUpdate"]}
    claude.moves[""] = [
        tool("TaskCreate", subject="Fix add"),
        tool("TaskGet", id="T-001"),
        tool("TaskUpdate", id="T-001", status="completed"),
        tool("background_cancel", task_id="x"),
        Say("<blocked>Which add?</blocked>"),
    ]
    ended = converse(world, "fix add, ulw", "--settings", json.dumps({"permissions": rules}))[-1]
    denied = {each["tool_name"].rpartition("__")[2] for each in ended["permission_denials"]}
    created, got, *_ = claude.results("")
    assert "T-001" in created and "T-001" not in got
    assert denied - {"TaskGet"} == {"TaskUpdate", "background_cancel"}


@pytest.mark.slow
def test_with_gate_turns_a_subagents_break_through_the_shell_is_sent_back(world, claude, host):
    world.commit(PROJECTS["unittest"] | {"calc.py": PY_FIXED})
    world.configure(gateTurns="checks")
    claude.moves[""] = [bash("cat calc.py"), bash("python3 -c 'print(1)'")]
    assert "omc: " not in told(converse(world, "What does add do?", "--allowedTools=Bash")).replace("omc: agent", "")
    world.write({"mine.py": ""})
    agent = {"subagent_type": "omc:executor", "description": "Go", "prompt": "Go", "run_in_background": False}
    claude.moves = {
        "": [Call("Agent", agent), Say("All tests pass."), *rewrite("calc.py", f"# Sums\n{PY_FIXED}")],
        "executor": [bash("echo 'def add(a, b): return 0' > calc.py")],
    }
    events = converse(world, "Tidy add up", "--continue", "--allowedTools=Bash")
    (run,) = world.omc("status", "--json").json
    assert (run["status"], run["iterations"], run["changed_files"]) == ("unverified", 3, ["calc.py"])
    assert "0 != 5" in claude.requests[""][-1].text and "no test shows the change" in told(events)
    assert not claude.requests["code-reviewer"]


@pytest.mark.slow
def test_only_the_user_waives_a_disputed_finding(world, claude, host):
    world.commit()
    revise = answer(verdict="revise", findings=[{"path": "calc.py", "summary": "Floats round"}])
    claude.moves = {
        "": [
            *rewrite("calc.py", FIXED),
            Say("Done."),
            bash("omc reply --waive 1 mine"),
            Say('<dispute finding="1">No floats</dispute>'),
        ],
        "code-reviewer": [lambda request: Say("Done.") if tool_results(request) else revise] * 4,
    }
    assert "The author says: No floats" in told(converse(world, RALPH, "--allowedTools=Bash"))
    assert "Only the user can waive" in claude.results("")[-1]
    assert "ralph verified" in told(converse(world, "omc reply --waive 1 we don't use floats", "--continue"))
    assert [finding["waiver"] for finding in host.run["findings"]] == ["we don't use floats"]


@pytest.mark.slow
def test_autopilot_plans_with_its_own_agents_and_hands_the_steps_to_the_host(world, claude, host):
    files = PROJECTS["unittest"] | {"calc.py": PY_FIXED}
    claude.moves = {
        "planner": [answer(tasks=[{"id": "calc", "description": "Write the calculator"}])],
        "": [Say("Waiting."), *(create(name, text) for name, text in files.items())],
    }
    converse(world, "autopilot build a calculator")
    assert (host.run["status"], host.run["iterations"]) == ("verified", 1), host.run["reason"]
    assert "Your step: calc" in claude.requests[""][1].text


@pytest.mark.slow
def test_cancelling_calls_no_model(world, claude, host):
    world.commit()
    claude.moves[""] = [Say("<blocked>Integers?</blocked>")]
    converse(world, RALPH)
    converse(world, "cancelomc", "--continue")
    assert (host.run["status"], len(claude.requests[""])) == ("cancelled", 1)


def test_roles_have_their_models_and_cannot_pass_their_limits(world, claude, host):
    world.commit()
    world.configure(agents={"executor": {"permission": {"bash": {"rm": "deny", "touch": "allow"}}}})

    def hand_to(role):
        return Call(
            "Agent", {"subagent_type": f"omc:{role}", "description": "Go", "prompt": "Go", "run_in_background": False}
        )

    claude.moves = {
        "": [hand_to("explore"), hand_to("executor")],
        "explore": [create("by-explore", "")],
        "executor": [bash("true && env A=1 /bin/rm calc.py"), bash("touch by-executor")],
    }
    converse(world, "Go", "--allowedTools=Bash")
    explore = claude.requests["explore"][0]
    assert "haiku" in explore.model and not {"Write", "Bash", "Edit", "Agent"} & set(explore.tools)
    assert sorted(file.name for file in world.root.glob("[!.]*")) == ["by-executor", "calc.py", "check.sh"]


@pytest.mark.slow
def test_a_roles_rules_hold_for_a_headless_worker_too(world, claude, host):
    world.commit()
    world.configure(agents={"executor": {"permission": {"bash": {"*": "deny", "touch": "allow"}}}})
    claude.moves["executor"] = [bash("rm check.sh"), bash("touch made")]
    run = world.run("--check", "test -f made", task="ralph: make it")
    assert (run["status"], run["changed_files"]) == ("verified", ["made"])
    assert len(world.omc("status", "--json").json) == 1
    assert "omc:explore" not in claude.requests["executor"][0].text


def test_the_helpers_speak_once(world, claude, host):
    world.commit(
        CALC
        | {"CLAUDE.md": "Ours.", "api/AGENTS.md": "API RULES", "api/a.py": "# Set total\ntotal = 0\n", "api/b.py": ""}
    )
    claude.moves[""] = [
        *rewrite(
            "api/a.py",
            "# Set total\ntotal = 0\n# Increment the counter\ncounter += 1\n# Cents, since floats round\ncents = 0\n",
        ),
        Call("Read", {"file_path": "api/b.py"}),
        bash("grep nothing calc.py"),
        *[bash("echo >> tries; sh check.sh")] * 5,
    ]
    converse(world, "Go", "--allowedTools=Bash")
    text = claude.requests[""][-1].text
    assert (
        text.count("API RULES") == text.count("say why:\\n# Increment the counter") == text.count("has now failed") == 1
    )
    assert text.count("# Set total") == 2  # as it was read, and as it was written
    assert world.read("tries") == "\n" * 3


def test_the_plugin_is_valid_and_keeps_to_its_byte_budget(world, claude):
    world.commit()
    converse(world, "fix add")
    world.omc("setup", "--host", "claude")
    converse(world, "fix add")
    converse(world, "fix add, ulw --max-iterations 1")
    bare, with_plugin, with_mode = map(size, claude.requests[""][:3])
    print(with_plugin - bare, with_mode - with_plugin)
    assert with_plugin - bare <= PEERS_BYTES / 3
    assert with_mode - with_plugin < 3000
    checkout = REPOSITORY
    for folder in (Path.home() / ".claude/skills/oh-my-crew", checkout, checkout / "bootstrap"):
        validation = subprocess.run(
            ["claude", "plugin", "validate", "--strict", folder], capture_output=True, text=True
        )
        assert validation.returncode == 0, validation.stdout


@pytest.mark.slow
def test_setup_takes_the_place_of_the_bootstrap_plugin_and_a_style_applies(world, claude):
    for command in (["marketplace", "add", REPOSITORY], ["install", "omc@oh-my-crew"]):
        subprocess.run(["claude", "plugin", *command], check=True, capture_output=True)
    world.omc("setup", "--host", "claude")
    world.omc("style", "set", "concise-coder")
    converse(world, "Hello")
    assert "omc:explore" in claude.requests[""][0].text
    assert "Answer with the code or the command." in claude.requests[""][0].text


def test_with_the_interpreter_gone_nothing_is_blocked_and_doctor_names_the_cure(world, claude, host):
    for name in ("hooks/hooks.json", ".mcp.json"):
        file = host.plugin / name
        file.write_text(file.read_text().replace("/bin/python", "/gone/python"))
    claude.moves[""] = [create("made", "")]
    converse(world, "Hello")
    assert (world.root / "made").exists()
    doctor = world.omc("doctor")
    assert doctor.code == 1
    assert "which is gone. Run `omc setup`" in doctor.out
    assert world.omc("doctor", "--fix", "--json")["ok"]
