//! The view `(ancestor, descendant, depth)` of each tree. A node is its own ancestor at depth 0.
//!
//! Under `--union` the view starts with the database, and no walk leaves it.

use super::sql::{Sql, column_named, join};
use crate::plan::{Columns, Table, Tree, TreeShape};
use crate::target::Type;

/// Longer than any path. Not every database takes SUBSTRING without a length.
const ALL: usize = 1_000_000;

/// The parts of one view's query.
struct View<'a> {
    sql: &'a Sql<'a>,
    tree: &'a Tree,
    /// The root table as `n`, and the table of the links as `l`.
    nodes: String,
    links: String,
    /// The node's key, that of the node whose link it is, and the link.
    key: Term<'a>,
    owner: Term<'a>,
    link: Term<'a>,
    /// Under `--union`, the column of the database in the nodes and the view, and in the links.
    within: Option<[String; 2]>,
    /// The view's columns.
    names: [String; 3],
}

#[derive(Clone)]
struct Term<'a> {
    sql: String,
    ty: &'a Type,
}

impl Sql<'_> {
    pub fn view_query(&self, tree: &Tree) -> String {
        View::new(self, tree).query()
    }

    pub fn views(&self) -> String {
        let create = |table: &Table, trees: &[&Tree]| {
            let mut text = String::new();
            for tree in trees {
                let name = self.qualified(table.schema.as_deref(), &tree.view);
                text += &self.create_view(tree, &name, &self.view_query(tree));
            }
            text
        };
        self.for_each_on(&self.outcome.relations.trees, |tree| &tree.nodes, create)
    }
}

impl<'a> View<'a> {
    fn new(sql: &'a Sql<'a>, tree: &'a Tree) -> Self {
        let table = |columns: &Columns, alias: &str| {
            format!("{} AS {alias}", sql.viewed(&sql.plan.tables[columns.place]))
        };
        let term = |columns: &Columns, number: usize, alias: &str| {
            let column = column_named(&sql.plan.tables[columns.place], &columns.columns[number]);
            let column = column.expect("a tree names its columns");
            Term {
                sql: format!("{alias}.{}", sql.identifier(&column.name)),
                ty: &column.shape.ty,
            }
        };
        let mut view = Self {
            sql,
            tree,
            nodes: table(&tree.nodes, "n"),
            links: table(&tree.links, "l"),
            key: term(&tree.nodes, 0, "n"),
            owner: term(&tree.links, 0, "l"),
            link: term(&tree.links, 1, "l"),
            within: (tree.within.as_ref()).map(|it| it.each_ref().map(|name| sql.identifier(name))),
            names: ["ancestor", "descendant", "depth"].map(|name| sql.identifier(name)),
        };
        if tree.links.columns.len() > 2 {
            let texts = (1..tree.links.columns.len())
                .map(|number| view.text(&term(&tree.links, number, "l")));
            view.link = Term {
                sql: format!("COALESCE({})", join(texts, ", ")),
                ty: &Type::String,
            };
        }
        view
    }

    /// Something made of the database's column in the table with this alias, or else nothing.
    fn with_database(&self, alias: &str, text: impl Fn(&str, &str) -> String) -> String {
        let Some([name, of_links]) = &self.within else {
            return String::new();
        };
        let own = if alias == "l" { of_links } else { name };
        text(&format!("{alias}.{own}"), name)
    }

    fn select_database(&self, alias: &str) -> String {
        self.with_database(alias, |column, name| format!("{column} AS {name}, "))
    }

    fn by_database(&self, alias: &str) -> String {
        self.with_database(alias, |column, _| format!("{column}, "))
    }

    /// The further condition that a table's rows are of the same database as the walk's.
    fn and_within(&self, alias: &str, walk: &str) -> String {
        self.with_database(alias, |column, name| {
            format!(" AND {column} = {walk}.{name}")
        })
    }

