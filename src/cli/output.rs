//! Standard output, and the tables and counts that commands print.

use std::{
    fmt::Display,
    io::{self, Write},
};

/// Prints a line.
pub fn print(text: impl Display) -> anyhow::Result<()> {
    is_still_read(writeln!(io::stdout().lock(), "{text}")).map(drop)
}

/// False after a write to a closed pipe, as in `strait ops | head`, which is not an error.
pub fn is_still_read(written: io::Result<()>) -> anyhow::Result<bool> {
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        written => Ok(written.map(|()| true)?),
    }
}

/// Rows with their columns aligned.
pub fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(64);
    let widths: [usize; N] = std::array::from_fn(width);
    let line =
        |row: &[String; N]| row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect::<String>();
    rows.iter().map(|row| line(row).trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
