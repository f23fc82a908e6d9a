//! The bindings that take text.

use super::{unfilled, watched};
use crate::error::require;
use crate::near_duplicates::{self, Hash};
use crate::records;
use crate::texts::Texts;
use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyBytes;

type Numbers<'py> = Bound<'py, PyArray1<u32>>;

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

/// A key, whether it is an inner one, its values on a line each, and a code per row.
type Keyed<'py> = (Bound<'py, PyBytes>, bool, Bound<'py, PyBytes>, Numbers<'py>);

#[pyfunction]
#[pyo3(signature = (text, *, opened, longest_line))]
pub fn split_records<'py>(
    py: Python<'py>,
    text: PyReadonlyArray1<u8>,
    opened: &[u8],
    longest_line: usize,
) -> PyResult<Option<(Numbers<'py>, Vec<Keyed<'py>>)>> {
    let text = text.as_slice()?;
    let found = watched(py, None, |_| Ok(records::split(text, opened, longest_line)))?;
    let Some(found) = found else { return Ok(None) };
    let keyed = found.keys.iter().zip(found.columns).map(|(key, values)| {
        let texts = PyBytes::new(py, &values.texts.join(&b'\n'));
        (PyBytes::new(py, key.name), key.is_inner, texts, values.codes.into_pyarray(py))
    });
    Ok(Some((found.lines.into_pyarray(py), keyed.collect())))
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
