//! Runs the parsers where a panic or a hang in one becomes a refusal.

use std::sync::{Once, mpsc};
use std::time::Duration;
use std::{panic, thread};

use crate::Refusal;

const THREAD: &str = "documents";
/// The parsers recurse. Only the part that is used takes memory.
const STACK_BYTES: usize = 256 << 20;

/// Work that overruns cannot be stopped. It ends with the program, which a refusal ends.
pub fn within<T: Send + 'static>(
    limit: Duration,
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    static QUIET: Once = Once::new();
    QUIET.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if thread::current().name() != Some(THREAD) {
                usual(panic);
            }
        }));
    });
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().name(THREAD.to_owned()).stack_size(STACK_BYTES).spawn(move || drop(sender.send(work())))?;
    receiver.recv_timeout(limit).map_err(|cause| match cause {
        mpsc::RecvTimeoutError::Timeout => Refusal::TooSlow(limit),
        mpsc::RecvTimeoutError::Disconnected => Refusal::damaged("its parser crashed"),
    })?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_and_a_hang_are_refusals() {
        let crashed = within::<()>(Duration::from_secs(60), || panic!("a bad font"));
        assert!(matches!(crashed, Err(Refusal::Damaged(_))));

        let (_held, never) = mpsc::channel::<()>();
        let hung = within(Duration::from_millis(10), move || never.recv().map_err(Refusal::damaged));
        assert!(matches!(hung, Err(Refusal::TooSlow(_))));
    }
}
