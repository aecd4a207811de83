//! Tells the keys that are data, such as addresses and ids, from the names that a programmer chose.

/// A subdocument with more keys is a map, whatever they look like.
pub const MOST_NAMES: usize = 1000;

/// Whether a key is surely data: an e-mail address, a phone number, an ObjectId, a UUID or a long
/// hash. Such a key never becomes the name of a column or table, nor part of a message.
pub fn is_data_key(key: &[u8]) -> bool {
    /// The shortest of these is an address such as `a@b.de`.
    const SHORTEST: usize = 6;
    key.len() >= SHORTEST && (has_hash(key) || is_address(key) || is_phone_number(key))
}

/// Whether a key looks like data. One such key proves nothing, as a name can be `2024` too.
pub fn looks_like_data(key: &[u8]) -> bool {
    is_number_or_date(key) || is_random_id(key) || is_data_key(key)
}

fn is_number_or_date(key: &[u8]) -> bool {
    let unsigned = key.strip_prefix(b"-").unwrap_or(key);
    let fits = |byte: &u8| byte.is_ascii_digit() || b"-/.:_+ TZWQ".contains(byte);
    unsigned.first().is_some_and(u8::is_ascii_digit) && unsigned.iter().all(fits)
}

/// Whether the key is a hash of 16 hex digits or more, or holds an ObjectId or a UUID.
fn has_hash(key: &[u8]) -> bool {
    let mut run = 0;
    let mut longest = 0;
    // The hyphens of a UUID do not end its run of digits.
    for byte in key.iter().filter(|byte| **byte != b'-') {
        run = if byte.is_ascii_hexdigit() { run + 1 } else { 0 };
        longest = longest.max(run);
    }
    let is_long = longest >= 24 || (longest >= 16 && longest == key.len());
    is_long && key.iter().any(u8::is_ascii_digit)
}

/// Applications replace the dots, which MongoDB once forbade in keys, so only the `@` is sure.
pub fn is_address(key: &[u8]) -> bool {
    for at in 1..key.len() {
        match &key[at..] {
            [b'@', domain @ ..]
            | [b'%', b'4', b'0', domain @ ..]
            | [b'[' | b'(', b'a', b't', b']' | b')', domain @ ..] => {
                // OData annotates a field as `name@odata.type`.
                return domain.len() >= 4 && !domain.starts_with(b"odata");
            }
            // `created_at_ms` is a name, so this spelling needs a usual domain.
            [b'_', b'a', b't', b'_', _, .., b'_' | b'.', x, y, z]
                if [b"com", b"org", b"edu", b"gov"].contains(&&[*x, *y, *z]) =>
            {
                return true;
            }
            _ => {}
        }
    }
    false
}

/// A number after a `+` may have other text around it, as in `whatsapp:+14155550001`.
fn is_phone_number(key: &[u8]) -> bool {
    let fits = |byte: &&u8| byte.is_ascii_digit() || b" -().".contains(byte);
    let leading_digits = |text: &[u8]| {
        let number = text.iter().take_while(fits);
        number.filter(|byte| byte.is_ascii_digit()).count()
    };
    match memchr::memchr(b'+', key) {
        Some(plus) => leading_digits(&key[plus + 1..]) >= 7,
        None => leading_digits(key) >= 9 && key.iter().all(|byte| fits(&byte)),
    }
}

