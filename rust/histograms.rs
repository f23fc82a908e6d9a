//! Each group's grades as a sparse histogram over the cutoffs. Column `2 * bin + kind` counts
//! the grades of one kind in one bin.

use crate::error::Result;
use crate::grades::{Groups, Question, UNLABELLED, extremes, present};
use crate::grid::Bins;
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
    for (case, (&grade, &label)) in q.grades.iter().zip(q.labels).enumerate() {
        if case % 65_536 == 0 {
            watch.check()?;
        }
        if present(grade, case)? && label < UNLABELLED {
            counts[2 * bins.of(grade) as usize + usize::from(label)] += 1;
        }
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
    for group in 0..groups.count() {
        watch.check()?;
        columns.clear();
        groups.visit(group, |case| columns_of(case, &bins, &mut columns))?;
        columns.sort_unstable();
        for equal in columns.chunk_by(|a, b| a == b) {
            table.push(equal[0], equal.len() as f64);
        }
        table.end_row();
    }
    Ok(table.merge_equal_rows())
}
