//! The two ends of a percentile interval, interpolated as `NumPy` does by default.

/// Values are sifted in so many lanes, each of which keeps its two most extreme.
const LANES: usize = 32;

/// Its buffers serve for one interval after another.
pub struct Ends {
    tail: f64,
    /// The bits of doubles that are not negative, which order as those do.
    keys: Vec<u64>,
    outer: Vec<u64>,
}

/// The key of this rank, and the next.
fn neighbours(keys: &mut [u64], rank: usize) -> [u64; 2] {
    let (_, &mut at, above) = keys.select_nth_unstable(rank);
    [at, above.iter().copied().min().unwrap_or(at)]
}

#[multiversion::multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn write_ratios(counts: &[f64], sizes: &[f64], keys: &mut [u64]) {
    for ((key, count), size) in keys.iter_mut().zip(counts).zip(sizes) {
        *key = (count / size).to_bits();
    }
}

/// Keeps those under a bound that at least `2 * LANES` keys reach, and gives that bound.
/// With all bits set in `flip`, the keys count from the top, and are kept flipped.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn sift(keys: &[u64], flip: u64, outer: &mut Vec<u64>) -> u64 {
    let [mut least, mut second] = [[u64::MAX; LANES]; 2];
    for row in keys.as_chunks::<LANES>().0 {
        for lane in 0..LANES {
            second[lane] = second[lane].min(least[lane].max(row[lane] ^ flip));
            least[lane] = least[lane].min(row[lane] ^ flip);
        }
    }
    let bound = second.into_iter().max().unwrap_or(u64::MAX);
    outer.clear();
    for row in keys.chunks(64) {
        let is_kept = |(at, key): (usize, &u64)| u64::from((key ^ flip) < bound) << at;
        let mut kept = row.iter().enumerate().map(is_kept).fold(0, |all, bit| all | bit);
        while kept != 0 {
            outer.push(row[kept.trailing_zeros() as usize] ^ flip);
            kept &= kept - 1;
        }
    }
    bound
}

impl Ends {
    pub fn new(confidence: f64) -> Self {
        Self { tail: (1.0 - confidence) / 2.0, keys: Vec::new(), outer: Vec::new() }
    }

    fn percentile(&mut self, share: f64) -> f64 {
        let Some(last) = self.keys.len().checked_sub(1) else { return f64::NAN };
        let position = share * last as f64;
        let rank = position as usize;
        let is_upper = share > 0.5;
        let (flip, from_end) =
            if is_upper { (u64::MAX, last.wrapping_sub(rank + 1)) } else { (0, rank) };
        let found = if last > 8 * LANES && from_end < 2 * LANES - 1 {
            let bound = sift(&self.keys, flip, &mut self.outer);
            self.outer.resize(self.outer.len().max(2 * LANES), bound);
            let [first, second] = neighbours(&mut self.outer, from_end).map(|key| key ^ flip);
            [first.min(second), first.max(second)]
        } else {
            neighbours(&mut self.keys, rank)
        };
        let [at, next] = found.map(f64::from_bits);
        at + (next - at) * position.fract()
    }

    /// Ratios of 0 to 0 are left out, if the caller says that there are any.
    pub fn of_ratios(&mut self, counts: &[f64], sizes: &[f64], has_undefined: bool) -> [f64; 2] {
        self.keys.resize(counts.len(), 0);
        write_ratios(counts, sizes, &mut self.keys);
        if has_undefined {
            self.keys.retain(|&key| !f64::from_bits(key).is_nan());
        }
        [self.tail, 1.0 - self.tail].map(|share| self.percentile(share))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_interpolate() {
        assert_eq!(Ends::new(0.5).of_ratios(&[4.0, 1.0, 2.0], &[1.0; 3], false), [1.5, 3.0]);
    }

    #[test]
    fn sifting_finds_what_a_sort_does_with_ties_or_without() {
        for (count, distinct) in [(2000, 1_000_003), (2000, 7), (2000, 1), (300, 211), (2500, 97)] {
            let mut values: Vec<f64> =
                (0..count).map(|k: u64| (k * k * 7919 % distinct) as f64).collect();
            let found = Ends::new(0.95).of_ratios(&values, &vec![1.0; values.len()], false);
            values.sort_by(f64::total_cmp);
            let tail = (1.0 - 0.95) / 2.0;
            let plain = [tail, 1.0 - tail].map(|share: f64| {
                let position = share * (count - 1) as f64;
                let at = position as usize;
                values[at] + (values[at + 1] - values[at]) * position.fract()
            });
            assert_eq!(found, plain);
        }
    }
}
