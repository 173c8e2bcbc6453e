/* The probes that tracefs holds. They belong to the whole machine, and stay until they are deleted. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

struct probe {
    bool is_user, is_return;
    bool is_optional; /* a wildcard found it, so the kernel may refuse it */
    const char *group, *event;
    const char *point;             /* in the kernel's syntax */
    const char *arguments;         /* the same, with a blank before each */
    const struct probe_spec *spec; /* NULL for one that tracefs listed */
};

typedef VEC(struct probe) probes;

/* A zeroed one is closed. */
struct probe_registry {
    char *root;
    probes existing; /* the kernel's first, and then by name */
    struct arena arena;
};

MUST_USE struct error *probe_registry_open(struct probe_registry *registry);

/* Fit for CLEANUP(probe_registry_close). */
void probe_registry_close(struct probe_registry *registry);

/* The line that defines it, for the caller to free. */
NEVER_NULL char *probe_definition(const struct probe *probe);

/* The places of one description share an event if their arguments have the same types. Other equal names get a number.
 * Unless forced, a name that is already in use is an error. A registry that is not open has none in use. */
MUST_USE struct error *probe_registry_name(struct probe_registry *registry, probes *list, bool force);

/* Adds all or none, except that optional ones which the kernel refuses are dropped from the list, with a warning. */
MUST_USE struct error *probe_registry_add(const struct probe_registry *registry, probes *list,
                                          const struct notifier *notifier);

MUST_USE struct error *probe_registry_delete(const struct probe_registry *registry, const struct probe *probe);

/* Whether its name, with or without the group, passes the filter. */
bool probe_is_selected(const struct probe *probe, const char *filter);
