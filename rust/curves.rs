//! Rates at every cutoff at once: their counts, their sums over groups, and percentile intervals.

use crate::bounds::Sums;
use crate::error::Result;
use crate::grades::{Groups, Question};
use crate::histograms;
use crate::percentiles::Ends;
use crate::resample::{Totals, resample, steps};
use crate::sparse::Table;
use crate::sweep::require_ascending;
use crate::watch::Watch;
use rayon::prelude::*;

/// Questions are resampled together until their totals would pass this many values (256 MiB).
const BATCH_VALUES: usize = 1 << 25;

/// What one grade adds to a rate: `start` to the count, `step` more at the cutoffs above the
/// grade, and `size` to the denominator.
#[derive(Clone, Copy)]
struct Part {
    start: f64,
    step: f64,
    size: f64,
}

const IGNORED: Part = Part { start: 0.0, step: 0.0, size: 0.0 };
const IF_YES: Part = Part { start: 1.0, step: -1.0, size: 1.0 };
const IF_NO: Part = Part { start: 0.0, step: 1.0, size: 1.0 };
const LESS_IF_NO: Part = Part { start: 0.0, step: -1.0, size: 0.0 };

/// A part for each of a histogram's two kinds.
type Rate = [Part; 2];

#[derive(Clone, Copy)]
pub enum Family {
    /// Agreement, false yeses and false noes, over labelled runs.
    Errors,
    /// Cases whose minimum is a no and whose maximum is not.
    Escalation,
}

impl Family {
    fn rates(self) -> &'static [Rate] {
        match self {
            Self::Errors => &[[IF_NO, IF_YES], [IF_YES, IGNORED], [IGNORED, IF_NO]],
            Self::Escalation => &[[IF_NO, LESS_IF_NO]],
        }
    }
}

#[derive(Clone, Copy)]
pub struct Resampling {
    pub resamples: usize,
    pub seed: u64,
    pub confidence: f64,
    /// Whether each percentile interval is stretched to contain the one in closed form.
    pub widen: bool,
}

/// Sums over the groups in a rate's denominator, each with size m and, per cutoff, count x.
#[derive(Default)]
pub struct Curve {
    pub groups: f64,
    pub m: f64,
    pub mm: f64,
    pub x: Vec<f64>,
    pub xx: Vec<f64>,
    pub xm: Vec<f64>,
    pub low: Vec<f64>,
    pub high: Vec<f64>,
    /// Resamples that drew no group of the denominator, and are left out of the percentiles.
    pub undefined: usize,
}

impl Curve {
    pub fn sums_at(&self, cutoff: usize) -> Sums {
        let Self { groups, m, mm, .. } = *self;
        Sums { groups, m, mm, x: self.x[cutoff], xx: self.xx[cutoff], xm: self.xm[cutoff] }
    }
}

fn sums(table: &Table, rate: Rate) -> Curve {
    let mut curve = Curve::default();
    let bins = table.width / 2;
    // How x, x² and x·m change at each bin.
    let mut changes = vec![[0.0; 3]; bins];
    for row in 0..table.rows() {
        let entries = || table.row(row).iter().map(|e| (e, rate[e.column as usize % 2]));
        let (mut x, m) = entries().fold((0.0, 0.0), |(x, m), (entry, part)| {
            (x + part.start * entry.value(), m + part.size * entry.value())
        });
        if m == 0.0 {
            continue;
        }
        let copies = table.copies(row) as f64;
        curve.groups += copies;
        curve.m += copies * m;
        curve.mm += copies * m * m;
        let mut change = |bin: usize, from: f64, to: f64| {
            let step = copies * (to - from);
            let [x, xx, xm] = changes[bin];
            changes[bin] = [x + step, xx + step * (to + from), xm + step * m];
        };
        change(0, 0.0, x);
        for (entry, part) in entries() {
            let next = x + part.step * entry.value();
            change(entry.column as usize / 2, x, next);
            x = next;
        }
    }
    [curve.x, curve.xx, curve.xm] = [0, 1, 2].map(|which| {
        let running = changes[..bins - 1].iter().scan(0.0, |sum, change| {
            *sum += change[which];
            Some(*sum)
        });
        running.collect()
    });
    curve
}

