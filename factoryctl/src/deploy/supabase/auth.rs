//! A project's Auth settings and keys. Each is read first, and what a person has set is kept.

use factory_common::program::Fatal;
use reqwest::Method;
use serde_json::{Value, json};

use super::{Project, Supabase};

/// What a new project has.
const UNSET_SITE: &str = "http://localhost:3000";

impl Supabase {
    /// Email confirmation is always turned on, because the app trusts a user's address.
    pub async fn configure_auth(&self, project: &Project, site: &str) -> Result<(), Fatal> {
        let path = project.path("/config/auth");
        let now: Value = self.get(&path).await?;
        let (text, ours) = (|key: &str| now[key].as_str().unwrap_or_default(), format!("{site}/**"));
        let mut allowed = Vec::from_iter(text("uri_allow_list").split(',').filter(|entry| !entry.is_empty()));
        if !allowed.contains(&&*ours) {
            allowed.push(&ours);
        }
        let site = if ["", UNSET_SITE].contains(&text("site_url")) { site } else { text("site_url") };
        let wanted = json!({"site_url": site, "uri_allow_list": allowed.join(","), "mailer_autoconfirm": false});
        if wanted.as_object().into_iter().flatten().any(|(key, value)| now[key] != *value) {
            self.send::<Value>(Method::PATCH, &path, Some(&wanted)).await?;
        }
        self.sign_asymmetrically(project).await
    }

    /// An API checks tokens against published keys, and a shared secret has none.
    async fn sign_asymmetrically(&self, project: &Project) -> Result<(), Fatal> {
        let path = project.path("/config/auth/signing-keys");
        let listed: Value = self.get(&path).await?;
        let keys = listed["keys"].as_array().map_or(&[][..], Vec::as_slice);
        let with = |status: &str| keys.iter().find(|key| key["status"] == status && key["algorithm"] != "HS256");
        if with("in_use").is_some() {
            return Ok(());
        }
        if keys.is_empty() {
            self.send::<Value>(Method::POST, &format!("{path}/legacy"), None).await?;
        }
        let standby = match with("standby") {
            Some(key) => key.clone(),
            None => self.send(Method::POST, &path, Some(&json!({"algorithm": "ES256", "status": "standby"}))).await?,
        };
        let path = format!("{path}/{}", standby["id"].as_str().unwrap_or_default());
        self.send::<Value>(Method::PATCH, &path, Some(&json!({"status": "in_use"}))).await.map(drop)
    }

    /// The key that browsers are given.
    pub async fn publishable_key(&self, project: &Project) -> Result<String, Fatal> {
        let path = project.path("/api-keys?reveal=true");
        let key = match self.get::<Vec<Value>>(&path).await?.into_iter().find(|key| key["type"] == "publishable") {
            Some(key) => key,
            None => self.send(Method::POST, &path, Some(&json!({"type": "publishable", "name": "pages"}))).await?,
        };
        key["api_key"].as_str().map(str::to_owned).ok_or_else(|| Fatal::unavailable("Supabase gave no publishable key"))
    }
}
