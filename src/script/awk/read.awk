# Reads what the output holds (tables.tsv) and what the database has answered so far.
#
# The files of this folder are one program, which load.sh runs for each step. It keeps to POSIX awk.
# As is usual there, parameters after a gap are local variables.
#
# A table's key is its schema and name; a column's adds its own name. Keys ignore case where the
# database does. Arrays named planned_* describe the output, found_* the database, and loaded_*
# the table in which earlier loads listed what they made.

function table_key(schema, table) {
  if (schema == "") schema = current_schema
  return folds_tables ? tolower(schema SUBSEP table) : schema SUBSEP table
}

function column_key(table, column) {
  return table SUBSEP ("folds_columns" in rule ? tolower(column) : column)
}

# Gives a table's key, and remembers its names.
function named_table(schema, name,    table) {
  table = table_key(schema, name)
  if (!(table in name_of)) {
    schema_of[table] = schema == "" ? current_schema : schema
    name_of[table] = name
  }
  return table
}

# Each row of an answer starts with its kind. Clients print other lines too, which match no kind.
#
#   current    catalog, schema, whether names of tables ignore case
#   table      schema, name, type (table, view or other), comment
#   column     schema, table, name, type, is NOT NULL, is in the primary key, comment
#   loaded     schema, and the columns of unbson_loaded, with contents last
#   filled     schema, table that has a row
#   index      schema, table, column, name, statement that creates it
#   reference  schema, table, column, name, the parent's schema, table and column, effect, SQL, SQL
#   uses       schema, table, column or * for any, effect, the object's kind, schema and name
#   reader     schema, name, text of a view whose tables the database does not track
#   aside      schema, table, statement for before the load, statement for after it
function read_answers(file,    line, more, count, field, i) {
  while ((getline line < file) > 0) {
    if ("tabs" in rule) {
      sub(/\r$/, "", line)
      count = split(line, field, "\t")
      for (i = 1; i <= count; i++) field[i] = unescaped(field[i])
    } else {
      while (gsub(/"/, "&", line) % 2 == 1 && (getline more < file) > 0) line = line "\n" more
      sub(/\r$/, "", line)
      count = split_csv(line, field)
    }
    answers[field[1]]++
    for (i = 2; i <= count; i++) answer[field[1], answers[field[1]], i - 1] = field[i] ""
  }
  close(file)
}

function split_csv(line, field,    count, text) {
  line = line ","
  while (match(line, /^("([^"]|"")*"|[^,]*),/)) {
    text = substr(line, 1, RLENGTH - 1)
    line = substr(line, RLENGTH + 1)
    if (text ~ /^"/) text = replaced(substr(text, 2, length(text) - 2), "\"\"", "\"")
    field[++count] = text
  }
  return count
}

function unescaped(text,    plain, at, letter) {
  while ((at = index(text, "\\")) > 0) {
    letter = substr(text, at + 1, 1)
    if (letter == "n") letter = "\n"
    else if (letter == "t") letter = "\t"
    plain = plain substr(text, 1, at - 1) letter
    text = substr(text, at + 2)
  }
  return plain text
}

# Unlike gsub, this takes both texts as they are in every awk.
function replaced(text, old, new,    done, at) {
  while ((at = index(text, old)) > 0) {
    done = done substr(text, 1, at - 1) new
    text = substr(text, at + length(old))
  }
  return done text
}

# Puts the fields of one row of an answer in `row`.
function take(kind, number, row,    i) {
  for (i = 1; i <= 10; i++) {
    row[i] = (kind, number, i) in answer ? answer[kind, number, i] : ""
  }
}

function read_catalog(    n, row, table, column) {
  take("current", 1, row)
  current_catalog = row[1]
  current_schema = row[2]
  folds_tables = row[3] == "1"
  for (n = 1; n <= answers["table"]; n++) {
    take("table", n, row)
    table = found_table[++found_tables] = named_table(row[1], row[2])
    found_type[table] = row[3]
    found_comment[table] = row[4]
  }
  for (n = 1; n <= answers["column"]; n++) {
    take("column", n, row)
    table = table_key(row[1], row[2])
    column = column_key(table, row[3])
    found_column[table, ++found_columns[table]] = row[3]
    found_type[column] = row[4]
    found_required[column] = row[5] == "1"
    found_comment[column] = row[7]
    if (row[6] == "1") {
      found_in_key[column] = 1
      found_key_columns[table]++
    }
  }
  for (n = 1; n <= answers["filled"]; n++) {
    take("filled", n, row)
    found_filled[table_key(row[1], row[2])] = 1
  }
}

function read_registry(    n, row, table, object) {
  for (n = 1; n <= answers["loaded"]; n++) {
    take("loaded", n, row)
    table = named_table(row[1], row[4])
    object = row[2] == "table" || row[2] == "view" ? table : column_key(table, row[5])
    if (row[2] == "index") {
      if (object in loaded_index && loaded_index[object] != row[6]) row[6] = "?"
      loaded_index[object] = row[6]
      continue
    }
    loaded_comment[object, row[7]] = 1
    if (object == table && !((row[1], row[4]) in is_loaded_name)) {
      is_loaded_name[row[1], row[4]] = 1
      loaded_table[++loaded_tables] = table
      loaded_name[loaded_tables] = row[4]
    }
    if (object == table) loaded_root[table] = table_key(row[1], row[3])
    # An unfinished load leaves two rows for a thing, and the database may be as either says.
    if (object in loaded_definition && loaded_definition[object] != row[6]) row[6] = "?"
    loaded_definition[object] = row[6]
    if (object != table) continue
    if (row[9] == "loaded") {
      loaded_run[table] = row[8]
      loaded_contents[table] = row[10]
    } else {
      if (table in loaded_unfinished && loaded_unfinished[table] != row[10]) row[10] = "?"
      loaded_unfinished[table] = row[10]
    }
  }
}

# The kinds of line in tables.tsv are described where they are written, in script/inventory.rs.
function read_plan(file,    line, row, table, column, earlier) {
  while ((getline line < file) > 0) {
    split(line, row, "\t")
    if (row[1] == "table" || row[1] == "view") {
      table = named_table(row[2], row[3])
      planned_as[table] = row[1]
      planned_root[table] = table_key(row[2], row[4])
      if (row[1] == "view") {
        planned_view[++planned_views] = table
        planned_definition[table] = row[5] ""
        continue
      }
      planned_table[++planned_tables] = table
      if (row[2] == "") option["default_schema"] = 1
      if (row[5] != "") planned_parent[table] = table_key(row[2], row[5])
      planned_hash[table] = row[6]
      planned_definition[table] = row[7] ""
      planned_comment[table] = row[8]
      planned_options[table] = row[9]
      planned_contents[table] = row[10] ""
      planned_select[table] = row[11]
    } else if (row[1] == "column") {
      column = column_key(table, row[2])
      planned_previous[column] = planned_column[table, planned_columns[table]]
      planned_column[table, ++planned_columns[table]] = row[2]
      planned_type[column] = row[3] ""
      planned_listed_type[column] = row[4]
      planned_declaration[column] = row[5]
      planned_definition[column] = row[6]
      planned_required[column] = row[7] == "1"
      planned_comment[column] = row[9]
      if (row[8] == "1") planned_key_columns[table]++
    } else if (row[1] == "index") {
      planned_index[table, ++planned_indexes[table]] = row[2]
      planned_unique[column_key(table, row[2])] = row[3]
      planned_indexed[column_key(table, row[2])] = row[4]
      planned_name["index", column_key(table, row[2])] = 1
    } else if (row[1] == "parent_key") {
      planned_parent_key[table] = row[2]
      planned_parent_clause[table] = row[3]
    } else if (row[1] == "reference") {
      planned_reference[column_key(table, row[2]), table_key(row[3], row[4])] = 1
      planned_reference[column_key(table, ""), table_key(row[3], row[4])] = 1
      # MySQL makes an index for a foreign key, and names it after the column.
      planned_name["index", column_key(table, row[2])] = 1
    } else if (row[1] == "tracked" || row[1] == "changes") {
      option[row[1]] = 1
    } else if (row[1] == "earlier") {
      earlier = earlier_table[++earlier_tables] = named_table(row[2], row[3])
      earlier_root[earlier] = table_key(row[2], row[4])
      earlier_state[earlier] = row[5] ""
    } else if (row[1] == "patched") {
      planned_patch[table] = row[2]
    } else if (row[1] == "foreign_key") {
      foreign_key_table[++planned_foreign_keys] = table
      foreign_key_name[planned_foreign_keys] = row[2]
      foreign_key_clause[planned_foreign_keys] = row[7]
      planned_sound[column_key(table, row[2])] = row[6] == "1"
      planned_referent[column_key(table, row[3])] = table_key(row[4], row[5])
    }
  }
  close(file)
}
