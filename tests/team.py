"""Stands in for a team's repository on GitHub: runs its workflows, and protects its main branch.

One pull request is open at a time.
"""

import re
import shutil
from functools import reduce

import yaml

from hub import APP, APP_TOKEN, Hub

ACTION_PIN = f"o/jevcal@{'c' * 40}"
_TERMS = re.compile(r"'.*?'|&&|\|\||startsWith|[a-z][\w.-]*")
_OPERATORS = {"&&": "and", "||": "or", "startsWith": "str.startswith"}


def _evaluate(expression, context):
    """Evaluates one of GitHub's expressions, by rewriting it as Python."""

    def as_python(term):
        if term[0].startswith("'") or term[0] in _OPERATORS:
            return _OPERATORS.get(term[0], term[0])
        value = reduce(lambda at, key: (at or {}).get(key, ""), term[0].split("."), context)
        return repr(value)

    return eval(_TERMS.sub(as_python, expression))


def _filled(values, context):
    def fill(text):
        return re.sub(r"\$\{\{ (.*?) \}\}", lambda e: str(_evaluate(e[1], context)), str(text))

    return {name: fill(value) for name, value in values.items()}


class Team(Hub):
    """`check` is the latest job of the required check on the open pull request."""

    def __init__(self, folder, grader_url):
        super().__init__(folder, grader_url)
        # A step gets these only through its workflow.
        self.vars = {"TYPESAFE_BASE_URL": self.variables.pop("TYPESAFE_BASE_URL")}
        self.secrets = {"TYPESAFE_API_KEY": self.variables.pop("TYPESAFE_API_KEY")}
        self.vars["JEVCAL_APP_CLIENT_ID"] = "id"
        self.suite = self.git.path / "grader"
        self.api.on_new_pull = self._opened_by_app
        self.api.pull, self.api.runs = {"state": "closed", "number": 0}, []
        self._queue = []

    def _run_job(self, job, name, event, attempt):
        context = {"github": {"event": event}, "vars": self.vars, "inputs": {}, "steps": {}}
        if not _evaluate(job.get("if", "1"), context):
            return None
        environment = _filled({"name": job.get("environment", "")}, context)["name"]
        assert not (environment and name == "merge_group"), "it is only for the default branch"
        context["secrets"] = self.secrets | ({"JEVCAL_APP_KEY": "key"} if environment else {})
        done = self.start_job(name, event)
        shutil.move(done.workspace, checkout := done.workspace.with_name("checkout"))
        done.workspace.mkdir()
        self.api.is_read_only = job.get("permissions", {}).get("pull-requests") != "write"
        for step in (each for each in job["steps"] if _evaluate(each.get("if", "1"), context)):
            action, given = step.get("uses", ""), _filled(step.get("with", {}), context)
            if action.startswith("actions/checkout@"):
                done.workspace.rmdir()
                shutil.move(checkout, done.workspace)
            elif action.startswith("actions/create-github-app-token@"):
                assert (given["client-id"], given["private-key"]) == ("id", "key")
                context["steps"][step["id"]] = {"outputs": {"token": APP_TOKEN}}
            elif action:
                assert action == ACTION_PIN
                done.variables |= _filled(step.get("env", {}), context)
                done.variables["GITHUB_RUN_ATTEMPT"] = str(attempt)
                self.use_action(done, given)
            else:
                self._run(step["run"], done.variables, done)
        return done

    def _run_workflow(self, run):
        run["attempt"] += 1
        ((name, job),) = run["workflow"]["jobs"].items()
        done = self._run_job(job, run["event"], run["payload"], run["attempt"])
        run["conclusion"] = "skipped" if done is None else "failure" if done.code else "success"
        if name == "grade":
            assert done, "a skipped job would satisfy the required check"
            self.check = done
        ended = {"head_sha": self.api.head, "conclusion": run["conclusion"]}
        if run["event"] != "workflow_run":
            event = {"action": "completed", "workflow_run": ended}
            self._queue.append(("workflow_run", event, run["workflow"]["name"]))
        return done

    def emit(self, name, event):
        """Runs the workflows that an event starts, and all that they start. Gives the first job."""
        self._queue, jobs = [(name, event, None)], []
        while self._queue:
            name, event, after = self._queue.pop(0)
            for file in sorted(self.git.path.glob(".github/workflows/*.yml")):
                workflow = yaml.safe_load(file.read_text())
                # YAML reads the key `on` as true.
                if name not in workflow[True]:
                    continue
                filters = dict(workflow[True][name] or {}) if name != "schedule" else {}
                if "types" in filters and event["action"] not in filters["types"]:
                    continue
                if after not in filters.get("workflows", [None]):
                    continue
                run = {"id": len(self.api.runs), "path": f".github/workflows/{file.name}"}
                run |= {"event": name, "payload": event, "workflow": workflow, "attempt": 0}
                self.api.runs.append(run)
                jobs.append(self._run_workflow(run))
            while self.api.reruns:
                self._run_workflow(self.api.runs[self.api.reruns.pop()])
        return jobs[0]

    def _pull_event(self, action, **more):
        pull = self.api.whole_pull
        return {"action": action, "number": pull["number"], "pull_request": pull} | more

    def _start_pull(self, title, branch, author, *, fork=False):
        api = self.api
        assert api.pull["state"] == "closed"
        api.comments, api.reviews, api.runs = [], [], []
        api.head, number = self.git("rev-parse", branch), api.pull["number"] + 1
        head = {"sha": api.head, "ref": branch, "repo": {"full_name": "f/r" if fork else "o/r"}}
        api.pull = {"state": "open", "number": number, "node_id": f"PR_{number}", "title": title}
        api.pull |= {"head": head, "base": {"ref": "main"}, "user": {"login": author}}

    def _opened_by_app(self, sent):
        assert sent["base"] == "main"
        self._start_pull(sent["title"], sent["head"], APP)
        self.api.pull["body"] = sent["body"]
        self._queue.append(("pull_request_target", self._pull_event("opened"), None))
        return self.api.whole_pull

    def _commit(self, work):
        """`work` is the files to write, or a function that runs commands. Goes back to main."""
        if callable(work):
            work()
        self.git.commit("Work", None if callable(work) else work)
        self.git("checkout", "-q", "main")

    def open(self, title, work, *, fork=False):
        self.git("checkout", "-qB", "change", "main")
        self._commit(work)
        self._start_pull(title, "change", "stranger" if fork else "author", fork=fork)
        self.emit("pull_request_target", self._pull_event("opened"))
        for artifact in self.api.artifacts[-1:] if fork else ():
            artifact["workflow_run"]["head_repository_id"] = 2
        return self.check

    def push(self, work=None):
        """Adds a commit with this `work`, or only takes note of what a job has pushed."""
        api, before = self.api, self.api.head
        if work:
            self.git("checkout", "-q", api.pull["head"]["ref"])
            self._commit(work)
        api.head = self.git("rev-parse", api.pull["head"]["ref"])
        api.pull["head"] = api.pull["head"] | {"sha": api.head}
        self.emit("pull_request_target", self._pull_event("synchronize", before=before))
        return self.check

    def review(self, login="maintainer"):
        review = self.api.add_review(login) | {"state": "approved"}
        self.emit("pull_request_review", self._pull_event("submitted", review=review))
        return self.check

    def comment(self, text, login="maintainer"):
        issue = {"number": self.api.pull["number"], "pull_request": {"url": "a pull request"}}
        comment = self.api.add_comment(login, text)
        self.emit("issue_comment", {"action": "created", "issue": issue, "comment": comment})
        return self.check

    def merge(self):
        """Squashes the pull request onto main, if its check is green and its head is approved."""
        api = self.api
        assert (self.check.code, self.check.commit) == (0, api.head), self.check.summary
        assert any((r["state"], r["commit_id"]) == ("APPROVED", api.head) for r in api.reviews)
        self.git("merge", "--squash", api.head)
        self.git.commit(api.pull["title"])
        api.pull["state"] = "closed"
