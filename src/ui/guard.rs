//! Who may talk to the server: only a page that came from the printed address.

use crate::error::{Error, Result};

pub struct Guard {
    port: u16,
    token: String,
    /// Stands in for the token, once. Other users of the machine can read a browser's command line.
    ticket: Option<String>,
}

/// What a request says of itself.
pub struct Claims<'a> {
    pub host: Option<&'a str>,
    pub origin: Option<&'a str>,
    pub query: &'a str,
}

pub enum Admission {
    Allowed,
    /// The ticket is spent, and the browser is to go on to this address.
    Redirected(String),
    Refused(&'static str),
}

impl Guard {
    pub fn new(port: u16) -> Result<Self> {
        Ok(Self {
            port,
            token: secret()?,
            ticket: None,
        })
    }

    pub fn address(&self) -> String {
        self.address_with(&self.token)
    }

    /// An address that works once.
    pub fn ticket_address(&mut self) -> Result<String> {
        let ticket = secret()?;
        let address = self.address_with(&ticket);
        self.ticket = Some(ticket);
        Ok(address)
    }

    fn address_with(&self, token: &str) -> String {
        format!("http://127.0.0.1:{}/?token={token}", self.port)
    }

    pub fn judge(&mut self, claims: Claims) -> Admission {
        // Another name that resolves to this machine would give another site's scripts the same
        // origin.
        let is_own = |host: &&str| {
            let (name, port) = host.split_once(':').unwrap_or((host, "80"));
            ["127.0.0.1", "localhost"].contains(&name) && port == self.port.to_string()
        };
        let Some(host) = claims.host.filter(is_own) else {
            return Admission::Refused("This server answers only as 127.0.0.1.");
        };
        let is_foreign = |origin: &str| origin.strip_prefix("http://") != Some(host);
        if claims.origin.is_some_and(is_foreign) {
            return Admission::Refused("This server answers only its own page.");
        }
        let given = claims
            .query
            .split('&')
            .find_map(|pair| pair.strip_prefix("token="))
            .unwrap_or_default();
        if is_same(given, &self.token) {
            Admission::Allowed
        } else if self
            .ticket
            .take_if(|ticket| is_same(given, ticket))
            .is_some()
        {
            Admission::Redirected(self.address())
        } else {
            Admission::Refused("Open the whole address that `unbson ui` printed, with its token.")
        }
    }
}

fn secret() -> Result<String> {
    let mut bytes = [0; 16];
    let failed =
        |error| Error::io("draw a token from", "the system".as_ref())(std::io::Error::other(error));
    getrandom::fill(&mut bytes).map_err(|error| failed(error.to_string()))?;
    Ok(const_hex::encode(bytes))
}

/// Takes as long wherever the first difference is.
fn is_same(given: &str, secret: &str) -> bool {
    given.len() == secret.len()
        && given
            .bytes()
            .zip(secret.bytes())
            .fold(0, |any, (a, b)| any | (a ^ b))
            == 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_works_once() {
        let mut guard = Guard::new(8000).unwrap();
        let (address, ticket) = (guard.address(), guard.ticket_address().unwrap());
        let query = ticket.split_once('?').unwrap().1;
        let mut judge = || {
            guard.judge(Claims {
                host: Some("127.0.0.1:8000"),
                origin: None,
                query,
            })
        };
        assert!(matches!(judge(), Admission::Redirected(to) if to == address));
        assert!(matches!(judge(), Admission::Refused(_)));
    }
}
