#include "events/probe/source_text.h"

#include "base/file.h"

enum {
    LARGEST_SOURCE = 256 << 20
};

/* Under another directory, the path is tried with ever fewer of its leading components. */
static char *find_source(const char *path, const char *compiled_in, const char *directory)
{
    for (const char *rest = path; directory && *rest; rest = strchrnul(rest + 1, '/')) {
        AUTO_FREE char *candidate = xasprintf("%s/%s", directory, rest + (*rest == '/'));
        if (access(candidate, R_OK) == 0)
            return TAKE(candidate);
    }
    return *path == '/' || !compiled_in ? xstrdup(path) : xasprintf("%s/%s", compiled_in, path);
}

struct error *source_text_read(const struct scope_tree *tree, const struct statement *statement, const char *directory,
                               struct source_text *out)
{
    source_text_free(out);
    out->path = find_source(statement->file, die_string(&tree->dw, &statement->unit->die, DW_AT_comp_dir), directory);
    TRY(error_hint(file_read(out->path, LARGEST_SOURCE, &out->content, NULL),
                   "Name the directory of the sources with --source."));
    for (char *rest = out->content; rest && *rest;)
        vec_push(&out->lines, strsep(&rest, "\n"));
    return NULL;
}

void source_text_free(struct source_text *text)
{
    free(TAKE(text->path));
    free(TAKE(text->content));
    vec_free(&text->lines);
}
