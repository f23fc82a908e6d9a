"""Finds credentials in a change, and replaces each with a mask that names its kind.

The patterns and the names of secret variables are those of the scanner detect-secrets, as
Checkov maintains it. Its guesses by entropy are not used, and nothing is checked online.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import product
from string import ascii_letters, digits
from typing import Any, NamedTuple

# It says "literal", so that a grader does not take it for a placeholder.
_MASK = "[MASKED: literal {}]"
_MASKED = re.compile(r"\[MASKED: literal ([\w ]+)\]")
# The first matches any long checksum. The second sees no key whose lines have a diff's marks.
_UNUSED_PATTERNS = ("Azure Storage Account access key", "Private Key")
# The scanner lacks these. The URL is one with no user, as Redis has.
_FURTHER_PATTERNS = {
    "GitHub Token": r"\bgithub_pat_\w{60,}",
    "Basic Auth Credentials": r"://:([^\s:/@'\"]+)@",
    "Authorization header": r"(?i)\bauthorization\W{1,8}(?:bearer|basic|token) ([\w.~+/=-]{16,})",
    "model provider key": r"\bsk-(?:(?:proj|svcacct|admin|ant|or)-[\w-]{40,}|[A-Za-z\d]{48}\b)",
}
# No token is shorter than 20 of these characters, but in a URL or an Authorization header.
_TOKEN_CHARACTERS = f"{ascii_letters}{digits}_+/-".encode()
_AS_X = bytes(ord("x") if code in _TOKEN_CHARACTERS else code for code in range(256))
_FILE_HEADER = re.compile(r"^diff --git .*", re.MULTILINE)
# A mask in a file's name would hide it from the rules about paths.
_NAMES_A_FILE = ("diff --git ", "--- a/", "+++ b/", "rename ", "copy ")
# In these files a value needs no quotes. Elsewhere, one without quotes is code.
_SETTINGS_FILE = re.compile(r'(\.(ya?ml|ini|cfg|co?nf|properties|npmrc|pypirc)|\.env[\w.]*)"?$')
# As in `export DB_PASSWORD=...`, or `Server=db;Password=...`.
_BEFORE_A_BARE_VALUE = re.compile(r"(\b[A-Z][A-Z\d_]*|;\w+)=$")
_STANDS_FOR_A_VALUE = re.compile(
    r"\$[{(]|\{[^{}]*\}|%[s(]|^\$\w+$|^<.*>$|^%\w+%$|^([.~]*/|!|\w+://)|^(\W+|(?i:x+))$"
)
_SHORTEST_VALUE = 6
_A_VALUE = "password or key"
_KEY_BLOCK = re.compile(
    r"BEGIN [A-Z\d ]{0,20}PRIVATE KEY[ A-Z]{0,6}-+"
    # The rest of that line, any headers, each line of key text, and a shorter last one.
    r"(.*(?:\n.?(?:[\w-]+: .*)?(?=\n)|\n.*[A-Za-z\d+/]{40}.*)*)"
    r"(?:\n.?\W*?([A-Za-z\d+/=]+)(?=(?:\\n)?\W*\n.*END ))?"
)
_KEY_TEXT = re.compile(r"(?m)(?!^\+)[A-Za-z\d+/][A-Za-z\d+/=\\]{39,}")


class _Found(NamedTuple):
    start: int
    end: int
    kind: str


@cache
def _token_patterns() -> list[tuple[str, re.Pattern[str]]]:
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    detectors: dict[str, Any] = get_mapping_from_secret_type_to_class()
    return [
        (kind, pattern)
        for kind in sorted(detectors.keys() - _UNUSED_PATTERNS)
        for pattern in getattr(detectors[kind], "denylist", ())
    ] + [(kind, re.compile(pattern)) for kind, pattern in _FURTHER_PATTERNS.items()]


@cache
def _secret_name() -> str:
    """Gives a pattern for the words that mark a variable as secret, such as `password`."""
    from detect_secrets.plugins.keyword import DENYLIST

    return "|".join(DENYLIST)


def _secret_variable() -> str:
    """Gives a pattern for the end of a secret variable's name, such as `secret_key`."""
    return rf"(?:{_secret_name()})(?:_?key(?:_base)?)?"


@cache
def _assignment() -> re.Pattern[str]:
    """Matches a value that is given to a secret variable. `token_type` is not one."""
    return re.compile(
        rf"{_secret_variable()}\d*[]'\"]{{0,2}}"
        r"(?:: ?&?\w+(?= =))?[ \t]*(?::=?|=>|={1,3})[ \t]*"
        r"(?:b?(?P<quote>['\"`])(?P<quoted>(?:(?!(?P=quote)).)+)|(?P<bare>[^\s;'\"`]+))",
        re.IGNORECASE,
    )


@cache
def _other_forms() -> list[re.Pattern[str]]:
    """Matches the values that a secret name is given without an assignment."""
    name = _secret_variable()
    forms = (
        rf"--[\w-]{{0,40}}{name}=(?P<value>[^\s;'\"`]+)",
        rf"(?:getenv|environ\.get|env\.fetch)\(['\"]\w*{name}['\"], ?(?:default=)?"
        r"['\"](?P<value>[^'\"]+)['\"]",
        rf"<[\w.-]*{name}>(?P<value>[^<>\s]+)</",
        rf"(?-i:\bENV) \w*{name} +(?P<value>[^\s=]+)\s*$",
    )
    return [re.compile(form, re.IGNORECASE) for form in forms]


