"""What the Action makes of a pull request that brings audits, or takes them away."""

import shutil

import jevcal
from hub import CHANGE
from support import label_queue, words


def test_a_revocation_can_be_merged_and_audits_cannot_be_dropped(hub, approving_original, server):
    shutil.rmtree(hub.suite)
    shutil.copytree(approving_original, hub.suite)
    hub.git.commit("Move to a budget")

    def bring_escapes(numbers):
        for number in numbers:
            jevcal.grade(hub.suite, f"good {words(number)}\n+a\n", base_url=server.url)
        label_queue(hub.suite, "fail")

    bring_escapes([0])
    hub.git.commit("One escape")
    (audit,) = hub.suite.glob("journal/audits/*")
    dropped = hub.pull_request("good", {audit.relative_to(hub.git.path): ""})
    assert (dropped.code, dropped.reason) == (1, "check_failed")

    bring_escapes([1, 2])
    revoking = hub.pull_request("good", {})
    assert (revoking.code, "Approval is revoked" in revoking.summary) == (0, True)
    hub.git("merge", revoking.commit)
    later = hub.pull_request("good", CHANGE)
    assert (later.approved, "Approval is revoked" in later.summary) == ("false", True)
    assert "The grader checks only q. A change counts as bad if a reviewer would" in later.summary
