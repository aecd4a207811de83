//! Keeps the tables of types and limits in `docs/targets/` true. `UNBSON_REWRITE=1 cargo test
//! target_pages` rewrites them.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use super::{Container, Format, Gaps, Shape, StructField, Target, Type, ValueLimits};
use crate::document::spell;

const START: &str = "<!-- Generated from src/target/ -->\n";
const END: &str = "<!-- End of the generated part -->\n";

/// Typical columns. One whose label starts with a comma is listed only if its type differs from the
/// one before.
fn examples() -> Vec<(&'static str, Shape)> {
    let sized = |ty, size| Shape {
        size: Some(size),
        ..Shape::of(ty)
    };
    let decimal = |precision, scale| Shape::of(Type::Decimal { precision, scale });
    let field = StructField {
        name: "city".into(),
        key: "city".into(),
        ty: Type::String,
    };
    vec![
        ("`int` of 32 bits", Shape::of(Type::INT32)),
        ("`int` of 64 bits", Shape::of(Type::INT64)),
        (
            ", as the row number `_row`",
            Shape {
                ordinal: true,
                ..Shape::of(Type::INT64)
            },
        ),
        ("`double`", Shape::of(Type::Double)),
        ("`decimal` of 18 digits", decimal(18, 2)),
        ("`decimal` of 38 digits", decimal(38, 12)),
        ("`decimal` of 60 digits", decimal(60, 25)),
        ("`date`", Shape::of(Type::Date)),
        ("`date_us`", Shape::of(Type::MicroDate)),
        ("`day`", Shape::of(Type::Day)),
        ("`bool`", Shape::of(Type::Bool)),
        ("`objectid`", Shape::of(Type::ObjectId)),
        ("`uuid`", Shape::of(Type::Uuid)),
        ("`string`", sized(Type::String, 1 << 20)),
        (", up to 255 bytes", sized(Type::String, 255)),
        (
            ", up to 255 bytes, as a key",
            Shape {
                in_key: true,
                ..sized(Type::String, 255)
            },
        ),
        (
            ", with `length = 40`",
            Shape {
                length: Some(40),
                ..sized(Type::String, 255)
            },
        ),
        ("`binary`", sized(Type::Binary, 1 << 20)),
        (", up to 255 bytes", sized(Type::Binary, 255)),
        ("`json`", Shape::of(Type::Json)),
        (
            ", with a long double",
            Shape {
                long_doubles: true,
                ..Shape::of(Type::Json)
            },
        ),
        (
            "`list` of doubles",
            Shape::of(Type::List {
                element: Type::Double.into(),
            }),
        ),
        (
            "`struct` with a `city`",
            Shape::of(Type::Struct {
                fields: vec![field],
            }),
        ),
    ]
}

/// The type that the planner would give the column.
fn sql_type(target: Target, format: Format, shape: Shape) -> String {
    let dialect = target.dialect();
    let as_json = |container| Shape {
        container: Some(container),
        ..Shape::of(Type::Json)
    };
    dialect.sql_type(&match shape.ty {
        Type::Decimal { precision, scale } if !dialect.holds_decimal(precision, scale) => Shape {
            size: Some(255),
            ..Shape::of(Type::String)
        },
        Type::List { .. } if !dialect.holds_native(&shape.ty, Gaps::default(), format) => {
            as_json(Container::Array)
        }
        Type::Struct { .. } if !dialect.holds_native(&shape.ty, Gaps::default(), format) => {
            as_json(Container::Object)
        }
        _ => shape,
    })
}

fn overflowing(limits: &ValueLimits) -> Vec<String> {
    let year = |millis| {
        spell::date(millis, b' ')[..4]
            .escape_ascii()
            .to_string()
            .trim_start_matches('0')
            .to_owned()
    };
    let mut values = vec![format!(
        "dates outside the years {} to {}",
        year(limits.dates.0),
        year(limits.dates.1)
    )];
    let specials = [
        (limits.non_finite, "NaN and the infinities"),
        (limits.negative_zero, "-0.0"),
        (limits.subnormal, "doubles between zero and 2.2e-308"),
        (limits.nul_in_text, "text with a NUL character"),
        (limits.nul_in_json, "JSON with a NUL character"),
    ];
    values.extend(
        specials
            .iter()
            .filter(|(held, _)| !held)
            .map(|(_, what)| (*what).into()),
    );
    for (what, bytes) in [
        ("text", limits.text_bytes),
        ("binary", limits.binary_bytes),
        ("JSON", limits.json_bytes),
    ] {
        let size = if bytes % (1 << 20) == 0 {
            format!("{} MiB", bytes >> 20)
        } else {
            format!("{bytes} bytes")
        };
        values.extend(
            (bytes < ValueLimits::WIDEST.text_bytes).then(|| format!("{what} of more than {size}")),
        );
    }
    values.push(format!("JSON of more than {} levels", limits.json_depth));
    values
}

fn generated(target: Target) -> String {
    let dialect = target.dialect();
    let format = dialect.formats()[0];
    let mut text = String::from("\n| Column | SQL type |\n|---|---|\n");
    let (mut heading, mut previous) = ("", String::new());
    for (label, shape) in examples() {
        let ty = sql_type(target, format, shape).replace('`', "");
        if !label.starts_with(',') {
            heading = label;
            writeln!(text, "| {label} | `{ty}` |").unwrap();
        } else if ty != previous {
            writeln!(text, "| {heading}{label} | `{ty}` |").unwrap();
        }
        previous = ty;
    }
    let formats = dialect.formats().iter().map(|format| {
        let codecs = format
            .codecs()
            .iter()
            .filter(|codec| dialect.reads(*format, **codec))
            .map(ToString::to_string);
        format!(
            "`{format}` (compression {})",
            codecs.collect::<Vec<_>>().join(", ")
        )
    });
    writeln!(
        text,
        "\nFormats, the default first: {}.",
        formats.collect::<Vec<_>>().join("; ")
    )
    .unwrap();
    writeln!(text, "\nThese values go to the overflow table:\n").unwrap();
    overflowing(&dialect.values(format))
        .iter()
        .for_each(|values| writeln!(text, "- {values}").unwrap());
    text + "\n"
}

#[test]
fn target_pages_list_the_types_and_limits_of_the_code() {
    for target in Target::all() {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("docs/targets/{target}.md"));
        let page = fs::read_to_string(&path).unwrap();
        let (before, after) = (
            page.split_once(START).unwrap().0,
            page.split_once(END).unwrap().1,
        );
        let current = format!("{before}{START}{}{END}{after}", generated(*target));
        if env::var_os("UNBSON_REWRITE").is_some() {
            fs::write(&path, &current).unwrap();
        } else {
            assert_eq!(
                page, current,
                "run: UNBSON_REWRITE=1 cargo test target_pages"
            );
        }
    }
}
