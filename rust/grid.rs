//! The 0.01 grid, on which a grade is found by lookup and not by search.

use crate::grades::UNLABELLED;

/// Adding 2^52 leaves the nearest integer in the low bits.
const ROUNDER: f64 = 4_503_599_627_370_496.0;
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
    let nearest = (grade * 100.0 + ROUNDER).to_bits() as usize % SLOTS;
    (GRID[nearest] == grade).then_some(nearest)
}

/// Grades are checked so many at a time, in the vector lanes.
pub(crate) const STRETCH: usize = 512;

/// Per label code and grid point.
pub(crate) struct GridCounts(Box<[[u32; 4 * SLOTS]; 2]>);

impl GridCounts {
    pub fn new() -> Self {
        Self(Box::new([[0; 4 * SLOTS]; 2]))
    }

    /// Counts a stretch of single grades if all are on the grid, and says whether they were.
    pub fn add(&mut self, grades: &[f64], labels: &[u8]) -> bool {
        let mut places = [0; STRETCH];
        let is_on_grid = grades.first().is_some_and(|&first| slot(first).is_some())
            && find_places(grades, labels, &mut places);
        let (pairs, rest) = places[..if is_on_grid { grades.len() } else { 0 }].as_chunks();
        // In two tables, so that equal neighbours don't wait for each other.
        for &[even, odd] in pairs {
            self.0[0][usize::from(even) % (4 * SLOTS)] += 1;
            self.0[1][usize::from(odd) % (4 * SLOTS)] += 1;
        }
        for &last in rest {
            self.0[0][usize::from(last)] += 1;
        }
        is_on_grid
    }

    pub fn of(&self, label: u8, point: usize) -> u64 {
        self.0.iter().map(|table| u64::from(table[usize::from(label) * SLOTS + point])).sum()
    }
}

#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn find_places(grades: &[f64], labels: &[u8], places: &mut [u16]) -> bool {
    let mut is_on_grid = true;
    for ((place, &grade), &label) in places.iter_mut().zip(grades).zip(labels) {
        let shifted = grade * 100.0 + ROUNDER;
        is_on_grid &= ((shifted - ROUNDER) / 100.0 == grade) & (0.0..=1.0).contains(&grade);
        *place = u16::from(label.min(UNLABELLED)) * SLOTS as u16 + shifted.to_bits() as u16 % 128;
    }
    is_on_grid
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
        slot(grade).map_or_else(|| self.off_grid(grade), |slot| self.on_grid[slot])
    }

    #[inline(never)]
    fn off_grid(&self, grade: f64) -> u32 {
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
