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
}

impl<'a> Bins<'a> {
    pub fn new(cutoffs: &'a [f64]) -> Self {
        let on_grid = GRID.map(|point| cutoffs.partition_point(|&cutoff| cutoff <= point) as u32);
        Self { cutoffs, on_grid }
    }

    #[inline]
    pub fn of(&self, grade: f64) -> u32 {
        match slot(grade) {
            Some(slot) => self.on_grid[slot],
            None => self.cutoffs.partition_point(|&cutoff| cutoff <= grade) as u32,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
