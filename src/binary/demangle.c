#include "binary/demangle.h"

#include <libiberty/demangle.h>

char *demangle(const char *mangled)
{
    if (mangled[0] != '_')
        return NULL;
    return cplus_demangle(mangled, mangled[1] == 'D' ? DMGL_DLANG : DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI);
}
