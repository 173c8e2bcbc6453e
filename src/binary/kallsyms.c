#include "binary/kallsyms.h"

#include "base/file.h"
#include "base/map.h"
#include "base/output.h"
#include "base/text.h"
#include "binary/cache.h"
#include "binary/elf_file.h"
#include "binary/running_kernel.h"

#define RUNNING_PATH "/proc/kallsyms"

enum {
    FORMAT_VERSION = 2,
    LARGEST_LIST = 1 << 30,
    PAGE = 4096
};

/* An index is this header, the entries in order of address, and their names. */
struct index_header {
    struct kallsyms_landmarks landmarks;
    uint64_t count;
};

struct index_entry {
    uint64_t start;
    uint32_t name, size;
    uint64_t module; /* from module_tag; 0 for the kernel's own image */
};

struct kallsyms {
    struct cache_entry cached;
    struct output built; /* holds the index where the cache did not */
    const struct index_header *header;
    const struct index_entry *entries;
    struct section names;
};

struct line {
    uint64_t address;
    const char *name;
    const char *module; /* "" for the kernel's own image */
    bool is_code;
};

struct list {
    VEC(struct line) lines;
    struct kallsyms_landmarks landmarks;
    bool is_unsorted;
};

static int hex_digit(char character)
{
    if (character >= '0' && character <= '9')
        return character - '0';
    return character >= 'a' && character <= 'f' ? character - 'a' + 10 : -1;
}

/* "ADDRESS TYPE NAME", then perhaps a tab and "[MODULE]". False unless it names code or writable data. */
static bool parse_line(char *text, struct line *line)
{
    line->address = 0;
    for (int digit; (digit = hex_digit(*text)) >= 0; text++)
        line->address = line->address << 4 | (uint64_t)digit;
    if (text[0] != ' ' || !text[1] || text[2] != ' ')
        return false;
    char type = text[1];
    text += 3;
    line->name = text;
    text += strcspn(text, "\t \r");
    if (*text)
        *text++ = 0;
    line->module = text + strspn(text, "\t ");
    text[strcspn(text, "\r")] = 0;
    line->is_code = strchr("tTwW", type);
    bool is_named = line->name[0] && line->name[0] != '$';
    return line->address && is_named && (line->is_code || strchr("dDbB", type) || text_ends_with(line->name, "text"));
}

static void note_landmark(struct kallsyms_landmarks *landmarks, const struct line *line)
{
    if (line->name[0] != '_' || line->module[0])
        return;
    if (text_equals(line->name, "_text"))
        landmarks->text = line->address;
    else if (text_equals(line->name, "_stext"))
        landmarks->stext = line->address;
    else if (text_equals(line->name, "_etext"))
        landmarks->etext = line->address;
}

static void parse_list(char *text, bool keep_bpf, struct list *list)
{
    while (*text) {
        char *start = text;
        text = strchrnul(text, '\n');
        if (*text)
            *text++ = 0;
        struct line line;
        if (!parse_line(start, &line) || (!keep_bpf && text_equals(line.module, "[bpf]")))
            continue;
        note_landmark(&list->landmarks, &line);
        list->is_unsorted |= list->lines.count && vec_last(&list->lines)->address > line.address;
        vec_push(&list->lines, line);
    }
}

/* Names lie in the order of the list, which decides among aliases. */
static int compare_lines(const void *left, const void *right)
{
    const struct line *a = left;
    const struct line *b = right;
    return a->address != b->address ? compare_u64(a->address, b->address) : (a->name > b->name) - (a->name < b->name);
}

/* The list gives no sizes. The last symbol of the kernel or of a module ends with its page. */
static uint32_t size_of(const struct line *line, const struct line *next)
{
    uint64_t size = next ? next->address - line->address : UINT64_MAX;
    if (!next || !text_equals(line->module, next->module))
        size = min_u64(size, PAGE - line->address % PAGE);
    return (uint32_t)min_u64(size, INT32_MAX);
}

/* Stands for a module's name together with the page where its code starts. */
static uint64_t module_tag(const char *name, uint64_t start)
{
    return hash_pair(hash_bytes(name, strlen(name)), start / PAGE) | 1;
}

/* The lines come in order of address, so the first with code tells where its module starts. */
static uint64_t tag_of_line(const struct line *line, struct map *starts)
{
    if (!line->module[0])
        return 0;
    uint64_t key = hash_bytes(line->module, strlen(line->module));
    if (line->is_code && !map_get(starts, key).number)
        map_set_number(starts, key, line->address);
    return module_tag(line->module, map_get(starts, key).number);
}

