/* Which samples the user asked to see: by thread, place, processor and time. A zeroed filter accepts everything.
 * Once it is built, any number of threads may ask it. */
#pragma once

#include "profile/profile.h"

struct name_list {
    VEC(char *) names;
};

/* Both ends belong to it. */
struct number_range {
    uint64_t first, last;
};

struct number_list {
    VEC(struct number_range) ranges;
};

/* A second has that many nanoseconds, and a recording that many parts. */
#define TIME_LIST_SCALE UINT64_C(1000000000)

struct time_list {
    const char *text;           /* as the user wrote it */
    struct number_list windows; /* in nanoseconds, or in billionths of the recording */
    bool is_relative;
};

/* An empty list accepts everything. */
struct filter {
    struct name_list comms, modules, symbols;
    struct number_list pids, tids, cpus;
    struct time_list times;
    const char *symbol_part; /* what the name of the function must contain, or NULL */
    bool has_socket;
    uint64_t socket;
};

/* Adds "NAME,NAME,...". An item "file://PATH" stands for the lines of that file. */
MUST_USE struct error *name_list_parse(struct name_list *list, const char *text);

/* A name may be shortened as view/spelling.h says, and a Python function also goes by its bare name. */
bool name_list_has_function(const struct name_list *list, const struct function *function);

/* Adds "1,4-7,...". */
MUST_USE struct error *number_list_parse(struct number_list *list, const char *text);

/* Replaces the list by "START,STOP START,STOP ..." in seconds, where either end may be left out, or by parts of the
 * recording such as "10%/2,30%-40%". The text must outlive the list. */
MUST_USE struct error *time_list_parse(struct time_list *list, const char *text);

/* Fit for CLEANUP(filter_free). */
void filter_free(struct filter *filter);

bool filter_is_empty(const struct filter *filter);

/* Refuses a filter on something that the recording does not hold. */
MUST_USE struct error *filter_check(const struct filter *filter, const struct profile *profile);

/* For when filter_accepts has refused every sample. */
NEVER_NULL struct error *filter_explain_no_match(const struct filter *filter);

/* The whole filter, with the sample's leaf as its place. It suits selection.accept. */
bool filter_accepts(const struct filter *filter, struct profile *profile, const struct sample *sample);

/* Its parts: processor and time; socket; command, process and thread; module and function, which may be NULL. */
bool filter_accepts_moment(const struct filter *filter, const struct profile *profile, const struct sample *sample);
bool filter_accepts_socket(const struct filter *filter, const struct profile *profile, const struct sample *sample);
bool filter_accepts_thread(const struct filter *filter, const struct sample *sample);
bool filter_accepts_place(const struct filter *filter, const struct module *module, const struct function *function);
