//! The tables that a dump becomes, with no database in mind.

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
        self.inferred.to_mapping().to_toml()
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

    pub(super) fn index_of(&self, name: &str) -> Result<usize> {
        let tables = self.tables();
        let qualified: Vec<_> = tables.iter().map(TableSchema::qualified_name).collect();
        if let Some(index) = qualified.iter().position(|other| other == name) {
            return Ok(index);
        }
        let namesakes: Vec<_> = (0..tables.len())
            .filter(|index| tables[*index].name == name)
            .collect();
        let problem = match namesakes[..] {
            [only] => return Ok(only),
            [first, ..] => format!(
                "several tables are named `{name}`; add the schema, as in `{}`",
                qualified[first]
            ),
            [] => {
                let hint = suggestion(name, tables.iter().map(|table| table.name.as_str()));
                format!("there is no table `{name}`{hint}")
            }
        };
        Err(Error::Usage(problem))
    }

    fn portable(&self) -> &(Arc<Plan>, Vec<TableSchema>) {
        self.portable.get_or_init(|| {
            let plan = self.inferred.portable_plan();
            let tables = plan.tables.iter().map(TableSchema::new).collect();
            (Arc::new(plan), tables)
        })
    }
}

impl TableSchema {
    fn new(table: &Table) -> Self {
        Self {
            database: table.database.clone(),
            collection: table.collection.clone(),
            schema: table.schema.clone(),
            name: table.name.clone(),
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
