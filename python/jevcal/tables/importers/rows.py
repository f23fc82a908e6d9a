"""What every importer is given, and the rows that it collects."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jevcal.base.errors import InputError, listed, quoted
from jevcal.base.files.csv import cell_text
from jevcal.model.answers import BadAnswerError, is_refusal, read_answer
from jevcal.model.questions import ANSWER_WORDS, plain_word, respellings
from jevcal.tables import cells

COLUMNS = (
    *("case_id", "question", "run", "model", "probability", "answer", "label", "reviewer"),
    *("group", "yes_means", "question_hash", "error", "reason", "state"),
)
# The parts of an answer that hold numbers.
_NUMBERS = ("noul", "score", "confidence", "probabilities")


@dataclass(frozen=True)
class Given:
    """The path to import, with the options that supply what its format doesn't record."""

    path: Path
    model: str | None = None
    labels: Path | None = None
    dataset: Path | None = None
    label_field: str | None = None
    id_field: str | None = None
    question: str | None = None
    recordings: Sequence[Path] = ()
    label_words: Mapping[str, str] = field(default_factory=dict)

    def required_model(self, tool: str) -> str:
        if not self.model:
            raise InputError(f"{tool} doesn't record which model answered. Name it with --model.")
        return self.model

    def refuse_own_verdict_as_label(self, *fields: str) -> None:
        """Refuse a `label_field` that is, or lies within, a field that the judge filled in."""
        if any(f"{self.label_field}.".startswith(f"{each}.") for each in fields):
            raise InputError(
                f"--label-field {self.label_field} is the judge's own verdict, so the judge would "
                "always agree with it. Name a field that holds your labels."
            )

    def judged(self, questions: Collection[str]) -> str | None:
        """Return the question that a label judges, where the label is on a whole row."""
        if self.question in questions or (self.question is None and len(questions) < 2):
            return self.question or next(iter(questions), None)
        if self.question is not None:
            raise InputError(
                f"--question is {quoted(self.question)}, but the file has {listed(questions, 10)}."
            )
        raise InputError(
            "the labels don't name a question. Say which they judge with --question "
            f"({listed(questions, 10)})."
        )

    def label(self, value: object) -> str | None:
        if isinstance(value, dict | list):
            raise InputError(
                f"{self.path}: the label {quoted(value)} is not one word or number. Correct it, "
                "or check --label-field."
            )
        text = (cell_text(value) or "").strip()
        return respellings(self.label_words).get(plain_word(text), text) or None


def unknown_label(where: str, word: str) -> InputError:
    return InputError(
        f"{where}: the label {quoted(word)} is not known. Map it with --label-word "
        f"{quoted(word + '=pass')} (or =fail)."
    )


@dataclass
class Rows:
    rows: list[dict[str, Any]] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    cautions: list[str] = field(default_factory=list)
    # What yes usually means in this format, unless the user says otherwise.
    usual_yes_means: str | None = None
    # Whether labels such as `true` are written as pass and fail, once it is known what yes means.
    has_answers_as_labels: bool = False
    _runs: Counter[tuple[str, str, object]] = field(default_factory=Counter)

    def add(self, case_id: str, question: str, raw_answer: object, **columns: Any) -> None:
        """Add a row. An answer that is absent or impossible becomes a missing grade."""
        row = {"case_id": case_id, "question": question, **columns}
        self._runs[key := (case_id, question, row.get("model"))] += 1
        row.setdefault("run", self._runs[key] - 1)
        if isinstance(raw_answer, dict):
            raw_answer = raw_answer | {
                k: as_number(raw_answer[k]) for k in _NUMBERS if k in raw_answer
            }
        try:
            answer = read_answer(raw_answer)
            row |= {"probability": answer.noul} if answer.type == "noul" else {"answer": raw_answer}
        except BadAnswerError as error:
            row["error"] = "blocked" if is_refusal(raw_answer) else row.get("error") or str(error)
        self.rows.append(row)

    def add_opinions(self, opinions: Sequence[Mapping[str, Any]]) -> None:
        """Repeat the last row for each reviewer's opinion. The copies all belong to one run."""
        graded = self.rows.pop()
        self.rows += [{**graded, **each} for each in opinions] or [graded]

    def add_score(self, case_id: str, question: str, score: object, **columns: Any) -> None:
        """Add a row for a score, which stays on its own scale. Yes and no become 1 and 0.

        So do pass and fail, which also say that yes means pass.
        """
        word = str(score).strip().lower()
        if word in ("pass", "fail"):
            word, columns = "yes" if word == "pass" else "no", columns | {"yes_means": "pass"}
        value = float(ANSWER_WORDS[word]) if word in ANSWER_WORDS else cells.number(word)
        if value is None:
            error = "no score" if score is None else f"the score {quoted(score)} is not a number"
            self.add(case_id, question, None, **columns | {"error": columns.get("error") or error})
            return
        self.add(case_id, question, noul(0), **columns)
        self.rows[-1]["probability"] = value
        advice = "Give their scale with --scale to read them."
        caution = f"{question} has scores outside 0 to 1. {advice}"
        if not 0 <= value <= 1 and caution not in self.cautions:
            self.cautions.append(caution)


def as_number(value: Any) -> Any:
    """Turn text such as "0.93" into its number, in an object too. Other values stay as they are."""
    if isinstance(value, dict):
        return {key: as_number(each) for key, each in value.items()}
    found = cells.number(value.strip()) if isinstance(value, str) else None
    return value if found is None else found


def noul(probability: object) -> dict[str, object] | None:
    return None if probability is None else {"type": "noul", "noul": probability}


def at_path(value: Any, path: str) -> Any:
    """Look up `path` as a whole key, or else as a dotted path. Return None if it is absent."""
    if isinstance(value, Mapping) and path in value:
        return value[path]
    first, dot, rest = path.partition(".")
    return at_path(value.get(first), rest) if dot and isinstance(value, Mapping) else None
