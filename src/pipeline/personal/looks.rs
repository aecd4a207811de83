//! What sort of personal value or secret a text looks like.

use serde::Serialize;

use crate::document::{is_random_id, spell};
use crate::transform::PersonalShape;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Look {
    Email,
    Phone,
    Identity,
    Card,
    Iban,
    PasswordHash,
    Token,
}

/// How the hashes of crypt, Argon2, scrypt, Django, Werkzeug, LDAP and Spring start.
const HASH_PREFIXES: [&str; 16] = [
    "$1$", "$2a$", "$2b$", "$2y$", "$5$", "$6$", "$y$", "$P$", "$argon2", "$scrypt", "$pbkdf2",
    "pbkdf2", "scrypt:", "bcrypt", "{SSHA", "{bcrypt}",
];
const SECRET_NAMES: [&str; 7] = [
    "token",
    "secret",
    "apikey",
    "privatekey",
    "accesskey",
    "credential",
    "salt",
];
/// Random text under such a name identifies or checks something, and opens nothing.
const PUBLIC_NAMES: [&str; 9] = [
    "id", "md5", "sha", "sha1", "sha256", "hash", "checksum", "digest", "etag",
];

/// What a field's name says of its values. It only settles what they leave open.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum NameHint {
    #[default]
    None,
    Phone,
    Identity,
    Password,
    Secret,
    Public,
}

impl NameHint {
    pub fn of(name: &str) -> Self {
        let name = name.to_lowercase().replace(['_', '-'], "");
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        let ends = |words: &[&str]| words.iter().any(|word| name.ends_with(word));
        if ends(&[
            "password",
            "passwordhash",
            "passworddigest",
            "passwd",
            "pwd",
        ]) {
            Self::Password
        } else if ends(&SECRET_NAMES) || ends(&["tokens", "secrets", "credentials"]) {
            Self::Secret
        } else if has(&["phone", "mobile", "msisdn"]) {
            Self::Phone
        } else if ends(&[
            "ssn",
            "passport",
            "passportnumber",
            "nationalid",
            "taxid",
            "cpf",
        ]) {
            Self::Identity
        } else if ends(&PUBLIC_NAMES) {
            Self::Public
        } else {
            Self::None
        }
    }
}

impl Look {
    pub const ALL: [Self; 7] = [
        Self::Email,
        Self::Phone,
        Self::Identity,
        Self::Card,
        Self::Iban,
        Self::PasswordHash,
        Self::Token,
    ];

    /// The look of a whole text.
    pub fn of(text: &[u8], hint: NameHint) -> Option<Self> {
        if let Some(shape) = PersonalShape::of(text) {
            return Some(Self::of_shape(shape));
        }
        let is_word = !text.contains(&b' ');
        let is_hash = |prefix: &&str| text.starts_with(prefix.as_bytes());
        match hint {
            _ if text.len() >= 30 && is_word && HASH_PREFIXES.iter().any(is_hash) => {
                Some(Self::PasswordHash)
            }
            NameHint::Password if text.len() >= 6 && is_word => Some(Self::PasswordHash),
            NameHint::Secret if text.len() >= 12 && is_word => Some(Self::Token),
            NameHint::Phone if (7..=15).contains(&digits(text)) && !has_letters(text) => {
                Some(Self::Phone)
            }
            NameHint::Identity if digits(text) >= 6 && text.len() <= 20 => Some(Self::Identity),
            _ if is_card(text) => Some(Self::Card),
            _ if is_iban(text) => Some(Self::Iban),
            _ if text.starts_with(b"eyJ") && text.contains(&b'.') && is_word => Some(Self::Token),
            NameHint::None if is_long_and_random(text) => Some(Self::Token),
            _ => None,
        }
    }

    pub fn of_shape(shape: PersonalShape) -> Self {
        match shape {
            PersonalShape::Address => Self::Email,
            PersonalShape::Identity => Self::Identity,
            _ => Self::Phone,
        }
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Email => "e-mail addresses",
            Self::Phone => "phone numbers",
            Self::Identity => "identity numbers",
            Self::Card => "card numbers",
            Self::Iban => "bank accounts",
            Self::PasswordHash => "passwords or their hashes",
            Self::Token => "tokens",
        }
    }
}

fn digits(text: &[u8]) -> usize {
    text.iter().filter(|byte| byte.is_ascii_digit()).count()
}

fn has_letters(text: &[u8]) -> bool {
    text.iter().any(u8::is_ascii_alphabetic)
}

/// 13 to 19 digits, with an issuer's first digit and Luhn's last.
fn is_card(text: &[u8]) -> bool {
    let fits = |byte: &u8| byte.is_ascii_digit() || b" -".contains(byte);
    if !matches!(text, [b'2'..=b'6', ..]) || !text.iter().all(fits) {
        return false;
    }
    let mut sum = 0;
    let backwards = text.iter().rev().filter(|byte| byte.is_ascii_digit());
    for (place, digit) in backwards.enumerate() {
        let worth = usize::from(digit - b'0') << (place % 2);
        sum += worth / 10 + worth % 10;
    }
    (13..=19).contains(&digits(text)) && sum % 10 == 0
}

/// A country, two check digits and an account, which leave 1 modulo 97 in the standard's order.
fn is_iban(text: &[u8]) -> bool {
    let [
        b'A'..=b'Z',
        b'A'..=b'Z',
        b'0'..=b'9',
        b'0'..=b'9',
        account @ ..,
    ] = text
    else {
        return false;
    };
    let mut remainder = 0;
    for byte in account.iter().chain(&text[..4]).filter(|it| **it != b' ') {
        let Some(worth) = char::from(*byte).to_digit(36) else {
            return false;
        };
        remainder = (remainder * if worth < 10 { 10 } else { 100 } + worth) % 97;
    }
    (15..=42).contains(&text.len()) && remainder == 1
}

/// Shorter ones, and UUIDs, are far more often ids.
fn is_long_and_random(text: &[u8]) -> bool {
    (32..=512).contains(&text.len())
        && spell::parse_uuid(&text.to_ascii_lowercase()).is_none()
        && is_random_id(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_decide_and_names_settle_the_rest() {
        let hex = "9f86d081884c7d659a2feaa0c55ad015";
        let cases = [
            ("contact", "ida@example.com", Some(Look::Email)),
            ("n", "4111 1111 1111 1111", Some(Look::Card)),
            ("n", "4111 1111 1111 1112", None),
            ("n", "DE89 3704 0044 0532 0130 00", Some(Look::Iban)),
            ("n", "DE88370400440532013000", None),
            ("homePhone", "5557770001", Some(Look::Phone)),
            ("order", "5557770001", None),
            ("sku", "0123456789", None),
            (
                "h",
                "$2b$10$N9qo8uLOickgx2ZMRZoMyeIjZAgcfl7p92",
                Some(Look::PasswordHash),
            ),
            ("password_changed_at", "2024-03-01T08:00:00Z", None),
            ("session", hex, Some(Look::Token)),
            ("md5", hex, None),
            ("ref", "00112233-4455-6677-8899-aabbccddeeff", None),
            ("token_type", "Bearer", None),
        ];
        for (name, text, expected) in cases {
            let look = Look::of(text.as_bytes(), NameHint::of(name));
            assert_eq!(look, expected, "{name}: {text}");
        }
    }
}
