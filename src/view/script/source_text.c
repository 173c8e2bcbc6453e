#include "view/script/source_text.h"

#include "base/path.h"
#include "base/text.h"
#include "base/vec.h"

enum {
    LARGEST_SOURCE = 256 << 20
};

struct source_text {
    char *content;
    VEC(const char *) lines; /* none if the file cannot be read */
};

static struct source_text *read_source(const char *path)
{
    struct source_text *text = xcalloc(1, sizeof *text);
    CLEANUP(error_freep) struct error *unreadable = path_read_untrusted(path, LARGEST_SOURCE, &text->content, NULL);
    for (char *rest = unreadable ? NULL : text->content; rest && *rest;) {
        char *line = strsep(&rest, "\n");
        size_t size = strlen(line);
        if (size && line[size - 1] == '\r')
            line[--size] = '\0';
        text_disarm_lines(line, size);
        vec_push(&text->lines, line);
    }
    return text;
}

const char *source_texts_line(struct source_texts *texts, const char *path, uint32_t number)
{
    struct source_text *text = map_get(&texts->by_path, (uintptr_t)path).pointer;
    if (!text) {
        text = read_source(path);
        map_set_pointer(&texts->by_path, (uintptr_t)path, text);
    }
    return number && number <= text->lines.count ? text->lines.items[number - 1] : NULL;
}

void source_texts_free(struct source_texts *texts)
{
    map_foreach (entry, &texts->by_path) {
        struct source_text *text = entry->value.pointer;
        vec_free(&text->lines);
        free(text->content);
        free(text);
    }
    map_free(&texts->by_path);
}
