# Prints steps of steps.sql, with the statements that the facts of compare.awk call for.
#
# Lines that start with `--:` say what to print:
#   step NAME      starts a step. Of two with one name, the first counts.
#   do NAME        another step
#   include FILE   a file of this folder, as it is, if it exists
#   if FACT        the lines up to `end`, if the option is given or the fact holds for any table
#   unless FACT    the opposite
#   each FACT      the lines up to `end`, for each time that the fact holds. `if OTHER` or
#                  `unless OTHER` may follow, to choose among the tables.
#   item, tail     within `each`, they make one statement of a group. The lines before `item` stand
#                  once, the line after it for each fact, with commas, and those after `tail` once.
#
# @NAME@ is a placeholder, and @'name'@ one that is written as a literal. Its value is never
# searched for further placeholders.

BEGIN {
  here = ENVIRON["UNBSON_HERE"]
  words(rules, rule)
  words(options, option)
  read_answers(ENVIRON["UNBSON_ANSWERS"])
  read_catalog()
  read_registry()
  read_plan(here "/tables.tsv")
  if (steps == "outcome") exit outcome()
  compare()
  if (steps == "problems") exit print_problems()
  read_steps(here "/steps.sql")
  count = split(steps, wanted, " ")
  for (number = 1; number <= count; number++) print_step(wanted[number])
}

function words(text, found,    count, list) {
  for (count = split(text, list, " "); count > 0; count--) found[list[count]] = 1
}

# Gives 0 if the load can go on, 1 if it cannot, and 4 if there is nothing left to do.
function print_problems(    n, text) {
  if (is_loaded_already()) return 4
  # All else that is wrong with such a database follows from this.
  if (answers["current"] == 1 && (text = state_problem()) != "") {
    print "load.sh: " text
    return 1
  }
  for (n = 1; n <= problems && n <= 50; n++) print "load.sh: " told[n]
  if (problems > 50) print "load.sh: and " (problems - 50) " more"
  return problems > 0
}

function read_steps(file,    line, step) {
  while ((getline line < file) > 0) {
    if (line ~ /^--: step /) {
      step = substr(line, 10)
      if (step in step_lines) step = ""
      step_lines[step] = 0
    } else if (line != "" && line !~ /^-- /) {
      step_line[step, ++step_lines[step]] = line
    }
  }
  close(file)
}

function print_step(step,    at, end, word, holds_somewhere) {
  for (at = 1; at <= step_lines[step]; at = end + 1) {
    end = at
    if (step_line[step, at] !~ /^--: (each|if|unless) /) {
      print_lines(step, at, at, "")
      continue
    }
    end = find(step, at, step_lines[step], "--: end")
    split(step_line[step, at], word, " ")
    holds_somewhere = word[3] in option || facts[word[3]] > 0
    if (word[2] == "each") print_each(step, at + 1, end - 1, word[3], word[4], word[5])
    else if (holds_somewhere == (word[2] == "if")) print_lines(step, at + 1, end - 1, "")
  }
}

# The number of the first such line from `first` to `last`, or else the one after `last`.
function find(step, first, last, line) {
  while (first <= last && step_line[step, first] != line) first++
  return first
}

function print_each(step, first, last, name, test, other,    item, tail, n, fact, open, passes) {
  item = find(step, first, last, "--: item")
  tail = find(step, first, last, "--: tail")
  for (n = 1; n <= facts[name]; n++) {
    fact = name SUBSEP n
    passes = other in option || (other, fact_table[fact]) in holds
    if (test != "" && passes != (test == "if")) continue
    if (open != "" && item <= last && fact_group[open] == fact_group[fact]) {
      printf ",\n"
    } else {
      if (open != "") close_statement(step, item, tail, last, open)
      open = fact
      print_lines(step, first, item - 1, fact)
    }
    if (item <= last) printf "%s", filled(step_line[step, item + 1], fact)
  }
  if (open != "") close_statement(step, item, tail, last, open)
}

# A blank line follows, where a client that has a limit can end its request.
function close_statement(step, item, tail, last, fact) {
  if (item <= last) print (tail <= last ? "" : ";")
  print_lines(step, tail + 1, last, fact)
  print ""
}

function print_lines(step, first, last, fact,    line, file) {
  for (; first <= last; first++) {
    line = step_line[step, first]
    if (line ~ /^--: do /) {
      print_step(substr(line, 8))
    } else if (line ~ /^--: include /) {
      file = here "/" substr(line, 13)
      # Some clients refuse a request that holds only comments.
      while ((getline line < file) > 0) if (line !~ /^-- /) print line
      close(file)
    } else {
      print filled(line, fact)
    }
  }
}

