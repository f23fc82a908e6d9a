//! The bindings that take text.

use super::{unfilled, watched};
use crate::columns::Column;
use crate::error::require;
use crate::near_duplicates::{self, Hash};
use crate::records::{self, Layout};
use crate::texts::Texts;
use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyBytes;

type Numbers<'py> = Bound<'py, PyArray1<u32>>;

/// An array of numbers, or the values, joined by commas, beside an array of codes.
fn column<'py>(py: Python<'py>, found: Column) -> PyResult<Bound<'py, PyAny>> {
    match found {
        Column::Numbers(values) => values.into_pyarray(py).into_bound_py_any(py),
        Column::Texts { texts, codes } => {
            (PyBytes::new(py, &texts.join(&b',')), codes.into_pyarray(py)).into_bound_py_any(py)
        }
    }
}

#[pyfunction]
pub fn number_texts<'py>(
    py: Python<'py>,
    joined: PyReadonlyArray1<u8>,
    lengths: PyReadonlyArray1<u32>,
) -> PyResult<(Numbers<'py>, Numbers<'py>)> {
    let texts = Texts::new(joined.as_slice()?, lengths.as_slice()?)?;
    let codes = unfilled::<u32>(py, lengths.len())?;
    let mut writable = codes.readwrite();
    let out = writable.as_slice_mut()?;
    let rows = watched(py, None, |_| texts.number(out))?;
    drop(writable);
    Ok((rows.into_pyarray(py), codes))
}

type Keyed<'py> = (Bound<'py, PyBytes>, bool, Bound<'py, PyAny>);

#[pyfunction]
#[pyo3(signature = (text, *, opened, numbers, longest_line))]
pub fn split_records<'py>(
    py: Python<'py>,
    text: PyReadonlyArray1<u8>,
    opened: &[u8],
    numbers: &[u8],
    longest_line: usize,
) -> PyResult<Option<(Numbers<'py>, Vec<Keyed<'py>>)>> {
    let (text, layout) = (text.as_slice()?, Layout { opened, numbers });
    let found = watched(py, None, |_| Ok(records::split(text, layout, longest_line)))?;
    let Some(found) = found else { return Ok(None) };
    let keyed =
        found.keys.iter().zip(found.columns).map(|(key, values)| {
            Ok((PyBytes::new(py, key.name), key.is_inner, column(py, values)?))
        });
    Ok(Some((found.lines.into_pyarray(py), keyed.collect::<PyResult<_>>()?)))
}

#[pyfunction]
pub fn similar_pairs(
    py: Python<'_>,
    texts: Vec<(PyBackedStr, PyBackedStr)>,
    bands: Vec<Vec<Hash>>,
    similarity: f64,
) -> PyResult<Bound<'_, PyArray2<u32>>> {
    let texts: Vec<(&str, &str)> =
        texts.iter().map(|(words, whole)| (&**words, &**whole)).collect();
    let pairs = watched(py, None, |watch| {
        near_duplicates::similar_pairs(&texts, &bands, similarity, watch)
    })?;
    let count = pairs.len();
    pairs.into_flattened().into_pyarray(py).reshape([count, 2])
}

#[pyfunction]
pub fn components<'py>(
    py: Python<'py>,
    count: usize,
    pairs: PyReadonlyArray2<u32>,
) -> PyResult<Bound<'py, PyArray1<u32>>> {
    let items = pairs.as_slice()?;
    require(items.iter().all(|&item| (item as usize) < count), "a pair names no item")?;
    Ok(near_duplicates::components(count, items.as_chunks().0).into_pyarray(py))
}

#[pyfunction]
pub fn lottery<'py>(
    py: Python<'py>,
    joined: PyReadonlyArray1<u8>,
    lengths: PyReadonlyArray1<u32>,
    prefix: &str,
) -> PyResult<Bound<'py, PyArray1<u64>>> {
    let texts = Texts::new(joined.as_slice()?, lengths.as_slice()?)?;
    Ok(watched(py, None, |_| Ok(texts.lots(prefix.as_bytes())))?.into_pyarray(py))
}
