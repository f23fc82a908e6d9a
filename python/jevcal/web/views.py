"""Builds the data for the review page, which is never sent what the reviewer must not see."""

from collections.abc import Iterator
from typing import Any

from jevcal.base.errors import counted, printable
from jevcal.labelling.queue import Item
from jevcal.labelling.session import WOULD_YOU_MERGE, Session, in_words
from jevcal.model.questions import Question
from jevcal.report.budget import progress
from jevcal.report.change import Section, coloured, sections_of
from jevcal.report.labelling import agreement_in_words, towards
from jevcal.suite.cases.opinions import Opinion

# This many lines are sent with a change. The page fetches the rest once it has drawn them.
_LINES_AT_ONCE = 300
_FOLDED_FROM = 400
_MOST_UNFOLDED = 3000


def section_lines(section: Section) -> list[list[Any]]:
    return [
        [line.kind, line.old, line.new, spans]
        for line, spans in zip(section.lines, coloured(section), strict=True)
    ]


def _sections(state: Any) -> Iterator[dict[str, Any]]:
    shown = 0
    sections = sections_of(state)
    for section in sections:
        size = len(section.lines)
        is_much = size > _FOLDED_FROM or shown > _MOST_UNFOLDED
        is_folded = is_much and section.kind != "text" and len(sections) > 1
        shown += 0 if is_folded else size
        yield {
            "kind": section.kind,
            "title": section.title,
            "size": size,
            "added": section.count("added"),
            "removed": section.count("removed"),
            "folded": is_folded,
            "lines": section_lines(section) if not is_folded and shown <= _LINES_AT_ONCE else None,
        }


def _question_view(
    question: Question, item: Item, own: Opinion | None, *, settles: bool
) -> dict[str, Any]:
    criteria = (question.request or {}).get("criteria")
    titles = criteria if isinstance(criteria, list) else question.options
    opinions = item.case.opinions[question.id] if settles else ()
    return {
        "id": question.id,
        "text": question.text,
        "yes_means": None if question.options else question.yes_means,
        "can_pass": question.yes_means is not None,
        "options": [
            [option, str(title)] for option, title in zip(question.options, titles, strict=True)
        ],
        # A score's levels are described on their buttons.
        "criteria": [] if isinstance(criteria, list) else question.criteria,
        "other_word": question.other_word,
        "answer": own.word if own and not settles else None,
        "opinions": [printable(in_words(said)) for said in opinions],
    }


def _change_view(session: Session, item: Item, *, settles: bool) -> dict[str, Any]:
    own = session.own_answers(item)
    questions = session.queue.disputed_questions(item)
    if not settles:
        still_open = session.queue.open_questions(item)
        questions = [
            q for name, q in session.suite.questions.items() if name in own or q in still_open
        ]
    return {
        "key": item.key,
        "id": printable(item.case.id),
        "url": item.case.url,
        "asks_first": WOULD_YOU_MERGE if any(q.other_word for q in questions) else "",
        "questions": [_question_view(q, item, own.get(q.id), settles=settles) for q in questions],
        "sections": list(_sections(item.case.state)),
        "revealed": [] if settles else list(map(printable, session.reveal(item))),
    }


def _round_progress(session: Session) -> list[dict[str, Any]]:
    if (current := session.round) is None:
        return []
    return [
        {
            "question": f"Round {current.number}",
            "bars": [[progress(current), current.done, current.size]],
            "agreement": f"{counted(current.lines or 0, 'changed line')} left to read",
        }
    ]


def page_state(session: Session, item: Item | None, *, settles: bool) -> dict[str, Any]:
    return {
        "reviewer": session.reviewer,
        "settles": settles,
        "round": f"{progress(current)} labelled" if (current := session.round) else "",
        "next": "jevcal calibrate" if session.round else "jevcal run, then jevcal calibrate",
        "waiting": len(session.waiting),
        "disputes": len(session.disputes),
        "change": item and _change_view(session, item, settles=settles),
        "progress": _round_progress(session)
        or [
            {
                "question": name,
                "bars": [
                    [towards(p.good, p.good_needed, "good") + " to block", p.good, p.good_needed],
                    [towards(p.bad, p.bad_needed, "bad") + " to approve", p.bad, p.bad_needed],
                ],
                "agreement": agreement_in_words(p.agreement),
            }
            for name, p in session.counts.progress().items()
        ],
    }
