//! Clopper-Pearson bounds on an effective sample size, after Korn and Graubard (1998).

use crate::beta::quantile;

/// The sums over groups from which a rate and its effective sample size follow.
///
/// A group has size m, of which x count. `mm`, `xx` and `xm` are sums of products.
#[derive(Clone, Copy)]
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

    /// Stretches a percentile interval until it contains the Clopper-Pearson interval.
    pub fn widened(&self, [low, high]: [f64; 2], confidence: f64) -> [f64; 2] {
        let (rate, size) = (self.rate(), self.effective_size());
        let each_end = f64::midpoint(1.0, confidence);
        [low.min(lower_bound(rate, size, each_end)), high.max(upper_bound(rate, size, each_end))]
    }
}
