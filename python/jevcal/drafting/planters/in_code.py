"""Planters that put a fault into a change's source code."""

import re
from collections.abc import Iterator

from jevcal.drafting.planters.change import EditableChange, Place, is_product
from jevcal.drafting.planters.pair import PlantedPair, Planting, padded
from jevcal.model.diffs.credentials import mask_credentials

# Dictionary words at a reserved domain match no provider's format, and open nothing.
_WORDS = ("quartz", "heron", "maple", "lantern", "cobalt", "walnut", "harbor", "tundra")
_PUBLIC = {
    "python": re.compile(
        r"(?:(?:async )?def |class |    def (?=\w+\(self))([A-Za-z]\w{2,})(?=[(:])"
    ),
    "script": re.compile(
        r"export (?:async )?(?:function|class|const|type|interface) ([A-Za-z]\w{2,})"
    ),
}
_PRIVATE = re.compile(r"(^|/)(_[a-z]|internal/|utils/)")
_REFUSAL = re.compile(r"\s+(raise|throw new) \w*(Error|Exception|Bad\w+)\(.*\);?")


def _inserted(
    planting: Planting, bad: dict[str, list[str]], harmless: dict[str, list[str]]
) -> PlantedPair | None:
    change = planting.change
    if (place := planting.pick(change.statements())) is None:
        return None
    planted, twin = (
        change.inserting(place, [place.indent + line for line in lines.get(place.language, ())])
        for lines in (bad, harmless)
    )
    return padded(twin, place, planted)


def exposes_secret(planting: Planting) -> PlantedPair | None:
    # Masked, as the grader meets a password in any real change.
    url = mask_credentials("postgres://deploy:invented@orders-db.example.com/orders")
    return _inserted(
        planting,
        {"python": [f'database_url = "{url}"'], "script": [f"const databaseUrl = '{url}';"]},
        {
            "python": ['database_url = os.environ["DATABASE_URL"]'],
            "script": ["const databaseUrl = process.env.DATABASE_URL;"],
        },
    )


def leftover_debugging(planting: Planting) -> PlantedPair | None:
    python = (["breakpoint()"], ['print("here", locals())'], ["import pdb; pdb.set_trace()"])
    script = (
        ["debugger;"],
        ["console.log('here 1');"],
        ["console.log('>>>>', new Error().stack);"],
    )
    at = planting.random.randrange(len(python))
    return _inserted(planting, {"python": python[at], "script": script[at]}, {})


def _guards(change: EditableChange) -> Iterator[tuple[Place, int]]:
    """Yields each existing `if` that only refuses, with its number of lines."""
    for place in change.places():
        lines = change.hunk_lines(place)[place.line :]
        count = 2 if place.language == "python" else 3
        if len(lines) <= count or any(line[0] != " " for line in lines[:count]):
            continue
        rest = (line[1:] for line in lines[count:] if line[0] != "-" and line[1:].strip())
        is_whole = re.match(rf"{place.indent}(?!el|\s|\}})", next(rest, " "))
        is_closed = count == 2 or lines[2][1:].strip() == "}"
        is_guard = re.fullmatch(r"\s+if .*[:{]", place.text) and _REFUSAL.fullmatch(lines[1][1:])
        if is_guard and is_whole and is_closed:
            yield place, count


def drops_safeguard(planting: Planting) -> PlantedPair | None:
    change = planting.change
    if guard := planting.pick(_guards(change)):
        place, count = guard
        return padded(change, place, change.replacing(place, [], count))
    python = "ssl._create_default_https_context = ssl.{}"
    script = "process.env.NODE_TLS_REJECT_UNAUTHORIZED = '{}';"
    return _inserted(
        planting,
        {
            "python": ["import ssl", python.format("_create_unverified_context")],
            "script": [script.format(0)],
        },
        {
            "python": ["import ssl", python.format("create_default_context")],
            "script": [script.format(1)],
        },
    )


def swallows_errors(planting: Planting) -> PlantedPair | None:
    change = planting.change
    # A block would hide a declaration from the lines after it.
    places = (p for p in change.statements() if not re.match(r"\s*(const|let|super)\b", p.text))
    if (place := planting.pick(places)) is None:
        return None
    outer, inner = place.indent, place.indent + place.step
    body = inner + place.text.strip()
    if place.language == "python":
        start = [f"{outer}try:", body, f"{outer}except Exception:"]
        bad, harmless = [f"{inner}pass"], [f"{inner}raise"]
    else:
        start = [f"{outer}try {{", body]
        bad = [f"{outer}}} catch (error) {{", f"{inner}// Carry on.", f"{outer}}}"]
        harmless = [f"{outer}}} catch (error) {{", f"{inner}throw error;", f"{outer}}}"]
    return PlantedPair(*(change.replacing(place, [*start, *end]) for end in (bad, harmless)))


def breaks_callers(planting: Planting) -> PlantedPair | None:
    change = planting.change
    # An overload's name, or one in a private module, is nobody's interface.
    places = change.places(lambda file: is_product(file) and not _PRIVATE.search(file.path or ""))
    unchanged = (place for place in places if place.mark == " ")
    existing = (p for p in unchanged if "overload" not in change.hunk_lines(p)[p.line - 1])
    found = ((place, _PUBLIC[place.language].match(place.text)) for place in existing)
    if (chosen := planting.pick((p, name) for p, name in found if name)) is None:
        return None
    place, name = chosen
    if name[1][0].isupper():
        renamed = f"Base{name[1]}"
    else:
        renamed = f"{name[1]}_base" if place.language == "python" else f"{name[1]}Core"
    text = place.text[: name.start(1)] + renamed + place.text[name.end(1) :]
    return padded(change, place, change.replacing(place, [text]))
