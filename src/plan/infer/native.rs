//! Lists and structs, for values regular enough that those hold them exactly.

use super::shapes::map_evidence;
use super::types::{groups, grown};
use super::{At, Inference, Pins, UNSEEN};
use crate::document::{Kind, Kinds};
use crate::mapping::{Field, Path, Step, TypeName};
use crate::plan::hints::Hint;
use crate::plan::names::{Namespace, finished, word};
use crate::profile::{Flags, Node};
use crate::target::{Gaps, StructField, Type};

/// Each level and leaf costs in every row, so past these JSON is the better column.
const MAX_LEVELS: usize = 30;
const MAX_PARTS: usize = 1000;

/// The parts of one native type, as entries of the full mapping.
struct Parts {
    top: usize,
    /// The mapping lists the parts.
    listed: bool,
    entries: Vec<(Path, Field)>,
}

impl Inference<'_> {
    /// The list or struct for values of these kinds, or `None` if they are too irregular.
    pub(super) fn native_type(
        &mut self,
        node: &Node,
        kinds: Kinds,
        hint: &Hint,
        at: &At,
        listed: bool,
    ) -> Option<Type> {
        let mut parts = Parts {
            top: at.path.0.len(),
            listed,
            entries: Vec::new(),
        };
        let ty = self.part(node, kinds, hint, &at.path, &mut parts);
        match ty {
            Some(_) => self.schema.entries.extend(parts.entries),
            None => {
                let what = "is too irregular for a list or struct, so it is JSON".into();
                self.decide(
                    &at.path,
                    what,
                    "layout = \"tables\" in a mapping gives typed columns",
                );
            }
        }
        ty
    }

    fn part(
        &self,
        node: &Node,
        kinds: Kinds,
        hint: &Hint,
        path: &Path,
        parts: &mut Parts,
    ) -> Option<Type> {
        if path.0.len() - parts.top > MAX_LEVELS || parts.entries.len() > MAX_PARTS {
            return None;
        }
        if kinds == Kind::Array.into() {
            let element = node.array.as_ref().map_or(&*UNSEEN, |array| &array.element);
            let element = self.inner_part(element, hint, Step::Elements, path, parts, None)?;
            return Some(Type::List {
                element: element.into(),
            });
        }
        if kinds == Kind::Document.into() {
            return self.struct_part(node, hint, path, parts);
        }
        let listed = parts.listed && hint.choice.ty.is_some();
        let plain_binary = !node.flags.has(Flags::VARIED_SUBTYPE) && node.subtype.unwrap_or(0) == 0;
        let regular = groups(node, kinds).len() <= 1 && plain_binary;
        if let (Some(TypeName::Exactly(ty)), true) = (&hint.choice.ty, listed && self.is_updating())
        {
            return grown(ty, node, kinds).filter(|ty| plain_binary && *ty != Type::Json);
        }
        let ty = self.scalar_type(
            node,
            if listed {
                hint.choice
            } else {
                Hint::default().choice
            },
            kinds,
        );
        ((listed || regular) && ty != Type::Json && !ty.is_native()).then_some(ty)
    }

    fn struct_part(
        &self,
        node: &Node,
        hint: &Hint,
        path: &Path,
        parts: &mut Parts,
    ) -> Option<Type> {
        let object = node.object.as_deref();
        let listed = parts.listed && hint.has_fields();
        if !listed
            && hint
                .choice
                .map
                .unwrap_or_else(|| object.and_then(map_evidence).is_some())
        {
            return None;
        }
        let keys = self.keys_in_order(object, hint, listed && self.pins == Pins::Hold);
        let (mut names, mut namespace) = (vec![String::new(); keys.len()], Namespace::default());
        let given = |index: usize| {
            hint.child(&Step::Field(keys[index].clone()))
                .choice
                .column
                .clone()
        };
        let styled = |index: usize| finished(&word(&keys[index].lossy(), self.case));
        let mut by_claim: Vec<_> = (0..keys.len()).collect();
        by_claim.sort_by_cached_key(|index| {
            (
                given(*index).is_none(),
                styled(*index) != keys[*index].lossy(),
                &keys[*index],
            )
        });
        for index in by_claim {
            names[index] = namespace.claim_numbered(
                &given(index).unwrap_or_else(|| styled(index)),
                str::to_owned,
            );
        }
        let fields = keys.into_iter().zip(names).map(|(key, name)| {
            let node = object
                .and_then(|object| object.field(&key.0))
                .unwrap_or(&UNSEEN);
            let ty = self.inner_part(
                node,
                hint,
                Step::Field(key.clone()),
                path,
                parts,
                Some(name.clone()),
            )?;
            Some(StructField { name, key, ty })
        });
        let fields: Vec<_> = fields.collect::<Option<_>>()?;
        (!fields.is_empty()).then_some(Type::Struct { fields })
    }

    fn inner_part(
        &self,
        node: &Node,
        above: &Hint,
        step: Step,
        path: &Path,
        parts: &mut Parts,
        column: Option<String>,
    ) -> Option<Type> {
        let (hint, path) = (above.child(&step), path.then(step));
        let kinds = match (hint.structure(), &hint.choice.ty) {
            (structure, _) if parts.listed && !structure.is_empty() => structure,
            (_, Some(_)) if parts.listed => node.kinds() & Kinds::SCALARS,
            _ => node.kinds(),
        };
        if self.is_updating() && !node.kinds().is_within(kinds) {
            return None;
        }
        let entry = parts.entries.len();
        parts.entries.push((
            path.clone(),
            Field {
                column,
                ..Field::default()
            },
        ));
        let ty = self.part(node, kinds, hint, &path, parts)?;
        parts.entries[entry].1.ty = (!ty.is_native()).then(|| TypeName::from(&ty));
        Some(ty)
    }
}

/// Where values of these kinds, in a place that exists `instances` times, have nulls.
pub(super) fn gaps(node: &Node, kinds: Kinds, instances: u64) -> Gaps {
    let lacks = |kind| kinds.has(kind) && node.count(kinds) < instances;
    let mut all = Gaps {
        null_lists: lacks(Kind::Array) || lacks(Kind::Vector),
        null_structs: lacks(Kind::Document),
        null_elements: false,
    };
    let mut add = |inner: &Node, instances| {
        let below = gaps(inner, inner.kinds(), instances);
        all.null_lists |= below.null_lists;
        all.null_structs |= below.null_structs;
        all.null_elements |= below.null_elements;
    };
    if let Some(object) = node.object.as_ref().filter(|_| kinds.has(Kind::Document)) {
        // Under a null struct its lists are null too.
        let instances = if object.collapsed.is_some() {
            u64::MAX
        } else {
            instances
        };
        object
            .fields
            .iter()
            .chain(&object.collapsed)
            .for_each(|field| add(field, instances));
    }
    if let Some(array) = node.array.as_ref().filter(|_| kinds.has(Kind::Array)) {
        add(&array.element, array.element.total());
        all.null_elements |= array.element.count(Kind::Null) > 0;
    }
    all
}
