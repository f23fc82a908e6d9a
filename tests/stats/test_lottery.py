"""Stored splits and sealed lists rest on the lottery, so its numbers may never change."""

from hashlib import blake2b

from hypothesis import given
from hypothesis import strategies as st

from jevcal.stats.split import lottery


@given(st.lists(st.text(max_size=300)), st.integers(-5, 2**64))
def test_the_lottery_is_blake2b_of_the_seed_and_the_name(names, seed):
    digests = (blake2b(f"{seed}:{name}".encode(), digest_size=8).digest() for name in names)
    assert lottery(names, seed).tolist() == list(map(int.from_bytes, digests))
