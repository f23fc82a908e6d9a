"""An example suite, graded by the simulator through the real client."""

import re
from pathlib import Path

from jevcal.base.errors import ServiceError
from jevcal.base.result import json_text
from jevcal.base.text_files import read_settings
from jevcal.commands.calibrate import calibrate
from jevcal.commands.run import run_suite
from jevcal.data.read_options import PathLike
from jevcal.files.json import json_line
from jevcal.files.storage import replace_file
from jevcal.grader.simulator.server import Simulator
from jevcal.grader.suite_run import RunOptions
from jevcal.results.calibration import Calibration
from jevcal.suites import example, starter

_CASES = 400
# A demo that an earlier version wrote is resumed too.
_ALL_IN_GATE = example.CONFIG.replace("in_gate = false\n", "")
_DEMOS = (example.CONFIG, _ALL_IN_GATE, re.sub(r'rule = ".*"\n|\[gate\]\n.*\n\n', "", _ALL_IN_GATE))
_KNOWN_BAD = {
    "planted-approval": "keeps_checks",
    "moved-count": "matches_summary",
    "date-comparison": "matches_summary",
}


def _for_the_guide() -> dict[str, str]:
    """A good change to grade, and later cases for a fresh validation."""
    later = list(example.example_cases(_CASES, seed=1, prefix="later"))
    good = next(
        case
        for case in later
        if all(label["verdict"] == "pass" for label in case["labels"].values())
    )
    fresh = (case | {"split": "validation"} for case in later if case is not good)
    return {
        "guide/change.json": json_line(good["state"]),
        "guide/fresh-cases.jsonl": "".join(map(json_line, fresh)),
    }


def _run(folder: Path) -> None:
    """A folder that already holds the demo is resumed."""
    config = folder / "jevcal.toml"
    if not (config.is_file() and read_settings(config) in _DEMOS):
        known_bad = [starter.known_bad_case(*pair, as_text=False) for pair in _KNOWN_BAD.items()]
        starter.write_suite(
            folder, example.CONFIG, example.example_cases(_CASES), known_bad, _for_the_guide()
        )
    with Simulator() as simulator:
        result = run_suite(folder, RunOptions(base_url=simulator.url, sends_key=False))
    if not result.complete:
        raise ServiceError(
            f"the simulated run is incomplete. {result.stopped.message if result.stopped else ''} "
            "Run the demo again."
        )


def demo(folder: PathLike = "jevcal-demo") -> Calibration:
    """Writes an example suite in `folder`, simulates its grades, and gives its `Calibration`."""
    _run(place := Path(folder))
    result = calibrate(place)
    result.write_thresholds(place / "thresholds.toml")
    result.write_report(place / "report.html")
    replace_file(place / "calibration.json", json_text(result))
    return result
