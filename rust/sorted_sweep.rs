//! The sweep of single grades off the grid: one sort of grades and labels together.

use crate::error::{Result, require};
use crate::grades::{NO, Question, UNLABELLED, YES, present};
use crate::grid::slot;
use crate::sweep::{Counts, Sweep, escalations, lines_for, sort};
use rayon::prelude::*;

const CHUNK: usize = 1 << 15;
const MISSING: u64 = u64::MAX;
/// Doubles from 0 to 1 order as their bits do, and have these to spare for the label.
const LABEL_BITS: u32 = 2;

fn grade_of(key: u64) -> f64 {
    f64::from_bits(key >> LABEL_BITS)
}

pub fn suits(question: &Question) -> bool {
    let is_off_grid = |grade: &&f64| !grade.is_nan() && slot(**grade).is_none();
    question.runs == 1 && question.grades.iter().take(64).filter(is_off_grid).count() > 32
}

/// Writes a number for each case that sorts as its grade does, and holds its label.
fn write_keys(question: &Question, keys: &mut [u64]) -> Result<()> {
    require(question.runs == 1 && keys.len() == question.cases(), "each case needs one grade")?;
    let of_chunk = |(chunk, keys): (usize, &mut [u64])| {
        for (case, key) in (chunk * CHUNK..).zip(keys) {
            let (grade, label) = (question.grades[case], question.labels[case].min(UNLABELLED));
            let bits = grade.abs().to_bits() << LABEL_BITS | u64::from(label);
            *key = if present(grade, case)? { bits } else { MISSING };
        }
        Ok(())
    };
    keys.par_chunks_mut(CHUNK).enumerate().map(of_chunk).collect::<Vec<_>>().into_iter().collect()
}

/// The counts at every distinct grade. `room` is scratch space, one number to a case.
pub fn sweep(question: &Question, room: &mut [u64]) -> Result<Sweep> {
    write_keys(question, room)?;
    sort(room, rayon::current_num_threads().ilog2());
    Ok(count(room))
}

fn count(keys: &[u64]) -> Sweep {
    let keys = &keys[..keys.partition_point(|&key| key < MISSING)];
    let firsts = || {
        let same_grade = |a: &u64, b: &u64| a >> LABEL_BITS == b >> LABEL_BITS;
        keys.chunk_by(same_grade)
    };
    let below = |label: u8| {
        let mut counts = Vec::with_capacity(keys.len());
        let mut passed = 0;
        for equal in firsts() {
            counts.push(passed);
            for key in equal {
                passed += u64::from(key % (1 << LABEL_BITS) == u64::from(label));
            }
        }
        (counts, passed)
    };
    let distinct = || {
        let mut cutoffs = Vec::with_capacity(keys.len());
        cutoffs.extend(firsts().map(|equal| grade_of(equal[0])));
        cutoffs
    };
    let (cutoffs, (no, yes)) = rayon::join(distinct, || rayon::join(|| below(NO), || below(YES)));
    let cases_below = |lines: &[f64]| {
        lines.iter().map(|&at| keys.partition_point(|&key| grade_of(key) < at) as u64).collect()
    };
    let lines = lines_for(&cutoffs);
    let counts = Counts {
        runs: [no.1, yes.1],
        below: [no.0, yes.0],
        cases: keys.len() as u64,
        escalated: escalations(cases_below, cases_below, &lines),
    };
    Sweep { cutoffs, lines, questions: vec![counts] }
}
