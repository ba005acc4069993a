//! A cluster's secrets, as a folder of four files: a token for users, one for workers, and a certificate
//! that both pin. The folder can be made ahead of time and handed to a secret store.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use factory_common::Digest;
use factory_common::access::{Holder, Token};
use factory_common::program::write_whole;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tonic::transport::Identity;

const CERTIFICATE: &str = "tls.crt";
const KEY: &str = "tls.key";

/// PEM files.
#[derive(Clone)]
pub struct TlsFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

pub struct Credentials {
    pub user: Token,
    pub worker: Token,
    pub tls: TlsFiles,
}

fn read(path: &Path) -> anyhow::Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

impl TlsFiles {
    pub fn identity(&self) -> anyhow::Result<Identity> {
        Ok(Identity::from_pem(read(&self.certificate)?, read(&self.key)?))
    }

    pub fn pin(&self) -> anyhow::Result<Digest> {
        let first = CertificateDer::from_pem_slice(read(&self.certificate)?.as_bytes());
        first.map(Digest::of).with_context(|| format!("{} is not a PEM certificate", self.certificate.display()))
    }
}

impl Credentials {
    /// Makes whichever files are missing, so deleting a token's file replaces that token. A certificate from an
    /// authority is renewed, which would break a pin, so with `has_own_tls` tokens have none.
    pub fn in_folder(folder: &Path, has_own_tls: bool) -> anyhow::Result<Self> {
        let write = |path: &Path, text: String| {
            let created = DirBuilder::new().recursive(true).mode(0o700).create(folder);
            created.and_then(|()| write_whole(path, text)).with_context(|| format!("cannot write {}", path.display()))
        };
        let tls = TlsFiles { certificate: folder.join(CERTIFICATE), key: folder.join(KEY) };
        if !has_own_tls && !tls.certificate.exists() {
            let made = rcgen::generate_simple_self_signed(["factory".to_owned()])?;
            write(&tls.key, made.signing_key.serialize_pem())?;
            write(&tls.certificate, made.cert.pem())?;
        }
        let pin = (!has_own_tls).then(|| tls.pin()).transpose()?;
        let token = |holder: Holder| {
            let path = folder.join(format!("{holder}.token"));
            if !path.exists() {
                write(&path, Token { holder, secret: uuid::Uuid::new_v4().simple().to_string(), pin }.to_string())?;
            }
            let token: Token = read(&path)?.parse().with_context(|| path.display().to_string())?;
            let fits = token.holder == holder && token.pin == pin;
            ensure!(
                fits,
                "{} is not a {holder}'s token for this certificate; delete it to get a new one",
                path.display()
            );
            Ok(token)
        };
        Ok(Self { user: token(Holder::User)?, worker: token(Holder::Worker)?, tls })
    }
}
