/* The descriptions of probes and of ranges of lines that `perf probe` takes. All strings go into the arena. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* One step from a variable toward a part of it. */
struct probe_step {
    enum {
        STEP_MEMBER,
        STEP_ARROW,
        STEP_INDEX
    } kind;
    const char *member;
    int64_t index;
    struct probe_step *next;
};

struct probe_argument {
    enum {
        ARGUMENT_VARIABLE,
        ARGUMENT_RAW, /* in the kernel's own syntax, as "%di" or "$retval" */
        ARGUMENT_PARAMETERS,
        ARGUMENT_LOCALS
    } kind;
    const char *text;     /* as given, without its name */
    const char *name;     /* given, or that of the last member; or NULL */
    const char *variable; /* where the steps start */
    struct probe_step *steps;
    const char *cast; /* or NULL */
    bool in_user_memory;
    struct probe_argument *next;
};

/* Whatever was not given is NULL or 0. */
struct probe_spec {
    const char *group, *event;
    const char *point; /* as given */
    const char *function, *file, *lazy_pattern, *marker;
    uint64_t offset;
    int first_line, last_line; /* from the function's own, if there is a function */
    bool is_return;
    struct probe_argument *arguments;
};

MUST_USE struct error *probe_parse(const char *text, struct arena *arena, struct probe_spec *out);

/* "FUNCTION[@FILE][:FIRST[+COUNT|-LAST]]" or "FILE[:FIRST[+COUNT|-LAST]]". With no end, the last line is INT_MAX. */
MUST_USE struct error *probe_parse_lines(const char *text, struct arena *arena, struct probe_spec *out);

bool probe_wants_variables(const struct probe_spec *spec);
