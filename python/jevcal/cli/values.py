"""Turns what was typed after a flag into the value of a Python keyword."""

from jevcal.base.errors import InputError, quoted


def pairs(
    given: list[str] | None, option: str, *, bare: str | None = None, ours_first: bool = False
) -> dict[str, str]:
    """Reads `NAME=VALUE` options. With `bare`, a value that has no name gets that one."""
    found: dict[str, str] = {}
    for text in given or ():
        name, equals, value = text.partition("=") if ours_first else text.rpartition("=")
        if not (value.strip() and (name.strip() or (bare and not equals))):
            raise InputError(f"{option} is {quoted(text)}. Write it as NAME=VALUE.")
        if found.setdefault(name.strip() or bare or "", value.strip()) != value.strip():
            raise InputError(f"{option} is given twice, with different values. Keep one.")
    return found


def column_names(given: list[str] | None, option: str) -> dict[str, str]:
    """A header may itself hold an equals sign."""
    return pairs(given, option, ours_first=True)


def yes_means_of(given: list[str] | None, option: str) -> dict[str, str]:
    return {name: word.lower() for name, word in pairs(given, option, bare="*").items()}


def scales(given: list[str] | None, option: str) -> dict[str, str]:
    return pairs(given, option, bare="*")


def listed_options(given: list[str] | None, option: str) -> dict[str, list[str]]:
    named = pairs(given, option, bare="*")
    return {name: [part.strip() for part in text.split(",")] for name, text in named.items()}


def numbers(text: str | None, option: str) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(
            f"{option} is {quoted(text)}. Give numbers with a decimal point, such as 0.5."
        ) from None


def named_numbers(given: list[str] | None, option: str) -> dict[str, float]:
    # A decimal comma must be refused, and not read as two numbers.
    texts = {name: text.replace(",", ";") for name, text in pairs(given, option).items()}
    return {name: (numbers(text, option) or [])[0] for name, text in texts.items()}


def word_or_none(text: str | None, _: str) -> str | None:
    """A CI variable that isn't set arrives empty."""
    return (text or "").strip().lower() or None


def switched_off(given: bool, _: str) -> bool:
    """A flag such as `--no-locate` makes its keyword, `locate`, false."""
    return not given
