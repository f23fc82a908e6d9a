//! The checkpoints of an error budget, and the loosest line that holds at each.

/// Lines are whole steps from 0 to 100. A row with a higher step than this errs at no line.
pub const TOP_STEP: u8 = 100;
/// Chances below this are far smaller than any share of the risk that a checkpoint spends.
const NEGLIGIBLE: f64 = 1e-24;
/// How many checkpoints are found before the counts above them are brought up to date.
const BLOCK: usize = 128;

/// The chances of each count of errors, after `rows` more rows that each err with chance `rate`.
fn after(chances: &[f64], rows: usize, rate: f64) -> Vec<f64> {
    let mut moved = Vec::new();
    let mut weight = (1.0 - rate).powf(rows as f64);
    for errors in 0..=rows {
        if weight > NEGLIGIBLE {
            moved.resize(chances.len() + errors, 0.0);
            for (sum, chance) in moved[errors..].iter_mut().zip(chances) {
                *sum += weight * chance;
            }
        } else if errors as f64 > rate * rows as f64 {
            break;
        }
        weight *= (rows - errors) as f64 / (errors + 1) as f64 * rate / (1.0 - rate);
    }
    moved.truncate(moved.iter().rposition(|&chance| chance > NEGLIGIBLE).map_or(0, |at| at + 1));
    moved
}

/// For k = 0, 1, …, the number of rows in which a line may have k errors, up to `rows`.
///
/// A line whose errors come at the rate `budget` meets any of them with a chance of at most `risk`.
pub fn checkpoints(budget: f64, risk: f64, rows: usize) -> Vec<u64> {
    let mut found = Vec::new();
    let (mut spent, mut reached) = (0.0, 0);
    // The chance of each count of errors from k up, among the lists that met no checkpoint yet.
    let mut low = vec![1.0];
    loop {
        // No checkpoint of this block takes anything from the higher counts, so those can wait.
        let high = low.split_off(BLOCK.min(low.len()));
        let start = reached;
        for _ in 0..BLOCK {
            let allowed = risk * (1.0 - 0.3 / (found.len() + 1) as f64);
            let mut lowest = low.first().map_or(0.0, |chance| chance * (1.0 - budget));
            let mut gap = 1;
            while spent + lowest > allowed && reached + gap <= rows {
                lowest *= 1.0 - budget;
                gap += 1;
            }
            reached += gap;
            if reached > rows {
                return found;
            }
            found.push(reached as u64);
            spent += lowest;
            low = after(&low, gap, budget).into_iter().skip(1).collect();
        }
        let high = after(&high, reached - start, budget);
        low.resize(low.len().max(high.len()), 0.0);
        low.iter_mut().zip(high).for_each(|(sum, chance)| *sum += chance);
    }
}

/// For each checkpoint k, the lowest line that at most k of the rows before it reach.
///
/// The line is `TOP_STEP + 1` where even the top one has too many errors.
pub fn lowest_lines(steps: &[u8], checkpoints: &[u64]) -> Vec<u8> {
    let mut counts = [0usize; 256];
    let mut rows = steps.iter();
    let mut counted = 0;
    let mut lines = Vec::with_capacity(checkpoints.len());
    for (allowed, &checkpoint) in checkpoints.iter().enumerate() {
        for &step in rows.by_ref().take(checkpoint.saturating_sub(counted) as usize) {
            counts[step as usize] += 1;
        }
        counted = counted.max(checkpoint);
        let mut errors = 0;
        let too_low = (0..=TOP_STEP).rev().find(|&line| {
            errors += counts[line as usize];
            errors > allowed
        });
        lines.push(too_low.map_or(0, |line| line + 1));
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_checkpoints_of_two_percent() {
        assert_eq!(checkpoints(0.02, 0.05, 600), [166, 303, 430, 543]);
        assert!(checkpoints(0.02, 0.05, 165).is_empty());
    }

    #[test]
    fn each_checkpoint_allows_one_more_error() {
        assert_eq!(lowest_lines(&[255, 40, 100, 70], &[1, 3, 4]), [0, 41, 41]);
        assert_eq!(lowest_lines(&[100], &[1]), [101]);
    }
}
