//! The settings this crate reads, and the spellings it accepts for them.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::num::NonZeroU32;

use reqwest::Url;

use crate::{Error, Provider};

/// Every name that [`Providers::new`](crate::Providers::new) looks up.
pub const SETTINGS: &[&str] = &[
    "LLM_PROVIDER",
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_BASE_URL",
    "OPENAI_API_KEY",
    "OPENAI_BASE_URL",
    "GROQ_API_KEY",
    "GROQ_BASE_URL",
    "OLLAMA_HOST",
    "OLLAMA_API_KEY",
    "OLLAMA_CONTEXT_LENGTH",
    "LLM_TIMEOUT_MS",
    "LLM_MAX_PROGRAMS",
    "FACTORY_MODELS",
];

const OLLAMA_PORT: u16 = 11434;
pub(crate) const OLLAMA_CLOUD: &str = "ollama.com";

impl Provider {
    pub(crate) fn key_setting(self) -> &'static str {
        match self {
            Self::Anthropic => "ANTHROPIC_API_KEY",
            Self::OpenAi => "OPENAI_API_KEY",
            Self::Groq => "GROQ_API_KEY",
            Self::Ollama => "OLLAMA_API_KEY",
            Self::Command => unreachable!("a program has no key"),
        }
    }

    pub(crate) fn url_setting(self) -> &'static str {
        match self {
            Self::Anthropic => "ANTHROPIC_BASE_URL",
            Self::OpenAi => "OPENAI_BASE_URL",
            Self::Groq => "GROQ_BASE_URL",
            Self::Ollama => "OLLAMA_HOST",
            Self::Command => unreachable!("a program has no address"),
        }
    }
}

pub(crate) struct Settings<'a>(pub &'a dyn Fn(&str) -> Option<String>);

impl Settings<'_> {
    pub fn text(&self, name: &str) -> Option<String> {
        (self.0)(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    pub fn count(&self, name: &str) -> Result<Option<u32>, Error> {
        let parsed = self.text(name).map(|text| text.parse::<NonZeroU32>().map(u32::from)).transpose();
        parsed.map_err(|_| Error::usage(format!("{name} must be a whole number above zero; correct or unset it")))
    }

    pub fn configures(&self, provider: Provider) -> bool {
        self.text(provider.key_setting()).is_some() || self.text(provider.url_setting()).is_some()
    }

    /// The URL under which the provider's routes lie.
    pub fn base_url(&self, provider: Provider) -> Result<Url, Error> {
        let name = provider.url_setting();
        let default = match provider {
            Provider::Anthropic => "https://api.anthropic.com",
            Provider::OpenAi => "https://api.openai.com/v1",
            Provider::Groq => "https://api.groq.com",
            Provider::Ollama if self.text(provider.key_setting()).is_some() => OLLAMA_CLOUD,
            _ => "127.0.0.1",
        };
        let text = self.text(name).unwrap_or_else(|| default.to_owned());
        let url = if provider == Provider::Ollama { ollama_url(&text) } else { Url::parse(&text).ok() };
        // The value is not echoed: it may hold a password.
        let mut url = url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
            Error::usage(format!("{name} is not a web address; write it as http://HOST:PORT or https://HOST/PATH"))
        })?;

        // Each vendor's own client expects its own part of the path; people also write all of it.
        let path = url.path().trim_end_matches('/');
        let rest = match provider {
            Provider::Anthropic if !path.ends_with("/v1") => "/v1",
            Provider::Groq if !path.ends_with("/v1") => "/openai/v1",
            Provider::Ollama if !path.ends_with("/api") => "/api",
            _ => "",
        };
        url.set_path(&format!("{path}{rest}"));
        Ok(url)
    }
}

/// Reads OLLAMA_HOST as Ollama does. It doubles as the server's bind address, hence `0.0.0.0` and `:11434`.
fn ollama_url(text: &str) -> Option<Url> {
    let spelled_out = if text.contains("://") {
        text.to_owned()
    } else if text == OLLAMA_CLOUD {
        format!("https://{text}")
    } else if text.parse::<Ipv6Addr>().is_ok() {
        format!("http://[{text}]:{OLLAMA_PORT}")
    } else {
        let (host, path) = text.split_once('/').unwrap_or((text, ""));
        match host.rsplit_once(':') {
            Some(("", port)) => format!("http://127.0.0.1:{port}/{path}"),
            Some((_, port)) if !port.contains([']', '@']) => format!("http://{text}"),
            _ => format!("http://{host}:{OLLAMA_PORT}/{path}"),
        }
    };
    let mut url = Url::parse(&spelled_out).ok()?;
    if let Some(any) = address(&url).filter(IpAddr::is_unspecified) {
        url.set_ip_host(if any.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() }).ok()?;
    }
    Some(url)
}

fn address(url: &Url) -> Option<IpAddr> {
    url.host_str()?.trim_matches(['[', ']']).parse().ok()
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    url.host_str() == Some("localhost") || address(url).is_some_and(|ip| ip.is_loopback() || ip.is_unspecified())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn base(provider: Provider, name: &str, value: &str) -> String {
        Settings(&|asked| (asked == name).then(|| value.to_owned())).base_url(provider).unwrap().into()
    }

    #[test]
    fn ollama_host_is_read_in_every_form_people_use() {
        for (host, url) in [
            ("", "http://127.0.0.1:11434/api"),
            ("0.0.0.0", "http://127.0.0.1:11434/api"),
            ("http://0.0.0.0:9000/", "http://127.0.0.1:9000/api"),
            (":9000", "http://127.0.0.1:9000/api"),
            ("::", "http://[::1]:11434/api"),
            ("[::1]", "http://[::1]:11434/api"),
            ("[::1]:9000", "http://[::1]:9000/api"),
            ("gpu.test", "http://gpu.test:11434/api"),
            ("gpu.test:80/ollama", "http://gpu.test/ollama/api"),
            ("me:pw@gpu.test", "http://me:pw@gpu.test:11434/api"),
            ("https://gpu.test/api/", "https://gpu.test/api"),
            ("ollama.com", "https://ollama.com/api"),
        ] {
            assert_eq!(base(Provider::Ollama, "OLLAMA_HOST", host), url, "{host}");
        }
    }

    #[test]
    fn an_ollama_key_without_a_host_means_the_cloud() {
        assert_eq!(base(Provider::Ollama, "OLLAMA_API_KEY", "key"), "https://ollama.com/api");
    }

    #[test]
    fn a_base_url_may_include_the_version_or_leave_it_out() {
        for url in ["http://proxy.test", "http://proxy.test/v1/"] {
            assert_eq!(base(Provider::Anthropic, "ANTHROPIC_BASE_URL", url), "http://proxy.test/v1");
        }
        for url in ["http://proxy.test/", "http://proxy.test/openai/v1"] {
            assert_eq!(base(Provider::Groq, "GROQ_BASE_URL", url), "http://proxy.test/openai/v1");
        }
    }
}
