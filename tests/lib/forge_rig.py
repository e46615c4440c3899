"""Stand-ins for GitHub and GitLab on loopback, for the real gh and glab, with real bare repositories behind them.

They follow the documented REST APIs as far as omc uses them: short pages, ETags, rate limits and the limit on a body.
Any other request, such as one to merge, is recorded in `unknown`.
"""

import hashlib
import json
import os
import re
import subprocess
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from support import need, write

PAGE_SIZE = 2
ME = "me"
LISTS = ("check_runs", "statuses", "workflow_runs")


@dataclass
class Pull:
    number: int
    repository: str
    source: str
    branch: str
    base: str
    title: str
    body: str
    is_draft: bool = False
    state: str = "open"
    comments: list = field(default_factory=list)


def add_remote(world, name="origin", url=None, push="main"):
    """A bare repository, which git reaches under `url` if one is given. The user gets an identity too."""
    bare = world.folder / f"{name}.git"
    world.git("init", "-q", "--bare", "-b", push or "main", str(bare))
    world.git("remote", "add", name, url or str(bare))
    if url:
        world.git("config", f"url.{bare}.insteadOf", url)
    if push:
        world.git("push", "-q", name, f"HEAD:refs/heads/{push}")
    world.git("config", "user.name", "The User")
    world.git("config", "user.email", "user@example.invalid")
    return bare


def push_as_colleague(world, bare, branch, files, message="A colleague's change"):
    clone = world.folder / f"colleague-{time.monotonic_ns()}"
    world.git("clone", "-q", "-b", branch, str(bare), str(clone))
    write(clone, files)
    world.git("add", "-A", cwd=clone)
    world.git("commit", "-qm", message, cwd=clone)
    world.git("push", "-q", cwd=clone)
    return world.git("rev-parse", "HEAD", cwd=clone)


