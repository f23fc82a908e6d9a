//! Each group's grades as a sparse histogram over the cutoffs. Column `2 * bin + kind` counts
//! the grades of one kind in one bin.

use crate::error::Result;
use crate::grades::{Groups, NO, Question, UNLABELLED, YES, extremes, present};
use crate::grid::{Bins, GRID, GridCounts, POINTS, STRETCH};
use crate::sparse::{Table, worth_merging};
use crate::watch::Watch;
use rayon::prelude::*;
use std::ops::Range;

/// Single grades are counted in parts of at least this many, which threads share out.
const PART: usize = 1 << 14;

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
    let (cases, size) = (q.cases(), PART.max(16 * width));
    let parts = (0..cases.div_ceil(size)).into_par_iter().map(|part| {
        watch.check()?;
        count_singles(q, part * size..cases.min((part + 1) * size), &bins, width)
    });
    // In order, so that an error names the first bad grade.
    let mut counts = vec![0; width];
    for part in parts.collect::<Vec<_>>() {
        counts.iter_mut().zip(part?).for_each(|(sum, count)| *sum += count);
    }
    Ok(Some(Table::of_single_entries(&counts)))
}

fn count_singles(q: &Question, cases: Range<usize>, bins: &Bins, width: usize) -> Result<Vec<u64>> {
    let mut counts = vec![0; width];
    let mut on_grid = GridCounts::new();
    for first in cases.clone().step_by(STRETCH) {
        let stretch = first..cases.end.min(first + STRETCH);
        if on_grid.add(&q.grades[stretch.clone()], &q.labels[stretch.clone()]) {
            continue;
        }
        for case in stretch {
            if present(q.grades[case], case)? && q.labels[case] < UNLABELLED {
                counts[2 * bins.of(q.grades[case]) as usize + usize::from(q.labels[case])] += 1;
            }
        }
    }
    for (point, label) in (0..POINTS).flat_map(|point| [(point, NO), (point, YES)]) {
        counts[2 * bins.of(GRID[point]) as usize + usize::from(label)] += on_grid.of(label, point);
    }
    Ok(counts)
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
