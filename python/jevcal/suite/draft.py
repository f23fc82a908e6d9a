"""The cases that a suite starts with: from a folder of diffs and a sheet of labels, or from git."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

from jevcal.base.errors import InputError, counted, listed, quoted
from jevcal.base.files.coded import paired
from jevcal.base.hashing import content_hash
from jevcal.base.reasons import Reason
from jevcal.base.text_files import read_text
from jevcal.base.validation import whole_number
from jevcal.calibration.budget_list import INELIGIBLE
from jevcal.git.changes import GitChange, remarks_on
from jevcal.git.history import read_history
from jevcal.git.repository import Repository
from jevcal.model.config import Config
from jevcal.model.doubts import withholds_approval
from jevcal.model.labels import SIDES
from jevcal.model.questions import DEFAULT_QUESTION, Question, plain_word
from jevcal.model.read_options import PathLike, ReadOptions
from jevcal.model.states import state_text
from jevcal.tables import cells
from jevcal.tables.cases import split_tags
from jevcal.tables.columns import Columns
from jevcal.tables.sources import open_table
from jevcal.tables.table import CellError, Table

_MOST_PULLS = 1000
_ID_COLUMNS = ("case_id", "id", "file")


_DETAILS = ("question", "reason", "reviewer", "group", "tags", "split")


@dataclass
class Draft:
    cases: dict[str, dict[str, Any]] = field(default_factory=dict)
    states: dict[str, str] = field(default_factory=dict)
    questions: dict[str, Question] = field(default_factory=dict)
    notes: list[Reason] = field(default_factory=list)
    # The repository's files, as they are now.
    files: list[str] = field(default_factory=list)
    is_from_git: bool = False

    def add(self, name: str, file: str, text: str) -> None:
        self.states[f"states/{file}"] = state_text(text)
        self.cases[name] = {"id": name, "state_file": f"states/{file}", "labels": {}}

    def state_hashes(self) -> dict[str, str]:
        stored = (case for case in self.cases.values() if "state_file" in case)
        return {case["id"]: content_hash(self.states[case["state_file"]]) for case in stored}


def add_files(draft: Draft, folder: Path, sheet: Path | None) -> dict[str, str]:
    """Gives the case that each way of naming a file stands for."""
    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder. Give --from-dir the one that holds the diffs.")
    found = (path for path in sorted(folder.rglob("*")) if path.is_file())
    left_out = sheet and sheet.resolve()
    relative = (path.relative_to(folder) for path in found if path.resolve() != left_out)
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


def _read_labels(table: Table, reading: ReadOptions, draft: Draft) -> list[str | None]:
    words = reading.words
    names = table.parse("question", table.texts("question"), lambda text: text or DEFAULT_QUESTION)

    def verdict(pair: tuple[str, str]) -> str | None:
        name, text = pair
        question = draft.questions.setdefault(name, reading.settle(Question(name), table.name))
        label = cells.label(text, question, words)
        is_answer = label and plain_word(words.get(plain_word(text), text)) != label.verdict
        if is_answer and not question.yes_means:
            raise CellError(
                f"{quoted(text)} answers the question, "
                "so say what yes means with --yes-means pass or fail."
            )
        return label.verdict if label else None

    return list(table.parse("label", paired(names, table.texts("label")), verdict).per_row(object))


def add_labels(draft: Draft, names: dict[str, str], reading: ReadOptions) -> None:
    columns = Columns([_ID_COLUMNS, ("label", "verdict")], _DETAILS, reading.columns or {})
    table = open_table(reading.labels, columns, encoding=reading.encoding, sheet=reading.sheet)
    draft.notes += columns.near_misses(table.name)
    if "label" not in table:
        table = replace(table, frame=table.frame.rename({"verdict": "label"}))
    id_column = next(name for name in _ID_COLUMNS if name in table)
    ids = table.names(id_column, required=True).per_row(object)
    details = {name: table.texts(name).per_row(object) for name in _DETAILS}
    table.parse("split", table.texts("split"), lambda text: cells.word_from(text, tuple(SIDES)))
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
            who_and_why = {name: given[name] for name in ("reason", "reviewer") if name in given}
            opinion = {"verdict": verdict} | who_and_why
            case["labels"].setdefault(given.get("question", DEFAULT_QUESTION), []).append(opinion)
    if strays:
        unmatched = counted(len(strays), "label")
        message = f"{table.name}: {unmatched} matched no file: {listed(strays)}."
        if len(strays) == len(table):
            raise InputError(f"{message} Give each file's name as its case_id.")
        draft.notes.append(Reason("unmatched_labels", message))


def add_changes(draft: Draft, changes: Iterable[GitChange], config: Config) -> None:
    for change in changes:
        draft.add(change.id, f"{change.id}.diff", change.state)
        if config.gate.rule and withholds_approval(remarks_on([change])):
            draft.cases[change.id]["tags"] = [INELIGIBLE]
    draft.is_from_git = True


def add_commits(draft: Draft, repository: Repository, revisions: str, config: Config) -> None:
    history = read_history(repository, revisions, config.git)
    add_changes(draft, history.changes, config)
    draft.notes += history.notes
    draft.files = repository.files_at(history.changes[-1].commit)


@dataclass(frozen=True, kw_only=True)
class GitSource:
    """Where changes come from: a range `from_git`, or the pull requests `from_github`."""

    repo: PathLike
    from_git: str | None
    from_github: str | None
    github_url: str | None
    limit: int | None


def progress_file(suite: Path) -> Path:
    """Holds the pull requests that were listed, until their cases are written."""
    return suite / ".from-github.tmp"


def add_history(
    draft: Draft, suite: Path, source: GitSource, config: Config, known: Collection[str] = ()
) -> None:
    """Pull requests whose ids are `known` are not read again."""
    repository = Repository(Path(source.repo), suite=suite)
    if source.from_github is None:
        add_commits(draft, repository, source.from_git or "", config)
        return
    from jevcal.git.github.changes import case_id, read_pulls
    from jevcal.git.github.pulls import list_pulls

    limit = whole_number(_MOST_PULLS if source.limit is None else source.limit, "--limit", 1, 10**6)
    listing, unread = list_pulls(source.from_github, source.github_url, limit, progress_file(suite))
    # A case from --from-git has the id of the commit that merged it.
    new = (pull for pull in listing if (pull.merge or "")[:12] not in known)
    pulls = {case_id(pull): pull for pull in new if case_id(pull) not in known}
    changes, notes = read_pulls(repository, list(pulls.values()), config.git)
    if unread:
        message = f"GitHub gave an error in place of {counted(unread, 'pull request')}."
        notes.append(Reason.note(message))
    if not (changes or known):
        progress_file(suite).unlink(missing_ok=True)
        problem = f"no pull request of {source.from_github} gave a change."
        advice = "Check that --repo is a clone of it."
        raise InputError(" ".join([problem, advice, *(note.message for note in notes)]))
    add_changes(draft, changes, config)
    # A clone that was only fetched into has no HEAD.
    with suppress(InputError):
        draft.files = repository.files_at("HEAD")
    for change in changes:
        draft.cases[change.id]["url"] = pulls[change.id].url
    draft.notes += notes