class StandIn:
    """`ci(read)` gives a commit's jobs as {name: None if it passes, or else its log}. `read(path)` gives a file."""

    def __init__(self, world):
        need(self.program)
        self.world = world
        self.repositories, self.parents, self.pulls = {}, {}, []
        self.writers = {ME, "maintainer"}
        self.read_only = set()
        """The repositories to which the user cannot push."""
        self.ci = lambda read: {}
        self.failures = []
        """The next answers, as (status, headers, message), in place of the real ones."""
        self.answers = {}
        """By a pattern for the end of a path, what a GET gives in place of the stand-in's own answer."""
        self.requests, self.unknown, self.not_modified = [], [], 0
        self._logs = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.address = f"127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        self.log_in()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        assert not self.unknown

    def add(self, path="team/calc", remote="origin", push="main", parent=None):
        self.repositories[path] = add_remote(self.world, remote, f"git@{self.host}:{path}.git", push)
        self.parents[path] = parent
        return self.repositories[path]

    @property
    def pull(self):
        [only] = self.pulls
        return only

    def comment(self, author, text, kind="conversation", **more):
        """`kind` is conversation, line or review. Returns the comment's id."""
        self.pull.comments.append({"id": len(self.pull.comments) + 1, "by": author, "text": text, "kind": kind, **more})
        return len(self.pull.comments)

    def git(self, *arguments, repository=None):
        bare = self.repositories[repository or self.pull.source]
        return subprocess.run(["git", *arguments], cwd=bare, capture_output=True, text=True)

    def head(self, pull=None):
        pull = pull or self.pull
        return self.git("rev-parse", pull.branch, repository=pull.source).stdout.strip()

    def looks(self):
        """How often the pull request itself has been asked for."""
        return sum(bool(re.search(r"^GET .*/(pulls|merge_requests)/\d+$", each)) for each in self.requests)

    def has_conflict(self, pull):
        is_within = pull.source == pull.repository
        merge = ("merge-tree", "--write-tree", pull.base, pull.branch)
        return is_within and self.git(*merge, repository=pull.source).returncode == 1

    def jobs_of(self, commit):
        """Each as (id, name, log)."""
        has_it = (
            path for path in self.repositories if not self.git("cat-file", "-e", commit, repository=path).returncode
        )
        repository = next(has_it)
        jobs = self.ci(lambda path: self.git("show", f"{commit}:{path}", repository=repository).stdout).items()
        self._logs += [(commit, name, log) for name, log in jobs if (commit, name, log) not in self._logs]
        return [(self._logs.index((commit, name, log)), name, log) for name, log in jobs]

    def open_pull(self, repository, source, branch, base, title, body, is_draft=False):
        pull = Pull(len(self.pulls) + 1, repository, source, branch, base, title, body, is_draft)
        assert self.git("rev-parse", "--verify", branch, repository=source).returncode == 0
        if any((each.source, each.branch, each.state) == (source, branch, "open") for each in self.pulls):
            return None
        self.pulls.append(pull)
        return pull

    def _answer(self, method, url, headers, body):
        path, query = urlsplit(url).path.removeprefix("/api/v4"), dict(parse_qsl(urlsplit(url).query))
        self.requests.append(f"{method} {path}")
        if self.failures:
            status, extra, message = self.failures.pop(0)
            return status, extra, {"message": message}
        if "dummy" not in str(headers) and not path.startswith("/blobs"):
            return 401, {}, {"message": "Bad credentials"}
        given = {f"GET .*{end}": lambda query, answer=answer: answer for end, answer in self.answers.copy().items()}
        for pattern, serve in (given | self.routes()).items():
            if found := re.fullmatch(pattern, f"{method} {path}"):
                answer = serve(*map(unquote, found.groups()), **({"query": query} if method == "GET" else body))
                return answer if isinstance(answer, tuple) else self._page(answer, path, query)
        self.unknown.append(f"{method} {path}")
        return 404, {}, {"message": "Not Found"}

    def _page(self, answer, path, query):
        key = next((key for key in LISTS if isinstance(answer, dict) and key in answer), None)
        items, page = answer[key] if key else answer, int(query.get("page", 1))
        if not isinstance(items, list):
            return 200, {}, answer
        link = f'<http://inner.invalid{path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
        part = items[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
        return 200, {"Link": link} if len(items) > page * PAGE_SIZE else {}, {key: part} if key else part

    def _handler(self):
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            def serve(self):
                sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                assert not sent or "application/json" in self.headers["Content-Type"]
                status, headers, answer = stand_in._answer(
                    self.command, self.path, self.headers, json.loads(sent or "{}")
                )
                is_text = isinstance(answer, str)
                data = (answer if is_text else json.dumps(answer)).encode()
                tag = f'W/"{hashlib.sha256(data + str(headers).encode()).hexdigest()}"'
                if status == 200 and self.headers.get("If-None-Match") == tag:
                    stand_in.not_modified += 1
                    status, data = 304, b""
                self.send_response(status)
                kind = "text/plain" if is_text else "application/json; charset=utf-8"
                for name, value in {**headers, "Content-Type": kind, "Content-Length": len(data), "ETag": tag}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data)

            do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = serve

            def log_message(self, *_):
                pass

        return Handler


