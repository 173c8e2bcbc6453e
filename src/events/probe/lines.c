#include "events/probe/lines.h"

#include "base/map.h"
#include "base/text.h"

struct row {
    struct statement statement;
    bool is_statement, ends_prologue;
};

typedef VEC(struct row) rows;

static rows read_rows(const struct libdw *dw, struct scope_unit *unit)
{
    rows all = {0};
    Dwarf_Lines *lines;
    size_t count;
    if (dw->getsrclines(&unit->die, &lines, &count) != 0)
        return all;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *line = dw->onesrcline(lines, i);
        struct row row = {.statement = {.file = dw->linesrc(line, NULL, NULL), .unit = unit}};
        bool is_end = false;
        dw->lineendsequence(line, &is_end);
        dw->lineaddr(line, &row.statement.address);
        dw->lineno(line, &row.statement.line);
        dw->linecol(line, &row.statement.column);
        dw->linebeginstatement(line, &row.is_statement);
        dw->lineprologueend(line, &row.ends_prologue);
        if (row.statement.file && !is_end)
            vec_push(&all, row);
    }
    return all;
}

/* The statements of the line table. A function's own line, and a call that was inlined, may have no row there. */
static statements list_statements(const struct scope_tree *tree, struct scope_unit *unit)
{
    const struct libdw *dw = &tree->dw;
    const char *producer = die_string(dw, &unit->die, DW_AT_producer);
    AUTO_VEC rows all = read_rows(dw, unit);
    bool is_exact = false;
    vec_foreach (row, &all)
        is_exact |= !row->is_statement && producer && text_starts_with(producer, "GNU");
    /* The first row of a function is that of its opening brace, for which its own line stands. */
    CLEANUP(map_free) struct map entries = {0};
    for (const struct probe_scope *function = unit->first; function; function = function->sibling)
        map_set_number(&entries, function->entry, true);
    statements list = {0};
    vec_foreach (row, &all) {
        row->statement.is_exact = is_exact;
        if (map_get(&entries, row->statement.address).number)
            map_set_number(&entries, row->statement.address, false);
        else if (row->is_statement && row->statement.line > 0)
            vec_push(&list, row->statement);
    }
    for (struct probe_scope *scope = unit->first; scope; scope = scope->next) {
        if (scope->tag == DW_TAG_lexical_block || !scope_is_entered(tree, scope))
            continue;
        struct statement entry = {die_file(dw, &scope->die, DW_AT_decl_file),
                                  scope_declared_line(dw, scope),
                                  .address = scope->entry,
                                  .unit = unit,
                                  .scope = scope,
                                  .is_exact = is_exact};
        vec_push(&list, entry);
        entry.file = die_file(dw, &scope->die, DW_AT_call_file);
        entry.line = (int)(die_number(dw, &scope->die, DW_AT_call_line, 0) & INT32_MAX);
        entry.column = INT32_MAX;
        entry.scope = scope->parent;
        if (entry.scope)
            vec_push(&list, entry);
    }
    return list;
}

/* An address lies in several functions where some are inlined. The line is in the one declared last before it. */
static struct probe_scope *scope_of_line(const struct libdw *dw, struct probe_scope *innermost,
                                         const struct statement *statement)
{
    struct probe_scope *best = NULL;
    int best_line = 0;
    for (struct probe_scope *scope = innermost; scope; scope = scope_function(scope)->parent) {
        struct probe_scope *function = scope_function(scope);
        int line = scope_declared_line(dw, function);
        if (line > best_line && line <= statement->line &&
            text_equals(die_file(dw, &function->die, DW_AT_decl_file), statement->file)) {
            best = scope;
            best_line = line;
        }
    }
    return best;
}

/* False for code that the linker discarded. */
static bool find_scope(const struct scope_tree *tree, struct statement *statement)
{
    if (statement->scope)
        return true;
    struct probe_scope *innermost = scope_in_unit_at(tree, statement->unit, statement->address);
    statement->scope = scope_of_line(&tree->dw, innermost, statement);
    return innermost;
}

static void add_of_file(const struct scope_tree *tree, struct scope_unit *unit, const struct probe_spec *spec,
                        statements *out)
{
    AUTO_VEC statements all = list_statements(tree, unit);
    vec_foreach (statement, &all)
        if (statement->line >= spec->first_line && statement->line <= spec->last_line &&
            source_path_matches(statement->file, spec->file) && find_scope(tree, statement))
            vec_push(out, *statement);
}

