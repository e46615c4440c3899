"""The index of transcripts, and the account of usage."""

import json
import os
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest
from real_claude import bash, converse, create, rewrite, tool, tool_results
from support import CHECK, FIXED, need, write

from omc.core.errors import UsageError
from omc.knowledge.history import conversations, usage
from omc.knowledge.memory.store import Memory
from omc.models.spending import Spend, Tokens, list_price, record
from omc.testing import Call, Say
from omc.testing.wires import anthropic as scripted

KEY = "sk-ant-api03-" + "Z9" * 20
SONNET = "claude-sonnet-4-5"
COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
SUBAGENT = Call(
    "Agent", {"description": "Look", "prompt": "Look", "subagent_type": "Explore", "run_in_background": False}
)


@pytest.fixture
def log(world):
    """Appends to a transcript, in Claude Code's form."""
    world.commit()

    def append(name, *entries):
        file = Path.home() / ".claude/projects/p" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        common = {"timestamp": datetime.now(UTC).isoformat(), "cwd": str(world.root)}
        with file.open("a") as stream:
            stream.writelines(each if isinstance(each, str) else json.dumps(common | each) + "\n" for each in entries)
        return file

    return append


def user(content, **fields):
    return {"type": "user", "message": {"content": content}, **fields}


def reply(name, text="Done.", model=SONNET, **counts):
    counts = {"input_tokens": 10, "output_tokens": 5} | counts
    return {"type": "assistant", "message": {"id": name, "model": model, "content": text, "usage": counts}}


def test_a_message_counts_once_at_its_last_value_and_is_priced_by_its_size(log):
    long = {"cache_read_input_tokens": 250_000, "cache_creation_input_tokens": 900}
    log("one.jsonl", user("Go"), reply("a", output_tokens=1), "not json\n", {"type": "user"})
    assert usage.report()["totals"]["output_tokens"] == 1
    log("one.jsonl", reply("a", output_tokens=70) | {"requestId": "r"}, reply("x", model="<synthetic>"))
    log("fork.jsonl", reply("a", output_tokens=70))
    log("one/subagents/agent-1.jsonl", reply("b", **long, cache_creation={"ephemeral_1h_input_tokens": 600}))
    totals = usage.report()["totals"]
    assert [totals[name] for name in ("requests", *COUNTS)] == [2, 20, 75, 250_000, 900]
    prices = [list_price(SONNET, tokens) for tokens in (Tokens(10, 70), Tokens(10, 5, 250_000, 900, 600))]
    assert totals["cost_usd"] == pytest.approx(sum(prices), abs=1e-6)
    assert prices[1] > list_price(SONNET, Tokens(10, 5, 250_000, 900))


def test_the_gateways_record_wins_and_an_unknown_price_is_no_zero(log):
    side = {
        "type": "attachment",
        "uuid": "u",
        "attachment": {"type": "model_call", "came": {"usage": {"input_tokens": 9}}},
    }
    log("one.jsonl", user("Go"), reply("a"), reply("b", model="unheard-of"))
    log("one/subagents/model-calls/calls.jsonl.record", side)
    record(Spend("a", "gateway", "local", "m1", Tokens(10, 5), 0.5))
    record(Spend("compaction", "gateway", "local", "m1", Tokens(9, 0), 0.25))
    record(Spend("t", "codex", "openai", "gpt", Tokens(100, 1), 1.0, "/other", "c", "run1", "executor"))
    found = usage.report()
    assert [(row["model"], row["input_tokens"], row["cost_usd"]) for row in found["by_model"]] == [
        ("gpt", 100, 1.0),
        ("m1", 19, 0.75),
        ("unheard-of", 10, None),
    ]
    assert (found["totals"]["cost_usd"], found["unpriced_models"]) == (1.75, ["unheard-of"])
    assert [(row["run"], row["requests"]) for row in found["by_run"]] == [("run1", 1)]
    assert usage.report(Path("/other"))["totals"]["requests"] == 1


