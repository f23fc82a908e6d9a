"""Stands in for GitHub: runs the steps of `action.yml`, beside a mock of the API."""

import io
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import zipfile
from contextlib import chdir, redirect_stdout
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from unittest import mock
from urllib.parse import parse_qs, unquote, urlsplit

import yaml

from support import ROOT, Git, edit

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
BOT = "github-actions[bot]"
APP, APP_TOKEN = "gate[bot]", "the-apps-token"
WORKFLOW = ".github/workflows/jevcal.yml"
# It makes environments that lead to the tests' own, and logs what pip would have installed.
PYTHON = f"""#!/bin/sh
# Outside a hosted runner's tool cache, it finds its library only by this variable.
case $LD_LIBRARY_PATH in "FOLDER/lib"*) ;; *) echo "no libpython" >&2; exit 127 ;; esac
case "$*" in
*"-m venv"*) for place; do :; done; mkdir -p "$place/bin"; cp "$0" "$place/bin/python" ;;
*"-m pip"*) echo "pip: $*" ;;
*) exec "{sys.executable}" "$@" ;;
esac
"""
GH = """#!/bin/sh
echo "gh: $*"
case $1 in
release) [ -n "$HAS_RELEASE" ] && touch "$7/jevcal-manylinux.whl" ;;
attestation) [ "$HAS_RELEASE" = attested ] ;;
esac
"""


class _Handler(BaseHTTPRequestHandler):
    def _send(self, status, body, link=None):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        if link:
            self.send_header("Link", f'<{link}>; rel="next"')
        self.end_headers()
        self.wfile.write(content)

    def do_GET(self):
        api = self.server
        url = urlsplit(self.path)
        page = int(parse_qs(url.query).get("page", ["0"])[0])
        if fault := api.fault(url.path):
            self._send(*fault)
        elif url.path.endswith("/comments"):
            more = f"{api.url}{url.path}?page={page + 1}" * (len(api.comments) > page + 1)
            self._send(200, api.comments[page : page + 1], more)
        elif url.path.endswith("/artifacts"):
            api.listings += 1
            name = parse_qs(url.query).get("name", [None])[0]
            named = [each for each in reversed(api.artifacts) if name in (None, each["name"])]
            more = f"{api.url}{url.path}?name={name}&page={page + 1}" * (len(named) > 2 * page + 2)
            self._send(200, {"artifacts": named[2 * page : 2 * page + 2]}, more)
        elif url.path.endswith("/reviews"):
            self._send(200, api.reviews)
        elif url.path.endswith("/pulls"):
            is_open = api.head and api.pull["state"] == "open"
            self._send(200, [api.whole_pull] if is_open else [])
        elif "/pulls/" in url.path and api.head:
            self._send(200, api.whole_pull)
        elif url.path.endswith("/permission"):
            role = api.roles.get(unquote(url.path.split("/")[-2]))
            self._send(200 if role else 404, {"permission": role})
        elif url.path.endswith("/events"):
            self._send(200, api.events)
        elif url.path.endswith("/runs"):
            self._send(200, {"workflow_runs": api.runs})
        elif url.path.endswith("/zip"):
            api.downloads += 1
            self._send(200, api.archives[int(url.path.split("/")[-2])])
        else:
            self._send(403, {})

    def do_POST(self):
        api = self.server
        if self.path.endswith(("/rerun", "/rerun-failed-jobs")):
            api.reruns.append(int(self.path.split("/")[-2]))
            return self._send(201, {})
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if fault := api.fault(f"{self.command} {self.path}"):
            return self._send(*fault)
        if "/comments" not in self.path:
            if self.headers["Authorization"] != f"Bearer {APP_TOKEN}":
                return self._send(403, {})
            return self._send(200, api.answer_app(self.path, sent))
        body = sent["body"]
        if api.is_read_only or len(body) > 65_536:
            return self._send(403, {})
        if self.command == "PATCH":
            api.comments[int(self.path.rpartition("/")[2]) - 1]["body"] = body
        else:
            api.add_comment(api.login, body)
        return self._send(200, {})

    do_PATCH = do_PUT = do_POST

    def log_message(self, *_):
        pass


