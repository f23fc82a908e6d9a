"""Finds texts that are nearly the same, in about linear time.

MinHash proposes pairs, and the exact Jaccard similarity of their word triples decides.
"""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from jevcal.stats import _core

# A pair at similarity 0.5 shares at least one of 48 bands of 3 hashes with probability 0.998.
_BANDS = 48
_HASHES_PER_BAND = 3

# It starts with a line end, and not with ^, since that is found many times faster. Most lines
# are then ruled out by their first two characters.
_DIFF_NOISE = re.compile(
    r"\n(?![+-][^+-]| )"
    r"(?:index [0-9a-f]+(?:,[0-9a-f]+)*\.\.[0-9a-f]+.*|(?:commit|From) [0-9a-f]{7,}.*"
    r"|@@+ [-+\d, ]+ @@+|(?:diff --git|--- (?:a/|/dev)|\+\+\+ (?:b/|/dev)).*)"
)
_WORD = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]|\w+")


def _words(text: str) -> str:
    """Strip diff headers and split non-ASCII text into words. The core splits ASCII itself."""
    plain = _DIFF_NOISE.sub("\n", f"\n{text}")[1:].lower()
    return plain if plain.isascii() else " ".join(_WORD.findall(plain))


def similar_pairs(texts: Iterable[str], similarity: float) -> NDArray[np.uint32]:
    """Return pairs (i, j) of texts that are at least this similar.

    Not every such pair is returned, only enough of them to connect each cluster.
    """
    # RandomState's stream is frozen, so the same texts give the same groups in any NumPy.
    random = np.random.RandomState(0)
    bands = random.randint(0, 2**32, (_BANDS, _HASHES_PER_BAND, 2), dtype=np.uint32)
    return _core.similar_pairs([(_words(text), text) for text in texts], bands.tolist(), similarity)


def components(count: int, pairs: NDArray[np.int64]) -> NDArray[np.uint32]:
    """Number the items so that those connected by a chain of pairs share a number."""
    return _core.components(count, np.ascontiguousarray(pairs, dtype=np.uint32))
