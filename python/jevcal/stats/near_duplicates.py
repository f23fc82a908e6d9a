"""Finds texts that are nearly the same, in about linear time.

MinHash proposes pairs, and the exact Jaccard similarity of their word triples decides.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

# A pair at similarity 0.5 shares at least one of 48 bands of 3 hashes with probability 0.998.
_BANDS = 48
_HASHES_PER_BAND = 3
_PAIRS_AT_ONCE = 5_000

_DIFF_NOISE = re.compile(
    r"^(?:index [0-9a-f]+(?:,[0-9a-f]+)*\.\.[0-9a-f]+.*|(?:commit|From) [0-9a-f]{7,}.*"
    r"|@@+ [-+\d, ]+ @@+|(?:diff --git|--- (?:a/|/dev)|\+\+\+ (?:b/|/dev)).*)",
    re.MULTILINE,
)
_WORD = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]|\w+")


def _triples(text: str) -> list[str]:
    words = _WORD.findall(_DIFF_NOISE.sub("", text).lower())
    if len(words) < 3:
        return [" ".join(words) or text]
    return list(map(" ".join, zip(words, words[1:], words[2:], strict=False)))


def _band_keys(shingles: Any) -> Iterator[NDArray[np.uint64]]:
    ids = shingles.indices.astype(np.uint32)
    # RandomState's stream is frozen, so the same texts give the same groups in any NumPy.
    random = np.random.RandomState(0)
    hashed = np.empty_like(ids)
    for _ in range(_BANDS):
        key = np.zeros(shingles.shape[0], dtype=np.uint64)
        for mask, factor in random.randint(0, 2**32, (_HASHES_PER_BAND, 2), dtype=np.uint32):
            np.multiply(np.bitwise_xor(ids, mask, out=hashed), factor | 1, out=hashed)
            key = key * np.uint64(0x9E3779B97F4A7C15) + np.minimum.reduceat(
                hashed, shingles.indptr[:-1]
            )
        yield key


def _candidates(shingles: Any) -> NDArray[np.int64]:
    """Each text with its neighbour in a bucket, so that a large bucket costs only a chain."""
    count = shingles.shape[0]
    pairs = []
    for key in _band_keys(shingles):
        order = np.argsort(key, kind="stable")
        same = key[order[1:]] == key[order[:-1]]
        pairs.append(order[:-1][same] * count + order[1:][same])
    return np.unique(np.concatenate(pairs))


def similar_pairs(texts: Iterable[str], similarity: float) -> NDArray[np.int64]:
    """Rows (i, j) of texts at least this similar: enough of them to connect each cluster."""
    from sklearn.feature_extraction.text import HashingVectorizer

    shingles = HashingVectorizer(
        analyzer=_triples,
        n_features=2**31 - 1,
        binary=True,
        norm=None,
        alternate_sign=False,
        dtype=np.float32,
    ).transform(texts)
    pairs = np.column_stack(np.divmod(_candidates(shingles), shingles.shape[0]))
    sizes = np.diff(shingles.indptr)
    kept = [pairs[:0]]
    for first in range(0, len(pairs), _PAIRS_AT_ONCE):
        some = pairs[first : first + _PAIRS_AT_ONCE]
        shared = np.diff(shingles[some[:, 0]].multiply(shingles[some[:, 1]]).indptr)
        kept.append(some[shared >= similarity * (sizes[some].sum(axis=1) - shared)])
    return np.concatenate(kept)


def components(count: int, pairs: NDArray[np.int64]) -> NDArray[np.int32]:
    """A number per item, equal for items that a chain of pairs connects."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(pairs)), (pairs[:, 0], pairs[:, 1])), shape=(count, count))
    return np.asarray(connected_components(links.tocsr(), directed=False)[1], dtype=np.int32)
