#include "binary/binary.h"

#include <elf.h>

#include "base/text.h"
#include "binary/binary_image.h"
#include "binary/debuginfo.h"
#include "binary/elf_symbols.h"
#include "binary/go_table.h"
#include "binary/once.h"
#include "binary/plt.h"

struct binary {
    struct elf_file *file;
    const struct search_options *options;
    char *root, *path;

    struct once debug_file_once;
    struct elf_file *debug_file; /* NULL if there is no separate one */

    struct once symbols_once;
    struct elf_file *embedded_file;
    struct symbol_table symbols;

    struct once stubs_once;
    struct symbol_table stubs;
    struct arena stub_names;

    struct once go_once;
    bool is_go;
    struct go_table go;

    struct once debuginfo_once;
    struct debuginfo *debuginfo;
};

struct binary *binary_from_image(struct elf_file *file, struct binary_home home, const struct search_options *options)
{
    file->notifier = options->notifier;
    struct binary binary = {
        .file = file,
        .options = options,
        .root = xstrdup(home.root),
        .path = xstrdup(home.path),
        .debug_file_once = ONCE_INITIALIZER,
        .symbols_once = ONCE_INITIALIZER,
        .symbols.keep_mangled = options->keep_mangled,
        .stubs_once = ONCE_INITIALIZER,
        .stubs.keep_mangled = options->keep_mangled,
        .go_once = ONCE_INITIALIZER,
        .debuginfo_once = ONCE_INITIALIZER,
    };
    return xmemdup(&binary, sizeof binary);
}

struct error *binary_open(const char *path, struct binary **out)
{
    static const struct search_options defaults = {0};
    struct elf_file *file;
    TRY(elf_file_open(path, &file));
    AUTO_FREE char *real_path = realpath(path, NULL);
    *out = binary_from_image(file, (struct binary_home){"", real_path ? real_path : path}, &defaults);
    return NULL;
}

void binary_close(struct binary *binary)
{
    if (!binary)
        return;
    debuginfo_close(binary->debuginfo);
    symbol_table_free(&binary->stubs);
    arena_free(&binary->stub_names);
    symbol_table_free(&binary->symbols);
    elf_file_close(binary->embedded_file);
    elf_file_close(binary->debug_file);
    elf_file_close(binary->file);
    free(binary->root);
    free(binary->path);
    free(binary);
}

const struct elf_file *binary_image(const struct binary *binary)
{
    return binary->file;
}

enum arch binary_arch(const struct binary *binary)
{
    return binary->file->arch;
}

const struct build_id *binary_build_id(const struct binary *binary)
{
    return &binary->file->build_id;
}

uint64_t binary_entry_point(const struct binary *binary)
{
    return binary->file->entry_point;
}

bool binary_address_of_offset(const struct binary *binary, uint64_t file_offset, uint64_t *address)
{
    vec_foreach (segment, &binary->file->segments) {
        if (segment->type == PT_LOAD && file_offset - segment->offset < segment->file_size) {
            *address = segment->address + (file_offset - segment->offset);
            return true;
        }
    }
    return false;
}

bool binary_bytes_at(const struct binary *binary, uint64_t address, struct section *out)
{
    return elf_file_bytes_at(binary->file, address, out);
}

static void find_debug_file(void *object)
{
    struct binary *binary = object;
    binary->debug_file =
        debug_file_find(binary->file, (struct binary_home){binary->root, binary->path}, binary->options);
    if (binary->debug_file)
        binary->debug_file->notifier = binary->file->notifier;
}

/* The binary's own file if it has the section, or else its debug file if there is one. */
static struct elf_file *file_for_section(struct binary *binary, const char *name)
{
    if (elf_file_find_section(binary->file, name))
        return binary->file;
    run_once(&binary->debug_file_once, find_debug_file, binary);
    return binary->debug_file ? binary->debug_file : binary->file;
}

