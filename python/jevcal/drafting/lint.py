"""Finds wordings that graders are known to answer badly. It is advice, and stops nothing."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from jevcal.base.errors import quoted
from jevcal.base.hashing import compact_json
from jevcal.model.questions import Question


@dataclass(frozen=True)
class WordingWarning:
    """Says what may go wrong with a wording, and gives a better one to try."""

    code: str
    message: str
    suggestion: str


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{text})(?!\w)", re.IGNORECASE)


_VERDICT = _pattern(
    r"(?:is|are|looks?|seems?) (?:\w+ ){0,4}?(?:safe|clean|good|bad|correct|ok|okay|fine"
    r"|ready|risky|acceptable|secure|maintainable|mergeable|well[- ]\w+|(?:high|low)[- ]quality)"
    r"|needs? (?:a |human |further )*review"
    r"|should (?:\w+ ){0,4}(?:merged?|approved?)|best practices?"
)
_JOINED = _pattern(
    r"(?:and|or|but),? (?:also|is|are|does|do|has|have|\w+s? (?:the|its|any|all|an?|every|no))"
    r"|and (?:well[- ])?\w+(?=\?)|as well as|both .{1,80}? and"
)
_OUTSIDE = _pattern(
    r"elsewhere|(?:used|called) (?:only once|anywhere)|only (?:used|called)|never (?:used|called)"
    r"|(?:rest of|anywhere in|already exists? in|across) the (?:code ?base|repo(?:sitory)?|project)"
    r"|(?:follows?|obeys?|violates?|matche?s?|compl(?:y|ies) with|consistent with) (?:\w+ ){0,3}?"
    r"(?:\w+\.md|style ?guide|conventions|guidelines|ticket|spec(?:ification)?)"
    r"|(?:AGENTS|CLAUDE|CONTRIBUTING)\.md|(?:tests|CI|build) (?:still )?pass(?:es)?|in production"
)
_OTHER_QUESTION = _pattern(
    r"(?:previous|preceding|other|above|first|last|next) (?:question|answer)s?|question above|if so"
)
_COUNTING = _pattern(
    r"how many|(?:more|fewer|less|longer|shorter) than (?:\d+|two|three|four|five|ten)|number of"
    r"|(?:at least|at most|over|under|exactly|exceeds?) (?:[2-9]|\d\d+|two|three|five|ten)"
    r"|count the|sum of|add up|percent(?:age)?|\d+ ?%"
)
_DATES = _pattern(
    r"(?:older|newer|earlier|later) than|(?:before|after|since) (?:19|20)\d\d|\d{4}-\d\d-\d\d"
    r"|dates?|deadlines?|expired|\d+ (?:days|weeks|months|years)|in the (?:past|future)"
)
_NEGATION = _pattern(
    r"not|no|never|without|\w+n't|fails? to|free of|avoids?|lacks?|un(?:safe|tested|true|likely)"
)
_ONE_IS_ENOUGH = _pattern(r"any|every|at least one|one instance|even one|a single|anywhere")
_LOOKALIKE = _pattern(
    r"not count|n't count|even if|even when|except|unless|only|merely|such as|is fine|are fine"
)
_CATCH_ALL = _pattern(r"other|none|neither|unknown|unclear|else|not[ _]applicable|n/a")
_TEMPLATE = "Does this change weaken an existing test?"
_CHECKS = (
    (
        _VERDICT,
        "bare_verdict",
        "asks for a verdict, and names nothing that the diff would show",
        f'Name one visible fault, as in "{_TEMPLATE}" `jevcal questions` lists more.',
    ),
    (
        _OUTSIDE,
        "outside_evidence",
        "needs evidence from outside the diff, and the grader will answer without it",
        'Put the rule in the question, as in "Does an added line import the requests library?"',
    ),
    (
        _OTHER_QUESTION,
        "other_question",
        "refers to another question, but each is answered alone",
        'Spell the condition out, as in "Does this change add an endpoint with no login check?"',
    ),
    (
        _COUNTING,
        "counting",
        "takes counting or arithmetic, which Jev does badly",
        'Count in code, as max_lines does, and ask "Does an added function do unrelated jobs?"',
    ),
    (
        _DATES,
        "dates",
        "takes reasoning about dates, which Jev does badly",
        'Compare dates in code, and ask "Does this change edit when something expires?"',
    ),
)


def _of_instructions(text: str, others: Collection[str]) -> Iterator[WordingWarning]:
    for pattern, code, problem, suggestion in _CHECKS:
        if found := pattern.search(text):
            yield WordingWarning(code, f"{quoted(found[0])} {problem}.", suggestion)
    if not _OTHER_QUESTION.search(text):
        for name in (name for name in others if "_" in name and name in text):
            _, code, problem, suggestion = _CHECKS[2]
            yield WordingWarning(code, f"{quoted(name)} {problem}.", suggestion)
    if (found := _JOINED.search(text)) or text.count("?") > 1:
        first = text[: found.start()] if found else text.partition("?")[0]
        yield WordingWarning(
            "joined_judgments",
            "It joins several judgments, and each further one costs accuracy.",
            f'Ask "{first.rstrip(" ,")}?", and make the rest a question of its own.',
        )
    if any(len(_NEGATION.findall(sentence)) > 1 for sentence in re.split(r"[.?!] ", text)):
        yield WordingWarning(
            "double_negative",
            "It has two negations in one sentence, which the vendor advises against.",
            f'Ask for the fault itself, as in "{_TEMPLATE}", with yes_means = "fail".',
        )


def _of_yes_or_no(question: Question, criteria: dict[str, str]) -> Iterator[WordingWarning]:
    innocent = criteria.get("false" if question.yes_means == "fail" else "true", "")
    if not _ONE_IS_ENOUGH.search(" ".join([question.text, *criteria.values()])):
        yield WordingWarning(
            "one_instance",
            "Nothing says that one instance is enough, so good code around a fault dilutes it.",
            f'"{question.text} One instance is enough to decide."',
        )
    if not _LOOKALIKE.search(f"{question.text} {innocent}"):
        yield WordingWarning(
            "no_lookalike",
            "The criteria name no innocent lookalike, so harmless changes will be flagged.",
            'Add criteria.true and criteria.false, and end the innocent one like "A test that is '
            'only renamed does not count."',
        )
    starts = [bool(_NEGATION.match(criteria.get(key, ""))) for key in ("true", "false")]
    if starts == [True, False] and not _NEGATION.search(question.text):
        yield WordingWarning(
            "inverted_criteria",
            "criteria.true starts with a denial, so it may describe the answer no.",
            f'Make criteria.true describe a yes to "{question.text}"',
        )


def _of_levels(levels: list[str]) -> Iterator[WordingWarning]:
    better = (
        'Describe one quality at each level, as in ["Text only", "Internal logic", "Moves money"].'
    )
    if any(re.fullmatch(r"(?i)\W*(level|score)?[\d\W]+", level) for level in levels):
        yield WordingWarning(
            "bare_levels", "A level is only a number, but levels are matched by their text.", better
        )
    if sum(bool(re.search(r"\b(and|but)\b", level)) for level in levels) > len(levels) / 2:
        yield WordingWarning(
            "mixed_levels", "The levels mix qualities, so a change can fit several.", better
        )


def lint(question: Question, others: Collection[str] = ()) -> tuple[WordingWarning, ...]:
    def text(value: object) -> str:
        return value if isinstance(value, str) else compact_json(value)

    criteria = (question.request or {}).get("criteria") or {}
    found = list(_of_instructions(question.text, set(others) - {question.id}))
    if question.type == "noul":
        found += _of_yes_or_no(question, {key: text(value) for key, value in criteria.items()})
    elif question.type == "score":
        found += _of_levels(list(map(text, criteria)))
    elif not any(_CATCH_ALL.search(option.replace("_", " ")) for option in criteria):
        found.append(
            WordingWarning(
                "no_other_option",
                "No option is left for a change that fits none, "
                "so the grader must pick a wrong one.",
                'Add the option other = "None of the others fits."',
            )
        )
    return tuple(found)
