//! The bindings for fixed-sequence testing, and for the checkpoints of a budget.

use super::watched;
use crate::grades::Question;
use crate::walk::{Bet, Test, Walk};
use numpy::prelude::*;
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use rayon::prelude::*;

#[derive(FromPyObject)]
pub enum GivenTest {
    Mixture { shares: Vec<f64>, weights: Vec<f64>, risk: f64 },
    Budget { most: f64 },
}

impl GivenTest {
    fn built(&self) -> Test {
        match self {
            Self::Budget { most } => Test::Budget(*most),
            Self::Mixture { shares, weights, risk } => {
                let bets =
                    shares.iter().zip(weights).map(|(&share, &weight)| Bet { share, weight });
                Test::Mixture { bets: bets.collect(), risk: *risk }
            }
        }
    }
}

#[derive(FromPyObject)]
pub struct GivenWalk<'py> {
    grades: PyReadonlyArray2<'py, f64>,
    labels: PyReadonlyArray1<'py, u8>,
    groups: PyReadonlyArray1<'py, u32>,
    label: u8,
    tolerance: f64,
    test: GivenTest,
}

impl GivenWalk<'_> {
    fn borrowed(&self) -> PyResult<Walk<'_>> {
        let runs = self.grades.shape()[1];
        Ok(Walk {
            question: Question::new(self.grades.as_slice()?, self.labels.as_slice()?, runs)?,
            groups: self.groups.as_slice()?,
            label: self.label,
            tolerance: self.tolerance,
            test: self.test.built(),
        })
    }
}

#[pyfunction]
pub fn walk_stops(py: Python<'_>, walks: Vec<GivenWalk>) -> PyResult<Vec<f64>> {
    let walks: Vec<Walk> = walks.iter().map(GivenWalk::borrowed).collect::<PyResult<_>>()?;
    watched(py, None, |watch| walks.par_iter().map(|walk| walk.stop(watch)).collect())
}

#[pyfunction]
pub fn holds(
    test: GivenTest,
    shares: PyReadonlyArray1<f64>,
    counts: PyReadonlyArray1<f64>,
    tolerance: f64,
) -> PyResult<bool> {
    Ok(test.built().holds_for(shares.as_slice()?, counts.as_slice()?, tolerance))
}

#[pyfunction]
pub fn checkpoints(py: Python<'_>, budgets: Vec<f64>, risk: f64, rows: usize) -> Vec<Vec<u64>> {
    py.detach(|| {
        budgets.par_iter().map(|&each| crate::checkpoints::checkpoints(each, risk, rows)).collect()
    })
}

#[pyfunction]
pub fn lowest_lines(
    steps: PyReadonlyArray1<u8>,
    checkpoints: PyReadonlyArray1<u64>,
) -> PyResult<Vec<u8>> {
    Ok(crate::checkpoints::lowest_lines(steps.as_slice()?, checkpoints.as_slice()?))
}
