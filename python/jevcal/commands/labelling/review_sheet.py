"""The review queue as a spreadsheet. It shows no grade, and not why a change was picked."""

from collections import defaultdict
from pathlib import Path

from jevcal.commands.labelling.review import Opinion, Queue, add_opinions, save_split
from jevcal.data.questions import Question
from jevcal.data.states import readable
from jevcal.errors import InputError, counted, printable, quoted
from jevcal.files.csv import csv_text
from jevcal.files.storage import replace_file
from jevcal.readers.tables import cells
from jevcal.readers.tables.sources import open_table
from jevcal.readers.tables.table import CellError, Columns, paired
from jevcal.reasons import Reason
from jevcal.results.labelling import Reviewed

_HEADER = ("review_id", "case_id", "question", "asks", "change", "verdict", "reason", "reviewer")
_LONGEST_CELL = 32_000


def _review_id(state_hash: str, question: Question) -> str:
    """Starts with a letter, so that no spreadsheet takes it for a number."""
    return f"r{state_hash[:12]}-{(question.hash or '')[:8]}"


def what_to_answer(question: Question) -> str:
    if question.options:
        return f"{question.text} (Answer with one of: {', '.join(question.options)}.)"
    return f"{question.text} (Answer pass or fail; yes means {question.yes_means}.)"


def export_sheet(queue: Queue, path: Path) -> Reviewed:
    if path.suffix.lower() != ".csv":
        raise InputError(f"{path}: the sheet is written as CSV. Give a name that ends in .csv.")
    if path.exists():
        raise InputError(
            f"{path}: already exists, and may hold verdicts. Import or remove it first."
        )
    rows = []
    for item in queue.waiting:
        change = printable(readable(item.entry.state), keep="\n\t")
        if len(change) > _LONGEST_CELL:
            change = (
                f"{change[:_LONGEST_CELL]}\n[Cut to fit a cell. `jevcal review` shows it whole.]"
            )
        for question in item.questions:
            key = _review_id(item.entry.state_hash, question)
            rows.append(
                (key, item.entry.id, question.id, what_to_answer(question), change, "", "", "")
            )
    queue.remember(queue.waiting)
    # The mark makes Excel read the file as UTF-8.
    replace_file(path, "\ufeff" + csv_text(_HEADER, rows))
    return queue.result(exported=str(path))


def import_sheet(queue: Queue, path: Path, reviewer: str, encoding: str | None) -> Reviewed:
    """Checks every row before it adds any."""
    columns = Columns([("review_id",), ("question",), ("verdict",)], ["reason", "reviewer"])
    table = open_table(path, columns, encoding=encoding)
    questions = queue.suite.questions
    queue.notes += columns.near_misses(table.name)
    queued = {f"r{key[:12]}": key for key in queue.suite.ledger.queued if key in queue.entries}

    def question_of(name: str) -> Question:
        if name not in questions:
            raise CellError(f"the suite has no question {quoted(name)}. Restore the cell.")
        return questions[name]

    def state_of(pair: tuple[Question, str]) -> str:
        if (key := queued.get(pair[1].partition("-")[0])) is None:
            raise CellError(
                f"{quoted(pair[1])} was not exported from this suite and journal. Restore the cell."
            )
        if pair[1] != _review_id(key, pair[0]):
            raise CellError(
                f"{quoted(pair[0].id)} was reworded after this sheet was made. Remove its rows, "
                "or export again."
            )
        return key

    asked = table.parse("question", table.texts("question"), question_of)
    keys = table.parse("review_id", paired(asked, table.texts("review_id")), state_of).per_row(
        object
    )
    labels = table.parse(
        "verdict",
        paired(asked, table.texts("verdict")),
        lambda p: p[0] and cells.label(p[1], p[0], {}),
    )
    reasons, reviewers = (table.texts(name).per_row(object) for name in ("reason", "reviewer"))
    given: dict[str, dict[str, list[Opinion]]] = defaultdict(lambda: defaultdict(list))
    blank = 0
    for row, code in enumerate(labels.codes):
        if label := labels.values[code]:
            given[keys[row]][asked.values[asked.codes[row]].id].append(
                Opinion(label, reasons[row], reviewers[row] or reviewer)
            )
        else:
            blank += 1
    cases, added = add_opinions(
        queue.suite.folder, [(queue.entries[key], said) for key, said in given.items()]
    )
    queue.notes += save_split(queue.suite.folder)
    if blank:
        queue.notes.append(
            Reason("blank_rows", f"{counted(blank, 'row')} had no verdict, and stay in the queue.")
        )
    queue.waiting = [
        w
        for w in queue.waiting
        if any(q.id not in given.get(w.entry.state_hash, ()) for q in w.questions)
    ]
    return queue.result(added_cases=cases, added_labels=added)
