//! How far each case's runs lie apart.

use crate::error::{Result, require};
use crate::grades::{extremes, present};
use crate::watch::Watch;
use rayon::prelude::*;
use std::array::from_fn;

const CHUNK: usize = 4096;
const LANES: usize = 4;

/// Writes each case's mean, sample variance, minimum and maximum, or NaN where undefined.
pub fn spread(grades: &[f64], runs: usize, out: [&mut [f64]; 4], watch: &Watch) -> Result<()> {
    let fits = out.iter().all(|column| column.len() * runs == grades.len());
    require(runs > 0 && fits, "each case needs the same number of runs")?;
    let [a, b, c, d] = out.map(|column| column.par_chunks_mut(CHUNK));
    (grades.par_chunks(CHUNK * runs), a, b, c, d).into_par_iter().enumerate().try_for_each(
        |(chunk, (grades, mean, variance, minimum, maximum))| {
            for (block, cases) in grades.chunks(LANES * runs).enumerate() {
                let first = block * LANES;
                if let Some(columns) = of_whole_cases(cases, runs) {
                    let outs = [&mut *mean, &mut *variance, &mut *minimum, &mut *maximum];
                    for (out, column) in outs.into_iter().zip(columns) {
                        out[first..first + LANES].copy_from_slice(&column);
                    }
                    continue;
                }
                for (at, case) in (first..).zip(cases.chunks_exact(runs)) {
                    [mean[at], variance[at], minimum[at], maximum[at]] =
                        of_case(case, chunk * CHUNK + at)?;
                }
            }
            watch.check()
        },
    )
}

/// `of_case`, step for step, for a case in each vector lane. None unless all their grades are
/// there and in range.
#[multiversion::multiversion(targets("x86_64+avx2"))]
fn of_whole_cases(cases: &[f64], runs: usize) -> Option<[[f64; LANES]; 4]> {
    if cases.len() != LANES * runs {
        return None;
    }
    let rows: [&[f64]; LANES] = from_fn(|lane| &cases[lane * runs..][..runs]);
    let run = |at: usize| -> [f64; LANES] { from_fn(|lane| rows[lane][at]) };
    let (mut low, mut high) = (run(0), run(0));
    for x in (1..runs).map(run) {
        low = from_fn(|lane| if x[lane] < low[lane] { x[lane] } else { low[lane] });
        high = from_fn(|lane| if x[lane] > high[lane] { x[lane] } else { high[lane] });
    }
    let (mut centre, mut squares) = ([0.0; LANES], [0.0; LANES]);
    for x in (0..runs).map(run) {
        centre = from_fn(|lane| centre[lane] + (x[lane] - low[lane]));
    }
    centre = centre.map(|sum| sum / runs as f64);
    for x in (0..runs).map(run) {
        squares = from_fn(|lane| squares[lane] + (x[lane] - low[lane] - centre[lane]).powi(2));
    }
    let usable = (0..LANES).all(|at| low[at] >= 0.0 && high[at] <= 1.0 && !centre[at].is_nan());
    let (mean, variance) =
        (from_fn(|at| low[at] + centre[at]), squares.map(|s| s / (runs - 1) as f64));
    usable.then_some([mean, variance, low, high])
}

#[inline]
fn of_case(runs: &[f64], case: usize) -> Result<[f64; 4]> {
    let Some((low, high)) = extremes(runs) else { return Ok([f64::NAN; 4]) };
    present(low, case)?;
    present(high, case)?;
    // Measured from the minimum, equal runs give exact zeros.
    let offsets = || runs.iter().filter(|grade| !grade.is_nan()).map(|grade| grade - low);
    let (count, sum) = offsets().fold((0.0, 0.0), |(count, sum), x| (count + 1.0, sum + x));
    let centre = sum / count;
    let squares: f64 = offsets().map(|x| (x - centre) * (x - centre)).sum();
    Ok([low + centre, squares / (count - 1.0), low, high])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_runs_are_exact() {
        assert_eq!(of_case(&[0.8; 10], 0), Ok([0.8, 0.0, 0.8, 0.8]));
    }

    #[test]
    fn the_lanes_give_the_same_bits_as_one_case_at_a_time() {
        let mut grades: Vec<f64> = (0..12).map(|k| f64::from(k * k % 17) / 17.0).collect();
        let lanes = of_whole_cases(&grades, 3).unwrap();
        for (lane, case) in grades.chunks(3).enumerate() {
            assert_eq!(Ok(lanes.map(|column| column[lane])), of_case(case, 0));
        }
        grades[4] = f64::NAN;
        assert_eq!(of_whole_cases(&grades, 3), None);
    }

    #[test]
    fn one_run_has_no_variance() {
        let [mean, variance, ..] = of_case(&[f64::NAN, 0.3], 0).unwrap();
        assert!(mean == 0.3 && variance.is_nan());
    }

    #[test]
    fn a_grade_out_of_range_is_refused() {
        assert!(of_case(&[0.5, 1.01], 0).is_err());
    }
}
