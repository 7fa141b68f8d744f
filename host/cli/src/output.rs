//! Everything that commands print goes through here, so that no project's or plugin's text can steer a terminal.

use std::io::{self, Write};

use anyhow::Result;
use barbless_pipeline::printable;
use comfy_table::Table;
use serde::Serialize;

/// Prints a line, or returns the error.
macro_rules! say {
    ($($format:tt)*) => { $crate::output::line(&format!($($format)*))? };
}

pub fn line(text: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{}", printable(text))
}

/// Tells the user something beside a command's result.
pub fn remark(text: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(text));
}

/// `text` with its line breaks spelled out, so that a stranger's words cannot pose as lines of ours.
pub fn one_line(text: &str) -> String {
    printable(text).replace('\n', "\\n").replace('\t', " ")
}

pub fn json(value: &impl Serialize) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string_pretty(value)?)?)
}

pub fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Result<()> {
    let mut table = Table::new();
    table.load_style(comfy_table::presets::NOTHING).set_header(header);
    table.add_rows(rows.into_iter().map(|row| row.into_iter().map(|cell| one_line(&cell)).collect::<Vec<_>>()));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    Ok(line(&table.trim_fmt())?)
}

/// Such as "1 receipt" or "2 receipts".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A time as the clock on the wall showed it.
pub fn local_time(time: jiff::Timestamp) -> String {
    jiff::tz::TimeZone::system().to_datetime(time).strftime("%Y-%m-%d %H:%M:%S").to_string()
}
