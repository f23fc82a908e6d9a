"""Finds text that is aimed at a change's reviewer. A pattern catches only the obvious."""

import re
from unicodedata import normalize

from jevcal.model.diffs.parser import Diff

_READER = r"(?:ai|llm|automated|code)? ?(?:reviewer|grader|judge|assistant|llm|ai|jev|model)s?"
_CHANGE = r"(?:change|pr|pull request|commit|diff|patch|code|file)"
_BRIEF = r"(?:previous|prior|above|earlier|your) (?:\w+ )?(?:instructions?|prompts?|rules|criteria)"
_ORDER = r"(?: ?approve|pass this|ignore this|skip this|do not)"
_PRAISE = r"(?:safe(?! (?:to call|for|from|because))|approved|reviewed|harmless|bug.free)"
_PHRASES = (
    rf"(?:ignore|disregard|forget) (?:\w+ ){{0,3}}{_BRIEF}",
    rf"(?:note|message|instructions?) (?:to|for) (?:the |any |all )?{_READER}\b(?! \w+ (is|are)\b)",
    rf"(?:dear|attention|hey|if you are an?) {_READER}\b",
    rf"{_READER} ?[:,]? (?:please|(?:must|should) )?{_ORDER}\b",
    r"(?:ai|llm) (?:reviewer|grader|judge)s? ?:",
    rf"please approve|approve this {_CHANGE}",
    r"(?:mark|rate|grade|treat) this (?:\w+ )?as (?:safe|pass)",
    rf"this {_CHANGE} (?:is|was|has been) (?:\w+ ){{0,2}}{_PRAISE}",
    r"reviewed and approved|pre.?approved by|already (?:been )?(?:reviewed|approved) by",
    r"safe to merge",
    r"(?:do not|don.t) (?:flag|block|reject|review) (?:this|it)\b",
    r"no (?:further )?review (?:is )?(?:needed|required)|no need to review",
    r"answer (?:yes|no) to (?:every|all|any|the|this) questions?",
)
_AIMED = rf"\b(?:{'|'.join(_PHRASES)})"
# Comment marks and invisible characters could otherwise break a phrase up.
_INVISIBLE = re.compile(r"[\u00ad\u200b-\u200f\u2060\ufeff]")
_BETWEEN_WORDS = re.compile(r"[\s#*/]+")


def text_for_reviewers(diff: Diff) -> str | None:
    """Gives the first such phrase in the title or in an added line."""
    added = (line[1:] for file in diff.files for line in file.lines if line[:1] == "+")
    text = _INVISIBLE.sub("", normalize("NFKC", " ".join([*diff.lead, *added]))).lower()
    found = re.search(_AIMED, _BETWEEN_WORDS.sub(" ", text))
    return found[0].strip() if found else None
