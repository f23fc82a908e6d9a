"""A column of text as its sorted distinct values and a code per row, with no Python strings."""

from string import ascii_uppercase
from typing import NamedTuple, Self, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from jevcal.base.files.coded import Coded, Codes, are_used, looked_up
from jevcal.base.files.csv import FORMULA_START
from jevcal.stats.texts import EndToEnd

_ASCII_SPACES = b" \t\n\r\v\f"


def may_be_alike(names: EndToEnd) -> bool:
    """Whether two names could differ only in capitals, spaces or a trailing `.0`. It is quick."""
    joined = names.joined
    capitals = (letter for letter in ascii_uppercase if ord(letter) in joined)
    return (
        not joined.isascii()
        or any(space in joined for space in _ASCII_SPACES)
        or (b"." in joined and b".0" in joined)
        or any(ord(letter.lower()) in joined for letter in capitals)
    )


class Distinct(NamedTuple):
    """A column's sorted distinct `texts`, and each row's position among them.

    Some of the texts may occur in no row. An empty cell is the text "", which sorts first.
    """

    texts: pl.Series
    codes: Codes

    @classmethod
    def of(cls, column: pl.Series) -> Self:
        """Number a column's texts as they are."""
        return cls._of_rows(column, *EndToEnd.of(column).number())

    @classmethod
    def _of_rows(cls, column: pl.Series, rows: Codes, codes: Codes) -> Self:
        # Gathering from a column in several chunks takes fifteen times as long.
        texts = column.rechunk().gather(rows)
        return cls(texts.fill_null("") if texts.has_nulls() else texts, codes)

    @classmethod
    def of_cells(cls, column: pl.Series, *, is_id: bool) -> "Distinct":
        """Number a column of text or categories, with the cells trimmed as a person reads them.

        In an id, accents are the same whether they are composed or combined.
        """
        if isinstance(column.dtype, pl.Categorical):
            places = column.to_physical()
            count = cast(int, places.max()) + 1 if places.count() else 0
            categories = pl.Series(np.arange(count, dtype=np.uint32)).cat.to(column.dtype)
            categories = categories.cast(pl.String)
            if places.has_nulls() or not count:
                categories, places = categories.extend_constant("", 1), places.fill_null(count)
            return cls.of_cells(categories, is_id=is_id).take(places.to_numpy())
        packed = EndToEnd.of(column)
        is_ascii = packed.joined.isascii()
        is_plain = is_ascii and not any(byte in packed.joined for byte in b"'" + _ASCII_SPACES)
        is_unmistakable = is_id and is_plain and not may_be_alike(packed)
        numbers = packed.number()
        del packed
        found = cls._of_rows(column, *numbers)
        if is_plain:
            return UnmistakableIds(*found) if is_unmistakable else found
        # A leading apostrophe is how our own sheets keep text from being a formula.
        texts = found.texts.str.replace(f"^'('*{FORMULA_START})", "$1").str.strip_chars()
        if is_id and not is_ascii:
            texts = texts.str.normalize("NFC")
        return found if texts.equals(found.texts) else cls.of(texts).take(found.codes)

    def take(self, rows: NDArray[np.integer]) -> Self:
        return type(self)(self.texts, looked_up(self.codes, rows))

    def only_used(self) -> Self:
        """Drop the texts that occur in no row."""
        if len(self.texts) < 2 and len(self.codes):
            return self
        if (used := are_used(self.codes, len(self.texts))).all():
            return self
        places = np.cumsum(used, dtype=np.uint32) - used
        return type(self)(self.texts.filter(used), looked_up(places, self.codes))

    def where(self, flags: pl.Series) -> NDArray[np.bool_]:
        """Spread a flag for each text over the rows."""
        if not flags.any():
            return np.zeros(len(self.codes), np.bool_)
        return looked_up(flags.to_numpy(), self.codes)

    def positions_in(self, known: pl.Series) -> NDArray[np.int32]:
        """Return the position of each row's text among distinct `known` ones, or else -1."""
        if self.texts.equals(known):
            return self.codes.view(np.int32)
        both = type(self).of(pl.concat([known, self.texts]))
        places = np.full(len(both.texts), -1, np.int32)
        places[both.codes[: len(known)]] = np.arange(len(known))
        return looked_up(places[both.codes[len(known) :]], self.codes)

    def in_python(self) -> Coded[str]:
        """Make a Python string of each text, which suits a column with few distinct ones."""
        return Coded(self.texts.to_list(), self.codes)


class UnmistakableIds(Distinct):
    """Ids that are known not to be `may_be_alike`. Asking again would copy a million of them."""
