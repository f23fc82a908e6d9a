//! The sweep of single grades off the grid: one sort of grades and labels together.

use crate::error::{Result, require};
use crate::grades::{NO, Question, UNLABELLED, YES, present};
use crate::grid::slot;
use crate::sweep::{escalations, lines_for, sort_by_number};
use rayon::prelude::*;
use std::slice::IterMut;

/// Many short sorts, each in cache, take less time than one long one.
const BUCKETS: usize = 1 << 11;
/// Doubles from 0 to 1 order as their bits do, and have these to spare for the label.
const LABEL_BITS: u32 = 2;

fn grade_of(key: u64) -> f64 {
    f64::from_bits(key >> LABEL_BITS)
}

pub fn suits(question: &Question) -> bool {
    let is_off_grid = |grade: &&f64| !grade.is_nan() && slot(**grade).is_none();
    question.runs == 1 && question.grades.iter().take(64).filter(is_off_grid).count() > 32
}

/// Equal grades share a bucket, and a higher grade is never in a lower one.
fn bucket_of(grade: f64) -> usize {
    (grade * (BUCKETS - 1) as f64) as u32 as usize % BUCKETS
}

fn bucket_sizes(grades: &[f64], first_case: usize) -> Result<Vec<usize>> {
    let mut sizes = vec![0; BUCKETS];
    for (case, &grade) in (first_case..).zip(grades) {
        sizes[bucket_of(grade)] += usize::from(present(grade, case)?);
    }
    Ok(sizes)
}

/// Writes a number for each grade that sorts as the grade does, and holds its label.
fn deal(grades: &[f64], labels: &[u8], mut places: Vec<IterMut<u64>>) {
    for (grade, &label) in grades.iter().zip(labels).filter(|(grade, _)| !grade.is_nan()) {
        if let Some(key) = places[bucket_of(*grade)].next() {
            *key = grade.abs().to_bits() << LABEL_BITS | u64::from(label.min(UNLABELLED));
        }
    }
}

/// Fills `room` bucket by bucket. Each thread has a share of the cases, and its own part of each.
fn buckets<'a>(question: &Question, mut room: &'a mut [u64]) -> Result<Vec<&'a mut [u64]>> {
    require(question.runs == 1 && room.len() == question.cases(), "each case needs one grade")?;
    let share = room.len().div_ceil(rayon::current_num_threads()).max(BUCKETS);
    let shares = question.grades.par_chunks(share);
    let counted = shares.clone().enumerate().map(|(at, grades)| bucket_sizes(grades, at * share));
    let sizes = counted.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?;
    let mut places: Vec<Vec<_>> = sizes.iter().map(|_| Vec::new()).collect();
    let mut rest = &mut *room;
    for bucket in 0..BUCKETS {
        for (own, sizes) in places.iter_mut().zip(&sizes) {
            own.extend(rest.split_off_mut(..sizes[bucket]).map(|part| part.iter_mut()));
        }
    }
    let work = shares.zip(question.labels.par_chunks(share)).zip(places);
    work.for_each(|((grades, labels), places)| deal(grades, labels, places));
    let totals = (0..BUCKETS).map(|bucket| sizes.iter().map(|own| own[bucket]).sum::<usize>());
    Ok(totals.filter(|&size| size > 0).filter_map(|size| room.split_off_mut(..size)).collect())
}

fn have_one_grade(first: u64, second: u64) -> bool {
    first >> LABEL_BITS == second >> LABEL_BITS
}

/// The keys of the grades that are there, in order. `room` has one number to a case.
pub fn sorted<'a>(question: &Question, room: &'a mut [u64]) -> Result<Sorted<'a>> {
    let in_order = |keys: &'a mut [u64]| {
        sort_by_number(keys, |&key| key);
        Stretch::of(keys)
    };
    Ok(Sorted { stretches: buckets(question, room)?.into_par_iter().map(in_order).collect() })
}

fn is_labelled(key: u64, label: u8) -> u64 {
    u64::from(key % (1 << LABEL_BITS) == u64::from(label))
}

/// How often the grade changes along these keys, and how many are labelled no and yes.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn steps_and_runs(keys: &[u64]) -> (usize, [u64; 2]) {
    let (mut no, mut yes) = (0, 0);
    for &key in keys {
        no += is_labelled(key, NO);
        yes += is_labelled(key, YES);
    }
    (keys.iter().zip(&keys[1..]).filter(|&(&a, &b)| !have_one_grade(a, b)).count(), [no, yes])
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
        let (steps, runs) = steps_and_runs(keys);
        Self { keys, distinct: steps + 1, runs }
    }

    fn write(&self, [mut no, mut yes]: [u64; 2], out: &mut Columns) {
        let [no_below, yes_below] = &mut out.below;
        let rows = out.cutoffs.iter_mut().zip(no_below.iter_mut().zip(yes_below.iter_mut()));
        for (equal, (cutoff, below)) in self.keys.chunk_by(|&a, &b| have_one_grade(a, b)).zip(rows)
        {
            (*cutoff, *below.0, *below.1) = (grade_of(equal[0]), no, yes);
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
    stretches: Vec<Stretch<'a>>,
}

impl Sorted<'_> {
    pub fn distinct(&self) -> usize {
        self.stretches.iter().map(|stretch| stretch.distinct).sum()
    }

    fn below(&self, line: f64) -> u64 {
        let is_below = |&key: &u64| grade_of(key) < line;
        let reached = &self.stretches[..self.stretches.partition_point(|s| is_below(&s.keys[0]))];
        let Some((last, whole)) = reached.split_last() else { return 0 };
        (whole.iter().map(|s| s.keys.len()).sum::<usize>() + last.keys.partition_point(is_below))
            as u64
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
        let cases_below = |lines: &[f64]| lines.iter().map(|&line| self.below(line)).collect();
        let lines = lines_for(cutoffs);
        let escalated = escalations(cases_below, cases_below, &lines);
        Summary { runs, cases: self.below(f64::INFINITY), lines, escalated }
    }
}
