#include "events/probe/image.h"

#include <elf.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "base/search.h"
#include "base/text.h"
#include "binary/debug_file.h"
#include "binary/demangle.h"
#include "binary/elf_symbols.h"
#include "events/probe/names.h"

enum {
    SECTION_GAP = 4096
};

static void add_symbol(struct probe_image *image, const struct elf_symbols *symbols, size_t index)
{
    const struct elf_file *file = symbols->file;
    struct raw_symbol raw = elf_symbols_read(symbols, index);
    const char *mangled = elf_symbols_name(symbols, index);
    if (raw.section == SHN_UNDEF || raw.section >= file->sections.count || !*mangled || *mangled == '$')
        return;
    const struct elf_section *section = &file->sections.items[raw.section];
    unsigned type = ELF64_ST_TYPE(raw.info);
    bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
    if (!is_function && type != STT_OBJECT && type != STT_NOTYPE)
        return;
    AUTO_FREE char *name = demangle(mangled);
    vec_push(&image->symbols, (struct probe_symbol){
                                  .address = raw.value + (file->type == ET_REL ? section->address : 0),
                                  .size = raw.size,
                                  .mangled = mangled,
                                  .name = name ? arena_strdup(&image->arena, name) : mangled,
                                  .is_function = is_function || (type == STT_NOTYPE && section->flags & SHF_EXECINSTR),
                                  .is_indirect = type == STT_GNU_IFUNC,
                              });
}

/* Gives a module's sections, those of data and of initialisation too, addresses that tell them apart. */
static void spread_sections(struct elf_file *file)
{
    uint64_t address = SECTION_GAP;
    vec_foreach (section, &file->sections) {
        if (section->flags & SHF_ALLOC) {
            section->address = address;
            address += section->size + SECTION_GAP;
        }
    }
}

static void add_symbols(struct probe_image *image, struct elf_file *file)
{
    if (file && file->type == ET_REL)
        spread_sections(file);
    for (size_t section = 0; file && section < file->sections.count; section++) {
        struct elf_symbols symbols = elf_symbols_at(file, section);
        for (size_t i = 0; i < symbols.count; i++)
            add_symbol(image, &symbols, i);
    }
}

/* Among aliases, the plainest name comes first. */
static int compare_symbols(const void *left, const void *right)
{
    const struct probe_symbol *a = left, *b = right;
    int order = compare_u64(a->address, b->address);
    order = order ? order : compare_u64(strspn(a->mangled, "_"), strspn(b->mangled, "_"));
    return order ? order : strcmp(a->mangled, b->mangled);
}

void probe_image_sort(struct probe_image *image)
{
    vec_sort(&image->symbols, compare_symbols);
}

struct error *probe_image_open(struct probe_image *image, const char *root, const char *path,
                               const struct search_options *options)
{
    AUTO_FREE char *given = xasprintf("%s%s", root, path);
    TRY(elf_file_open(given, &image->file));
    AUTO_FREE char *real = *root ? xstrdup(given) : realpath(path, NULL);
    if (!real)
        return error_system(errno, "cannot resolve '%s'", path);
    image->path = arena_strdup(&image->arena, real);
    if (!elf_file_find_section(image->file, ".debug_info")) {
        struct binary_home home = {options->symfs ? options->symfs : root, real + strlen(root)};
        image->debug_file = debug_file_find(image->file, home, options);
    }
    if (!image->debug_file)
        image->debug_file = debug_file_embedded(image->file);
    add_symbols(image, image->file);
    add_symbols(image, image->debug_file);
    probe_image_sort(image);
    image->markers = sdt_read(image->file);
    return NULL;
}

void probe_image_close(struct probe_image *image)
{
    elf_file_close(image->file);
    elf_file_close(image->debug_file);
    vec_free(&image->symbols);
    vec_free(&image->markers);
    arena_free(&image->arena);
    *image = (struct probe_image){0};
}

struct error *probe_image_offset(const struct probe_image *image, uint64_t address, uint64_t *offset)
{
    vec_foreach (segment, &image->file->segments) {
        if (segment->type == PT_LOAD && address - segment->address < segment->file_size) {
            *offset = segment->offset + (address - segment->address);
            return NULL;
        }
    }
    return error_hint(error_new("'%s' holds nothing for the address %#" PRIx64, image->path, address),
                      "Name the program or the library itself, not an object file or a debug file.");
}

