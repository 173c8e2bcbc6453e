/* Copies a recording into a whole, plain one in the host's byte order, and adds to it on the way.
 *
 * Whatever needs the samples resolved is learnt first, on all cores. The copy then keeps the order of the file. */
#pragma once

#include "profile/profile.h"
#include "view/inject/identities.h"

struct inject_options {
    struct profile_options profile;
    const char *output; /* "-" is standard output */
    bool drop_old;      /* as in struct writer_options */
    struct identity_options identities;
    bool jit, unwind;
    const struct notifier *details; /* NULL, or it hears of each thing that is added */
};

/* If so, the input must be a file. Otherwise records leave as they arrive. */
bool inject_reads_twice(const struct inject_options *options);

MUST_USE struct error *inject(const struct inject_options *options);
