//! Stderr, with a board that stays under whatever is printed. No mode of the terminal is changed and the
//! cursor is never hidden, so there is nothing to restore, however the process ends.

use std::io;
use std::sync::Mutex;

use console::{Term, measure_text_width};
use factory_common::{locked, program};

static BOARD: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// `FACTORY_LOG` writes to stderr by itself, and a redraw would wipe its lines.
pub fn can_redraw() -> bool {
    Term::stderr().is_term() && !console::is_dumb() && program::setting("FACTORY_LOG").is_none()
}

/// One short of the edge, where terminals differ in how they wrap.
pub fn width() -> usize {
    usize::from(Term::stderr().size().1).saturating_sub(1)
}

/// One line is the cursor's.
pub fn height() -> usize {
    usize::from(Term::stderr().size().0).saturating_sub(1)
}

/// A reader that has gone is no reason to fail.
pub fn print(text: &str) {
    let board = locked(&BOARD);
    let _ = replace(&board, [text].into_iter().chain(board.iter().map(String::as_str)));
}

/// The lines must fit the screen.
pub fn draw(lines: Vec<String>) {
    let mut board = locked(&BOARD);
    if *board != lines {
        let _ = replace(&board, lines.iter().map(String::as_str));
        *board = lines;
    }
}

/// In one write, so that it does not flicker.
fn replace<'a>(old: &[String], mut new: impl Iterator<Item = &'a str>) -> io::Result<()> {
    let term = Term::buffered_stderr();
    // A window that has been made narrower has wrapped the old lines. They are cleared one by one, because
    // tmux copies a screen that is cleared at a stroke into its history.
    term.clear_last_lines(old.iter().map(|line| measure_text_width(line).div_ceil(width() + 1).max(1)).sum())?;
    new.try_for_each(|line| term.write_line(line))?;
    term.flush()
}
