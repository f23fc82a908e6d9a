"""Turns lines that were given as options into thresholds, to be checked as saved ones are."""

import math

from jevcal.base.errors import InputError
from jevcal.base.validation import share
from jevcal.model.dataset import Dataset
from jevcal.model.questions import Question
from jevcal.model.scales import as_grade
from jevcal.model.thresholds import SavedQuestion, Thresholds
from jevcal.stats.lines import ByVerdict, Lines


def _lines_of(question: Question, given: ByVerdict[float | None]) -> Lines:
    """One line alone is a plain cutoff: it keeps its own value, and the other side has the rest."""
    grades = ByVerdict(
        *(
            None if line is None else share(as_grade(line, question.scale, name), name)
            for line, name in zip(given, ("--pass-line", "--fail-line"), strict=True)
        )
    )
    yes, no = grades.by_answer(question.polarity)
    # Where both lines are equal, yes wins a grade that lies on them.
    if no is None:
        no = yes
    elif yes is None and no < 1:
        yes = math.nextafter(no, 1)
    return Lines.from_answers(question.polarity, yes=yes, no=no)


def _as_saved(question: Question, given: ByVerdict[float | None]) -> SavedQuestion:
    policy = question.policy
    if policy.rule == "budget":
        raise InputError("the rule budget proves only the lines that it chose. Leave it out.")
    return SavedQuestion(
        lines=_lines_of(question, given),
        mode="block",
        passing=question.passing,
        question_hash=question.hash,
        max_false_pass=policy.max_false_pass,
        max_false_fail=policy.max_false_fail,
        max_escalation=1 if policy.max_escalation is None else policy.max_escalation,
        rule=policy.rule,
        scale=str(question.scale) if question.scale else None,
        is_given=True,
    )


def thresholds_at(table: Dataset, given: ByVerdict[float | None], confidence: float) -> Thresholds:
    """Gives every question that can have lines these ones, with the table's own model and date."""
    questions = {
        name: _as_saved(question, given)
        for name, question in table.gate_questions.items()
        if question.yes_means and table.by_question[name].has_grades
    }
    if not questions:
        raise InputError(
            f"{table.provenance.source}: no question has a probability of passing, so lines don't "
            "apply. A choice or a score needs probabilities, and --passing."
        )
    return Thresholds(
        model=table.model,
        graded_at=table.provenance.graded_at,
        known_bad_hash=table.provenance.known_bad_hash,
        questions=questions,
        confidence=confidence,
        max_gate_false_fail=table.gate_policy.max_false_fail,
    )
