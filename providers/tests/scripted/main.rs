//! The public API against scripted servers on loopback, and scripts.
#![cfg(test)]

mod checks;
mod command;
mod failures;
mod prices;
mod requests;
mod server;
mod settings;
mod streams;
