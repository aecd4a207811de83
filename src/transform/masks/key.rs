//! The secret from which tokens are made. It is never written or shown.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;

use crate::error::{Error, Result};

const SEED_BYTES: usize = 16;

/// The secret of `mask = "hash"`. The same key gives the same tokens in every run and release.
#[derive(Clone)]
pub struct MaskKey([u8; 32]);

impl MaskKey {
    /// The environment variable that holds the key, where none is given.
    pub const VARIABLE: &str = "UNBSON_MASK_KEY";
    /// Anyone who knows one value and its token can try keys, so a short one is no secret.
    const SHORTEST: usize = 16;

    /// From a secret of 16 bytes or more. White space around it does not count.
    ///
    /// # Errors
    ///
    /// If the secret is shorter.
    pub fn new(secret: impl AsRef<[u8]>) -> Result<Self> {
        let secret = secret.as_ref();
        // `$(cat FILE)` keeps the byte order mark that reading the file takes off.
        let unmarked = secret.strip_prefix("\u{FEFF}".as_bytes());
        let secret = unmarked.unwrap_or(secret).trim_ascii();
        if secret.len() < Self::SHORTEST {
            return Err(Error::Usage(format!(
                "the mask key must have {} characters or more; `openssl rand -hex 32` makes one",
                Self::SHORTEST
            )));
        }
        Ok(Self(blake3::derive_key("unbson mask key 1", secret)))
    }

    /// From the secret in this file, which can be text with a byte order mark.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or the secret is too short.
    pub fn read(path: &Path) -> Result<Self> {
        let mut secret = Vec::new();
        File::open(path)
            .and_then(|file| DecodeReaderBytes::new(file).read_to_end(&mut secret))
            .map_err(Error::io("read", path))?;
        Self::new(secret)
    }

    pub(super) fn given_or_in_environment(given: Option<&Self>) -> Result<Option<Self>> {
        if given.is_some() {
            return Ok(given.cloned());
        }
        let secret = std::env::var_os(Self::VARIABLE);
        secret
            .map(|it| Self::new(it.as_encoded_bytes()))
            .transpose()
    }

    pub(super) fn missing() -> Error {
        Error::Usage(format!(
            "the masks need their secret key; set {} or pass --mask-key-file FILE",
            Self::VARIABLE
        ))
    }

    /// For tokens that nobody keeps, as in a preview.
    pub(super) fn public() -> Self {
        Self([0; 32])
    }

    /// Tells this key from another, and gives away no more of it than a token does.
    pub(super) fn check_value(&self) -> String {
        const_hex::encode(&blake3::derive_key("unbson mask key check 1", &self.0)[..8])
    }

    /// Encrypts a text, as hex digits. It starts with a keyed hash of the text, which seeds the
    /// stream that hides the rest. So equal texts give equal results, and outputs are reproducible.
    pub(super) fn seal(&self, text: &str) -> String {
        let seed = blake3::keyed_hash(&self.sealing_key("seed"), text.as_bytes());
        let seed = &seed.as_bytes()[..SEED_BYTES];
        const_hex::encode([seed, &self.with_stream(seed, text.as_bytes())].concat())
    }

    /// `None` unless this key has sealed the text.
    pub(super) fn unseal(&self, sealed: &str) -> Option<String> {
        let bytes = const_hex::decode(sealed).ok()?;
        let (seed, hidden) = bytes.split_at_checked(SEED_BYTES)?;
        let text = String::from_utf8(self.with_stream(seed, hidden)).ok()?;
        (self.seal(&text) == sealed).then_some(text)
    }

    fn with_stream(&self, seed: &[u8], bytes: &[u8]) -> Vec<u8> {
        let mut stream = vec![0; bytes.len()];
        let mut hasher = blake3::Hasher::new_keyed(&self.sealing_key("stream"));
        hasher.update(seed).finalize_xof().fill(&mut stream);
        stream.iter().zip(bytes).map(|(a, b)| a ^ b).collect()
    }

    fn sealing_key(&self, purpose: &str) -> [u8; 32] {
        blake3::derive_key(&format!("unbson sealing {purpose} 1"), &self.0)
    }

    #[inline]
    pub(super) fn hash(&self, bytes: &[u8]) -> [u8; 32] {
        blake3::keyed_hash(&self.0, bytes).into()
    }
}

impl fmt::Debug for MaskKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("MaskKey(..)")
    }
}
