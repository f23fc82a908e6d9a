//! The bindings: borrow the arrays, release the GIL, call the core, hand over its vectors.

#![allow(clippy::needless_pass_by_value, clippy::too_many_arguments)]

mod bounds;
mod results;
mod texts;
mod walks;

use crate::bundles::of_columns;
use crate::curves::{Family, Resampling};
use crate::error::{Error, Result, require};
use crate::grades::{Groups, LABELS_FOR_ONE_THREAD, Label, Question, encode_labels};
use crate::grid::Bins;
use crate::sorted_sweep;
use crate::totals::Lines;
use crate::watch::Watch;
use numpy::prelude::*;
use numpy::{Element, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError};
use pyo3::prelude::*;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

pyo3::import_exception!(jevcal.base.errors, InputError);

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Interrupted => PyKeyboardInterrupt::new_err(()),
            _ => InputError::new_err(error.to_string()),
        }
    }
}

/// A pool per process: a forked child has none of its parent's threads, and would wait for ever.
fn pool() -> PyResult<&'static ThreadPool> {
    static POOL: Mutex<Option<(u32, &'static ThreadPool)>> = Mutex::new(None);
    let mut current = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, pool)) = current.filter(|(process, _)| *process == std::process::id()) {
        return Ok(pool);
    }
    let pool = ThreadPoolBuilder::new().build().map_err(|e| PyRuntimeError::new_err(e.to_string()));
    let pool = &*Box::leak(Box::new(pool?));
    *current = Some((std::process::id(), pool));
    Ok(pool)
}

/// Runs `work` on the pool, while this thread looks out for Ctrl-C and reports progress.
fn watched<T: Send>(
    py: Python<'_>,
    progress: Option<Py<PyAny>>,
    work: impl FnOnce(&Watch) -> Result<T> + Send,
) -> PyResult<T> {
    let (pool, watch) = (pool()?, &Watch::default());
    let attend = |py: Python<'_>| {
        py.check_signals()?;
        progress.as_ref().map_or(Ok(()), |show| show.call1(py, (watch.share_done(),)).map(drop))
    };
    py.detach(|| {
        let (sender, receiver) = channel();
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(work(watch))));
            loop {
                match receiver.recv_timeout(SIGNAL_INTERVAL) {
                    Ok(result) => return Ok(result?),
                    Err(RecvTimeoutError::Disconnected) => return Err(Error::Interrupted.into()),
                    Err(RecvTimeoutError::Timeout) => {
                        Python::attach(attend).inspect_err(|_| watch.stop())?;
                    }
                }
            }
        })
    })
}

/// The labels have one row, shared by all questions, or one row for each.
fn questions<'a>(
    grades: &'a PyReadonlyArray3<f64>,
    labels: &'a PyReadonlyArray2<u8>,
) -> PyResult<Vec<Question<'a>>> {
    let (count, cases, runs) = grades.as_array().dim();
    let (label_rows, labelled) = labels.as_array().dim();
    require(labelled == cases && [1, count].contains(&label_rows), "each case needs one label")?;
    require(grades.is_c_contiguous() && labels.is_c_contiguous(), "arrays must be in C order")?;
    let (grades, labels) = (grades.as_slice()?, labels.as_slice()?);
    let question = |at: usize| {
        let labels = &labels[at % label_rows * cases..][..cases];
        Question::new(&grades[at * cases * runs..][..cases * runs], labels, runs)
    };
    Ok((0..count).map(question).collect::<Result<_>>()?)
}

#[pyfunction]
fn label_codes<'py>(
    py: Python<'py>,
    labels: Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyArray1<u8>>> {
    fn encoded<T: Label>(py: Python<'_>, labels: &[T]) -> PyResult<Vec<u8>> {
        if labels.len() <= LABELS_FOR_ONE_THREAD {
            return Ok(encode_labels(labels)?);
        }
        watched(py, None, |_| encode_labels(labels))
    }
    let codes = match labels.cast::<PyArray1<i64>>() {
        Ok(integers) => encoded(py, integers.readonly().as_slice()?),
        Err(_) => encoded(py, labels.extract::<PyReadonlyArray1<f64>>()?.as_slice()?),
    };
    Ok(codes?.into_pyarray(py))
}

#[pyfunction]
fn spread<'py>(
    py: Python<'py>,
    grades: PyReadonlyArray2<f64>,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let ((cases, runs), grades) = (grades.as_array().dim(), grades.as_slice()?);
    // NumPy asks the system for huge pages, which are far cheaper to touch for the first time.
    let result = PyArray2::zeros(py, [4, cases], false);
    let mut writable = result.readwrite();
    let mut rows = writable.as_slice_mut()?.chunks_mut(cases.max(1));
    let out = [(); 4].map(|()| rows.next().unwrap_or_default());
    watched(py, None, |watch| crate::spread::spread(grades, runs, out, watch))?;
    drop(writable);
    Ok(result)
}