class GitHub(StandIn):
    """gh speaks plain HTTP to github.localhost, and takes this server for its proxy."""

    program, host = "gh", "github.localhost"
    asks_per_look = 1

    def log_in(self):
        proxy = f"http://{self.address}"
        os.environ.update(HTTP_PROXY=proxy, NO_PROXY="127.0.0.1", GH_TOKEN="dummy", GH_TELEMETRY="false")

    def routes(self):
        repo = r"/repos/([^/]+/[^/]+)"
        return {
            "GET /user": lambda query: {"login": ME},
            f"GET {repo}": self._repository,
            f"GET {repo}/pulls": self._list,
            f"POST {repo}/pulls": self._create,
            rf"GET {repo}/pulls/(\d+)": lambda _, number, query: self._pull(self.pulls[int(number) - 1]),
            rf"PATCH {repo}/pulls/(\d+)": self._edit,
            rf"GET {repo}/pulls/\d+/reviews": lambda _, query: self._comments("review"),
            rf"GET {repo}/pulls/\d+/comments": lambda _, query: self._comments("line"),
            rf"GET {repo}/issues/\d+/comments": lambda _, query: self._comments("conversation"),
            rf"POST {repo}/issues/\d+/comments": lambda _, body: (201, {}, {"id": self.comment(ME, body)}),
            rf"GET {repo}/commits/(\w+)/check-runs": self._check_runs,
            rf"GET {repo}/commits/(\w+)/status": lambda *_, query: {"statuses": []},
            f"GET {repo}/actions/runs": lambda _, query: {"workflow_runs": []},
            rf"GET {repo}/actions/jobs/(\d+)/logs": self._redirect_to_log,
            r"GET /blobs/(\d+)": self._log,
            f"GET {repo}/collaborators/([^/]+)/permission": self._permission,
            "POST /graphql": self._graphql,
        }

    def _repository(self, path, query):
        parent = {"parent": {"full_name": self.parents[path]}} if self.parents[path] else {}
        return {"full_name": path, "permissions": {"pull": True, "push": path not in self.read_only}, **parent}

    def _list(self, path, query):
        is_open = (each for each in self.pulls if (each.repository, each.state) == (path, query["state"]))
        return [self._pull(each) for each in is_open if f"{each.source.split('/')[0]}:{each.branch}" == query["head"]]

    def _create(self, path, head, base, title, body, draft):
        owner, _, branch = head.rpartition(":")
        source = next(each for each in self.repositories if each.startswith(f"{owner}/")) if owner else path
        pull = len(body) <= 65_536 and self.open_pull(path, source, branch, base, title, body, draft)
        return (201, {}, self._pull(pull)) if pull else (422, {}, {"message": "Validation Failed"})

    def _edit(self, _, number, body):
        self.pulls[int(number) - 1].body = body
        return self._pull(self.pulls[int(number) - 1])

    def _pull(self, pull):
        return {
            "number": pull.number,
            "html_url": f"http://{self.host}/{pull.repository}/pull/{pull.number}",
            "state": "open" if pull.state == "open" else "closed",
            "merged": pull.state == "merged",
            "head": {"sha": self.head(pull), "ref": pull.branch},
            "base": {"ref": pull.base},
            "body": pull.body or None,
            "mergeable": not self.has_conflict(pull),
        }

    def _comments(self, kind):
        return [
            {
                "id": each["id"],
                "user": {"login": each["by"], "type": "Bot" if each["by"].endswith("[bot]") else "User"},
                "body": each["text"],
                "state": each.get("state", "COMMENTED"),
                "path": "calc.py",
                "line": 2,
                "diff_hunk": "@@ -1,2 +1,2 @@\n+    return a + b",
                "in_reply_to_id": each.get("thread"),
            }
            for each in self.pull.comments
            if each["kind"] == kind
        ]

    def _check_runs(self, _, commit, query):
        runs = [
            {"id": number, "name": name, "status": "completed", "conclusion": "failure" if log else "success"}
            for number, name, log in self.jobs_of(commit)
        ]
        return {"check_runs": [run | {"app": {"slug": "github-actions"}} for run in runs]}

    def _redirect_to_log(self, _, number, query):
        return 302, {"Location": f"http://logs.{self.host}/blobs/{number}"}, ""

    def _log(self, number, query):
        lines = ["\x1b[36;1mmake\x1b[0m", self._logs[int(number)][2], "##[error]Exit code 1.", "Post job cleanup."]
        return "\ufeff" + "".join(f"2026-01-01T00:00:00.0000000Z {line}\r\n" for line in lines)

    def _permission(self, path, name, query):
        if path in self.read_only:
            return 403, {}, {"message": "Must have push access to view collaborator permission."}
        return {"permission": "write" if name in self.writers else "read"}

    def _graphql(self, query, variables):
        comments = self.pull.comments
        reviews = [
            {"author": {"login": each["by"]}, "authorCanPushToRepository": each["by"] in self.writers}
            for each in comments
            if each["kind"] != "conversation"
        ]
        threads = [
            {"isResolved": each.get("resolved", False), "comments": {"nodes": [{"fullDatabaseId": str(each["id"])}]}}
            for each in comments
            if each["kind"] == "line" and not each.get("thread")
        ]
        return {
            "data": {
                "repository": {"pullRequest": {"reviews": {"nodes": reviews}, "reviewThreads": {"nodes": threads}}}
            }
        }


