import json
import os
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from fake_host import context_of
from mcp_client import served
from support import CHECK, FIX, write
from upstreams import Chat, refusal

from omc.config import keys
from omc.core.dotenv_files import QUICK_SEARCH_ENTRIES, known_dotenv_files
from omc.core.errors import OmcError
from omc.knowledge import preferences, trash
from omc.knowledge.judgment import judge
from omc.knowledge.memory import index, tidy
from omc.knowledge.memory.store import Memory
from omc.knowledge.memory.timeline import timeline

KEY = "sk-ant-api03-" + "Z9" * 20
NOTES = ".omc/memory/notes"
CLEAN = '---\ntitle: Proxy fix\ntags: [proxy, bug fix]\ncreatedAt: "2026-01-29T10:00:00.000Z"\n---\n\nRetry on 529.\n'


@pytest.fixture
def memory(world):
    world.commit()
    return Memory.at(world.root)


def found(memory, query):
    return [hit.note.id for hit in memory.recall(query)]


def everything_kept(world):
    folders = (world.state, world.root / ".omc", Path.home() / ".omc")
    return b"".join(file.read_bytes() for folder in folders for file in folder.rglob("*") if file.is_file())


@contextmanager
def endpoint(answer):
    """A JSON API on loopback. Gives its URL and the requests that it got."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append((self.path, self.headers["Authorization"], body))
            data = json.dumps(answer(body)).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


def test_the_tools_save_find_tidy_and_forget(world, memory):
    text = f"Deploys go through the staging cluster first, then production on Tuesdays. The key is {KEY}"
    with served(world) as tools:
        first = tools("remember", content=text, title="Deploys", tags="ops, release").split()[1]
        assert first in tools("remember", content=f"  {text}\n")
        assert f"near duplicate of {first}" in tools("remember", content=text.replace("Tuesdays", "Mondays"))
        assert f"Deploys (id {first}" in tools("recall", query="when do we deploy? tuesday").splitlines()[0]
        assert tools.json("get_memory", id=first)["tags"] == ["ops", "release"]
        assert "no note" in tools.error("get_memory", id="../../../calc")
        groups = tools.json("compact_memories")["groups"]
        assert tools.json("memory_status")["total"] == 2
        tools("compact_memories", mode="execute", groups=groups)
        (merged,) = memory.notes()
        assert "Tuesdays" in merged.content and "Mondays" in merged.content
        tools("forget", id=merged.id)
        assert tools("list_memories") == "There are no such notes."
        assert "general advice" in tools.error(
            "add_skill", name="a", description="b", triggers=["code"], body="Be good"
        )
        tools("add_preference", rule=f"Never print {KEY}")
    for _ in range(2):
        trash.restore("memory")
    assert len(memory.notes()) == 2 and memory.get(first).title == "Deploys"
    assert KEY.encode() not in everything_kept(world)


@pytest.mark.parametrize("watched_from", [0, 1000])
def test_files_are_the_truth(world, memory, monkeypatch, watched_from):
    monkeypatch.setattr(index, "WATCHED_FROM", watched_from)
    assert not found(memory, "walrus")
    world.write({f"{NOTES}/a.md": "The walrus", f"{NOTES}/b.md": "---\ntitle: a: [b\ntags: x, y\n---\nThe otter"})
    assert (found(memory, "walrus"), found(memory, "otter")) == (["a"], ["b"])
    assert memory.get("b").tags == ["x", "y"]
    world.write({f"{NOTES}/a.md": "The beaver", f"{NOTES}/sub/c.md": "A walrus", f"{NOTES}/d.md": b"\xff\xfe"})
    (world.root / NOTES / "b.md").unlink()
    assert (found(memory, "walrus"), found(memory, "otter"), found(memory, "beavers")) == (["c"], [], ["a"])
    assert "d.md is not UTF-8" in memory.status()["problems"][0]
    for file in world.state.glob("indexes/*.db"):
        file.write_text("damaged" * 1000)
    assert found(memory, "beaver") == ["a"]


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("缓存", "zh"),
        ("認証", "ja"),
        ("배포", "ko"),
        ("user name", "code"),
        ("get_user_name", "code"),
        ('c++ "a OR', "cpp"),
        ("cafe", "fr"),
        ("NEAR( * ^ :", None),
    ],
)
def test_search_reads_other_scripts_and_code(world, memory, query, wanted):
    texts = {
        "zh": "我们用Redis做缓存层",
        "ja": "ログイン認証を直した",
        "ko": "금요일에는 배포를 하지 않는다",
        "fr": "Le café",
    }
    texts |= {"code": "Call getUserName() here", "cpp": "Written in C++", "c": "Written in C"}
    world.write({f"{NOTES}/{name}.md": text for name, text in texts.items()})
    assert found(memory, query) == ([wanted] if wanted else [])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("[proxy, bug fix]", "proxy, bug fix").replace("title", "Title"),
        CLEAN.replace(" [proxy, bug fix]", "\n\t- proxy\n\t- bug fix"),
        CLEAN.replace("[proxy, bug fix]", '"#proxy #bug fix"'),
        CLEAN.replace("[proxy, bug fix]", "#proxy #bug fix"),
        CLEAN.replace(" [proxy, bug fix]", "\n  - #proxy\n  - #bug fix"),
        CLEAN.replace(" Proxy fix", " >\n  Proxy\n  fix\nsee: a: b"),
        *(
            CLEAN.replace('"2026-01-29T10:00:00.000Z"', date)
            for date in (
                "2026-01-29",
                "Jan 29, 2026",
                "29.01.2026",
                "1/29/26",
                "2026/1/29",
                "2026年1月29日",
                "1769680800000",
            )
        ),
    ],
)
def test_a_note_as_people_save_it_reads_like_a_clean_one(world, text):
    world.write({f"{NOTES}/a.md": text})
    note = Memory.at(world.root).get("a")
    read = (note.title, note.tags, note.about()["created"][:10], note.content)
    assert read == ("Proxy fix", ["proxy", "bug fix"], "2026-01-29", "Retry on 529.")


def test_a_note_outlives_its_worktree_and_a_link_leaks_nothing(world, memory):
    world.git("worktree", "add", "-q", str(world.folder / "side"))
    saved = world.omc("memory", "add", "--json", stdin="The walrus\x1b[2J", cwd="../side")
    world.git("worktree", "remove", str(world.folder / "side"))
    write(world.folder, {"private.md": "A private walrus"})
    (world.root / NOTES / "link.md").symlink_to(world.folder / "private.md")
    assert [(hit["id"], hit["snippet"]) for hit in world.omc("memory", "search", "walrus", "--json").json] == [
        (saved["id"], "The walrus")
    ]


@pytest.mark.parametrize(
    "others", ["app.version: 1.10\n# Ask Ann\ncountry: NO\n", "category: bug\nsee: Fix: the proxy\n"]
)
def test_an_edit_keeps_the_files_other_fields_as_they_were_typed(world, memory, others):
    world.write({f"{NOTES}/a.md": CLEAN.replace("tags", f"{others}tags")})
    note = memory.edit("a", content="Wait first.")
    assert (note.title, note.content, note.about()["created"][:10]) == ("Proxy fix", "Wait first.", "2026-01-29")
    assert others in world.read(f"{NOTES}/a.md") and note.tags == ["proxy", "bug fix"]


def test_a_note_that_cannot_be_read_is_named_where_it_is_missed(world, memory):
    world.write({f"{NOTES}/a.md": "The café".encode("cp1252")})
    for command in (["show", "a"], ["list"], ["search", "café"]):
        assert "a.md is not UTF-8" in world.omc("memory", *command).err


def test_tidying_loses_no_title(world, memory):
    pages = {"a": ("Staging password", "Ask Ann"), "b": ("Billing password", "Ask Ann"), "c": ("Ann has moved", "")}
    world.write({f"{NOTES}/{name}.md": f"---\ntitle: {title}\n---\n{text}" for name, (title, text) in pages.items()})
    assert tidy.propose(memory, "clear") == []
    tidy.carry_out(memory, "compact", [tidy.Group(tuple(pages), "Passwords")])
    (merged,) = memory.notes()
    assert all(title in merged.content for title, _ in pages.values()) and merged.content.count("Ask Ann") == 1
    assert f"{NOTES}/a.md" in world.omc("memory", "restore").out


def test_tidying_waits_for_a_yes_and_is_undone(world, memory):
    for number, age in enumerate((0, 0, 200, 200)):
        memory.write(
            f"Did {number}\n\n```\nx\n\ny{number}\n```", "Work", kind="session", created=time.time() - age * 86400
        )
    before = world.users_view()
    assert "Add --yes" in world.omc("memory", "daily").err
    assert world.users_view() == before
    assert [len(tidy.propose(memory, action)) for action in ("daily", "summarize", "clear", "compact")] == [2, 1, 1, 0]
    batch = world.omc("memory", "daily", "--yes", "--json")["restore_id"]
    assert [note.content.count("```\nx\n\ny") for note in memory.notes()] == [2, 2]
    trash.restore("memory", batch)
    assert world.users_view() == before
    assert "sessions" not in world.git("status", "--porcelain", "-uall")


def test_restoring_overwrites_nothing(world, memory):
    world.write({f"{NOTES}/a.md": "Old"})
    memory.forget("a")
    world.write({f"{NOTES}/a.md": "New"})
    with pytest.raises(OmcError, match="Nothing was restored"):
        trash.restore("memory")
    assert world.read(f"{NOTES}/a.md") == "New"


def test_the_timeline_collapses_by_age_within_its_bytes(memory):
    for age in range(0, 400, 3):
        memory.write(
            "x", f"{age} {'長い題' * 30}", ["pending" if age == 90 else "ops"], created=time.time() - age * 86400
        )
    text = timeline(memory)
    assert len(text.encode()) <= 1500
    assert all(part in text for part in ("134 notes", "Today:\n- 0 長", "Pending:\n- 90 ", "more (ops", "Earlier: "))


def test_an_endpoint_adds_meaning_and_its_failure_costs_only_that(world, memory):
    world.write({f"{NOTES}/a.md": f"The sedan is red {KEY}", f"{NOTES}/b.md": "Lunch is at noon"})
    os.environ["EMBEDDING_API_KEY"] = "dummy"

    def vectors(body):
        return {"data": [{"embedding": [1, 0] if "sedan" in t or "car" in t else [0, 1]} for t in body["input"]]}

    with endpoint(vectors) as (url, requests):
        settings = {"memory": {"embedding": {"provider": "custom", "baseUrl": f"{url}/v1"}}}
        world.write({".omc/config.jsonc": json.dumps(settings)})
        untrusted = Memory.at(world.root)
        assert (found(untrusted, "car"), requests) == ([], []) and "omc trust" in untrusted.warnings[0]
        world.configure(**settings)
        memory = Memory.at(world.root)
        assert found(memory, "car") == found(memory, "my car") == ["a"]
        assert [(path, key, len(body["input"])) for path, key, body in requests] == [
            ("/v1/embeddings", "Bearer dummy", texts) for texts in (2, 1, 1)
        ]
        assert KEY not in str(requests)
    assert found(memory, "lunch") == ["b"] and "Only keywords" in memory.warnings[-1]


def test_an_endpoint_gets_the_stored_key_and_its_refusal_is_told(world, memory):
    world.write({f"{NOTES}/a.md": "Lunch is at noon"})
    with Chat("from-the-login") as server:
        server.answer = lambda seen: refusal(402, f"No credit for {seen.headers.get('authorization', '')[7:]}.")
        world.configure(memory={"embedding": {"provider": "openrouter", "baseUrl": server.url}})
        keys.store(keys.Recipient("openrouter", ""), "for-the-official-address")
        assert found(Memory.at(world.root), "lunch") == ["a"]
        assert not any("official" in str(seen.headers) for seen in server.seen)
        keys.store(keys.Recipient("openrouter", "", server.url), "from-the-login")
        assert found(memory := Memory.at(world.root), "lunch") == ["a"]
    assert "402" in memory.warnings[-1] and "No credit for [redacted]." in memory.warnings[-1]


def test_a_judgment_is_sent_only_if_configured_and_never_holds_things_up(world):
    delays = []

    def yes(body):
        time.sleep(sum(delays))
        answers = {name: {"type": "noul", "noul": 0.9} for name in body["questions"]}
        return {"model": "jev", "answers": answers, "usage": {"input_tokens": 1, "output_tokens": 1}}

    def ask(**variables):
        os.environ.update(variables)
        return judge("skill-trigger", f"A task with {KEY}", {"a": "A skill"}, {"a": False})["a"]

    with endpoint(yes) as (url, requests):
        assert not ask(TYPESAFE_BASE_URL=url, TYPESAFE_API_KEY="dummy", OMC_JEV_TIMEOUT_MS="60000")
        assert not ask(OMC_JEV="all:active,skill-trigger:off") and not requests
        assert not ask(OMC_JEV="all") and len(requests) == 1
        assert ask(OMC_JEV="all:active") and KEY not in str(requests)
        delays.append(0.3)
        assert not ask(OMC_JEV_TIMEOUT_MS="50")
    log = [json.loads(line) for line in (world.state / "judgments.jsonl").read_text().splitlines()]
    assert [entry.get("answers") or entry["error"] for entry in log] == [[True], [True], "time-out"]


def test_a_run_teaches_the_next_ones_author_and_not_its_reviewer(world, memory):
    memory.remember("Lunch is at noon")
    preferences.add(world.root, "Never use emoji")
    world.write({".omc/skills/sums.md": "---\ntriggers: add\n---\nMind the sign."})
    world.script({"write": {"calc.py": "def add(a, b):\n    return a * b\n"}}, FIX)
    first = world.run(*CHECK, task="Fix add in calc")
    assert f"omc memory learn {first['id']}" in first.err and len(memory.notes()) == 1
    lesson = world.omc("memory", "learn", "--yes", "--json")["content"]
    assert all(part in lesson for part in ("AssertionError", "-    return a * b", "+    return a + b", "sh check.sh"))
    agent = world.script(FIX, FIX, FIX)
    second = world.run(*CHECK, task="add in calc is wrong")
    assert second["status"] == "verified" and "memory learn" not in second.err
    author, reviewer = agent.briefs("executor")[-1], agent.briefs("code-reviewer")[-1]
    for known in ("Lesson: Fix add", "Never use emoji", "Mind the sign"):
        assert known in author and known not in reviewer
    assert "Lunch" not in author


@pytest.mark.slow
def test_a_loop_in_a_conversation_is_given_notes_and_offers_its_lesson(world, memory, host):
    memory.remember("To fix add, look at its sign")
    world.script(FIX)
    assert "look at its sign" in context_of(host.prompt("ralph: fix add --check 'sh check.sh'"))
    world.write({"calc.py": "def add(a, b):\n    return a * b\n"})
    assert "not done yet" in context_of(host.stop())
    world.write(FIX["write"])
    assert f"omc memory learn {host.run['id']}" in host.stop()["systemMessage"]


@pytest.mark.parametrize(
    "command",
    [
        ("memory", "add"),
        ("pref", "add", "--scope", "project"),
        ("skill", "add", "Log in", "--trigger", "staging login"),
    ],
    ids=["note", "preference", "skill"],
)
def test_a_secret_deep_in_a_large_project_is_kept_out_of_what_is_saved(world, memory, command):
    secret = "correct-horse-battery"
    world.write({f"apps/page{number}": "" for number in range(QUICK_SEARCH_ENTRIES)})
    world.write({"apps/api/.env": f"DB_PASSWORD={secret}\n"})
    assert world.root / "apps/api/.env" not in known_dotenv_files(world.root)
    assert world.omc(*command, f"Staging takes {secret} to log in").code == 0
    assert b"Staging takes [redacted]" in everything_kept(world) and secret.encode() not in everything_kept(world)
    assert world.root / "apps/api/.env" in known_dotenv_files(world.root)  # so pages and the history mask it too
    assert world.state.stat().st_mode & 0o077 == 0


def test_a_restore_without_an_id_keeps_to_the_project(world, memory):
    write(world.folder / "other", {f"{NOTES}/theirs.md": "Theirs", ".omc-workspace": ""})
    world.write({f"{NOTES}/ours.md": "Ours"})
    memory.forget("ours")
    theirs = Memory.at(world.folder / "other").forget("theirs")
    assert f"{NOTES}/ours.md" in world.omc("memory", "restore").out
    assert "nothing to restore in this project" in world.omc("memory", "restore").err
    assert f"{NOTES}/theirs.md" in world.omc("memory", "restore", theirs).out