function filled(line, fact,    done, name) {
  while (match(line, /@'?[A-Za-z_]+'?@/)) {
    done = done substr(line, 1, RSTART - 1)
    name = substr(line, RSTART + 1, RLENGTH - 2)
    line = substr(line, RSTART + RLENGTH)
    if (name ~ /^'/) done = done literal(value(substr(name, 2, length(name) - 2), fact))
    else done = done value(name, fact)
  }
  return done line
}

# Placeholders in upper case are SQL, and those in lower case are plain text.
function value(placeholder, fact,    table, name, column) {
  if ((fact, placeholder) in fact_value) return fact_value[fact, placeholder]
  if (placeholder == "run") return run
  if (placeholder == "SCHEMAS") return listed_schemas()
  if (placeholder == "CURRENT_SCHEMA") return quoted_schema(current_schema)
  table = fact_table[fact]
  name = fact_name[fact]
  column = column_key(table, name)
  if (placeholder == "schema") return schema_of[table]
  if (placeholder == "table") return name_of[table]
  if (placeholder == "new") return spelled("unbson_new_" planned_hash[table])
  if (placeholder == "name") return name
  if (placeholder == "comment") return comment(name == "" ? table : column)
  if (placeholder == "SCHEMA") return quoted_schema(schema_of[table])
  if (placeholder == "TABLE") return qualified(table)
  if (placeholder == "PARENT") return qualified(planned_parent[table])
  if (placeholder == "NEW" || placeholder == "OLD" || placeholder == "RAW") {
    return staged(table, tolower(placeholder))
  }
  if (placeholder == "REGISTRY") return beside(table, spelled("unbson_loaded"))
  if (placeholder == "FOUND_TYPE") return toupper(found_type[table])
  if (placeholder == "COLUMNS") return column_list(table, planned_columns[table])
  if (placeholder == "KEY") return column_list(table, planned_key_columns[table])
  if (placeholder == "OPTIONS") return planned_options[table]
  if (placeholder == "SELECT") return planned_select[table]
  if (placeholder == "table_comment") return comment(table)
  if (placeholder == "NAME") return quoted(name)
  if (placeholder == "PREVIOUS") return quoted(planned_previous[column])
  if (placeholder == "UNIQUE") return planned_unique[column]
  if (placeholder == "INDEXED") return planned_indexed[column]
  if (placeholder == "TYPE") return planned_type[column]
  if (placeholder == "DECLARATION") return planned_declaration[column]
  print "steps.sql has an unknown placeholder: " placeholder | "cat >&2"
  exit 2
}

function listed_schemas(    n, schema, list) {
  list = literal("")
  for (n = 1; n <= facts["schema"]; n++) {
    schema = schema_of[fact_table["schema", n]]
    list = (n > 1 ? list ", " : "") literal(schema)
    if (folds_tables && schema != tolower(schema)) list = list ", " literal(tolower(schema))
  }
  return list
}

function column_list(table, count,    n, list) {
  for (n = 1; n <= count; n++) list = list (n > 1 ? ", " : "") quoted(planned_column[table, n])
  return list
}

# A name of unbson's own, as the catalog has it.
function spelled(name) {
  return "upper_case" in rule ? toupper(name) : name
}

function staged(table, stage) {
  return beside(table, spelled("unbson_" stage "_" planned_hash[table]))
}

function qualified(table) {
  return beside(table, name_of[table])
}

# A bare name could find a table of another schema, by the search path.
function beside(table, name) {
  return (schema_of[table] == "" ? "" : quoted_schema(schema_of[table]) ".") quoted(name)
}

function quoted_schema(schema,    has_catalog) {
  has_catalog = current_catalog != "" && (schema == current_schema || "one_catalog" in rule)
  return (has_catalog ? quoted(current_catalog) "." : "") quoted(schema)
}

function quoted(name) {
  if ("brackets" in rule) return "[" replaced(name, "]", "]]") "]"
  if ("doubled_backticks" in rule) return "`" replaced(name, "`", "``") "`"
  if ("escaped_backticks" in rule) return "`" escaped(name, "`") "`"
  return "\"" replaced(name, "\"", "\"\"") "\""
}

function literal(text) {
  if ("escaped_backticks" in rule) return "'" escaped(text, "'") "'"
  if ("backslashes" in rule) text = with_backslashes(text)
  return ("brackets" in rule ? "N'" : "'") replaced(text, "'", "''") "'"
}

function escaped(text, mark) {
  return replaced(with_backslashes(text), mark, "\\" mark)
}

function with_backslashes(text) {
  return replaced(replaced(replaced(text, "\\", "\\\\"), "\n", "\\n"), "\r", "\\r")
}