class GitLab(StandIn):
    program, host = "glab", "gitlab.localhost"
    asks_per_look = 2

    def log_in(self):
        login = {"user": ME, "token": "dummy", "api_host": self.address, "api_protocol": "http"}
        settings = {"check_update": False, "telemetry": False, "hosts": {self.host: login}}
        write(Path.home(), {".config/glab-cli/config.yml": json.dumps(settings)})
        (Path.home() / ".config/glab-cli/config.yml").chmod(0o600)
        self._users, self._pipelines = [ME], []

    def routes(self):
        project = "/projects/([^/]+)"
        request = rf"{project}/merge_requests/\d+"
        return {
            "GET /user": lambda query: {"id": 0, "username": ME},
            r"GET /users/(\d+)": lambda number, query: {"bot": self._users[int(number)].endswith("[bot]")},
            f"GET {project}": self._project,
            f"GET {project}/merge_requests": self._list,
            f"POST {project}/merge_requests": self._create,
            f"GET {request}": lambda _, query: self._pull(self.pull),
            f"PUT {request}": self._edit,
            f"GET {request}/discussions": self._discussions,
            f"POST {request}/notes": lambda _, body: (201, {}, {"id": self.comment(ME, body)}),
            f"GET {project}/pipelines": lambda _, query: [self._pipeline(query["sha"])],
            rf"GET {project}/pipelines/(\d+)/jobs": self._jobs,
            rf"GET {project}/pipelines/\d+/bridges": lambda _, query: [],
            rf"GET {project}/jobs/(\d+)/trace": self._trace,
            rf"GET {project}/members/all/(\d+)": self._member,
        }

    def _id(self, path):
        return list(self.repositories).index(path) + 1

    def _project(self, path, query):
        parent = {"forked_from_project": {"path_with_namespace": self.parents[path]}} if self.parents[path] else {}
        access = {"project_access": None if path in self.read_only else {"access_level": 30}, "group_access": None}
        return {"id": self._id(path), "path_with_namespace": path, "permissions": access, **parent}

    def _list(self, path, query):
        wanted = path, query["source_branch"], "open"
        return [self._pull(each) for each in self.pulls if (each.repository, each.branch, each.state) == wanted]

    def _create(self, path, source_branch, target_branch, target_project_id, title, description):
        target = list(self.repositories)[target_project_id - 1]
        pull = self.open_pull(
            target, path, source_branch, target_branch, title, description, title.startswith("Draft:")
        )
        return (201, {}, self._pull(pull)) if pull else (409, {}, {"message": ["Another open one exists"]})

    def _edit(self, _, description):
        self.pull.body = description
        return self._pull(self.pull)

    def _pull(self, pull):
        return {
            "iid": pull.number,
            "web_url": f"http://{self.host}/{pull.repository}/-/merge_requests/{pull.number}",
            "state": "opened" if pull.state == "open" else pull.state,
            "sha": self.head(pull),
            "source_project_id": self._id(pull.source),
            "target_branch": pull.base,
            "description": pull.body,
            "has_conflicts": self.has_conflict(pull),
            "head_pipeline": self._pipeline(self.head(pull)),
        }

    def _pipeline(self, commit):
        self._pipelines += [commit] * (commit not in self._pipelines)
        status = "failed" if any(log for *_, log in self.jobs_of(commit)) else "success"
        return {"id": self._pipelines.index(commit), "project_id": 1, "sha": commit, "ref": "any", "status": status}

    def _jobs(self, _, pipeline, query):
        return [
            {"id": number, "name": name, "status": "failed" if log else "success", "allow_failure": False}
            for number, name, log in self.jobs_of(self._pipelines[int(pipeline)])
        ]

    def _trace(self, _, number, query):
        start, end = "section_start:1767225600:step_script\r\x1b[0K", "\x1b[31;1mERROR: Job failed: exit code 1\x1b[0;m"
        return f"{start}make\n{self._logs[int(number)][2]}\n{end}\n"

    def _discussions(self, _, query):
        threads = {}
        for each in self.pull.comments:
            self._users += [each["by"]] * (each["by"] not in self._users)
            note = {
                "id": each["id"],
                "body": each["text"],
                "author": {"id": self._users.index(each["by"]), "username": each["by"]},
                "system": each.get("state") == "APPROVED",
                "resolved": each.get("resolved", False),
                "position": {"new_path": "calc.py", "new_line": 2} if each["kind"] == "line" else None,
            }
            threads.setdefault(each.get("thread", each["id"]), []).append(note)
        return [{"id": f"thread{number}", "notes": notes} for number, notes in threads.items()]

    def _member(self, path, number, query):
        name = self._users[int(number)]
        is_member = name in self.writers and not (name == ME and path in self.read_only)
        return {"access_level": 30} if is_member else (404, {}, {"message": "404 Not found"})
