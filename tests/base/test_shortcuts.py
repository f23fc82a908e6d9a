"""Each quick way gives what the plain one does."""

import json
import threading
from concurrent.futures import CancelledError
from hashlib import sha256

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from jevcal.base.files.coded import stable_order
from jevcal.base.hashing import content_hash
from jevcal.stats import progress
from jevcal.stats.threads import map_in_threads


@given(st.text() | st.text(st.characters(max_codepoint=127)))
@example("".join(map(chr, range(128))))
def test_a_texts_hash_is_that_of_its_json(text):
    written = json.dumps(text, ensure_ascii=False).encode()
    assert content_hash(text) == sha256(written).hexdigest()[:32]


@given(st.permutations(range(6)) | st.lists(st.integers(0, 5), max_size=7), st.sampled_from([1, 9]))
@example([0, 2, 2], 1)
def test_keys_are_put_in_a_stable_order(keys, runs):
    keys = np.array(keys, np.uint32).repeat(runs)
    assert stable_order(keys).tolist() == np.argsort(keys, kind="stable").tolist()


def test_threads_keep_the_order_and_read_little_ahead():
    items = iter(range(100))
    found = map_in_threads(str, items)
    assert (next(found), next(items)) == ("0", 3)
    assert list(found) == [str(n) for n in range(1, 100) if n != 3]


def test_the_first_items_error_is_raised_and_stops_the_work_on_the_next():
    has_started, stopped = threading.Event(), []

    def work(item):
        if item == 0:
            has_started.wait(10)
            raise ValueError("the first")
        has_started.set()
        try:
            for _ in range(1000):
                progress.listener.get()(0.5)
                threading.Event().wait(0.01)
        except CancelledError:
            stopped.append(item)

    with pytest.raises(ValueError, match="the first"):
        list(map_in_threads(work, range(2)))
    assert stopped == [1]
