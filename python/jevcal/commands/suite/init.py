"""Starts a suite: from examples, from a folder of diffs and a sheet of labels, or from git."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unicodedata import normalize

from jevcal.data.questions import Question, plain_word
from jevcal.data.reading import Reading
from jevcal.data.states import state_text
from jevcal.errors import InputError, counted, listed, quoted
from jevcal.readers.git.changes import change_between, remarks_on
from jevcal.readers.git.repository import Repository
from jevcal.readers.tables import cells
from jevcal.readers.tables.cases import split_tags
from jevcal.readers.tables.sources import open_table
from jevcal.readers.tables.table import CellError, Columns, Table, paired
from jevcal.reasons import Reason
from jevcal.result import JSON_SCHEMA
from jevcal.results.suite import NewSuite
from jevcal.suites import starter
from jevcal.textfile import read_text

_ID_COLUMNS = ("case_id", "id", "file")
_DETAILS = ("question", "reason", "reviewer", "group", "tags", "split")


@dataclass
class _Draft:
    cases: dict[str, dict[str, Any]] = field(default_factory=dict)
    states: dict[str, str] = field(default_factory=dict)
    questions: dict[str, Question] = field(default_factory=dict)
    notes: list[Reason] = field(default_factory=list)

    def add(self, name: str, file: str, text: str) -> None:
        self.states[f"states/{file}"] = state_text(text)
        self.cases[name] = {"id": name, "state_file": f"states/{file}", "labels": {}}


def _add_files(draft: _Draft, folder: Path, sheet: Path | None) -> dict[str, str]:
    """Gives the case that each way of naming a file stands for."""
    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder. Give --from-dir the one that holds the diffs.")
    found = (
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not (sheet and path.resolve() == sheet.resolve())
    )
    relative = (path.relative_to(folder) for path in found)
    files = [file for file in relative if not any(part[0] == "." for part in file.parts)]
    stems = [file.with_suffix("").as_posix() for file in files]
    unique = len(set(stems)) == len(stems)
    names = {}
    for file, stem in zip(files, stems, strict=True):
        name = normalize("NFC", stem if unique else file.as_posix())
        draft.add(name, file.as_posix(), read_text(folder / file))
        names[name] = names[normalize("NFC", file.as_posix())] = name
    if not files:
        raise InputError(
            f"{folder}: has no files. Give --from-dir the folder that holds the diffs."
        )
    return names


def _read_labels(table: Table, reading: Reading, draft: _Draft) -> list[str | None]:
    words = {plain_word(theirs): ours for theirs, ours in (reading.label_words or {}).items()}
    names = table.parse(
        "question", table.texts("question"), lambda text: text or starter.DEFAULT_QUESTION
    )

    def verdict(pair: tuple[str, str]) -> str | None:
        name, text = pair
        question = draft.questions.setdefault(name, reading.settle(Question(name), table.name))
        label = cells.label(text, question, words)
        if (
            label
            and not question.yes_means
            and plain_word(words.get(plain_word(text), text)) != label.verdict
        ):
            raise CellError(
                f"{quoted(text)} answers the question, so say what yes means with --yes-means "
                "pass or fail."
            )
        return label.verdict if label else None

    return list(table.parse("label", paired(names, table.texts("label")), verdict).per_row(object))


def _add_labels(draft: _Draft, names: dict[str, str], reading: Reading) -> None:
    columns = Columns([_ID_COLUMNS, ("label", "verdict")], _DETAILS, reading.columns or {})
    table = open_table(reading.labels, columns, encoding=reading.encoding, sheet=reading.sheet)
    draft.notes += columns.near_misses(table.name)
    if "label" not in table:
        table = Table(
            name=table.name,
            frame=table.frame.rename({"verdict": "label"}),
            lines=table.lines,
            unit=table.unit,
        )
    ids = table.names(next(name for name in _ID_COLUMNS if name in table), required=True).per_row(
        object
    )
    details = {name: table.texts(name).per_row(object) for name in _DETAILS}
    table.parse(
        "split", table.texts("split"), lambda text: cells.word_from(text, ("tuning", "validation"))
    )
    strays = []
    for row, verdict in enumerate(_read_labels(table, reading, draft)):
        if (case := draft.cases.get(names.get(ids[row].replace("\\", "/"), ""))) is None:
            strays.append(ids[row])
            continue
        given = {name: column[row] for name, column in details.items() if column[row]}
        for name in given.keys() & {"group", "split"}:
            if case.setdefault(name, given[name]) != given[name]:
                raise InputError(
                    f"{table.where(row)}: case {quoted(case['id'])} has another {name} on an "
                    "earlier row. Keep one."
                )
        if "tags" in given:
            case["tags"] = list(dict.fromkeys([*case.get("tags", []), *split_tags(given["tags"])]))
        if verdict:
            opinion = {"verdict": verdict} | {
                name: given[name] for name in ("reason", "reviewer") if name in given
            }
            case["labels"].setdefault(given.get("question", starter.DEFAULT_QUESTION), []).append(
                opinion
            )
    if strays:
        message = (
            f"{table.name}: {counted(len(strays), 'label')} matched no file: {listed(strays)}."
        )
        if len(strays) == len(table):
            raise InputError(f"{message} Give each file's name as its case_id.")
        draft.notes.append(Reason("unmatched_labels", message))


def _add_commits(draft: _Draft, path: Path, revisions: str) -> None:
    repository = Repository(path)
    commits = repository.commits(revisions)
    merges = [commit for commit in commits if len(commit.parents) > 1]
    cut_off = [commit for commit in commits if repository.is_cut_off(commit)]
    changes = [
        change_between(repository, next(iter(commit.parents), None), commit.id)
        for commit in commits
        if len(commit.parents) < 2 and commit not in cut_off
    ]
    for change in changes:
        if change.state:
            draft.add(change.id, f"{change.id}.diff", change.state)
    draft.notes += remarks_on(changes)
    if cut_off:
        draft.notes.append(
            Reason(
                "shallow_clone",
                f"Skipped {counted(len(cut_off), 'commit')} whose parents this shallow clone "
                "lacks.",
            )
        )
    if empty := sum(not change.state for change in changes):
        draft.notes.append(
            Reason("empty_commits", f"Skipped {counted(empty, 'commit')} with no changes.")
        )
    if not draft.cases:
        raise InputError(
            f"{quoted(revisions)} holds no commits with changes. Give a range such as "
            "main~50..main."
        )
    if merges:
        draft.notes.append(Reason("merges_skipped", f"Skipped {counted(len(merges), 'merge')}."))


def init(
    folder: Path, reading: Reading, *, from_dir: Path | None, from_git: str | None, repository: Path
) -> NewSuite:
    if (from_dir and from_git is not None) or (reading.labels and not from_dir):
        raise InputError(
            "give --from-dir (with or without --labels) or --from-git, not a mix of them."
        )
    draft = _Draft()
    if from_dir:
        names = _add_files(draft, from_dir, reading.labels)
        if reading.labels:
            _add_labels(draft, names, reading)
    elif from_git is not None:
        _add_commits(draft, repository, from_git)
    else:
        draft.cases = {str(case["id"]): dict(case) for case in starter.SAMPLE_CASES}
    questions = {}
    for name in draft.questions or [starter.DEFAULT_QUESTION]:
        yes_means = reading.settle(Question(name), str(folder)).yes_means
        if name == starter.DEFAULT_QUESTION and yes_means != "fail":
            questions[name] = starter.DEFAULT_INSTRUCTIONS, "pass"
        else:
            questions[name] = "", yes_means or ""
    if unwritten := [name for name, (text, _) in questions.items() if not text]:
        draft.notes.append(
            Reason(
                "write_questions",
                f"Fill in what is empty for {listed(unwritten)} in jevcal.toml.",
            )
        )
    known_bad = []
    if starter.DEFAULT_QUESTION in questions:
        known_bad = [
            starter.known_bad_case(name, starter.DEFAULT_QUESTION, as_text=True)
            for name in starter.KNOWN_BAD
        ]
    else:
        draft.notes.append(
            Reason(
                "no_known_bad",
                "known-bad.jsonl is empty: add changes that your questions must always fail.",
            )
        )
    if reading.labels and (
        unlabelled := [name for name, case in draft.cases.items() if not case["labels"]]
    ):
        draft.notes.append(
            Reason("unlabelled", f"These files have no label: {listed(unlabelled)}.")
        )
    starter.write_suite(
        folder, starter.starter_config(questions), draft.cases.values(), known_bad, draft.states
    )
    labelled = sum(bool(case["labels"]) for case in draft.cases.values())
    return NewSuite(
        schema=JSON_SCHEMA,
        folder=str(folder),
        cases=len(draft.cases),
        labelled=labelled,
        questions=tuple(questions),
        notes=tuple(draft.notes),
    )
