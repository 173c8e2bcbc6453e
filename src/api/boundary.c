#include "api/boundary.h"

#include <errno.h>
#include <setjmp.h>

struct public_error {
    struct sear_error shown;
    struct error *owner; /* of its texts */
};

static const struct sear_error no_memory = {"out of memory", NULL, ENOMEM};

/* The innermost call of this thread. Allocation has no context by which to find it. */
static _Thread_local jmp_buf *way_out;

/* The library starts no thread, and a handle shares no lock with another, so nobody waits for the dropped work. */
void out_of_memory(void)
{
    longjmp(*way_out, 1);
}

static const struct sear_error *publish(struct error *error)
{
    if (!error)
        return NULL;
    struct public_error *published = xmalloc(sizeof *published);
    *published = (struct public_error){{error->message, error->hint, error->number}, error};
    return &published->shown;
}

const struct sear_error *boundary_call(struct error *(*work)(void *context), void *context, bool *is_abandoned)
{
    jmp_buf here, *const outer = way_out;
    if (*is_abandoned)
        return &no_memory;
    if (setjmp(here)) {
        way_out = outer;
        *is_abandoned = true;
        return &no_memory;
    }
    way_out = &here;
    const struct sear_error *error = publish(work(context));
    way_out = outer;
    return error;
}

struct error *boundary_check_flags(unsigned flags, unsigned known)
{
    return flags & ~known ? error_system(EINVAL, "libsear " SEAR_VERSION " has no flag %#x", flags & ~known) : NULL;
}

void sear_error_free(const struct sear_error *error)
{
    if (!error || error == &no_memory)
        return;
    struct public_error *published = (struct public_error *)error;
    error_free(published->owner);
    free(published);
}

unsigned sear_version(void)
{
    return SEAR_VERSION_NUMBER;
}
