//! Rules for paths, compiled to a state machine that is walked beside a document.
//!
//! Arrays are looked through, as in a MongoDB projection. A tree has one table for all its depths,
//! so a rule for `replies[].email` also holds for `replies[].replies[].email`, and so on down.
//! Where several rules fit one place, the first wins.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;

use super::path::{Path, Step};
use crate::document::Key;

/// What holds at each place of a document.
#[derive(Debug, Clone)]
pub struct PathRules<T> {
    /// The root's is the first.
    states: Vec<MatchState<T>>,
}

#[derive(Debug, Clone)]
struct MatchState<T> {
    rule: Option<T>,
    /// The state below each key that some rule names.
    named: BTreeMap<Vec<u8>, usize>,
    /// The state below all other keys.
    any: Option<usize>,
}

/// What holds at and below one place.
#[derive(Debug)]
pub struct RulesAt<'r, T> {
    states: &'r [MatchState<T>],
    here: &'r MatchState<T>,
}

/// What is left of one rule's path, part of the way down.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Remainder<'p> {
    rule: usize,
    steps: &'p [Step],
    /// The array that the last step has entered, under whose name the steps apply again.
    tree: Option<&'p Key>,
}

type Remainders<'p> = BTreeSet<Remainder<'p>>;

impl<T: Clone> PathRules<T> {
    pub fn new(rules: &[(Path, T)]) -> Self {
        let mut whole = Remainders::new();
        for (rule, (path, _)) in rules.iter().enumerate() {
            let (steps, tree) = (&path.0[..], None);
            Remainder { rule, steps, tree }.add_to(&mut whole);
        }
        let mut places = IndexSet::from([whole]);
        let mut states = Vec::new();
        while let Some(place) = places.get_index(states.len()).cloned() {
            let mut state_below = |key| {
                let below = after(&place, key);
                (!below.is_empty()).then(|| places.insert_full(below).0)
            };
            let mut named = BTreeMap::new();
            for key in named_keys(&place) {
                named.extend(state_below(Some(key)).map(|state| (key.0.clone(), state)));
            }
            let ended = place.iter().find(|path| path.steps.is_empty());
            states.push(MatchState {
                rule: ended.map(|path| rules[path.rule].1.clone()),
                named,
                any: state_below(None),
            });
        }
        Self { states }
    }
}

impl<T: Clone> Default for PathRules<T> {
    fn default() -> Self {
        Self::new(&[])
    }
}

impl<T> PathRules<T> {
    pub fn root(&self) -> RulesAt<'_, T> {
        RulesAt {
            states: &self.states,
            here: &self.states[0],
        }
    }

    /// The rules that hold on the way from the root to a path, the path's own last.
    pub fn along(&self, path: &Path) -> Vec<&T> {
        let mut place = self.root();
        let mut rules = Vec::from_iter(place.rule());
        for step in path.through_arrays() {
            let below = match step {
                Step::Field(key) => place.below(&key.0),
                _ => place.below_any(),
            };
            let Some(below) = below else { break };
            rules.extend(below.rule());
            place = below;
        }
        rules
    }
}

impl<'r, T> RulesAt<'r, T> {
    pub fn rule(self) -> Option<&'r T> {
        self.here.rule.as_ref()
    }

    /// `None` if no rule reaches that far.
    pub fn below(self, key: &[u8]) -> Option<Self> {
        self.go_to(self.here.named.get(key).copied().or(self.here.any))
    }

    /// What holds below a key that no rule names.
    pub fn below_any(self) -> Option<Self> {
        self.go_to(self.here.any)
    }

    fn go_to(self, state: Option<usize>) -> Option<Self> {
        let here = &self.states[state?];
        Some(Self { here, ..self })
    }
}

// Deriving these would ask the same of `T`.
impl<T> Copy for RulesAt<'_, T> {}

impl<T> Clone for RulesAt<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<'p> Remainder<'p> {
    /// `**` can stand for no key at all, so what follows it is added too.
    fn add_to(self, set: &mut Remainders<'p>) {
        set.insert(self);
        if let [Step::Anywhere, steps @ ..] = self.steps {
            Self { steps, ..self }.add_to(set);
        }
    }

    /// What is left after the first step, which must be a name or `*`.
    fn advanced(self) -> Self {
        let arrays = self.steps[1..]
            .iter()
            .take_while(|step| **step == Step::Elements);
        let steps = &self.steps[1 + arrays.count()..];
        let tree = match self.steps {
            [Step::Field(key), Step::Elements, _, ..] => Some(key),
            _ => None,
        };
        Self {
            steps,
            tree,
            ..self
        }
    }
}

fn named_keys<'p>(paths: &Remainders<'p>) -> BTreeSet<&'p Key> {
    let mut keys = BTreeSet::new();
    for path in paths {
        keys.extend(path.tree);
        if let Some(Step::Field(key)) = path.steps.first() {
            keys.insert(key);
        }
    }
    keys
}

/// What is left of the paths below one key or, for `None`, below a key that none of them names.
fn after<'p>(paths: &Remainders<'p>, key: Option<&Key>) -> Remainders<'p> {
    let mut below = Remainders::new();
    for path in paths {
        if key.is_some() && path.tree == key {
            path.add_to(&mut below);
        }
        match path.steps.first() {
            None => {}
            Some(Step::Field(name)) if Some(name) != key => {}
            Some(Step::Anywhere) => path.add_to(&mut below),
            Some(_) => path.advanced().add_to(&mut below),
        }
    }
    below
}
