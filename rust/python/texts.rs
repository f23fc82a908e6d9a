//! The bindings that take text.

use super::watched;
use crate::columns::Column;
use crate::delimited::{self, Wanted};
use crate::error::require;
use crate::near_duplicates::{self, Hash};
use crate::records::{self, Layout};
use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyBytes;

type Lines<'py> = Bound<'py, PyArray1<u32>>;

/// An array of numbers, or the texts beside an array of codes.
fn column<'py, T: IntoPyObject<'py>>(
    py: Python<'py>,
    found: Column,
    convert: impl Fn(&[&[u8]]) -> T,
) -> PyResult<Bound<'py, PyAny>> {
    match found {
        Column::Numbers(values) => values.into_pyarray(py).into_bound_py_any(py),
        Column::Texts { texts, codes } => {
            (convert(&texts), codes.into_pyarray(py)).into_bound_py_any(py)
        }
    }
}

#[pyfunction]
#[pyo3(signature = (text, *, skipped, separator, width, texts, numbers))]
pub fn split_delimited<'py>(
    py: Python<'py>,
    text: PyReadonlyArray1<u8>,
    skipped: u32,
    separator: char,
    width: usize,
    texts: Vec<usize>,
    numbers: Vec<usize>,
) -> PyResult<Option<(Lines<'py>, Vec<Bound<'py, PyAny>>)>> {
    let kind = |at: usize| match (texts.contains(&at), numbers.contains(&at)) {
        (true, _) => Wanted::Texts,
        (_, true) => Wanted::Numbers,
        _ => Wanted::Nothing,
    };
    let (text, wanted): (_, Vec<_>) = (text.as_slice()?, (0..width).map(kind).collect());
    let found =
        watched(py, None, |_| Ok(delimited::split(text, skipped, separator as u8, &wanted)))?;
    let Some((lines, columns)) = found else { return Ok(None) };
    let unquoted =
        |cells: &[&[u8]]| cells.iter().map(|c| delimited::unquoted(c)).collect::<Vec<_>>();
    let columns = columns.into_iter().map(|found| column(py, found, unquoted));
    Ok(Some((lines.into_pyarray(py), columns.collect::<PyResult<_>>()?)))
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
) -> PyResult<Option<(Lines<'py>, Vec<Keyed<'py>>)>> {
    let (text, layout) = (text.as_slice()?, Layout { opened, numbers });
    let found = watched(py, None, |_| Ok(records::split(text, layout, longest_line)))?;
    let Some(found) = found else { return Ok(None) };
    let with_commas = |values: &[&[u8]]| PyBytes::new(py, &values.join(&b','));
    let keyed = found.keys.iter().zip(found.columns).map(|(key, values)| {
        Ok((PyBytes::new(py, key.name), key.is_inner, column(py, values, with_commas)?))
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

/// Stored splits and sealed lists rest on these numbers, so the hash must never change.
#[pyfunction]
pub fn lottery<'py>(
    py: Python<'py>,
    names: Vec<PyBackedStr>,
    prefix: &str,
) -> Bound<'py, PyArray1<u64>> {
    let mut start = blake2b_simd::Params::new().hash_length(8).to_state();
    start.update(prefix.as_bytes());
    let number = |name: &PyBackedStr| {
        let digest = start.clone().update(name.as_bytes()).finalize();
        digest.as_bytes().iter().fold(0, |number, byte| number << 8 | u64::from(*byte))
    };
    PyArray1::from_iter(py, names.iter().map(number))
}
