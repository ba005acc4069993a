//! A stand-in for Supabase's Management API, written from its OpenAPI document. Its SQL runs on a real PostgreSQL.

use std::io::{self, BufReader};
use std::net::TcpStream;

use serde_json::{Value, json};

use super::cloud::{Request, Shared, State, response};

pub const TOKEN: &str = "sbp_planted0123456789abcdef";
pub const PROJECT: &str = "abcdefghijklmnopqrst";
pub const POOLER: &str = "pooler.test";

#[derive(Default)]
pub struct Account {
    pub projects: Vec<Value>,
    pub auth: Value,
    pub signing_keys: Vec<Value>,
    pub api_keys: Vec<Value>,
}

pub fn serve(state: &mut State, _: &Shared, reader: &mut BufReader<&TcpStream>) -> io::Result<String> {
    let request = Request::read(reader)?;
    let answer = match request.head.lines().any(|line| line == format!("authorization: Bearer {TOKEN}")) {
        true => answer(state, &request),
        false => Err((401, format!("Unauthorized: {}", request.head))),
    };
    let (status, body) = match answer {
        Ok(body) => (if request.method == "POST" { 201 } else { 200 }, body),
        Err((status, message)) => (status, json!({"message": message})),
    };
    Ok(response(status, "application/json", &body.to_string()))
}

fn has_only(body: &Value, fields: &str) -> bool {
    body.as_object().is_some_and(|body| body.keys().eq(fields.split(' ')))
}

fn answer(state: &mut State, Request { method, path, body, .. }: &Request) -> Result<Value, (u16, String)> {
    let State { supabase: account, containers, changes, exposed, .. } = state;
    let (route, own) = (format!("{method} {path}"), format!("/v1/projects/{PROJECT}"));
    let project = account.projects.iter_mut().find(|project| project["ref"] == PROJECT);
    let (change, answer) = match (&*route.replace(&own, "."), project) {
        ("GET /v1/organizations", _) => return Ok(json!([{"id": "acme", "slug": "acme", "name": "Acme"}])),
        ("GET /v1/projects", _) => return Ok(account.projects.clone().into()),
        ("POST /v1/projects", _) if has_only(body, "name organization_slug db_pass region_selection") => {
            let (name, org, region) = (&body["name"], &body["organization_slug"], &body["region_selection"]["code"]);
            let project = json!({"ref": PROJECT, "name": name, "organization_slug": org, "region": region, "status": "COMING_UP"});
            account.projects.push(project.clone());
            account.auth =
                json!({"site_url": "http://localhost:3000", "uri_allow_list": "", "mailer_autoconfirm": true});
            containers.start_postgres();
            ("create project".to_owned(), project)
        }
        (_, None) => return Err((404, format!("Cannot {route}"))),
        ("GET .", Some(project)) => {
            project["status"] = "ACTIVE_HEALTHY".into();
            return Ok(project.clone());
        }
        (_, Some(project)) if project["status"] != "ACTIVE_HEALTHY" => {
            return Err((400, "Project is not active".into()));
        }
        ("GET ./health?services=auth&services=db", _) => {
            return Ok(["auth", "db"].map(|name| json!({"name": name, "status": "ACTIVE_HEALTHY"})).into());
        }
        ("GET ./config/database/pooler", _) => {
            let pooler =
                |kind, host| json!({"database_type": kind, "db_host": host, "db_port": 5432, "db_name": "app"});
            return Ok(json!([pooler("READ_REPLICA", "replica.test"), pooler("PRIMARY", POOLER)]));
        }
        ("GET ./config/auth", _) => return Ok(account.auth.clone()),
        ("PATCH ./config/auth", _) if has_only(body, "site_url uri_allow_list mailer_autoconfirm") => {
            account.auth = body.clone();
            ("configure auth".to_owned(), body.clone())
        }
        // A project that still signs with the shared secret, which is the longest way round.
        ("GET ./config/auth/signing-keys", _) => return Ok(json!({"keys": account.signing_keys})),
        ("POST ./config/auth/signing-keys/legacy", _) if account.signing_keys.is_empty() => {
            account.signing_keys.push(json!({"id": "0", "algorithm": "HS256", "status": "in_use"}));
            ("import legacy key".to_owned(), account.signing_keys[0].clone())
        }
        ("POST ./config/auth/signing-keys", _)
            if has_only(body, "algorithm status") && account.signing_keys.len() == 1 =>
        {
            account.signing_keys.push(json!({"id": "1", "algorithm": body["algorithm"], "status": body["status"]}));
            ("create signing key".to_owned(), account.signing_keys[1].clone())
        }
        ("PATCH ./config/auth/signing-keys/1", _) if *body == json!({"status": "in_use"}) => {
            account.signing_keys[0]["status"] = "previously_used".into();
            account.signing_keys[1]["status"] = "in_use".into();
            ("use signing key".to_owned(), account.signing_keys[1].clone())
        }
        ("GET ./api-keys?reveal=true", _) => {
            let secret = json!({"name": "default", "type": "secret", "api_key": "sb_secret_0"});
            return Ok([secret].into_iter().chain(account.api_keys.clone()).collect());
        }
        ("POST ./api-keys?reveal=true", _) if has_only(body, "type name") => {
            let key = format!("sb_{}_{}", body["type"].as_str().unwrap(), account.api_keys.len());
            account.api_keys.push(json!({"name": body["name"], "type": body["type"], "api_key": key}));
            ("create API key".to_owned(), account.api_keys.last().unwrap().clone())
        }
        ("POST ./database/query", _) if has_only(body, "query") => {
            let sql = body["query"].as_str().unwrap();
            *exposed += sql;
            let rows = containers.sql(sql).map_err(|why| (400, format!("Failed to run sql query: {why}")))?;
            if sql.starts_with("select") {
                return Ok(rows);
            }
            (if sql.starts_with("alter role") { "alter role" } else { "migrate" }.to_owned(), rows)
        }
        _ => return Err((400, format!("Cannot {route} with {body}"))),
    };
    changes.push(change);
    Ok(answer)
}
