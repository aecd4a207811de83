//! The tables that a dump becomes, with no database in mind.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_schema::SchemaRef;

use super::Choices;
use super::dump::ProfileTicket;
use crate::error::{Error, Result};
use crate::mapping::{CollectionMapping, qualified_name, suggestion};
use crate::pipeline::{Control, Limits};
use crate::plan::{self, OnDrift, Output, Plan, Profiled, Table, infer};
use crate::script;
use crate::sink::arrow::schema_of;
use crate::target::{Format, Target};

/// The tables that a dump becomes. [`crate::Profile::infer`] makes it.
pub struct Schema {
    inferred: plan::InferredSchema,
    /// `None` if no dump can be read with it.
    ticket: Option<ProfileTicket>,
    /// Made on first use, since writing files needs neither.
    portable: OnceLock<(Arc<Plan>, Vec<TableSchema>)>,
}

/// One table of a [`Schema`].
#[derive(Debug, Clone)]
pub struct TableSchema {
    /// The database of its collection, where the input names one.
    pub database: Option<String>,
    /// The collection that its rows come from.
    pub collection: String,
    /// Its SQL schema, where the input has several databases.
    pub schema: Option<String>,
    /// Its name.
    pub name: String,
    /// Its name, with its schema and a dot before it only if another table has the same.
    pub unique_name: String,
    /// The table whose key its own starts with. A collection's root table has none.
    pub parent: Option<String>,
    /// The names of the first columns, which are the primary key.
    pub key: Vec<String>,
    columns: SchemaRef,
}

impl Schema {
    pub(super) fn new(
        inferred: plan::InferredSchema,
        ticket: Option<ProfileTicket>,
    ) -> Result<Self> {
        inferred.check_choices()?;
        Ok(Self {
            inferred,
            ticket,
            portable: OnceLock::new(),
        })
    }

    /// The schema that a full mapping pins, with no input.
    ///
    /// # Errors
    ///
    /// If `choices` has no full mapping, such as `unbson plan` prints.
    pub fn from_mapping(choices: &Choices) -> Result<Self> {
        let full = choices.mapping.as_ref().filter(|mapping| {
            let mut entries = mapping.collections.values();
            entries.any(CollectionMapping::is_full)
        });
        let Some(mapping) = full else {
            let file = choices.mapping_file.as_ref();
            return Err(Error::Usage(format!(
                "{} is no full mapping; name the INPUT too, or make one with `unbson plan`",
                file.map_or("this".into(), |path| path.display().to_string())
            )));
        };
        let mut collections = Vec::new();
        for (name, entry) in mapping.collections.iter().filter(|(_, it)| it.is_full()) {
            collections.push(Profiled {
                database: entry.database.clone(),
                name: entry.collection_in(name).into(),
                union: entry.union.clone(),
                ..Profiled::default()
            });
        }
        let options = choices.options.or(&mapping.options);
        // Inference recurses as deep as the paths go, so it needs a worker's stack.
        let inferred = Limits::default().run(&std::env::temp_dir(), &Control::default(), |_| {
            infer(&collections, Some(mapping), &options, OnDrift::Overflow)
        })?;
        Self::new(inferred, None)
    }

    /// Collection by collection, each parent before its children.
    pub fn tables(&self) -> &[TableSchema] {
        &self.portable().1
    }

    /// The table of this name, which is `schema.table` where several have the same.
    ///
    /// # Errors
    ///
    /// If no table or several have the name.
    pub fn table(&self, name: &str) -> Result<&TableSchema> {
        Ok(&self.tables()[self.index_of(name)?])
    }

    /// Where [`Self::table`] stands in [`Self::tables`].
    ///
    /// # Errors
    ///
    /// As [`Self::table`].
    pub fn index_of(&self, name: &str) -> Result<usize> {
        let tables = self.tables().iter();
        find(
            "table",
            name,
            tables.map(|it| (it.schema.as_deref(), &*it.name)),
        )
    }

    /// Where a collection's tables stand in [`Self::tables`]. Its name is `database.collection`
    /// where several have the same.
    ///
    /// # Errors
    ///
    /// If no collection or several have the name.
    pub fn tables_of(&self, collection: &str) -> Result<Range<usize>> {
        let collections = self.inferred.collections.iter();
        let names = collections.map(|it| (it.database.as_deref(), &*it.name));
        let index = find("collection", collection, names)?;
        Ok(self.portable().0.collections[index].tables.clone())
    }

