//! Lets a call through only with the right kind of token, from a program of this version.

use factory_common::access::{Holder, Token, VERSION_HEADER};
use factory_common::program::printable;
use factory_common::wire;
use subtle::ConstantTimeEq;
use tonic::service::Interceptor;
use tonic::{Request, Status};

#[derive(Clone)]
pub struct Guard {
    tokens: [Token; 2],
    admits: &'static [Holder],
    version: String,
}

impl Guard {
    pub fn new(tokens: [Token; 2], admits: &'static [Holder]) -> Self {
        Self { tokens, admits, version: wire::version() }
    }

    pub fn admit(&self, authorization: Option<&str>) -> Result<(), Status> {
        let offered = authorization.and_then(|value| value.strip_prefix("Bearer ")?.parse::<Token>().ok());
        let is_offered =
            |own: &&Token| offered.iter().any(|token| token.secret.as_bytes().ct_eq(own.secret.as_bytes()).into());
        let Some(&Token { holder, .. }) = self.tokens.iter().find(is_offered) else {
            return Err(Status::unauthenticated("the coordinator refused the token; check FACTORY_TOKEN"));
        };
        if !self.admits.contains(&holder) {
            return Err(Status::permission_denied(format!(
                "this needs the {} token, and got the {holder}'s",
                self.admits[0]
            )));
        }
        Ok(())
    }
}

impl Interceptor for Guard {
    fn call(&mut self, request: Request<()>) -> Result<Request<()>, Status> {
        let header = |name| request.metadata().get(name).and_then(|value| value.to_str().ok());
        self.admit(header("authorization"))?;
        // A generic gRPC client has no version to send.
        match header(VERSION_HEADER).filter(|theirs| *theirs != self.version) {
            None => Ok(request),
            Some(theirs) => Err(Status::failed_precondition(format!(
                "this program is version {} and the coordinator {}; install the same version on both",
                printable(theirs),
                self.version
            ))),
        }
    }
}
