//! Bindings for the beta distribution. Each takes an array with a row for each value.

use super::watched;
use crate::beta;
use crate::error::require;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use rayon::prelude::*;

/// Waking the pool costs about as much as this many values.
const FOR_ONE_THREAD: usize = 256;

/// Applies `function` to each row of three values.
fn each_row<'py>(
    rows: &PyReadonlyArray2<'py, f64>,
    function: fn(f64, f64, f64) -> f64,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    require(rows.as_array().ncols() == 3, "each row needs a, b and one more value")?;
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
pub fn normal_quantile(share: f64) -> f64 {
    beta::normal_quantile(share)
}
