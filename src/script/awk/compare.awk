# Compares the output with the database. The result is a list of problems, any of which stops the
# load before its first change, and a list of facts, by which render.awk picks the statements.
#
# Each table that the load touches has one fate:
#   new       it is not in the database
#   kept      it is there, and gets other rows and perhaps other columns
#   rebuilt   it is there, but with a key or clause that no statement can change
#   patched   it is there, and keeps the rows of the documents that did not change
#   leftover  an earlier load made it for a collection that no longer has it

function compare(    n) {
  if (answers["current"] != 1) {
    problem("the client's answers cannot be read: pass it no argument that changes its output")
  }
  for (n = 1; n <= planned_tables; n++) judge_table(planned_table[n])
  for (n = 1; n <= planned_views; n++) judge_view(planned_view[n])
  for (n = 1; n <= loaded_tables; n++) judge_loaded(loaded_table[n], loaded_name[n])
  for (n = 1; n <= found_tables; n++) judge_namesake(found_table[n])
  for (n = 1; n <= answers["uses"]; n++) judge_own_view(n)
  for (n = 1; n <= answers["uses"]; n++) judge_use(n)
  for (n = 1; n <= answers["reference"]; n++) judge_reference(n)
  for (n = 1; n <= answers["index"]; n++) judge_index(n)
  for (n = 1; n <= answers["reader"]; n++) judge_reader(n)
  if (views_stand()) option["standing_views"] = 1
  for (n = 1; n <= answers["aside"]; n++) note_aside(n)
  for (n = 1; n <= planned_tables; n++) judge_exposure(planned_table[n])
  for (n = 1; n <= planned_tables; n++) note_table(planned_table[n])
  for (n = 1; n <= planned_views; n++) note_view(planned_view[n])
  note_references()
}

function problem(text) {
  if (!(text in is_told)) told[++problems] = text
  is_told[text] = 1
}

# Notes a fact about a table, or about one of its columns or indexes. Facts that follow each other
# with the same group can share a statement; the group is the table unless `group` changes it.
function note(fact, table, name) {
  last_fact = fact SUBSEP (++facts[fact])
  fact_table[last_fact] = table
  fact_name[last_fact] = name
  fact_group[last_fact] = table
  holds[fact, table] = 1
}

function group(key) {
  fact_group[last_fact] = key
}

# Gives the last fact a placeholder of its own.
function set(placeholder, value) {
  fact_value[last_fact, placeholder] = value
}

function shown(table) {
  return (schema_of[table] == current_schema ? "" : schema_of[table] ".") name_of[table]
}

# Whether a load that kept the registry has finished with this table. Version 0.1 kept none.
function is_marked(table) {
  return table in loaded_run
}

function stays(table) {
  return table in fate && (fate[table] == "kept" || fate[table] == "patched")
}

function judge_table(table) {
  if (!(table in found_type)) {
    fate[table] = "new"
    return
  }
  if (table in planned_patch) {
    judge_patched(table)
    return
  }
  if (!may_replace(table, planned_root[table])) {
    problem(shown(table) " exists already: pass --replace to replace it")
    return
  }
  if (found_type[table] != "table" && !("recreates" in rule && table in loaded_root)) {
    problem(shown(table) " is no plain table: rename it, or name another table in the mapping")
    return
  }
  if (!(table in loaded_root) && !looks_loaded(table)) {
    note("doubtful", table)
    if (table in found_filled) {
      problem(shown(table) " has rows that unbson did not load: rename it or empty it")
    }
  }
  fate[table] = compare_columns(table) ? "kept" : "rebuilt"
}

# Whether version 0.1 may have loaded the table: it has the output's key, and its root is unmarked.
function looks_loaded(table,    root) {
  root = planned_root[table]
  return root in found_type && !is_marked(root) && has_first_column(table, table)
}

function has_first_column(table, model) {
  return column_key(table, planned_column[model, 1]) in found_type
}

