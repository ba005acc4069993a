//! Reads an app from a person's folder.

use factory_common::program::Fatal;
use factory_common::records::Ledger;
use factory_common::stack::Stack;

/// A pack's Dockerfile runs with a network, so one is never taken from the app's own folder.
pub fn pack_of(ledger: &Ledger, named: Option<String>) -> Result<Stack, Fatal> {
    match named {
        Some(named) => Stack::find(&named).map_err(Fatal::bad_input),
        None => Stack::built_in(&ledger.stack).map_err(|_| {
            Fatal::BadInput(format!("this app was built with the pack {}; give its folder with --stack", ledger.stack))
        }),
    }
}
