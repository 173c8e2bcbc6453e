/* The features that describe the machine: its processors, caches, memory and PMUs. */
#include "perfdata/feature_fields.h"
#include "perfdata/feature_parsers.h"

/* The section has grown twice, by the places of the CPUs and then by dies. A pipe may pad it. */
void read_cpu_topology(struct recording *recording, struct cursor *in)
{
    struct features *features = recording->features;
    feature_strings(recording, in, &features->socket_siblings);
    feature_strings(recording, in, &features->thread_siblings);
    if (cursor_left(in) < sizeof(uint64_t))
        return;
    REPEAT(features->cpus_available, in)
    {
        struct cpu_place place = {.core = (int32_t)cursor_u32(in)};
        place.socket = (int32_t)cursor_u32(in);
        vec_push(&features->cpu_places, place);
    }
    if (cursor_left(in) < sizeof(uint64_t))
        return;
    feature_strings(recording, in, &features->die_siblings);
    vec_foreach (place, &features->cpu_places)
        place->die = (int32_t)cursor_u32(in);
}

void read_numa_topology(struct recording *recording, struct cursor *in)
{
    REPEAT(cursor_u32(in), in)
    {
        struct numa_node node = {.number = cursor_u32(in)};
        node.total_kb = cursor_u64(in);
        node.free_kb = cursor_u64(in);
        node.cpus = feature_string(recording, in);
        vec_push(&recording->features->numa_nodes, node);
    }
}

void read_caches(struct recording *recording, struct cursor *in)
{
    feature_require_first_version(in, cursor_u32(in));
    REPEAT(cursor_u32(in), in)
    {
        struct cpu_cache cache = {.level = cursor_u32(in)};
        cache.line_size = cursor_u32(in);
        cache.sets = cursor_u32(in);
        cache.ways = cursor_u32(in);
        cache.type = feature_string(recording, in);
        cache.size = feature_string(recording, in);
        cache.cpus = feature_string(recording, in);
        vec_push(&recording->features->caches, cache);
    }
}

void read_memory_topology(struct recording *recording, struct cursor *in)
{
    feature_require_first_version(in, cursor_u64(in));
    recording->features->memory_block_size = cursor_u64(in);
    REPEAT(cursor_u64(in), in)
    {
        struct memory_node node = {.number = cursor_u64(in)};
        cursor_u64(in); /* the same count */
        node.block_count = cursor_u64(in);
        node.blocks = feature_words(recording, in, node.block_count / 64 + (node.block_count % 64 != 0));
        if (!in->failed)
            vec_push(&recording->features->memory_nodes, node);
    }
}

void read_pmu_mappings(struct recording *recording, struct cursor *in)
{
    REPEAT(cursor_u32(in), in)
    {
        struct pmu_mapping mapping = {.type = cursor_u32(in)};
        mapping.name = feature_string(recording, in);
        vec_push(&recording->features->pmu_mappings, mapping);
    }
}

void read_hybrid_topology(struct recording *recording, struct cursor *in)
{
    REPEAT(cursor_u32(in), in)
    {
        struct hybrid_pmu pmu = {.name = feature_string(recording, in)};
        pmu.cpus = feature_string(recording, in);
        vec_push(&recording->features->hybrid_pmus, pmu);
    }
}

static struct pmu_capability read_capability(struct recording *recording, struct cursor *in)
{
    struct pmu_capability capability = {.pmu = "cpu", .name = feature_string(recording, in)};
    capability.value = feature_string(recording, in);
    return capability;
}

void read_cpu_pmu_capabilities(struct recording *recording, struct cursor *in)
{
    REPEAT(cursor_u32(in), in)
    vec_push(&recording->features->cpu_pmu_capabilities, read_capability(recording, in));
}

/* The PMU's name follows its capabilities. */
static void read_capabilities_of_pmu(struct recording *recording, struct cursor *in)
{
    struct features *features = recording->features;
    size_t first = features->pmu_capabilities.count;
    REPEAT(cursor_u32(in), in)
    vec_push(&features->pmu_capabilities, read_capability(recording, in));
    const char *pmu = feature_string(recording, in);
    for (size_t i = first; i < features->pmu_capabilities.count; i++)
        features->pmu_capabilities.items[i].pmu = pmu;
}

void read_pmu_capabilities(struct recording *recording, struct cursor *in)
{
    REPEAT(cursor_u32(in), in)
    read_capabilities_of_pmu(recording, in);
}
