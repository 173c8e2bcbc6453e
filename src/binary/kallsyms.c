#include "binary/kallsyms.h"

#include "binary/cache.h"
#include "binary/elf_file.h"
#include "binary/kallsyms_index.h"
#include "binary/running_kernel.h"

#define RUNNING_PATH "/proc/kallsyms"

enum {
    FORMAT_VERSION = 2
};

/* The cache holds this header, the entries and their names. */
struct index_header {
    struct kallsyms_landmarks landmarks;
    uint64_t count;
};

struct kallsyms {
    struct cache_entry cached;
    struct kallsyms_index built; /* where the cache had none */
    struct index_header header;
    const struct kallsyms_entry *entries;
    struct section names;
};

static bool load_index(struct kallsyms *kallsyms, const struct cache_key *key)
{
    if (!cache_load(key, &kallsyms->cached))
        return false;
    struct cursor in = cursor_over(kallsyms->cached.bytes, kallsyms->cached.size);
    const struct index_header *header = cursor_bytes(&in, sizeof *header);
    if (!header)
        return false;
    kallsyms->header = *header;
    kallsyms->entries = cursor_array(&in, header->count, sizeof *kallsyms->entries);
    kallsyms->names = (struct section){.bytes = in.at, .size = cursor_left(&in)};
    return !in.failed;
}

static struct error *build_index(struct kallsyms *kallsyms, const char *path, bool keep_bpf)
{
    struct kallsyms_index *index = &kallsyms->built;
    TRY(kallsyms_index_read(path, keep_bpf, index));
    kallsyms->header = (struct index_header){index->landmarks, index->entries.count};
    kallsyms->entries = index->entries.items;
    kallsyms->names = (struct section){.bytes = (const uint8_t *)index->names.data, .size = index->names.size};
    return NULL;
}

static void store_index(struct kallsyms *kallsyms, const struct cache_key *key)
{
    const struct kallsyms_index *index = &kallsyms->built;
    struct iovec parts[] = {
        {&kallsyms->header, sizeof kallsyms->header},
        {index->entries.items, index->entries.count * sizeof *index->entries.items},
        {index->names.data, index->names.size},
    };
    cache_store(key, parts, ARRAY_SIZE(parts));
}

/* A NULL identity bypasses the cache. */
static struct error *open_list(const char *path, const char *identity, bool keep_bpf, struct kallsyms **out)
{
    CLEANUP(kallsyms_closep) struct kallsyms *kallsyms = xcalloc(1, sizeof *kallsyms);
    struct cache_key key = {"kallsyms", FORMAT_VERSION, identity, identity ? strlen(identity) : 0};
    if (!identity || !load_index(kallsyms, &key)) {
        TRY(build_index(kallsyms, path, keep_bpf));
        if (identity)
            store_index(kallsyms, &key);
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
    kallsyms_index_free(&kallsyms->built);
    free(kallsyms);
}

const struct kallsyms_landmarks *kallsyms_landmarks(const struct kallsyms *kallsyms)
{
    return &kallsyms->header.landmarks;
}

static int compare_address_with_entry(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct kallsyms_entry *entry = item;
    return address < entry->start ? -1 : address - entry->start >= entry->size;
}

/* The tag of the entry's module is given too. */
static bool find(const struct kallsyms *kallsyms, uint64_t address, struct symbol *out, uint64_t *module)
{
    const struct kallsyms_entry *entry =
        bsearch(&address, kallsyms->entries, kallsyms->header.count, sizeof *entry, compare_address_with_entry);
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
    return find(kallsyms, address, out, &module) && module == kallsyms_module_tag(name, start);
}
