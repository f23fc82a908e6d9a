//! The sweep of single grades off the grid: one sort of grades and labels together.

use crate::error::{Result, require};
use crate::grades::{NO, Question, UNLABELLED, YES, present};
use crate::grid::slot;
use crate::sweep::{escalations, lines_for, sort};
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

fn have_one_grade(first: u64, second: u64) -> bool {
    first >> LABEL_BITS == second >> LABEL_BITS
}

/// The keys of the grades that are there, in order. `room` has one number to a case.
pub fn sorted<'a>(question: &Question, room: &'a mut [u64]) -> Result<Sorted<'a>> {
    write_keys(question, room)?;
    sort(room, rayon::current_num_threads().ilog2());
    let keys = &room[..room.partition_point(|&key| key < MISSING)];
    let mut starts: Vec<usize> = (0..keys.len())
        .step_by(CHUNK)
        .map(|at| keys[..at].partition_point(|&key| !have_one_grade(key, keys[at])))
        .chain([keys.len()])
        .collect();
    starts.dedup();
    let stretches = starts.par_windows(2).map(|ends| Stretch::of(&keys[ends[0]..ends[1]]));
    Ok(Sorted { keys, stretches: stretches.collect() })
}

fn is_labelled(key: u64, label: u8) -> u64 {
    u64::from(key % (1 << LABEL_BITS) == u64::from(label))
}

/// Keys whose grades are in no other stretch.
struct Stretch<'a> {
    keys: &'a [u64],
    distinct: usize,
    runs: [u64; 2],
}

/// For each distinct grade: itself, and the runs below it that are labelled no and yes.
pub struct Columns<'a> {
    pub cutoffs: &'a mut [f64],
    pub below: [&'a mut [u64]; 2],
}

impl Columns<'_> {
    fn split_at(self, rows: usize) -> (Self, Self) {
        let cutoffs = self.cutoffs.split_at_mut(rows);
        let [no, yes] = self.below.map(|column| column.split_at_mut(rows));
        (
            Self { cutoffs: cutoffs.0, below: [no.0, yes.0] },
            Self { cutoffs: cutoffs.1, below: [no.1, yes.1] },
        )
    }
}

impl<'a> Stretch<'a> {
    fn of(keys: &'a [u64]) -> Self {
        let steps = keys.iter().zip(&keys[1..]).filter(|&(&a, &b)| !have_one_grade(a, b)).count();
        let runs = [NO, YES].map(|label| keys.iter().map(|&key| is_labelled(key, label)).sum());
        Self { keys, distinct: steps + 1, runs }
    }

    fn write(&self, [mut no, mut yes]: [u64; 2], out: &mut Columns) {
        for (row, equal) in self.keys.chunk_by(|&a, &b| have_one_grade(a, b)).enumerate() {
            out.cutoffs[row] = grade_of(equal[0]);
            out.below[0][row] = no;
            out.below[1][row] = yes;
            for &key in equal {
                no += is_labelled(key, NO);
                yes += is_labelled(key, YES);
            }
        }
    }
}

/// The rest of what `sweep::sweep` gives for one question.
pub struct Summary {
    pub runs: [u64; 2],
    pub cases: u64,
    pub lines: Vec<f64>,
    pub escalated: Vec<u64>,
}

pub struct Sorted<'a> {
    keys: &'a [u64],
    stretches: Vec<Stretch<'a>>,
}

impl Sorted<'_> {
    pub fn distinct(&self) -> usize {
        self.stretches.iter().map(|stretch| stretch.distinct).sum()
    }

    /// `out` has a row for each distinct grade.
    pub fn sweep(&self, out: Columns) -> Summary {
        let Columns { cutoffs, below } = out;
        let mut rest = Columns { cutoffs: &mut *cutoffs, below: below.map(|column| &mut *column) };
        let mut runs = [0; 2];
        let mut jobs = Vec::new();
        for stretch in &self.stretches {
            let (own, later) = rest.split_at(stretch.distinct);
            jobs.push((stretch, runs, own));
            rest = later;
            runs = [runs[0] + stretch.runs[0], runs[1] + stretch.runs[1]];
        }
        jobs.into_par_iter().for_each(|(stretch, before, mut out)| stretch.write(before, &mut out));
        let cases_below = |lines: &[f64]| {
            let below = |&line: &f64| self.keys.partition_point(|&key| grade_of(key) < line) as u64;
            lines.iter().map(below).collect()
        };
        let lines = lines_for(cutoffs);
        let escalated = escalations(cases_below, cases_below, &lines);
        Summary { runs, cases: self.keys.len() as u64, lines, escalated }
    }
}
