//! Finds texts that are nearly the same, in about linear time.
//!
//! `MinHash` proposes pairs, and the exact Jaccard similarity of their word triples decides.

use crate::error::Result;
use crate::watch::Watch;
use rayon::prelude::*;

const MIXER: u64 = 0x9E37_79B9_7F4A_7C15;

/// A number is hashed by a mask, and then an odd factor.
pub type Hash = [u32; 2];

fn id_of(shingle: &[u8]) -> u32 {
    (mur3::murmurhash3_x86_32(shingle, 0).cast_signed()).unsigned_abs() % i32::MAX.cast_unsigned()
}

/// Sorted and distinct. Every character that is not ASCII is taken to be part of a word.
fn shingles(words: &str, whole: &str) -> Vec<u32> {
    let is_gap = |byte: &u8| byte.is_ascii() && !byte.is_ascii_alphanumeric() && *byte != b'_';
    let words: Vec<&[u8]> = words.as_bytes().split(is_gap).filter(|w| !w.is_empty()).collect();
    if words.is_empty() {
        return vec![id_of(whole.as_bytes())];
    }
    let mut joined = Vec::new();
    let id_of_triple = |triple: &[&[u8]]| {
        joined.clear();
        for word in triple {
            joined.extend_from_slice(word);
            joined.push(b' ');
        }
        id_of(&joined[..joined.len() - 1])
    };
    let mut ids: Vec<u32> = words.windows(words.len().min(3)).map(id_of_triple).collect();
    ids.sort_unstable();
    ids.dedup();
    ids
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn band_key(ids: &[u32], hashes: &[Hash]) -> u64 {
    let mut key = 0_u64;
    for &[mask, factor] in hashes {
        let least =
            ids.iter().fold(u32::MAX, |least, id| least.min((id ^ mask).wrapping_mul(factor | 1)));
        key = key.wrapping_mul(MIXER).wrapping_add(u64::from(least));
    }
    key
}

fn are_similar(first: &[u32], second: &[u32], similarity: f64) -> bool {
    let mut later = second.iter().peekable();
    let is_shared = |id: &&u32| {
        while later.next_if(|other| other < id).is_some() {}
        later.peek() == Some(id)
    };
    let shared = first.iter().filter(is_shared).count();
    shared as f64 >= similarity * (first.len() + second.len() - shared) as f64
}

/// Pairs of texts at least this similar: enough of them to connect each cluster.
/// A text is given as its words, and whole in case it has none.
pub fn similar_pairs(
    texts: &[(&str, &str)],
    bands: &[Vec<Hash>],
    similarity: f64,
    watch: &Watch,
) -> Result<Vec<[u32; 2]>> {
    let ids: Vec<Vec<u32>> =
        texts.par_iter().map(|(words, whole)| shingles(words, whole)).collect();
    // Each text with its neighbour in a bucket, so that a large bucket costs only a chain.
    let of_band = |hashes: &Vec<Hash>| {
        watch.check()?;
        let mut keys: Vec<(u64, u32)> =
            ids.iter().map(|own| band_key(own, hashes)).zip(0..).collect();
        keys.sort_unstable();
        Ok(keys
            .windows(2)
            .filter(|two| two[0].0 == two[1].0)
            .map(|two| [two[0].1, two[1].1])
            .collect())
    };
    let mut pairs = bands.par_iter().map(of_band).collect::<Result<Vec<Vec<_>>>>()?.concat();
    pairs.sort_unstable();
    pairs.dedup();
    let is_kept = |&[a, b]: &[u32; 2]| are_similar(&ids[a as usize], &ids[b as usize], similarity);
    Ok(pairs.into_par_iter().filter(is_kept).collect())
}

/// A number per item, equal for items that a chain of pairs connects, in order of first appearance.
pub fn components(count: usize, pairs: &[[u32; 2]]) -> Vec<u32> {
    fn root(parents: &mut [u32], mut item: u32) -> u32 {
        while parents[item as usize] != item {
            parents[item as usize] = parents[parents[item as usize] as usize];
            item = parents[item as usize];
        }
        item
    }
    let mut parents: Vec<u32> = (0..count as u32).collect();
    for pair in pairs {
        let [a, b] = pair.map(|item| root(&mut parents, item));
        parents[a.max(b) as usize] = a.min(b);
    }
    let mut numbers = Vec::with_capacity(count);
    let mut found = 0;
    for item in 0..count {
        let first = root(&mut parents, item as u32) as usize;
        numbers.push(if first == item { found } else { numbers[first] });
        found += u32::from(first == item);
    }
    numbers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chains_connect_and_are_numbered_by_their_first_item() {
        assert_eq!(components(5, &[[4, 2], [2, 0]]), [0, 1, 0, 2, 0]);
    }
}
