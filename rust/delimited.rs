//! Splits CSV into coded columns, as Python's strict `csv` reader would.
//!
//! Anything unusual gives None, and is left to that reader, which can say what is wrong.

use crate::columns::{
    Builder, Column, Rows, all_joined, chunks_of_lines, is_plain_text, line_numbers,
};
use rayon::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Nothing,
    Texts,
    Numbers,
}

struct Chunk<'a> {
    columns: Vec<Builder<'a>>,
    rows: Rows,
}

/// With its quotes, if it has any.
fn cell_length(rest: &[u8], separator: u8) -> Option<usize> {
    if rest.first() != Some(&b'"') {
        let is_end = |&byte: &u8| byte == separator || byte == b'\n' || byte == b'\r';
        return Some(rest.iter().position(is_end).unwrap_or(rest.len()));
    }
    let mut end = 0;
    while rest.get(end) == Some(&b'"') {
        end += 2 + memchr::memchr(b'"', &rest[end + 1..])?;
    }
    Some(end)
}

pub fn unquoted(cell: &[u8]) -> String {
    match cell {
        [b'"', inner @ .., b'"'] => String::from_utf8_lossy(inner).replace("\"\"", "\""),
        _ => String::from_utf8_lossy(cell).into_owned(),
    }
}

fn split_chunk<'a>(text: &'a [u8], separator: u8, wanted: &[Wanted]) -> Option<Chunk<'a>> {
    is_plain_text(text).then_some(())?;
    let is_end = |byte: u8| byte == separator || byte == b'\n' || byte == b'\r';
    let lines = memchr::memchr_iter(b'\n', text).count() + 1;
    let builder = |&w: &Wanted| {
        Builder::new(w == Wanted::Numbers, if w == Wanted::Nothing { 0 } else { lines })
    };
    let mut columns: Vec<_> = wanted.iter().map(builder).collect();
    let has_quotes = memchr::memchr(b'"', text).is_some();
    let mut rows = Rows { starts: Vec::with_capacity(lines), lines: 0 };
    let mut rest = text;
    while !rest.is_empty() {
        rows.starts.push(rows.lines);
        let row = rest;
        let mut has_ended = false;
        for (column, &wanted) in columns.iter_mut().zip(wanted) {
            if has_ended {
                column.pad_to(if wanted == Wanted::Nothing { 0 } else { rows.starts.len() });
                continue;
            }
            while let [b' ', later @ ..] = rest {
                rest = later;
            }
            let cell = if let Some(cell) = column.push_expected(rest, is_end) {
                cell
            } else {
                let cell = &rest[..cell_length(rest, separator)?];
                match (wanted, cell) {
                    (Wanted::Nothing, _) => {}
                    (Wanted::Numbers, [b'"', inner @ .., b'"']) => column.push(inner)?,
                    _ => column.push(cell)?,
                }
                cell
            };
            (rest, has_ended) = match &rest[cell.len()..] {
                [next, later @ ..] if *next == separator => (later, false),
                [b'\r', b'\n', later @ ..] | [b'\n', later @ ..] | later @ [] => (later, true),
                _ => return None,
            };
        }
        has_ended.then_some(())?;
        let row = &row[..row.len() - rest.len()];
        rows.lines += if has_quotes { memchr::memchr_iter(b'\n', row).count() as u32 } else { 1 };
    }
    Some(Chunk { columns, rows })
}

/// Each row's line, and the wanted columns, of what follows the first `skipped` lines.
pub fn split<'a>(
    text: &'a [u8],
    skipped: u32,
    separator: u8,
    wanted: &[Wanted],
) -> Option<(Vec<u32>, Vec<Column<'a>>)> {
    let start = memchr::memchr_iter(b'\n', text).nth(skipped.checked_sub(1)? as usize)? + 1;
    let (head, body) = text.split_at(start);
    is_plain_text(head).then_some(())?;
    let side_by_side = chunks_of_lines(body).into_par_iter();
    let chunks = side_by_side.map(|chunk| split_chunk(chunk, separator, wanted));
    // A cut inside quotes leaves them open in the chunk before it, so that is never missed.
    let chunks: Vec<Chunk> = (chunks.collect::<Option<_>>())
        .or_else(|| Some(vec![split_chunk(body, separator, wanted)?]))?;
    let mut parts: Vec<Vec<Builder>> = wanted.iter().map(|_| Vec::new()).collect();
    let mut rows = Vec::new();
    for chunk in chunks {
        parts.iter_mut().zip(chunk.columns).for_each(|(parts, part)| parts.push(part));
        rows.push(chunk.rows);
    }
    let kept = parts.into_iter().zip(wanted).filter(|(_, wanted)| **wanted != Wanted::Nothing);
    Some((line_numbers(&rows, skipped + 1), all_joined(kept.map(|(parts, _)| parts).collect())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_starts_after_the_line_ends_inside_earlier_cells() {
        let text = b"a,b\n\"x\ny\",1\n\"x\ny\",2\r\nz";
        let (lines, columns) = split(text, 1, b',', &[Wanted::Texts, Wanted::Nothing]).unwrap();
        assert_eq!(lines, [2, 4, 6]);
        assert!(matches!(&columns[..], [Column::Texts { codes, .. }] if codes == &[0, 0, 1]));
    }

    #[test]
    fn what_is_unusual_is_left_to_the_careful_reader() {
        for text in [&b"a\n\"open"[..], b"a\n\"x\"y", b"a\nx,y", b"a\nx\ry", b"a\n\xff"] {
            assert!(split(text, 1, b',', &[Wanted::Texts]).is_none());
        }
    }
}
