//! Fixed-sequence testing: how far a line can loosen before its errors break a test.

use crate::error::{Result, require};
use crate::grades::{NO, Question, present};
use crate::watch::Watch;

/// One alternative of a mixture: that the error rate is `share` times the tolerance.
#[derive(Clone, Copy)]
pub struct Bet {
    pub share: f64,
    pub weight: f64,
}

/// What must hold of x, each group's share of wrong runs.
pub enum Test {
    /// The sum of x is at most this.
    Budget(f64),
    /// The weighted likelihood ratios reach 1 / `risk`.
    Mixture { bets: Vec<Bet>, risk: f64 },
}

/// One line, whose errors are on the runs with this label.
pub struct Walk<'a> {
    pub question: Question<'a>,
    pub groups: &'a [u32],
    pub label: u8,
    pub tolerance: f64,
    pub test: Test,
}

/// A test's running totals: the sum of x, or each bet's log likelihood ratio.
struct Totals<'a> {
    test: &'a Test,
    tolerance: f64,
    values: Vec<f64>,
}

impl<'a> Totals<'a> {
    fn with_no_errors(test: &'a Test, tolerance: f64, groups: f64) -> Self {
        let values = match test {
            Test::Budget(_) => vec![0.0],
            Test::Mixture { bets, .. } => {
                bets.iter().map(|bet| groups * bet.ratio(0.0, tolerance).ln()).collect()
            }
        };
        Self { test, tolerance, values }
    }

    fn move_group(&mut self, from: f64, to: f64) {
        match self.test {
            Test::Budget(_) => self.values[0] += to - from,
            Test::Mixture { bets, .. } => {
                for (log, bet) in self.values.iter_mut().zip(bets) {
                    *log += (bet.ratio(to, self.tolerance) / bet.ratio(from, self.tolerance)).ln();
                }
            }
        }
    }

    fn hold(&self) -> bool {
        match self.test {
            Test::Budget(most) => self.values[0] <= *most,
            // A log too large for `exp` gives infinity, which holds as it should.
            Test::Mixture { bets, risk } => {
                let parts = bets.iter().zip(&self.values).map(|(bet, log)| bet.weight * log.exp());
                parts.sum::<f64>() * risk >= 1.0
            }
        }
    }
}

impl Test {
    /// Whether it holds where `counts[i]` groups each have the share `shares[i]` of wrong runs.
    pub fn holds_for(&self, shares: &[f64], counts: &[f64], tolerance: f64) -> bool {
        let summed = |of: &dyn Fn(f64) -> f64| -> f64 {
            shares.iter().zip(counts).map(|(&x, count)| count * of(x)).sum()
        };
        let values = match self {
            Self::Budget(_) => vec![summed(&|x| x)],
            Self::Mixture { bets, .. } => {
                bets.iter().map(|bet| summed(&|x| bet.ratio(x, tolerance).ln())).collect()
            }
        };
        Totals { test: self, tolerance, values }.hold()
    }
}

impl Bet {
    fn ratio(self, x: f64, tolerance: f64) -> f64 {
        x * self.share + (1.0 - x) * (1.0 - self.share * tolerance) / (1.0 - tolerance)
    }
}

impl Walk<'_> {
    /// The grade at which the test first fails: every line stricter than it holds.
    /// It is infinite, on the strict side if no line holds and on the loose side if all do.
    pub fn stop(&self, watch: &Watch) -> Result<f64> {
        require(self.groups.len() == self.question.cases(), "each case needs one group")?;
        // With this sign, a stricter line is always a higher one.
        let sign = if self.label == NO { 1.0 } else { -1.0 };
        let mut sizes = vec![0_u32; self.groups.iter().max().map_or(0, |&last| last as usize + 1)];
        let mut runs = Vec::new();
        for case in (0..self.groups.len()).filter(|&case| self.question.labels[case] == self.label)
        {
            for &grade in self.question.case(case) {
                if present(grade, case)? {
                    sizes[self.groups[case] as usize] += 1;
                    runs.push((sign * grade, self.groups[case]));
                }
            }
        }
        watch.check()?;
        Ok(sign * self.signed_stop(runs, &sizes))
    }

    fn signed_stop(&self, mut runs: Vec<(f64, u32)>, sizes: &[u32]) -> f64 {
        let groups = sizes.iter().filter(|&&size| size > 0).count();
        let mut totals = Totals::with_no_errors(&self.test, self.tolerance, groups as f64);
        if groups == 0 || !totals.hold() {
            return f64::INFINITY;
        }
        // The observed rate must hold too, so only the worst runs need to be in order.
        let count = runs.len() as f64;
        let reachable = runs.len().min((self.tolerance * count) as usize + 2);
        let worst_first = |a: &(f64, u32), b: &(f64, u32)| b.0.total_cmp(&a.0);
        runs.select_nth_unstable_by(reachable - 1, worst_first);
        runs[..reachable].sort_unstable_by(worst_first);
        let mut wrong = vec![0_u32; sizes.len()];
        for (before, &(grade, group)) in runs[..reachable].iter().enumerate() {
            let size = f64::from(sizes[group as usize]);
            let errors = &mut wrong[group as usize];
            *errors += 1;
            totals.move_group(f64::from(*errors - 1) / size, f64::from(*errors) / size);
            if (before + 1) as f64 / count > self.tolerance || !totals.hold() {
                return grade;
            }
        }
        f64::NEG_INFINITY
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::grades::YES;

    fn stop(label: u8, groups: &[u32], tolerance: f64, budget: f64) -> f64 {
        let labels = [label; 4];
        let question = Question::new(&[0.1, 0.2, 0.3, 0.4], &labels, 1).unwrap();
        let walk = Walk { question, groups, label, tolerance, test: Test::Budget(budget) };
        walk.stop(&Watch::default()).unwrap()
    }

    #[test]
    fn a_walk_stops_at_the_first_error_too_many() {
        assert_eq!(stop(NO, &[0, 1, 2, 3], 1.0, 1.0), 0.3);
        assert_eq!(stop(YES, &[0, 1, 2, 3], 1.0, 1.0), 0.2);
        assert_eq!(stop(NO, &[0, 1, 2, 3], 1.0, -1.0), f64::INFINITY);
        assert_eq!(stop(NO, &[0, 1, 2, 3], 1.0, 4.0), f64::NEG_INFINITY);
    }

    #[test]
    fn a_group_counts_once_but_the_observed_rate_counts_runs() {
        assert_eq!(stop(NO, &[0, 1, 1, 1], 1.0, 1.0), 0.1);
        assert_eq!(stop(NO, &[0, 1, 1, 1], 0.25, 1.0), 0.3);
    }
}
