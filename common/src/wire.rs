//! The messages and services of `proto/factory.proto`.

#![allow(clippy::large_enum_variant, reason = "generated code")]

tonic::include_proto!("factory.v1");

pub const MESSAGE_LIMIT: usize = 64 << 20;
/// The most that a PRD or a taste file may hold.
pub const MAX_TEXT_BYTES: usize = 2 << 20;

/// Two builds with one number may still differ in their protocol.
pub fn version() -> String {
    format!("{}+{}", env!("CARGO_PKG_VERSION"), crate::Digest::of(include_str!("../../proto/factory.proto")).short())
}

/// Protobuf enums are integers in Rust; JSON shows their names.
macro_rules! serde_by_name {
    ($module:ident, $enum:ident) => {
        pub(crate) mod $module {
            use serde::{Deserialize, Deserializer, Serializer, de, ser};

            pub fn serialize<S: Serializer>(number: &i32, serializer: S) -> Result<S::Ok, S::Error> {
                let value = super::$enum::try_from(*number).map_err(ser::Error::custom)?;
                serializer.serialize_str(&value.as_str_name().to_lowercase())
            }

            pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i32, D::Error> {
                let name = String::deserialize(deserializer)?;
                let value = super::$enum::from_str_name(&name.to_uppercase());
                value.map(i32::from).ok_or_else(|| de::Error::custom(format!("unknown value {name}")))
            }
        }
    };
}

serde_by_name!(log_kind_name, LogKind);
serde_by_name!(run_state_name, RunState);
serde_by_name!(test_status_name, TestStatus);

impl RunState {
    pub fn label(self) -> String {
        self.as_str_name().to_lowercase().replace('_', " ")
    }
}

impl TestResult {
    pub fn id(&self) -> TestId {
        TestId { file: self.file.clone(), name: self.name.clone() }
    }

    pub fn cited_requirements(&self) -> impl Iterator<Item = &str> {
        citations(&self.name)
    }
}

impl TestId {
    pub fn citations(&self) -> impl Iterator<Item = &str> {
        citations(&self.name)
    }
}

/// The ids of requirements or findings in a test's name, such as `[R3 R4] creates a loan`.
fn citations(name: &str) -> impl Iterator<Item = &str> {
    let tags = name.strip_prefix('[').and_then(|rest| rest.split_once(']')).map_or("", |(tags, _)| tags);
    tags.split([' ', ',']).filter(|tag| !tag.is_empty())
}

impl ToolResult {
    pub fn is_green(&self) -> bool {
        self.exit_code == Some(0)
    }
}

impl Failure {
    pub fn new(rule: &str, subject: impl ToString, detail: impl ToString) -> Self {
        Self { rule: rule.to_owned(), subject: subject.to_string(), detail: detail.to_string() }
    }

    /// One line about a list of failures: the first, and how many more there are.
    pub fn headline(failures: &[Self]) -> String {
        let Some((first, rest)) = failures.split_first() else { return String::new() };
        let detail: String = first.detail.trim().lines().next().unwrap_or_default().chars().take(200).collect();
        let more = if rest.is_empty() { String::new() } else { format!(" (and {} more)", rest.len()) };
        format!("{}: {}: {detail}{more}", first.rule, first.subject)
    }
}

impl std::fmt::Display for Spend {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { calls, prompt_tokens, cached_tokens, output_tokens, cost_microusd } = self;
        write!(f, "{calls} model calls, {prompt_tokens} prompt tokens ({cached_tokens} cached), ")?;
        write!(f, "{output_tokens} output tokens, {}", dollars(*cost_microusd))
    }
}

pub fn dollars(microusd: u64) -> String {
    format!("${:.2}", microusd as f64 / 1e6)
}

/// The one id among `ids` that starts with `prefix`.
pub fn find_run<'a>(prefix: &str, ids: impl Iterator<Item = &'a str>) -> Result<&'a str, tonic::Status> {
    match ids.filter(|id| id.starts_with(prefix)).collect::<Vec<_>>()[..] {
        [id] if !prefix.is_empty() => Ok(id),
        [] | [_] => Err(no_such_run(prefix)),
        _ => Err(tonic::Status::invalid_argument(format!("several runs start with {prefix:?}; give more of the id"))),
    }
}

pub fn no_such_run(prefix: &str) -> tonic::Status {
    tonic::Status::not_found(format!("there is no run {prefix:?}; `factoryctl list` shows the runs"))
}
