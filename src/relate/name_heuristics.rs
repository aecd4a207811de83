//! Reads what the names of fields and collections suggest: `authorId` suits `users`, and `parent`
//! hints at a tree.
//!
//! The words are English. A name only proposes a reference, which the values must then confirm.

use crate::mapping::{Case, Path, Step};
use crate::plan::word;

/// Last words that mark a field as holding a key.
const MARKS: &str = "id ref uuid guid oid key fk code";
const PARENTS: &str = "parent replyto inreplyto";
/// Parents among people.
const SUPERIORS: &str = "manager supervisor boss reportsto";
const CHILDREN: &str =
    "child children kid subordinate directreport reply subcategory subfolder subtask";
const ANCESTORS: &str = "ancestor ancestry lineage breadcrumb path mpath materializedpath";
/// What people are to a document.
const ROLES: &str = "author owner creator sender recipient assignee reviewer editor \
    member friend follower referrer by";
const PEOPLE: &str = "user account person people member employee staff customer";
/// What follows a collection's name in that of one with more fields of the same documents.
const SUPPLEMENTS: &str =
    "profile detail setting preference info meta metadata extra stat content body";
/// What `by` follows without being a role.
const ORDERINGS: &str = "sortby orderby groupby";
/// Words that name the two ends of one relation.
const PAIRS: [&str; 8] = [
    "sender receiver recipient",
    "from to",
    "source src origin target destination dest dst",
    "follower followee following followed",
    "buyer seller",
    "winner loser",
    "home away",
    "assigner assignee reporter",
];
/// The ends of irregular plurals and their singulars, without any final `s` or `e`.
const IRREGULAR: [(&str, &str); 10] = [
    ("peopl", "person"),
    ("children", "child"),
    ("men", "man"),
    ("criteria", "criterion"),
    ("indic", "index"),
    ("matric", "matrix"),
    ("vertic", "vertex"),
    ("quizz", "quiz"),
    ("leav", "leaf"),
    ("lv", "lf"),
];

/// The words of a name, in a form that singular and plural share.
#[derive(Debug, Clone, Default)]
pub struct Words(Vec<String>);

/// How well a field's name suits a collection.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Suits {
    No,
    /// `authorId` and `users`.
    Role,
    /// `billingAddressId` and `addresses`.
    Partly,
    /// `customerId` and `customers`; `parentId` and its own collection.
    Fully,
}

/// What a reference to its own collection is called.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kin {
    Ancestors,
    Parent,
    Children,
}

/// The name of a field, as that of a possible reference.
#[derive(Debug, Clone, Default)]
pub struct FieldName {
    /// Without the mark. For `author._id` those of `author`.
    words: Words,
    /// It ends in `Id` or the like.
    pub marked: bool,
    /// It is the `_id` or `id` of a subdocument.
    pub extended: bool,
    pub plural: bool,
    says_id: bool,
}

fn stem(word: &str) -> String {
    let cut = Some(word.trim_end_matches(['s', 'e']))
        .filter(|cut| !cut.is_empty())
        .unwrap_or(word);
    let respelled =
        |(end, usual): &(&str, &str)| Some(format!("{}{usual}", cut.strip_suffix(end)?));
    IRREGULAR
        .iter()
        .chain(&[("y", "i")])
        .find_map(respelled)
        .unwrap_or_else(|| cut.into())
}

