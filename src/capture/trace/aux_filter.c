#include "capture/trace/aux_filter.h"

#include <ctype.h>
#include <elf.h>
#include <errno.h>
#include <inttypes.h>

#include "base/file.h"
#include "base/text.h"
#include "binary/elf_symbols.h"
#include "capture/trace/aux_plan.h"

#define SEPARATORS " \t,"
#define KALLSYMS_LIMIT (256 << 20)
#define GLOBAL_ONLY 0
#define ANY_INSTANCE UINT64_MAX

/* A number, a symbol or "*". */
struct place {
    const char *text; /* empty if it was left out */
    uint64_t instance;
};

struct written_filter {
    char *action;
    struct place start, size;
    char *file;
};

/* In a file, a start is an offset. */
struct code_symbol {
    uint64_t start, size;
    const char *name;
    bool is_global;
};

struct code_symbols {
    VEC(struct code_symbol) all; /* by start */
    struct elf_file *file;
    char *kallsyms;
};

static void code_symbols_free(struct code_symbols *symbols)
{
    vec_free(&symbols->all);
    elf_file_close(symbols->file);
    free(symbols->kallsyms);
}

static int compare_starts(const void *a, const void *b)
{
    return compare_u64(((const struct code_symbol *)a)->start, ((const struct code_symbol *)b)->start);
}

static struct error *read_file_symbols(struct code_symbols *symbols, const char *path)
{
    TRY(elf_file_open(path, &symbols->file));
    CLEANUP(symbol_table_free) struct symbol_table table = {0};
    if (!elf_symbols_collect(symbols->file, SHT_SYMTAB, &table))
        elf_symbols_collect(symbols->file, SHT_DYNSYM, &table);
    vec_foreach (entry, &table.entries)
        vec_foreach (segment, &symbols->file->segments)
            if (!entry->is_label && segment->type == PT_LOAD && segment->flags & PF_X &&
                entry->start - segment->address < segment->file_size)
                vec_push(&symbols->all,
                         (struct code_symbol){entry->start - segment->address + segment->offset, entry->size,
                                              entry->name, entry->binding == BINDING_GLOBAL});
    vec_sort(&symbols->all, compare_starts);
    return NULL;
}

/* A line is "ADDRESS TYPE NAME", and perhaps a module. A function reaches to the next. */
static struct error *read_kernel_symbols(struct code_symbols *symbols)
{
    TRY(file_read("/proc/kallsyms", KALLSYMS_LIMIT, &symbols->kallsyms, NULL));
    for (char *rest = symbols->kallsyms, *type; rest;) {
        uint64_t start = strtoull(strsep(&rest, "\n"), &type, 16);
        if (start && strlen(type) > 3 && strchr("tTwW", type[1]))
            vec_push(&symbols->all, (struct code_symbol){start, 0, strsep(&(char *){type + 3}, "\t"), type[1] == 'T'});
    }
    if (!symbols->all.count)
        return error_hint(error_new("the kernel's addresses are hidden"), "Name a file after @, or use sudo.");
    vec_sort(&symbols->all, compare_starts);
    for (size_t i = symbols->all.count - 1; i--;) {
        struct code_symbol *symbol = &symbols->all.items[i];
        symbol->size = symbol[1].start > symbol->start ? symbol[1].start - symbol->start : symbol[1].size;
    }
    return NULL;
}

static struct error *find_symbol(const struct code_symbols *symbols, struct place place, struct code_symbol *out)
{
    uint64_t count = 0;
    vec_foreach (symbol, &symbols->all) {
        if (!text_equals(symbol->name, place.text) || (place.instance == GLOBAL_ONLY && !symbol->is_global))
            continue;
        *out = *symbol;
        if (++count == place.instance || place.instance == GLOBAL_ONLY)
            return NULL;
    }
    if (count > 1 && place.instance == ANY_INSTANCE)
        return error_hint(error_new("%" PRIu64 " functions are called '%s'", count, place.text),
                          "Write '%s #1' for the one with the lowest address, or '%s #g' for the global one.",
                          place.text, place.text);
    if (count == 1 && place.instance == ANY_INSTANCE)
        return NULL;
    return error_hint(error_new("there is no such function '%s' in %s", place.text,
                                symbols->file ? symbols->file->path : "the kernel"),
                      "A file is named after @, and a symbol has blanks around it: 'filter main @ ./program'.");
}

static bool is_number(struct place place)
{
    return isdigit((unsigned char)*place.text);
}

static struct error *read_number(const char *text, uint64_t *number)
{
    return text_to_u64(text, number) ? NULL : error_new("'%s' is not a number", text);
}

static bool is_region(const char *action)
{
    return text_equals(action, "filter") || text_equals(action, "tracestop");
}

