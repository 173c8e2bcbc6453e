/* What to call each flaw of a profile, and what to do about it. */
#pragma once

#include "profile/quality.h"

struct cure {
    const char *cause;
    const char *advice; /* whole sentences, in lines that fit a terminal */
};

const struct cure *cure_of(enum flaw flaw);
