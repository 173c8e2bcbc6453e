#include "perfdata/writer_features.h"

#include "perfdata/encode.h"
#include "perfdata/format.h"

enum {
    TEXT_ALIGNMENT = 64,
};

uint32_t smallest_attr_size(const struct recording *recording)
{
    size_t words = PERF_ATTR_SIZE_VER0 / sizeof(uint64_t);
    vec_foreach (event, &recording->events)
        for (size_t i = words; i < ARRAY_SIZE((*event)->whole_attr.words); i++)
            if ((*event)->whole_attr.words[i])
                words = i + 1;

    /* Every multiple of eight was once the size, except the one between these two. */
    uint32_t size = (uint32_t)(words * sizeof(uint64_t));
    return size > PERF_ATTR_SIZE_VER2 && size < PERF_ATTR_SIZE_VER3 ? PERF_ATTR_SIZE_VER3 : size;
}

void encode_attr(struct output *out, const struct event *event, uint32_t size)
{
    union event_attr copy = event->whole_attr;
    copy.attr.size = size;
    output_bytes(out, &copy, size);
}

static bool put_text(struct output *out, const char *text)
{
    if (!text)
        return false;
    size_t size = strlen(text);
    size_t padded = align_up(size + 1, TEXT_ALIGNMENT);
    encode_u32(out, (uint32_t)padded);
    output_bytes(out, text, size);
    output_repeat(out, 0, (long)(padded - size));
    return true;
}

static void put_texts(struct output *out, const string_list *texts)
{
    encode_u32(out, (uint32_t)texts->count);
    vec_foreach (text, texts)
        put_text(out, *text);
}

static bool put_build_ids(struct output *out, const struct recording *recording)
{
    vec_foreach (entry, &recording->build_ids)
        encode_build_id_table_entry(out, entry);
    return recording->build_ids.count > 0;
}

static void put_events(struct output *out, const struct recording *recording)
{
    uint32_t attr_size = smallest_attr_size(recording);
    encode_u32(out, (uint32_t)recording->events.count);
    encode_u32(out, attr_size);
    for (size_t i = 0; i < recording->events.count; i++) {
        const struct event *event = recording->events.items[i];
        encode_attr(out, event, attr_size);
        encode_u32(out, (uint32_t)event->ids.count);
        put_text(out, event->name);
        output_bytes(out, event->ids.items, event->ids.count * sizeof(uint64_t));
    }
}

static bool put_groups(struct output *out, const struct recording *recording)
{
    uint32_t count = 0;
    vec_foreach (event, &recording->events)
        count += (*event)->group_size > 1;
    if (!count)
        return false;
    encode_u32(out, count);
    for (uint32_t i = 0; i < recording->events.count; i++) {
        const struct event *leader = recording->events.items[i];
        if (leader->group_size > 1) {
            put_text(out, leader->group_name ? leader->group_name : ANONYMOUS_GROUP);
            encode_u32(out, i);
            encode_u32(out, leader->group_size);
        }
    }
    return true;
}

static void put_cpu_topology(struct output *out, const struct features *features)
{
    put_texts(out, &features->socket_siblings);
    put_texts(out, &features->thread_siblings);
    vec_foreach (place, &features->cpu_places) {
        encode_u32(out, (uint32_t)place->core);
        encode_u32(out, (uint32_t)place->socket);
    }
    if (!features->die_siblings.count)
        return;
    put_texts(out, &features->die_siblings);
    vec_foreach (place, &features->cpu_places)
        encode_u32(out, (uint32_t)place->die);
}

static void put_numa_topology(struct output *out, const struct features *features)
{
    encode_u32(out, (uint32_t)features->numa_nodes.count);
    vec_foreach (node, &features->numa_nodes) {
        encode_u32(out, node->number);
        encode_u64(out, node->total_kb);
        encode_u64(out, node->free_kb);
        put_text(out, node->cpus);
    }
}

static void put_pmu_mappings(struct output *out, const struct features *features)
{
    encode_u32(out, (uint32_t)features->pmu_mappings.count);
    vec_foreach (pmu, &features->pmu_mappings) {
        encode_u32(out, pmu->type);
        put_text(out, pmu->name);
    }
}

static void put_hybrid_topology(struct output *out, const struct features *features)
{
    encode_u32(out, (uint32_t)features->hybrid_pmus.count);
    vec_foreach (pmu, &features->hybrid_pmus) {
        put_text(out, pmu->name);
        put_text(out, pmu->cpus);
    }
}

static void put_caches(struct output *out, const struct features *features)
{
    encode_u32(out, FEATURE_LAYOUT_VERSION);
    encode_u32(out, (uint32_t)features->caches.count);
    vec_foreach (cache, &features->caches) {
        const uint32_t numbers[] = {cache->level, cache->line_size, cache->sets, cache->ways};
        output_bytes(out, numbers, sizeof numbers);
        put_text(out, cache->type);
        put_text(out, cache->size);
        put_text(out, cache->cpus);
    }
}

static void put_memory_topology(struct output *out, const struct features *features)
{
    encode_u64(out, FEATURE_LAYOUT_VERSION);
    encode_u64(out, features->memory_block_size);
    encode_u64(out, features->memory_nodes.count);
    vec_foreach (node, &features->memory_nodes) {
        const uint64_t numbers[] = {node->number, node->block_count, node->block_count};
        output_bytes(out, numbers, sizeof numbers);
        output_bytes(out, node->blocks, align_up(node->block_count, 64) / 8);
    }
}