# Finds what becomes of each column, and says whether the table can be kept.
function compare_columns(table,    n, name, column, in_key, can_stay) {
  can_stay = !(table in loaded_definition) || loaded_definition[table] == planned_definition[table]
  if (table in planned_as && !has_planned_key(table)) {
    if (can_stay && is_marked(table)) {
      problem("the primary key of " shown(table) " is not the one that unbson gave it: drop it")
    }
    can_stay = 0
  }
  for (n = 1; n <= found_columns[table]; n++) {
    name = found_column[table, n]
    column = column_key(table, name)
    if (is_marked(table) && !(column in loaded_definition)) {
      problem(shown(table) "." name " is a column that unbson did not load, and would lose its " \
        "values: move it to a table of yours")
    }
    if (!(column in planned_type)) change[column] = "gone"
  }
  for (n = 1; n <= planned_columns[table]; n++) {
    column = column_key(table, planned_column[table, n])
    in_key = n <= planned_key_columns[table]
    if (!(column in found_type)) change[column] = "added"
    else if (!has_planned_type(column)) change[column] = "retyped"
    else change[column] = change_of_nulls(table, column)

    if (in_key && change[column] == "added") can_stay = 0
    if (change[column] == "retyped" && "fixed_types" in rule) can_stay = 0
    if (change[column] == "retyped" && in_key && "fixed_keys" in rule) can_stay = 0
  }
  return can_stay
}

# A table without a primary key can be given any.
function has_planned_key(table,    n) {
  if (!(table in found_key_columns)) return 1
  for (n = 1; n <= planned_key_columns[table]; n++) {
    if (!(column_key(table, planned_column[table, n]) in found_in_key)) return 0
  }
  return found_key_columns[table] == planned_key_columns[table]
}

# A catalog spells a type of the mapping's choice in its own way, so the registry is asked too.
function has_planned_type(column,    type) {
  if (spelling(found_type[column]) == spelling(planned_listed_type[column])) return 1
  if (!(column in loaded_definition)) return 0
  type = loaded_definition[column]
  sub(/ NOT NULL$/, "", type)
  return type == planned_type[column]
}

