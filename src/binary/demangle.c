#include "binary/demangle.h"

#include <setjmp.h>
#include <sys/time.h>

/* libiberty declares two names that sear has too. */
#define xmemdup libiberty_xmemdup
#include <libiberty/demangle.h>
#undef xmemdup
#undef ARRAY_SIZE

#include "base/output.h"
#include "base/trial.h"

#define BASE_36 "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define BASE_62 BASE_36 "abcdefghijklmnopqrstuvwxyz"

/* Back-references let a short name stand for an exponentially long one. */
enum {
    LONGEST_NAME = 1 << 18,
    LONGEST_MANGLED_NAME = 1 << 16,
    LONGEST_SAFE_D_NAME = 96,
    MOST_SAFE_D_REFERENCES = 5,
    MOST_SAFE_SUBSTITUTIONS = 20,
    LARGEST_D_BUFFER = 8 * LONGEST_NAME, /* more than a safe name needs */
    TRIAL_MICROSECONDS = 20000
};

struct collector {
    struct output text;
    jmp_buf give_up;
};

typedef int demangler(const char *mangled, int options, demangle_callbackref emit, void *context);

/* The D demangler calls this. Without it the linker adds libiberty's allocator, whose names clash with sear's. */
void *xrealloc(void *old, size_t size)
{
    if (size > LARGEST_D_BUFFER)
        out_of_memory(); /* which ends only a trial */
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

static char *demangle_unguarded(const char *mangled)
{
    const int options = DMGL_PARAMS | DMGL_ANSI;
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

/* How often the letter begins a number that an underscore ends, of at least that many digits. */
static size_t count_numbers(const char *name, char letter, const char *digits, size_t least_digits)
{
    size_t count = 0;
    for (const char *at = name; (at = strchr(at, letter));) {
        size_t length = strspn(++at, digits);
        count += length >= least_digits && at[length] == '_';
        at += length;
    }
    return count;
}

/* Whether libiberty could work without end, or overflow the stack, and emit nothing by which to stop it: on any D name,
 * in looking for a C++ parameter pack, and in counting off the lifetimes of a Rust binder. */
static bool is_risky(const char *name)
{
    if (name[1] == 'D') {
        size_t references = 0;
        for (const char *at = name; (at = strchr(at, 'Q')); at++)
            references++;
        return references > MOST_SAFE_D_REFERENCES || strlen(name) > LONGEST_SAFE_D_NAME;
    }
    if (name[1] == 'R')
        return (strstr(name, "FG") || strstr(name, "DG")) && count_numbers(name, 'G', BASE_62, 2);
    bool has_pack = strstr(name, "Dp") || strstr(name, "sp") || strstr(name, "sZ");
    return has_pack && count_numbers(name, 'S', BASE_36, 0) > MOST_SAFE_SUBSTITUTIONS;
}

static void attempt(const void *mangled, void *is_demangled)
{
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = TRIAL_MICROSECONDS}, NULL);
    AUTO_FREE char *name = demangle_unguarded(mangled);
    *(bool *)is_demangled = name && strlen(name) <= LONGEST_NAME;
}

char *demangle(const char *mangled)
{
    if (mangled[0] != '_' || strnlen(mangled, LONGEST_MANGLED_NAME + 1) > LONGEST_MANGLED_NAME)
        return NULL;
    bool is_demangled = false;
    if (is_risky(mangled) && !(trial_run(attempt, mangled, &is_demangled, sizeof is_demangled) && is_demangled))
        return NULL;
    return demangle_unguarded(mangled);
}
