//! What goes into a model call and what comes out, whatever the provider.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// One prompt, ordered from its most stable part to its least so that providers can cache a prefix.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    pub system: String,
    /// Up to [`Request::MAX_SHARED`] blocks that other requests repeat exactly, in the same order.
    pub shared: Vec<String>,
    /// The part that changes from call to call.
    pub task: String,
    /// PNG files, shown after the task. Only for a model whose profile says that it sees.
    pub images: Vec<Vec<u8>>,
    /// The most tokens the model may write, thinking included.
    pub max_output: u32,
    /// The context Ollama allocates. Keep it constant: a new value reloads the model.
    pub window: u32,
}

impl Request {
    /// Providers allow four cache breakpoints, and the system prompt takes one.
    pub const MAX_SHARED: usize = 3;
}

/// A finished call. Truncation and refusal are replies, not errors: they are paid for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reply {
    /// The answer, without the model's thinking.
    pub text: String,
    pub stop: Stop,
    /// `None` when the server did not report it.
    pub usage: Option<Usage>,
}

/// Why the model stopped writing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    Complete,
    Truncated,
    Refused,
}

/// Token counts. No token is in two of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Prompt tokens neither read from nor written to the cache.
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// Written tokens, thinking included.
    pub output: u64,
}

impl Usage {
    /// The whole prompt, cached or not.
    pub fn prompt(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
        self.output = self.output.saturating_add(other.output);
    }
}
