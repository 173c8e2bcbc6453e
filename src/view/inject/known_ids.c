#include "view/inject/known_ids.h"

#include "base/file.h"
#include "base/text.h"

#define FILE_PREFIX "file://"
#define BLANKS " \t"

enum {
    LIST_LIMIT = 64 << 20
};

static struct error *add_pair(struct known_ids *known, const char *pair)
{
    pair += strspn(pair, BLANKS);
    size_t digits = strspn(pair, "0123456789abcdefABCDEF");
    const char *path = pair + digits + strspn(pair + digits, BLANKS);
    if (!digits || digits % 2 || digits >= BUILD_ID_TEXT_SIZE || path == pair + digits || !*path)
        return error_hint(error_new("'%s' is not a build id and a path", pair),
                          "Give an even number of hexadecimal digits, at most 40, then a blank and the path.");
    struct build_id id = {.size = (uint8_t)(digits / 2)};
    for (size_t i = 0; i < id.size; i++)
        id.bytes[i] = (uint8_t)strtoul((char[]){pair[2 * i], pair[2 * i + 1], 0}, NULL, 16);
    vec_push(&known->entries, (struct build_id_entry){.path = arena_strdup(&known->paths, path), .id = id});
    return NULL;
}

static struct error *add_file(struct known_ids *known, const char *path)
{
    AUTO_FREE char *content = NULL;
    TRY(file_read(path, LIST_LIMIT, &content, NULL));
    for (char *rest = content, *line; (line = strsep(&rest, "\r\n"));) {
        /* buildid-list leaves the column of ids blank for a file that has none. */
        if (*line && strspn(line, " ") < BUILD_ID_TEXT_SIZE - 1)
            TRY(error_wrap(add_pair(known, line), "%s", path));
    }
    return NULL;
}

struct error *known_ids_parse(struct known_ids *known, const char *text)
{
    AUTO_FREE char *copy = xstrdup(text);
    for (char *rest = copy, *item; (item = strsep(&rest, ","));)
        TRY(text_starts_with(item, FILE_PREFIX) ? add_file(known, item + strlen(FILE_PREFIX)) : add_pair(known, item));
    return NULL;
}

const struct build_id *known_ids_find(const struct known_ids *known, const char *path)
{
    vec_foreach (entry, &known->entries)
        if (text_equals(entry->path, path))
            return &entry->id;
    return NULL;
}

void known_ids_free(struct known_ids *known)
{
    vec_free(&known->entries);
    arena_free(&known->paths);
}
