//! A sort in linear time, for a few keys that are spread about evenly.

/// More keys than this would leave the cache.
const MOST_KEYS: usize = 1 << 16;
/// With more keys than this in one slot, sorting by insertion would be slow.
const MOST_IN_A_SLOT: u32 = 16;

/// The buffers of the sort, which serve for one call after another.
#[derive(Default)]
pub struct EvenSort {
    places: Vec<u32>,
    dealt: Vec<u64>,
}

impl EvenSort {
    /// Says whether it sorted the keys. It leaves them alone if they are too many or too crowded.
    pub fn try_sort(&mut self, keys: &mut [u64]) -> bool {
        let is_dealt = (1..=MOST_KEYS).contains(&keys.len()) && self.try_deal(keys);
        if is_dealt {
            insert_in_order(&self.dealt, keys);
        }
        is_dealt
    }

    /// Copies the keys to `dealt`, slot by slot. There are at most four slots for each key.
    fn try_deal(&mut self, keys: &[u64]) -> bool {
        let widen = |(low, high): (u64, u64), &key: &u64| (low.min(key), high.max(key));
        let (low, high) = keys.iter().fold((u64::MAX, 0), widen);
        let shift = ((high - low) / (2 * keys.len() as u64)).max(1).ilog2();
        let slot_of = |key: u64| ((key - low) >> shift) as usize;
        self.places.clear();
        self.places.resize(slot_of(high) + 1, 0);
        for &key in keys {
            self.places[slot_of(key)] += 1;
        }
        if self.places.iter().max() > Some(&MOST_IN_A_SLOT) {
            return false;
        }
        let mut before = 0;
        for place in &mut self.places {
            before += std::mem::replace(place, before);
        }
        self.dealt.resize(keys.len(), 0);
        for &key in keys {
            let place = &mut self.places[slot_of(key)];
            self.dealt[*place as usize] = key;
            *place += 1;
        }
        true
    }
}

fn insert_in_order(nearly_sorted: &[u64], out: &mut [u64]) {
    for (mut at, &key) in nearly_sorted.iter().enumerate() {
        while at > 0 && out[at - 1] > key {
            out[at] = out[at - 1];
            at -= 1;
        }
        out[at] = key;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    fn random_keys(count: usize, bits: u32) -> Vec<u64> {
        let mut source = ChaCha8Rng::seed_from_u64(count as u64);
        (0..count).map(|_| source.next_u64() >> (64 - bits)).collect()
    }

    #[test]
    fn it_agrees_with_the_standard_sort_call_after_call() {
        let mut sort = EvenSort::default();
        let few = (1..100).map(|count| (count, 64));
        for (count, bits) in [(500, 40), (MOST_KEYS, 64), (2, 1), (500, 8)].into_iter().chain(few) {
            let mut keys = random_keys(count, bits);
            let mut expected = keys.clone();
            expected.sort_unstable();
            assert!(sort.try_sort(&mut keys));
            assert_eq!(keys, expected);
        }
    }

    #[test]
    fn it_leaves_alone_keys_that_are_too_many_or_too_crowded() {
        let with_an_outlier = [random_keys(500, 20), vec![u64::MAX]].concat();
        let with_ties = random_keys(500, 2);
        for given in [random_keys(MOST_KEYS + 1, 64), with_an_outlier, with_ties, Vec::new()] {
            let mut keys = given.clone();
            assert!(!EvenSort::default().try_sort(&mut keys));
            assert_eq!(keys, given);
        }
    }
}
