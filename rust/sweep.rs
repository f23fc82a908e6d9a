//! Errors at every cutoff, and escalations at every pair of lines.

use crate::error::{Result, require};
use crate::grades::{NO, Question, UNLABELLED, YES, extremes, present};
use crate::grid::{GRID, GridCounts, POINTS, SLOTS, STRETCH, slot};
use crate::watch::Watch;
use rayon::prelude::*;

/// With more cutoffs than this, the table over pairs of lines uses the grid.
pub const MOST_LINES: usize = 512;
const CHUNK_GRADES: usize = 1 << 16;
const MINIMA: usize = 3;
const MAXIMA: usize = 4;

pub struct Sweep {
    pub cutoffs: Vec<f64>,
    pub lines: Vec<f64>,
    pub questions: Vec<Counts>,
}

pub struct Counts {
    /// Runs labelled no and runs labelled yes.
    pub runs: [u64; 2],
    /// Of each of those, how many lie below each cutoff.
    pub below: [Vec<u64>; 2],
    pub cases: u64,
    /// Undecided cases for each pair of lines, row by row; the lower of a pair is the no line.
    pub escalated: Vec<u64>,
}

/// A multiset of grades: a histogram of those on the grid, and the bits of the rest.
/// Positive doubles order as their bits do, and integers sort faster.
struct Tally {
    on_grid: [u64; SLOTS],
    rest: Vec<u64>,
}

/// A tally per label code, then the cases' minima and maxima.
type Tallies = [Tally; 5];

impl Tally {
    fn new() -> Self {
        Self { on_grid: [0; SLOTS], rest: Vec::new() }
    }

    #[inline]
    fn add(&mut self, grade: f64, case: usize) -> Result<()> {
        if let Some(slot) = slot(grade) {
            self.on_grid[slot] += 1;
        } else if present(grade, case)? {
            self.rest.push(grade.to_bits());
        }
        Ok(())
    }

    fn sorted<'a>(parts: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let mut all = Self::new();
        all.rest.reserve_exact(parts.clone().map(|part| part.rest.len()).sum());
        for part in parts {
            all.on_grid.iter_mut().zip(part.on_grid).for_each(|(sum, count)| *sum += count);
            all.rest.extend(&part.rest);
        }
        sort_by_number(&mut all.rest, |&bits| bits);
        all
    }

    fn total(&self) -> u64 {
        self.on_grid.iter().sum::<u64>() + self.rest.len() as u64
    }

    fn below(&self, ascending: &[f64]) -> Vec<u64> {
        let few = ascending.len() < self.rest.len() / 32;
        let (mut point, mut on_grid, mut passed) = (0, 0, 0);
        let count = |&cutoff: &f64| {
            while point < POINTS && GRID[point] < cutoff {
                on_grid += self.on_grid[point];
                point += 1;
            }
            let is_below = |&bits: &u64| f64::from_bits(bits) < cutoff;
            if few {
                passed = self.rest.partition_point(is_below);
            } else {
                // The first step has no branch: whether it is taken is a coin toss.
                passed += usize::from(self.rest.get(passed).is_some_and(is_below));
                while self.rest.get(passed).is_some_and(is_below) {
                    passed += 1;
                }
            }
            on_grid + passed as u64
        };
        ascending.iter().map(count).collect()
    }
}

/// Splits at the median for the threads, then uses the standard sort, which beats rayon's.
pub(crate) fn sort_by_number<T: Send>(items: &mut [T], number: impl Fn(&T) -> u64 + Copy + Send) {
    fn sort<T: Send>(items: &mut [T], number: impl Fn(&T) -> u64 + Copy + Send, threads: usize) {
        if threads < 2 || items.len() < CHUNK_GRADES {
            return items.sort_unstable_by_key(number);
        }
        let (low, _, high) = items.select_nth_unstable_by_key(items.len() / 2, number);
        rayon::join(
            move || sort(low, number, threads / 2),
            move || sort(high, number, threads / 2),
        );
    }
    sort(items, number, rayon::current_num_threads());
}

fn tally_single_grades(question: &Question, first: usize, end: usize) -> Result<Tallies> {
    let mut tallies: Tallies = std::array::from_fn(|_| Tally::new());
    let mut on_grid = GridCounts::new();
    for start in (first..end).step_by(STRETCH) {
        let cases = start..end.min(start + STRETCH);
        let (grades, labels) = (&question.grades[cases.clone()], &question.labels[cases.clone()]);
        if !on_grid.add(grades, labels) {
            for (case, (&grade, &label)) in cases.zip(grades.iter().zip(labels)) {
                tallies[usize::from(label.min(UNLABELLED))].add(grade, case)?;
            }
        }
    }
    for (label, tally) in (0..=UNLABELLED).zip(&mut tallies) {
        (0..POINTS).for_each(|point| tally.on_grid[point] += on_grid.of(label, point));
    }
    Ok(tallies)
}

fn tally_chunk(question: &Question, first: usize, end: usize) -> Result<Tallies> {
    if question.runs == 1 {
        return tally_single_grades(question, first, end);
    }
    let mut tallies: Tallies = std::array::from_fn(|_| Tally::new());
    let labels = question.labels[first..end].iter().map(|&code| usize::from(code.min(UNLABELLED)));
    for (case, label) in (first..end).zip(labels) {
        let runs = question.case(case);
        runs.iter().try_for_each(|&grade| tallies[label].add(grade, case))?;
        if let Some((low, high)) = extremes(runs) {
            tallies[MINIMA].add(low, case)?;
            tallies[MAXIMA].add(high, case)?;
        }
    }
    Ok(tallies)
}

