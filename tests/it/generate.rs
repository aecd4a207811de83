//! Seeded collections with every type, odd keys and mixed shapes. The bytes are written here, since
//! no library writes invalid UTF-8 or a key twice.

use bson::spec::ElementType as Type;
use fastrand::Rng;

#[derive(Clone)]
pub enum Value {
    Scalar(Type, Vec<u8>),
    Document(Vec<(Vec<u8>, Value)>),
    Array(Vec<Value>),
}

/// What the values at one path have in common.
enum Shape {
    /// With whether it keeps to values that every target holds.
    Scalar(Sort, bool),
    /// Each field with the chance that it is there.
    Document(Vec<(&'static [u8], f32, Shape)>),
    /// With its least and greatest length.
    Array(Box<Shape>, usize, usize),
    Map(Box<Shape>),
    Point,
    /// An array whose elements have this shape, and hold such an array again under this key.
    Tree(&'static [u8], Box<Shape>),
    /// Values of one sort, with some of these texts among them, or the texts alone.
    Spelled(Option<Sort>, Vec<&'static str>),
    /// The first, or now and then the second.
    Either(Box<[Shape; 2]>),
}

#[derive(Clone, Copy)]
enum Sort {
    Int32,
    Int64,
    Double,
    Decimal,
    Date,
    Bool,
    ObjectId,
    Uuid,
    Text,
    Binary,
    Vector,
    Null,
    Rare,
}

const SORTS: [Sort; 17] = {
    use Sort::*;
    [
        Int32, Int32, Int64, Double, Double, Decimal, Date, Bool, ObjectId, Uuid, Text, Text, Text,
        Binary, Vector, Null, Rare,
    ]
};

#[rustfmt::skip]
const KEYS: &[&[u8]] = &[
    b"a", b"b", b"c", b"d", b"e", b"A", b"userId", b"user_id", b"user-id", b"a_b", b"a_count", b"a_string", b"a_0", b"position",
    b"key", b"value", b"t_id", b"_id", b"_row", b"_document", b"overflow", b"item", b"more", b"", b" ", b"a.b", b"a/b~", b"*",
    b"a[]", b"$date", b"$oid", b"$ref", b"0", b"2fa", b"select", b"q\"'`\\", b"line\nbreak,", b"\xe5\x90\x8d", b"\xff", b"x\xc3",
    b"id", b"user", b"+1", b"-1", b"zq@example.com", b"65a1b2c3d4e5f60718293a4b",
    b"a_name_that_is_far_too_long_for_an_identifier_in_most_of_the_databases_that_there_are",
];

#[rustfmt::skip]
const TEXTS: &[&[u8]] = &[
    b"x", b"plain text", b"", b"NULL", b"\\N", b"null", b"42", b"-0", b"007", b"1.50", b"1e400", b"true", b"2020-01-02",
    b"2020-01-02T03:04:05.678+01:00", b"65a1b2c3d4e5f60718293a4b", b"00112233-4455-6677-8899-aabbccddeeff", b"0x41", b" pad ",
    b"\"quoted\", {x}", b"a\r\nb", b"\n\\.\n", b"\\.", b"\\", b"\t\x1a\x7f", b"\xf0\x9f\x8c\x8d\xc3\xa9",
    // The rest do not fit everywhere.
    b"nul\0", b"\xff\xfe", b"cut \xe2\x82",
];

#[rustfmt::skip]
const DECIMALS: &[&str] = &[
    "0", "1.50", "-12.345", "7", "1E+3", "-0.00", "123456789012345678.90",
    "NaN", "Infinity", "-Infinity", "1E+40", "1E-40", "9.999999999999999999999999999999999E+6144", "1E-6176", "0E+99",
];

/// Each sort with texts that spell it, or nearly do.
#[rustfmt::skip]
const SPELLINGS: [(Sort, &[&str]); 6] = [
    (Sort::Int32, &["7", "-3", "7.60", "9007199254740993", "042", "0", "true", "false"]),
    (Sort::Double, &["7.60", "0.1", "-0.5", "123456789012345678901.5", "12e56", "$1,005.59"]),
    (Sort::Decimal, &["7.60", "0.000001", "12", "1.", "(5)"]),
    (Sort::Bool, &["true", "false", "1", "0"]),
    (Sort::Date, &["2024-03-01", "1971-03-14", "0001-01-01", "2024-02-30"]),
    (Sort::Date, &[
        "2024-03-01T08:00:00Z", "2024-03-01T08:00:00.123456Z", "2024-03-01T08:00:00.5-05:30",
        "2024-03-01 08:00:00", "2024-03-01T08:00:00.123456789Z", "0001-01-01T00:00:00+01:00",
        "9999-12-31T23:59:59.999999Z", "Tue Mar 05 2024 08:00:00 GMT+0100 (CET)", "1709280000",
    ]),
];

/// The documents of a collection.
pub fn collection(rng: &mut Rng) -> Vec<Value> {
    let (id, shape) = (rng.usize(..14), document_shape(rng, 0));
    let id_shape = self::shape(rng, 2);
    let count = if rng.bool() {
        rng.i32(1..6)
    } else {
        rng.i32(20..50)
    };
    let document = |number: i32| {
        let int = Value::Scalar(Type::Int32, number.to_le_bytes().into());
        let object_id = Value::Scalar(Type::ObjectId, [number as u8; 12].into());
        let id = match id {
            0..=2 => Some(int),
            3 => Some(object_id),
            4 => Some(text(
                Type::String,
                format!("k{}{}", number / 2, " ".repeat(number as usize % 2)).as_bytes(),
            )),
            5 => Some(binary(rng.u8(3..=4), &[number as u8; 16])),
            6 => Some(Value::Document(vec![
                (b"n".into(), int),
                (b"a".into(), value(rng, &id_shape)),
            ])),
            7 => rng.choice([
                int,
                object_id,
                text(Type::String, number.to_string().as_bytes()),
                binary(4, &[number as u8; 16]),
            ]),
            8 => rng.choice([
                Value::Scalar(Type::Int64, i64::from(number / 2).to_le_bytes().into()),
                double(f64::from(number / 2)),
            ]),
            9 => Some(Value::Scalar(
                Type::DateTime,
                i64::from(number).to_le_bytes().into(),
            )),
            10 => Some(int).filter(|_| rng.f32() < 0.8),
            11 => None,
            _ => Some(value(rng, &id_shape)),
        };
        let Value::Document(fields) = value(rng, &shape) else {
            unreachable!()
        };
        Value::Document(
            id.map(|id| (b"_id".into(), id))
                .into_iter()
                .chain(fields)
                .collect(),
        )
    };
    (0..count).map(document).collect()
}

fn drifted(rng: &mut Rng, value: &Value) -> Value {
    match value {
        _ if rng.f32() < 0.07 => {
            let shape = shape(rng, 2);
            self::value(rng, &shape)
        }
        Value::Document(fields) => drifted_document(rng, fields),
        Value::Array(elements) => Value::Array(
            elements
                .iter()
                .map(|element| drifted(rng, element))
                .collect(),
        ),
        scalar => scalar.clone(),
    }
}

/// A document like this one, with some fields lost, renamed or of another shape.
pub fn drifted_document(rng: &mut Rng, fields: &[(Vec<u8>, Value)]) -> Value {
    let mut changed = Vec::new();
    for (key, value) in fields {
        match rng.usize(..25) {
            _ if key == b"_id" => changed.push((key.clone(), value.clone())),
            0 => {}
            1 => changed.push((pick(rng, KEYS).into(), value.clone())),
            _ => changed.push((key.clone(), drifted(rng, value))),
        }
    }
    Value::Document(changed)
}

/// A document that has drifted, or whose subdocuments have come to hold themselves.
pub fn next_night(rng: &mut Rng, document: &Value) -> Value {
    match document {
        Value::Document(fields) if rng.f32() < 0.8 => drifted_document(rng, fields),
        _ => repeated(rng, document),
    }
}

fn repeated(rng: &mut Rng, value: &Value) -> Value {
    match value {
        Value::Document(fields) => {
            let mut changed = Vec::new();
            for (key, inner) in fields {
                let mut inner = repeated(rng, inner);
                if let Value::Document(own) = &mut inner
                    && key != b"_id"
                    && rng.f32() < 0.3
                {
                    own.push((key.clone(), Value::Document(own.clone())));
                }
                changed.push((key.clone(), inner));
            }
            Value::Document(changed)
        }
        Value::Array(elements) => {
            Value::Array(elements.iter().map(|it| repeated(rng, it)).collect())
        }
        scalar => scalar.clone(),
    }
}

pub fn pick<T: Copy>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())]
}

fn document_shape(rng: &mut Rng, depth: usize) -> Shape {
    let field = |index| {
        let key = if rng.bool() {
            KEYS[index]
        } else {
            pick(rng, KEYS)
        };
        let shape = if depth < 2 && rng.f32() < 0.08 {
            Shape::Tree(key, Box::new(document_shape(rng, depth + 2)))
        } else {
            shape(rng, depth + 1)
        };
        (key, pick(rng, &[1.0, 1.0, 0.9, 0.3]), shape)
    };
    Shape::Document(
        (0..4 + usize::from(depth == 0) - depth.min(3))
            .map(field)
            .collect(),
    )
}

fn shape(rng: &mut Rng, depth: usize) -> Shape {
    let inner = |rng: &mut Rng| Box::new(shape(rng, depth + 1));
    match if depth > 3 { 99 } else { rng.usize(..54) } {
        0..=6 => document_shape(rng, depth),
        7..=13 => Shape::Array(inner(rng), rng.usize(0..2), 3),
        14..=15 => Shape::Map(inner(rng)),
        16..=21 => Shape::Either(Box::new([*inner(rng), *inner(rng)])),
        22..=23 => {
            // Lone values beside arrays of their like.
            let twin = shape(&mut rng.clone(), depth + 1);
            Shape::Either(Box::new([Shape::Array(inner(rng), 0, 2), twin]))
        }
        24 => Shape::Array(
            Box::new(Shape::Scalar(pick(rng, &SORTS[..6]), rng.bool())),
            2,
            2,
        ),
        25 => Shape::Array(Box::new(Shape::Scalar(Sort::Double, rng.bool())), 64, 64),
        26 => Shape::Point,
        27 => (0..rng.usize(7..20)).fold(*inner(rng), |deep, _| match rng.bool() {
            true => Shape::Array(Box::new(deep), 1, 1),
            false => Shape::Document(vec![(b"d", 1.0, deep)]),
        }),
        28..=37 => {
            let (sort, all) = pick(rng, &SPELLINGS);
            let mut texts: Vec<_> = (0..rng.usize(1..4)).map(|_| pick(rng, all)).collect();
            texts.extend(pick(rng, &[None, None, None, Some(""), Some("n/a")]));
            Shape::Spelled(Some(sort).filter(|_| rng.f32() < 0.7), texts)
        }
        _ => Shape::Scalar(pick(rng, &SORTS), rng.f32() < 0.6),
    }
}

fn value(rng: &mut Rng, shape: &Shape) -> Value {
    match shape {
        Shape::Scalar(sort, tame) => scalar(rng, *sort, *tame),
        Shape::Document(shapes) => {
            let mut fields = Vec::new();
            for (key, chance, shape) in shapes {
                if rng.f32() < *chance {
                    fields.push((key.to_vec(), value(rng, shape)));
                } else if rng.bool() {
                    fields.push((key.to_vec(), scalar(rng, Sort::Null, false)));
                }
            }
            if rng.f32() < 0.1 {
                rng.shuffle(&mut fields);
            }
            Value::Document(fields)
        }
        Shape::Array(element, least, most) => Value::Array(
            (0..rng.usize(least..=most))
                .map(|_| value(rng, element))
                .collect(),
        ),
        Shape::Map(entry) => {
            let entries = (0..rng.usize(..4)).map(|_| {
                let key = if rng.f32() < 0.03 {
                    pick(rng, KEYS).into()
                } else {
                    format!("2026-03-{:02}", rng.u8(1..29)).into()
                };
                (key, value(rng, entry))
            });
            Value::Document(entries.collect())
        }
        Shape::Point => Value::Document(vec![
            (b"type".into(), text(Type::String, b"Point")),
            (
                b"coordinates".into(),
                Value::Array(vec![double(rng.f64()), double(rng.f64())]),
            ),
        ]),
        Shape::Tree(key, node) => tree(rng, key, node, 0),
        Shape::Spelled(Some(Sort::Date), _) if rng.f32() < 0.01 => {
            Value::Scalar(Type::Int64, 1_709_280_000_000_i64.to_le_bytes().into())
        }
        Shape::Spelled(Some(_), _) if rng.f32() < 0.01 => Value::Array(Vec::new()),
        Shape::Spelled(Some(sort), _) if rng.f32() < 0.7 => scalar(rng, *sort, true),
        Shape::Spelled(_, texts) => text(Type::String, pick(rng, texts).as_bytes()),
        Shape::Either(shapes) => {
            let shape = &shapes[usize::from(rng.f32() < 0.3)];
            value(rng, shape)
        }
    }
}

fn tree(rng: &mut Rng, key: &[u8], node: &Shape, depth: usize) -> Value {
    let mut nodes = Vec::new();
    for _ in 0..rng.usize(..3) {
        let mut node_value = value(rng, node);
        if let Value::Document(fields) = &mut node_value
            && depth < 3
            && rng.f32() < 0.8
        {
            fields.push((key.into(), tree(rng, key, node, depth + 1)));
        }
        nodes.push(node_value);
    }
    Value::Array(nodes)
}

fn scalar(rng: &mut Rng, sort: Sort, tame: bool) -> Value {
    let wild = !tame && rng.f32() < 0.4;
    let long = |ty, int: i64| Value::Scalar(ty, int.to_le_bytes().into());
    let bytes = |rng: &mut Rng, length| {
        std::iter::repeat_with(|| rng.u8(..))
            .take(length)
            .collect::<Vec<_>>()
    };
    match sort {
        Sort::Int32 => Value::Scalar(
            Type::Int32,
            if wild {
                pick(rng, &[i32::MIN, i32::MAX])
            } else {
                rng.i32(-2..5)
            }
            .to_le_bytes()
            .into(),
        ),
        Sort::Int64 if wild => long(
            Type::Int64,
            pick(rng, &[i64::MIN, i64::MAX, (1 << 53) + 1, 1 << 60]),
        ),
        Sort::Int64 => long(Type::Int64, rng.i64(-1 << 40..1 << 40)),
        Sort::Double if wild => {
            let any = f64::from_bits(rng.u64(..));
            double(pick(
                rng,
                &[
                    f64::NAN,
                    f64::INFINITY,
                    f64::NEG_INFINITY,
                    -0.0,
                    5e-324,
                    f64::MAX,
                    1e21,
                    1e23,
                    any,
                ],
            ))
        }
        Sort::Double => double(f64::from(rng.i32(-40..40)) / pick(rng, &[1.0, 4.0, 10.0])),
        Sort::Decimal if wild && rng.f32() < 0.2 => Value::Scalar(Type::Decimal128, bytes(rng, 16)),
        Sort::Decimal => {
            let decimal: bson::Decimal128 = pick(rng, if wild { DECIMALS } else { &DECIMALS[..7] })
                .parse()
                .unwrap();
            Value::Scalar(Type::Decimal128, decimal.bytes().into())
        }
        Sort::Date if wild => {
            let edges = [
                i64::MIN,
                i64::MAX,
                -62_135_596_800_001,
                -62_135_596_800_000,
                253_402_300_799_999,
                253_402_300_800_000,
            ];
            long(Type::DateTime, pick(rng, &edges))
        }
        Sort::Date => long(Type::DateTime, rng.i64(-1 << 40..1 << 41)),
        Sort::Bool => Value::Scalar(Type::Boolean, vec![rng.u8(..2)]),
        Sort::ObjectId => Value::Scalar(Type::ObjectId, bytes(rng, 12)),
        Sort::Uuid => binary(if wild { 3 } else { 4 }, &bytes(rng, 16)),
        Sort::Text if wild && rng.f32() < 0.02 => {
            text(Type::String, "é\"".repeat(30_000).as_bytes())
        }
        Sort::Text if wild => text(
            pick(rng, &[Type::String, Type::Symbol, Type::JavaScriptCode]),
            pick(rng, TEXTS),
        ),
        Sort::Text if tame => text(Type::String, pick(rng, &TEXTS[..TEXTS.len() - 3])),
        Sort::Text => text(Type::String, pick(rng, &TEXTS[TEXTS.len() - 5..])),
        Sort::Binary if wild => binary(
            pick(rng, &[2, 4, 5, 9, 0x80]),
            pick(rng, &[&b""[..], b"\x01\0\0\0x", b"\x10\0\xff"]),
        ),
        Sort::Binary => binary(0, pick(rng, &[&b""[..], b"\0\xff", b"NULL"])),
        Sort::Vector => binary(
            9,
            &[&[if wild { 0x03 } else { 0x27 }, 0][..], &bytes(rng, 8)].concat(),
        ),
        Sort::Null => Value::Scalar(if wild { Type::Undefined } else { Type::Null }, Vec::new()),
        Sort::Rare => {
            let code = text(
                Type::String,
                pick(rng, if wild { TEXTS } else { &TEXTS[..2] }),
            )
            .encode();
            let scope = Value::Document(vec![(
                pick(rng, KEYS).into(),
                scalar(rng, Sort::Text, tame),
            )])
            .encode();
            match rng.usize(..6) {
                0 => Value::Scalar(
                    Type::RegularExpression,
                    [pick(rng, KEYS), b"\0im\0"].concat(),
                ),
                1 => Value::Scalar(Type::Timestamp, bytes(rng, 8)),
                2 => Value::Scalar(Type::MinKey, Vec::new()),
                3 => Value::Scalar(Type::MaxKey, Vec::new()),
                4 => Value::Scalar(Type::DbPointer, [code, bytes(rng, 12)].concat()),
                _ => Value::Scalar(
                    Type::JavaScriptCodeWithScope,
                    prefixed(4, &[code, scope].concat()),
                ),
            }
        }
    }
}

fn double(double: f64) -> Value {
    Value::Scalar(Type::Double, double.to_le_bytes().into())
}

fn text(ty: Type, text: &[u8]) -> Value {
    Value::Scalar(ty, prefixed(0, &[text, b"\0"].concat()))
}

fn binary(subtype: u8, content: &[u8]) -> Value {
    Value::Scalar(Type::Binary, prefixed(-1, &[&[subtype], content].concat()))
}

/// The bytes after their length, which each type counts in its own way.
fn prefixed(more: i32, bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as i32 + more).to_le_bytes(), bytes].concat()
}

impl Value {
    pub fn encode(&self) -> Vec<u8> {
        let element = |key: &[u8], value: &Self| {
            let ty = match value {
                Self::Scalar(ty, _) => *ty,
                Self::Document(_) => Type::EmbeddedDocument,
                Self::Array(_) => Type::Array,
            };
            [&[ty as u8], key, b"\0", &value.encode()].concat()
        };
        let elements: Vec<_> = match self {
            Self::Scalar(_, bytes) => return bytes.clone(),
            Self::Document(fields) => fields
                .iter()
                .map(|(key, value)| element(key, value))
                .collect(),
            Self::Array(values) => (0..)
                .zip(values)
                .map(|(index, it): (u32, _)| element(index.to_string().as_bytes(), it))
                .collect(),
        };
        prefixed(4, &[elements.concat(), vec![0]].concat())
    }
}
