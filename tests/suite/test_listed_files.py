"""The ledger lists the files that it rests on, and notices any that is lost or shortened."""

import shutil

import pytest

import jevcal
from support import causes, cli, label_queue, ledger_files, log_of, refusal, words


@pytest.fixture
def audited(approving, server):
    """It has a file of each kind that the ledger lists."""
    assert jevcal.grade(approving, f"good {words(0)}\n+a\n", base_url=server.url).approved
    label_queue(approving)
    server.run(approving)
    return approving


def first_of(suite, folder):
    return min(path for path in (suite / folder).rglob("*.jsonl") if path.is_file())


def shorten(path):
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-1]))


def change_a_digit(path):
    path.write_bytes(path.read_bytes().replace(b'"schema": 1,', b'"schema":  1,', 1))


@pytest.mark.parametrize("folder", ["labels", "runs", "cases", "journal/audits", "ledger"])
def test_a_harmed_file_is_damage_until_it_is_restored(audited, folder):
    path = first_of(audited, folder)
    content = path.read_bytes()
    for harm in (type(path).unlink, shorten, change_a_digit):
        harm(path)
        assert "damaged" in [cause.kind for cause in jevcal.check(audited).causes]
        cli("calibrate", audited, "--resamples", 1, code=2)
        path.write_bytes(content)
    assert jevcal.check(audited).may_approve


def test_an_accepted_loss_is_said_and_the_rest_of_the_file_stays_listed(audited):
    assert "is whole" in refusal("labels", audited, "--restart-ledger", "--reason", "x")
    path = max(audited.glob("labels/*"))
    content = path.read_bytes()
    path.write_bytes(content.replace(b'"model"', b'"someone"'))
    assert causes(audited) == {"ledger_incomplete"}
    jevcal.labels(audited, restart_ledger=True, reason="Renamed a reviewer")
    assert "Renamed a reviewer" in cli("check", audited).out
    shorten(path)
    assert causes(audited) == {"ledger_incomplete"}


def test_a_lost_newest_run_can_be_accepted(certified, server):
    server.run(certified, "--new")
    log_of(certified).unlink()
    assert causes(certified) == {"grades_missing"}
    jevcal.labels(certified, restart_ledger=True, reason="A trial run")
    assert jevcal.check(certified).may_approve


@pytest.mark.parametrize(
    "saved_as",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.rstrip(b"\n"),
        lambda text: text.replace(b"\n", b"\r\n").rstrip(b"\r\n"),
        lambda text: text + b"\n",
        lambda text: b"\xef\xbb\xbf" + text,
    ],
)
def test_files_as_an_editor_or_windows_saves_them_are_no_damage(audited, saved_as):
    for path in audited.rglob("*.jsonl"):
        if content := path.read_bytes():
            path.write_bytes(saved_as(content))
    assert jevcal.check(audited).may_approve


def test_packed_logs_and_sorted_files_of_labels_are_no_damage(audited):
    jevcal.pack(audited)
    (audited / "labels" / "mine").mkdir()
    for number, path in enumerate(sorted(audited.glob("labels/*.jsonl"))):
        shutil.move(path, audited / "labels" / "mine" / f"{number}.jsonl")
    assert jevcal.check(audited).may_approve


def test_dropping_the_last_labels_and_the_revocation_turns_nothing_green(approving, server):
    for number in range(3):
        jevcal.grade(approving, f"good {words(number)}\n+a\n", base_url=server.url)
    label_queue(approving, "fail")
    assert "approval_revoked" in causes(approving)
    shorten(max(approving.glob("labels/*")))
    for path in ledger_files(approving):
        if b'"revoked"' in path.read_bytes().splitlines()[-1]:
            shorten(path)
    assert "ledger_incomplete" in causes(approving)


def test_a_command_with_nothing_new_adds_no_file(certified, server):
    before = set(certified.rglob("*.jsonl"))
    server.run(certified)
    assert set(certified.rglob("*.jsonl")) == before
