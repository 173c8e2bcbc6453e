/* The grammar of -e, with no knowledge of what any name means.
 *
 * list       = item {"," item}
 * item       = event | [name] "{" event {"," event} "}" [":" modifiers]
 * event      = subject [":" modifiers] | subject "/" [terms] "/" [modifiers]
 * subject    = name | system ":" name | "mem:" address ["/" length] [":" access] | probe
 * probe      = (("uprobe" | "uretprobe") ":" file | "kprobe" | "kretprobe") ":" function ["+" offset]
 * terms      = name ["=" value] {"," name ["=" value]} */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

/* Each place is an offset into the text. */
struct written_term {
    const char *name;
    const char *value; /* NULL if it has none */
    size_t place, value_place;
};

struct written_terms {
    const struct written_term *items;
    size_t count;
};

struct written_breakpoint {
    uint64_t address;
    uint64_t length; /* 0 if not given */
    uint32_t access; /* HW_BREAKPOINT_*, or 0 if not given */
};

struct written_probe {
    const char *file;     /* NULL for the kernel */
    const char *function; /* or a marker, or a number */
    uint64_t offset;
    bool is_return;
    size_t length; /* of its text, up to any terms and modifiers */
};

struct written_event {
    const char *text; /* all of it */
    size_t place;
    const char *name;       /* of an event, a PMU or a system of tracepoints */
    const char *tracepoint; /* what follows the system, or NULL */
    const struct written_breakpoint *breakpoint;
    const struct written_probe *probe;
    bool has_terms;
    struct written_terms terms;
    const char *modifiers;
};

struct written_item {
    size_t first_event, event_count;
    bool is_group;
    const char *group_name; /* or NULL */
    const char *modifiers;  /* of the group */
};

struct written_list {
    VEC(struct written_event) events;
    VEC(struct written_item) items;
};

/* Fills a zeroed list, whose texts go to the arena. */
MUST_USE struct error *syntax_parse_list(const char *text, struct arena *arena, struct written_list *list);

/* Fit for CLEANUP(written_list_free). */
void written_list_free(struct written_list *list);

/* For the definition of an alias, which has no slashes around it. */
MUST_USE struct error *syntax_parse_terms(const char *text, struct arena *arena, struct written_terms *terms);

/* Puts the text, with a caret under that place, before the error's hint. */
MUST_USE struct error *syntax_point_at(struct error *error, const char *text, size_t place);
