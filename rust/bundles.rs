//! Makes the resampling of many groups cost no more than that of a few thousand.
//!
//! Groups that are alike are drawn as counts, which is exact. Groups that differ are dealt at
//! random into bundles, which are then drawn in their place. Sums of independent groups are
//! independent too, so a ratio of totals keeps its variance. The deal adds noise of about 1.6% to an
//! interval's width, where 2,000 resamples add 2.2%.

use crate::alike::kinds;
use crate::sparse::{DRAWS_PER_BINOMIAL, Table};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

/// Up to this many groups are drawn one by one.
pub const MOST_GROUPS: u64 = 1 << 12;
/// With more kinds of group than this, drawing their counts takes longer than drawing bundles.
const MOST_KINDS: usize = 512;
const BUNDLES: usize = 1 << 11;
/// The bundles of a wider table would take more than 64 MiB.
const MOST_COLUMNS: usize = 1 << 12;

/// The bundle of each of so many groups.
fn deal(groups: u64, seed: u64) -> Vec<u16> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    // The streams from 0 on are those of the resamples.
    rng.set_stream(u64::MAX);
    let mut bundles = vec![0_u16; groups as usize];
    rng.fill(bundles.as_mut_slice());
    bundles.into_iter().map(|bundle| bundle % BUNDLES as u16).collect()
}

/// The table's bundles, or None where its own rows are quick to draw.
pub fn of_table(table: &Table, seed: u64) -> Option<Table> {
    let (groups, width) = (table.groups(), table.width);
    (groups > MOST_GROUPS && table.rows() > MOST_KINDS && width <= MOST_COLUMNS).then_some(())?;
    let mut sums = vec![0.0; BUNDLES * width];
    let mut bundles = deal(groups, seed).into_iter();
    for row in 0..table.rows() {
        for bundle in bundles.by_ref().take(table.copies(row) as usize) {
            let own = &mut sums[usize::from(bundle) * width..][..width];
            table.row(row).iter().for_each(|entry| own[entry.column as usize] += entry.value());
        }
    }
    Some(Table::with_empty_rows(BUNDLES, width, |bundle, column| sums[bundle * width + column]))
}

/// A table to draw from, for equally long columns. Row `i` stands for `copies[i]` groups, or one.
pub fn of_columns(columns: &[&[f64]], copies: Option<&[f64]>, seed: u64) -> Table {
    let (rows, width) = (columns.first().map_or(0, |column| column.len()), columns.len());
    if copies.is_none() && rows as u64 <= MOST_GROUPS {
        return Table::from_fn(rows, width, |row, column| columns[column][row]).merge_equal_rows();
    }
    let copies_of = |row: usize| copies.map_or(1, |copies| copies[row] as u64);
    let groups = (0..rows).map(copies_of).sum();
    let describe = |row: usize, key: &mut Vec<u64>| {
        key.extend(columns.iter().map(|column| column[row].to_bits()));
        copies_of(row)
    };
    let is_large = groups > MOST_GROUPS;
    let most = if is_large { MOST_KINDS.min(groups as usize / DRAWS_PER_BINOMIAL) } else { rows };
    if let Some(kinds) = kinds(rows, most, describe) {
        let mut table = Table::new(width);
        for kind in kinds {
            table.push_copies(columns.iter().map(|column| column[kind.row]), kind.copies);
        }
        return table;
    }
    let bundles = deal(groups, seed);
    let of_column = |values: &&[f64]| {
        let mut sums = vec![0.0; BUNDLES];
        let mut rest = bundles.as_slice();
        for (row, &value) in values.iter().enumerate() {
            for &bundle in rest.split_off(..copies_of(row) as usize).unwrap_or_default() {
                sums[usize::from(bundle)] += value;
            }
        }
        sums
    };
    let sums: Vec<Vec<f64>> = columns.par_iter().map(of_column).collect();
    Table::with_empty_rows(BUNDLES, width, |bundle, column| sums[column][bundle])
}
