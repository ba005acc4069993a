//! What is real behind the stand-ins: a project's PostgreSQL and, if a test asks, the app's own production images.
//! They share a network that has no way out.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use factory_common::stack::Stack;
use regex::Regex;
use serde_json::{Value, json};

use super::cloud::{Request, response};
use super::fly::Machine;
use super::supabase::{POOLER, PROJECT};
use crate::bench::eventually;

/// The app's role needs its password, which the sandbox's own settings would not ask for.
const POSTGRES: &str = "cp -R /opt/postgres /tmp/data && chmod 700 /tmp/data && \
    printf 'host all postgres 127.0.0.1/32 trust\\nhost all all all scram-sha-256\\n' > /tmp/data/pg_hba.conf && \
    exec /usr/lib/postgresql/17/bin/postgres -D /tmp/data -h 0.0.0.0";
/// What the official image's entry point does at its first start, and its local stand-in does not.
const MONGO_USER: &str = "const client = await require('mongodb').MongoClient.connect('mongodb://127.0.0.1');
    const { MONGO_INITDB_ROOT_USERNAME: createUser, MONGO_INITDB_ROOT_PASSWORD: pwd } = process.env;
    await client.db('admin').command({ createUser, pwd, roles: ['root'] }).finally(() => client.close());";

#[derive(Default)]
pub struct Containers {
    pub builds_images: bool,
    network: Option<String>,
    /// By the host name that each has on the network.
    running: BTreeMap<String, String>,
    images: BTreeMap<String, String>,
}

fn docker(arguments: &[&str]) -> Result<String, String> {
    let output = Command::new("docker").args(arguments).output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

impl Containers {
    fn start(&mut self, host: &str, arguments: &[&str]) -> String {
        let name = format!("factory-deploy-test-{}", jiff::Timestamp::now().as_nanosecond());
        let network = self.network.get_or_insert_with(|| docker(&["network", "create", "--internal", &name]).unwrap());
        let id =
            docker(&[&["run", "--detach", "--network", network, "--network-alias", host], arguments].concat()).unwrap();
        if let Some(old) = self.running.insert(host.to_owned(), id.clone()) {
            docker(&["rm", "--force", "--volumes", &old]).unwrap();
        }
        id
    }

    pub fn start_postgres(&mut self) {
        let pack = Stack::built_in("next-fastapi").unwrap();
        self.start(POOLER, &["--user", "postgres", &pack.image(), "sh", "-c", POSTGRES]);
        eventually("PostgreSQL started", || {
            self.psql("postgres://postgres@127.0.0.1/postgres", "create database app").is_ok()
        });
        self.sql(&pack.files.text("skeleton/backend/local/auth.sql").unwrap()).unwrap();
    }

    fn psql(&self, url: &str, sql: &str) -> Result<String, String> {
        docker(&["exec", &self.running[POOLER], "/usr/lib/postgresql/17/bin/psql", url, "-XAtq", "--command", sql])
    }

    /// As `postgres`, which is no superuser, and in one message.
    pub fn sql(&self, sql: &str) -> Result<Value, String> {
        let url = "postgres://postgres@127.0.0.1/app";
        if !sql.starts_with("select") {
            return self.psql(url, sql).map(|_| json!([]));
        }
        let rows = self.psql(url, &format!("select coalesce(json_agg(found), '[]') from ({sql}) found"))?;
        Ok(serde_json::from_str(&rows).unwrap())
    }

    pub fn signs_in_as(&self, url: &str) -> Result<String, String> {
        self.psql(&behind_the_pooler(url), "select current_user")
    }

    pub fn build(&mut self, app: &str, context: &Path, dockerfile: &Path) -> Result<(), String> {
        if !self.builds_images {
            return Ok(());
        }
        if let Ok(bundle) = env::var("FACTORY_CA_BUNDLE").or_else(|_| env::var("SSL_CERT_FILE")) {
            fs::copy(bundle, context.join("ca-bundle.crt")).unwrap();
        }
        let (dockerfile, context) = (dockerfile.to_str().unwrap(), context.to_str().unwrap());
        // Its layers are the next run's build cache, so it stays, under a name without the deploy's random part.
        let tag = format!("factory-deploy-test:{}", Regex::new("-[0-9a-f]{8}").unwrap().replace(app, ""));
        let build =
            || docker(&["build", "--force-rm", "--network", "host", "--tag", &tag, "--file", dockerfile, context]);
        // A first build downloads hundreds of packages, and has been seen to fail at that once and not again.
        build().or_else(|_| build())?;
        self.images.insert(app.to_owned(), tag);
        Ok(())
    }

    /// `ports` are those of each app's public address, which here is its name on the network.
    pub fn release(&mut self, app: &str, image: &str, machine: &Machine, ports: &[(String, u16)]) {
        if !self.builds_images {
            return;
        }
        let routed = |value: &String| match ports.iter().find(|(_, port)| *value == format!("http://127.0.0.1:{port}"))
        {
            Some((other, _)) => format!("http://{other}.internal:3000"),
            None => behind_the_pooler(value).replace(".supabase.co", ".supabase.test"),
        };
        let env = Vec::from_iter(machine.env.iter().map(|(name, value)| format!("--env={name}={}", routed(value))));
        let env = Vec::from_iter(env.iter().map(String::as_str));
        let own = self.images.get(app).cloned();
        let command =
            Vec::from_iter(machine.config["processes"]["app"].as_str().unwrap_or_default().split_whitespace());
        let id =
            self.start(&format!("{app}.internal"), &[&env[..], &[own.as_deref().unwrap_or(image)], &command].concat());
        if own.is_none() {
            let (network, tools) = (format!("container:{id}"), Stack::built_in("elysia-mongo").unwrap().image());
            let run = ["run", "--rm", "--network", &network, "--workdir", "/opt/factory"];
            // Where the image is the official one, it has made the user itself, and this is refused.
            let _ = docker(&[&run[..], &env, &[&tools, "bun", "-e", MONGO_USER]].concat());
        }
    }

    /// `None` if the app has no container.
    pub fn forward(&self, app: &str, port: &Value, request: &Request) -> Option<String> {
        let id = self.running.get(&format!("{app}.internal"))?;
        let address =
            docker(&["inspect", "--format", "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}", id]).unwrap();
        if address.is_empty() {
            eprintln!("{:?}", Command::new("docker").args(["logs", id]).output());
            return Some(response(500, "text/plain", "It has exited"));
        }
        let (Ok(mut stream), mut answer) = (TcpStream::connect(format!("{address}:{port}")), Vec::new()) else {
            return Some(response(502, "text/plain", ""));
        };
        write!(stream, "GET {} HTTP/1.1\r\nHost: {app}.test\r\nConnection: close\r\n\r\n", request.path).unwrap();
        stream.read_to_end(&mut answer).unwrap();
        Some(String::from_utf8(answer).unwrap())
    }
}

/// The pooler ends TLS, and takes the project out of the user's name.
fn behind_the_pooler(url: &str) -> String {
    url.replace(&format!(".{PROJECT}:"), ":").replace("?sslmode=require", "")
}

impl Drop for Containers {
    fn drop(&mut self) {
        self.running.values().for_each(|id| drop(docker(&["rm", "--force", "--volumes", id])));
        self.network.iter().for_each(|id| drop(docker(&["network", "rm", id])));
    }
}
