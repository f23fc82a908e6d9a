//! What each group's runs come to at one pair of lines.

use crate::error::{Result, require};
use crate::grades::{Question, UNLABELLED, present};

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

/// Adds each labelled case to its group's place in each of the `COLUMNS`, which lie end to end in
/// `totals`. A refused case counts as escalated.
pub fn add_at_lines(
    question: &Question,
    groups: &[u32],
    refused: &[bool],
    lines: Lines,
    totals: &mut [f64],
) -> Result<()> {
    let count = totals.len() / COLUMNS;
    let has_place = groups.iter().all(|&group| (group as usize) < count);
    require(groups.len() == question.cases() && has_place, "each case needs one group")?;
    require(refused.len() == question.cases(), "each case is either refused or not")?;
    for (case, (&label, &group)) in question.labels.iter().zip(groups).enumerate() {
        if label >= UNLABELLED {
            continue;
        }
        // Most columns get nothing, and a place that is left alone needs no memory or cache.
        let mut add = |column: usize, value: f64| {
            if value != 0.0 {
                totals[column * count + group as usize] += value;
            }
        };
        let (mut runs, mut yes, mut no) = (0, 0, 0);
        for &grade in question.case(case) {
            if present(grade, case)? {
                let is_yes = grade >= lines.yes;
                runs += 1;
                yes += u32::from(is_yes);
                no += u32::from(!is_yes && grade <= lines.no);
                let error = grade - f64::from(label);
                add(SQUARED_ERROR, error * error);
            }
        }
        for (decision, count) in [no, runs - yes - no, yes].into_iter().enumerate() {
            add(3 * usize::from(label) + decision, f64::from(count));
        }
        add(CASES, f64::from(runs > 0 || refused[case]));
        add(ESCALATED, f64::from(refused[case] || yes.max(no) < runs));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::grades::{NO, YES};

    #[test]
    fn a_case_is_decided_only_if_all_its_runs_agree() {
        let question = Question::new(&[1.0, 0.5, 0.0, 0.0], &[YES, NO], 2).unwrap();
        let (mut row, lines) = ([0.0; COLUMNS], Lines { no: 0.0, yes: 1.0 });
        add_at_lines(&question, &[0, 0], &[false; 2], lines, &mut row).unwrap();
        assert_eq!(row, [2.0, 0.0, 0.0, 0.0, 1.0, 1.0, 2.0, 1.0, 0.25]);
    }
}
