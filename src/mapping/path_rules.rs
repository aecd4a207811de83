//! Rules for paths, compiled to a state machine that is walked beside a document.
//!
//! Arrays are looked through, as in a MongoDB projection. A tree has one table for all its depths,
//! so a rule for `replies[].email` also holds for `replies[].replies[].email`, and so on down.
//! Where several rules fit one place, the first wins.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use indexmap::IndexSet;

use super::path::{Path, Step};
use crate::document::Key;

/// What holds at each place of a document.
#[derive(Debug, Clone)]
pub struct PathRules<T> {
    rules: Vec<T>,
    states: Vec<MatchState>,
    root: Arrival,
}

/// Where each key of a place leads.
#[derive(Debug, Clone)]
struct MatchState {
    /// For the keys that some rule names.
    named: HashMap<Vec<u8>, Arrival>,
    /// The [`sieve_bit`] of each of those. Most keys have no rule, and need then not be hashed.
    sieve: u64,
    /// For all other keys.
    any: Option<Arrival>,
}

/// The rule that holds at a place stands apart from its state, so that any number of rules such as
/// `**.email` need only one state.
#[derive(Debug, Clone, Copy)]
struct Arrival {
    rule: Option<usize>,
    state: usize,
}

/// What holds at and below one place.
#[derive(Debug)]
pub struct RulesAt<'r, T> {
    all: &'r PathRules<T>,
    here: &'r Arrival,
}

/// What is left of one rule's path, part of the way down.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Remainder<'p> {
    rule: usize,
    steps: &'p [Step],
    /// The array that the last step has entered, under whose name the steps apply again.
    tree: Option<&'p Key>,
}

/// The rules that reach a place.
#[derive(Default)]
struct Reaching<'p> {
    /// Those whose paths end there.
    ended: BTreeSet<usize>,
    /// Those that go on below it.
    open: BTreeSet<Remainder<'p>>,
}

impl<T: Clone> PathRules<T> {
    pub fn new(rules: &[(Path, T)]) -> Self {
        let mut whole = Reaching::default();
        for (rule, (path, _)) in rules.iter().enumerate() {
            let (steps, tree) = (&path.0[..], None);
            whole.add(Remainder { rule, steps, tree });
        }
        let root = Arrival {
            rule: whole.ended.first().copied(),
            state: 0,
        };
        let mut places = IndexSet::from([whole.open]);
        let mut states = Vec::new();
        while let Some(place) = places.get_index(states.len()) {
            let (any, by_name) = one_step_down(place);
            let for_any = Arrival {
                rule: any.ended.first().copied(),
                state: places.insert_full(any.open.clone()).0,
            };
            let mut named = HashMap::default();
            for (key, own) in by_name {
                let mut state = for_any.state;
                if !own.open.is_subset(&any.open) {
                    state = places.insert_full(&own.open | &any.open).0;
                }
                let rule = own.ended.union(&any.ended).next().copied();
                named.insert(key.0.clone(), Arrival { rule, state });
            }
            let reaches_any = !any.ended.is_empty() || !any.open.is_empty();
            let any = reaches_any.then_some(for_any);
            let sieve = named.keys().fold(0, |sieve, key| sieve | sieve_bit(key));
            states.push(MatchState { named, sieve, any });
        }
        Self {
            rules: rules.iter().map(|(_, rule)| rule.clone()).collect(),
            states,
            root,
        }
    }
}

#[inline]
fn sieve_bit(key: &[u8]) -> u64 {
    let first = key.first().map_or(0, |byte| usize::from(*byte));
    1 << ((first + 5 * key.len()) % 64)
}

impl<T: Clone> Default for PathRules<T> {
    fn default() -> Self {
        Self::new(&[])
    }
}

impl<T> PathRules<T> {
    pub fn root(&self) -> RulesAt<'_, T> {
        RulesAt {
            all: self,
            here: &self.root,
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
        Some(&self.all.rules[self.here.rule?])
    }

    /// `None` if no rule reaches that far.
    #[inline]
    pub fn below(self, key: &[u8]) -> Option<Self> {
        let state = &self.all.states[self.here.state];
        let may_be_named = state.sieve & sieve_bit(key) != 0;
        let named = may_be_named.then(|| state.named.get(key)).flatten();
        let here = named.or(state.any.as_ref())?;
        Some(Self { here, ..self })
    }

    /// What holds below a key that no rule names.
    pub fn below_any(self) -> Option<Self> {
        let here = self.all.states[self.here.state].any.as_ref()?;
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

impl<'p> Reaching<'p> {
    fn add(&mut self, path: Remainder<'p>) {
        if path.steps.is_empty() {
            self.ended.insert(path.rule);
        }
        if !path.steps.is_empty() || path.tree.is_some() {
            self.open.insert(path);
        }
        // `**` can stand for no key at all, so what follows it is added too.
        if let [Step::Anywhere, steps @ ..] = path.steps {
            self.add(Remainder { steps, ..path });
        }
    }
}

impl Remainder<'_> {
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

/// The rules that reach below every key, and those that reach only below the key that they name.
fn one_step_down<'p>(
    paths: &BTreeSet<Remainder<'p>>,
) -> (Reaching<'p>, BTreeMap<&'p Key, Reaching<'p>>) {
    let (mut any, mut by_name) = (Reaching::default(), BTreeMap::<_, Reaching>::new());
    for path in paths {
        if let Some(key) = path.tree {
            by_name.entry(key).or_default().add(*path);
        }
        match path.steps.first() {
            None => {}
            Some(Step::Field(key)) => by_name.entry(key).or_default().add(path.advanced()),
            Some(Step::Anywhere) => any.add(*path),
            Some(_) => any.add(path.advanced()),
        }
    }
    (any, by_name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_for_any_depth_share_one_state() {
        let rule = |number| (format!("**.k{number}").parse().unwrap(), number);
        let rules = PathRules::new(&Vec::from_iter((0..500).map(rule)));
        assert_eq!(rules.states.len(), 1);
        assert_eq!(rules.along(&"a.k7[].k499.b".parse().unwrap()), [&7, &499]);
    }
}
