/* The variables that a probe sees. */
#pragma once

#include "events/probe/fetch.h"
#include "events/probe/sites.h"

/* A zeroed one is empty. */
struct site_variables {
    struct fetch_context fetch; /* its probe address lies past the prologue where parameters need that */
    variables locals, globals;  /* in the order of their declarations; no global is hidden by a local */
};

/* For addresses and registers alone. */
struct fetch_context fetch_context_at(struct probe_target *target, uint64_t address);

/* From DWARF, or for the kernel also from BTF. */
MUST_USE struct error *site_variables_find(struct probe_target *target, const struct probe_site *site,
                                           struct site_variables *out);

/* Fit for CLEANUP(site_variables_free). */
void site_variables_free(struct site_variables *found);

/* NULL if there is none of that name. */
struct variable *variables_find(const variables *list, const char *name);
