//! Shows a run as it goes, on stderr: on a terminal as a board that is redrawn in place, and anywhere else
//! as plain lines.

mod board;
pub mod figures;
mod rows;
pub mod screen;
#[cfg(test)]
mod tests;

use std::time::Duration;

use console::Style;
use factory_common::program::{Fatal, printable};
use factory_common::wire::{LogEntry, LogKind, RunStatus};
use jiff::Timestamp;

use crate::cli::Shared;
use crate::client::Client;

const MAX_LINE_CHARS: usize = 240;
const REDRAW: Duration = Duration::from_millis(200);

/// Dropping it, as Ctrl-C does, takes the board off the screen.
pub struct Progress {
    is_live: bool,
    is_verbose: bool,
    next_entry: u64,
    /// Times are by the log's own clock, since a watcher that comes late gets the earlier entries all at once.
    first_at: Option<Timestamp>,
}

impl Progress {
    pub fn from_entry(next_entry: u64, shared: &Shared) -> Self {
        Self { is_live: screen::can_redraw(), is_verbose: shared.verbose, next_entry, first_at: None }
    }

    /// Until the run stops.
    pub async fn follow(&mut self, client: &mut Client, id: &str) -> Result<(), Fatal> {
        let (observer, is_live) = (client.clone(), self.is_live);
        tokio::select! {
            followed = client.logs(id, self.next_entry, true, |entry| self.print(&entry)) => followed,
            () = keep_drawing(observer.impatient(), id), if is_live => Ok(()),
        }
    }

    /// Prints the entries that [`Self::follow`] did not get to.
    pub async fn catch_up(&mut self, client: &mut Client, id: &str) -> Result<(), Fatal> {
        client.logs(id, self.next_entry, false, |entry| self.print(&entry)).await
    }

    /// Leaves the whole board on the screen, as the run ended.
    pub fn finish(&self, status: &RunStatus) {
        if self.is_live {
            screen::draw(Vec::new());
            screen::print(&(board::lines(status, screen::width(), usize::MAX, 0).join("\n") + "\n"));
        }
    }

    /// Entries about the whole run are left to the closing summary.
    fn print(&mut self, entry: &LogEntry) {
        self.next_entry += 1;
        let at: Timestamp = entry.at.parse().unwrap_or_else(|_| Timestamp::now());
        let seconds = at.duration_since(*self.first_at.get_or_insert(at)).as_secs_f64();
        let (is_shown, style) = match entry.kind() {
            LogKind::Note => (true, Style::new().yellow()),
            LogKind::Step | LogKind::Call => (self.is_verbose || !self.is_live, Style::new()),
            LogKind::Tool => (self.is_verbose, Style::new().dim()),
        };
        if is_shown && !entry.task.is_empty() {
            let text: String = printable(&entry.text).chars().take(MAX_LINE_CHARS).collect();
            let task = style.for_stderr().apply_to(printable(&entry.task));
            screen::print(&format!("{seconds:>6.1}s  {task:<24}  {text}"));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        screen::draw(Vec::new());
    }
}

/// Never returns. While the coordinator is away there is no board, and the log's reader decides what to do.
async fn keep_drawing(mut client: Client, id: &str) {
    for frame in 0.. {
        let status = client.status(id).await;
        screen::draw(
            status.map_or(Vec::new(), |status| board::lines(&status, screen::width(), screen::height(), frame)),
        );
        tokio::time::sleep(REDRAW).await;
    }
}
