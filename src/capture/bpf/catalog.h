/* The BPF programs of a recording: their names, machine code and BTF. Every function accepts a NULL catalog. */
#pragma once

#include "capture/scribe/synthesize.h"

struct bpf_catalog;

/* NULL unless the tracking event asks for BPF events and this process may ask the kernel about programs. */
struct bpf_catalog *bpf_catalog_new(const struct perf_event_attr *tracking);
void bpf_catalog_free(struct bpf_catalog *catalog);

/* Takes in the programs that are loaded now, and gives KSYMBOL and BPF_EVENT records for them. */
MUST_USE struct error *bpf_catalog_synthesize(struct bpf_catalog *catalog, const struct synthesis *synthesis);

/* Shows it a record of the kernel's. False if that only repeats the last one: a task that loads a program is heard by
 * its own events and by those that watch the CPU. */
bool bpf_catalog_notice(struct bpf_catalog *catalog, const struct event *event, const struct record *record);

/* Sets the two features, whose bytes stay the catalog's until the next call, and then forgets unloaded programs. */
void bpf_catalog_store(struct bpf_catalog *catalog, struct recording *recording);
