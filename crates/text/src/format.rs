//! Formatting of numbers and tables for reports.

/// Formats `count` as `950`, `48.2k` or `1.3M`.
pub fn format_count(count: i64) -> String {
    match count.unsigned_abs() {
        0..1_000 => count.to_string(),
        1_000..999_950 => format!("{:.1}k", count as f64 / 1e3),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

/// Formats `amount` with two decimals, or with four if it is nonzero and below $0.10.
pub fn format_usd(amount: f64) -> String {
    let sign = if amount < 0.0 { "-" } else { "" };
    let decimals = if amount == 0.0 || amount.abs() >= 0.1 { 2 } else { 4 };
    format!("{sign}${:.decimals$}", amount.abs())
}

/// Returns a bar of `width` characters, filled to `fraction`.
pub fn format_bar(fraction: f64, width: usize) -> String {
    let filled = (fraction.clamp(0.0, 1.0) * width as f64).round() as usize;
    "█".repeat(filled) + &"░".repeat(width - filled)
}

/// Returns `count` and `noun`, as in `1 call` or `2 calls`.
pub fn pluralize(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Aligns `rows` in columns: the first column to the left and the others to the right.
pub fn format_table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max();
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let format_row = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).enumerate();
        let padded = cells.map(
            |(index, (cell, width))| if index == 0 { format!("{cell:<width$}") } else { format!("  {cell:>width$}") },
        );
        padded.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(format_row).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_switch_units_before_rounding_to_1000() {
        assert_eq!(
            [999, 1_000, 999_949, 999_950, -48_200].map(format_count),
            ["999", "1.0k", "999.9k", "1.0M", "-48.2k"]
        );
        assert_eq!([0.0, 0.0042, 1.5, -2.0].map(format_usd), ["$0.00", "$0.0042", "$1.50", "-$2.00"]);
        assert_eq!([format_bar(0.5, 4), format_bar(7.0, 2)], ["██░░", "██"]);
    }
}
