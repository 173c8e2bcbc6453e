#include "perfdata/features.h"

#include "base/text.h"
#include "perfdata/describe.h"
#include "perfdata/feature_fields.h"
#include "perfdata/feature_parsers.h"
#include "perfdata/format.h"

static void read_build_ids(struct recording *recording, struct cursor *in)
{
    while (cursor_left(in)) {
        cursor_u32(in); /* type */
        uint16_t misc = cursor_u16(in);
        uint64_t size = cursor_u16(in);
        struct cursor body = cursor_slice(in, size - sizeof(struct perf_event_header));
        read_build_id(recording, misc, &body);
    }
}

static void read_arch(struct recording *recording, struct cursor *in)
{
    const char *name = feature_string(recording, in);
    if (!in->failed)
        recording_set_arch(recording, name);
}

static void read_command_line(struct recording *recording, struct cursor *in)
{
    /* hiperf stores one string, whose length is in the place of the count. */
    struct cursor ahead = *in;
    uint32_t count = cursor_u32(&ahead);
    if (count && count == cursor_left(&ahead))
        vec_push(&recording->features->command_line, feature_string(recording, in));
    else
        feature_strings(recording, in, &recording->features->command_line);
}

static void read_event_descriptions(struct recording *recording, struct cursor *in)
{
    uint32_t count = cursor_u32(in);
    uint32_t attr_size = cursor_u32(in);
    if (attr_size < PERF_ATTR_SIZE_VER0)
        cursor_fail(in);
    for (uint32_t i = 0; i < count; i++) {
        struct event_description description;
        read_attr(in, attr_size, &description.attr);
        description.id_count = cursor_u32(in);
        description.name = feature_string(recording, in);
        description.ids = feature_words(recording, in, description.id_count);
        if (in->failed)
            return;
        vec_push(&recording->features->event_descriptions, description);
        if (i < recording->events.count && *description.name)
            recording_name_event(recording, recording->events.items[i], description.name);
    }
}

static void read_groups(struct recording *recording, struct cursor *in)
{
    uint64_t first_free = 0;
    REPEAT(cursor_u32(in), in)
    {
        const char *name = feature_string(recording, in);
        uint64_t first = cursor_u32(in);
        uint32_t size = cursor_u32(in);
        if (!size || first < first_free || first + size > recording->events.count) {
            cursor_fail(in);
            return;
        }
        struct event *leader = recording->events.items[first];
        leader->group_size = size;
        leader->group_name = text_equals(name, ANONYMOUS_GROUP) ? NULL : name;
        first_free = first + size;
        for (uint64_t i = first; i < first_free; i++)
            recording->events.items[i]->leader = leader;
    }
}

static void read_auxtrace_index(struct recording *recording, struct cursor *in)
{
    /* simpleperf leaves the count out. */
    size_t entry_size = 2 * sizeof(uint64_t);
    REPEAT(cursor_left(in) % entry_size ? cursor_u64(in) : cursor_left(in) / entry_size, in)
    {
        struct auxtrace_place place = {.file_offset = cursor_u64(in)};
        place.size = cursor_u64(in);
        vec_push(&recording->features->auxtrace_index, place);
    }
}

static void read_cpu_count(struct recording *recording, struct cursor *in)
{
    struct features *features = recording->features;
    features->cpus_available = cursor_u32(in);
    features->cpus_online = cursor_u32(in);
}

static void read_sample_times(struct recording *recording, struct cursor *in)
{
    struct features *features = recording->features;
    features->first_sample_time = cursor_u64(in);
    features->last_sample_time = cursor_u64(in);
}

static void read_compression(struct recording *recording, struct cursor *in)
{
    struct features *features = recording->features;
    features->compression.version = cursor_u32(in);
    features->compression.type = cursor_u32(in);
    features->compression.level = cursor_u32(in);
    features->compression.ratio = cursor_u32(in);
    features->compression.ring_size = cursor_u32(in);
}

static void read_clock(struct recording *recording, struct cursor *in)
{
    struct features *features = recording->features;
    feature_require_first_version(in, cursor_u32(in));
    features->clock.id = cursor_u32(in);
    features->clock.wall_ns = cursor_u64(in);
    features->clock.clock_ns = cursor_u64(in);
}

/* The features that are one field and no more. */
static void read_plain_feature(struct recording *recording, unsigned feature, struct cursor *in)
{
    struct features *features = recording->features;
    switch (feature) {
    case FEATURE_HOSTNAME:
        recording->hostname = feature_string(recording, in);
        break;
    case FEATURE_OS_RELEASE:
        recording->os_release = feature_string(recording, in);
        break;
    case FEATURE_VERSION:
        recording->perf_version = feature_string(recording, in);
        break;
    case FEATURE_CPU_DESCRIPTION:
        features->cpu_description = feature_string(recording, in);
        break;
    case FEATURE_CPU_ID:
        features->cpu_id = feature_string(recording, in);
        break;
    case FEATURE_TOTAL_MEMORY:
        features->total_memory_kb = cursor_u64(in);
        break;
    case FEATURE_CLOCK_RESOLUTION:
        features->clock_resolution_ns = cursor_u64(in);
        break;
    case FEATURE_DIRECTORY_FORMAT:
        features->directory_version = cursor_u64(in);
        break;
    default:
        break;
    }
}

