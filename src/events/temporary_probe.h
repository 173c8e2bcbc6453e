/* Probes that exist only while their event is open, through the kernel's kprobe and uprobe PMUs. */
#pragma once

#include "events/event_list.h"
#include "events/syntax.h"

/* What to open for one place that a probe names. */
struct temporary_site {
    const char *label; /* "", or "@0xOFFSET" where the probe has several places */
    uint32_t type;
    uint64_t config, config1, config2; /* config1 points at a text in the list's arena */
};

typedef VEC(struct temporary_site) temporary_sites;

/* Warns, through the list's notifier, of a return probe that the program may not survive. */
MUST_USE struct error *temporary_probe_find_sites(struct event_list *list, const struct written_probe *probe,
                                                  temporary_sites *out);

/* The registers that hold a call's arguments, or its result, as a mask for sample_regs_intr. */
uint64_t temporary_probe_registers(const struct written_probe *probe);

/* Why perf_event_open answered with that errno. NULL if it has nothing to do with being a probe. */
MUST_USE struct error *temporary_probe_blame(const struct written_probe *probe, int number);
