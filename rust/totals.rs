//! What each group's runs come to at one pair of lines.

use crate::error::{Result, require};
use crate::grades::{Groups, Question, UNLABELLED, present};
use crate::watch::Watch;
use rayon::prelude::*;

/// Runs by label (no, yes) and decision (no, band, yes); cases; escalated cases; squared error.
pub const COLUMNS: usize = 9;
const CASES: usize = 6;
const ESCALATED: usize = 7;
const SQUARED_ERROR: usize = 8;

/// Both inclusive, and yes wins. NaN is a line that does not exist.
#[derive(Clone, Copy)]
pub struct Lines {
    pub no: f64,
    pub yes: f64,
}

/// A row of `COLUMNS` per group, over labelled cases. A refused case counts as escalated.
pub fn at_lines(
    question: &Question,
    groups: &Groups,
    refused: &[bool],
    lines: Lines,
    watch: &Watch,
) -> Result<Vec<f64>> {
    groups.cover(question)?;
    require(refused.len() == question.cases(), "each case is either refused or not")?;
    let mut rows = vec![0.0; groups.count() * COLUMNS];
    let add_case = |row: &mut [f64], case: usize| {
        let label = question.labels[case];
        if label >= UNLABELLED {
            return Ok(());
        }
        let (mut runs, mut yes, mut no) = (0, 0, 0);
        for &grade in question.case(case) {
            if present(grade, case)? {
                let is_yes = grade >= lines.yes;
                runs += 1;
                yes += u32::from(is_yes);
                no += u32::from(!is_yes && grade <= lines.no);
                let error = grade - f64::from(label);
                row[SQUARED_ERROR] += error * error;
            }
        }
        for (decision, count) in [no, runs - yes - no, yes].into_iter().enumerate() {
            row[3 * usize::from(label) + decision] += f64::from(count);
        }
        row[CASES] += f64::from(runs > 0 || refused[case]);
        row[ESCALATED] += f64::from(refused[case] || yes.max(no) < runs);
        Ok(())
    };
    rows.par_chunks_mut(COLUMNS).with_min_len(1024).enumerate().try_for_each(|(group, row)| {
        watch.check()?;
        groups.visit(group, |case| add_case(row, case))
    })?;
    Ok(rows)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::grades::{NO, YES};

    #[test]
    fn a_case_is_decided_only_if_all_its_runs_agree() {
        let question = Question::new(&[1.0, 0.5, 0.0, 0.0], &[YES, NO], 2).unwrap();
        let (groups, lines) = (Groups::from_codes(&[0, 0]), Lines { no: 0.0, yes: 1.0 });
        let row = at_lines(&question, &groups, &[false; 2], lines, &Watch::default()).unwrap();
        assert_eq!(row, [2.0, 0.0, 0.0, 0.0, 1.0, 1.0, 2.0, 1.0, 0.25]);
    }
}