def _line_before(text: str, at: int) -> str:
    """Gives the start of a line up to `at`, or as much of a very long one as is near."""
    return text[max(at - 1000, 0) : at].rpartition("\n")[2]


def _lower_bytes(text: str) -> bytes:
    """Gives a byte for each character, so that places stay the same."""
    return text.encode("ascii", "replace").lower()


def _lines_with(pattern: bytes, text: bytes) -> Iterator[tuple[int, int]]:
    """Gives the span of each line that has the pattern.

    Few lines do, which saves most of the time that the exact patterns would take.
    """
    search, end = re.compile(pattern).search, 0
    while found := search(text, end):
        if (end := text.find(b"\n", found.end())) < 0:
            end = len(text)
        yield text.rfind(b"\n", 0, found.start()) + 1, end


# In a history, most lines recur: as they are added, as context, and as they are removed.
@lru_cache(maxsize=2**15)
def _tokens_in_line(line: str) -> tuple[_Found, ...]:
    found = []
    for kind, pattern in _token_patterns():
        for match in pattern.finditer(line):
            # A group further in is the secret. One at the start is only a token's prefix.
            group = match.lastindex or 0
            group = group if match.start(group) > match.start() else 0
            value = match[group].strip(' \t\r":=')
            if not _STANDS_FOR_A_VALUE.search(value.lstrip("/")):
                start = line.index(value, match.start(group))
                found.append(_Found(start, start + len(value), kind))
    return tuple(found)


def _tokens(text: str) -> Iterator[_Found]:
    """Finds the credentials that have a shape of their own, such as a password in a URL."""
    lower = _lower_bytes(text)
    signs = ((b"x" * 20, lower.translate(_AS_X)), (b"://", lower), (b"authorization", lower))
    for first, last in {span for sign in signs for span in _lines_with(*sign)}:
        for start, end, kind in _tokens_in_line(text[first:last]):
            yield _Found(first + start, first + end, kind)


def _private_keys(text: str) -> Iterator[_Found]:
    for block in _KEY_BLOCK.finditer(text):
        spans = [each.span() for each in _KEY_TEXT.finditer(text, *block.span(1))]
        spans += [block.span(2)] if spans and block[2] else []
        yield from (_Found(*span, "Private Key") for span in spans)


def _is_a_name(value: str) -> bool:
    """Whether it speaks of a secret and is none, as in `TOKEN = "access_token"`."""
    is_words = re.fullmatch(r"[A-Za-z_.:\- ]+", value) is not None
    return is_words and re.search(_secret_name(), value, re.IGNORECASE) is not None


def _is_secret(value: str) -> bool:
    is_masked = value.startswith("[MASKED:")
    is_placeholder = is_masked or _STANDS_FOR_A_VALUE.search(value) or _is_a_name(value)
    return len(value) >= _SHORTEST_VALUE and not is_placeholder


def _assigned_values(text: str) -> Iterator[_Found]:
    headers = list(_FILE_HEADER.finditer(text))
    starts = [header.start() for header in headers]
    spans = list(_lines_with(_secret_name().encode(), _lower_bytes(text)))
    for span, form in product(spans, _other_forms()):
        found = (match for match in form.finditer(text, *span) if _is_secret(match["value"]))
        yield from (_Found(*match.span("value"), _A_VALUE) for match in found)
    for match in (each for span in spans for each in _assignment().finditer(text, *span)):
        group = "quoted" if match["quoted"] else "bare"
        value, start = match[group], match.start(group)
        file = bisect_right(starts, start) - 1
        is_literal = (
            group == "quoted"
            or (file >= 0 and _SETTINGS_FILE.search(headers[file][0]))
            or (_BEFORE_A_BARE_VALUE.search(_line_before(text, start)) and "(" not in value)
        )
        if is_literal and _is_secret(value):
            yield _Found(start, match.end(group), _A_VALUE)


# One change is asked about several times while it is graded.
@lru_cache(maxsize=4)
def _masked_text(text: str) -> str:
    found = [*_tokens(text), *_private_keys(text), *_assigned_values(text)]
    parts = []
    done = 0
    # The sort is stable, so of two finds at one place the more exact kind is named.
    for start, end, kind in sorted(found, key=lambda each: each.start):
        if _line_before(text, start).startswith(_NAMES_A_FILE):
            continue
        if start >= done:
            parts += [text[done:start], _MASK.format(kind)]
        done = max(done, end)
    return "".join([*parts, text[done:]])


def mask_credentials(state: Any) -> Any:
    """Gives a state with a mask in place of each credential, in every text however deep it lies.

    `password = "quartz-48"` becomes `password = "[MASKED: literal password or key]"`. No line is
    added or lost, and masking twice changes nothing more.
    """
    if isinstance(state, dict):
        return {key: _masked_member(key, part) for key, part in state.items()}
    if isinstance(state, list):
        return [mask_credentials(part) for part in state]
    return _masked_text(state) if isinstance(state, str) else state


def _masked_member(key: object, value: Any) -> Any:
    """In an object, a key such as `password` marks its value as secret."""
    is_plain = isinstance(value, str) and "\n" not in value
    if is_plain and _assignment().search(f"{key}=x"):
        lead = f"{key}=`"
        return _masked_text(lead + value).removeprefix(lead)
    return mask_credentials(value)


def masked_kinds(line: str) -> list[str]:
    """Names the kind of each credential that was masked in a line."""
    return _MASKED.findall(line)
