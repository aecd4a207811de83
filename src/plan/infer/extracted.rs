//! The fields that get columns beside a column that holds their whole subdocument.

use indexmap::IndexMap;

use super::collection::Inference;
use super::paths::MAX_LEVELS;
use super::site::Site;
use crate::document::{Key, Kind};
use crate::error::Result;
use crate::mapping::{MappingNode, Nested, Path, Step};
use crate::plan::case_style::word;
use crate::plan::routes::{ObjectRoute, Route};
use crate::plan::rules::maps::map_evidence;
use crate::profile::{Node, Object};

impl Inference<'_> {
    /// The copies that the mapping's `extract` asks for, or else the parts of a key.
    pub(super) fn extracted(
        &mut self,
        node: &Node,
        listed: &MappingNode,
        site: &Site,
    ) -> Result<Option<ObjectRoute>> {
        let mut paths = Vec::new();
        if !site.is_copy {
            paths.clone_from(&listed.choice.extract);
        }
        if let Some(object) = &node.object
            && paths.is_empty()
            && !site.is_closed
            && self.key_paths.contains(&site.path)
        {
            leaf_paths(object, &Path::default(), &mut paths);
        }
        let is_name = |step: &Step| matches!(step, Step::Field(_));
        if paths
            .iter()
            .any(|path| path.is_root() || !path.0.iter().all(is_name))
        {
            let problem = format!(
                "`extract` of `{}` takes field names and dots only",
                site.path
            );
            return Err(self.schema.conflict(listed.choice.line, &problem));
        }
        if paths.is_empty() {
            return Ok(None);
        }
        let steps: Vec<_> = paths.iter().map(|path| path.0.as_slice()).collect();
        let inside = Site {
            is_copy: true,
            layout: Nested::Json,
            ..site.clone()
        };
        let copies = self.copies(node, &steps, listed, &inside)?;
        self.entry(&site.path).extract = paths;
        Ok(Some(copies))
    }

    fn copies(
        &mut self,
        node: &Node,
        paths: &[&[Step]],
        listed: &MappingNode,
        site: &Site,
    ) -> Result<ObjectRoute> {
        let mut by_key = IndexMap::<&Key, Vec<&[Step]>>::new();
        for path in paths {
            if let [Step::Field(key), rest @ ..] = path {
                by_key.entry(key).or_default().push(rest);
            }
        }
        let mut route = ObjectRoute {
            repeats: node.object.as_deref().is_some_and(Object::may_repeat_keys),
            ..ObjectRoute::default()
        };
        for (key, below) in by_key {
            let (field, listed) = (node.field(&key.0), listed.field(key));
            let mut inner = site.field(key, word(&key.lossy(), self.case), true, self.case);
            route.keys.insert(&key.0);
            if below.iter().any(|rest| rest.is_empty()) {
                // A path that was added to `extract` by hand has no entry yet.
                inner.is_closed &= !listed.held().is_empty();
                route.fields.push(self.route(field, listed, inner)?);
            } else {
                inner.is_closed = self.subject.is_closed;
                route.fields.push(Route {
                    object: Some(self.copies(field, &below, listed, &inner)?.into()),
                    ..Route::default()
                });
            }
        }
        Ok(route)
    }
}

/// The paths to the parts of a key that is a subdocument.
fn leaf_paths(object: &Object, above: &Path, paths: &mut Vec<Path>) {
    if map_evidence(object).is_some() {
        return;
    }
    for (key, field) in object.named_fields() {
        let path = above.then(Step::Field(key.clone()));
        match &field.object {
            Some(inner) if field.kinds() == Kind::Document.into() && path.0.len() < MAX_LEVELS => {
                leaf_paths(inner, &path, paths);
            }
            _ => paths.push(path),
        }
    }
}
