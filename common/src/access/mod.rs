//! How a client finds a coordinator, makes sure of it, and proves that it may use it.

mod pinning;
mod token;

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use pinning::Pinned;
use serde::{Deserialize, Serialize};
pub use token::{Holder, Token};
use tonic::metadata::{Ascii, MetadataValue};
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Channel, ClientTlsConfig, Endpoint, Uri};

use crate::program::{self, Fatal};
use crate::wire;

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:7420";
const DEFAULT_PORT: u16 = 7420;
/// A silent peer is pinged after the first of these and dropped after the second, so within 15 s.
pub const PING_AFTER: Duration = Duration::from_secs(3);
pub const PING_LIMIT: Duration = Duration::from_secs(10);
pub const VERSION_HEADER: &str = "factory-version";
const FILE: &str = "access.json";

#[derive(Clone)]
pub struct Access {
    pub url: String,
    pub token: Token,
}

/// What a coordinator leaves in its data folder for programs of the same user.
#[derive(Clone, Serialize, Deserialize)]
pub struct Doorplate {
    pub url: String,
    pub user: Token,
    pub worker: Token,
}

pub type Connection = InterceptedService<Channel, Credentials>;

#[derive(Clone)]
pub struct Credentials([(&'static str, MetadataValue<Ascii>); 2]);

impl Interceptor for Credentials {
    fn call(&mut self, mut request: tonic::Request<()>) -> Result<tonic::Request<()>, tonic::Status> {
        for (name, value) in self.0.clone() {
            request.metadata_mut().insert(name, value);
        }
        Ok(request)
    }
}

pub fn default_data_dir() -> Result<PathBuf, Fatal> {
    Ok(program::home()?.join("coordinator"))
}

impl Doorplate {
    pub fn read(data_dir: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(data_dir.join(FILE)).ok()?).ok()
    }

    pub fn write(&self, data_dir: &Path) -> io::Result<()> {
        program::write_whole(&data_dir.join(FILE), serde_json::to_vec(self)?)
    }

    pub fn access(&self, holder: Holder) -> Access {
        Access { url: self.url.clone(), token: if holder == Holder::User { &self.user } else { &self.worker }.clone() }
    }
}

impl Access {
    /// The coordinator at `url`, or this user's own. Its stored token goes to no other address.
    pub fn find(url: Option<&str>, holder: Holder) -> Result<Self, Fatal> {
        let own = Doorplate::read(&default_data_dir()?).map(|plate| plate.access(holder));
        let is_own =
            |url: &str| own.as_ref().is_some_and(|own| own.url.ends_with(&url.replace("localhost:", "127.0.0.1:")));
        let url = match (url.map(|url| url.trim().trim_end_matches('/')), &own) {
            (Some(url), _) if !is_own(url) => complete(url)?,
            (_, Some(own)) => own.url.clone(),
            (_, None) => {
                let way_out = "run `coordinator start`, or give its URL";
                return Err(Fatal::Unavailable(format!("no coordinator has been started here; {way_out}")));
            }
        };
        let token = given_token()?.or(own.filter(|own| own.url == url).map(|own| own.token)).ok_or_else(|| {
            Fatal::Unavailable(format!("no token for {url}; set FACTORY_TOKEN to that coordinator's {holder}.token"))
        })?;
        Ok(Self { url, token })
    }

    pub async fn connect(&self) -> Result<Connection, Fatal> {
        let url = &self.url;
        let endpoint = Endpoint::from_shared(url.clone()).map_err(|_| not_a_url(url))?;
        let endpoint = match self.token.pin {
            _ if url.starts_with("http://") => Ok(endpoint),
            // The name is not checked, and an IPv6 address is not one that the library takes.
            Some(pin) => endpoint
                .tls_config_with_verifier(ClientTlsConfig::new().domain_name("factory"), Arc::new(Pinned::to(pin))),
            None => endpoint.tls_config(ClientTlsConfig::new().with_native_roots()),
        };
        let endpoint =
            endpoint.map_err(|cause| Fatal::Unavailable(format!("TLS cannot start: {}", root_cause(&cause))))?;
        let endpoint =
            endpoint.connect_timeout(PING_LIMIT).http2_keep_alive_interval(PING_AFTER).keep_alive_timeout(PING_LIMIT);
        let connected = tokio::time::timeout(PING_LIMIT, endpoint.connect()).await;
        let channel = connected.map_err(|_| "it is silent".to_owned()).and_then(|c| c.map_err(|e| root_cause(&e)));
        let channel = channel.map_err(|why| {
            Fatal::Unavailable(format!(
                "no coordinator answered at {url} ({why}); run `coordinator start`, or give its URL"
            ))
        })?;
        let value = |text: String| text.parse().map_err(Fatal::bad_input);
        let headers =
            [("authorization", value(format!("Bearer {}", self.token))?), (VERSION_HEADER, value(wire::version())?)];
        Ok(InterceptedService::new(channel, Credentials(headers)))
    }
}

fn given_token() -> Result<Option<Token>, Fatal> {
    let read =
        |path| fs::read_to_string(&path).map_err(|cause| Fatal::BadInput(format!("cannot read {path}: {cause}")));
    let text = program::setting("FACTORY_TOKEN").map(Ok).or_else(|| program::setting("FACTORY_TOKEN_FILE").map(read));
    text.transpose()?.map(|text| text.parse().map_err(Fatal::bad_input)).transpose()
}

/// Fills in the scheme and the port. A token never travels in the clear beyond loopback.
fn complete(url: &str) -> Result<String, Fatal> {
    let uri: Uri = url.parse().map_err(|_| not_a_url(url))?;
    let host = uri.host().ok_or_else(|| not_a_url(url))?;
    let is_loopback =
        host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    let port = uri.port_u16().unwrap_or(DEFAULT_PORT);
    match uri.scheme_str() {
        None | Some("http") if is_loopback => Ok(format!("http://{host}:{port}")),
        None | Some("https") => Ok(format!("https://{host}:{port}")),
        Some("http") => {
            Err(Fatal::BadInput(format!("{url} would send the token in the clear; write https://{host}:{port}")))
        }
        Some(_) => Err(not_a_url(url)),
    }
}

fn not_a_url(url: &str) -> Fatal {
    Fatal::BadInput(format!("{url} is not a coordinator's address, such as https://host:{DEFAULT_PORT}"))
}

fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

#[cfg(test)]
mod tests {
    use super::complete;

    #[test]
    fn an_address_beyond_loopback_is_always_encrypted() {
        for (given, whole) in [
            ("localhost:9", "http://localhost:9"),
            ("[::1]", "http://[::1]:7420"),
            ("https://127.0.0.1", "https://127.0.0.1:7420"),
            ("build.example", "https://build.example:7420"),
            ("127.0.0.1.example:9", "https://127.0.0.1.example:9"),
        ] {
            assert_eq!(complete(given).unwrap(), whole);
        }
        assert!(complete("http://build.example").unwrap_err().to_string().contains("in the clear"));
    }
}