function spelling(type) {
  gsub(/[ `"]/, "", type)
  return tolower(type)
}

function change_of_nulls(table, column) {
  if (planned_required[column]) {
    return found_required[column] || "never_tightens" in rule ? "" : "tightened"
  }
  if (!found_required[column]) return ""
  # A NOT NULL that no load declared is the user's, and stays.
  if (!is_marked(table) || !(column in loaded_definition)) return "loosened"
  return loaded_definition[column] ~ /( NOT NULL|^[?])$/ ? "loosened" : ""
}

function judge_view(view,    root) {
  root = planned_root[view]
  if (!(view in found_type)) {
    fate[view] = "new"
  } else if (!may_replace(view, root)) {
    problem(shown(view) " exists already: pass --replace to replace it")
  } else if (found_type[view] != "view" || (is_marked(root) && !(view in loaded_root))) {
    problem(shown(view) " is not unbson's, and the output has a view of that name: rename it")
  } else {
    fate[view] = "kept"
  }
}

# What the registry lists of these collections is replaced. What they no longer have goes.
function judge_loaded(table, name,    root, is_ours) {
  root = loaded_root[table]
  is_ours = root in earlier_state || (root in planned_as && planned_root[root] == root)
  if (!(table in planned_as) && !is_ours) return
  note("forgotten", table, name)
  group(schema_of[table])
  if (table in planned_as || table in fate || !(table in found_type)) return
  if (!may_replace(root, root)) {
    problem(shown(table) " is left from an earlier load: pass --replace to remove it")
  }
  fate[table] = "leftover"
  if (found_type[table] == "view") {
    note("old_view", table)
    return
  }
  note("leftover", table)
  note("dropped", table)
  note("may_be_guarded", table)
  # The user may have dropped the table, and given its name to one of their own.
  compare_columns(table)
}

# Version 0.1 may have left a child table, whose old rows would go on joining with the new ones.
function judge_namesake(table,    name, root, key) {
  if (table in planned_as || table in loaded_root || found_type[table] != "table") return
  name = name_of[table]
  while (sub(/_[^_]*$/, "", name)) {
    root = table_key(schema_of[table], name)
    if (!(root in fate) || fate[root] == "new" || is_marked(root) || !(root in planned_as)) continue
    key = planned_column[root, 1]
    sub(/^_+/, "", key)
    if (column_key(table, name "_" key) in found_type) {
      problem(shown(table) " has the name and key of a child of " shown(root) ", but is not in " \
        "this output: drop it if an earlier load left it, or else rename it")
    }
  }
}

# Why an object with this effect cannot stay on this table and column; or "" if it can.
#
#   Effect    The object is lost or broken
#   pins      with its table, which must not be swapped for another
#   attached  with its column too
#   depends   with a leftover table too; others go with that
#   policy    as depends; it also hides rows
#   typed     as depends, and with its column's type
#   defined   as typed, and with its column's NOT NULL
#   fixed     by any load
#   blocks    by any load, which would make it change other rows
#   follows   as blocks, but only where the table is patched
function harm(table, name, effect,    n, column, found) {
  if (!(table in fate) || fate[table] == "new") return ""
  if (effect == "blocks" || (effect == "follows" && is_patched(table))) {
    return "would act on the replaced rows of " shown(table) ": drop or disable it for the load"
  }
  if (effect == "follows" || is_patched(table)) return ""
  if (effect == "fixed") return "cannot be kept when " shown(table) " is replaced"
  if (fate[table] == "leftover") {
    if (effect == "pins" || effect == "attached") return ""
    return "needs " shown(table) ", which the collection no longer has"
  }
  if (fate[table] == "rebuilt") {
    return "needs " shown(table) ", which must be made anew for another key, type or clause"
  }
  if (name == "*") {
    for (n = 1; n <= found_columns[table] && found == ""; n++) {
      found = harm(table, found_column[table, n], effect)
    }
    return found
  }
  column = column_key(table, name)
  if (name == "" || effect == "pins" || !(column in change) || change[column] == "") return ""
  if (change[column] == "gone") return "needs " shown(table) "." name ", which the output lacks"
  if (effect == "defined" || (effect == "typed" && change[column] == "retyped")) {
    return "needs " shown(table) "." name " as it is, and the output has it as " \
      planned_declaration[column]
  }
  return ""
}

function protect(table, column, effect, object,    cause) {
  cause = harm(table, column, effect)
  if (cause != "") problem(object " " cause)
  if (effect == "pins") holds["pinned", table] = 1
  if (effect == "policy") policy_of[table] = object
}

# A view of a tree stays, with its grants, unless it is in the way of its table's change.
function judge_own_view(n,    row, view) {
  take("uses", n, row)
  view = table_key(row[6], row[7])
  if (row[5] == "view" && view in fate && fate[view] == "kept" && planned_as[view] == "view") {
    if (harm(table_key(row[1], row[2]), row[3], row[4]) != "") {
      fate[view] = "rebuilt"
      note("old_view", view)
    }
  }
}

function judge_use(n,    row, object) {
  take("uses", n, row)
  if (row[5] == "view" && table_key(row[6], row[7]) in fate) return
  object = row[5] (row[7] == "" ? "" : " " row[7])
  protect(table_key(row[1], row[2]), row[3], row[4], object)
}

function judge_reference(n,    row, child, parent, name, effect, object, is_new) {
  take("reference", n, row)
  child = named_table(row[1], row[2])
  parent = named_table(row[5], row[6])
  name = row[4]
  if (!(child in fate || parent in fate) || tolower(row[2]) ~ /^unbson_(new|old)_/) return
  # A key of several columns comes as a row for each.
  is_new = !((child, name) in seen_reference)
  if (is_new) seen_reference[child, name] = is_own_reference(child, row[3], name, parent)
  if (seen_reference[child, name]) {
    if (is_new && !reference_stands(child, name, parent)) note("old_reference", child, name)
    if (tolower(name) ~ /^unbson_ref_/) option["foreign_keys"] = 1
    return
  }
  object = "foreign key " name " of " shown(child)
  effect = row[8]
  # A cascade within the replaced tables reaches no row of the user's.
  if (effect == "blocks" && is_replaced(child)) effect = "typed"
  protect(parent, row[7], effect, object)
  protect(child, row[3], effect == "typed" ? "typed" : "attached", object)
  holds["pinned", parent] = holds["pinned", child] = 1
  if ("keeps_references" in rule && !is_replaced(child) && !is_replaced(parent)) return
  if (is_new) {
    note("user_reference", child, name)
    set("BEFORE", row[9])
    set("AFTER", row[10])
    set("CHILD_ROWS", rows_after(child))
    set("PARENT_ROWS", rows_after(parent))
  }
}

# What a query reads for the rows that a table will have, before it has them.
function rows_after(table) {
  if (table in planned_patch && planned_patch[table] != "") return planned_patch[table]
  return table in planned_as && !is_patched(table) ? staged(table, "new") : qualified(table)
}

function is_own_reference(child, column, name, parent) {
  if (!(child in fate)) return 0
  if (fate[child] == "leftover" || tolower(name) ~ /^unbson_/) return 1
  return !is_marked(child) && (column_key(child, column), parent) in planned_reference
}

function judge_index(n,    row, table, name, key, is_new) {
  take("index", n, row)
  table = table_key(row[1], row[2])
  name = row[4]
  key = column_key(table, name)
  if (!(table in fate) || fate[table] == "leftover") return
  is_new = !(key in seen_index)
  seen_index[key] = 1
  if (key in loaded_index || tolower(name) ~ /^unbson_/ ||
      (!is_marked(table) && ("index", key) in planned_name)) {
    if (is_new && stays(table)) own_index[table, ++own_indexes[table]] = name
    if (is_new) index_stands[key] = is_planned_index(table, key)
    if (change[column_key(table, row[3])] != "") index_stands[key] = 0
    return
  }
  protect(table, row[3], "attached", "index " name)
  if (is_new && !is_patched(table)) {
    note("user_index", table, name)
    set("AFTER", row[5])
  }
}

function is_planned_index(table, key) {
  # MySQL makes an index for a foreign key, and takes it again when the key is added anew.
  if (is_patched(table) && key in planned_sound) return 1
  if (!(key in planned_indexed)) return 0
  return !is_marked(table) || loaded_index[key] == planned_unique[key] planned_indexed[key]
}

# Such a view finds its tables by name when it runs, so its words are all there is to go by.
function judge_reader(n,    row, text, i, table, c, name) {
  take("reader", n, row)
  if (table_key(row[1], row[2]) in fate) return
  text = tolower(row[3])
  for (i = 1; i <= found_tables; i++) {
    table = found_table[i]
    if (!(table in fate) || !has_word(text, name_of[table])) continue
    # A view elsewhere must name the schema to mean this table.
    if (table_key(row[1], name_of[table]) != table && !has_word(text, schema_of[table])) continue
    if (fate[table] == "leftover") protect(table, "", "depends", "view " row[2])
    for (c = 1; c <= found_columns[table] && fate[table] != "leftover"; c++) {
      name = found_column[table, c]
      if (!(column_key(table, name) in planned_type) && has_word(text, name)) {
        problem("view " row[2] " needs " shown(table) "." name ", which the output lacks")
      }
    }
  }
}

function has_word(text, word,    at) {
  word = tolower(word)
  text = " " text
  while (word != "" && (at = index(text, word)) > 0) {
    if ((substr(text, at - 1, 1) substr(text, at + length(word), 1)) !~ /[a-z0-9_]/) return 1
    text = "_" substr(text, at + length(word))
  }
  return 0
}

function note_aside(n,    row, table) {
  take("aside", n, row)
  table = table_key(row[1], row[2])
  if (!(table in fate) || fate[table] == "leftover") return
  if ("standing_views" in option && found_type[table] == "view") return
  note("aside", table)
  set("BEFORE", row[3])
  set("AFTER", row[4])
}

# A new child table would show to all readers what a policy on its parents hides from them.
function judge_exposure(table,    above) {
  if (!(table in fate) || fate[table] != "new") return
  for (above = table; above in planned_parent; ) {
    above = planned_parent[above]
    if (!(above in fate) || fate[above] == "new") continue
    if (!(("may_be_guarded", above) in holds)) note("may_be_guarded", above)
    if (above in policy_of && !(table in policy_of)) {
      problem(shown(table) " is new, and would show rows that " policy_of[above] " hides: create " \
        "it as schema.sql does, give it a policy, and load again")
    }
  }
}

function note_table(table,    n, name, schema) {
  if ("keys" in option) holds["keyed", table] = 1
  if ("changes" in option && planned_root[table] in found_key_columns) holds["keyed", table] = 1
  schema = named_table(schema_of[table], spelled("unbson_loaded"))
  if (!(("schema", schema) in holds)) {
    note("schema", schema)
    if (schema_of[table] != current_schema) note("named_schema", schema)
    note(schema in found_type ? "registry" : "no_registry", schema)
  }
  if (table in found_type || schema in found_type) option["found"] = 1
  if (is_patched(table)) {
    note_patched(table)
    return
  }
  note("table", table)
  set("MADE_TYPE", "views" in option ? "VIEW" : "TABLE")
  if (!(table in fate)) return
  if (fate[table] != "new") note("existing", table)
  if (fate[table] == "rebuilt") {
    note("dropped", table)
    note("may_be_guarded", table)
  }
  note(fate[table] == "kept" ? "kept" : "created", table)
  if (fate[table] == "kept" && table in found_key_columns) {
    if (is_marked(table) && !("views" in option)) holds["keyed", table] = 1
  } else {
    note("unkeyed", table)
  }
  if (fate[table] != "kept" || found_comment[table] != comment(table)) note("described", table)
  if (fate[table] == "new" && table in planned_parent && stays(planned_parent[table])) {
    note("new_child", table)
  }
  if (table in planned_parent_key) {
    note("parent_key", table, planned_parent_key[table])
    set("CLAUSE", planned_parent_clause[table])
  }
  if (!(("pinned", table) in holds) || fate[table] != "kept") note_swap(table)
  else note("refilled", table)
  note_strays(table)

  record(table, "table", "", table)
  for (n = 1; n <= found_columns[table] && fate[table] == "kept"; n++) {
    name = found_column[table, n]
    if (change[column_key(table, name)] == "gone") note("gone", table, name)
  }
  for (n = 1; n <= planned_columns[table]; n++) note_column(table, n)
  note_indexes(table)
}

function note_column(table, n,    name, column, how) {
  name = planned_column[table, n]
  column = column_key(table, name)
  note("column", table, name)
  record(table, "column", name, column)
  how = fate[table] == "kept" ? change[column] : "created"
  if (how != "" || found_comment[column] != comment(column)) note("column_described", table, name)
  if (how == "" && found_required[column] && !planned_required[column]) {
    note("user_required", table, name)
  }
  # foreign_keys.sql restates such a column, with unbson's comment.
  if ("foreign_keys" in option && planned_definition[column] ~ / or its key's/ &&
      comment(column) != planned_comment[column]) {
    problem("the comment on " shown(table) "." name " would be lost as it gets its key's type")
  }
  if (how == "" || how == "created") return
  note(how, table, name)
  note("added_or_altered", table, name)
  # A column of another type may have other NULLs too.
  if (how == "retyped" && change_of_nulls(table, column) != "") {
    note(change_of_nulls(table, column), table, name)
  }
  if (how != "added") note("altered", table, name)
  if (how == "added" || how == "retyped") note("added_or_retyped", table, name)
  if (planned_required[column]) note("required", table, name)
}

# unbson's indexes are built anew after the rows are in. A table that is refilled keeps those
# that stand as planned, since a foreign key of the user's may rest on one.
function note_indexes(table,    n, name, key) {
  for (n = 1; n <= own_indexes[table]; n++) {
    name = own_index[table, n]
    note("old_index", table, name)
    if (!index_stands[column_key(table, name)]) note("stale_index", table, name)
  }
  for (n = 1; n <= planned_indexes[table]; n++) {
    name = planned_index[table, n]
    key = column_key(table, name)
    note("index", table, name)
    if (!index_stands[key]) note("missing_index", table, name)
    record_index(table, name)
  }
}

function record_index(table, name,    key) {
  key = column_key(table, name)
  record(table, "index", name, "")
  set("definition", planned_unique[key] planned_indexed[key])
}

# The staging tables that an interrupted load left.
function note_strays(table,    n, stage, stray) {
  for (n = split("new old raw", stage, " "); n > 0; n--) {
    stray = table_key(schema_of[table], spelled("unbson_" stage[n] "_" planned_hash[table]))
    if (stray in found_type) note("stray", stray)
  }
}

# All renames are one group, so that they can be one atomic statement.
function note_swap(table) {
  if (fate[table] != "new") note_rename(table, qualified(table), staged(table, "old"))
  note_rename(table, staged(table, "new"), qualified(table))
}

function note_rename(table, from, to) {
  note("rename", table)
  group("")
  set("FROM", from)
  set("TO", to)
}

function note_view(view) {
  if (!(view in fate)) return
  if (fate[view] == "new" && planned_root[view] in policy_of) note("guarded_view", view)
  record(view, "view", "", view)
}

# A row for the registry. Databases limit the rows of one statement.
function record(table, kind, name, object,    limit) {
  note("record", table, name)
  limit = "few_statements" in rule ? 2000 : 500
  group(schema_of[table] SUBSEP int(facts["record"] / limit))
  set("kind", kind)
  set("root", name_of[planned_root[table]])
  set("definition", object == "" ? "" : planned_definition[object])
  set("description", object == "" ? "" : planned_comment[object])
  set("contents", kind == "table" ? planned_contents[table] : "")
}

# The comment that a table or column gets: the user's if it has one, and else its source.
function comment(object,    found) {
  found = object in found_comment ? found_comment[object] : ""
  return found == "" || (object, found) in loaded_comment ? planned_comment[object] : found
}

# What the registry says of this run, as an exit status of load.sh.
function outcome(    n, table, finished) {
  for (n = 1; n <= planned_tables; n++) {
    table = planned_table[n]
    if (table in loaded_unfinished) return 3
    if (table in loaded_run && loaded_run[table] == run) finished++
  }
  if (finished == 0) return 1
  return finished == planned_tables ? 0 : 3
}
