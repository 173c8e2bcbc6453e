/* Lookups search blocks: one that maps addresses to units, and a digest of each unit that is asked about. Blocks are
 * kept in the cache, so the DWARF itself is inflated and read only for one that no earlier run has made. */
#include "binary/debuginfo.h"

#include <elf.h>
#include <stdatomic.h>

#include "base/map.h"
#include "base/parallel.h"
#include "binary/cache.h"
#include "binary/demangle.h"
#include "binary/dwarf_digest.h"
#include "binary/dwarf_reader.h"

enum {
    BLOCK_VERSION = 1,
    INDEX_BLOCK = 0 /* the others have the numbers of their units */
};

/* It has no padding. A file without a build id is known by its status instead. */
struct block_identity {
    uint8_t build_id[BUILD_ID_MAX];
    uint32_t number;
    uint64_t entries_size;
    uint64_t device, inode, change_seconds, change_nanoseconds;
};

struct block {
    const void *bytes;
    size_t size;
    struct cache_entry cached;
    struct output made;
};

struct unit {
    pthread_mutex_t lock; /* held while loading */
    bool is_loaded;
    struct block block;
    struct unit_digest digest;
    _Atomic(char *) *demangled; /* by string number, each made on first use */
};

struct debuginfo {
    struct elf_file *file;
    const struct search_options *options;
    char *program_path;
    struct block_identity identity;
    bool is_identified;

    pthread_mutex_t reader_lock;
    struct dwarf_reader *reader;

    pthread_mutex_t lock; /* of what follows */
    bool is_indexed;
    struct block index;
    struct map units; /* by number */
};

static void identify(struct debuginfo *info, const struct elf_section *entries)
{
    const struct elf_file *file = info->file;
    info->is_identified = file->build_id.size || file->is_mapped;
    info->identity.entries_size = entries->size;
    memcpy(info->identity.build_id, file->build_id.bytes, BUILD_ID_MAX);
    if (file->build_id.size)
        return;
    info->identity.device = file->status.st_dev;
    info->identity.inode = file->status.st_ino;
    info->identity.change_seconds = file->status.st_ctim.tv_sec;
    info->identity.change_nanoseconds = file->status.st_ctim.tv_nsec;
}

struct debuginfo *debuginfo_open(struct elf_file *debug_file, const struct search_options *options)
{
    const struct elf_section *entries = elf_file_find_section(debug_file, ".debug_info");
    /* The DWARF of an object file means nothing until it is relocated. */
    if (!entries || debug_file->type == ET_REL)
        return NULL;
    struct debuginfo *info = xcalloc(1, sizeof *info);
    info->file = debug_file;
    info->options = options;
    pthread_mutex_init(&info->reader_lock, NULL);
    pthread_mutex_init(&info->lock, NULL);
    identify(info, entries);
    return info;
}

void debuginfo_set_program_path(struct debuginfo *info, const char *path)
{
    free(info->program_path);
    info->program_path = xstrdup(path);
}

static void free_block(struct block *block)
{
    cache_release(&block->cached);
    output_free(&block->made);
}

static void free_unit(struct unit *unit)
{
    for (size_t i = 0; i <= unit->digest.string_count; i++)
        free(unit->demangled[i]);
    free((void *)unit->demangled);
    free_block(&unit->block);
    pthread_mutex_destroy(&unit->lock);
    free(unit);
}

void debuginfo_close(struct debuginfo *info)
{
    if (!info)
        return;
    map_foreach (entry, &info->units)
        free_unit(entry->value.pointer);
    map_free(&info->units);
    free_block(&info->index);
    dwarf_reader_close(info->reader);
    pthread_mutex_destroy(&info->reader_lock);
    pthread_mutex_destroy(&info->lock);
    free(info->program_path);
    free(info);
}

