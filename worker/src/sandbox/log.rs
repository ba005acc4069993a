//! A command's output, of which only the start and the end are kept.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use factory_common::locked;

const KEPT_AT_EACH_END: usize = 4_000;

/// Clones write to the same log.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Ends>>);

#[derive(Default)]
struct Ends {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    left_out: usize,
}

impl Log {
    pub fn push(&self, bytes: &[u8]) {
        let mut ends = locked(&self.0);
        let (first, rest) = bytes.split_at(bytes.len().min(KEPT_AT_EACH_END - ends.head.len()));
        ends.head.extend_from_slice(first);
        ends.tail.extend(rest);
        let excess = ends.tail.len().saturating_sub(KEPT_AT_EACH_END);
        ends.tail.drain(..excess);
        ends.left_out += excess;
    }

    pub fn text(&self) -> String {
        let ends = locked(&self.0);
        let mut bytes = ends.head.clone();
        if ends.left_out > 0 {
            bytes.extend(format!("\n[{} bytes left out]\n", ends.left_out).bytes());
        }
        bytes.extend(&ends.tail);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_keeps_its_first_and_last_words() {
        let log = Log::default();
        log.push(b"first");
        (0..1000).for_each(|_| log.push(&[b'.'; 1000]));
        log.push(b"last");
        let text = log.text();
        assert!(text.starts_with("first") && text.ends_with("last") && text.contains("[992009 bytes left out]"));
        assert!(text.len() < 8_100);
    }
}