def test_the_index_follows_the_files_and_holds_no_secret(world, log):
    whole = json.dumps(user("The walrus") | {"timestamp": "2026-01-01T00:00:00Z"}) + "\n"
    file = log("one.jsonl", user(f"修复缓存层 with {KEY}"), whole[:30])
    assert [hit["text"] for hit in conversations.search("缓存", world.root)] == ["修复缓存层 with [redacted]"]
    assert not conversations.search('walrus c++ "a OR')
    log("one.jsonl", whole[30:])
    assert [hit["id"] for hit in conversations.search("walruses")] == ["one"]
    assert not conversations.search("walrus", Path("/other"))
    file.unlink()
    log("one.jsonl", user("The otter " * 200))
    assert not conversations.search("walrus") and conversations.read("o")["total"] == 1
    assert not any(KEY.encode() in file.read_bytes() for file in world.state.rglob("*") if file.is_file())


def test_an_empty_answer_says_why(world, log):
    assert "--all" in world.omc("session", "friction", "report").out
    log("one.jsonl", user("Go"), reply("a"))
    log("one/subagents/agent-7.jsonl", reply("b", "Found it."))
    assert "Found it." in world.omc("session", "show", "one", "--agent", "7").out
    assert "no subagent 8" in world.omc("session", "show", "one", "--agent", "8").err
    assert "without --until" in world.omc("usage", "--until", "2020-01-01").out
    assert "No request belongs to a run" in world.omc("usage", "--by", "run").out
    assert "no price for nonesuch" in world.omc("usage", "--top-model", "nonesuch").err


def test_a_conversation_is_renamed_removed_and_restored(log):
    file, agent = log("one.jsonl", user("Go"), reply("a")), log("one/subagents/agent-1.jsonl", reply("b"))
    before = file.read_bytes()
    assert conversations.rename("one", "Mine")["title"] == "Mine"
    with pytest.raises(UsageError, match="in the last minute"):
        conversations.remove("one")
    os.utime(file, (1, 1))
    batch = conversations.remove("one")
    assert not (conversations.listing() or conversations.search("go") or agent.exists())
    assert usage.report()["totals"]["requests"] == 2
    conversations.restore(batch)
    assert [each["title"] for each in conversations.listing()] == ["Mine"]
    assert file.read_bytes() == before and usage.report()["totals"]["requests"] == 2


def test_a_summary_is_saved_once_at_the_threshold_and_an_edited_one_stays(world, host, log):
    memory = Memory.at(world.root)
    file = log("one.jsonl", user("Speed up the parser"), reply("a", input_tokens=740))
    fields = {"transcript_path": str(file), "context_window": {"context_window_size": 1000}}
    host.stop(**fields)
    assert not memory.notes()
    log("one.jsonl", reply("b", "It is the regex.", input_tokens=760))
    assert host.stop(**fields) == {}
    (note,) = memory.notes()
    assert (note.title, note.type) == ("Speed up the parser", "session") and "It is the regex." in note.content
    memory.edit(note.id, "My own words")
    host.fire("PreCompact", **fields)
    assert len(memory.notes()) == 2 and not world.git("status", "--porcelain")


def work_and_compact(world, claude, monkeypatch):
    cache = {"cache_read_input_tokens": 300, "cache_creation_input_tokens": 200}
    cache["cache_creation"] = {"ephemeral_1h_input_tokens": 150, "ephemeral_5m_input_tokens": 50}
    monkeypatch.setattr(scripted, "USAGE", scripted.USAGE | cache)
    world.commit()
    claude.moves[""] = [*[bash("ls nope")] * 3, bash("python3 -c 1"), create("a.txt", "x"), SUBAGENT]
    conversation = converse(world, "Tame the walrus")[-1]["session_id"]
    yield conversation
    claude.moves[""] = [Say("<analysis>Hmm</analysis><summary>The walrus is tame.</summary>")] * 2
    yield converse(world, "/compact", "--resume", conversation)[-1]