static const struct {
    const char *name;
    void (*read)(struct recording *recording, struct cursor *in); /* NULL for a plain one */
} known_features[FEATURE_KNOWN_LIMIT] = {
    [FEATURE_TRACING_DATA] = {"TRACING_DATA", read_tracing_data},
    [FEATURE_BUILD_ID] = {"BUILD_ID", read_build_ids},
    [FEATURE_HOSTNAME] = {"HOSTNAME"},
    [FEATURE_OS_RELEASE] = {"OSRELEASE"},
    [FEATURE_VERSION] = {"VERSION"},
    [FEATURE_ARCH] = {"ARCH", read_arch},
    [FEATURE_CPU_COUNT] = {"NRCPUS", read_cpu_count},
    [FEATURE_CPU_DESCRIPTION] = {"CPUDESC"},
    [FEATURE_CPU_ID] = {"CPUID"},
    [FEATURE_TOTAL_MEMORY] = {"TOTAL_MEM"},
    [FEATURE_COMMAND_LINE] = {"CMDLINE", read_command_line},
    [FEATURE_EVENT_DESCRIPTION] = {"EVENT_DESC", read_event_descriptions},
    [FEATURE_CPU_TOPOLOGY] = {"CPU_TOPOLOGY", read_cpu_topology},
    [FEATURE_NUMA_TOPOLOGY] = {"NUMA_TOPOLOGY", read_numa_topology},
    [FEATURE_BRANCH_STACK] = {"BRANCH_STACK"},
    [FEATURE_PMU_MAPPINGS] = {"PMU_MAPPINGS", read_pmu_mappings},
    [FEATURE_GROUPS] = {"GROUP_DESC", read_groups},
    [FEATURE_AUXTRACE] = {"AUXTRACE", read_auxtrace_index},
    [FEATURE_STAT] = {"STAT"},
    [FEATURE_CACHE] = {"CACHE", read_caches},
    [FEATURE_SAMPLE_TIME] = {"SAMPLE_TIME", read_sample_times},
    [FEATURE_MEMORY_TOPOLOGY] = {"MEM_TOPOLOGY", read_memory_topology},
    [FEATURE_CLOCK_RESOLUTION] = {"CLOCKID"},
    [FEATURE_DIRECTORY_FORMAT] = {"DIR_FORMAT"},
    [FEATURE_BPF_PROGRAMS] = {"BPF_PROG_INFO", read_bpf_programs},
    [FEATURE_BPF_BTF] = {"BPF_BTF", read_bpf_btf},
    [FEATURE_COMPRESSED] = {"COMPRESSED", read_compression},
    [FEATURE_CPU_PMU_CAPABILITIES] = {"CPU_PMU_CAPS", read_cpu_pmu_capabilities},
    [FEATURE_CLOCK_DATA] = {"CLOCK_DATA", read_clock},
    [FEATURE_HYBRID_TOPOLOGY] = {"HYBRID_TOPOLOGY", read_hybrid_topology},
    [FEATURE_PMU_CAPABILITIES] = {"PMU_CAPS", read_pmu_capabilities},
};

const char *feature_name(unsigned feature)
{
    return feature < FEATURE_KNOWN_LIMIT ? known_features[feature].name : NULL;
}

struct error *feature_read(struct recording *recording, unsigned feature, struct cursor *in)
{
    struct features *features = recording->features;
    if (features_has(features, feature))
        return NULL;
    features->sections[feature] = (struct feature_section){in->at, cursor_left(in)};
    if (feature < FEATURE_KNOWN_LIMIT && known_features[feature].read)
        known_features[feature].read(recording, in);
    else
        read_plain_feature(recording, feature, in);
    if (in->failed) {
        features->sections[feature] = (struct feature_section){0};
        return error_new("the damaged header section %s",
                         feature_name(feature) ? feature_name(feature) : "of a newer tool");
    }
    features_set(features, feature);
    vec_push(&features->order, (uint8_t)feature);
    return NULL;
}

void features_free(struct features *features)
{
    vec_free(&features->order);
    vec_free(&features->command_line);
    vec_free(&features->event_descriptions);
    vec_free(&features->socket_siblings);
    vec_free(&features->die_siblings);
    vec_free(&features->thread_siblings);
    vec_free(&features->cpu_places);
    vec_free(&features->numa_nodes);
    vec_free(&features->caches);
    vec_free(&features->memory_nodes);
    vec_free(&features->pmu_mappings);
    vec_free(&features->hybrid_pmus);
    vec_free(&features->cpu_pmu_capabilities);
    vec_free(&features->pmu_capabilities);
    vec_free(&features->auxtrace_index);
    vec_free(&features->bpf_programs);
    bpf_index_free(&features->bpf_index);
    vec_free(&features->btf_ids);
}
