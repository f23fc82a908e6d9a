//! Bindings for bounds on rates, and for the beta distribution behind them.

use super::watched;
use crate::error::require;
use crate::{beta, bounds};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use rayon::prelude::*;

/// Waking the pool costs about as much as this many values.
const FOR_ONE_THREAD: usize = 256;

/// Applies `function` to each row of three values.
fn each_row<'py>(
    rows: &PyReadonlyArray2<'py, f64>,
    function: fn(f64, f64, f64) -> f64,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    require(rows.as_array().ncols() == 3, "each row needs three values")?;
    let (py, values) = (rows.py(), rows.as_slice()?);
    let of_row = |row: &[f64]| function(row[0], row[1], row[2]);
    let found: Vec<f64> = if values.len() <= 3 * FOR_ONE_THREAD {
        values.chunks_exact(3).map(of_row).collect()
    } else {
        watched(py, None, |_| Ok(values.par_chunks_exact(3).map(of_row).collect()))?
    };
    Ok(found.into_pyarray(py))
}

#[pyfunction]
pub fn beta_shares(rows: PyReadonlyArray2<'_, f64>) -> PyResult<Bound<'_, PyArray1<f64>>> {
    each_row(&rows, beta::share_below)
}

#[pyfunction]
pub fn beta_quantiles(rows: PyReadonlyArray2<'_, f64>) -> PyResult<Bound<'_, PyArray1<f64>>> {
    each_row(&rows, beta::quantile)
}

#[pyfunction]
pub fn upper_bounds(rows: PyReadonlyArray2<'_, f64>) -> PyResult<Bound<'_, PyArray1<f64>>> {
    each_row(&rows, bounds::upper_bound)
}

#[pyclass(frozen, module = "jevcal.stats._core")]
pub struct Sums(bounds::Sums);

#[pymethods]
impl Sums {
    #[new]
    #[pyo3(signature = (*, groups, m, mm, x, xx, xm))]
    fn new(groups: f64, m: f64, mm: f64, x: f64, xx: f64, xm: f64) -> Self {
        Self(bounds::Sums { groups, m, mm, x, xx, xm })
    }

    #[staticmethod]
    fn of(
        x: PyReadonlyArray1<f64>,
        m: PyReadonlyArray1<f64>,
        copies: Option<PyReadonlyArray1<f64>>,
    ) -> PyResult<Self> {
        let (x, m) = (x.as_slice()?, m.as_slice()?);
        let copies = copies.as_ref().map(|copies| copies.as_slice()).transpose()?;
        require(x.len() == m.len() && copies.unwrap_or(x).len() == x.len(), "lengths must agree")?;
        let rows = x.iter().zip(m).map(|(&x, &m)| [x, m]);
        Ok(Self(match copies {
            Some(copies) => bounds::Sums::of(rows.zip(copies.iter().copied())),
            None => bounds::Sums::of(rows.map(|row| (row, 1.0))),
        }))
    }

    #[getter]
    fn groups(&self) -> f64 {
        self.0.groups
    }

    #[getter]
    fn m(&self) -> f64 {
        self.0.m
    }

    #[getter]
    fn x(&self) -> f64 {
        self.0.x
    }

    #[getter]
    fn rate(&self) -> f64 {
        self.0.rate()
    }

    #[getter]
    fn size_limit(&self) -> f64 {
        self.0.size_limit()
    }

    #[getter]
    fn effective_size(&self) -> f64 {
        self.0.effective_size()
    }

    fn upper(&self, confidence: f64) -> f64 {
        bounds::upper_bound(self.rate(), self.effective_size(), confidence)
    }

    fn lower(&self, confidence: f64) -> f64 {
        bounds::lower_bound(self.rate(), self.effective_size(), confidence)
    }

    fn interval(&self, confidence: f64) -> (f64, f64) {
        self.0.interval(confidence).into()
    }

    fn widened(&self, low: f64, high: f64, confidence: f64) -> (f64, f64) {
        self.0.widened([low, high], confidence).into()
    }

    fn with_clean_groups(&self, count: f64, size: f64) -> Self {
        let bounds::Sums { groups, m, mm, .. } = self.0;
        let (m, mm) = (m + count * size, mm + count * size * size);
        Self(bounds::Sums { groups: groups + count, m, mm, ..self.0 })
    }
}

#[pyfunction]
pub fn normal_quantile(share: f64) -> f64 {
    beta::normal_quantile(share)
}