class Api(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.comments, self.artifacts, self.archives = [], [], []
        self.events, self.reruns, self.reviews = [], [], []
        run = {"path": WORKFLOW, "event": "pull_request", "conclusion": "failure"}
        self.runs = [run | {"id": 5}, run | {"id": 6, "path": "other"}]
        self.roles = {"maintainer": "write", "author": "write", "reader": "read"}
        self.is_read_only = self.is_full = False
        # `fault(path)` may give a status and a body in place of GitHub's answer.
        self.fault = lambda _: None
        self.pull, self.listings = {"state": "open"}, 0
        self.login, self.head, self.downloads = BOT, None, 0
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    @property
    def whole_pull(self):
        return {"number": 7, "head": {"sha": self.head}, "user": {"login": "author"}} | self.pull

    def answer_app(self, path, sent):
        """Does what only the App's token may do."""
        if path.endswith("/pulls"):
            return self.on_new_pull(sent)
        if path.endswith("/reviews"):
            assert sent["event"] == "APPROVE"
            self.add_review(APP, commit=sent["commit_id"], body=sent["body"])
        elif path.endswith("/dismissals"):
            self.reviews[int(path.split("/")[-2]) - 1]["state"] = "DISMISSED"
        elif not path.endswith("/graphql"):
            self.pull |= sent
        elif "disablePullRequestAutoMerge" in sent["query"]:
            self.pull["auto_merge"] = None
        elif (given := sent["variables"]["input"])["expectedHeadOid"] == self.head:
            self.pull["auto_merge"] = {"enabled_by": {"login": APP}, "how": given["mergeMethod"]}
        return {"data": {}}

    def add_review(self, login, state="APPROVED", commit=None, body=""):
        number = len(self.reviews) + 1
        self.reviews.append(
            {
                "id": number,
                "user": {"login": login, "type": "Bot" if login.endswith("]") else "User"},
                "state": state,
                "body": body,
                "commit_id": commit or self.head,
                "submitted_at": f"2027-01-01T10:{number:02}:00Z",
            }
        )
        return self.reviews[-1]

    def add_comment(self, login, body, *, edited=False):
        times = {
            "created_at": "2027-01-01T10:00:00Z",
            "updated_at": f"2027-01-01T1{edited:d}:00:00Z",
        }
        comment = {"id": len(self.comments) + 1, "user": {"login": login}, "body": body, **times}
        self.comments.append(comment)
        return comment

    def upload(self, name, path, *, from_fork=False):
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for file in path.rglob("*") if path.is_dir() else [path]:
                archive.write(file, file.relative_to(path if path.is_dir() else path.parent))
        run = {"repository_id": 1, "head_repository_id": 1 + from_fork}
        entry = {"id": len(self.archives), "name": name, "expired": False, "workflow_run": run}
        self.artifacts.append(entry | {"created_at": datetime.now(UTC).isoformat()})
        self.archives.append(packed.getvalue())


def _holds(condition, known):
    """Evaluates comparisons that are joined by `&&`."""
    parts = re.findall(r"(\S+) ([!=]=) '(.*?)'", condition)
    return all((known.get(name, "") == value) == (sign == "==") for name, sign, value in parts)


class Hub:
    """A repository on GitHub. Each job gets a fresh clone, one commit deep."""

    def __init__(self, folder, grader_url):
        self.folder = folder
        self.git = Git(folder / "origin")
        self.git("config", "uploadpack.allowAnySHA1InWant", "true")
        self.api = Api()
        # Calling the Action's program in the tests' own process saves a second or two for each job.
        self.is_in_process = not os.environ.get("BUILD_ACTION")
        self.variables = {"TYPESAFE_BASE_URL": grader_url, "TYPESAFE_API_KEY": "key"}
        (folder / "bin").mkdir()
        for name, script in {"python3-stand-in": PYTHON, "gh": GH}.items():
            (folder / "bin" / name).write_text(script.replace("FOLDER", str(folder)))
            (folder / "bin" / name).chmod(0o755)
        self.variables["PATH"] = f"{folder / 'bin'}:{os.environ['PATH']}"
        self.variables["HAS_RELEASE"] = "" if os.environ.get("BUILD_ACTION") else "attested"

    def pull_request(
        self, title, files, *, fork=False, base="main", event="pull_request", **inputs
    ):
        git = self.git
        git("checkout", "-qB", "change", "main")
        head = git("rev-parse", git.commit("A commit", files))
        git("checkout", "-q", "main")
        git.commit("Meanwhile", {"other.txt": head})
        git("checkout", "-qB", "merged")
        git("merge", "--no-edit", "change")
        git("checkout", "-q", "main")
        pull = {
            "number": 7,
            "title": title,
            "base": {"ref": base},
            "head": {
                "sha": head,
                "ref": "$(false)",
                "repo": {"full_name": "f/r" if fork else "o/r"},
            },
        }
        self.event = {"pull_request": pull}
        return self.job(
            event, self.event, "merged" if event == "pull_request" else "main", **inputs
        )

    def job(self, event_name, event, branch="main", **inputs):
        done = self.start_job(event_name, event, branch)
        self.use_action(done, inputs)
        return done

    def start_job(self, event_name, event, branch="main"):
        temp = Path(tempfile.mkdtemp(dir=self.folder))
        workspace = temp / "workspace"
        self.git("clone", "-q", "--depth=1", "-b", branch, self.git.path.as_uri(), workspace)
        (temp / "event.json").write_text(json.dumps(event))
        variables = os.environ | self.variables
        variables |= {
            "RUNNER_TEMP": str(temp),
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_EVENT_NAME": event_name,
            "GITHUB_EVENT_PATH": str(temp / "event.json"),
            "GITHUB_REPOSITORY": "o/r",
            "GITHUB_WORKFLOW_REF": f"o/r/{WORKFLOW}@refs/heads/main",
            "GITHUB_REF_NAME": branch,
            "GITHUB_SHA": self.git("rev-parse", branch),
            "GITHUB_API_URL": self.api.url,
            "GITHUB_WORKSPACE": str(workspace),
            "GITHUB_STEP_SUMMARY": str(temp / "summary.md"),
            "NO_PROXY": "127.0.0.1",
        }
        return SimpleNamespace(code=0, log="", workspace=workspace, variables=variables)

    def use_action(self, done, inputs):
        """Runs the steps of `action.yml`, and adds its outputs to the job `done`."""
        variables, temp = done.variables, Path(done.variables["RUNNER_TEMP"])
        assert {name.replace("_", "-") for name in inputs} <= ACTION["inputs"].keys()
        known = {f"inputs.{name}": each["default"] for name, each in ACTION["inputs"].items()}
        known |= {f"inputs.{name.replace('_', '-')}": value for name, value in inputs.items()}
        known |= {"inputs.github-token": "token", "runner.temp": str(temp)}
        known |= {"github.action_repository": "o/jevcal", "github.action_ref": "c" * 40}

        def fill(text):
            def value(found):
                is_condition = "==" in found[1]
                return (
                    str(_holds(found[1], known)).lower()
                    if is_condition
                    else known.get(found[1], "")
                )

            return re.sub(r"\$\{\{ (.*?) \}\}", value, text)

        for step in ACTION["runs"]["steps"]:
            condition = step.get("if", "")
            if (done.code and "always()" not in condition) or (
                condition and not _holds(condition, known)
            ):
                continue
            is_refused = self.api.is_full and "upload" in step.get("uses", "")
            known[f"steps.{step.get('id')}.outcome"] = "failure" if is_refused else "success"
            if is_refused:
                continue
            if "uses" in step:
                outputs = self._use(
                    step["uses"], {k: fill(str(v)) for k, v in step["with"].items()}
                )
            else:
                own = {name: fill(value) for name, value in step.get("env", {}).items()}
                outputs = self._run(step["run"], variables | own, done)
            known |= {f"steps.{step.get('id')}.outputs.{k}": v for k, v in outputs.items()}
        vars(done).update({name: fill(each["value"]) for name, each in ACTION["outputs"].items()})
        done.summary = "".join(path.read_text() for path in temp.glob("summary.md"))

    def _use(self, action, given):
        if action.startswith("actions/setup-python"):
            # BUILD_ACTION=1 really installs jevcal for each job.
            stand_in = str(self.folder / "bin" / "python3-stand-in")
            return {"python-path": sys.executable if os.environ.get("BUILD_ACTION") else stand_in}
        if action.startswith("actions/upload-artifact"):
            self.api.upload(given["name"], Path(given["path"]))
        return {}

    def _run(self, script, variables, done):
        assert "${{" not in script, "an input in a script would be run as code"
        (output := Path(variables["RUNNER_TEMP"], "output")).write_text("")
        variables = variables | {"GITHUB_OUTPUT": str(output)}
        if self.is_in_process and script.endswith("-m jevcal.action"):
            from jevcal.action.main import main

            with (
                mock.patch.dict(os.environ, variables),
                chdir(done.workspace),
                redirect_stdout(log := io.StringIO()),
            ):
                code = main()
            done.log += log.getvalue()
        else:
            ran = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script],
                cwd=done.workspace,
                env=variables,
                capture_output=True,
                text=True,
            )
            code = ran.returncode
            done.log += ran.stdout + ran.stderr
        done.code = done.code or code
        return dict(line.split("=", 1) for line in output.read_text().splitlines())


PULL_REQUESTS = '[git]\npull_requests = true\nexclude = ["*.lock"]\n'
CHANGE = {"a.py": "print(1)\n"}


def set_mode(hub, mode):
    edit(hub.suite / "thresholds.toml", 'mode = "block"', f'mode = "{mode}"')
    hub.git.commit("Set the mode")


def outcome(done):
    return done.code, done.verdict, done.approved, done.reason