bool probe_image_code_at(const struct probe_image *image, uint64_t offset, uint64_t *address)
{
    vec_foreach (segment, &image->file->segments) {
        *address = offset - segment->offset + segment->address;
        if (segment->type == PT_LOAD && segment->flags & PF_X && offset - segment->offset < segment->file_size)
            return true;
    }
    return false;
}

const struct probe_symbol *probe_image_function_at(const struct probe_image *image, uint64_t address)
{
    size_t end = PARTITION_POINT(i, image->symbols.count, image->symbols.items[i].address <= address);
    const struct probe_symbol *found = NULL;
    while (end--) {
        const struct probe_symbol *symbol = &image->symbols.items[end];
        if (found && symbol->address != found->address)
            break;
        if (symbol->is_function && address - symbol->address < max_u64(symbol->size, 1))
            found = symbol;
    }
    return found;
}

const struct probe_symbol *probe_image_symbol(const struct probe_image *image, const char *mangled)
{
    vec_foreach (symbol, &image->symbols)
        if (text_equals(symbol->mangled, mangled))
            return symbol;
    return NULL;
}

struct elf_file *probe_image_described(const struct probe_image *image)
{
    if (image->file && elf_file_find_section(image->file, ".debug_info"))
        return image->file;
    return image->debug_file && elf_file_find_section(image->debug_file, ".debug_info") ? image->debug_file : NULL;
}

/* An older version of the name may be an ordinary function, but no newer program calls that. */
static struct error *refuse_indirect(const struct probe_image *image, const char *pattern)
{
    vec_foreach (symbol, &image->symbols)
        if (symbol->is_indirect && !is_glob(pattern) && function_name_matches(pattern, symbol->name))
            return error_hint(error_new("'%s' in '%s' is an indirect function: it runs once, to choose the code for "
                                        "this processor",
                                        pattern, image->path),
                              "Probe what it chooses from, such as '__%s_*'.", pattern);
    return NULL;
}

static struct error *no_such_function(const struct probe_image *image, const char *pattern)
{
    struct nearest nearest = {.word = pattern};
    vec_foreach (symbol, &image->symbols)
        if (symbol->is_function)
            nearest_consider(&nearest, symbol->name);
    struct error *error = error_new("there is no function '%s' in '%s'", pattern, image->path);
    error->number = ENOENT;
    if (nearest.best)
        return error_hint(error, "Did you mean '%s'?", nearest.best);
    return error_hint(error, "It may be inlined or stripped. `sear probe --funcs` lists the functions.");
}

struct error *probe_image_find(const struct probe_image *image, const char *pattern, probe_symbols *out)
{
    TRY(refuse_indirect(image, pattern));
    const struct probe_symbol *last = NULL;
    vec_foreach (symbol, &image->symbols) {
        if (!symbol->is_function || symbol->is_indirect || (last && last->address == symbol->address))
            continue;
        if (function_name_matches(pattern, symbol->name) || text_equals(pattern, symbol->mangled)) {
            vec_push(out, symbol);
            last = symbol;
        }
    }
    return last ? NULL : no_such_function(image, pattern);
}

struct error *probe_image_find_markers(const struct probe_image *image, const char *pattern, sdt_markers *out)
{
    const char *start = pattern + (*pattern == '%');
    start += text_starts_with(start, MARKER_PREFIX) ? strlen(MARKER_PREFIX) : 0;
    const char *colon = strchr(start, ':');
    AUTO_FREE char *provider = colon ? xstrndup(start, (size_t)(colon - start)) : xstrdup("*");
    size_t before = out->count;
    vec_foreach (marker, &image->markers)
        if (fnmatch(provider, marker->provider, 0) == 0 && fnmatch(colon ? colon + 1 : start, marker->name, 0) == 0)
            vec_push(out, *marker);
    if (out->count > before)
        return NULL;
    return error_hint(error_new("there is no marker '%s' in '%s'", pattern, image->path),
                      "`readelf --notes` lists the markers of a file.");
}
