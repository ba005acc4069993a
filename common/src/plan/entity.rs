//! The data model: what is stored, how it is indexed, and who may touch it.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::outline::dependency_order;
use super::{Field, Shape, is_default};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entity {
    pub name: String,
    pub collection: String,
    pub shape: Shape,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub indexes: Vec<Index>,
    /// For a database that enforces it. Any one grant opens a row; with none, only the system reaches it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub access: Option<Vec<Grant>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Grant {
    /// To the user whose id is in this field.
    Owner(String),
    /// To whoever may touch the row of `entity` that the field `by` names.
    Parent {
        entity: String,
        by: String,
    },
    /// To each `user` of the rows of `entity` whose field `by` names this row.
    Members {
        entity: String,
        by: String,
        user: String,
    },
    EveryoneReads,
}

impl Entity {
    /// Each after its parents; or the names of those that a cycle holds up.
    pub fn in_order(all: &[Self]) -> Result<Vec<&Self>, Vec<&str>> {
        let graph = all.iter().map(|entity| (entity.name.as_str(), entity.parents().collect()));
        let named = |name: &str| all.iter().find(|entity| entity.name == name);
        Ok(dependency_order(graph.collect())?.into_iter().filter_map(named).collect())
    }

    /// None, unless its shape is written out.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &Field)> {
        self.shape.fields().into_iter().flatten().map(|(name, field)| (name.as_str(), field))
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.shape.fields()?.get(name)
    }

    /// The references that its grants rest on: an entity, its field, and the entity whose id that holds.
    pub(crate) fn links(&self) -> impl Iterator<Item = (&str, &str, &str)> {
        self.grants().filter_map(|grant| match grant {
            Grant::Parent { entity, by } => Some((&*self.name, &**by, &**entity)),
            Grant::Members { entity, by, .. } => Some((&**entity, &**by, &*self.name)),
            Grant::Owner(_) | Grant::EveryoneReads => None,
        })
    }

    pub fn grants(&self) -> impl Iterator<Item = &Grant> {
        self.access.iter().flatten()
    }

    pub fn parents(&self) -> impl Iterator<Item = &str> {
        self.grants().filter_map(|grant| if let Grant::Parent { entity, .. } = grant { Some(&**entity) } else { None })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Index {
    /// `field`, `-field` for descending, `geo:field` or `text:field`.
    pub on: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub unique: bool,
    #[serde(default, rename = "where", skip_serializing_if = "is_default")]
    pub only_where: Option<IndexMap<String, Value>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub expires_after_seconds: Option<u32>,
}

impl Index {
    /// Each field's name, with the kind of index on it.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &'static str)> {
        self.on.iter().map(|field| {
            let marked = [("-", "desc"), ("geo:", "geo"), ("text:", "text")].into_iter();
            marked.filter_map(|(mark, kind)| Some((field.strip_prefix(mark)?, kind))).next().unwrap_or((field, "asc"))
        })
    }
}
