//! The core's results as named Python classes. `_core.pyi` says what each field holds.

use crate::{curves, sorted_sweep, sweep};
use numpy::{Element, IntoPyArray, PyArray1};
use pyo3::prelude::*;

type Array<T> = Py<PyArray1<T>>;

fn array<T: Element>(py: Python<'_>, values: Vec<T>) -> Array<T> {
    values.into_pyarray(py).unbind()
}

#[pyclass(frozen, get_all, module = "jevcal.stats._core")]
pub struct Counts {
    no_runs: u64,
    yes_runs: u64,
    no_below: Array<u64>,
    yes_below: Array<u64>,
    cases: u64,
    escalated: Array<u64>,
}

#[pyclass(frozen, get_all, module = "jevcal.stats._core")]
pub struct Swept {
    cutoffs: Array<f64>,
    lines: Array<f64>,
    questions: Vec<Py<Counts>>,
}

impl Swept {
    pub fn of_one(
        py: Python<'_>,
        cutoffs: Array<f64>,
        [no_below, yes_below]: [Array<u64>; 2],
        summary: sorted_sweep::Summary,
    ) -> PyResult<Self> {
        let sorted_sweep::Summary { runs: [no_runs, yes_runs], cases, lines, escalated } = summary;
        let escalated = array(py, escalated);
        let counts = Counts { no_runs, yes_runs, no_below, yes_below, cases, escalated };
        Ok(Self { cutoffs, lines: array(py, lines), questions: vec![Py::new(py, counts)?] })
    }

    pub fn new(py: Python<'_>, swept: sweep::Sweep) -> PyResult<Self> {
        let named = |counts: sweep::Counts| {
            let [no_runs, yes_runs] = counts.runs;
            let [no_below, yes_below] = counts.below.map(|below| array(py, below));
            let escalated = array(py, counts.escalated);
            let cases = counts.cases;
            Py::new(py, Counts { no_runs, yes_runs, no_below, yes_below, cases, escalated })
        };
        Ok(Self {
            cutoffs: array(py, swept.cutoffs),
            lines: array(py, swept.lines),
            questions: swept.questions.into_iter().map(named).collect::<PyResult<_>>()?,
        })
    }
}

#[pyclass(frozen, get_all, name = "RateCurve", module = "jevcal.stats._core")]
pub struct Curve {
    value: Array<f64>,
    count: Array<i64>,
    of: u64,
    effective_size: Array<f64>,
    low: Array<f64>,
    high: Array<f64>,
    undefined_resamples: usize,
}

impl Curve {
    /// Takes the last of the curves.
    fn last(py: Python<'_>, curves: &mut Vec<curves::Curve>) -> Self {
        let curve = curves.pop().unwrap_or_default();
        let sums = || (0..curve.x.len()).map(|cutoff| curve.sums_at(cutoff));
        Self {
            value: array(py, sums().map(|each| each.rate()).collect()),
            count: array(py, sums().map(|each| each.x as i64).collect()),
            of: curve.m as u64,
            effective_size: array(py, sums().map(|each| each.effective_size()).collect()),
            low: array(py, curve.low),
            high: array(py, curve.high),
            undefined_resamples: curve.undefined,
        }
    }

    #[allow(clippy::unnecessary_wraps, reason = "the same signature as `ErrorCurves::of`")]
    pub fn of(py: Python<'_>, mut curves: Vec<curves::Curve>) -> PyResult<Self> {
        Ok(Self::last(py, &mut curves))
    }
}

#[pyclass(frozen, get_all, module = "jevcal.stats._core")]
pub struct ErrorCurves {
    agreement: Py<Curve>,
    false_yes: Py<Curve>,
    false_no: Py<Curve>,
}

impl ErrorCurves {
    pub fn of(py: Python<'_>, mut curves: Vec<curves::Curve>) -> PyResult<Self> {
        let mut last = || Py::new(py, Curve::last(py, &mut curves));
        Ok(Self { false_no: last()?, false_yes: last()?, agreement: last()? })
    }
}
