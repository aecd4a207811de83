# The rules for an output of changes, beside those of compare.awk.
#
# The registry marks each table with the state of the tracked output that filled it. Changes go
# only into a database that has the earlier state, or that an earlier try left on the way from it.

function is_patched(table) {
  return table in fate && fate[table] == "patched"
}

# Whether the load gives the table all new rows, or removes it.
function is_replaced(table) {
  return table in fate && fate[table] != "patched"
}

# The state was checked, so changes need no --replace for the tables of the collections they follow.
function may_replace(table, root) {
  if ("replace" in option || table in loaded_unfinished) return 1
  if (table in earlier_state || root in earlier_state) return 1
  return "changes" in option && has_later_state(root)
}

function has_later_state(table) {
  if (table in loaded_unfinished) return loaded_unfinished[table] == planned_contents[table]
  return table in loaded_run && loaded_contents[table] == planned_contents[table]
}

function is_loaded_already(    n, table) {
  for (n = 1; n <= planned_tables; n++) {
    table = planned_table[n]
    if (table in loaded_unfinished || !has_later_state(table) || !(table in found_type)) return 0
  }
  return "changes" in option || ("tracked" in option && !("replace" in option))
}

# Why the changes do not belong into this database; or "" if they do.
function state_problem(    n, table, root, anew) {
  anew = "start anew with --track, and load with --replace"
  for (n = 1; n <= earlier_tables; n++) {
    table = earlier_table[n]
    root = earlier_root[table]
    if (table in loaded_unfinished && loaded_unfinished[table] != planned_contents[root]) {
      return "another load of " shown(table) " is unfinished: run that one again first"
    }
    if (table in planned_patch && !(table in found_type && found_type[table] == "table")) {
      return "this output has only changes, and there is no table " shown(table) " to change: " \
        "name the database that has the earlier output"
    }
    if (has_later_state(root)) continue
    if (!(table in loaded_run)) {
      return "this output has only changes, and no load has made " shown(table) " here: " \
        "name the database that has the earlier output"
    }
    if (loaded_contents[table] != earlier_state[table]) {
      return shown(table) " is at the state " loaded_contents[table] ", and these changes follow " \
        earlier_state[table] ": load the outputs in their order, or " anew
    }
  }
  if ("changes" in option && "views" in option) return "--views needs all rows: " anew
  return ""
}

# The conversion has made sure that the table only gains columns. A NOT NULL that differs is the
# user's doing, and stays.
function judge_patched(table,    n, column, keeps_type) {
  fate[table] = "patched"
  compare_columns(table)
  for (n = 1; n <= planned_columns[table]; n++) {
    column = column_key(table, planned_column[table, n])
    if (change[column] == "added" && column in loaded_definition && !(table in loaded_unfinished)) {
      problem(shown(table) "." planned_column[table, n] " was dropped, and changes cannot fill " \
        "it again: start anew with --track, and load with --replace")
    }
    # In MySQL a foreign key gives a column the type of its key, which it keeps while both stay.
    keeps_type = column in planned_referent && planned_referent[column] in planned_patch
    if (change[column] == "retyped" ? keeps_type : change[column] != "added") change[column] = ""
  }
}

# Whether a foreign key of unbson's can stay while its tables are patched.
function reference_stands(child, name, parent,    key) {
  if (!is_patched(child) || !is_patched(parent)) return 0
  if (tolower(name) ~ /^unbson_parent_/) return 1
  key = column_key(child, name)
  if (!("keeps_references" in rule) || !(key in planned_sound) || !planned_sound[key]) return 0
  return is_standing[key] = 1
}

function note_patched(table,    n, name, column, key) {
  note("patched", table)
  if (table in found_key_columns) holds["keyed", table] = 1
  else if (("keyed", table) in holds) note("newly_keyed", table)
  record(table, "table", "", table)
  for (n = 1; n <= planned_columns[table]; n++) {
    name = planned_column[table, n]
    column = column_key(table, name)
    record(table, "column", name, column)
    if (change[column] == "added") {
      note("grown", table, name)
      note("column_described", table, name)
    }
    if (change[column] == "retyped") note("restored", table, name)
  }
  for (n = 1; n <= own_indexes[table]; n++) {
    name = own_index[table, n]
    if (!index_stands[column_key(table, name)]) note("spent_index", table, name)
  }
  for (n = 1; n <= planned_indexes[table]; n++) {
    name = planned_index[table, n]
    key = column_key(table, name)
    if (!index_stands[key]) note("lacking_index", table, name)
    record_index(table, name)
  }
}

# Where foreign keys stay, only those that are not there are added.
function note_references(    n, table) {
  if (!("changes" in option && "keeps_references" in rule && "foreign_keys" in option)) return
  delete option["foreign_keys"]
  for (n = 1; n <= planned_foreign_keys; n++) {
    table = foreign_key_table[n]
    if (column_key(table, foreign_key_name[n]) in is_standing) continue
    note("lacking_reference", table)
    set("CLAUSE", foreign_key_clause[n])
  }
}

# Making a view again would lock out its readers.
function views_stand(    n, view) {
  for (n = 1; n <= planned_views; n++) {
    view = planned_view[n]
    if (!(view in fate) || fate[view] != "kept" || !(view in loaded_definition)) return 0
    if (loaded_definition[view] != planned_definition[view]) return 0
  }
  return "changes" in option
}
