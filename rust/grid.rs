//! The 0.01 grid, on which a grade is found by lookup and not by search.

pub const POINTS: usize = 101;
/// A power of two, so that a masked index needs no bounds check.
pub(crate) const SLOTS: usize = 128;

/// `k / 100` is the double nearest to the decimal; `k * 0.01` is not always.
pub static GRID: [f64; SLOTS] = {
    let mut grid = [f64::NAN; SLOTS];
    let mut k = 0;
    while k < POINTS {
        grid[k] = k as f64 / 100.0;
        k += 1;
    }
    grid
};

#[inline]
pub fn slot(grade: f64) -> Option<usize> {
    // Adding 2^52 leaves the nearest integer in the low bits.
    let nearest = (grade * 100.0 + 4_503_599_627_370_496.0).to_bits() as usize % SLOTS;
    (GRID[nearest] == grade).then_some(nearest)
}

/// Gives each grade its bin: the number of cutoffs at or below it.
pub(crate) struct Bins<'a> {
    cutoffs: &'a [f64],
    on_grid: [u32; SLOTS],
    /// The cutoffs below each of many equal stretches of 0 to 1, which shortens the search.
    before: Vec<u32>,
    stretches: f64,
}

impl<'a> Bins<'a> {
    pub fn new(cutoffs: &'a [f64]) -> Self {
        let on_grid = GRID.map(|point| cutoffs.partition_point(|&cutoff| cutoff <= point) as u32);
        let stretches = cutoffs.len().max(1024) as f64;
        let mut before = vec![0; stretches as usize + 2];
        for &cutoff in cutoffs {
            before[(cutoff.min(1.0) * stretches) as usize + 1] += 1;
        }
        for stretch in 1..before.len() {
            before[stretch] += before[stretch - 1];
        }
        Self { cutoffs, on_grid, before, stretches }
    }

    #[inline]
    pub fn of(&self, grade: f64) -> u32 {
        if let Some(slot) = slot(grade) {
            return self.on_grid[slot];
        }
        let stretch = (grade.min(1.0) * self.stretches) as usize;
        let (first, end) = (self.before[stretch], self.before[stretch + 1]);
        let near = &self.cutoffs[first as usize..end as usize];
        first + near.partition_point(|&cutoff| cutoff <= grade) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bin_counts_the_cutoffs_at_or_below_the_grade() {
        let mut cutoffs: Vec<f64> = (0..=3000).map(|k| (f64::from(k) / 3000.0).powi(3)).collect();
        cutoffs.push(1.0_f64.next_up());
        let bins = Bins::new(&cutoffs);
        for grade in cutoffs.iter().flat_map(|c| [c.next_down(), *c]).filter(|g| *g <= 1.0) {
            assert_eq!(bins.of(grade) as usize, cutoffs.iter().filter(|c| **c <= grade).count());
        }
    }

    #[test]
    fn every_decimal_is_its_own_grid_point_and_its_neighbours_are_not() {
        for k in 0..POINTS {
            let grade: f64 = format!("{}.{:02}", k / 100, k % 100).parse().unwrap();
            assert_eq!(slot(grade), Some(k));
            assert_eq!((slot(grade.next_up()), slot(grade.next_down())), (None, None));
        }
        assert_eq!([1.01, 1.28, -0.01, f64::NAN, f64::INFINITY].map(slot), [None; 5]);
    }
}
