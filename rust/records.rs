//! Splits JSON Lines into a coded column of raw values for each key.
//!
//! Anything unusual gives None, and is left to a reader that can say what is wrong. Values are
//! only delimited here: whoever parses the distinct ones finishes checking them.

use crate::columns::{
    Coder, Column, Rows, all_joined, chunks_of_lines, is_plain_text, line_numbers,
};
use jiter::Jiter;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

const MOST_KEYS: usize = 4096;

/// As written, with its quotes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key<'a> {
    pub name: &'a [u8],
    /// Whether it is inside the object that is opened.
    pub is_inner: bool,
}

struct Chunk<'a> {
    /// The key, as written, whose object gets a column for each of its own keys.
    opened: &'a [u8],
    places: FxHashMap<Key<'a>, usize>,
    columns: Vec<(Key<'a>, Coder<'a>)>,
    rows: Rows,
    /// Keys mostly come in the order of the line before.
    expected: usize,
}

fn value_length(rest: &[u8]) -> Option<usize> {
    let mut parser = Jiter::new(rest).with_allow_inf_nan();
    parser.next_skip().ok()?;
    Some(parser.current_index())
}

fn after(rest: &[u8], mark: u8) -> Option<&[u8]> {
    Some(without_spaces(without_spaces(rest).strip_prefix(&[mark])?))
}

fn without_spaces(mut rest: &[u8]) -> &[u8] {
    while let [b' ' | b'\t' | b'\r', later @ ..] = rest {
        rest = later;
    }
    rest
}

impl<'a> Chunk<'a> {
    fn place(&mut self, rest: &'a [u8], is_inner: bool) -> Option<usize> {
        if let Some((key, _)) = self.columns.get(self.expected)
            && key.is_inner == is_inner
            && rest.starts_with(key.name)
        {
            return Some(self.expected);
        }
        (rest.starts_with(b"\"") && self.columns.len() < MOST_KEYS).then_some(())?;
        let key = Key { name: &rest[..value_length(rest)?], is_inner };
        Some(*self.places.entry(key).or_insert_with(|| {
            self.columns.push((key, Coder::default()));
            self.columns.len() - 1
        }))
    }

    /// Gives what follows the object.
    fn add_object(&mut self, text: &'a [u8], is_inner: bool) -> Option<&'a [u8]> {
        let row = self.rows.starts.len() - 1;
        let mut rest = after(text, b'{')?;
        if let Some(later) = after(rest, b'}') {
            return Some(later);
        }
        loop {
            let place = self.place(rest, is_inner)?;
            self.expected = place + 1;
            let (key, column) = &mut self.columns[place];
            // A key that appears twice already has this row.
            (column.rows() <= row).then_some(())?;
            column.pad_to(row);
            rest = after(&rest[key.name.len()..], b':')?;
            rest = if !is_inner && key.name == self.opened {
                column.push(b"{}");
                self.add_object(rest, true)?
            } else if let Some(value) = column.push_expected(rest, |b| b == b',' || b == b'}') {
                &rest[value.len()..]
            } else {
                let (value, later) = rest.split_at(value_length(rest)?);
                column.push(value);
                later
            };
            match after(rest, b',') {
                Some(later) => rest = later,
                None => return after(rest, b'}'),
            }
        }
    }

    fn of(text: &'a [u8], opened: &'a [u8], longest_line: usize) -> Option<Self> {
        is_plain_text(text).then_some(())?;
        let (places, columns, rows) = Default::default();
        let mut chunk = Self { opened, places, columns, rows, expected: 0 };
        let mut rest = text;
        while !rest.is_empty() {
            let length = memchr::memchr(b'\n', rest).unwrap_or(rest.len());
            let line = without_spaces(&rest[..length]);
            if !line.is_empty() {
                chunk.rows.starts.push(chunk.rows.lines);
                chunk.expected = 0;
                (length < longest_line && chunk.add_object(line, false)?.is_empty())
                    .then_some(())?;
            }
            chunk.rows.lines += 1;
            rest = rest.get(length + 1..).unwrap_or_default();
        }
        Some(chunk)
    }

    fn take(&mut self, key: Key<'a>) -> Coder<'a> {
        let mut column = Coder::default();
        if let Some(&place) = self.places.get(&key) {
            std::mem::swap(&mut column, &mut self.columns[place].1);
        }
        column.pad_to(self.rows.starts.len());
        column
    }
}

pub struct Records<'a> {
    pub lines: Vec<u32>,
    pub keys: Vec<Key<'a>>,
    pub columns: Vec<Column<'a>>,
}

pub fn split<'a>(text: &'a [u8], opened: &'a [u8], longest_line: usize) -> Option<Records<'a>> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let chunks = chunks_of_lines(text).into_par_iter();
    let mut chunks: Vec<Chunk> =
        chunks.map(|chunk| Chunk::of(chunk, opened, longest_line)).collect::<Option<_>>()?;
    let mut keys = Vec::new();
    for &(key, _) in chunks.iter().flat_map(|chunk| &chunk.columns) {
        if !keys.contains(&key) {
            keys.push(key);
        }
    }
    let parts = keys.iter().map(|&key| chunks.iter_mut().map(|chunk| chunk.take(key)).collect());
    let columns = all_joined(parts.collect());
    let rows: Vec<Rows> = chunks.into_iter().map(|chunk| chunk.rows).collect();
    Some(Records { lines: line_numbers(&rows, 1), keys, columns })
}

#[cfg(test)]
mod tests {
    use super::*;

    const OPENED: &[u8] = b"\"in\"";

    #[test]
    fn a_value_that_only_starts_like_the_last_is_its_own() {
        let found =
            split(b"{\"a\":1}\n\n{\"a\":12, \"in\":{\"a\":1}}\n{\"a\":12}", OPENED, 99).unwrap();
        let codes = |at: usize| found.columns[at].codes.clone();
        assert_eq!([found.lines.clone(), codes(0), codes(2)], [[1, 3, 4], [0, 1, 1], [1, 0, 1]]);
    }

    #[test]
    fn what_is_unusual_is_left_to_the_careful_reader() {
        for text in
            ["{\"a\":1,\"a\":1}", "{\"a\":1,}", "{\"a\":1}{}", "[1]", "{\"a\":\n1}", "{1:2}"]
        {
            assert!(split(text.as_bytes(), OPENED, 99).is_none(), "{text}");
        }
    }
}