fn split(name: &str) -> Vec<String> {
    word(name, Case::Snake)
        .split('_')
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

fn is_among(stemmed: &str, list: &str) -> bool {
    list.split(' ').any(|word| stem(word) == stemmed)
}

impl Words {
    pub fn of(name: &str) -> Self {
        Self(split(name))
    }

    /// Those of the last name in a path.
    pub fn of_field(path: &Path) -> Self {
        let name = path.last_key().map(|key| key.lossy());
        Self::of(&name.unwrap_or_default())
    }

    /// If these words end in the others, what stands before those.
    pub fn before(&self, end: &Self) -> Option<FieldName> {
        let (start, own_end) = self.0.split_at(self.0.len().checked_sub(end.0.len())?);
        if stem(&own_end.concat()) != stem(&end.0.concat()) {
            return None;
        }
        Some(FieldName {
            words: Self(start.to_vec()),
            ..FieldName::default()
        })
    }

    /// The last words as one, from all of them to the last alone. Mongoose calls `BlogPost`'s
    /// collection `blogposts`.
    pub fn endings(&self) -> impl Iterator<Item = String> {
        (0..self.0.len()).map(|start| stem(&self.0[start..].concat()))
    }

    /// The first words as one, from the first alone to all but the last.
    pub fn starts(&self) -> impl Iterator<Item = String> {
        (1..self.0.len()).map(|end| stem(&self.0[..end].concat()))
    }

    fn ends_among(&self, list: &str) -> bool {
        self.endings().any(|ending| is_among(&ending, list))
    }

    /// If this name starts with the other's, whether what follows marks a supplement:
    /// `customer_profiles`.
    pub fn extends(&self, other: &Self) -> Option<bool> {
        let whole = other.endings().next()?;
        let end = 1 + self.starts().position(|start| start == whole)?;
        Some(is_among(&stem(&self.0[end..].concat()), SUPPLEMENTS))
    }
}

impl FieldName {
    pub fn of(path: &Path) -> Self {
        let mut fields = path.0.iter().rev().filter_map(|step| match step {
            Step::Field(key) => Some(split(&key.lossy())),
            _ => None,
        });
        let mut words = fields.next().unwrap_or_default();
        let mark = words.pop_if(|last| is_among(&stem(last), MARKS));
        let marked = mark.is_some();
        let says_id = mark.is_some_and(|mark| stem(&mark) == "id");
        let plural = words.last().is_some_and(|last| last.ends_with('s'));
        let outer = fields.next().filter(|_| words.is_empty());
        Self {
            marked,
            says_id,
            extended: outer.is_some(),
            plural,
            words: Words(outer.unwrap_or(words)),
        }
    }

    /// `userid` read as `userId`. Only a collection that it then suits tells it from `liquid`.
    pub fn unglued(&self) -> Option<Self> {
        let mut words = self.words.clone();
        if self.marked {
            return None;
        }
        let last = words.0.last_mut()?;
        let subject = last
            .strip_suffix('s')
            .unwrap_or(last)
            .strip_suffix("id")
            .filter(|start| start.len() > 2)?;
        last.truncate(subject.len());
        Some(Self {
            words,
            marked: true,
            says_id: true,
            plural: false,
            extended: false,
        })
    }

    /// Whether the names differ only in numbers, or in words that make a pair: `user` and `user2`,
    /// `senderId` and `receiverId`.
    pub fn pairs_with(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|name| {
            let words = name
                .words
                .0
                .iter()
                .map(|word| word.trim_end_matches(|it: char| it.is_ascii_digit()));
            words
                .filter(|word| !word.is_empty())
                .map(stem)
                .collect::<Vec<_>>()
        });
        let are_a_pair = |(one, other): (&String, &String)| {
            one == other
                || PAIRS
                    .iter()
                    .any(|pair| is_among(one, pair) && is_among(other, pair))
        };
        self.marked == other.marked
            && ours.len() == theirs.len()
            && ours.iter().zip(&theirs).all(are_a_pair)
    }

    /// Whether it says what its key is of, as `userId` does and `id` does not.
    pub fn has_subject(&self) -> bool {
        !self.words.0.is_empty()
    }

    /// Whether it is like `userId` or `author._id`.
    pub fn is_id(&self) -> bool {
        self.says_id && self.has_subject()
    }

    fn is_role(&self) -> bool {
        (self.words.ends_among(ROLES) && !self.words.ends_among(ORDERINGS))
            || self.words.ends_among(SUPERIORS)
    }

    pub fn words(&self) -> &Words {
        &self.words
    }

    /// What the names of the collections end in that it suits as a role, if it is one.
    pub fn role_endings(&self) -> impl Iterator<Item = String> {
        let is_role = self.is_role();
        PEOPLE.split(' ').filter(move |_| is_role).map(stem)
    }

    /// The name of any collection that it suits ends in one of these.
    pub fn suitable_endings(&self) -> impl Iterator<Item = String> {
        self.words.endings().chain(self.role_endings())
    }

    pub fn suits(&self, collection: &Words) -> Suits {
        let (Some(field), Some(whole)) = (self.words.endings().next(), collection.endings().next())
        else {
            return Suits::No;
        };
        if field == whole {
            Suits::Fully
        } else if self.words.endings().any(|ending| ending == whole)
            || collection.endings().any(|end| end == field)
        {
            Suits::Partly
        } else if collection.ends_among(PEOPLE) && self.is_role() {
            Suits::Role
        } else {
            Suits::No
        }
    }

    /// What it would be in a tree of this collection: `parentId`, `parentCategory`, `children`.
    pub fn kin(&self, own: &Words, repeated: bool) -> Option<Kin> {
        let mut words = self.words.clone();
        if let (2.., Some(last)) = (words.0.len(), words.0.last())
            && (own.endings().any(|ending| ending == stem(last)) || stem(last) == stem("node"))
        {
            words.0.pop();
        }
        let is = |list| {
            [&words, &self.words]
                .iter()
                .any(|name| name.endings().take(1).any(|all| is_among(&all, list)))
        };
        match repeated {
            true if is(ANCESTORS) => Some(Kin::Ancestors),
            true if is(CHILDREN) => Some(Kin::Children),
            false if is(PARENTS) || (is(SUPERIORS) && own.ends_among(PEOPLE)) => Some(Kin::Parent),
            _ => None,
        }
    }

    pub fn could_be_path(&self) -> bool {
        self.words.ends_among(ANCESTORS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn field(path: &str) -> FieldName {
        FieldName::of(&path.parse().unwrap())
    }

    #[test]
    fn a_field_suits_the_collection_that_it_names() {
        let cases = [
            ("categoryId", "categories", Suits::Fully),
            ("movie_ids[]", "Movies", Suits::Fully),
            ("statusCode", "statuses", Suits::Fully),
            ("blogPostID", "blogposts", Suits::Fully),
            ("items[].product._id", "products", Suits::Fully),
            ("billingAddressId", "addresses", Suits::Partly),
            ("files_id", "fs.files", Suits::Partly),
            ("createdBy", "users", Suits::Role),
            ("personId", "people", Suits::Fully),
            ("childId", "children", Suits::Fully),
            ("shelfId", "shelves", Suits::Fully),
            ("sortBy", "users", Suits::No),
            ("quantity", "users", Suits::No),
            ("id", "ids", Suits::No),
        ];
        for (path, collection, expected) in cases {
            assert_eq!(
                field(path).suits(&Words::of(collection)),
                expected,
                "{path}"
            );
        }
    }

    #[test]
    fn kin_depends_on_the_collection_and_the_number() {
        let kin = |path, own, repeated| field(path).kin(&Words::of(own), repeated);
        assert_eq!(
            kin("parentCategoryId", "categories", false),
            Some(Kin::Parent)
        );
        assert_eq!(kin("managerId", "employees", false), Some(Kin::Parent));
        assert_eq!(kin("managerId", "departments", false), None);
        assert_eq!(kin("children[]", "families", true), Some(Kin::Children));
        assert_eq!(kin("children", "families", false), None);
    }
}
