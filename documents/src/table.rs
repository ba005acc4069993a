//! Writes rows as a Markdown table, and reads them from CSV.

use crate::{MAX_TEXT_BYTES, Refusal};

/// The first row is the header. Columns are not padded, so that an edit to one cell changes one line.
pub fn markdown(rows: &[Vec<String>]) -> String {
    let used = |row: &[String]| row.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1);
    let (width, mut table) = (rows.iter().map(|row| used(row)).max().unwrap_or(0), String::new());
    for row in rows.iter().filter(|row| used(row) > 0) {
        let is_header = table.is_empty();
        for column in 0..if is_header { width } else { used(row) } {
            let lines = row.get(column).into_iter().flat_map(|cell| cell.lines()).map(str::trim);
            let cell = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("<br>");
            table += &format!("| {} ", cell.replace("\\|", "|").replace('|', "\\|"));
        }
        table += "|\n";
        if is_header {
            table += &format!("{}|\n", "|---".repeat(width));
        }
    }
    table
}

pub fn from_csv(text: &str) -> Result<String, Refusal> {
    if text.len() > MAX_TEXT_BYTES {
        return Err(Refusal::TooMuchText);
    }
    // Excel's line that names the delimiter.
    let text = text.strip_prefix("sep=").and_then(|rest| rest.split_once('\n')).map_or(text, |(_, rest)| rest);
    let records = |delimiter| {
        let mut reader = csv::ReaderBuilder::new();
        reader.delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes()).into_records()
    };
    // The true delimiter splits the most rows, and splits them alike.
    let evenness = |delimiter: &u8| {
        let widths: Vec<usize> = records(*delimiter).take(50).flatten().map(|record| record.len()).collect();
        let alike = |width: &usize| (widths.iter().filter(|other| *other == width).count(), *width);
        widths.iter().filter(|width| **width > 1).map(alike).max()
    };
    let delimiter = [b'\t', b';', b','].into_iter().max_by_key(evenness).unwrap_or(b',');
    let rows = records(delimiter).map(|record| Ok(record?.iter().map(str::to_owned).collect()));
    Ok(markdown(&rows.collect::<csv::Result<Vec<_>>>().map_err(Refusal::damaged)?))
}
