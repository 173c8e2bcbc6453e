#include "events/probe/libdw.h"

#include <dlfcn.h>

#include "base/file.h"
#include "events/probe/plain_elf.h"

#define LIBRARY_NAME "libdw.so.1"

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

struct error *libdw_open(struct libdw *dw, struct elf_file *file)
{
    dw->fd = -1;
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
    return dw->dwarf ? NULL : error_new("cannot read the debug information of '%s': %s", file->path, dw->errmsg(-1));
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
