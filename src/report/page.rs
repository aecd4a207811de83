//! Builds a page as one HTML file that needs no network.
//!
//! Names from the input reach it only as JSON, and its policy forbids scripts to turn text into
//! markup.

const SHARED_STYLE: &str = include_str!("assets/shared.css");
const LIBRARY: &str = concat!(
    include_str!("assets/vendor/dagre.min.js.LEGAL.txt"),
    "\n",
    include_str!("assets/vendor/dagre.min.js")
);
const SHARED_SCRIPTS: &str = concat!(
    include_str!("assets/elements.js"),
    include_str!("assets/diagram.js")
);

/// Nothing is fetched, and no script can turn text into markup.
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline'; \
    style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'; \
    require-trusted-types-for 'script'";

/// What one page adds to the shared style and scripts.
pub struct HtmlPage {
    pub title: &'static str,
    pub style: &'static str,
    /// They run in order, in one scope.
    pub scripts: &'static [&'static str],
    /// It may talk to the server that it came from.
    pub connects: bool,
}

impl HtmlPage {
    /// The page, whose scripts find the value of `json` in the constant `DATA`.
    pub fn html(&self, json: &str) -> String {
        let Self {
            title,
            style,
            scripts,
            connects,
        } = self;
        let scripts = scripts.concat();
        let connect = if *connects {
            "; connect-src 'self'"
        } else {
            ""
        };
        let start = format!(
            r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}{connect}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>
{SHARED_STYLE}{style}</style>
</head>
<body>
<noscript>This page needs JavaScript. It uses no network.</noscript>
<script type="application/json" id="data">"#
        );
        let end = format!(
            r#"</script>
<script>
{LIBRARY}</script>
<script type="module">
const DATA = JSON.parse(document.getElementById("data").textContent);
{SHARED_SCRIPTS}{scripts}</script>
</body>
</html>
"#
        );
        // Only `<` can end a script element, and in JSON it stands only in strings.
        start + &json.replace('<', "\\u003c") + &end
    }
}
