//! What a mapping's `mask` makes of a field's values.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::model::{CollectionMapping, Field, Mapping};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mask {
    /// A keyed token of the same type.
    Hash,
    /// The start of a date's year.
    Year,
    /// `mask = false`, which leaves the values alone, whatever masks them elsewhere.
    Off,
}

impl Serialize for Mask {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Hash => serializer.serialize_str("hash"),
            Self::Year => serializer.serialize_str("year"),
            Self::Off => serializer.serialize_bool(false),
        }
    }
}

impl<'de> Deserialize<'de> for Mask {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = serde_json::Value::deserialize(deserializer)?;
        match (value.as_str(), value.as_bool()) {
            (Some("hash"), _) => Ok(Self::Hash),
            (Some("year"), _) => Ok(Self::Year),
            (_, Some(false)) => Ok(Self::Off),
            _ => Err(D::Error::custom(r#"`mask` takes "hash", "year" or false"#)),
        }
    }
}

impl CollectionMapping {
    /// Whether it, or a pattern that it inherits, masks a field.
    pub fn has_masks(&self) -> bool {
        let inherited = self.inherited.iter().map(|it| &it.field);
        self.fields.values().chain(inherited).any(Field::is_masked)
    }
}

impl Mapping {
    /// Whether any of its entries masks a field.
    pub fn has_masks(&self) -> bool {
        self.all_fields().any(Field::is_masked)
    }

    /// Whether any of its entries masks or drops a field.
    pub fn protects(&self) -> bool {
        self.all_fields().any(Field::protects)
    }

    fn all_fields(&self) -> impl Iterator<Item = &Field> {
        self.collections
            .values()
            .flat_map(|entry| entry.fields.values())
    }
}