    fn query(&self) -> String {
        match self.tree.shape {
            TreeShape::Parent | TreeShape::Children => self.walk_down(),
            TreeShape::Ancestors => {
                let position = self.sql.plan.tables[self.tree.links.place].key.last();
                let order = format!(
                    "l.{}{}",
                    self.sql.identifiers(position),
                    if self.tree.nearest_first { "" } else { " DESC" }
                );
                self.listed(&self.links, "l", &self.owner, &self.link, &order)
            }
            TreeShape::Path(separator) => self.split_path(separator),
        }
    }

    /// While no node has two parents, a walk down can come back only to where it started. Otherwise
    /// each walk remembers the nodes that it has passed.
    fn walk_down(&self) -> String {
        let Self {
            nodes,
            links,
            key,
            owner,
            link,
            names: [ancestor, descendant, depth],
            ..
        } = self;
        let reached = Term {
            sql: format!("w.{descendant}"),
            ty: key.ty,
        };
        let (next, joins) = match self.tree.shape {
            TreeShape::Parent => (
                owner,
                format!(
                    "JOIN {links} ON {}{}",
                    self.compare(link, "=", &reached),
                    self.and_within("l", "w")
                ),
            ),
            _ => (
                key,
                format!(
                    "JOIN {links} ON {} = {}{} JOIN {nodes} ON {}{}",
                    owner.sql,
                    reached.sql,
                    self.and_within("l", "w"),
                    self.compare(key, "=", link),
                    self.and_within("n", "w")
                ),
            ),
        };
        let mut columns = vec![
            (ancestor.as_str(), key.sql.clone(), format!("w.{ancestor}")),
            (descendant, key.sql.clone(), next.sql.clone()),
            (
                depth,
                self.integer("0"),
                self.integer(&format!("w.{depth} + 1")),
            ),
        ];
        let (mut is_new, mut result) = (
            format!("{} <> w.{ancestor}", next.sql),
            format!("w.{depth} AS {depth} FROM unbson_walk AS w"),
        );
        if self.tree.shared_children {
            let marked = self.concat(&self.concat("'<'", &self.text(key)), "'>'");
            columns.push((
                "passed",
                self.long_text(&marked),
                self.long_text(&self.concat("w.passed", &marked)),
            ));
            is_new = format!("{} = 0", self.sql.position(&marked, "w.passed"));
            result = format!(
                "MIN(w.{depth}) AS {depth} FROM unbson_walk AS w \
                 GROUP BY {}w.{ancestor}, w.{descendant}",
                self.by_database("w")
            );
        }
        let walk = self.recursive(&columns, nodes, "n", &format!("{joins}\n  WHERE {is_new}"));
        format!(
            "{walk}SELECT {}w.{ancestor} AS {ancestor}, w.{descendant} AS {descendant}, {result}",
            self.select_database("w")
        )
    }

    /// Cuts one part off the front of each path at a time.
    fn split_path(&self, separator: char) -> String {
        let separator = self.sql.literal(&separator.to_string());
        let end = self.sql.position(&separator, "w.tail");
        let rest = format!("SUBSTRING(w.tail, {end} + 1, {ALL})");
        let columns = [
            ("node", self.owner.sql.clone(), "w.node".into()),
            (
                "tail",
                self.long_text(&self.concat(&self.link.sql, &separator)),
                self.long_text(&rest),
            ),
            ("part", self.integer("0"), self.integer("w.part + 1")),
        ];
        let paths = format!("{} WHERE {} IS NOT NULL", self.links, self.link.sql);
        let owner = Term {
            sql: "w.node".into(),
            ty: self.key.ty,
        };
        let head = Term {
            sql: format!("SUBSTRING(w.tail, 1, {end} - 1)"),
            ty: &Type::String,
        };
        self.recursive(&columns, &paths, "l", &format!("WHERE {rest} <> ''"))
            + &self.listed("unbson_walk AS w", "w", &owner, &head, "w.part DESC")
    }

