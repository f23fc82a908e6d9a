"""Patterns of paths, as in .gitignore, for `never`, `include` and `exclude`."""

import re
from functools import cache
from typing import TYPE_CHECKING

from jevcal.base.errors import InputError, quoted

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# Each of these would quietly match something other than what its writer meant.
_REFUSED = {
    r"^!": "A pattern can't be negated here. Narrow the others.",
    r"\[:\w+:\]": "Named classes are not supported. Write a range, such as [0-9].",
    r"(?<!\\)\[[^\]]*\\": "A backslash between brackets is not supported. Use ? there.",
    r"\*\*\*|[^/]\*\*/": "Write * for part of a name, or ** for any folders.",
    r"(^|/)\.\.?(/|$)|//": "Start from the top of the repository, with no ./, ../ or //.",
    r"\\(\w|$)": "Separate folders with /, on Windows too.",
}


@cache
def compile_pattern(pattern: str) -> "GitIgnoreSpec":
    """Compile one pattern, and refuse any that can't be trusted to match what git would."""
    # Most tables have no patterns, and should not wait for this library.
    from pathspec import GitIgnoreSpec

    text = re.sub("^#", r"\#", pattern.strip())
    for form, advice in _REFUSED.items():
        if re.search(form, text):
            raise InputError(f"the pattern {quoted(pattern)} can't be used. {advice}")
    # `app/[id]/` is a class of two letters to git, and a folder's name to whoever typed it.
    as_spelt = re.sub(r"(?<!\\)([\[\]])", r"\\\1", text)
    try:
        spec = GitIgnoreSpec.from_lines([text, as_spelt], backend="simple")
    except (ValueError, re.error):
        spec = GitIgnoreSpec([])
    if not any(each.include for each in spec.patterns):
        raise InputError(f"{quoted(pattern)} is not a pattern as in .gitignore.")
    return spec


def matches(pattern: str, path: str) -> bool:
    """Say whether a pattern matches a file, or a folder that holds it.

    >>> matches("*.lock", "web/yarn.lock"), matches("/docs/", "web/docs/index.md")
    (True, False)
    """
    # pathspec's wildcards stop at a line break, which a folder's name may hold.
    return compile_pattern(pattern).match_file(path.replace("\n", " "))
