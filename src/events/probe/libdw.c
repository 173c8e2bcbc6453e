#include "events/probe/libdw.h"

#include <dlfcn.h>

#include "base/file.h"
#include "base/growth.h"
#include "base/path.h"
#include "base/text.h"
#include "events/probe/plain_elf.h"

#define LIBRARY_NAME "libdw.so.1"
#define SUPPLEMENT_NAME_OFFSET 3

static struct error *load_library(struct libdw *dw)
{
    dw->handle = dlopen(LIBRARY_NAME, RTLD_LAZY);
    bool is_whole = dw->handle;
#define X(name) is_whole = is_whole && (dw->name = dlsym(dw->handle, "dwarf_" #name));
    LIBDW_FUNCTIONS(X)
#undef X
    if (is_whole)
        return NULL;
    return error_hint(error_new("cannot load " LIBRARY_NAME ", which reads lines and variables: %s", dlerror()),
                      "Install elfutils' library (libdw1 on Debian).");
}

#define LIBELF(dw, name) ((__typeof__(name) *)dlsym((dw)->handle, #name))

/* Following the entry would open its split unit. */
static const char *die_own_string(const struct libdw *dw, Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    return dw->formstring(dw->attr(die, attribute, &found));
}

static char *path_in(const char *folder, const char *name)
{
    return name[0] == '/' ? xstrdup(name) : xasprintf("%s/%s", folder, name);
}

static struct error *check_in(const char *folder, const char *name)
{
    AUTO_FREE char *path = name ? path_in(folder, name) : NULL;
    return path ? path_check_untrusted(path) : NULL;
}

static struct error *check_split_units(const struct libdw *dw, const char *folder)
{
    Dwarf_CU *header = NULL;
    Dwarf_Die die;
    for (uint8_t type; dw->get_units(dw->dwarf, header, &header, NULL, &type, &die, NULL) == 0;) {
        if (type != DW_UT_skeleton)
            continue;
        static const unsigned attributes[] = {DW_AT_dwo_name, DW_AT_GNU_dwo_name};
        for (size_t i = 0; i < ARRAY_SIZE(attributes); i++) {
            const char *name = die_own_string(dw, &die, attributes[i]);
            const char *built_in = die_own_string(dw, &die, DW_AT_comp_dir);
            AUTO_FREE char *build_folder = path_in(folder, built_in ? built_in : ".");
            TRY(check_in(folder, name));
            TRY(check_in(build_folder, name));
        }
    }
    return NULL;
}

/* What a compressed section claims to unpack to, or else 0. */
static uint64_t claimed_size(const struct elf_file *file, const struct elf_section *section)
{
    struct cursor in = elf_file_cursor(file, file->bytes, file->size);
    cursor_seek(&in, section->offset);
    if (section->flags & SHF_COMPRESSED) {
        elf_file_word(file, &in); /* the method */
        return elf_file_word(file, &in);
    }
    cursor_bytes(&in, strlen("ZLIB"));
    in.swapped = __BYTE_ORDER__ != __ORDER_BIG_ENDIAN__;
    return text_starts_with(section->name, ".zdebug_") ? cursor_u64(&in) : 0;
}

/* libdw unpacks every section at once, to whatever size it claims. */
static struct error *check_packed_sections(const struct elf_file *file)
{
    vec_foreach (section, &file->sections) {
        if (claimed_size(file, section) > growth_limit_of_section(section->size))
            return error_new("%s of '%s' unpacks past a limit that SEAR_UNPACK_MB raises", section->name, file->path);
    }
    return NULL;
}

/* libdw opens the supplement, the package and the split units itself, whatever kind of file has their names. */
static struct error *check_companions(const struct libdw *dw, struct elf_file *file)
{
    AUTO_FREE char *real = realpath(file->path, NULL);
    const char *path = real ? real : file->path;
    AUTO_FREE char *folder = xasprintf("%.*s.", (int)(text_base_name(path) - path), path);
    AUTO_FREE char *package = xasprintf("%s.dwp", path);
    TRY(path_check_untrusted(package));
    struct section link;
    if (elf_file_section(file, ".gnu_debugaltlink", &link))
        TRY(check_in(folder, elf_string(&link, 0)));
    if (elf_file_section(file, ".debug_sup", &link))
        TRY(check_in(folder, elf_string(&link, SUPPLEMENT_NAME_OFFSET)));
    return check_split_units(dw, folder);
}

struct error *libdw_open(struct libdw *dw, struct elf_file *file)
{
    dw->fd = -1;
    TRY(check_packed_sections(file));
    TRY(load_library(dw));
    size_t size;
    dw->copy = plain_elf_copy(file, &size);
    if (dw->copy) {
        LIBELF(dw, elf_version)(EV_CURRENT);
        dw->elf = LIBELF(dw, elf_memory)(dw->copy, size);
        dw->dwarf = dw->elf ? dw->begin_elf(dw->elf, DWARF_C_READ, NULL) : NULL;
    } else {
        TRY(file_open_regular(file->path, &dw->fd, NULL));
        dw->dwarf = dw->begin(dw->fd, DWARF_C_READ);
    }
    return error_wrap(dw->dwarf ? check_companions(dw, file) : error_new("%s", dw->errmsg(-1)),
                      "cannot read the debug information of '%s'", file->path);
}

void libdw_close(struct libdw *dw)
{
    if (dw->dwarf)
        dw->end(dw->dwarf);
    if (dw->elf)
        LIBELF(dw, elf_end)(dw->elf);
    if (dw->handle && dw->fd >= 0)
        close(dw->fd);
    free(dw->copy);
    *dw = (struct libdw){0};
}

const char *die_string(const struct libdw *dw, Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    return dw->formstring(dw->attr_integrate(die, attribute, &found));
}

uint64_t die_number(const struct libdw *dw, Dwarf_Die *die, unsigned attribute, uint64_t fallback)
{
    Dwarf_Attribute found;
    Dwarf_Word number;
    return dw->formudata(dw->attr_integrate(die, attribute, &found), &number) == 0 ? number : fallback;
}

bool die_reference(const struct libdw *dw, Dwarf_Die *die, unsigned attribute, Dwarf_Die *out)
{
    Dwarf_Attribute found;
    return dw->formref_die(dw->attr_integrate(die, attribute, &found), out);
}

/* libdw's own dwarf_decl_file takes file 0, which clang uses, for none. */
const char *die_file(const struct libdw *dw, Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (dw->formudata(dw->attr_integrate(die, attribute, &found), &index) != 0 ||
        !dw->cu_die(found.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) || dw->getsrcfiles(&unit, &files, NULL) != 0)
        return "";
    const char *path = dw->filesrc(files, index, NULL, NULL);
    return path ? path : "";
}

bool die_has_own(const struct libdw *dw, Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    return dw->attr(die, attribute, &found);
}
