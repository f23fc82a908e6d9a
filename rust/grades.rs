//! Borrowed views of grades, labels and groups.

use crate::error::{Error, Result, require};
use rayon::prelude::*;

/// Waking another thread would take longer than encoding these.
pub const LABELS_FOR_ONE_THREAD: usize = 1 << 18;
pub const NO: u8 = 0;
pub const YES: u8 = 1;
pub const UNLABELLED: u8 = 2;

/// One question's grades, `runs` to a case, with a label code per case. NaN is a missing grade.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub(crate) grades: &'a [f64],
    pub(crate) labels: &'a [u8],
    pub(crate) runs: usize,
}

impl<'a> Question<'a> {
    pub fn new(grades: &'a [f64], labels: &'a [u8], runs: usize) -> Result<Self> {
        require(runs > 0 && grades.len() == labels.len() * runs, "each case needs one label")?;
        Ok(Self { grades, labels, runs })
    }

    pub fn cases(&self) -> usize {
        self.labels.len()
    }

    pub(crate) fn case(&self, case: usize) -> &'a [f64] {
        &self.grades[case * self.runs..][..self.runs]
    }
}

/// Whether a grade is there; an error if it is there and is no probability.
#[inline]
pub(crate) fn present(grade: f64, case: usize) -> Result<bool> {
    if (0.0..=1.0).contains(&grade) {
        Ok(true)
    } else if grade.is_nan() {
        Ok(false)
    } else {
        Err(Error::NotAProbability { value: grade, case })
    }
}

/// A case's lowest and highest grade; `None` if it has none.
#[inline]
pub(crate) fn extremes(runs: &[f64]) -> Option<(f64, f64)> {
    let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
    for &grade in runs {
        // Comparisons skip NaN in one instruction, where `f64::min` takes several.
        low = if grade < low { grade } else { low };
        high = if grade > high { grade } else { high };
    }
    (low <= high).then_some((low, high))
}

pub trait Label: Copy + Sync {
    /// The label's code, or anything above `UNLABELLED` for a value that is no label.
    fn code(self) -> u8;
    fn shown(self) -> f64;
}

impl Label for f64 {
    fn code(self) -> u8 {
        3 - 3 * u8::from(self == 0.0) - 2 * u8::from(self == 1.0) - u8::from(self.is_nan())
    }
    fn shown(self) -> f64 {
        self
    }
}

impl Label for i64 {
    fn code(self) -> u8 {
        if self as u64 > 1 { 3 } else { self as u8 }
    }
    fn shown(self) -> f64 {
        self as f64
    }
}

#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn encode_chunk<T: Label>(labels: &[T], codes: &mut [u8]) -> bool {
    for (code, label) in codes.iter_mut().zip(labels) {
        *code = label.code();
    }
    codes.iter().fold(0, |highest, &code| code.max(highest)) <= UNLABELLED
}

pub fn encode_labels<T: Label>(labels: &[T]) -> Result<Vec<u8>> {
    let mut codes = vec![0; labels.len()];
    let valid = if labels.len() <= LABELS_FOR_ONE_THREAD {
        encode_chunk(labels, &mut codes)
    } else {
        (codes.par_chunks_mut(1 << 15).zip(labels.par_chunks(1 << 15)))
            .map(|(codes, labels)| encode_chunk(labels, codes))
            .reduce(|| true, |a, b| a && b)
    };
    match (!valid).then(|| codes.iter().position(|&code| code > UNLABELLED)).flatten() {
        Some(position) => Err(Error::NotALabel { value: labels[position].shown(), position }),
        None => Ok(codes),
    }
}

/// The cases of each group.
pub enum Groups {
    Singles(usize),
    Joined { starts: Vec<u32>, cases: Vec<u32> },
}

impl Groups {
    /// From each case's group number. Numbers may be unused.
    pub fn from_codes(codes: &[u32]) -> Self {
        if codes.iter().zip(0..).all(|(&code, case)| code == case) {
            return Self::Singles(codes.len());
        }
        let count = codes.iter().max().map_or(0, |&last| last as usize + 1);
        let mut starts = vec![0; count + 1];
        for &code in codes {
            starts[code as usize + 1] += 1;
        }
        for group in 0..count {
            starts[group + 1] += starts[group];
        }
        let mut next = starts.clone();
        let mut cases = vec![0; codes.len()];
        for (case, &code) in codes.iter().enumerate() {
            cases[next[code as usize] as usize] = case as u32;
            next[code as usize] += 1;
        }
        Self::Joined { starts, cases }
    }

    pub fn count(&self) -> usize {
        match self {
            Self::Singles(count) => *count,
            Self::Joined { starts, .. } => starts.len() - 1,
        }
    }

    pub(crate) fn cover(&self, question: &Question) -> Result<()> {
        let cases = match self {
            Self::Singles(count) => *count,
            Self::Joined { cases, .. } => cases.len(),
        };
        require(cases == question.cases(), "each case needs one group")
    }

    #[inline]
    pub(crate) fn visit(
        &self,
        group: usize,
        mut visitor: impl FnMut(usize) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::Singles(_) => visitor(group),
            Self::Joined { starts, cases } => cases
                [starts[group] as usize..starts[group + 1] as usize]
                .iter()
                .try_for_each(|&case| visitor(case as usize)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_are_zero_one_or_missing() {
        assert_eq!(encode_labels(&[0.0, 1.0, f64::NAN]), Ok(vec![NO, YES, UNLABELLED]));
        assert_eq!(encode_labels(&[1, -1]), Err(Error::NotALabel { value: -1.0, position: 1 }));
        assert_eq!(encode_labels(&[0.5]), Err(Error::NotALabel { value: 0.5, position: 0 }));
    }

    #[test]
    fn groups_list_their_cases() {
        let mut members = vec![];
        let collect = |case| {
            members.push(case);
            Ok(())
        };
        Groups::from_codes(&[1, 0, 1]).visit(1, collect).unwrap();
        assert_eq!(members, [0, 2]);
    }
}
