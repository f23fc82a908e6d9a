//! Finds the rows that are alike, so that they can be counted and not handled one by one.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

const ROWS_AT_ONCE: usize = 1 << 17;

/// The first of some equal rows, and how many groups they stand for together.
#[derive(Clone, Copy)]
pub struct Kind {
    pub row: usize,
    pub copies: u64,
}

type Kinds = FxHashMap<Vec<u64>, Kind>;

/// Gives the kinds in the order of their first rows, or None if there are more than `most`.
///
/// `describe` appends a row's values to the key, and says how many groups the row stands for.
pub fn kinds(
    rows: usize,
    most: usize,
    describe: impl Fn(usize, &mut Vec<u64>) -> u64 + Sync,
) -> Option<Vec<Kind>> {
    let of_stretch = |first: usize| {
        let (mut found, mut key) = (Kinds::default(), Vec::new());
        for row in first..rows.min(first + ROWS_AT_ONCE) {
            key.clear();
            let copies = describe(row, &mut key);
            if let Some(kind) = found.get_mut(key.as_slice()) {
                kind.copies += copies;
            } else {
                (found.len() < most).then_some(())?;
                found.insert(key.clone(), Kind { row, copies });
            }
        }
        Some(found)
    };
    let joined = |mut earlier: Kinds, later: Kinds| {
        for (key, kind) in later {
            earlier.entry(key).and_modify(|first| first.copies += kind.copies).or_insert(kind);
        }
        (earlier.len() <= most).then_some(earlier)
    };
    let stretches = (0..rows).into_par_iter().step_by(ROWS_AT_ONCE).map(of_stretch);
    let mut all: Vec<Kind> = stretches.try_reduce(Kinds::default, joined)?.into_values().collect();
    all.sort_unstable_by_key(|kind| kind.row);
    Some(all)
}