/// Each resample's totals of the two kinds, over all bins.
fn kind_totals(totals: &Totals, width: usize, resamples: usize) -> [Vec<f64>; 2] {
    let mut sums = [vec![0.0; resamples], vec![0.0; resamples]];
    (0..width).for_each(|column| totals.add_column(column, 1.0, &mut sums[column % 2]));
    sums
}

fn add_percentiles(
    curve: &mut Curve,
    (totals, of_kinds): (&Totals, &[Vec<f64>; 2]),
    rate: Rate,
    plan: Resampling,
    watch: &Watch,
) -> Result<()> {
    let weighed = |factor: fn(Part) -> f64| -> Vec<f64> {
        let pairs = of_kinds[0].iter().zip(&of_kinds[1]);
        pairs.map(|(first, second)| factor(rate[0]) * first + factor(rate[1]) * second).collect()
    };
    let (mut counts, sizes) = (weighed(|part| part.start), weighed(|part| part.size));
    curve.undefined = sizes.iter().filter(|&&size| size == 0.0).count();
    let (mut ends, mut found) = (Ends::new(plan.confidence), Vec::with_capacity(curve.x.len()));
    for bin in 0..curve.x.len() {
        watch.check()?;
        for (kind, part) in rate.into_iter().enumerate().filter(|(_, part)| part.step != 0.0) {
            totals.add_column(2 * bin + kind, part.step, &mut counts);
        }
        found.push(ends.of_ratios(&counts, &sizes, curve.undefined > 0));
    }
    if plan.widen {
        found.par_iter_mut().enumerate().try_for_each(|(bin, ends)| {
            *ends = curve.sums_at(bin).widened(*ends, plan.confidence);
            watch.check()
        })?;
    }
    (curve.low, curve.high) = found.into_iter().map(|[low, high]| (low, high)).unzip();
    Ok(())
}

/// Each question's curves. With no resamples they hold only the sums.
pub fn curves(
    questions: &[Question],
    groups: &Groups,
    cutoffs: &[f64],
    family: Family,
    plan: Resampling,
    watch: &Watch,
) -> Result<Vec<Vec<Curve>>> {
    require_ascending(cutoffs)?;
    watch.plan(steps(questions.len(), plan.resamples));
    let histogram = match family {
        Family::Errors => histograms::of_runs,
        Family::Escalation => histograms::of_extremes,
    };
    let batch = BATCH_VALUES / (2 * (cutoffs.len() + 1) * plan.resamples.max(1));
    let mut all = Vec::new();
    for questions in questions.chunks(batch.max(1)) {
        let tables = questions.par_iter().map(|q| histogram(q, groups, cutoffs, watch));
        let tables: Vec<Table> = tables.collect::<Result<_>>()?;
        let totals = resample(&tables, plan.resamples, plan.seed, watch)?;
        let of_table = |(table, totals): (&Table, &Totals)| {
            let of_kinds = kind_totals(totals, table.width, plan.resamples);
            let of_rate = |&rate: &Rate| {
                let mut curve = sums(table, rate);
                if plan.resamples > 0 {
                    add_percentiles(&mut curve, (totals, &of_kinds), rate, plan, watch)?;
                }
                Ok(curve)
            };
            family.rates().par_iter().map(of_rate).collect::<Result<Vec<_>>>()
        };
        all.extend(tables.par_iter().zip(&totals).map(of_table).collect::<Result<Vec<_>>>()?);
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::grades::{NO, YES};

    #[test]
    fn sums_follow_each_group_over_the_cutoffs() {
        let question = Question::new(&[0.2, 0.6, 0.6, 0.9], &[NO, NO, NO, YES], 1).unwrap();
        let groups = Groups::from_codes(&[0, 0, 1, 1]);
        let plan = Resampling { resamples: 400, seed: 0, confidence: 0.95, widen: false };
        let watch = Watch::default();
        let all = curves(&[question], &groups, &[0.2, 0.6], Family::Errors, plan, &watch).unwrap();
        let false_yes = &all[0][1];
        assert_eq!((false_yes.groups, false_yes.m, false_yes.mm), (2.0, 3.0, 5.0));
        assert_eq!([&false_yes.x, &false_yes.xx], [&[3.0, 2.0], &[5.0, 2.0]]);
        assert_eq!([&false_yes.low, &false_yes.high], [&[1.0, 0.5], &[1.0, 1.0]]);
        assert!(all[0][2].undefined > 0);
    }
}
