//! A third party's service. The app gets a real adapter for it, and the sandbox a fake.

use heck::ToShoutySnakeCase;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Setting, Shape, endpoint, is_default};

/// Where a pack's tests serve the fakes, each under its service's name.
const FAKES: &str = "http://127.0.0.1:4100";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Service {
    pub name: String,
    pub purpose: String,
    /// What a person must do at the vendor's before the app can use the real thing.
    pub go_live: Vec<String>,
    pub protocol: Protocol,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum Protocol {
    /// The app verifies ID tokens that the service signed.
    Oidc,
    /// The app calls the service.
    Http {
        #[serde(default)]
        key: Option<Key>,
        calls: IndexMap<String, Call>,
    },
    /// The service calls one of the app's operations.
    Webhook {
        operation: String,
        signature: Signature,
        #[serde(default, skip_serializing_if = "is_default")]
        header: Option<String>,
    },
}

/// Where the API key goes: in a header, after any scheme, or in the query.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Key {
    pub header: Option<String>,
    pub scheme: Option<String>,
    pub query: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    pub method: String,
    pub path: String,
    pub summary: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub query: Option<Shape>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub body: Option<Shape>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub response: Option<Shape>,
    /// What the fake answers unless a test says otherwise.
    #[serde(default, skip_serializing_if = "is_default")]
    pub example: Value,
}

impl Call {
    pub fn parameters(&self) -> impl Iterator<Item = &str> {
        endpoint::parameters(&self.path)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Signature {
    Hex,
    Stripe,
    Standard,
}

impl Service {
    pub fn prefix(&self) -> String {
        self.name.to_shouty_snake_case()
    }

    pub fn receives(&self, id: &str) -> bool {
        matches!(&self.protocol, Protocol::Webhook { operation, .. } if operation == id)
    }

    /// None has a default, so an app can never go live on a fake's address or secret.
    pub fn settings(&self) -> Vec<Setting> {
        let setting = |suffix: &str, what: &str, secret, test_value: &str| Setting {
            name: format!("{}_{suffix}", self.prefix()),
            purpose: format!("The {what} of the service {}", self.name),
            shape: Shape::non_empty_text(),
            default: None,
            secret,
            test_value: Some(test_value.to_owned()),
        };
        let fake = format!("{FAKES}/{}", self.name);
        match &self.protocol {
            Protocol::Oidc => {
                vec![
                    setting("ISSUER", "issuer URL", false, &fake),
                    setting("CLIENT_ID", "client id", false, "test-client"),
                ]
            }
            Protocol::Http { key, .. } => {
                let key = key.as_ref().map(|_| setting("KEY", "API key", true, "key-for-tests-only"));
                [setting("URL", "base URL", false, &fake)].into_iter().chain(key).collect()
            }
            Protocol::Webhook { .. } => {
                vec![setting("SECRET", "signing secret", true, "whsec_Zm9yLXRlc3RzLW9ubHktbmV2ZXItbGl2ZSEh")]
            }
        }
    }
}