/// An array that the caller fills. It is `NumPy`'s, for its huge pages.
fn unfilled<T: Element>(py: Python<'_>, length: usize) -> PyResult<Bound<'_, PyArray1<T>>> {
    Ok(py.import("numpy")?.call_method1("empty", (length, T::get_dtype(py)))?.cast_into()?)
}

fn sweep_by_sorting(py: Python<'_>, question: &Question) -> PyResult<results::Swept> {
    let mut keys = unfilled::<u64>(py, question.cases())?.readwrite();
    let room = keys.as_slice_mut()?;
    let sorted = watched(py, None, |_| sorted_sweep::sorted(question, room))?;
    let cutoffs = unfilled::<f64>(py, sorted.distinct())?;
    let below = [unfilled::<u64>(py, sorted.distinct())?, unfilled(py, sorted.distinct())?];
    let (mut grades, [mut no, mut yes]) =
        (cutoffs.readwrite(), below.each_ref().map(Bound::readwrite));
    let out = sorted_sweep::Columns {
        cutoffs: grades.as_slice_mut()?,
        below: [no.as_slice_mut()?, yes.as_slice_mut()?],
    };
    let summary = watched(py, None, |_| Ok(sorted.sweep(out)))?;
    results::Swept::of_one(py, cutoffs.unbind(), below.map(Bound::unbind), summary)
}

#[pyfunction]
fn sweep(
    py: Python<'_>,
    grades: PyReadonlyArray3<f64>,
    labels: PyReadonlyArray2<u8>,
    cutoffs: Option<PyReadonlyArray1<f64>>,
) -> PyResult<results::Swept> {
    let questions = questions(&grades, &labels)?;
    let cutoffs = cutoffs.as_ref().map(|cutoffs| cutoffs.as_slice()).transpose()?;
    if let ([question], None) = (questions.as_slice(), cutoffs)
        && sorted_sweep::suits(question)
    {
        return sweep_by_sorting(py, question);
    }
    let swept = watched(py, None, |watch| crate::sweep::sweep(&questions, cutoffs, watch))?;
    results::Swept::new(py, swept)
}

/// A binding that gives one family of rates, with a `$result` per question.
macro_rules! curves_function {
    ($name:ident, $family:expr, $result:ty) => {
        #[pyfunction]
        #[pyo3(signature = (grades, labels, groups, cutoffs, *, resamples, seed, confidence, widen, progress))]
        fn $name(
            py: Python<'_>,
            grades: PyReadonlyArray3<f64>,
            labels: PyReadonlyArray2<u8>,
            groups: Option<PyReadonlyArray1<u32>>,
            cutoffs: PyReadonlyArray1<f64>,
            resamples: usize,
            seed: u64,
            confidence: f64,
            widen: bool,
            progress: Option<Py<PyAny>>,
        ) -> PyResult<Vec<$result>> {
            require(confidence > 0.0 && confidence < 1.0, "confidence must lie between 0 and 1")?;
            let questions = questions(&grades, &labels)?;
            let cases = grades.shape()[1];
            let codes = groups.as_ref().map(|groups| groups.as_slice()).transpose()?;
            let cutoffs = cutoffs.as_slice()?;
            let all = watched(py, progress, |watch| {
                let groups = codes.map_or(Groups::Singles(cases), Groups::from_codes);
                let plan = Resampling { resamples, seed, confidence, widen };
                crate::curves::curves(&questions, &groups, cutoffs, $family, plan, watch)
            })?;
            all.into_iter().map(|curves| <$result>::of(py, curves)).collect()
        }
    };
}

curves_function!(error_curves, Family::Errors, results::ErrorCurves);
curves_function!(escalation_curves, Family::Escalation, results::Curve);

#[pyfunction]
fn totals_at_lines<'py>(
    py: Python<'py>,
    grades: PyReadonlyArray2<f64>,
    labels: PyReadonlyArray1<u8>,
    groups: PyReadonlyArray1<u32>,
    refused: PyReadonlyArray1<bool>,
    no_line: f64,
    yes_line: f64,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let question = Question::new(grades.as_slice()?, labels.as_slice()?, grades.shape()[1])?;
    let (codes, refused) = (groups.as_slice()?, refused.as_slice()?);
    let lines = Lines { no: no_line, yes: yes_line };
    let count = codes.iter().max().map_or(0, |&last| last as usize + 1);
    let result = PyArray2::zeros(py, [crate::totals::COLUMNS, count], false);
    let mut writable = result.readwrite();
    let totals = writable.as_slice_mut()?;
    py.detach(|| crate::totals::add_at_lines(&question, codes, refused, lines, totals))?;
    drop(writable);
    Ok(result)
}

#[pyfunction]
fn grade_bins<'py>(
    py: Python<'py>,
    grades: PyReadonlyArray1<f64>,
    cutoffs: PyReadonlyArray1<f64>,
) -> PyResult<Bound<'py, PyArray1<u32>>> {
    let (grades, cutoffs) = (grades.as_slice()?, cutoffs.as_slice()?);
    crate::sweep::require_ascending(cutoffs)?;
    let found = watched(py, None, |_| {
        let bins = Bins::new(cutoffs);
        let bin_of = |grade: &f64| if grade.is_nan() { 0 } else { bins.of(*grade) };
        Ok(grades.par_iter().with_min_len(1 << 14).map(bin_of).collect::<Vec<_>>())
    })?;
    Ok(found.into_pyarray(py))
}

