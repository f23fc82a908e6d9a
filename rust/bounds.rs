//! A rate over groups: the interval that is shown, and the one-sided bounds that decide verdicts.
//!
//! The bounds are Clopper-Pearson's on an effective sample size, after Korn and Graubard (1998).
//! The interval imagines one more group at the worst place, and fits a beta law to the result.
//! For independent cases, both are exactly Clopper-Pearson's. docs/concepts/measures.md gives
//! the formulas.

use crate::beta::quantile;

/// The sums over groups from which a rate and its effective sample size follow.
///
/// A group has size m, of which x count. `mm`, `xx` and `xm` are sums of products.
#[derive(Clone, Copy, Default)]
pub struct Sums {
    pub groups: f64,
    pub m: f64,
    pub mm: f64,
    pub x: f64,
    pub xx: f64,
    pub xm: f64,
}

pub fn upper_bound(rate: f64, size: f64, confidence: f64) -> f64 {
    let count = rate * size;
    if rate >= 1.0 { 1.0 } else { quantile(count + 1.0, size - count, confidence) }
}

pub fn lower_bound(rate: f64, size: f64, confidence: f64) -> f64 {
    let count = rate * size;
    if rate <= 0.0 { 0.0 } else { quantile(count, size - count + 1.0, 1.0 - confidence) }
}

impl Sums {
    /// Of each row's count x and size m, where a row stands for so many copies of a group.
    pub fn of(rows: impl Iterator<Item = ([f64; 2], f64)>) -> Self {
        let mut sums = Self::default();
        for ([x, m], copies) in rows {
            sums.groups += if m == 0.0 { 0.0 } else { copies };
            sums.m += copies * m;
            sums.mm += copies * m * m;
            sums.x += copies * x;
            sums.xx += copies * x * x;
            sums.xm += copies * x * m;
        }
        sums
    }

    pub fn rate(&self) -> f64 {
        self.x / self.m
    }

    /// The effective sample size if the members of each group always agree.
    pub fn size_limit(&self) -> f64 {
        self.m * self.m / self.mm
    }

    pub fn effective_size(&self) -> f64 {
        let rate = self.rate();
        let scatter = self.xx - 2.0 * rate * self.xm + rate * rate * self.mm;
        if !(scatter > 0.0 && rate > 0.0 && rate < 1.0 && self.groups > 1.0) {
            return self.size_limit();
        }
        let binomial = rate * (1.0 - rate) * (self.m * self.m) * (self.groups - 1.0);
        (binomial / (scatter * self.groups)).min(self.size_limit())
    }

    /// Adds a group of the typical size, of which the share `counted` counts, and gives this
    /// quantile of the beta law that has the mean and the variance of the resulting rate.
    fn quantile_with_one_more_group(&self, counted: f64, share: f64) -> f64 {
        let size = self.mm / self.m;
        let (m, mm) = (self.m + size, self.mm + size * size);
        let count = counted * size;
        let (xx, xm) = (self.xx + count * count, self.xm + count * size);
        let rate = (self.x + count) / m;
        let variance = (xx - 2.0 * rate * xm + rate * rate * mm) / (m * m + mm);
        if !(variance > 0.0 && rate > 0.0 && rate < 1.0) {
            // Every group is like the added one, or there is no group and the rate is NaN.
            return rate.clamp(0.0, 1.0);
        }
        let strength = rate * (1.0 - rate) / variance - 1.0;
        quantile(rate * strength, (1.0 - rate) * strength, share)
    }

    /// The two-sided interval in closed form.
    pub fn interval(&self, confidence: f64) -> [f64; 2] {
        let tail = (1.0 - confidence) / 2.0;
        [(0.0, tail), (1.0, 1.0 - tail)]
            .map(|(counted, share)| self.quantile_with_one_more_group(counted, share))
    }

    /// Stretches a percentile interval until it contains the one in closed form.
    pub fn widened(&self, [low, high]: [f64; 2], confidence: f64) -> [f64; 2] {
        let [least, most] = self.interval(confidence);
        [low.min(least), high.max(most)]
    }
}
