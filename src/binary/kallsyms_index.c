#include "binary/kallsyms_index.h"

#include <sys/mman.h>

#include "base/file.h"
#include "base/map.h"
#include "base/pages.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "base/text.h"

enum {
    LARGEST_LIST = 1 << 30,
    SLICE = 128 << 10,
    SHORT_LINE = 32,
    PAGE = 4096
};

struct line {
    uint64_t address;
    const char *name;
    size_t name_size;
    const char *module; /* "" for the kernel's own image */
    bool is_code;
};

/* Until all lines are read, an entry's size says whether it is code, and its module is only the hash of the name. */
struct slice {
    struct output text;
    struct kallsyms_index found;
};

struct reading {
    const char *text;
    size_t size;
    bool keep_bpf;
    struct slice *slices; /* of each worker */
    struct kallsyms_index *index;
};

/* A table, since no processor can foresee whether a digit is a letter. */
static int hex_digit(char character)
{
    static const uint8_t successors[256] = {['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, ['a'] = 11, 12, 13, 14, 15, 16};
    return successors[(uint8_t)character] - 1;
}

static bool is_one_of(char character, const char *letters)
{
    return character == letters[0] || character == letters[1] || character == letters[2] || character == letters[3];
}

/* "ADDRESS TYPE NAME", then perhaps a tab and "[MODULE]". False unless it names code or writable data. */
static bool parse_line(char *text, struct line *line)
{
    uint64_t address = 0;
    for (int digit; (digit = hex_digit(*text)) >= 0; text++)
        address = address << 4 | (uint64_t)digit;
    if (text[0] != ' ' || !text[1] || text[2] != ' ')
        return false;
    char type = text[1];
    text += 3;
    *line = (struct line){address, text, strcspn(text, "\t \r"), "", is_one_of(type, "tTwW")};
    text += line->name_size;
    if (*text) {
        *text++ = 0;
        line->module = text + strspn(text, "\t ");
        text[strcspn(text, "\r")] = 0;
    }
    bool is_named = line->name[0] && line->name[0] != '$';
    return address && is_named && (line->is_code || is_one_of(type, "dDbB") || text_ends_with(line->name, "text"));
}

static void note_landmark(struct kallsyms_landmarks *landmarks, const struct line *line)
{
    if (line->name_size > strlen("_stext") || line->module[0])
        return;
    if (text_equals(line->name, "_text"))
        landmarks->text = line->address;
    else if (text_equals(line->name, "_stext"))
        landmarks->stext = line->address;
    else if (text_equals(line->name, "_etext"))
        landmarks->etext = line->address;
}

static void add_line(struct kallsyms_index *index, const struct line *line)
{
    uint64_t module = line->module[0] ? hash_bytes(line->module, strlen(line->module)) : 0;
    note_landmark(&index->landmarks, line);
    vec_push(&index->entries,
             (struct kallsyms_entry){line->address, (uint32_t)index->names.size, line->is_code, module});
    output_bytes(&index->names, line->name, line->name_size + 1);
}

/* A slice has the lines whose preceding newline lies in it. Without one it is empty. */
static void copy_lines(const struct reading *reading, size_t number, struct output *out)
{
    const char *start = reading->text + number * SLICE, *end = reading->text + reading->size;
    const char *limit = start + min_u64(SLICE, (size_t)(end - start));
    const char *first = number ? memchr(start, '\n', (size_t)(limit - start)) : start;
    out->size = 0;
    if (first) {
        const char *last = memchr(limit, '\n', (size_t)(end - limit));
        output_bytes(out, first, (size_t)((last ? last : end) - first));
    }
    output_char(out, '\n');
}

static void parse_slice(void *context, unsigned worker, size_t number)
{
    const struct reading *reading = context;
    struct slice slice = reading->slices[worker]; /* a copy, which shares no cache line with another worker's */
    slice.found.entries.count = slice.found.names.size = 0;
    copy_lines(reading, number, &slice.text);
    for (char *text = slice.text.data, *end = text + slice.text.size, *newline; text < end; text = newline + 1) {
        newline = memchr(text, '\n', (size_t)(end - text));
        *newline = 0;
        struct line line;
        if (parse_line(text, &line) && (reading->keep_bpf || !line.module[0] || !text_equals(line.module, "[bpf]")))
            add_line(&slice.found, &line);
    }
    reading->slices[worker] = slice;
}

static void take_landmark(uint64_t *landmark, uint64_t *found)
{
    if (*found)
        *landmark = *found;
    *found = 0;
}

static bool append_slice(void *context, unsigned worker, UNUSED size_t number)
{
    const struct reading *reading = context;
    struct kallsyms_index *index = reading->index, *found = &reading->slices[worker].found;
    take_landmark(&index->landmarks.text, &found->landmarks.text);
    take_landmark(&index->landmarks.stext, &found->landmarks.stext);
    take_landmark(&index->landmarks.etext, &found->landmarks.etext);
    vec_foreach (entry, &found->entries) {
        entry->name += (uint32_t)index->names.size;
        vec_push(&index->entries, *entry);
    }
    output_bytes(&index->names, found->names.data, found->names.size);
    return true;
}

static void parse_text(const char *text, size_t size, bool keep_bpf, struct kallsyms_index *index)
{
    vec_reserve(&index->entries, size / SHORT_LINE);
    pages_prefer_huge(index->entries.items, index->entries.capacity * sizeof *index->entries.items);
    pages_prefer_huge(output_reserve(&index->names, size), size);

    unsigned workers = parallel_workers();
    AUTO_FREE struct slice *slices = xcalloc(workers, sizeof *slices);
    struct reading reading = {text, size, keep_bpf, slices, index};
    parallel_in_order(workers, (size + SLICE - 1) / SLICE, parse_slice, append_slice, &reading);
    for (unsigned i = 0; i < workers; i++) {
        output_free(&slices[i].text);
        kallsyms_index_free(&slices[i].found);
    }
}

/* A saved list is mapped. That of the running kernel has no size, and must be read. */
static struct error *parse_file(const char *path, bool keep_bpf, struct kallsyms_index *index)
{
    AUTO_CLOSE int fd = -1;
    struct stat status;
    TRY(file_open_regular(path, &fd, &status));
    size_t size = (size_t)status.st_size;
    void *mapping = size <= LARGEST_LIST ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
    if (mapping != MAP_FAILED) {
        parse_text(mapping, size, keep_bpf, index);
        munmap(mapping, size);
        return NULL;
    }
    AUTO_FREE char *text = NULL;
    TRY(file_read(path, LARGEST_LIST, &text, &size));
    parse_text(text, size, keep_bpf, index);
    return NULL;
}

/* Aliases keep the order of the list. */
static void sort_entries(struct kallsyms_index *index)
{
    const struct kallsyms_entry *entries = index->entries.items;
    size_t count = index->entries.count, in_order = 1;
    while (in_order < count && entries[in_order - 1].start <= entries[in_order].start)
        in_order++;
    if (in_order == count)
        return;

    /* The kernel's own symbols come first and in order, so only those of its modules need sorting. */
    size_t rest_count = count - in_order;
    AUTO_FREE struct kallsyms_entry *rest = xmemdup(entries + in_order, rest_count * sizeof *rest);
    AUTO_FREE struct sort_item *order = xcalloc(rest_count, sizeof *order);
    for (size_t i = 0; i < rest_count; i++)
        order[i] = (struct sort_item){rest[i].start, &rest[i]};
    sort_by_key(order, rest_count);
    while (rest_count) {
        const struct kallsyms_entry *last = order[rest_count - 1].value;
        if (in_order && entries[in_order - 1].start > last->start)
            last = &entries[--in_order];
        else
            rest_count--;
        index->entries.items[in_order + rest_count] = *last;
    }
}

/* The list gives no sizes. The last symbol of the kernel or of a module ends with its page. */
static uint32_t size_of(const struct kallsyms_entry *entry, const struct kallsyms_entry *next)
{
    uint64_t size = next ? next->start - entry->start : UINT64_MAX;
    if (!next || entry->module != next->module)
        size = min_u64(size, PAGE - entry->start % PAGE);
    return (uint32_t)min_u64(size, INT32_MAX);
}

static uint64_t tag_of(uint64_t name_hash, uint64_t start)
{
    return hash_pair(name_hash, start / PAGE) | 1;
}

uint64_t kallsyms_module_tag(const char *name, uint64_t start)
{
    return tag_of(hash_bytes(name, strlen(name)), start);
}

/* The entries come in order of address, so the first with code tells where its module starts. */
static uint64_t tag_of_entry(const struct kallsyms_entry *entry, struct map *starts)
{
    bool is_code = entry->size;
    if (!entry->module)
        return 0;
    if (is_code && !map_get(starts, entry->module).number)
        map_set_number(starts, entry->module, entry->start);
    return tag_of(entry->module, map_get(starts, entry->module).number);
}

/* Of several names for one address perf shows the last. */
static void finish_entries(struct kallsyms_index *index)
{
    CLEANUP(map_free) struct map module_starts = {0};
    size_t kept = 0;
    vec_foreach (entry, &index->entries) {
        uint32_t size = size_of(entry, entry == vec_last(&index->entries) ? NULL : entry + 1);
        uint64_t module = tag_of_entry(entry, &module_starts);
        if (size)
            index->entries.items[kept++] = (struct kallsyms_entry){entry->start, entry->name, size, module};
    }
    index->entries.count = kept;
}

struct error *kallsyms_index_read(const char *path, bool keep_bpf, struct kallsyms_index *index)
{
    TRY(parse_file(path, keep_bpf, index));
    if (!index->entries.count)
        return error_new("'%s' lists no kernel symbols, or hides their addresses", path);
    sort_entries(index);
    finish_entries(index);
    return NULL;
}

void kallsyms_index_free(struct kallsyms_index *index)
{
    vec_free(&index->entries);
    output_free(&index->names);
}
