"""Imports an Inspect AI `.eval` or `.json` log. A scorer is a question, and an epoch is a run."""

import io
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from jevcal.base import limits
from jevcal.base.errors import InputError, listed, quoted
from jevcal.base.files.csv import cell_text
from jevcal.base.files.json import parse_json
from jevcal.base.files.models import Name, Record, checked, each_checked
from jevcal.base.files.zstandard import zipfile, zstd
from jevcal.base.text_files import decode, read_bytes, read_text
from jevcal.tables.cells import number
from jevcal.tables.importers.rows import Given, Rows, at_path

# Inspect's letters for correct, partly correct, incorrect and no answer, as it counts them.
_LETTERS = {"C": 1, "P": 0.5, "I": 0, "N": 0}
# Older logs put a placeholder, usually I, beside this explanation.
_NO_GRADE_IN_REPLY = "Grade not found in model output"
_ARCHIVE_ERRORS = (zipfile.BadZipFile, zstd.ZstdError, zlib.error, EOFError)


class _ScoreVersion(Record):
    value: Any = None
    explanation: str | None = None
    reason: str | None = None
    # Who edited the score. The scorer's own version has none.
    provenance: Any = None


class _Score(_ScoreVersion):
    # Empty until the score is edited. Then the original comes first, if there was one.
    history: list[_ScoreVersion] = Field(default_factory=list)

    @property
    def by_scorer(self) -> _ScoreVersion | None:
        """The score as the scorer gave it, or None if it was added by an edit."""
        if not self.history:
            return self
        return self.history[0] if self.history[1:] and not self.history[0].provenance else None


class _Grade(NamedTuple):
    value: Any
    error: str | None = None


class _LogSample(Record):
    id: Name
    epoch: int = 1
    input: Any = None
    scores: dict[str, _Score] | None = None
    metadata: dict[str, Any] | None = None
    error: dict[str, Any] | None = None


class _Scorer(Record):
    name: str


class _EvalSpec(Record):
    model_roles: dict[str, Any] | None = None
    scorers: list[_Scorer] | None = None


class _LogHeader(Record):
    spec: _EvalSpec = Field(alias="eval")
    status: str = "started"
    samples: list[Any] | None = None


def _from_archive(path: Path) -> tuple[Any, list[Any]]:
    """Read the header and the samples of an `.eval` archive.

    Its summaries and journal only repeat the samples. A retried sample is stored twice under one
    name, and is read once.
    """
    try:
        with zipfile.ZipFile(io.BytesIO(read_bytes(path))) as archive:
            if sum(member.file_size for member in archive.infolist()) > limits.FILE_BYTES:
                raise InputError(f"{path}: unpacks to more than a file may hold.")
            names = list(dict.fromkeys(archive.namelist()))

            def member(name: str) -> Any:
                return parse_json(decode(archive.read(name), path), f"{path}, {name}")

            header = member("header.json" if "header.json" in names else "_journal/start.json")
            return header, [member(n) for n in names if re.fullmatch(r"samples/.*\.json", n)]
    except (*_ARCHIVE_ERRORS, KeyError, RuntimeError, ValueError) as error:
        raise InputError(f"{path}: not a complete Inspect log ({error}).") from None


def _grades(sample: _LogSample) -> Iterator[tuple[str, _Grade]]:
    """Yield what each scorer itself said, before anyone corrected it."""
    for name, edited in (sample.scores or {}).items():
        if (score := edited.by_scorer) is None:
            continue
        values = {name: score.value}
        if isinstance(score.value, dict):
            values = {f"{name}.{key}": value for key, value in score.value.items()}
        is_unparsed = (score.explanation or "").startswith(_NO_GRADE_IN_REPLY)
        for question, value in values.items():
            if is_unparsed or score.reason == "grader_failed":
                yield question, _Grade(None, "the judge's reply held no grade")
            else:
                yield question, _Grade(value)


def _on_another_scale(samples: list[_LogSample]) -> set[str]:
    """Find the scorers that give numbers outside 0 to 1.

    Their letters are not converted: on a scale from 1 to 5, a C read as 1 would be the worst score.
    """
    numbers = ((name, number(str(g.value))) for each in samples for name, g in _grades(each))
    return {name for name, value in numbers if value is not None and not 0 <= value <= 1}


def _label(given: Given, raw: dict[str, Any], sample: _LogSample) -> str | None:
    if given.label_field is None:
        return None
    value = at_path(sample.metadata, given.label_field)
    return given.label(at_path(raw, given.label_field) if value is None else value)


def read(given: Given) -> Rows:
    path = given.path
    if path.suffix.lower() == ".eval":
        whole, raws = _from_archive(path)
    else:
        whole, raws = parse_json(read_text(path), path), []
    header = checked(_LogHeader, whole, path)
    raws = raws or header.samples or []
    samples = each_checked(_LogSample, enumerate(raws, 1), f"{path}, sample")
    # `eval.model` is the model that was graded, so the grader comes from the roles.
    model = given.model or cell_text(at_path(header.spec.model_roles, "grader.model"))
    scored = (name for sample in samples for name, _ in _grades(sample))
    questions = list(dict.fromkeys(scored)) or [each.name for each in header.spec.scorers or ()]
    judged = given.label_field and given.judged(questions)
    if judged:
        given.refuse_own_verdict_as_label(f"scores.{judged.partition('.')[0]}")
    scaled = _on_another_scale(samples)
    rows = Rows()
    for raw, sample in sorted(zip(raws, samples, strict=True), key=lambda p: (p[1].id, p[1].epoch)):
        grades = dict(_grades(sample))
        edits = sum(bool(score.history) for score in (sample.scores or {}).values())
        rows.skipped["edits that people made to scores"] += edits
        for name in questions:
            score, error = grades.get(name, _Grade(None))
            rows.add_score(
                sample.id,
                name,
                score if name in scaled else _LETTERS.get(str(score), score),
                run=sample.epoch,
                model=model,
                label=_label(given, raw, sample) if name == judged else None,
                error=error or (at_path(sample.error, "message") if score is None else None),
                state=sample.input if isinstance(sample.input, str) else None,
            )
    if not any(row["label"] for row in rows.rows):
        fields = dict.fromkeys(key for sample in samples for key in sample.metadata or ())
        problem = (
            f"No sample has a label in {quoted(given.label_field)}."
            if given.label_field
            else "Inspect has no fixed place for a person's label."
        )
        rows.cautions.append(
            f"{problem} Name it with --label-field ({listed(['target', *fields], 10)})."
        )
    if model is None:
        rows.cautions.append("The log has no grader role. Say which model graded with --model.")
    if header.status != "success":
        rows.cautions.append(f"The log's status is {header.status}, so samples may be missing.")
    return rows