static void put_capabilities(struct output *out, const struct pmu_capability *capabilities, size_t count)
{
    encode_u32(out, (uint32_t)count);
    for (size_t i = 0; i < count; i++) {
        put_text(out, capabilities[i].name);
        put_text(out, capabilities[i].value);
    }
}

static void put_pmu_capabilities(struct output *out, const struct features *features)
{
    const struct pmu_capability *all = features->pmu_capabilities.items;
    size_t count = features->pmu_capabilities.count;
    CLEANUP(output_free) struct output pmus = {0};
    uint32_t pmu_count = 0;
    for (size_t first = 0, end = 0; first < count; first = end, pmu_count++) {
        while (end < count && all[end].pmu == all[first].pmu)
            end++;
        put_capabilities(&pmus, all + first, end - first);
        put_text(&pmus, all[first].pmu);
    }
    encode_u32(out, pmu_count);
    output_bytes(out, pmus.data, pmus.size);
}

static void put_cpu_pmu_capabilities(struct output *out, const struct features *features)
{
    put_capabilities(out, features->cpu_pmu_capabilities.items, features->cpu_pmu_capabilities.count);
}

static void put_cpu_count(struct output *out, const struct features *features)
{
    encode_u32(out, features->cpus_available);
    encode_u32(out, features->cpus_online);
}

static void put_total_memory(struct output *out, const struct features *features)
{
    encode_u64(out, features->total_memory_kb);
}

static void put_command_line(struct output *out, const struct features *features)
{
    put_texts(out, &features->command_line);
}

static void put_sample_times(struct output *out, const struct features *features)
{
    encode_u64(out, features->first_sample_time);
    encode_u64(out, features->last_sample_time);
}

static void put_clock_resolution(struct output *out, const struct features *features)
{
    encode_u64(out, features->clock_resolution_ns);
}

static void put_clock(struct output *out, const struct features *features)
{
    encode_u32(out, FEATURE_LAYOUT_VERSION);
    encode_u32(out, features->clock.id);
    encode_u64(out, features->clock.wall_ns);
    encode_u64(out, features->clock.clock_ns);
}

static bool put_parsed(struct output *out, const struct features *features, unsigned feature)
{
    static void (*const writers[FEATURE_BITS])(struct output *, const struct features *) = {
        [FEATURE_CPU_COUNT] = put_cpu_count,
        [FEATURE_TOTAL_MEMORY] = put_total_memory,
        [FEATURE_COMMAND_LINE] = put_command_line,
        [FEATURE_CPU_TOPOLOGY] = put_cpu_topology,
        [FEATURE_NUMA_TOPOLOGY] = put_numa_topology,
        [FEATURE_PMU_MAPPINGS] = put_pmu_mappings,
        [FEATURE_CACHE] = put_caches,
        [FEATURE_SAMPLE_TIME] = put_sample_times,
        [FEATURE_MEMORY_TOPOLOGY] = put_memory_topology,
        [FEATURE_CLOCK_RESOLUTION] = put_clock_resolution,
        [FEATURE_CPU_PMU_CAPABILITIES] = put_cpu_pmu_capabilities,
        [FEATURE_CLOCK_DATA] = put_clock,
        [FEATURE_HYBRID_TOPOLOGY] = put_hybrid_topology,
        [FEATURE_PMU_CAPABILITIES] = put_pmu_capabilities,
    };
    if (writers[feature]) {
        writers[feature](out, features);
        return true;
    }
    if (feature == FEATURE_CPU_DESCRIPTION || feature == FEATURE_CPU_ID)
        return put_text(out, feature == FEATURE_CPU_ID ? features->cpu_id : features->cpu_description);
    return feature == FEATURE_BRANCH_STACK || feature == FEATURE_STAT; /* flags, with no content */
}

static bool put_optional(struct output *out, const struct recording *recording, unsigned feature)
{
    const struct features *features = recording->features;
    if (!features || !features_has(features, feature))
        return false;
    const struct feature_section *stored = &features->sections[feature];
    bool is_foreign = recording->is_swapped && feature != FEATURE_TRACING_DATA; /* which states its own order */
    bool may_be_padded = recording->is_pipe_format && feature == FEATURE_CPU_TOPOLOGY;
    if (!stored->bytes || is_foreign || may_be_padded || feature == FEATURE_COMMAND_LINE ||
        feature == FEATURE_SAMPLE_TIME)
        return put_parsed(out, features, feature);
    output_bytes(out, stored->bytes, stored->size);
    return true;
}

bool encode_feature(struct output *out, const struct recording *recording, unsigned feature)
{
    switch (feature) {
    case FEATURE_BUILD_ID:
        return put_build_ids(out, recording);
    case FEATURE_HOSTNAME:
        return put_text(out, recording->hostname);
    case FEATURE_OS_RELEASE:
        return put_text(out, recording->os_release);
    case FEATURE_VERSION:
        return put_text(out, recording->perf_version);
    case FEATURE_ARCH:
        return put_text(out, recording->arch_name);
    case FEATURE_EVENT_DESCRIPTION:
        put_events(out, recording);
        return true;
    case FEATURE_GROUPS:
        return put_groups(out, recording);
    case FEATURE_AUXTRACE:
    case FEATURE_COMPRESSED:
    case FEATURE_DIRECTORY_FORMAT:
        return false;
    default:
        return put_optional(out, recording, feature);
    }
}