/* Of several names for one address perf shows the last. */
static void write_index(const struct list *list, struct output *index)
{
    struct index_header header = {.landmarks = list->landmarks};
    CLEANUP(output_free) struct output names = {0};
    CLEANUP(map_free) struct map module_starts = {0};
    output_bytes(index, &header, sizeof header);
    vec_foreach (line, &list->lines) {
        struct index_entry entry = {.start = line->address,
                                    .name = (uint32_t)names.size,
                                    .size = size_of(line, line == vec_last(&list->lines) ? NULL : line + 1),
                                    .module = tag_of_line(line, &module_starts)};
        if (!entry.size)
            continue;
        output_bytes(index, &entry, sizeof entry);
        output_bytes(&names, line->name, strlen(line->name) + 1);
        header.count++;
    }
    output_bytes(index, names.data, names.size);
    memcpy(index->data, &header, sizeof header);
}

static struct error *build_index(const char *path, bool keep_bpf, struct output *index)
{
    AUTO_FREE char *text = NULL;
    TRY(file_read(path, LARGEST_LIST, &text, NULL));
    struct list list = {0};
    parse_list(text, keep_bpf, &list);
    if (!list.lines.count)
        return error_new("'%s' lists no kernel symbols, or hides their addresses", path);
    if (list.is_unsorted)
        vec_sort(&list.lines, compare_lines);
    write_index(&list, index);
    vec_free(&list.lines);
    return NULL;
}

static bool use_index(struct kallsyms *kallsyms, const void *bytes, size_t size)
{
    struct cursor in = cursor_over(bytes, size);
    kallsyms->header = cursor_bytes(&in, sizeof *kallsyms->header);
    if (!kallsyms->header)
        return false;
    kallsyms->entries = cursor_array(&in, kallsyms->header->count, sizeof *kallsyms->entries);
    kallsyms->names = (struct section){.bytes = in.at, .size = cursor_left(&in)};
    return !in.failed;
}

/* A NULL identity bypasses the cache. */
static struct error *open_list(const char *path, const char *identity, bool keep_bpf, struct kallsyms **out)
{
    CLEANUP(kallsyms_closep) struct kallsyms *kallsyms = xcalloc(1, sizeof *kallsyms);
    struct cache_key key = {"kallsyms", FORMAT_VERSION, identity, identity ? strlen(identity) : 0};
    if (!identity || !cache_load(&key, &kallsyms->cached) ||
        !use_index(kallsyms, kallsyms->cached.bytes, kallsyms->cached.size)) {
        TRY(build_index(path, keep_bpf, &kallsyms->built));
        use_index(kallsyms, kallsyms->built.data, kallsyms->built.size);
        if (identity)
            cache_store(&key, &(struct iovec){kallsyms->built.data, kallsyms->built.size}, 1);
    }
    *out = TAKE(kallsyms);
    return NULL;
}

struct error *kallsyms_open(const char *path, struct kallsyms **out)
{
    /* Files in /proc have no size, and change without notice. */
    struct stat status;
    AUTO_FREE char *identity = NULL;
    if (stat(path, &status) == 0 && status.st_size)
        identity = xasprintf("%ju %ju %jd %jd.%ld", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino,
                             (intmax_t)status.st_size, (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    return open_list(path, identity, true, out);
}

struct kallsyms *kallsyms_open_running(void)
{
    if (!running_kernel_shows_addresses())
        return NULL;
    AUTO_FREE char *layout = running_kernel_layout();
    struct kallsyms *kallsyms = NULL;
    error_free(open_list(RUNNING_PATH, layout, false, &kallsyms));
    return kallsyms;
}

void kallsyms_close(struct kallsyms *kallsyms)
{
    if (!kallsyms)
        return;
    cache_release(&kallsyms->cached);
    output_free(&kallsyms->built);
    free(kallsyms);
}

const struct kallsyms_landmarks *kallsyms_landmarks(const struct kallsyms *kallsyms)
{
    return &kallsyms->header->landmarks;
}

static int compare_address_with_entry(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct index_entry *entry = item;
    return address < entry->start ? -1 : address - entry->start >= entry->size;
}

/* The tag of the entry's module is given too. */
static bool find(const struct kallsyms *kallsyms, uint64_t address, struct symbol *out, uint64_t *module)
{
    const struct index_entry *entry =
        bsearch(&address, kallsyms->entries, kallsyms->header->count, sizeof *entry, compare_address_with_entry);
    if (!entry)
        return false;
    const char *name = elf_string(&kallsyms->names, entry->name);
    *out = (struct symbol){.start = entry->start, .size = entry->size, .name = name, .mangled = name};
    *module = entry->module;
    return true;
}

bool kallsyms_find(const struct kallsyms *kallsyms, bool in_modules, uint64_t address, struct symbol *out)
{
    uint64_t module;
    return find(kallsyms, address, out, &module) && (module != 0) == in_modules;
}

bool kallsyms_find_in_module(const struct kallsyms *kallsyms, const char *name, uint64_t start, uint64_t address,
                             struct symbol *out)
{
    uint64_t module;
    return find(kallsyms, address, out, &module) && module == module_tag(name, start);
}
