#include "binary/demangle.h"

#include <setjmp.h>

/* libiberty declares two names that sear has too. */
#define xmemdup libiberty_xmemdup
#include <libiberty/demangle.h>
#undef xmemdup
#undef ARRAY_SIZE

#include "base/output.h"

/* Back-references let a short name stand for an exponentially long one. */
enum {
    LONGEST_NAME = 1 << 18
};

struct collector {
    struct output text;
    jmp_buf give_up;
};

typedef int demangler(const char *mangled, int options, demangle_callbackref emit, void *context);

/* The D demangler calls this. Without it the linker adds libiberty's allocator, whose names clash with sear's. */
void *xrealloc(void *old, size_t size)
{
    return xreallocarray(old, size, 1);
}

static void collect(const char *piece, size_t size, void *context)
{
    struct collector *collector = context;
    if (collector->text.size + size > LONGEST_NAME)
        longjmp(collector->give_up, 1);
    output_bytes(&collector->text, piece, size);
}

static bool try_scheme(demangler *scheme, const char *mangled, int options, struct collector *collector)
{
    collector->text.size = 0;
    if (setjmp(collector->give_up))
        return false;
    return scheme(mangled, options, collect, collector);
}

char *demangle(const char *mangled)
{
    const int options = DMGL_PARAMS | DMGL_ANSI;
    if (mangled[0] != '_')
        return NULL;
    const char *suffix = strchrnul(mangled, '@');
    AUTO_FREE char *stem = xstrndup(mangled, (size_t)(suffix - mangled));
    if (stem[1] == 'D') {
        AUTO_FREE char *name = dlang_demangle(stem, options);
        return name ? xasprintf("%s%s", name, suffix) : NULL;
    }

    /* Rust's older scheme is also valid C++, so it goes first. */
    struct collector collector = {0};
    char *name = NULL;
    if (try_scheme(rust_demangle_callback, stem, options, &collector) ||
        try_scheme(cplus_demangle_v3_callback, stem, options, &collector)) {
        output_text(&collector.text, suffix);
        name = xstrdup(output_string(&collector.text));
    }
    output_free(&collector.text);
    return name;
}