static void add_of_function(const struct scope_tree *tree, const statements *all, const struct statement *declaration,
                            const struct probe_spec *spec, statements *out)
{
    vec_foreach (statement, all) {
        int line = statement->line - declaration->line;
        if (line < spec->first_line || line > spec->last_line || !text_equals(statement->file, declaration->file) ||
            !find_scope(tree, statement))
            continue;
        struct probe_scope *owner = scope_function(statement->scope);
        statement->function_line = declaration->line;
        if (owner ? scope_declared_line(&tree->dw, owner) == declaration->line &&
                        scope_matches(tree, owner, spec->function, NULL)
                  : spec->first_line == spec->last_line)
            vec_push(out, *statement);
    }
}

static int compare_lines(const void *left, const void *right)
{
    const struct statement *a = left, *b = right;
    int order = strcmp(a->file, b->file);
    return order ? order : compare_u64((uint64_t)a->line, (uint64_t)b->line);
}

static void add_of_functions(const struct scope_tree *tree, struct scope_unit *unit, const struct probe_spec *spec,
                             statements *out)
{
    AUTO_VEC statements declarations = {0};
    for (struct probe_scope *scope = unit->first; scope; scope = scope->next)
        if (scope_matches(tree, scope, spec->function, spec->file))
            vec_push(&declarations, (struct statement){die_file(&tree->dw, &scope->die, DW_AT_decl_file),
                                                       scope_declared_line(&tree->dw, scope)});
    if (!declarations.count)
        return;
    vec_sort(&declarations, compare_lines);
    AUTO_VEC statements all = list_statements(tree, unit);
    vec_foreach (declaration, &declarations)
        if (declaration == declarations.items || compare_lines(declaration - 1, declaration))
            add_of_function(tree, &all, declaration, spec, out);
}

static int compare_statements(const void *left, const void *right)
{
    const struct statement *a = left, *b = right;
    int order = compare_lines(a, b);
    return order ? order : compare_u64(a->address, b->address);
}

statements statements_find(const struct scope_tree *tree, const struct probe_spec *spec)
{
    statements found = {0};
    for (struct scope_unit *unit = tree->units; unit; unit = unit->next)
        (spec->function ? add_of_functions : add_of_file)(tree, unit, spec, &found);
    vec_sort(&found, compare_statements);
    return found;
}

/* Whether the other, of the same line, makes this one needless. */
static bool is_superseded(const struct statement *statement, const struct statement *other)
{
    if (scope_function(other->scope) != scope_function(statement->scope) || other->unit != statement->unit)
        return false;
    return statement->is_exact ? other->column < statement->column : other < statement;
}

void statements_keep_first(statements *list)
{
    statements kept = {0};
    const struct statement *first = list->items, *end = first + list->count;
    vec_foreach (statement, list) {
        if (compare_lines(first, statement))
            first = statement;
        bool is_needed = true;
        for (const struct statement *other = first; is_needed && other < end && !compare_lines(other, first); other++)
            is_needed = !is_superseded(statement, other);
        if (is_needed)
            vec_push(&kept, *statement);
    }
    vec_free(list);
    *list = kept;
}

uint64_t prologue_end(const struct scope_tree *tree, struct probe_scope *function)
{
    AUTO_VEC rows all = read_rows(&tree->dw, function->unit);
    uint64_t second_row = function->entry;
    vec_foreach (row, &all) {
        uint64_t address = row->statement.address;
        if (address < function->entry || tree->dw.haspc(&function->die, address) <= 0)
            continue;
        if (row->ends_prologue)
            return address;
        if (second_row == function->entry)
            second_row = address;
    }
    return second_row;
}

int line_at(const struct scope_tree *tree, struct probe_scope *function, uint64_t address)
{
    const char *file = die_file(&tree->dw, &function->die, DW_AT_decl_file);
    AUTO_VEC rows all = read_rows(&tree->dw, function->unit);
    const struct row *best = NULL;
    vec_foreach (row, &all) {
        bool is_worse = best && best->statement.address == row->statement.address && !row->is_statement;
        if (row->statement.address <= address && !is_worse)
            best = row;
    }
    return best && text_equals(best->statement.file, file) ? best->statement.line : 0;
}
