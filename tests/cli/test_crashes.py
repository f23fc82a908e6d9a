"""A crash or a closed pipe is never taken for a failed gate."""

import os
import subprocess
import sys

import pytest

from jevcal.base.errors import ServiceError
from jevcal.cli.main import command_line
from jevcal.gate import grading as grade_module
from support import cli


class PanicError(BaseException):
    """What PyO3 raises for a panic is no `Exception` either."""


@pytest.mark.parametrize("error", [ZeroDivisionError, PanicError])
def test_an_unforeseen_error_is_one_line_and_never_a_failed_gate(
    proven, server, monkeypatch, error
):
    def crash(*_):
        raise error

    monkeypatch.delenv("JEVCAL_DEBUG")
    monkeypatch.setattr(grade_module, "_decide", crash)
    assert server.grade(proven, "good", code=2).err.count("\n") == 1
    in_shadow = server.grade(proven, "good", "--shadow", "--json")
    assert (error.__name__ in in_shadow.err, in_shadow.json["error"]["code"]) == (
        True,
        "unforeseen",
    )


@pytest.mark.parametrize("command", command_line().commands)
def test_under_json_a_usage_error_is_json_too(command):
    done = cli(command, "--json", "--no-such-flag", code=2)
    assert done.json["error"]["code"] == "bad_input"
    assert done.err == f"error: {done.json['error']['message']}\n"


def test_under_json_bad_input_and_a_failed_service_have_their_codes(tmp_path, monkeypatch):
    error = cli("calibrate", tmp_path / "absent.csv", "--json", code=2).json["error"]
    assert (error["code"], "absent.csv" in error["message"]) == ("bad_input", True)

    def unreachable(*_, **__):
        raise ServiceError("the service is down.")

    monkeypatch.setattr("jevcal.check", unreachable)
    assert cli("check", "grader", "--json", code=3).json["error"]["code"] == "service_failed"


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a POSIX pipe")
@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_closed_pipe_is_not_a_failed_gate(options):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [sys.executable, "-m", "jevcal", "plan", *options], stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1)


def test_an_interrupted_check_does_not_exit_like_a_failed_one(monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("jevcal.check", interrupted)
    assert cli("check", "grader", code=None).code == 130