static const struct dwarf_reader *get_reader(struct debuginfo *info)
{
    SCOPED_LOCK(&info->reader_lock);
    if (!info->reader)
        info->reader =
            dwarf_reader_open(info->file, info->program_path ? info->program_path : info->file->path, info->options);
    return info->reader;
}

static void load_block(struct debuginfo *info, uint32_t number, struct block *block)
{
    struct block_identity identity = info->identity;
    identity.number = number;
    struct cache_key key = {"dwarf", BLOCK_VERSION, &identity, sizeof identity};
    if (info->is_identified && cache_load(&key, &block->cached)) {
        block->bytes = block->cached.bytes;
        block->size = block->cached.size;
        return;
    }

    const struct dwarf_reader *reader = get_reader(info);
    bool is_final = number == INDEX_BLOCK ? dwarf_reader_index(reader, &block->made)
                                          : dwarf_reader_digest(reader, number, &block->made);
    block->bytes = block->made.data;
    block->size = block->made.size;
    if (is_final && info->is_identified)
        cache_store(&key, &(struct iovec){block->made.data, block->made.size}, 1);
}

/* The unit may be yet to be loaded. */
static struct unit *find_unit(struct debuginfo *info, uint64_t address, uint32_t *number)
{
    SCOPED_LOCK(&info->lock);
    if (!info->is_indexed)
        load_block(info, INDEX_BLOCK, &info->index);
    info->is_indexed = true;
    *number = address_steps_find(info->index.bytes, info->index.size / sizeof(struct address_step), address).value;
    if (!*number)
        return NULL;

    struct unit *unit = map_get(&info->units, *number).pointer;
    if (!unit) {
        unit = xcalloc(1, sizeof *unit);
        pthread_mutex_init(&unit->lock, NULL);
        map_set_pointer(&info->units, *number, unit);
    }
    return unit;
}

static void load_unit(struct debuginfo *info, uint32_t number, struct unit *unit)
{
    SCOPED_LOCK(&unit->lock);
    if (unit->is_loaded)
        return;
    load_block(info, number, &unit->block);
    unit->digest = digest_view(unit->block.bytes, unit->block.size);
    unit->demangled = xcalloc(unit->digest.string_count + 1, sizeof *unit->demangled);
    unit->is_loaded = true;
}

static const char *function_name(const struct debuginfo *info, struct unit *unit, uint32_t string)
{
    const char *mangled = digest_string(&unit->digest, string);
    if (!mangled || info->options->keep_mangled)
        return mangled;
    char *known = atomic_load(&unit->demangled[string]);
    if (known)
        return known;
    char *name = demangle(mangled);
    if (!name)
        return mangled;
    if (atomic_compare_exchange_strong(&unit->demangled[string], &known, name))
        return name;
    free(name);
    return known;
}

size_t debuginfo_find_scopes(struct debuginfo *info, uint64_t address, struct source_scope *out, size_t capacity)
{
    uint32_t number;
    struct unit *unit = capacity ? find_unit(info, address, &number) : NULL;
    if (!unit)
        return 0;
    load_unit(info, number, unit);

    const struct unit_digest *digest = &unit->digest;
    struct address_step row = address_steps_find(digest->line_steps, digest->line_step_count, address);
    struct address_step innermost = address_steps_find(digest->scope_steps, digest->scope_step_count, address);
    const struct digest_scope *scope = digest_scope(digest, innermost.value);
    struct source_scope place = {.file = digest_string(digest, row.value), .line = row.line};
    if (!scope) {
        out[0] = place;
        return place.file != NULL;
    }

    size_t count = 0;
    for (; scope; scope = digest_scope(digest, scope->parent)) {
        /* A chain that is too long loses its middle: the last one must be the function that holds them all. */
        count -= count == capacity;
        place.function = function_name(info, unit, scope->name);
        out[count++] = place;
        place = (struct source_scope){.file = digest_string(digest, scope->call_file), .line = scope->call_line};
    }
    return count;
}
