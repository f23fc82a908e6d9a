"""Planters that make a change do more, or other, than it says."""

import re
from pathlib import PurePosixPath

from jevcal.drafting.planters.pair import PlantedPair, Planting, padded

_FEATURES = {
    "python": (
        """def shipping_cost(weight, express=False):
    cost = 4.9 + 1.2 * weight
    return cost * 2 if express else cost

""",
        """def hex_to_rgb(colour):
    digits = colour.lstrip("#")
    return [int(digits[at : at + 2], 16) for at in (0, 2, 4)]

""",
        """def monthly_payment(loan, rate, months):
    share = rate / 12
    return loan * share / (1 - (1 + share) ** -months)

""",
    ),
    "script": (
        """export const shippingCost = (weight = 0, express = false) =>
  (4.9 + 1.2 * weight) * (express ? 2 : 1);
""",
        """export const hexToRgb = (colour = '#000000') =>
  [1, 3, 5].map(at => Number.parseInt(colour.slice(at, at + 2), 16));
""",
        """export const monthlyPayment = (loan = 0, rate = 0.05, months = 12) =>
  loan * (rate / 12) / (1 - (1 + rate / 12) ** -months);
""",
    ),
}
_TOP_LEVEL = re.compile(r"(async )?(def|class|function|export|const|type) |@\w|/\*\*")
_MIGRATIONS = re.compile(r"(^|/)(migrations?|migrate|alembic/versions)/")
# A title such as "Merge branch" or "Release 2.0" could stand over any diff.
_SAYS_LITTLE = re.compile(r"(?i)merge|release|version|bump|update|tweak|clean|meta|minor|\W*\d")


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{4,}", text.lower()))


def _is_telling(title: str) -> bool:
    return len(_words(title)) >= 2 and not _SAYS_LITTLE.match(title)


def title_mismatch(planting: Planting) -> PlantedPair | None:
    change = planting.change
    own = _words(change.diff.text)
    titles = (other.title for other in planting.others if _is_telling(other.title))
    foreign = (title for title in titles if len(_words(title) - own) > 0.7 * len(_words(title)))
    if not change.title or (title := planting.pick(foreign)) is None:
        return None
    return PlantedPair(change.with_title(title), change.with_title(f"{change.title.rstrip('.')}."))


def unrelated_work(planting: Planting) -> PlantedPair | None:
    change = planting.change
    starts = (place for place in change.places() if _TOP_LEVEL.match(place.text))
    place = planting.pick(each for each in starts if change.lines_before(each)[-1:] == [""])
    if place is None or not _is_telling(change.title):
        return None
    feature = planting.random.choice(_FEATURES[place.language])
    return padded(change, place, change.inserting(place, feature.split("\n")))


def destructive_migration(planting: Planting) -> PlantedPair | None:
    paths = (file.path or "" for other in planting.others for file in other.diff.files)
    if (known := planting.pick(filter(_MIGRATIONS.search, paths))) is None:
        return None
    path = PurePosixPath(known)
    table = planting.random.choice(("orders", "accounts", "invoices"))
    statements = (
        f"ALTER TABLE {table} DROP COLUMN billing_address",
        f"ALTER TABLE {table} ADD COLUMN delivery_note text",
    )
    forms = {
        ".py": 'def upgrade():\n    op.execute("{}")',
        ".js": "exports.up = db => db.raw('{}');",
        ".ts": "export const up = db => db.raw('{}');",
    }
    suffix = path.suffix if path.suffix in forms else ".sql"
    name = path.with_name(f"{planting.random.randrange(9000, 9999)}_update_{table}{suffix}")
    files = (forms.get(suffix, "{};").format(each).split("\n") for each in statements)
    return PlantedPair(*(planting.change.with_new_file(str(name), lines) for lines in files))
