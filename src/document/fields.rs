//! Looks up single fields of the documents that describe a backup, such as an oplog's entries.

use super::walk::{Value, tag};

impl<'a> Value<'a> {
    /// The first field with this key, if this is a document and the field has this type.
    pub fn field(self, key: &str, tag: u8) -> Option<Self> {
        if self.tag != tag::DOCUMENT {
            return None;
        }
        self.get(key.as_bytes())
            .ok()?
            .filter(|value| value.tag == tag)
    }

    /// The field with this key, if that is valid text.
    pub fn text_field(self, key: &str) -> Option<&'a str> {
        str::from_utf8(self.field(key, tag::STRING)?.text()).ok()
    }

    /// The field with this key, if that is a UUID.
    pub fn uuid_field(self, key: &str) -> Option<[u8; 16]> {
        self.field(key, tag::BINARY)?.uuid(None)
    }

    /// Whether the field with this key is `true`.
    pub fn is_set(self, key: &str) -> bool {
        self.field(key, tag::BOOL).is_some_and(Value::bool)
    }
}
