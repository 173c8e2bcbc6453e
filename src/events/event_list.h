/* The events that a user asks for, in the syntax of -e. */
#pragma once

#include "base/error.h"
#include "perfdata/recording.h"

struct event_spec {
    /* What to count, the modifiers, and the period or frequency if has_rate. The rest is zero, and the caller's. */
    union {
        struct perf_event_attr attr;
        union event_attr whole_attr;
    };
    const char *name; /* as perf prints it */

    size_t leader;          /* an index into the list; its own when it is in no group */
    size_t group_size;      /* of a leader, itself included */
    const char *group_name; /* of the leader of a group in braces, or NULL */

    bool has_rate;          /* period= or freq=, which win over -c and -F */
    bool has_privilege;     /* u, k or h: the user chose, so there is no falling back to user space */
    bool has_host_or_guest; /* G or H */
    bool has_custom_name;   /* name= */
    bool most_precise;      /* P: the highest precise_ip that opens */
    bool reads_group;       /* S: a sample holds the counts of the whole group */
    bool is_weak_group;     /* W: a group that does not open may be split */
};

/* A zeroed list is empty. */
struct event_list {
    VEC(struct event_spec) events;
    struct arena arena;
};

/* Appends the events of one -e argument. After an error, whose hint points at the column, the list is as it was. */
MUST_USE struct error *event_list_parse(struct event_list *list, const char *text);

/* Restricts an event to user space, and adds the modifier to its name as perf does: "cycles:u", "cycles:Pu". */
void event_list_restrict_to_user(struct event_list *list, size_t index);

/* Fit for CLEANUP(event_list_free). */
void event_list_free(struct event_list *list);
