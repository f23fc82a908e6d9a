//! The AUC of several graders on the same cases, with the same groups drawn again for each.

use crate::error::{Result, require};
use crate::grades::{Question, UNLABELLED, present};
use crate::resample::{LANES, group_weights};
use crate::watch::Watch;
use rayon::prelude::*;

/// One group's runs with one label at one grade.
#[derive(Clone, Copy)]
struct Entry {
    group: u32,
    runs: u32,
    label: u8,
    is_last_of_grade: bool,
}

fn ascending(question: &Question, groups: &[u32]) -> Result<Vec<Entry>> {
    require(groups.len() == question.cases(), "each case needs one group")?;
    let mut runs = Vec::with_capacity(question.grades.len());
    for (case, (&label, &group)) in question.labels.iter().zip(groups).enumerate() {
        for &grade in question.case(case) {
            if present(grade, case)? && label < UNLABELLED {
                // Doubles that are not negative order as their bits do.
                runs.push((grade.abs().to_bits(), label, group));
            }
        }
    }
    runs.sort_unstable();
    let mut entries = Vec::new();
    for tied in runs.chunk_by(|a, b| a.0 == b.0) {
        entries.extend(tied.chunk_by(|a, b| a == b).map(|equal| Entry {
            group: equal[0].2,
            runs: equal.len() as u32,
            label: equal[0].1,
            is_last_of_grade: false,
        }));
        if let Some(last) = entries.last_mut() {
            last.is_last_of_grade = true;
        }
    }
    Ok(entries)
}

/// NaN in a lane whose groups lack one of the labels.
#[multiversion::multiversion(targets("x86_64+avx2"))]
fn areas(entries: &[Entry], weights: &[[u8; LANES]]) -> [f64; LANES] {
    let [mut wins, mut noes, mut yeses] = [[0.0; LANES]; 3];
    let mut tied = [[0_u32; LANES]; 2];
    for entry in entries {
        let sums = &mut tied[usize::from(entry.label)];
        for (sum, &weight) in sums.iter_mut().zip(&weights[entry.group as usize]) {
            *sum += u32::from(weight) * entry.runs;
        }
        if entry.is_last_of_grade {
            for lane in 0..LANES {
                let [no, yes] = [tied[0][lane], tied[1][lane]].map(f64::from);
                wins[lane] += yes * (noes[lane] + no / 2.0);
                noes[lane] += no;
                yeses[lane] += yes;
            }
            tied = [[0; LANES]; 2];
        }
    }
    std::array::from_fn(|lane| wins[lane] / (noes[lane] * yeses[lane]))
}

/// For each grader, its AUC in each resample. `groups` are numbered with no gaps.
pub fn resampled_auc(
    graders: &[Question],
    groups: &[u32],
    resamples: usize,
    seed: u64,
    watch: &Watch,
) -> Result<Vec<Vec<f64>>> {
    let sorted = graders.par_iter().map(|grader| ascending(grader, groups));
    let sorted: Vec<Vec<Entry>> = sorted.collect::<Result<_>>()?;
    let count = groups.iter().max().map_or(0, |&last| last as usize + 1);
    watch.plan(resamples.div_ceil(LANES));
    let of_block = |block: usize| {
        watch.check()?;
        let weights = group_weights(count, block, seed);
        let found: Vec<_> = sorted.iter().map(|entries| areas(entries, &weights)).collect();
        watch.advance(1);
        Ok(found)
    };
    let blocks: Vec<_> =
        (0..resamples.div_ceil(LANES)).into_par_iter().map(of_block).collect::<Result<_>>()?;
    let of_grader = |at: usize| blocks.iter().flat_map(|block| block[at]).take(resamples).collect();
    Ok((0..graders.len()).map(of_grader).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::grades::{NO, YES};

    #[test]
    fn each_lane_is_the_area_under_its_own_weights() {
        let question = Question::new(&[0.2, 0.5, 0.5, 0.9], &[NO, NO, YES, YES], 1).unwrap();
        let mut weights = [[1; LANES]; 4];
        weights[0][1] = 0;
        weights[2][2] = 3;
        let found = areas(&ascending(&question, &[0, 1, 2, 3]).unwrap(), &weights);
        assert_eq!(found[..3], [0.875, 0.75, 0.8125]);
    }
}
