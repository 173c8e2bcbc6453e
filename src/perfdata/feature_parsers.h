/* The parsers of the header features that take a file of their own. Each fails through its cursor. */
#pragma once

#include "perfdata/features.h"

/* Learns the names of tracepoints. The formats are left to whoever prints them. */
void read_tracing_data(struct recording *recording, struct cursor *in);

/* Either may come first: the types of the second name the functions of the first. */
void read_bpf_programs(struct recording *recording, struct cursor *in);
void read_bpf_btf(struct recording *recording, struct cursor *in);

/* Those that describe the machine. */
void read_cpu_topology(struct recording *recording, struct cursor *in);
void read_numa_topology(struct recording *recording, struct cursor *in);
void read_caches(struct recording *recording, struct cursor *in);
void read_memory_topology(struct recording *recording, struct cursor *in);
void read_pmu_mappings(struct recording *recording, struct cursor *in);
void read_hybrid_topology(struct recording *recording, struct cursor *in);
void read_cpu_pmu_capabilities(struct recording *recording, struct cursor *in);
void read_pmu_capabilities(struct recording *recording, struct cursor *in);