/* A file with no section headers still has this one as a segment. */
static bool find_unwind_index(const struct binary *binary, struct section *out)
{
    vec_foreach (segment, &binary->file->segments) {
        if (segment->type == PT_GNU_EH_FRAME && binary_bytes_at(binary, segment->address, out)) {
            out->size = min_u64(out->size, segment->file_size);
            return true;
        }
    }
    return false;
}

bool binary_section(struct binary *binary, const char *name, struct section *out)
{
    if (text_equals(name, ".eh_frame_hdr") && find_unwind_index(binary, out))
        return true;
    return elf_file_section(file_for_section(binary, name), name, out);
}

static void open_go_table(void *object)
{
    struct binary *binary = object;
    binary->is_go = go_table_open(binary, &binary->go);
}

static bool is_go(struct binary *binary)
{
    run_once(&binary->go_once, open_go_table, binary);
    return binary->is_go;
}

static void collect_go_functions(const struct go_table *go, struct symbol_table *table)
{
    struct go_function function;
    for (size_t i = 0; i < go->function_count; i++)
        if (go_function_at(go, i, &function))
            vec_push(&table->entries, (struct symbol_entry){function.start, function.name,
                                                            (uint32_t)(function.end - function.start), BINDING_LOCAL});
}

static void load_symbols(void *object)
{
    struct binary *binary = object;
    if (!elf_symbols_collect(file_for_section(binary, ".symtab"), SHT_SYMTAB, &binary->symbols)) {
        binary->embedded_file = debug_file_embedded(binary->file);
        if (is_go(binary))
            collect_go_functions(&binary->go, &binary->symbols);
    }
    if (binary->embedded_file)
        elf_symbols_collect(binary->embedded_file, SHT_SYMTAB, &binary->symbols);
    if (!elf_symbols_collect(binary->file, SHT_DYNSYM, &binary->symbols))
        elf_symbols_collect_exported(binary->file, &binary->symbols);
    symbol_table_sort(&binary->symbols);
}

static void load_stubs(void *object)
{
    struct binary *binary = object;
    plt_collect(binary->file, &binary->symbols, &binary->stub_names, &binary->stubs);
    symbol_table_sort(&binary->stubs);
}

bool binary_find_symbol(struct binary *binary, uint64_t address, struct symbol *out)
{
    run_once(&binary->symbols_once, load_symbols, binary);
    if (plt_contains(binary->file, address)) {
        run_once(&binary->stubs_once, load_stubs, binary);
        return symbol_table_find(&binary->stubs, address, out, NULL);
    }
    bool is_label;
    if (!symbol_table_find(&binary->symbols, address, out, &is_label))
        return false;
    /* The functions that follow a label may have lost their symbols, but not their unwind rules. */
    if (is_label)
        out->size = min_u64(out->size, elf_next_function(binary->file, out->start) - out->start);
    return address - out->start < out->size;
}

bool binary_symbol_address(struct binary *binary, const char *mangled, uint64_t *address)
{
    run_once(&binary->symbols_once, load_symbols, binary);
    vec_foreach (entry, &binary->symbols.entries) {
        if (text_equals(entry->name, mangled)) {
            *address = entry->start;
            return true;
        }
    }
    return false;
}

static void load_debuginfo(void *object)
{
    struct binary *binary = object;
    binary->debuginfo = debuginfo_open(file_for_section(binary, ".debug_info"), binary->options);
    AUTO_FREE char *program = xasprintf("%s%s", binary->options->symfs ? binary->root : "", binary->path);
    if (binary->debuginfo)
        debuginfo_set_program_path(binary->debuginfo, program);
}

size_t binary_find_scopes(struct binary *binary, uint64_t address, struct source_scope *out, size_t capacity)
{
    run_once(&binary->debuginfo_once, load_debuginfo, binary);
    size_t count = binary->debuginfo ? debuginfo_find_scopes(binary->debuginfo, address, out, capacity) : 0;
    return !count && is_go(binary) ? go_find_scopes(&binary->go, address, out, capacity) : count;
}
