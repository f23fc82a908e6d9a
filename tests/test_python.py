"""Python does all that the command line does."""

import asyncio
import inspect
import json
import typing

import numpy as np
import pytest

import jevcal
from jevcal.cli.main import command_line
from jevcal.model.read_options import TableOptions
from support import cli, make_suite, noisy_rows, write_csv

# These only say where output goes, or how input arrives; results have methods for them.
OF_THE_TERMINAL = {
    *("json", "out", "no_states", "write", "junit", "markdown", "csv", "format", "json_state"),
    *("web", "port", "change", "source", "sources", "suite", "folder", "tool", "relabel"),
}
RENAMED = {
    "column": "columns",
    "label_word": "label_words",
    "label_column": "label_columns",
    "grader": "graders",
    "recording": "recordings",
    "fault": "faults",
    "change_id": "id",
}


@pytest.mark.parametrize("name", command_line().commands)
def test_each_command_is_a_documented_function_with_its_options(name):
    function = getattr(jevcal, "import_grades" if name == "import" else name)
    assert function.__doc__
    if name == "sweep":
        from jevcal.analysis.results.sweeping import sweep_source as function
    parameters = inspect.signature(function).parameters
    taken = set(parameters)
    if any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        (further,) = (each for each in parameters.values() if each.kind is each.VAR_KEYWORD)
        described = next(iter(typing.get_args(further.annotation)), TableOptions)
        taken |= {*TableOptions.__annotations__, *described.__annotations__}
    if name == "review":
        assert {"import_sheet", "second_look"} <= taken | set(jevcal.__all__)
        taken |= {"sheet", "second_look"}
    options = {each.name for each in command_line().commands[name].params}
    assert {RENAMED.get(each, each) for each in options - OF_THE_TERMINAL} - taken == set()


@pytest.mark.parametrize("name", ["groups", "sweep", "diagnose"])
def test_a_function_gives_its_commands_json(name, certified):
    found = getattr(jevcal, name)(certified).to_dict()
    assert json.loads(json.dumps(found)) == cli(name, certified, "--json").json


def test_run_works_inside_a_running_event_loop(tmp_path):
    async def notebook():
        with jevcal.simulate() as server:
            return jevcal.run(make_suite(tmp_path, 4), base_url=server.url)

    result = asyncio.run(notebook())
    assert (result.complete, result.requests) == (True, 8)


def test_results_give_figures_and_write_their_report(tmp_path):
    old, new = (write_csv(tmp_path / f"{n}.csv", noisy_rows(60, lean=n)) for n in (1, 2))
    results = {
        "rates roc bins escalation spread reliability brier": jevcal.calibrate(
            old, yes_means="pass"
        ),
        "changes points": jevcal.compare(old, new, yes_means="pass"),
        "bins spread": jevcal.diagnose(old),
        "auc brier variance decided roc reliability": jevcal.rank(old, new, yes_means="pass"),
    }
    for names, result in results.items():
        assert list(result.figures()) == names.split()
        result.write_report(tmp_path / "report.html")
        assert (tmp_path / "report.html").read_text("utf-8").count('class="chart"') == len(
            names.split()
        )
    ranking = result.questions["q"].graders
    forest = result.figures("q")["auc"].data[0]
    assert (forest.y, forest.x) == (("2", "1"), (ranking["2"].auc.value, ranking["1"].auc.value))
    roc = result.figures()["roc"].data[0]
    assert np.trapezoid(roc.y, roc.x) == pytest.approx(ranking["2"].auc.value, abs=1e-3)
