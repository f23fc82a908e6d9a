//! The beta distribution, from which every exact bound on a rate follows.
//!
//! These are here because importing `scipy.special` takes longer than calibrating a small table.
//! The tests hold them to it.

use cdflib::special::{beta_log, dinvnr, try_beta_inc};

const MOST_STEPS: usize = 100;
/// Newton's method doubles its digits, so the step after one this small is lost in rounding.
const LAST_STEP: f64 = 1e-7;

fn is_proper(a: f64, b: f64) -> bool {
    a > 0.0 && b > 0.0 && (a + b).is_finite()
}

/// The chance that a beta(a, b) variable is at most `x`. It is NaN for an improper one.
pub fn share_below(a: f64, b: f64, x: f64) -> f64 {
    match try_beta_inc(a, b, x, 1.0 - x) {
        Ok((below, _)) if is_proper(a, b) => below,
        _ => f64::NAN,
    }
}

pub fn normal_quantile(share: f64) -> f64 {
    if share > 0.0 && share < 1.0 { dinvnr(share, 1.0 - share) } else { f64::NAN }
}

/// The `x` at which `share_below` reaches `share`, which lies strictly between 0 and 1.
pub fn quantile(a: f64, b: f64, share: f64) -> f64 {
    if !(is_proper(a, b) && share > 0.0 && share < 1.0) {
        return f64::NAN;
    }
    // Only the smaller tail is known to all its digits.
    let logit = if share <= 0.5 { low_logit(a, b, share) } else { -low_logit(b, a, 1.0 - share) };
    expit(logit)
}

fn expit(logit: f64) -> f64 {
    1.0 / (1.0 + (-logit).exp())
}

/// The logit is nearly normal. This corrects for its skew, after Cornish and Fisher.
fn first_guess(a: f64, b: f64, tail: f64) -> f64 {
    let (a, b) = (a - a.min(1.0) / 2.0, b - b.min(1.0) / 2.0);
    let deviations = normal_quantile(tail);
    let skew = (1.0 / b - 1.0 / a) * (deviations * deviations - 1.0) / 6.0;
    (a / b).ln() + deviations * (1.0 / a + 1.0 / b).sqrt() + skew
}

/// The log of the tail is concave in the logit, so Newton's method converges from any start.
fn low_logit(a: f64, b: f64, tail: f64) -> f64 {
    let log_beta = beta_log(a, b);
    let mut logit = first_guess(a, b, tail);
    // The tail is at most exp(a * logit) / (a * B), which bounds the answer from below.
    let least = ((tail * a).ln() + log_beta) / a;
    for _ in 0..MOST_STEPS {
        logit = logit.max(least).min(f64::from(f64::MAX_10_EXP) * std::f64::consts::LN_10);
        let (x, rest) = (expit(logit), expit(-logit));
        let below = try_beta_inc(a, b, x, rest).map_or(f64::NAN, |(below, _)| below);
        if below == 0.0 {
            // It is too small for a float: so is the answer, or else the start was far too low.
            if x == 0.0 {
                return logit;
            }
            logit = logit.midpoint((a / b).ln());
            continue;
        }
        let log_density = -a * (-logit).exp().ln_1p() - b * logit.exp().ln_1p() - log_beta;
        let step = (below / tail).ln() * (below.ln() - log_density).exp();
        logit -= step;
        if step.abs() <= LAST_STEP * (1.0 / a + 1.0 / b).sqrt() {
            break;
        }
    }
    logit
}