    /// The query for rows that each name one ancestor. A node's list may include itself.
    fn listed(
        &self,
        rows: &str,
        alias: &str,
        owner: &Term,
        link: &Term,
        nearest_first: &str,
    ) -> String {
        let Self {
            nodes,
            key,
            names: [ancestor, descendant, depth],
            ..
        } = self;
        let filled = if *link.ty == Type::String {
            format!(" AND {} <> ''", link.sql)
        } else {
            String::new()
        };
        format!(
            "SELECT {database}{key} AS {ancestor}, {key} AS {descendant}, {} AS {depth} \
             FROM {nodes}\n\
             UNION ALL\n\
             SELECT {database}{key}, s.unbson_node, {} FROM (\n  \
             SELECT {of_rows}{owner} AS unbson_node, {} AS unbson_above,\n    \
             ROW_NUMBER() OVER (PARTITION BY {by_rows}{owner} ORDER BY {nearest_first}) \
             AS unbson_steps\n  \
             FROM {rows} WHERE {}{filled}\n) AS s JOIN {nodes} ON {}{within}",
            self.integer("0"),
            self.integer("s.unbson_steps"),
            link.sql,
            self.compare(link, "<>", owner),
            self.compare(
                key,
                "=",
                &Term {
                    sql: "s.unbson_above".into(),
                    ty: link.ty
                }
            ),
            key = key.sql,
            owner = owner.sql,
            database = self.select_database("n"),
            of_rows = self.select_database(alias),
            by_rows = self.by_database(alias),
            within = self.and_within("n", "s"),
        )
    }

    /// Defines `unbson_walk`. Each column has a name, its first value, and its next from the row
    /// `w`. `alias` is that of the table at the `start`.
    fn recursive(
        &self,
        columns: &[(&str, String, String)],
        start: &str,
        alias: &str,
        step: &str,
    ) -> String {
        let mut columns = columns.to_vec();
        if let Some([name, _]) = &self.within {
            let first = self.with_database(alias, |column, _| column.into());
            columns.push((name, first, format!("w.{name}")));
        }
        format!(
            "{} AS (\n  SELECT {} FROM {start}\n  UNION ALL\n  SELECT {}\n  \
             FROM unbson_walk AS w {step}\n)\n",
            self.sql.with_recursive(
                "unbson_walk",
                &join(columns.iter().map(|column| column.0.into()), ", ")
            ),
            join(
                columns
                    .iter()
                    .map(|(name, first, _)| format!("{first} AS {name}")),
                ", "
            ),
            join(columns.iter().map(|column| column.2.clone()), ", "),
        )
    }

    /// Values of types that do not compare are compared as texts.
    fn compare(&self, left: &Term, operator: &str, right: &Term) -> String {
        let is_number = |term: &Term| matches!(term.ty, Type::Int { .. } | Type::Double);
        if left.ty == right.ty || (is_number(left) && is_number(right)) {
            format!("{} {operator} {}", left.sql, right.sql)
        } else {
            format!("{} {operator} {}", self.text(left), self.text(right))
        }
    }

    fn text(&self, term: &Term) -> String {
        match term.ty {
            Type::String | Type::ObjectId => term.sql.clone(),
            Type::Uuid => format!("LOWER({})", self.long_text(&term.sql)),
            // 12.0 is "12", which a cast alone spells as 12.0 or 1.2e1.
            Type::Double => format!(
                "CASE WHEN {0} = FLOOR({0}) AND ABS({0}) < 9e18 THEN {1} ELSE {2} END",
                term.sql,
                self.long_text(&format!("CAST({} AS {})", term.sql, self.sql.bigint_cast())),
                self.long_text(&term.sql)
            ),
            _ => self.long_text(&term.sql),
        }
    }

    fn long_text(&self, value: &str) -> String {
        format!("CAST({value} AS {})", self.sql.text_cast())
    }

    fn integer(&self, value: &str) -> String {
        format!("CAST({value} AS {})", self.sql.integer_cast())
    }

    fn concat(&self, first: &str, second: &str) -> String {
        format!("CONCAT({first}, {second})")
    }
}
