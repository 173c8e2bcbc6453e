/* What this machine lets this process observe. It is learnt by trying, on this process alone, and changes nothing. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

struct check {
    const char *subject;
    const char *gain;       /* what it gives where it works */
    struct error *obstacle; /* NULL if it works; its hint is the smallest fix */
};

struct examination {
    const char *standing; /* the user, the capabilities and the settings that decide */
    bool can_sample;      /* anything at all; otherwise what depends on that is not checked */
    VEC(struct check) checks;
    struct arena arena;
};

struct examination examine_machine(void);

/* Fit for CLEANUP(examination_free). */
void examination_free(struct examination *examination);
