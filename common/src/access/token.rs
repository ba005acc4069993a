//! A token: whom it is for, its secret, and the certificate that its coordinator must show.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Digest;

const MIN_SECRET_LENGTH: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Holder {
    User,
    Worker,
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::User { "user" } else { "worker" })
    }
}

/// Written `worker.SECRET.PIN`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Token {
    pub holder: Holder,
    pub secret: String,
    /// The digest of the coordinator's certificate. Without one, the system's authorities must vouch for it.
    pub pin: Option<Digest>,
}

#[derive(Debug, thiserror::Error)]
#[error("the token is damaged or cut short; copy all of it from the coordinator's credentials folder")]
pub struct BadToken;

impl FromStr for Token {
    type Err = BadToken;

    fn from_str(text: &str) -> Result<Self, BadToken> {
        let (holder, secret, pin) = match text.trim().split('.').collect::<Vec<_>>()[..] {
            [holder, secret] => (holder, secret, None),
            [holder, secret, pin] => (holder, secret, Some(pin.parse().map_err(|_| BadToken)?)),
            _ => return Err(BadToken),
        };
        let holder = [Holder::User, Holder::Worker].into_iter().find(|known| known.to_string() == holder);
        let is_sound = secret.len() >= MIN_SECRET_LENGTH && secret.bytes().all(|byte| byte.is_ascii_alphanumeric());
        holder.filter(|_| is_sound).map(|holder| Self { holder, secret: secret.to_owned(), pin }).ok_or(BadToken)
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.holder, self.secret)?;
        self.pin.iter().try_for_each(|pin| write!(f, ".{pin}"))
    }
}

impl TryFrom<String> for Token {
    type Error = BadToken;

    fn try_from(text: String) -> Result<Self, BadToken> {
        text.parse()
    }
}

impl From<Token> for String {
    fn from(token: Token) -> Self {
        token.to_string()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

        #[test]
        fn a_token_survives_pasting_and_one_with_part_of_a_pin_is_refused(secret in "[a-f0-9]{32}", cut in 1..=64usize) {
            let token = Token { holder: Holder::Worker, pin: Some(Digest::of(&secret)), secret };
            let text = token.to_string();
            let pasted = format!(" {text}\r\n");
            prop_assert!(pasted.parse::<Token>().unwrap() == token);
            prop_assert!(text[..text.len() - cut].parse::<Token>().is_err());
        }
    }
}
