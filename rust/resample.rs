//! Column totals of tables whose rows are drawn again with replacement.
//!
//! Each resample has a `ChaCha` stream of its own, so the result depends on the seed alone: not
//! on the threads, the processor or the other tables in the call.

use crate::bundles;
use crate::error::Result;
use crate::sparse::Table;
use crate::watch::Watch;
use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Binomial, Distribution};
use rayon::prelude::*;
use std::collections::BTreeMap;

/// Resamples that share one walk over a table, side by side in the vector lanes.
pub const LANES: usize = 64;
/// Rows are drawn a tile at a time, so that their weights stay in cache at any table size.
const TILE_BITS: usize = 10;
const TILE: usize = 1 << TILE_BITS;
/// Counts that add up to this at most sum exactly in `u16`, whatever their `u8` weights.
const NARROW: f64 = (u16::MAX / u8::MAX as u16) as f64;

type Block = Vec<[f64; LANES]>;

pub struct Totals {
    blocks: Vec<Block>,
    resamples: usize,
}

#[multiversion::multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn add_scaled(blocks: &[Block], column: usize, factor: f64, sums: &mut [f64]) {
    for (block, sums) in blocks.iter().zip(sums.chunks_mut(LANES)) {
        sums.iter_mut().zip(&block[column]).for_each(|(sum, total)| *sum += factor * total);
    }
}

impl Totals {
    /// Adds `factor` times each resample's total of one column to `sums`.
    pub fn add_column(&self, column: usize, factor: f64, sums: &mut [f64]) {
        add_scaled(&self.blocks, column, factor, sums);
    }

    pub fn column(&self, column: usize) -> Vec<f64> {
        let mut values = vec![0.0; self.resamples];
        self.add_column(column, 1.0, &mut values);
        values
    }
}

/// One resample's draws, dealt out over consecutive stretches of the rows.
struct Dealer {
    rng: ChaCha8Rng,
    draws: u64,
    rows: u64,
}

impl Dealer {
    fn new(seed: u64, resample: usize, rows: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        rng.set_stream(resample as u64);
        Self { rng, draws: rows, rows }
    }

    fn draws_in_next(&mut self, rows: u64) -> u64 {
        let share = (rows < self.rows).then(|| rows as f64 / self.rows as f64);
        let binomial = share.and_then(|share| Binomial::new(self.draws, share).ok());
        let drawn = binomial.map_or(self.draws, |binomial| binomial.sample(&mut self.rng));
        self.draws -= drawn;
        self.rows -= rows;
        drawn
    }

    fn weigh_next(&mut self, rows: usize, weights: &mut [[u8; LANES]; TILE], lane: usize) {
        let mut draws = self.draws_in_next(rows as u64) as usize;
        let per_word = 64 / TILE_BITS;
        while rows == TILE && draws >= per_word {
            let word = self.rng.next_u64();
            for part in 0..per_word {
                weights[(word >> (part * TILE_BITS)) as usize % TILE][lane] += 1;
            }
            draws -= per_word;
        }
        for _ in 0..draws {
            weights[self.rng.random_range(0..rows as u32) as usize][lane] += 1;
        }
    }
}

/// How often each of `rows` groups is drawn, in each of one block's resamples.
pub fn group_weights(rows: usize, block: usize, seed: u64) -> Vec<[u8; LANES]> {
    let mut weights = vec![[0; LANES]; rows.next_multiple_of(TILE)];
    for lane in 0..LANES {
        let mut dealer = Dealer::new(seed, block * LANES + lane, rows as u64);
        for (index, tile) in weights.as_chunks_mut().0.iter_mut().enumerate() {
            dealer.weigh_next(TILE.min(rows - index * TILE), tile, lane);
        }
    }
    weights
}

/// A stretch of rows, stored by column so that a column's sums stay in registers.
#[derive(Default)]
struct Tile {
    narrow: Columns<u16>,
    wide: Columns<f64>,
}

#[derive(Default)]
struct Columns<T> {
    lengths: Vec<(u32, u32)>,
    entries: Vec<(u16, T)>,
}

impl<T> Columns<T> {
    fn push(&mut self, column: usize, entries: impl ExactSizeIterator<Item = (u16, T)>) {
        self.lengths.push((column as u32, entries.len() as u32));
        self.entries.extend(entries);
    }
}

impl Tile {
    fn new(table: &Table, first: usize) -> Self {
        let rows = first..table.rows().min(first + TILE);
        // A counting sort by column. Each place moves from its column's start to its end.
        let mut places = vec![0; table.width + 1];
        table.stretch(rows.clone()).iter().for_each(|e| places[e.column as usize + 1] += 1);
        (0..table.width).for_each(|column| places[column + 1] += places[column]);
        let mut by_column = vec![(0, 0.0); places[table.width]];
        for row in rows {
            for entry in table.row(row) {
                let place = &mut places[entry.column as usize];
                by_column[*place] = ((row - first) as u16, entry.value());
                *place += 1;
            }
        }
        let mut tile = Self::default();
        tile.narrow.entries.reserve(by_column.len());
        let mut start = 0;
        for (column, &end) in places.iter().enumerate().take(table.width) {
            let entries = &by_column[std::mem::replace(&mut start, end)..end];
            if entries.iter().all(|&(_, v)| v <= NARROW && f64::from(v as u16) == v) {
                let mut sum = 0.0;
                let parts = entries.chunk_by(|&(_, value), &(_, next)| {
                    sum += value;
                    let fits = sum + next <= NARROW;
                    sum = if fits { sum } else { 0.0 };
                    fits
                });
                for part in parts {
                    tile.narrow.push(column, part.iter().map(|&(row, v)| (row, v as u16)));
                }
            } else {
                tile.wide.push(column, entries.iter().copied());
            }
        }
        tile
    }
}

