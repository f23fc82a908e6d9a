//! Each group's grades as a sparse histogram over the cutoffs. Column `2 * bin + kind` counts
//! the grades of one kind in one bin.

use crate::error::Result;
use crate::grades::{Groups, NO, Question, UNLABELLED, YES, extremes, present};
use crate::grid::{Bins, GRID, GridCounts, POINTS, STRETCH};
use crate::sparse::{Table, worth_merging};
use crate::watch::Watch;

/// Of labelled runs; the kind is the label.
pub fn of_runs(q: &Question, groups: &Groups, cutoffs: &[f64], watch: &Watch) -> Result<Table> {
    groups.cover(q)?;
    if q.runs == 1
        && matches!(groups, Groups::Singles(_))
        && let Some(table) = of_single_grades(q, cutoffs, watch)?
    {
        return Ok(table);
    }
    build(q, groups, cutoffs, watch, |case, bins, columns| {
        for &grade in q.case(case) {
            if present(grade, case)? && q.labels[case] < UNLABELLED {
                columns.push(2 * bins.of(grade) + u32::from(q.labels[case]));
            }
        }
        Ok(())
    })
}

/// Where each group is one grade, counting the columns gives the merged rows directly.
fn of_single_grades(q: &Question, cutoffs: &[f64], watch: &Watch) -> Result<Option<Table>> {
    let (bins, width) = (Bins::new(cutoffs), 2 * (cutoffs.len() + 1));
    if !worth_merging(width, q.labels.len()) {
        return Ok(None);
    }
    let mut counts = vec![0; width];
    let mut on_grid = GridCounts::new();
    for (at, (grades, labels)) in q.grades.chunks(STRETCH).zip(q.labels.chunks(STRETCH)).enumerate()
    {
        watch.check()?;
        if on_grid.add(grades, labels) {
            continue;
        }
        for (case, (&grade, &label)) in (at * STRETCH..).zip(grades.iter().zip(labels)) {
            if present(grade, case)? && label < UNLABELLED {
                counts[2 * bins.of(grade) as usize + usize::from(label)] += 1;
            }
        }
    }
    for (point, label) in (0..POINTS).flat_map(|point| [(point, NO), (point, YES)]) {
        counts[2 * bins.of(GRID[point]) as usize + usize::from(label)] += on_grid.of(label, point);
    }
    Ok(Some(Table::of_single_entries(&counts)))
}

/// Of each case's minimum (kind 0) and maximum (kind 1).
pub fn of_extremes(q: &Question, groups: &Groups, cutoffs: &[f64], watch: &Watch) -> Result<Table> {
    build(q, groups, cutoffs, watch, |case, bins, columns| {
        if let Some((low, high)) = extremes(q.case(case)) {
            present(low, case)?;
            present(high, case)?;
            columns.extend([2 * bins.of(low), 2 * bins.of(high) + 1]);
        }
        Ok(())
    })
}

/// Counts a group's columns, in ascending order.
struct Counter {
    counts: Vec<u32>,
    /// A bit for each column that has a count. Reading these beats a sort while they are few.
    used: Vec<u64>,
}

impl Counter {
    const MOST_WORDS: usize = 16;

    fn new(width: usize) -> Self {
        Self { counts: vec![0; width], used: vec![0; width.div_ceil(64)] }
    }

    fn push_counts(&mut self, columns: &mut [u32], table: &mut Table) {
        if self.used.len() > Self::MOST_WORDS {
            columns.sort_unstable();
            columns.chunk_by(|a, b| a == b).for_each(|same| table.push(same[0], same.len() as f64));
            return;
        }
        for &column in &*columns {
            self.counts[column as usize] += 1;
            self.used[column as usize / 64] |= 1 << (column % 64);
        }
        for (word, bits) in self.used.iter_mut().enumerate() {
            while *bits != 0 {
                let column = 64 * word + bits.trailing_zeros() as usize;
                table.push(column as u32, f64::from(std::mem::take(&mut self.counts[column])));
                *bits &= *bits - 1;
            }
        }
    }
}

fn build(
    question: &Question,
    groups: &Groups,
    cutoffs: &[f64],
    watch: &Watch,
    columns_of: impl Fn(usize, &Bins, &mut Vec<u32>) -> Result<()>,
) -> Result<Table> {
    groups.cover(question)?;
    let bins = Bins::new(cutoffs);
    let mut table = Table::new(2 * (cutoffs.len() + 1));
    let mut columns = Vec::new();
    let mut counter = Counter::new(table.width);
    for group in 0..groups.count() {
        watch.check()?;
        columns.clear();
        groups.visit(group, |case| columns_of(case, &bins, &mut columns))?;
        counter.push_counts(&mut columns, &mut table);
        table.end_row();
    }
    Ok(table.merge_equal_rows())
}