/// Whether a key looks drawn at random from letters and digits, as those of Firebase, Parse and
/// Meteor are. Names consist of words; random text changes its sort of character every other step.
pub fn is_random_id(key: &[u8]) -> bool {
    let fits = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
    if key.len() < 8 || !key.iter().all(fits) {
        return false;
    }
    if !has_both_cases(key) {
        let switches = key
            .windows(2)
            .filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit());
        return key.len() >= 12 && switches.count() >= 5;
    }
    let continues = |before: &u8, next: &u8| {
        (before.is_ascii_alphabetic() && next.is_ascii_lowercase())
            || (before.is_ascii_digit() && next.is_ascii_digit())
    };
    let mut pieces = 0;
    let mut in_words = 0;
    for piece in key.chunk_by(continues) {
        pieces += 1;
        if is_word(piece) {
            in_words += piece.len();
        }
    }
    // A random id has two underscores far less often than a name of several words.
    let underscores = key.iter().filter(|byte| **byte == b'_').count();
    underscores < 2
        && pieces >= 4
        && 2 * in_words < key.len()
        && !has_acronym_and_words(key, in_words)
}

pub fn has_both_cases(key: &[u8]) -> bool {
    key.iter().any(u8::is_ascii_lowercase) && key.iter().any(u8::is_ascii_uppercase)
}

/// Whether the letters could be spoken.
fn is_word(piece: &[u8]) -> bool {
    const SHORT_WORDS: [&[u8]; 9] = [
        b"id", b"is", b"at", b"on", b"of", b"to", b"by", b"in", b"no",
    ];
    let is_vowel = |byte: &u8| b"aeiouy".contains(&byte.to_ascii_lowercase());
    if piece.len() < 3 {
        return SHORT_WORDS
            .iter()
            .any(|word| word.eq_ignore_ascii_case(piece));
    }
    piece.iter().any(is_vowel)
        && piece
            .split(is_vowel)
            .all(|consonants| consonants.len() <= 3)
}

/// Whether all that is no word is a run of capitals and digits, as in `HTTP2URLPath`.
fn has_acronym_and_words(key: &[u8], in_words: usize) -> bool {
    let runs = key.split(|byte| !byte.is_ascii_uppercase() && !byte.is_ascii_digit());
    let longest = runs.map(<[u8]>::len).max().unwrap_or(0);
    in_words > 0 && longest + in_words >= key.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_numbers_and_hashes_are_data() {
        let data = [
            "ida@example.com",
            "ida%40example,com",
            "ida@example_com",
            "+15557770001",
            "(555) 777-0001",
            "415.555.1234",
            "whatsapp:+14155550001",
            "+1-415-555-1236 x12",
            "bob_at_example_com",
            "bob[at]example.com",
            "65a1b2c3d4e5f60718293a4b",
            "user_65a1b2c3d4e5f60718293a4b",
            "00112233-4455-6677-8899-AABBCCDDEEFF",
            "9f86d081884c7d65",
        ];
        for key in data {
            assert!(is_data_key(key.as_bytes()), "{key}");
        }
        let names = [
            "@context",
            "owner@odata.bind",
            "icon@2x",
            "2024-03-01",
            "+1",
            "created_at_ms",
            "price_at_checkout_net",
            "deadbeefdeadbeef",
            "addressLine2",
        ];
        for key in names {
            assert!(!is_data_key(key.as_bytes()), "{key}");
        }
    }

    #[test]
    fn names_are_not_taken_for_random_ids() {
        let names = [
            "createdAt",
            "isOnSale",
            "userIdOfOrg",
            "HTTPStatus",
            "HTTP2URLPath",
            "sha256Sum",
            "CO2_PPM_Avg",
            "valueCodeableConcept",
            "x-request-id",
            "vitamin-b12_100g",
        ];
        for key in names {
            assert!(!is_random_id(key.as_bytes()), "{key}");
        }
    }

    #[test]
    fn most_random_ids_are_recognised() {
        let mut random = fastrand::Rng::with_seed(1);
        for (length, share) in [(10, 0.6), (17, 0.8), (28, 0.9)] {
            let mut found = 0;
            for _ in 0..1000 {
                let id: String = (0..length).map(|_| random.alphanumeric()).collect();
                found += usize::from(is_random_id(id.as_bytes()));
            }
            assert!(found as f64 > 1000.0 * share, "{found} of length {length}");
        }
    }
}