static struct error *find_start(const struct code_symbols *symbols, struct place place, struct code_symbol *out)
{
    if (is_number(place))
        return read_number(place.text, &out->start);
    if (!text_equals(place.text, "*"))
        return find_symbol(symbols, place, out);
    if (!symbols->all.count)
        return error_new("the file has no symbols for '*' to stand for");
    const struct code_symbol *last = vec_last(&symbols->all);
    out->start = symbols->all.items[0].start;
    out->size = last->start + last->size - out->start;
    return NULL;
}

static struct error *find_range(const struct written_filter *filter, struct code_symbol *range)
{
    CLEANUP(code_symbols_free) struct code_symbols symbols = {0};
    if (!is_number(filter->start) || (*filter->size.text && !is_number(filter->size)))
        TRY(filter->file ? read_file_symbols(&symbols, filter->file) : read_kernel_symbols(&symbols));
    TRY(find_start(&symbols, filter->start, range));
    if (!*filter->size.text) {
        range->size = is_region(filter->action) ? range->size : 0;
        return NULL;
    }
    if (is_number(filter->size))
        return read_number(filter->size.text, &range->size);
    struct code_symbol last = {0};
    TRY(find_symbol(&symbols, filter->size, &last));
    if (last.start < range->start)
        return error_new("'%s' lies before '%s'", filter->size.text, filter->start.text);
    range->size = last.start + last.size - range->start;
    return NULL;
}

static struct error *write_filter(const struct written_filter *filter, struct output *out)
{
    struct code_symbol range = {0};
    TRY(find_range(filter, &range));
    if (!range.size && is_region(filter->action))
        return error_hint(error_new("'%s' needs a size", filter->action), "Write it as START / SIZE.");
    /* The kernel tells the two kinds of stop apart by the size. */
    const char *action = text_equals(filter->action, "tracestop") ? "stop" : filter->action;
    output_printf(out, "%s%s 0x%" PRIx64, out->size ? "," : "", action, range.start);
    if (range.size)
        output_printf(out, "/0x%" PRIx64, range.size);
    if (!filter->file)
        return NULL;
    /* A reader compares it with the paths of mappings. */
    AUTO_FREE char *path = realpath(filter->file, NULL);
    if (!path)
        return error_system(errno, "cannot find '%s'", filter->file);
    output_printf(out, "@%s", path);
    return NULL;
}

static char *take_word(const char **at, const char *ends, struct arena *arena)
{
    *at += strspn(*at, " \t");
    size_t length = strcspn(*at, ends);
    *at += length;
    return arena_copy(arena, *at - length, length);
}

static bool take_sign(const char **at, char sign)
{
    *at += strspn(*at, " \t");
    bool is_there = **at == sign;
    *at += is_there;
    return is_there;
}

static struct error *take_place(const char **at, struct arena *arena, struct place *place)
{
    *place = (struct place){take_word(at, SEPARATORS "/@#", arena), ANY_INSTANCE};
    if (!*place->text)
        return error_new("expected an address or a symbol");
    if (!take_sign(at, '#'))
        return NULL;
    const char *instance = take_word(at, SEPARATORS "/@", arena);
    if (!*instance)
        return error_new("expected a number or g after '#'");
    return read_number(strcasecmp(instance, "g") == 0 ? "0" : instance, &place->instance);
}

static struct error *take_filter(const char **at, struct arena *arena, struct written_filter *filter)
{
    filter->action = take_word(at, SEPARATORS, arena);
    if (!(is_region(filter->action) || text_equals(filter->action, "start") || text_equals(filter->action, "stop")))
        return error_new("expected filter, start, stop or tracestop");
    TRY(take_place(at, arena, &filter->start));
    if (take_sign(at, '/'))
        TRY(take_place(at, arena, &filter->size));
    if (take_sign(at, '@') && !*(filter->file = take_word(at, SEPARATORS, arena)))
        return error_new("expected a file after '@'");
    *at += strspn(*at, SEPARATORS);
    return NULL;
}

static struct error *translate(const char *text, uint64_t limit, struct arena *arena, struct output *out)
{
    uint64_t count = 0;
    do {
        struct written_filter filter = {.start.text = "", .size.text = ""};
        TRY(take_filter(&text, arena, &filter));
        TRY(write_filter(&filter, out));
        if (++count > limit)
            return error_new("this processor has room for %" PRIu64 " address filters", limit);
    } while (*text);
    return NULL;
}

struct error *aux_filter_resolve(struct event_spec *event, struct arena *arena)
{
    CLEANUP(output_free) struct output out = {0};
    TRY(error_wrap(translate(event->filter, aux_pmu_number(event->pmu, "nr_addr_filters", 10, 0), arena, &out),
                   "bad filter '%s'", event->filter));
    event->filter = arena_strdup(arena, output_string(&out));
    return NULL;
}
