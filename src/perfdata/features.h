/* The optional sections of a recording's header, parsed. Strings live in the recording's arena and are untrusted.
 * The host name, release, version, architecture, build ids, event names and groups are in struct recording. */
#pragma once

#include <time.h>

#include "base/cursor.h"
#include "perfdata/bpf_program.h"
#include "perfdata/recording.h"

/* The bits of the file header's bitmap. */
enum feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_ID,
    FEATURE_HOSTNAME,
    FEATURE_OS_RELEASE,
    FEATURE_VERSION,
    FEATURE_ARCH,
    FEATURE_CPU_COUNT,
    FEATURE_CPU_DESCRIPTION,
    FEATURE_CPU_ID,
    FEATURE_TOTAL_MEMORY,
    FEATURE_COMMAND_LINE,
    FEATURE_EVENT_DESCRIPTION,
    FEATURE_CPU_TOPOLOGY,
    FEATURE_NUMA_TOPOLOGY,
    FEATURE_BRANCH_STACK,
    FEATURE_PMU_MAPPINGS,
    FEATURE_GROUPS,
    FEATURE_AUXTRACE,
    FEATURE_STAT,
    FEATURE_CACHE,
    FEATURE_SAMPLE_TIME,
    FEATURE_MEMORY_TOPOLOGY,
    FEATURE_CLOCK_RESOLUTION,
    FEATURE_DIRECTORY_FORMAT,
    FEATURE_BPF_PROGRAMS,
    FEATURE_BPF_BTF,
    FEATURE_COMPRESSED,
    FEATURE_CPU_PMU_CAPABILITIES,
    FEATURE_CLOCK_DATA,
    FEATURE_HYBRID_TOPOLOGY,
    FEATURE_PMU_CAPABILITIES,
    FEATURE_KNOWN_LIMIT,
    FEATURE_BITS = 256
};

typedef VEC(const char *) string_list;

/* As stored, in the producer's byte order. */
struct feature_section {
    const uint8_t *bytes;
    size_t size;
};

struct cpu_place {
    int32_t core, die, socket;
};

struct numa_node {
    uint32_t number;
    uint64_t total_kb, free_kb;
    const char *cpus; /* as "0-3,8" */
};

struct pmu_mapping {
    uint32_t type;
    const char *name;
};

struct cpu_cache {
    uint32_t level, line_size, sets, ways;
    const char *type, *size, *cpus;
};

struct memory_node {
    uint64_t number;
    uint64_t block_count;   /* the bits of the bitmap */
    const uint64_t *blocks; /* a bit for each block of memory that the node has */
};

struct hybrid_pmu {
    const char *name, *cpus;
};

/* Those of one PMU are neighbours. */
struct pmu_capability {
    const char *pmu, *name, *value;
};

struct auxtrace_place {
    uint64_t file_offset, size;
};

/* An event as the header describes it, which need not be as its attribute section does. */
struct event_description {
    union event_attr attr;
    const char *name;
    const uint64_t *ids;
    uint32_t id_count;
};

/* A field means something only if its feature is present. */
struct features {
    uint64_t present[FEATURE_BITS / 64];
    struct feature_section sections[FEATURE_BITS]; /* of a recording that was read, unknown features too */
    VEC(uint8_t) order;                            /* the features as they came */

    time_t modified; /* when the file was last written */
    uint32_t format_version;
    uint64_t data_offset, data_size;

    uint32_t cpus_available, cpus_online;
    const char *cpu_description, *cpu_id;
    uint64_t total_memory_kb;
    string_list command_line;
    VEC(struct event_description) event_descriptions;

    string_list socket_siblings, die_siblings, thread_siblings;
    VEC(struct cpu_place) cpu_places; /* by CPU; empty in old recordings. Dies count only with die_siblings */
    VEC(struct numa_node) numa_nodes;
    VEC(struct cpu_cache) caches;
    uint64_t memory_block_size;
    VEC(struct memory_node) memory_nodes;

    VEC(struct pmu_mapping) pmu_mappings;
    VEC(struct hybrid_pmu) hybrid_pmus;
    VEC(struct pmu_capability) cpu_pmu_capabilities, pmu_capabilities;

    uint64_t first_sample_time, last_sample_time;
    uint64_t clock_resolution_ns;
    struct {
        uint32_t id;
        uint64_t wall_ns, clock_ns; /* one moment by both clocks */
    } clock;

    uint64_t directory_version;
    struct {
        uint32_t version, type, level, ratio, ring_size;
    } compression;

    VEC(struct auxtrace_place) auxtrace_index;
    VEC(struct bpf_program) bpf_programs;
    struct bpf_index bpf_index;
    VEC(uint32_t) btf_ids;
};

static inline bool features_has(const struct features *features, unsigned feature)
{
    return features->present[feature / 64] >> (feature % 64) & 1;
}

static inline void features_set(struct features *features, unsigned feature)
{
    features->present[feature / 64] |= UINT64_C(1) << (feature % 64);
}

/* Parses one section into the recording, whose events are known. The bytes must live as long as the recording.
 * A feature that is present already stays as it is, and one that is damaged stays absent. */
MUST_USE struct error *feature_read(struct recording *recording, unsigned feature, struct cursor *in);

/* As perf spells it ("CPU_TOPOLOGY"), or NULL for an unknown feature. */
const char *feature_name(unsigned feature);

void features_free(struct features *features);
