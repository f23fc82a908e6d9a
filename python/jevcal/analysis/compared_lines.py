"""Chooses the lines at which two graders are compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jevcal.analysis.plain_judges import word_lines
from jevcal.base.errors import InputError, quoted
from jevcal.base.validation import share
from jevcal.calibration.evidence import tuned_lines
from jevcal.model.dataset import QuestionData
from jevcal.model.pairing import Matched
from jevcal.model.read_options import PathLike
from jevcal.model.scales import as_grade
from jevcal.model.thresholds import Thresholds
from jevcal.model.thresholds_reader import read_thresholds
from jevcal.stats.lines import Lines


@dataclass(frozen=True)
class GivenLines:
    file: Thresholds | None
    pair: tuple[float, ...]

    @classmethod
    def of(cls, path: PathLike | None, *pair: float | None) -> "GivenLines":
        given = [line for line in pair if line is not None]
        if len(given) == 1 or (given and path is not None):
            raise InputError("give both a pass line and a fail line, or else a thresholds file.")
        file = None if path is None else read_thresholds(Path(path))
        return cls(file, tuple(given))

    def lines(self, data: QuestionData) -> Lines | None:
        question = data.question
        if self.file and (saved := self.file.questions.get(question.id)):
            if not question.means_as_saved(saved):
                raise InputError(
                    f"the thresholds for {quoted(question.id)} are for another yes_means, scale or "
                    "passing options. Calibrate again."
                )
            return saved.lines
        grades = (share(as_grade(line, question.scale, "a line"), "a line") for line in self.pair)
        return Lines(question.polarity, *grades) if self.pair else None


def _tuned_for_old(data: QuestionData, confidence: float) -> Lines:
    """A judge that only says yes or no is taken at its word, where tuning would drop a line."""
    tuned = tuned_lines(data, confidence)
    lacks_a_line = None in (tuned.pass_line, tuned.fail_line)
    return (lacks_a_line and word_lines(data.sample, data.question)) or tuned


def starting_lines(matched: Matched) -> tuple[Lines, Lines] | None:
    """Gives each grader's starting lines, or None unless both give a probability of passing."""
    sides = matched.old, matched.new
    if not all(side.has_grades and side.question.yes_means for side in sides):
        return None
    old, new = (side.question.policy.start(side.question.polarity) for side in sides)
    return old, new


def lines_in_use(
    matched: Matched, given: Sequence[GivenLines], confidence: float
) -> tuple[Lines, Lines] | None:
    """Gives the saved or given lines of OLD and of NEW, or None if the question has neither."""
    old, new = matched.old, matched.new
    if starting_lines(matched) is None:
        return None
    old_lines, new_lines = given[0].lines(old), given[1].lines(new)
    if not (old_lines or new_lines):
        return None
    old_lines = old_lines or _tuned_for_old(old, confidence)
    new_lines = new_lines or old_lines
    if new_lines.yes_means != new.question.yes_means:
        raise InputError(
            f"yes means the opposite in NEW for {quoted(new.question.id)}. Give NEW its own "
            "lines, with --new-thresholds."
        )
    return old_lines, new_lines
