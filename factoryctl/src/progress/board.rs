//! Lays out the board for a screen of a given size.

use console::{Alignment, Style, measure_text_width, pad_str, truncate_str};
use factory_common::program::printable;
use factory_common::wire::{RunStatus, RunSummary, dollars};

use super::figures::{self, HEADINGS};
use super::rows::{self, Mark, Row};

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
/// Widths are fixed, as far as they can be, so that columns do not jump as the run goes.
const FIGURE_WIDTHS: [usize; 4] = [5, 4, 7, 6];
const NAME_WIDTHS: (usize, usize) = (19, 28);
const STAGE_WIDTH: usize = 28;
/// With less than this for the name and the stage, figures go: the time, the tier, the round and the tests.
const MIN_TEXT_WIDTH: usize = 26;
const DROP_ORDER: [usize; 4] = [3, 1, 0, 2];

/// At most `height` lines, none wider than `width`. `frame` turns the spinner.
pub fn lines(status: &RunStatus, width: usize, height: usize, frame: usize) -> Vec<String> {
    let rows = rows::of(&status.tasks, status.run.as_ref().map(RunSummary::state).unwrap_or_default());
    let (columns, dim) = (Columns::fitting(&rows, width), Style::new().dim().for_stderr());
    // A blank line, the headings and the totals.
    let (shown, left_out) = most_pressing(rows, height.saturating_sub(3));

    let mut lines =
        vec![String::new(), dim.apply_to(columns.line(" ", "", "STAGE", &HEADINGS.map(str::to_owned))).to_string()];
    for Row { name, mark, stage, task } in shown {
        let (sign, style) = match mark {
            Mark::Failed => ("✗", Style::new().red()),
            Mark::Working => (SPINNER[frame % SPINNER.len()], Style::new().cyan()),
            Mark::Waiting => ("·", Style::new().dim()),
            Mark::Done => ("✓", Style::new().green()),
        };
        let paint = |text: &str| style.clone().for_stderr().apply_to(printable(text)).to_string();
        let figures = if mark == Mark::Waiting { Default::default() } else { figures::of(task) };
        lines.push(columns.line(&paint(sign), &printable(name), &paint(&stage), &figures));
    }
    lines.extend((!left_out.is_empty()).then(|| dim.apply_to(tally(&left_out)).to_string()));
    lines.push(totals(status, width));
    lines.drain(..lines.len().saturating_sub(height));
    lines.iter().map(|line| truncate_str(line, width, "…").into_owned()).collect()
}

/// The rows that get room, in their own order, and the marks of the rest, which share one line.
fn most_pressing(rows: Vec<Row<'_>>, room: usize) -> (Vec<Row<'_>>, Vec<Mark>) {
    let count = if rows.len() <= room { rows.len() } else { room.saturating_sub(1) };
    let mut ranked: Vec<_> = rows.into_iter().enumerate().collect();
    ranked.sort_by_key(|(_, row)| row.mark);
    let left_out = ranked.split_off(count).into_iter().map(|(_, row)| row.mark).collect();
    ranked.sort_by_key(|(place, _)| *place);
    (ranked.into_iter().map(|(_, row)| row).collect(), left_out)
}

/// `marks` are sorted.
fn tally(marks: &[Mark]) -> String {
    let count = |same: &[Mark]| match same[0] {
        Mark::Failed => format!("{} failed", same.len()),
        Mark::Working => format!("{} working", same.len()),
        Mark::Waiting => format!("{} waiting", same.len()),
        Mark::Done => format!("{} done", same.len()),
    };
    format!("  and {}", marks.chunk_by(Mark::eq).map(count).collect::<Vec<_>>().join(", "))
}

/// As many parts as fit, the most wanted first.
fn totals(status: &RunStatus, width: usize) -> String {
    let run = status.run.clone().unwrap_or_default();
    let spend = run.spend.unwrap_or_default();
    let parts = [
        Some(figures::duration(status.millis)),
        Some(if run.replay { "replay".to_owned() } else { dollars(spend.cost_microusd) }),
        status.millis_left.map(|millis| format!("about {} left", figures::roughly(millis))),
        Some(format!("{} calls", spend.calls)),
        Some(format!("{}k tokens", (spend.prompt_tokens + spend.output_tokens).div_ceil(1000))),
    ];
    let mut parts: Vec<String> = parts.into_iter().flatten().collect();
    while measure_text_width(&parts.join(" · ")) + 2 > width && parts.pop().is_some() {}
    Style::new().bold().for_stderr().apply_to(format!("  {}", parts.join(" · "))).to_string()
}

struct Columns {
    name: usize,
    stage: usize,
    /// Which of [`HEADINGS`] there is room for.
    figures: Vec<usize>,
}

impl Columns {
    fn fitting(rows: &[Row<'_>], width: usize) -> Self {
        let mut figures = Vec::from_iter(0..HEADINGS.len());
        let for_text =
            |figures: &[usize]| width.saturating_sub(4 + figures.iter().map(|n| FIGURE_WIDTHS[*n] + 1).sum::<usize>());
        for dropped in DROP_ORDER {
            if for_text(&figures) < MIN_TEXT_WIDTH {
                figures.retain(|n| *n != dropped);
            }
        }
        let longest = rows.iter().map(|row| measure_text_width(row.name)).max().unwrap_or(0);
        let name = longest.clamp(NAME_WIDTHS.0, NAME_WIDTHS.1).min(for_text(&figures) * 2 / 5);
        Self { name, stage: STAGE_WIDTH.min(for_text(&figures) - name), figures }
    }

    fn line(&self, sign: &str, name: &str, stage: &str, figures: &[String; 4]) -> String {
        let fit = |text, width| pad_str(text, width, Alignment::Left, Some("…"));
        let figures: String = self.figures.iter().map(|&n| format!(" {:>1$}", figures[n], FIGURE_WIDTHS[n])).collect();
        format!("{sign} {}  {}{figures}", fit(name, self.name), fit(stage, self.stage)).trim_end().to_owned()
    }
}