    /// The table that [`TableSchema::parent`] names.
    pub fn parent_of(&self, table: &TableSchema) -> Option<&TableSchema> {
        let parent = table.parent.as_ref()?;
        let mut tables = self.tables().iter();
        tables.find(|other| other.name == *parent && other.schema == table.schema)
    }

    /// The CREATE TABLE statements for a target, as `unbson ddl` prints them.
    ///
    /// # Errors
    ///
    /// If the mapping demands a key that the target cannot have.
    pub fn ddl(&self, target: Target) -> Result<String> {
        self.ddl_for_format(target, None)
    }

    /// The same, for loading files of a chosen format, which can change a column's type.
    ///
    /// # Errors
    ///
    /// As [`Self::ddl`], or if the target cannot load `format`.
    pub fn ddl_for_format(&self, target: Target, format: Option<Format>) -> Result<String> {
        let plan = self.inferred.fit(Output::choose(target, format, None)?)?;
        Ok(script::schema(&plan))
    }

    /// The full mapping, which pins these tables for later dumps.
    pub fn to_toml(&self) -> String {
        self.inferred.to_toml()
    }

    pub(super) fn inferred(&self) -> &plan::InferredSchema {
        &self.inferred
    }

    pub(super) fn ticket(&self) -> Option<&ProfileTicket> {
        self.ticket.as_ref()
    }

    pub(super) fn plan(&self) -> Arc<Plan> {
        self.portable().0.clone()
    }

    fn portable(&self) -> &(Arc<Plan>, Vec<TableSchema>) {
        self.portable.get_or_init(|| {
            let plan = self.inferred.portable_plan();
            let mut namesakes = HashMap::<&str, usize>::new();
            for table in &plan.tables {
                *namesakes.entry(&table.name).or_default() += 1;
            }
            let describe = |table: &Table| TableSchema::new(table, namesakes[&*table.name] > 1);
            let tables = plan.tables.iter().map(describe).collect();
            (Arc::new(plan), tables)
        })
    }
}

/// The index of the one that `wanted` names, by its own name or with the qualifier before it.
fn find<'a>(
    noun: &str,
    wanted: &str,
    names: impl Iterator<Item = (Option<&'a str>, &'a str)> + Clone,
) -> Result<usize> {
    let is_qualified = |(qualifier, name): (Option<&str>, &str)| {
        let head = wanted
            .strip_suffix(name)
            .and_then(|it| it.strip_suffix('.'));
        qualifier.is_some() && head == qualifier
    };
    if let Some(index) = names.clone().position(is_qualified) {
        return Ok(index);
    }
    let numbered = names.clone().enumerate();
    let namesakes: Vec<_> = numbered.filter(|(_, (_, name))| *name == wanted).collect();
    let unqualified = namesakes.iter().find(|(_, (it, _))| it.is_none());
    let problem = match (&namesakes[..], unqualified) {
        ([(only, _)], _) | (_, Some((only, _))) => return Ok(*only),
        ([(_, (qualifier, name)), ..], _) => format!(
            "several {noun}s are named `{wanted}`; add the database, as in `{}`",
            qualified_name(*qualifier, name)
        ),
        ([], _) => {
            let known = names.flat_map(|(it, name)| [qualified_name(it, name), name.into()]);
            let known: Vec<String> = known.collect();
            let hint = suggestion(wanted, known.iter().map(String::as_str));
            format!("there is no {noun} `{wanted}`{hint}")
        }
    };
    Err(Error::Usage(problem))
}

impl TableSchema {
    fn new(table: &Table, has_namesake: bool) -> Self {
        let qualifier = table.schema.as_deref().filter(|_| has_namesake);
        Self {
            database: table.database.clone(),
            collection: table.collection.clone(),
            schema: table.schema.clone(),
            name: table.name.clone(),
            unique_name: qualified_name(qualifier, &table.name),
            parent: table.parent.clone(),
            key: table.key.clone(),
            columns: schema_of(table),
        }
    }

    /// Its columns, with the types that a reader of its Parquet file gets.
    pub fn arrow_schema(&self) -> SchemaRef {
        self.columns.clone()
    }

    /// Its name, after its schema and a dot if it has one.
    pub fn qualified_name(&self) -> String {
        qualified_name(self.schema.as_deref(), &self.name)
    }
}
