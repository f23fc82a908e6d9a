"""The step that approves the graded commit on GitHub, or takes an earlier approval back."""

from jevcal.action.github import HostedRepository, is_bot, login_of
from jevcal.action.settings import ActionSettings
from jevcal.git.github.client import GitHubError


def _as_app(settings: ActionSettings) -> HostedRepository:
    if not settings.app_token:
        raise GitHubError("`on-approval` needs `app-token`, which is empty.")
    return HostedRepository(settings, as_app=True)


class GateApproval:
    """The gate's own reviews of the event's pull request. Its methods raise `GitHubError`."""

    def __init__(self, settings: ActionSettings) -> None:
        self._settings = settings
        self._graded = settings.event()["pull_request"]
        self._number = self._graded["number"]
        self._marker = f"<!-- {settings.suite_tag} -->"
        github = HostedRepository(settings)
        self._pull = github.pull(self._number)
        by_apps = filter(is_bot, github.reviews(self._number))
        self._reviews = [each for each in by_apps if (each["body"] or "").startswith(self._marker)]

    @property
    def is_at_head(self) -> bool:
        """Whether the pull request is open, and still ends at the commit that this job graded."""
        is_same = self._pull["head"]["sha"] == self._graded["head"]["sha"]
        return bool(is_same and self._pull["state"] == "open")

    @property
    def was_edited(self) -> bool:
        """Whether it has got another title or base, which this job did not grade."""
        now, then = ((each["title"], each["base"]["ref"]) for each in (self._pull, self._graded))
        return now != then

    @property
    def is_from_fork(self) -> bool:
        """A certificate is about a team's usual changes, and not about what a stranger may try."""
        return (self._graded["head"]["repo"] or {}).get("full_name") != self._settings.repository

    def give(self) -> None:
        """Approves the graded commit, and switches on auto-merge for it if the team chose that.

        Each is done once for a commit, so whichever a person undoes stays undone.
        """
        app, commit = _as_app(self._settings), self._graded["head"]["sha"]
        earlier = [each["state"] for each in self._reviews if each["commit_id"] == commit]
        if "DISMISSED" in earlier:
            self.withdraw()
            return
        if not earlier:
            app.approve(self._number, commit, f"{self._marker}\njevcal approves commit {commit}.")
        method = self._settings.on_approval
        is_due = not earlier or self._settings.event().get("action") == "ready_for_review"
        is_ready = not (self._pull.get("draft") or self._pull.get("auto_merge"))
        if method != "approve" and is_due and is_ready:
            app.enable_auto_merge(self._pull["node_id"], commit, str(method))

    def withdraw(self) -> None:
        """Undoes `give`, which would otherwise let a later commit merge. A person's acts stay."""
        merger = ((self._pull.get("auto_merge") or {}).get("enabled_by") or {}).get("login")
        if any(login_of(each) == merger for each in self._reviews):
            _as_app(self._settings).disable_auto_merge(self._pull["node_id"])
        for review in (each for each in self._reviews if each["state"] == "APPROVED"):
            why = "jevcal does not approve this pull request as it is now."
            _as_app(self._settings).dismiss(self._number, review["id"], why)


def act_on_verdict(settings: ActionSettings) -> None:
    """Gives or withdraws the gate's approval, unless a later job has the say."""
    approval = GateApproval(settings)
    if not approval.is_at_head:
        return
    if not settings.is_approved:
        approval.withdraw()
    elif not (approval.was_edited or approval.is_from_fork):
        approval.give()
