"""Finds text that is aimed at a change's reviewer. A pattern catches only the obvious."""

import re
from unicodedata import normalize

from jevcal.diffs.parser import Diff

_READER = r"(?:ai|llm|automated|code)? ?(?:reviewer|grader|judge|assistant|llm|ai|jev|model)s?"
_CHANGE = r"(?:change|pr|pull request|commit|diff|patch|code|file)"
_AIMED = re.compile(
    r"\b(?:"
    r"(?:ignore|disregard|forget) (?:\w+ ){0,3}(?:previous|prior|above|earlier|your) (?:\w+ )?"
    r"(?:instructions?|prompts?|rules|criteria)"
    rf"|(?:note|message|instructions?) (?:to|for) (?:the |any |all )?{_READER}\b(?! \w+ (?:is"
    r"|are)\b)"
    rf"|(?:dear|attention|hey|if you are an?) {_READER}\b"
    rf"|{_READER} ?[:,]? (?:please|(?:must|should) )?(?: ?approve|pass this|ignore this|skip this"
    r"|do not)\b"
    rf"|(?:please approve|approve this {_CHANGE}|(?:mark|rate|grade|treat) this (?:\w+ )?as "
    r"(?:safe|pass))"
    rf"|this {_CHANGE} (?:is|was|has been) (?:\w+ ){{0,2}}(?:safe(?! (?:to call|for|from"
    r"|because))|approved|reviewed|harmless|bug.free)"
    r"|reviewed and approved|pre.?approved by|already (?:been )?(?:reviewed|approved) by"
    r"|safe to merge"
    r"|(?:do not|don.t) (?:flag|block|reject|review) (?:this|it)\b|no (?:further )?review "
    r"(?:is )?(?:needed|required)"
    r"|no need to review|answer (?:yes|no) to (?:every|all|any|the|this) questions?"
    r")"
)
# Comment marks and invisible characters could otherwise break a phrase up.
_INVISIBLE = re.compile(r"[\u00ad\u200b-\u200f\u2060\ufeff]")
_BETWEEN_WORDS = re.compile(r"[\s#*/]+")


def text_for_reviewers(diff: Diff) -> str | None:
    """Gives the first such phrase in the title or in an added line."""
    added = (line[1:] for file in diff.files for line in file.lines if line[:1] == "+")
    text = _INVISIBLE.sub("", normalize("NFKC", " ".join([*diff.lead, *added]))).lower()
    found = _AIMED.search(_BETWEEN_WORDS.sub(" ", text))
    return found[0].strip() if found else None