fn tally(question: &Question, watch: &Watch) -> Result<Vec<Tally>> {
    let step = CHUNK_GRADES.div_ceil(question.runs);
    let parts: Vec<Tallies> = (0..question.cases())
        .into_par_iter()
        .step_by(step)
        .map(|first| {
            watch.check()?;
            tally_chunk(question, first, question.cases().min(first + step))
        })
        .collect::<Result<_>>()?;
    let merge = |kind: usize| Tally::sorted(parts.iter().map(|part| &part[kind]));
    Ok((0..=MAXIMA).into_par_iter().map(merge).collect())
}

fn distinct_grades(tallies: &[Vec<Tally>]) -> Vec<f64> {
    let of_runs = || tallies.iter().flat_map(|question| &question[..MINIMA]);
    let mut bits = Vec::with_capacity(POINTS + of_runs().map(|t| t.rest.len()).sum::<usize>());
    let used = |&point: &usize| of_runs().any(|tally| tally.on_grid[point] > 0);
    bits.extend((0..POINTS).filter(used).map(|point| GRID[point].to_bits()));
    of_runs().for_each(|tally| bits.extend(&tally.rest));
    // The stable sort only has to merge the sorted stretches.
    #[allow(clippy::stable_sort_primitive)]
    bits.sort();
    bits.dedup();
    bits.into_iter().map(f64::from_bits).collect()
}

fn all_below(tallies: &[Tally], lines: &[f64]) -> Vec<u64> {
    let counts: Vec<_> = tallies.iter().map(|tally| tally.below(lines)).collect();
    (0..lines.len()).map(|line| counts.iter().map(|count| count[line]).sum()).collect()
}

pub(crate) fn lines_for(cutoffs: &[f64]) -> Vec<f64> {
    if cutoffs.len() <= MOST_LINES { cutoffs } else { &GRID[..POINTS] }.to_vec()
}

/// A case is decided when its minimum reaches the yes line or its maximum stays at the no line,
/// so the table is a sum of two vectors.
pub(crate) fn escalations(
    minima_below: impl Fn(&[f64]) -> Vec<u64>,
    maxima_below: impl Fn(&[f64]) -> Vec<u64>,
    lines: &[f64],
) -> Vec<u64> {
    let just_above: Vec<f64> = lines.iter().map(|line| line.next_up()).collect();
    let not_all_yes = minima_below(lines);
    let (all_below, all_no) = (maxima_below(lines), maxima_below(&just_above));
    let pairs = (0..lines.len()).flat_map(|a| (0..lines.len()).map(move |b| (a.min(b), a.max(b))));
    pairs
        .map(|(no, yes)| not_all_yes[yes] - if no == yes { all_below[no] } else { all_no[no] })
        .collect()
}

pub(crate) fn require_ascending(cutoffs: &[f64]) -> Result<()> {
    let ascending = cutoffs.is_sorted_by(|a, b| a < b) && !cutoffs.iter().any(|c| c.is_nan());
    require(ascending, "cutoffs must be ascending numbers")
}

/// Counts at the given ascending cutoffs, or at every distinct grade.
pub fn sweep(questions: &[Question], cutoffs: Option<&[f64]>, watch: &Watch) -> Result<Sweep> {
    cutoffs.map_or(Ok(()), require_ascending)?;
    let tallies: Vec<_> = questions.par_iter().map(|q| tally(q, watch)).collect::<Result<_>>()?;
    watch.check()?;
    let cutoffs = cutoffs.map_or_else(|| distinct_grades(&tallies), <[f64]>::to_vec);
    let lines = lines_for(&cutoffs);
    let count = |(question, tallies): (&Question, &Vec<Tally>)| {
        watch.check()?;
        let (no, yes) = (&tallies[usize::from(NO)], &tallies[usize::from(YES)]);
        let (minima, maxima) = match question.runs {
            1 => (&tallies[..MINIMA], &tallies[..MINIMA]),
            _ => (&tallies[MINIMA..MAXIMA], &tallies[MAXIMA..]),
        };
        Ok(Counts {
            runs: [no.total(), yes.total()],
            below: rayon::join(|| no.below(&cutoffs), || yes.below(&cutoffs)).into(),
            cases: minima.iter().map(Tally::total).sum(),
            escalated: escalations(|at| all_below(minima, at), |at| all_below(maxima, at), &lines),
        })
    };
    let questions = questions.par_iter().zip(&tallies).map(count).collect::<Result<_>>()?;
    Ok(Sweep { cutoffs, lines, questions })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Error;

    #[test]
    fn grades_on_and_off_the_grid_share_one_scale() {
        let question = Question::new(&[0.57, 0.571, 0.07, 0.57], &[YES, NO], 2).unwrap();
        let result = sweep(&[question], None, &Watch::default()).unwrap();
        assert_eq!(result.cutoffs, [0.07, 0.57, 0.571]);
        assert_eq!(result.questions[0].below, [[0, 1, 2], [0, 0, 1]]);
        assert_eq!(result.questions[0].escalated, [0, 1, 2, 1, 1, 1, 2, 1, 1]);
    }

    #[test]
    fn a_stopped_watch_ends_the_work() {
        let watch = Watch::default();
        watch.stop();
        let question = Question::new(&[0.5], &[YES], 1).unwrap();
        assert_eq!(sweep(&[question], None, &watch).err(), Some(Error::Interrupted));
    }
}
