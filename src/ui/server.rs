//! HTTP on the loopback interface: the page, its view, the state of its file, and the DDL.

use std::io::{self, Cursor, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::time::Duration;

use tiny_http::{Header, Method};

use super::guard::{Admission, Claims, Guard};
use super::session::Session;
use crate::error::{Error, Result};
use crate::pipeline::Control;
use crate::report::HtmlPage;
use crate::target::Target;

const PAGE: HtmlPage = HtmlPage {
    title: "unbson Schema Mapper",
    style: include_str!("assets/mapper.css"),
    scripts: &[
        include_str!("assets/requests.js"),
        include_str!("assets/controls.js"),
        include_str!("assets/fields.js"),
        include_str!("assets/panes.js"),
        include_str!("assets/toolbar.js"),
        include_str!("assets/mapper.js"),
    ],
    connects: true,
};

const MAX_REQUEST_BYTES: u64 = 1 << 20;
/// How often the server looks whether it is to stop.
const TICK: Duration = Duration::from_millis(100);

type Response = tiny_http::Response<Cursor<Vec<u8>>>;

pub struct Server {
    http: tiny_http::Server,
    guard: Guard,
}

impl Server {
    /// Listens on 127.0.0.1. Port 0 is any that is free.
    pub fn bind(port: u16) -> Result<Self> {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        let listen = || {
            let listener = TcpListener::bind(address)?;
            let port = listener.local_addr()?.port();
            Ok((
                tiny_http::Server::from_listener(listener, None).map_err(io::Error::other)?,
                port,
            ))
        };
        let (http, port) = listen().map_err(|error: io::Error| {
            Error::Usage(format!(
                "cannot listen on {address}: {error}; choose another --port, or leave it out"
            ))
        })?;
        Ok(Self {
            http,
            guard: Guard::new(port)?,
        })
    }

    pub fn address(&self) -> String {
        self.guard.address()
    }

    pub fn open_browser(&mut self) -> Result<()> {
        open::that_detached(self.guard.ticket_address()?)
            .map_err(Error::io("open", "a browser".as_ref()))
    }

    /// Answers requests, one at a time, until `control` is cancelled.
    pub fn serve(&mut self, session: &mut Session, control: &Control) -> Result<()> {
        while control.check().is_ok() {
            let received = self
                .http
                .recv_timeout(TICK)
                .map_err(Error::io("listen on", "127.0.0.1".as_ref()))?;
            if let Some(mut request) = received {
                let response = self.respond(&mut request, session);
                // A client that is slow, or has left, holds up no other.
                std::thread::spawn(|| send(request, response));
            }
        }
        Ok(())
    }

    fn respond(&mut self, request: &mut tiny_http::Request, session: &mut Session) -> Response {
        let header = |name: &'static str| {
            request
                .headers()
                .iter()
                .find(|header| header.field.equiv(name))
                .map(|header| header.value.as_str())
        };
        let (path, query) = request.url().split_once('?').unwrap_or((request.url(), ""));
        match self.guard.judge(Claims {
            host: header("Host"),
            origin: header("Origin"),
            query,
        }) {
            Admission::Refused(why) => return response(403, "text/plain", why),
            Admission::Redirected(to) => {
                return with(response(303, "text/plain", ""), "Location", &to);
            }
            Admission::Allowed => {}
        }
        match (request.method(), path) {
            (Method::Get, "/") => {
                let targets: Vec<_> = Target::all()
                    .iter()
                    .map(|target| (target, target.title()))
                    .collect();
                response(
                    200,
                    "text/html",
                    PAGE.html(
                        &serde_json::json!({ "targets": targets, "notes": session.input_notes })
                            .to_string(),
                    ),
                )
            }
            (Method::Get, "/schema.sql") => with(
                response(200, "text/plain", session.ddl(None)),
                "Content-Disposition",
                "attachment",
            ),
            (Method::Get, "/file") => {
                let state = serde_json::json!(session.file_state());
                response(200, "application/json", state.to_string())
            }
            (Method::Post, "/view") => {
                let asked = serde_json::from_reader(io::BufReader::new(
                    request.as_reader().take(MAX_REQUEST_BYTES),
                ));
                match asked
                    .map_err(|error| Error::Usage(error.to_string()))
                    .and_then(|asked| session.answer(asked))
                {
                    Ok(view) => response(200, "application/json", view),
                    Err(Error::Usage(problem)) => response(400, "text/plain", problem),
                    Err(error) => response(500, "text/plain", error.to_string()),
                }
            }
            _ => response(404, "text/plain", "There is no such page."),
        }
    }
}

/// In one write: a body that follows its headers waits some 40 ms for the client to acknowledge
/// them.
fn send(request: tiny_http::Request, response: Response) -> io::Result<()> {
    let (mut bytes, is_head) = (Vec::new(), *request.method() == Method::Head);
    response.raw_print(
        &mut bytes,
        request.http_version().clone(),
        request.headers(),
        is_head,
        None,
    )?;
    let mut writer = request.into_writer();
    writer.write_all(&bytes).and_then(|()| writer.flush())
}

fn response(status: u16, media_type: &str, body: impl Into<Vec<u8>>) -> Response {
    let headers = [
        ("Content-Type", &*format!("{media_type}; charset=utf-8")),
        ("Cache-Control", "no-store"),
        ("Referrer-Policy", "same-origin"),
        ("X-Content-Type-Options", "nosniff"),
        ("X-Frame-Options", "DENY"),
        ("Cross-Origin-Resource-Policy", "same-origin"),
    ];
    let plain = Response::from_data(body)
        .with_status_code(status)
        .with_chunked_threshold(usize::MAX);
    headers
        .into_iter()
        .fold(plain, |response, (name, value)| with(response, name, value))
}

fn with(response: Response, name: &str, value: &str) -> Response {
    response
        .with_header(Header::from_bytes(name, value).expect("the server's own headers are ASCII"))
}