type Rows<'py> = (Bound<'py, PyArray1<usize>>, Bound<'py, PyArray1<f64>>);

#[pyfunction]
fn alike_cases<'py>(
    py: Python<'py>,
    graders: Vec<(PyReadonlyArray2<f64>, PyReadonlyArray1<u8>)>,
    most: usize,
) -> PyResult<Option<Rows<'py>>> {
    let questions = each_grader(&graders)?;
    let cases = questions.first().map_or(0, Question::cases);
    require(questions.iter().all(|each| each.cases() == cases), "graders must share their cases")?;
    let describe = |case: usize, key: &mut Vec<u64>| {
        for question in &questions {
            key.push(question.labels[case].into());
            key.extend(question.case(case).iter().map(|grade| grade.to_bits()));
        }
        1
    };
    let found = watched(py, None, |_| Ok(crate::alike::kinds(cases, most, describe)))?;
    Ok(found.map(|kinds| {
        let copies = PyArray1::from_iter(py, kinds.iter().map(|kind| kind.copies as f64));
        (PyArray1::from_iter(py, kinds.iter().map(|kind| kind.row)), copies)
    }))
}

type Column<'py> = PyReadonlyArray1<'py, f64>;

#[pyfunction]
fn resample_totals<'py>(
    py: Python<'py>,
    tables: Vec<(Vec<Column>, Option<Column>)>,
    resamples: usize,
    seed: u64,
    progress: Option<Py<PyAny>>,
) -> PyResult<Vec<Bound<'py, PyArray2<f64>>>> {
    let mut given = Vec::new();
    for (columns, copies) in &tables {
        let columns =
            columns.iter().map(Column::as_slice).collect::<std::result::Result<Vec<_>, _>>()?;
        let copies = copies.as_ref().map(Column::as_slice).transpose()?;
        let mut lengths = columns.iter().chain(&copies).map(|column| column.len());
        let rows = lengths.next();
        require(lengths.all(|length| Some(length) == rows), "columns must be equally long")?;
        given.push((columns, copies));
    }
    let all = watched(py, progress, |watch| {
        let each = given.par_iter().map(|(columns, copies)| of_columns(columns, *copies, seed));
        let tables: Vec<_> = each.collect();
        watch.plan(crate::resample::steps(tables.len(), resamples));
        crate::resample::resample(&tables, resamples, seed, watch)
    })?;
    let widths = given.iter().map(|(columns, _)| columns.len());
    let convert = |(totals, width): (&crate::resample::Totals, usize)| {
        let values: Vec<f64> = (0..width).flat_map(|column| totals.column(column)).collect();
        values.into_pyarray(py).reshape([width, resamples])
    };
    all.iter().zip(widths).map(convert).collect()
}

fn each_grader<'a>(
    graders: &'a [(PyReadonlyArray2<f64>, PyReadonlyArray1<u8>)],
) -> PyResult<Vec<Question<'a>>> {
    let borrowed = graders.iter().map(|(grades, labels)| {
        Ok(Question::new(grades.as_slice()?, labels.as_slice()?, grades.shape()[1])?)
    });
    borrowed.collect()
}

#[pyfunction]
fn resample_auc<'py>(
    py: Python<'py>,
    graders: Vec<(PyReadonlyArray2<f64>, PyReadonlyArray1<u8>)>,
    groups: PyReadonlyArray1<u32>,
    resamples: usize,
    seed: u64,
    progress: Option<Py<PyAny>>,
) -> PyResult<Vec<Bound<'py, PyArray1<f64>>>> {
    let questions = each_grader(&graders)?;
    let groups = groups.as_slice()?;
    let all = watched(py, progress, |watch| {
        crate::ranks::resampled_auc(&questions, groups, resamples, seed, watch)
    })?;
    Ok(all.into_iter().map(|areas| areas.into_pyarray(py)).collect())
}

#[pymodule]
mod _core {
    #[pymodule_export]
    const MOST_GROUPS_DRAWN: u64 = crate::bundles::MOST_GROUPS;
    #[pymodule_export]
    use super::bounds::{Sums, beta_quantiles, beta_shares, normal_quantile, upper_bounds};
    #[pymodule_export]
    use super::results::{Counts, Curve, ErrorCurves, Swept};
    #[pymodule_export]
    use super::texts::{components, lottery, number_texts, similar_pairs, split_records};
    #[pymodule_export]
    use super::walks::{checkpoints, holds, lowest_lines, walk_stops};
    #[pymodule_export]
    use super::{
        alike_cases, error_curves, escalation_curves, grade_bins, label_codes, resample_auc,
        resample_totals, spread, sweep, totals_at_lines,
    };
}
