/* What `sear probe` prints, as perf prints it. */
#pragma once

#include "base/output.h"
#include "events/probe/define.h"

struct probe_listing {
    const char *filter; /* has passed probe_filter_check */
    bool demangles;
    bool shows_globals, shows_ranges;
};

void probe_write_functions(const struct probe_target *target, const struct probe_listing *listing, struct output *out);

MUST_USE struct error *probe_write_lines(struct probe_target *target, const struct probe_spec *spec,
                                         struct output *out);

MUST_USE struct error *probe_write_variables(struct probe_target *target, const struct probe_spec *spec,
                                             const struct probe_listing *listing, struct output *out);

/* Those that tracefs holds and the filter selects. */
void probe_write_existing(const probes *list, struct probe_options options, const char *filter, struct output *out);

void probe_write_added(const struct probe_target *target, const probes *list, struct output *out);
