"""The review queue as a spreadsheet. It shows no grade, and not why a change was picked."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from jevcal.base.errors import InputError, counted, listed, printable, quoted
from jevcal.base.files.coded import paired
from jevcal.base.files.csv import csv_text
from jevcal.base.files.outputs import require_free, write_output
from jevcal.base.reasons import Reason
from jevcal.labelling.queue import Item
from jevcal.labelling.session import WOULD_YOU_MERGE, Session, Verdicts, in_words
from jevcal.model.diffs.credentials import mask_credentials
from jevcal.model.questions import Question, plain_word
from jevcal.model.states import readable
from jevcal.tables import cells
from jevcal.tables.columns import Columns
from jevcal.tables.sources import open_table
from jevcal.tables.table import CellError

_HEADER = ("review_id", "case_id", "question", "asks", "change", "verdict", "reason", "reviewer")
# Ends the id of a row that shows a dispute, and whose verdict settles it.
_SETTLES = "-d"
# Starts the reason of a row that is meant to replace an earlier answer.
_CORRECTION = "correction"
_LONGEST_CELL = 32_000
DOES_NOT_APPLY = "does not apply"


def _review_id(state_hash: str, question: Question) -> str:
    """Starts with a letter, so that no spreadsheet takes it for a number."""
    return f"r{state_hash[:12]}-{(question.hash or '')[:8]}"


def what_to_answer(question: Question) -> str:
    """Gives the question, how to answer it, and the criteria that the grader gets."""
    how = f"Answer pass or fail; yes means {question.yes_means}."
    if question.options:
        how = f"Answer with one of: {', '.join(question.options)}."
    criteria = (f"{answer}: {meaning}" for answer, meaning in question.criteria)
    return "\n".join([f"{question.text} ({how})", *criteria])


def _rows(
    item: Item, questions: Sequence[Question], reviewer: str, *, settles: bool
) -> Iterator[tuple[str, ...]]:
    """Each row names its reviewer, since another person may import it."""
    change = printable(readable(mask_credentials(item.case.state)), keep="\n\t")
    if len(change) > _LONGEST_CELL:
        change = f"{change[:_LONGEST_CELL]}\n[Cut to fit a cell. `jevcal review` shows it whole.]"
    for question in questions:
        asks = what_to_answer(question)
        if question.other_word:
            asks += (
                f"\n{WOULD_YOU_MERGE} If you would stop it for a reason that no question asks "
                f"about, write {question.other_word} here."
            )
        if settles:
            said = "; ".join(map(in_words, item.case.opinions[question.id]))
            asks += f" Settle this dispute: {said}."
        key = _review_id(item.key, question) + (_SETTLES if settles else "")
        yield key, item.case.id, question.id, asks, change, "", "", reviewer


def write_sheet(session: Session, path: Path) -> None:
    if path.suffix.lower() != ".csv":
        raise InputError(f"{path}: the sheet is written as CSV. Give a name that ends in .csv.")
    require_free(path, "sheet.csv")
    queue = session.queue
    waiting = list(session.pending())
    rows: list[tuple[str, ...]] = []
    for item in waiting:
        rows += _rows(item, queue.open_questions(item), session.reviewer, settles=False)
    for item in session.pending(disputes=True):
        rows += _rows(item, queue.disputed_questions(item), session.reviewer, settles=True)
    queue.remember(waiting)
    header: tuple[str, ...] = _HEADER
    if current := session.round:
        header = (*header, "progress")
        keys = (item.case.id for item in waiting if item.key in queue.in_round)
        numbered = enumerate(keys, current.done + 1)
        places = {name: f"{at:,} of {current.size:,}" for at, name in numbered}
        rows = [(*row, places.get(row[1], "")) for row in rows]
    # The mark makes Excel read the file as UTF-8.
    write_output(path, "sheet.csv", "\ufeff" + csv_text(header, rows))


def _was_given_before(given: Verdicts, question: Question, session: Session) -> bool:
    """Whether its reviewer has ever given this very answer, with the same reason.

    Such a row may come from an old sheet, and must not undo what the reviewer has said since.
    """
    case = given.item.case
    reviewer = (given.reviewer or session.reviewer).casefold()
    is_stale = session.suite.statuses.is_stale(case, question.id)
    return any(
        (each.reviewer or "").casefold() == reviewer
        and (each.word, each.reason or "") == (given.words[question.id], given.reason.strip())
        and each.settles >= given.settles
        and (each.question_hash == question.hash if each.question_hash else not is_stale)
        for each in case.history.get(question.id, ())
    )


def _is_answered_by_other(item: Item, session: Session) -> bool:
    """One `other` answers all of a change's rows, so those that were left blank don't wait."""
    return item.key not in session.waiting and any(x.other for x in item.case.labels.values())


def _would_undo_an_answer(given: Verdicts, question: Question, session: Session) -> bool:
    """Whether the row goes against its reviewer's own answer, or settles what is no dispute now.

    A sheet has no date, so such a row may be older than what it would replace. A fail always
    counts, since to skip one could leave a bad change approved.
    """
    case, word = given.item.case, given.words[question.id]
    is_fail = (label := question.label(word)) and label.verdict == "fail"
    if is_fail or given.reason.strip().casefold().startswith(_CORRECTION):
        return False
    if session.suite.statuses.is_stale(case, question.id):
        return False
    if given.settles and question.id in case.disputed:
        return False
    reviewer = given.reviewer or session.reviewer
    return any(
        (given.settles or said.is_by(reviewer))
        and question.label(said.word) != question.label(word)
        for said in case.opinions.get(question.id, ())
    )


def read_sheet(session: Session, path: Path, encoding: str | None) -> None:
    """Checks every row before it adds any."""
    columns = Columns([("review_id",), ("question",), ("verdict",)], ["reason", "reviewer"])
    table = open_table(path, columns, encoding=encoding)
    questions = session.suite.questions
    known = {f"r{key[:12]}": item for key, item in session.queue.items.items()}

    def question_of(name: str) -> Question:
        if name not in questions:
            raise CellError(f"the suite has no question {quoted(name)}. Restore the cell.")
        return questions[name]

    def item_of(pair: tuple[Question, str]) -> Item:
        question, review_id = pair
        if (item := known.get(review_id.partition("-")[0])) is None:
            raise CellError(
                f"{quoted(review_id)} was not exported from this suite and journal. "
                "Restore the cell."
            )
        if review_id.removesuffix(_SETTLES) != _review_id(item.key, question):
            raise CellError(
                f"{quoted(question.id)} was reworded after this sheet was made. "
                "Remove its rows, or export again."
            )
        return item

    asked = table.parse("question", table.texts("question"), question_of)
    items = table.parse("review_id", paired(asked, table.texts("review_id")), item_of)
    labels = table.parse(
        "verdict",
        paired(asked, table.texts("verdict")),
        lambda p: p[0] and cells.label(p[1], p[0], {plain_word(DOES_NOT_APPLY): "pass"}),
    )
    ids, reasons, reviewers = (table.texts(name) for name in ("review_id", "reason", "reviewer"))
    given = []
    known_rows = 0
    blank_rows = []
    refused = []
    first_words: dict[tuple[str, str], tuple[int, str]] = {}
    for row, code in enumerate(labels.codes):
        if (label := labels.values[code]) is None:
            blank_rows.append(items.values[items.codes[row]])
            continue
        key = ids.at(row) + asked.at(row).id, reviewers.at(row).casefold()
        earlier, word = first_words.setdefault(key, (row, label.word))
        if key[1] and word != label.word:
            raise InputError(
                f"{table.where(earlier, row)}: one reviewer says both {word} and {label.word} "
                "of the same change. Keep one."
            )
        question = asked.at(row)
        verdicts = Verdicts(
            item=items.values[items.codes[row]],
            words={question.id: label.word},
            reason=reasons.at(row),
            settles=ids.at(row).endswith(_SETTLES),
            reviewer=reviewers.at(row),
        )
        if _was_given_before(verdicts, question, session):
            known_rows += 1
        elif _would_undo_an_answer(verdicts, question, session):
            refused.append(verdicts.item.case.id)
        else:
            given.append(verdicts)
    session.answer(*given)
    session.queue.notes += columns.near_misses(table.name)
    if refused:
        message = (
            f"Skipped {counted(len(refused), 'row')} that would replace an answer in the suite, "
            f"since the sheet may be older than it: {listed(refused)}. If you mean to change it, "
            f'start the reason with "{_CORRECTION}:".'
        )
        session.queue.notes.append(Reason.note(message))
    if known_rows:
        message = (
            f"Skipped {counted(known_rows, 'row')} that had been imported before. To go back to "
            f'an earlier verdict, give a new reason that starts with "{_CORRECTION}:".'
        )
        session.queue.notes.append(Reason.note(message))
    if blank := sum(not _is_answered_by_other(item, session) for item in blank_rows):
        message = f"{counted(blank, 'row')} had no verdict, and stay in the queue."
        session.queue.notes.append(Reason.note(message))
