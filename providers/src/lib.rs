//! Streamed calls to Anthropic, OpenAI and compatible servers, Groq and Ollama, and calls to a program of
//! the user's, with usage and cost.
//!
//! Nothing here retries: an [`Error`] says whether another attempt can help and whether this one may
//! have been billed, and the caller, who holds the budget, decides.

mod call;
mod catalog;
mod command;
mod complaint;
mod endpoint;
mod error;
mod model;
mod price;
mod probe;
mod providers;
mod secrets;
mod settings;
mod stream;
mod wire;

pub use call::{Reply, Request, Stop, Usage};
pub use catalog::Profile;
pub use command::Environment;
pub use endpoint::{client as http_client, root_cause};
pub use error::{Error, ErrorKind};
pub use model::{Model, Provider};
pub use price::{Price, Surcharge};
pub use providers::Providers;
pub use settings::SETTINGS;