#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn add_columns<T, W: Copy>(columns: &Columns<T>, weights: &[[W; LANES]; TILE], totals: &mut Block)
where
    T: Copy + Default + From<W> + Into<f64> + std::ops::Mul<Output = T> + std::ops::AddAssign,
{
    let mut entries = columns.entries.as_slice();
    for &(column, length) in &columns.lengths {
        let (these, later) = entries.split_at(length as usize);
        entries = later;
        let mut sums = [T::default(); LANES];
        for &(row, value) in these {
            // The bounds check keeps the compiler from vectorising over entries and not lanes.
            let weights = &weights[row as usize];
            for lane in 0..LANES {
                sums[lane] += T::from(weights[lane]) * value;
            }
        }
        // Or the loop above is vectorised only four lanes wide, like the `f64` totals.
        let sums = std::hint::black_box(sums);
        let totals = &mut totals[column as usize];
        for lane in 0..LANES {
            totals[lane] += sums[lane].into();
        }
    }
}

#[repr(align(64))]
struct Weights([[f32; LANES]; TILE]);

#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn widen(drawn: &[[u8; LANES]], weights: &mut Weights) {
    for (weight, &count) in weights.0.as_flattened_mut().iter_mut().zip(drawn.as_flattened()) {
        *weight = f32::from(count);
    }
}

/// Never inlined: in rayon's recursive frames, its large buffers would overflow a thread's stack.
#[inline(never)]
#[allow(clippy::large_stack_arrays)]
fn block_of_tiles(
    tables: &[&Table],
    tiles: &[Vec<Tile>],
    block: usize,
    seed: u64,
    watch: &Watch,
) -> Result<Vec<Block>> {
    let rows = tables[0].rows();
    let mut dealers: Vec<_> =
        (0..LANES).map(|lane| Dealer::new(seed, block * LANES + lane, rows as u64)).collect();
    let mut totals: Vec<Block> = tables.iter().map(|t| vec![[0.0; LANES]; t.width]).collect();
    let mut drawn = [[0; LANES]; TILE];
    let mut weights = Weights([[0.0; LANES]; TILE]);
    for (index, tiles) in tiles.iter().enumerate() {
        watch.check()?;
        let size = TILE.min(rows - index * TILE);
        drawn[..size].fill([0; LANES]);
        for (lane, dealer) in dealers.iter_mut().enumerate() {
            dealer.weigh_next(size, &mut drawn, lane);
        }
        if tiles.iter().any(|tile| !tile.wide.entries.is_empty()) {
            widen(&drawn[..size], &mut weights);
        }
        for (tile, totals) in tiles.iter().zip(&mut totals) {
            add_columns(&tile.narrow, &drawn, totals);
            add_columns(&tile.wide, &weights.0, totals);
        }
    }
    watch.advance(tables.len());
    Ok(totals)
}

/// For tables with the same number of rows, which share their draws.
fn by_tiles(tables: &[&Table], blocks: usize, seed: u64, watch: &Watch) -> Result<Vec<Vec<Block>>> {
    let rows = tables[0].rows();
    let tiles: Vec<Vec<Tile>> = (0..rows.div_ceil(TILE))
        .into_par_iter()
        .map(|tile| tables.iter().map(|table| Tile::new(table, tile * TILE)).collect())
        .collect();
    let block = |block| block_of_tiles(tables, &tiles, block, seed, watch);
    let by_block: Vec<Vec<Block>> =
        (0..blocks).into_par_iter().map(block).collect::<Result<_>>()?;
    let mut by_table = vec![Vec::new(); tables.len()];
    for totals in by_block {
        by_table.iter_mut().zip(totals).for_each(|(blocks, block)| blocks.push(block));
    }
    Ok(by_table)
}