@pytest.mark.agent
@pytest.mark.slow
def test_the_real_claudes_transcripts_give_its_own_totals(world, claude, host, monkeypatch):
    conversation, result = work_and_compact(world, claude, monkeypatch)
    found = usage.report()
    assert found["totals"]["input_tokens"] == sum(each["inputTokens"] for each in result["modelUsage"].values())
    assert found["totals"]["cost_usd"] == pytest.approx(result["total_cost_usd"])
    assert {row["role"] for row in found["by_role"]} == {"main", "Explore", "housekeeping"}
    about = conversations.info(conversation[:8])
    assert (about["title"], about["files_edited"]) == ("Tame the walrus", ["a.txt"])
    assert [(agent["role"], agent["task"], agent["requests"]) for agent in about["agents"]] == [("Explore", "Look", 1)]
    friction = world.omc("session", "friction", "report", "--since", "24h", "--json")
    assert [friction["totals"][name] for name in ("tool_errors", "denials", "compactions", "repeated_calls")] == [
        3,
        1,
        1,
        2,
    ]
    assert "walrus" not in friction.out and "nope" not in friction.out
    (note,) = Memory.at(world.root).notes()
    assert "a.txt" in note.content and "The walrus is tame." in note.content and "Hmm" not in note.content

    claude.moves[""] = [tool("session_search", query="walrus"), tool("session_read", session_id=conversation)]
    converse(world, "What did we do?", "--allowedTools", "mcp__plugin_omc_omc")
    assert "[session] Tame the walrus" in claude.requests[""][-1].text
    searched, read = tool_results(claude.requests[""][-1])
    assert conversation in searched and "user: Tame the walrus" in read


@pytest.mark.agent
@pytest.mark.slow
def test_a_runs_workers_count_once_under_their_roles(world, claude):
    world.commit()
    claude.moves["executor"] = rewrite("calc.py", FIXED)
    run = world.run(*CHECK)
    found = world.omc("usage", "--json", "--project", ".")
    assert [(row["run"], row["cost_usd"]) for row in found["by_run"]] == [(run["id"], pytest.approx(run["cost_usd"]))]
    assert {row["role"] for row in found["by_role"]} == {"executor", "code-reviewer"}
    assert found["routing"]["estimated_saving_usd"] > 0 and "An estimate" in world.omc("usage").out
    assert not conversations.listing() and len(conversations.listing(world.root, workers=True)) == 2


@pytest.mark.agent
@pytest.mark.slow
def test_totals_equal_ccusages_but_for_the_compaction_that_it_misses(world, claude, monkeypatch):
    need("ccusage")

    def both():
        argv = ["ccusage", "claude", "daily", "--json", "--offline"]
        theirs = json.loads(subprocess.run(argv, capture_output=True, check=True).stdout)["totals"]
        names = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheCreationTokens")
        return [usage.report()["totals"][name] for name in COUNTS], [theirs[name] for name in names]

    steps = work_and_compact(world, claude, monkeypatch)
    next(steps)
    ours, theirs = both()
    assert ours == theirs == [len(claude.requests[""]) * each for each in (1000, 100, 300, 200)]
    next(steps)
    ours, theirs_now = both()
    assert ours == [len(claude.requests[""]) * each for each in (1000, 100, 300, 200)] != theirs_now == theirs


def test_a_codex_transcript_that_names_no_requests_counts_each_once(world):
    thread = "01a2cb82-4db5-7c72-8ec1-d3358ff49473"

    def count(so_far):
        last = {"input_tokens": 1000, "cached_input_tokens": 400, "output_tokens": 100}
        return {
            "type": "token_count",
            "info": {"total_token_usage": {"total_tokens": so_far}, "last_token_usage": last},
        }

    entries = [("session_meta", {"id": thread, "cwd": str(world.root)}), ("turn_context", {"model": "gpt-5.5"})]
    entries += [
        ("event_msg", each) for each in ({"type": "token_count", "info": None}, *map(count, (1100, 1100, 2200)))
    ]
    now = datetime.now(UTC).isoformat()
    text = "".join(json.dumps({"timestamp": now, "type": kind, "payload": given}) + "\n" for kind, given in entries)
    write(Path.home(), {f".codex/sessions/2026/01/02/rollout-2026-01-02T10-00-00-{thread}.jsonl": text})
    report = usage.report()
    assert [report["totals"][name] for name in COUNTS] == [1200, 200, 800, 0] and report["routing"] is None
