//! What each group adds to a set of totals: a sparse matrix with a row per group.

use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Entry {
    pub column: u32,
    bits: u64,
}

impl Entry {
    pub fn value(self) -> f64 {
        f64::from_bits(self.bits)
    }
}

/// Empty rows are left out, but for bundles: a group that adds nothing is no evidence.
pub struct Table {
    pub width: usize,
    ends: Vec<usize>,
    entries: Vec<Entry>,
    /// How many groups each row stands for; empty where each stands for one.
    copies: Vec<u64>,
}

/// A binomial draw per distinct row costs about as much as this many uniform draws.
pub const DRAWS_PER_BINOMIAL: usize = 64;

pub fn worth_merging(distinct_rows: usize, rows: usize) -> bool {
    distinct_rows <= rows / DRAWS_PER_BINOMIAL
}

impl Table {
    pub fn new(width: usize) -> Self {
        Self { width, ends: vec![0], entries: Vec::new(), copies: Vec::new() }
    }

    /// With the value that `value_at` gives for each row and column.
    pub fn from_fn(rows: usize, width: usize, value_at: impl Fn(usize, usize) -> f64) -> Self {
        let mut table = Self::new(width);
        for row in 0..rows {
            table.push_row((0..width).map(|column| value_at(row, column)));
        }
        table
    }

    /// As `from_fn`, but with exactly so many rows. Tables of one size can share their draws.
    pub fn with_empty_rows(
        rows: usize,
        width: usize,
        value_at: impl Fn(usize, usize) -> f64,
    ) -> Self {
        let mut table = Self::new(width);
        for row in 0..rows {
            table.push_row((0..width).map(|column| value_at(row, column)));
            table.ends.resize(row + 2, table.entries.len());
        }
        table
    }

    fn push_row(&mut self, values: impl Iterator<Item = f64>) {
        for (column, value) in (0..).zip(values).filter(|(_, value)| *value != 0.0) {
            self.push(column, value);
        }
        self.end_row();
    }

    /// Adds a row that stands for so many groups, to a table whose rows were all added this way.
    pub fn push_copies(&mut self, values: impl Iterator<Item = f64>, copies: u64) {
        self.push_row(values);
        self.copies.resize(self.rows(), copies);
    }

    /// For `copies[column]` groups that each add 1 to that column alone.
    pub fn of_single_entries(copies: &[u64]) -> Self {
        let mut table = Self::new(copies.len());
        for (column, &count) in copies.iter().enumerate().filter(|(_, count)| **count > 0) {
            table.push(column as u32, 1.0);
            table.end_row();
            table.copies.push(count);
        }
        table
    }

    #[inline]
    pub fn push(&mut self, column: u32, value: f64) {
        self.entries.push(Entry { column, bits: value.to_bits() });
    }

    #[inline]
    pub fn end_row(&mut self) {
        if self.ends.last() != Some(&self.entries.len()) {
            self.ends.push(self.entries.len());
        }
    }

    pub fn rows(&self) -> usize {
        self.ends.len() - 1
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[Entry] {
        &self.entries[self.ends[row]..self.ends[row + 1]]
    }

    /// The entries of these rows, end to end.
    pub fn stretch(&self, rows: std::ops::Range<usize>) -> &[Entry] {
        &self.entries[self.ends[rows.start]..self.ends[rows.end]]
    }

    pub fn is_merged(&self) -> bool {
        !self.copies.is_empty()
    }

    pub fn copies(&self, row: usize) -> u64 {
        self.copies.get(row).copied().unwrap_or(1)
    }

    pub fn groups(&self) -> u64 {
        (0..self.rows()).map(|row| self.copies(row)).sum()
    }

    /// Groups with equal rows are interchangeable. Keeps one of each, if few enough are distinct.
    #[must_use]
    pub fn merge_equal_rows(self) -> Self {
        let mut merged = Self::new(self.width);
        let mut seen: FxHashMap<&[Entry], usize> = FxHashMap::default();
        for row in (0..self.rows()).map(|row| self.row(row)) {
            if let Some(&index) = seen.get(row) {
                merged.copies[index] += 1;
            } else if !worth_merging(merged.rows() + 1, self.rows()) {
                return self;
            } else {
                seen.insert(row, merged.rows());
                merged.entries.extend(row);
                merged.end_row();
                merged.copies.push(1);
            }
        }
        merged
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_equal_rows_merge_and_empty_ones_go() {
        let rows = [[1.0, 0.0], [0.0, 0.0], [1.0, 2.0]];
        let table = Table::from_fn(300, 2, |row, column| rows[row % 3][column]).merge_equal_rows();
        assert_eq!((table.rows(), table.copies(0), table.copies(1)), (2, 100, 100));
    }
}