/// For a table of merged rows: one multinomial over them, whatever the number of groups.
fn by_copies(table: &Table, resamples: usize, seed: u64, watch: &Watch) -> Result<Vec<Block>> {
    let (groups, rows) = (table.groups(), table.rows());
    let block = |block: usize| {
        let mut drawn = vec![0.0; LANES.min(resamples - block * LANES) * rows];
        // Threads share out a block's resamples too, since a call may have only a few blocks.
        let lanes = drawn.par_chunks_mut(rows).with_min_len(TILE.div_ceil(rows)).enumerate();
        lanes.try_for_each(|(lane, weights)| {
            let mut dealer = Dealer::new(seed, block * LANES + lane, groups);
            for (row, weight) in weights.iter_mut().enumerate() {
                *weight = dealer.draws_in_next(table.copies(row)) as f64;
            }
            watch.check()
        })?;
        let mut totals = vec![[0.0; LANES]; table.width];
        for (lane, weights) in drawn.chunks(rows).enumerate() {
            for (row, weight) in weights.iter().enumerate() {
                for entry in table.row(row) {
                    totals[entry.column as usize][lane] += weight * entry.value();
                }
            }
        }
        watch.advance(1);
        Ok(totals)
    };
    (0..resamples.div_ceil(LANES)).into_par_iter().map(block).collect()
}

/// The steps that `resample` reports to its watch.
pub fn steps(tables: usize, resamples: usize) -> usize {
    tables * resamples.div_ceil(LANES)
}

pub fn resample(
    tables: &[Table],
    resamples: usize,
    seed: u64,
    watch: &Watch,
) -> Result<Vec<Totals>> {
    let blocks = resamples.div_ceil(LANES);
    let bundles_of = |table| (resamples > 0).then(|| bundles::of_table(table, seed)).flatten();
    let bundled: Vec<_> = tables.par_iter().map(bundles_of).collect();
    let tables: Vec<&Table> =
        bundled.iter().zip(tables).map(|(bundles, own)| bundles.as_ref().unwrap_or(own)).collect();
    let mut totals: Vec<_> = tables.iter().map(|_| Totals { blocks: vec![], resamples }).collect();
    let mut same_size: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (index, table) in tables.iter().enumerate() {
        if table.is_merged() {
            totals[index].blocks = by_copies(table, resamples, seed, watch)?;
        } else {
            same_size.entry(table.rows()).or_default().push(index);
        }
    }
    for indices in same_size.values() {
        let batch: Vec<&Table> = indices.iter().map(|&index| tables[index]).collect();
        for (&index, blocks) in indices.iter().zip(by_tiles(&batch, blocks, seed, watch)?) {
            totals[index].blocks = blocks;
        }
    }
    Ok(totals)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Columns: one per row, and the row's number modulo `distinct`.
    fn totals(rows: usize, distinct: usize, seed: u64) -> Totals {
        let value_at = |row: usize, column: usize| [1.0, (row % distinct) as f64][column];
        let table = Table::from_fn(rows, 2, value_at).merge_equal_rows();
        resample(&[table], 4000, seed, &Watch::default()).unwrap().remove(0)
    }

    #[test]
    fn totals_have_the_multinomial_mean_and_variance_on_every_path() {
        for (rows, distinct) in [(10, 10), (2500, 2500), (3000, 500), (5000, 5)] {
            let totals = totals(rows, distinct, 1);
            assert!(totals.column(0).iter().all(|&drawn| drawn == rows as f64));
            let (rows, distinct) = (rows as f64, distinct as f64);
            let mean = rows * (distinct - 1.0) / 2.0;
            let deviation = (rows * (distinct * distinct - 1.0) / 12.0).sqrt();
            let z: Vec<f64> = totals.column(1).iter().map(|x| (x - mean) / deviation).collect();
            assert!((z.iter().sum::<f64>() / 4000.0).abs() < 0.06);
            assert!((z.iter().map(|z| z * z).sum::<f64>() / 4000.0 - 1.0).abs() < 0.08);
        }
    }

    #[test]
    fn the_heaviest_weights_give_exact_totals() {
        for value in [1.0, 100.0, 257.0, 258.0, -3.0, 0.5] {
            let mut table = Table::new(1);
            for _ in 0..TILE {
                table.push(0, value);
                table.end_row();
            }
            let (tile, weights) = (Tile::new(&table, 0), vec![[u8::MAX; LANES]; TILE]);
            let weights = weights.as_slice().try_into().unwrap();
            let mut totals = vec![[0.0; LANES]];
            add_columns(&tile.narrow, weights, &mut totals);
            add_columns(&tile.wide, weights, &mut totals);
            assert_eq!(totals, [[value * 255.0 * TILE as f64; LANES]]);
        }
    }

    #[test]
    fn the_thread_count_changes_nothing() {
        let with = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| (totals(1500, 1500, 7).column(1), totals(1500, 3, 7).column(1)))
        };
        assert_eq!(with(1), with(5));
    }

    #[test]
    fn deep_splitting_fits_a_small_stack() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(32).stack_size(1 << 20);
        let drawn = pool.build().unwrap().install(|| totals(1500, 1500, 7).column(0));
        assert!(drawn.iter().all(|&rows| rows == 1500.0));
    }

    #[test]
    fn neighbouring_seeds_share_no_resamples() {
        let values: Vec<f64> = (1..200).map(|row| f64::from(row).sqrt()).collect();
        let drawn = |seed| {
            let table = Table::from_fn(values.len(), 1, |row, _| values[row]);
            resample(&[table], 500, seed, &Watch::default()).unwrap()[0].column(0)
        };
        let first = drawn(0);
        assert!(drawn(1).iter().all(|total| !first.contains(total)));
    }
}
