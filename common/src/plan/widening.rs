//! Whether every stored value of one shape is also a value of another. In doubt, it is not.

use serde_json::Number;

use super::shape::Bounds;
use super::{Field, Shape};

impl Shape {
    /// Both shapes must be written out.
    pub(super) fn covers(&self, old: &Self) -> bool {
        match (self, old) {
            (Self::Any, _) => true,
            _ if self == old => true,
            (_, Self::Union(olds)) => olds.iter().all(|old| self.covers(old)),
            (Self::Union(members), _) => members.iter().any(|member| member.covers(old)),
            (Self::Text { format, .. }, Self::Literal(_)) if format.1.is_some() => false,
            (_, Self::Literal(value)) => self.admits(value),
            (Self::Number { integer, bounds }, Self::Number { integer: was_integer, bounds: old }) => {
                (*was_integer || !integer) && bounds.cover(old)
            }
            (Self::Text { format, length, pattern }, Self::Text { format: was, length: old, pattern: old_pattern }) => {
                // A database keeps times and files as something other than text.
                let is_looser = format.1.is_none() && !["datetime", "binary"].contains(&was.0);
                (format == was || is_looser) && length.cover(old) && (pattern.is_none() || pattern == old_pattern)
            }
            (Self::List { item, length }, Self::List { item: old_item, length: old }) => {
                item.covers(old_item) && length.cover(old)
            }
            (Self::Map(value), Self::Map(old)) => value.covers(old),
            // Only an entity's own fields are filled in and dropped by rendered code.
            (Self::Object(fields), Self::Object(olds)) => {
                let fits = |new: &Field, old: &Field| {
                    new.shape.covers(&old.shape) && (old.is_always_stored() || !new.is_always_stored())
                };
                olds.keys().all(|name| fields.contains_key(name))
                    && fields
                        .iter()
                        .all(|(name, new)| olds.get(name).map_or(!new.is_always_stored(), |old| fits(new, old)))
            }
            _ => false,
        }
    }
}

impl Field {
    /// A default is filled in before a row is stored.
    pub fn is_always_stored(&self) -> bool {
        !self.optional || self.default.is_some()
    }
}

impl Bounds {
    fn cover(&self, old: &Self) -> bool {
        let or = |bound: &Option<Number>, open: f64| bound.as_ref().and_then(Number::as_f64).unwrap_or(open);
        or(&self.min, f64::MIN) <= or(&old.min, f64::MIN) && or(&old.max, f64::MAX) <= or(&self.max, f64::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wider_shape_covers_a_narrower_one_and_never_the_reverse() {
        let shape = |text: &str| Shape::try_from(text.to_owned()).unwrap();
        for (narrow, wide) in [
            ("integer(1..5)", "number(0..)"),
            ("'a' | 'b'", "'b' | 'c' | 'a'"),
            ("'a' | 'b'", "string(1..)"),
            ("email", "string | null"),
            ("string(/^a/)[..3]", "string[]"),
            ("map<{a: integer}>", "map<{a?: number, b?: string}>"),
        ] {
            assert!(shape(wide).covers(&shape(narrow)) && !shape(narrow).covers(&shape(wide)), "{narrow}, {wide}");
        }
        for (old, new) in [("datetime", "string"), ("'a'", "uuid"), ("{a: string}", "{a: string, b: integer = 0}")] {
            assert!(!shape(new).covers(&shape(old)), "{old}, {new}");
        }
    }
}
