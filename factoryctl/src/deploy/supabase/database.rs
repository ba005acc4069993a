//! A project's migrations and the app's role. The history is the table that `supabase db push` keeps, so either will do.

use std::collections::BTreeSet;
use std::num::NonZeroU32;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use factory_common::Tree;
use factory_common::program::Fatal;
use reqwest::Method;
use ring::{digest, hmac, pbkdf2};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Project, Supabase};

const FOLDER: &str = "supabase/migrations";
const HISTORY: &str = "supabase_migrations.schema_migrations";
/// PostgreSQL's own default.
const SCRAM_ROUNDS: NonZeroU32 = NonZeroU32::new(4096).expect("it is not zero");

#[derive(Clone)]
pub struct Migration {
    pub version: String,
    name: String,
    sql: String,
}

#[derive(Deserialize)]
struct Pooler {
    database_type: String,
    db_host: String,
    db_port: u16,
    db_name: String,
}

impl Migration {
    /// In the order of their names.
    pub fn all_in(source: &Tree) -> Result<Vec<Self>, Fatal> {
        let (mut all, files) = (Vec::<Self>::new(), source.below(FOLDER));
        for (file, sql) in files.texts().filter(|(file, _)| file.ends_with(".sql") && !file.contains('/')) {
            let (version, name) = file.trim_end_matches(".sql").split_once('_').unwrap_or_default();
            let is_number = !version.is_empty() && version.bytes().all(|byte| byte.is_ascii_digit());
            if !is_number || all.iter().any(|other| other.version == version) {
                return Err(Fatal::BadInput(format!(
                    "{FOLDER}/{file} must be named NUMBER_name.sql, with a number of its own"
                )));
            }
            all.push(Self { version: version.to_owned(), name: name.to_owned(), sql: sql.into_owned() });
        }
        Ok(all)
    }

    pub fn file(&self) -> String {
        format!("{}_{}.sql", self.version, self.name)
    }
}

impl Supabase {
    pub async fn applied(&self, project: &Project) -> Result<BTreeSet<String>, Fatal> {
        if self
            .query(project, &format!("select 1 as found where to_regclass('{HISTORY}') is not null"))
            .await?
            .is_empty()
        {
            return Ok(BTreeSet::new());
        }
        let rows = self.query(project, &format!("select version from {HISTORY}")).await?;
        Ok(rows.iter().filter_map(|row| row["version"].as_str()).map(str::to_owned).collect())
    }

    /// All or none, as in the upgrade trial. The history's key stops a second deploy before it repeats any.
    pub async fn migrate(&self, project: &Project, files: &[Migration]) -> Result<(), Fatal> {
        let entry = |Migration { version, name, sql }: &Migration| {
            let [version, name, quoted] = [version, name, sql].map(|text| literal(text));
            // A file may end in a comment, or with no semicolon.
            format!(
                "insert into {HISTORY} (version, name, statements) values ({version}, {name}, array[{quoted}]);\n{sql}\n;\n"
            )
        };
        let script = format!(
            "begin;\ncreate schema if not exists supabase_migrations;\n\
             create table if not exists {HISTORY} (version text not null primary key, statements text[], name text);\n\
             {}commit;",
            files.iter().map(entry).collect::<String>()
        );
        self.query(project, &script).await.map(drop)
    }

    /// Gives the role a password, and returns its URL through the pooler, which unlike the database has IPv4.
    pub async fn open_role(&self, project: &Project, role: &str, password: &str) -> Result<String, Fatal> {
        let poolers: Vec<Pooler> = self.get(&project.path("/config/database/pooler")).await?;
        let primary = poolers.into_iter().find(|pooler| pooler.database_type == "PRIMARY");
        let Pooler { db_host, db_port, db_name, .. } = primary
            .ok_or_else(|| Fatal::unavailable("the Supabase project has no connection pooler yet; try again"))?;
        let (name, verifier) = (role.replace('"', "\"\""), scram_verifier(password));
        self.query(project, &format!("alter role \"{name}\" password '{verifier}'")).await?;
        Ok(format!("postgresql://{role}.{}:{password}@{db_host}:{db_port}/{db_name}?sslmode=require", project.id))
    }

    async fn query(&self, project: &Project, sql: &str) -> Result<Vec<Value>, Fatal> {
        self.send(Method::POST, &project.path("/database/query"), Some(&json!({"query": sql}))).await
    }
}

fn literal(text: &str) -> String {
    format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}

/// What PostgreSQL stores for a password (RFC 5802). The password itself would appear in the project's logs.
fn scram_verifier(password: &str) -> String {
    let (salt, mut salted) = (uuid::Uuid::new_v4().into_bytes(), [0; 32]);
    pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, SCRAM_ROUNDS, &salt, password.as_bytes(), &mut salted);
    let key = |name: &str| hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &salted), name.as_bytes());
    let (stored, server) = (digest::digest(&digest::SHA256, key("Client Key").as_ref()), key("Server Key"));
    let [salt, stored, server] =
        [&salt[..], stored.as_ref(), server.as_ref()].map(|bytes| BASE64_STANDARD.encode(bytes));
    format!("SCRAM-SHA-256${SCRAM_ROUNDS}:{salt}${stored}:{server}")
}
