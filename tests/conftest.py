import gc
import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from hub import PULL_REQUESTS, Hub
from jevcal.base.reasons import Reason
from jevcal.grader.routes import ROUTES
from support import (
    DirectServer,
    Server,
    budget_suite,
    by_first_word,
    cli,
    edit,
    installed,
    is_listed_code,
    label_queue,
    make_suite,
)
from team import ACTION_PIN, Team

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("EXAMPLES", 60)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    # A long test that starts last would leave the other cores idle.
    items.sort(key=lambda item: item.get_closest_marker("long") is None)


def pytest_collection_finish():
    # Otherwise every full collection walks all the imported libraries again.
    gc.freeze()


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """No test can reach the real service, whatever the developer's shell has set."""
    for route in ROUTES.values():
        monkeypatch.setenv(route.url_variable, "http://127.0.0.1:0")
        monkeypatch.delenv(route.key_variable, raising=False)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    # So that a crash is never taken for a refusal.
    monkeypatch.setenv("JEVCAL_DEBUG", "1")
    for name in ("TYPESAFE_DEFAULT_MODEL", "FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def only_listed_codes(monkeypatch):
    made = set()
    original = Reason.__init__

    def record(self, code, message):
        made.add(code)
        original(self, code, message)

    monkeypatch.setattr(Reason, "__init__", record)
    yield
    assert [code for code in made if not is_listed_code(code)] == [], (
        "add it to docs/reference/reason-codes.md"
    )


@pytest.fixture
def server(request):
    """Grades states that start with `good` 0.97, with `bad` 0.03, and any other 0.7."""
    only_needs_grades = request.path.parent.name in ("calibration", "gate", "suite", "labelling")
    with (DirectServer if only_needs_grades else Server)(by_first_word) as started:
        yield started


@pytest.fixture
def simulator():
    """Answers questions of every type, from the simulated grader."""
    with Server() as started:
        yield started


@pytest.fixture(scope="session")
def proven_original(tmp_path_factory):
    known_bad = [{"id": "planted", "state": "bad planted", "labels": {"q": "fail"}}]
    suite = make_suite(tmp_path_factory.mktemp("proven"), 260, repeats=1, known_bad=known_bad)
    with DirectServer(by_first_word) as started:
        started.run(suite)
    assert (
        cli("calibrate", suite, "--write", "--json").json["questions"]["q"]["verdict"] == "proven"
    )
    return suite


@pytest.fixture(scope="session")
def certified_original(tmp_path_factory):
    known_bad = [{"id": "planted", "state": "bad planted", "labels": {"q": "fail"}}]
    folder = tmp_path_factory.mktemp("certified")
    suite = make_suite(folder, 136, repeats=1, known_bad=known_bad)
    with DirectServer(by_first_word) as started:
        started.run(suite)
    assert cli("calibrate", suite, "--write", "--json").json["questions"]["q"]["mode"] == "block"
    return suite


@pytest.fixture(scope="session")
def approving_original(tmp_path_factory):
    settings = "[gate.approve]\nmax_lines = 10\n[review]\naudit_rate = 1\n"
    with DirectServer(by_first_word) as started:
        suite = budget_suite(tmp_path_factory.mktemp("approving"), started, settings=settings)
    label_queue(suite)
    assert cli("calibrate", suite, "--write", "--json").json["budget"]["may_approve"]
    return suite


@pytest.fixture
def approving(approving_original, tmp_path):
    """A suite under `budget` whose gate approves short changes, and audits every change."""
    return shutil.copytree(approving_original, tmp_path / "suite")


@pytest.fixture
def certified(certified_original, tmp_path):
    """A suite with just enough cases to be proven by the rule `anytime`."""
    return shutil.copytree(certified_original, tmp_path / "suite")


@pytest.fixture
def proven(proven_original, tmp_path):
    """A suite that was run, and whose one question is saved as proven."""
    return shutil.copytree(proven_original, tmp_path / "suite")


@pytest.fixture(scope="module")
def browser():
    program = installed("chromium", "chromium-browser")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def hub(tmp_path, server, certified):
    """Its suite may approve. The grader goes by the first word of a title."""
    hub = Hub(tmp_path, server.url)
    hub.suite = shutil.copytree(certified, hub.git.path / "grader")
    edit(hub.suite / "jevcal.toml", "[grouping]", PULL_REQUESTS + "[grouping]")
    cli("calibrate", hub.suite, "--write")
    hub.git.commit("Add the suite")
    yield hub
    hub.api.shutdown()
    hub.api.server_close()


@pytest.fixture
def team(tmp_path, server, approving):
    """A repository with a gate under `budget`, and the workflows that `init` writes."""
    team = Team(tmp_path, server.url)
    shutil.move(approving, team.suite)
    edit(team.suite / "jevcal.toml", "[grouping]", PULL_REQUESTS + "[grouping]")
    cli("calibrate", team.suite, "--write")
    cli("init", team.suite, "--workflows", ACTION_PIN)
    team.git.commit("Add the gate")
    yield team
    team.api.shutdown()
    team.api.server_close()
