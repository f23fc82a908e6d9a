//! Columns of text that lie end to end: their sorted order, and the lot that each text draws.

use crate::error::{Result, require};
use crate::sweep::sort_by_number;
use blake2b_simd::many::{HashManyJob, hash_many};
use rayon::prelude::*;

/// Texts are sorted by this many bytes at a time, held in a number beside their length.
const KEY_BYTES: usize = 7;
/// Texts that are still tied after so many keys are compared whole.
const MOST_KEYS: u32 = 8;
const FEW_TEXTS: usize = 16;
const LOTS_AT_ONCE: usize = 256;

pub struct Texts<'a> {
    joined: &'a [u8],
    starts: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Entry {
    key: u64,
    row: u32,
    /// Whether its text differs from that of the entry before it, once they are in order.
    is_new: bool,
}

/// A number that sorts as the text's first bytes do. Its last byte says whether the text goes on.
fn key_of(text: &[u8]) -> u64 {
    let mut bytes = [0; KEY_BYTES + 1];
    bytes[..KEY_BYTES].iter_mut().zip(text).for_each(|(byte, given)| *byte = *given);
    bytes[KEY_BYTES] = text.len().min(KEY_BYTES + 1) as u8;
    u64::from_be_bytes(bytes)
}

fn goes_on(key: u64) -> bool {
    usize::from(key as u8) > KEY_BYTES
}

impl<'a> Texts<'a> {
    pub fn new(joined: &'a [u8], lengths: &[u32]) -> Result<Self> {
        let mut starts = Vec::with_capacity(lengths.len() + 1);
        let mut end = 0;
        starts.push(end);
        starts.extend(lengths.iter().map(|&length| {
            end += length as usize;
            end
        }));
        require(end == joined.len(), "the lengths must add up to the whole text")?;
        Ok(Self { joined, starts })
    }

    fn count(&self) -> usize {
        self.starts.len() - 1
    }

    fn at(&self, row: u32) -> &'a [u8] {
        &self.joined[self.starts[row as usize]..self.starts[row as usize + 1]]
    }

    /// Sorts entries whose texts agree in their first `skipped` bytes, and sets `is_new`.
    fn put_in_order(&self, entries: &mut [Entry], skipped: usize, keys_left: u32) {
        let rest = |entry: &Entry| &self.at(entry.row)[skipped..];
        if entries.len() <= FEW_TEXTS || keys_left == 0 {
            entries.sort_unstable_by_key(rest);
            entries.chunk_by_mut(|a, b| rest(a) == rest(b)).for_each(|same| same[0].is_new = true);
            return;
        }
        // Ids mostly share a prefix, which would waste the key.
        let shared = entries.iter().map(rest).fold(rest(&entries[0]), |prefix, text| {
            &prefix[..prefix.iter().zip(text).take_while(|(a, b)| a == b).count()]
        });
        let each = entries.par_iter_mut().with_min_len(1 << 14);
        each.for_each(|entry| entry.key = key_of(&rest(entry)[shared.len()..]));
        sort_by_number(entries, |entry| entry.key);
        entries.par_chunk_by_mut(|a, b| a.key == b.key).for_each(|tied| {
            if tied.len() > 1 && goes_on(tied[0].key) {
                self.put_in_order(tied, skipped + shared.len() + KEY_BYTES, keys_left - 1);
            } else {
                tied[0].is_new = true;
            }
        });
    }

    /// Writes each row's position among the sorted distinct texts, and gives a row for each of
    /// those texts.
    pub fn number(&self, codes: &mut [u32]) -> Result<Vec<u32>> {
        const LIKE_THE_LAST: u32 = u32::MAX;
        require(codes.len() == self.count(), "each text needs one code")?;
        codes.fill(LIKE_THE_LAST);
        // A case's runs are mostly neighbours, and only the first of them needs sorting.
        let mut entries = Vec::with_capacity(codes.len());
        entries.extend(
            (0..codes.len() as u32)
                .filter(|&row| row == 0 || self.at(row) != self.at(row - 1))
                .map(|row| Entry { key: 0, row, is_new: false }),
        );
        self.put_in_order(&mut entries, 0, MOST_KEYS);
        let mut distinct = Vec::with_capacity(entries.len());
        for entry in entries {
            if entry.is_new {
                distinct.push(entry.row);
            }
            codes[entry.row as usize] = distinct.len() as u32 - 1;
        }
        let mut last = 0;
        for code in codes {
            last = if *code == LIKE_THE_LAST { last } else { *code };
            *code = last;
        }
        Ok(distinct)
    }

    /// The 8-byte `BLAKE2b` digest of each text after the prefix, as a big-endian number.
    ///
    /// Stored splits and sealed lists rest on these numbers, so the hash must never change.
    pub fn lots(&self, prefix: &[u8]) -> Vec<u64> {
        let mut params = blake2b_simd::Params::new();
        params.hash_length(8);
        let mut lots = vec![0; self.count()];
        lots.par_chunks_mut(LOTS_AT_ONCE).enumerate().for_each(|(chunk, lots)| {
            let texts = (chunk * LOTS_AT_ONCE..).take(lots.len()).map(|row| self.at(row as u32));
            let inputs = texts.clone().flat_map(|text| [prefix, text]).collect::<Vec<_>>().concat();
            let mut rest = inputs.as_slice();
            let each = texts.filter_map(|text| rest.split_off(..prefix.len() + text.len()));
            let mut jobs: Vec<_> = each.map(|input| HashManyJob::new(&params, input)).collect();
            hash_many(jobs.iter_mut());
            for (lot, job) in lots.iter_mut().zip(&jobs) {
                *lot = job.to_hash().as_bytes().iter().fold(0, |n, &byte| n << 8 | u64::from(byte));
            }
        });
        lots
    }
}
