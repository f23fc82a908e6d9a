//! How far each case's runs lie apart.

use crate::error::{Result, require};
use crate::grades::{extremes, present};
use crate::watch::Watch;
use rayon::prelude::*;

const CHUNK: usize = 4096;

/// Writes each case's mean, sample variance, minimum and maximum, or NaN where undefined.
pub fn spread(grades: &[f64], runs: usize, out: [&mut [f64]; 4], watch: &Watch) -> Result<()> {
    let fits = out.iter().all(|column| column.len() * runs == grades.len());
    require(runs > 0 && fits, "each case needs the same number of runs")?;
    let [a, b, c, d] = out.map(|column| column.par_chunks_mut(CHUNK));
    (grades.par_chunks(CHUNK * runs), a, b, c, d).into_par_iter().enumerate().try_for_each(
        |(chunk, (grades, mean, variance, minimum, maximum))| {
            for (at, case) in grades.chunks_exact(runs).enumerate() {
                [mean[at], variance[at], minimum[at], maximum[at]] =
                    of_case(case, chunk * CHUNK + at)?;
            }
            watch.check()
        },
    )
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
    fn one_run_has_no_variance() {
        let [mean, variance, ..] = of_case(&[f64::NAN, 0.3], 0).unwrap();
        assert!(mean == 0.3 && variance.is_nan());
    }

    #[test]
    fn a_grade_out_of_range_is_refused() {
        assert!(of_case(&[0.5, 1.01], 0).is_err());
    }
}
