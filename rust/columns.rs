//! A file's columns, each as its texts and a code per row, so that a repeated text is parsed once.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

const ABSENT: u32 = u32::MAX;
/// Past this many, texts are listed as they come: hashing a million ids takes longer than the rest.
const MOST_KNOWN: usize = 1 << 16;
const LEAST_CHUNK_BYTES: usize = 1 << 20;

/// One chunk's part of a column.
#[derive(Default)]
pub struct Coder<'a> {
    places: FxHashMap<&'a [u8], u32>,
    known: Vec<Known<'a>>,
    /// The texts that came after `known` was full. They may repeat.
    later: Vec<&'a [u8]>,
    codes: Vec<u32>,
    last: u32,
}

struct Known<'a> {
    text: &'a [u8],
    /// Its first bytes as a number, which compares faster than a call to `memcmp`.
    head: u128,
    mask: u128,
    /// The code that came after it the last time that another did.
    next: u32,
}

impl<'a> Known<'a> {
    fn new(text: &'a [u8]) -> Self {
        let shown = &text[..text.len().min(16)];
        let head = shown.iter().rev().fold(0, |head, &byte| head << 8 | u128::from(byte));
        let mask = u128::MAX.checked_shr(128 - 8 * shown.len() as u32).unwrap_or(0);
        Self { text, head, mask, next: 0 }
    }

    #[inline]
    fn starts(&self, rest: &[u8]) -> bool {
        match rest.first_chunk() {
            Some(&head) if u128::from_le_bytes(head) & self.mask != self.head => false,
            Some(_) if self.text.len() <= 16 => true,
            _ => rest.starts_with(self.text),
        }
    }
}

/// A row with no value has the code that follows the last text's.
pub struct Column<'a> {
    pub texts: Vec<&'a [u8]>,
    pub codes: Vec<u32>,
}

impl<'a> Coder<'a> {
    fn place(&mut self, text: &'a [u8]) -> u32 {
        if self.known.len() == MOST_KNOWN {
            self.later.push(text);
            return (MOST_KNOWN + self.later.len() - 1) as u32;
        }
        *self.places.entry(text).or_insert_with(|| {
            self.known.push(Known::new(text));
            self.known.len() as u32 - 1
        })
    }

    fn texts(&self) -> impl Iterator<Item = &'a [u8]> {
        self.known.iter().map(|known| known.text).chain(self.later.iter().copied())
    }

    pub fn rows(&self) -> usize {
        self.codes.len()
    }

    /// Takes the last row's text, or its usual successor, if `rest` starts with that and then ends.
    /// Most cells do, and so need neither a search for their end nor a hash.
    #[inline]
    pub fn push_expected(&mut self, rest: &[u8], is_end: impl Fn(u8) -> bool) -> Option<&'a [u8]> {
        let fits = |known: &Known| {
            known.starts(rest) && rest.get(known.text.len()).is_some_and(|&byte| is_end(byte))
        };
        let mut known = self.known.get(self.last as usize)?;
        if !fits(known) {
            let next = known.next;
            known = Some(&self.known[next as usize]).filter(|known| fits(known))?;
            self.last = next;
        }
        self.codes.push(self.last);
        Some(known.text)
    }

    #[inline]
    pub fn push(&mut self, text: &'a [u8]) {
        let code = self.place(text);
        if self.later.is_empty() {
            self.known[self.last as usize].next = code;
            self.last = code;
        }
        self.codes.push(code);
    }

    #[inline]
    pub fn pad_to(&mut self, rows: usize) {
        self.codes.resize(rows, ABSENT);
    }
}

/// Joins the chunks' parts of one column, in order.
pub fn joined(parts: Vec<Coder<'_>>) -> Column<'_> {
    let mut codes = Vec::with_capacity(parts.iter().map(Coder::rows).sum());
    let mut all = Coder::default();
    let mut recoded = Vec::new();
    for part in parts {
        let places: Vec<u32> = part.texts().map(|text| all.place(text)).collect();
        recoded.push((places, part.codes));
    }
    let texts: Vec<_> = all.texts().collect();
    let absent = texts.len() as u32;
    for (places, own) in recoded {
        codes.extend(own.iter().map(|&code| places.get(code as usize).copied().unwrap_or(absent)));
    }
    Column { texts, codes }
}

/// Stretches of whole lines, a few for each thread.
pub fn chunks_of_lines(text: &[u8]) -> Vec<&[u8]> {
    let size = LEAST_CHUNK_BYTES.max(text.len() / (2 * rayon::current_num_threads()));
    let mut chunks = Vec::new();
    let mut rest = text;
    while let Some(at) = rest.get(size..).and_then(|later| memchr::memchr(b'\n', later)) {
        let (chunk, later) = rest.split_at(size + at + 1);
        chunks.push(chunk);
        rest = later;
    }
    chunks.push(rest);
    chunks
}

/// Whether it is UTF-8, with no line that ends in a lone carriage return.
pub fn is_plain_text(text: &[u8]) -> bool {
    let has_line_feed = |at: usize| text.get(at + 1) == Some(&b'\n');
    simdutf8::basic::from_utf8(text).is_ok() && memchr::memchr_iter(b'\r', text).all(has_line_feed)
}

/// One chunk's rows: the line on which each starts, counted from 0, and the chunk's lines in all.
#[derive(Default)]
pub struct Rows {
    pub starts: Vec<u32>,
    pub lines: u32,
}

pub fn line_numbers(chunks: &[Rows], first: u32) -> Vec<u32> {
    let mut numbers = Vec::with_capacity(chunks.iter().map(|rows| rows.starts.len()).sum());
    let mut before = first;
    for rows in chunks {
        numbers.extend(rows.starts.iter().map(|start| before + start));
        before += rows.lines;
    }
    numbers
}

pub fn all_joined(columns: Vec<Vec<Coder<'_>>>) -> Vec<Column<'_>> {
    columns.into_par_iter().map(joined).collect()
}
