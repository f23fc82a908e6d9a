//! Splitting files, counting and resampling, on plain slices. Only the `python` module knows about Python.
//!
//! The core speaks of yes and no. Which of them is a pass is the caller's business.

pub mod alike;
pub mod beta;
pub mod bounds;
pub mod bundles;
pub mod checkpoints;
pub mod columns;
pub mod curves;
pub mod error;
pub mod grades;
pub mod grid;
pub mod histograms;
pub mod near_duplicates;
pub mod percentiles;
pub mod ranks;
pub mod records;
pub mod resample;
pub mod sorted_sweep;
pub mod sparse;
pub mod spread;
pub mod sweep;
pub mod texts;
pub mod totals;
pub mod walk;
pub mod watch;

#[cfg(feature = "python")]
mod python;
