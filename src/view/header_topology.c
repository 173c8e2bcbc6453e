#include "view/header_topology.h"

#include <inttypes.h>

#include "view/header_line.h"

static void print_siblings(struct output *out, const char *kind, const string_list *lists)
{
    vec_foreach (cpus, lists)
        header_line(out, "sibling %-7s : %s", kind, *cpus);
}

static void print_cpus(const struct features *features, struct output *out)
{
    print_siblings(out, "sockets", &features->socket_siblings);
    print_siblings(out, "dies", &features->die_siblings);
    print_siblings(out, "threads", &features->thread_siblings);
    if (!features->cpu_places.count)
        header_line(out, "Core ID and Socket ID information is not available");
    for (size_t cpu = 0; cpu < features->cpu_places.count; cpu++) {
        const struct cpu_place *place = &features->cpu_places.items[cpu];
        output_printf(out, "# CPU %zu: Core ID %d, ", cpu, place->core);
        if (features->die_siblings.count)
            output_printf(out, "Die ID %d, ", place->die);
        output_printf(out, "Socket ID %d\n", place->socket);
    }
}

static void print_numa_nodes(const struct features *features, struct output *out)
{
    vec_foreach (node, &features->numa_nodes) {
        header_line(out, "node%u meminfo  : total = %" PRIu64 " kB, free = %" PRIu64 " kB", node->number,
                    node->total_kb, node->free_kb);
        header_line(out, "node%u cpu list : %s", node->number, node->cpus);
    }
}

static void print_caches(const struct features *features, struct output *out)
{
    header_line(out, "CPU cache info:");
    vec_foreach (cache, &features->caches)
        header_line(out, " L%u %-15s %8s [%s]", cache->level, cache->type, cache->size, cache->cpus);
}

static bool has_block(const struct memory_node *node, uint64_t block)
{
    return block < node->block_count && (node->blocks[block / 64] >> (block % 64) & 1);
}

/* As "0,2-4". */
static void print_block_ranges(const struct memory_node *node, struct output *out)
{
    const char *separator = "";
    for (uint64_t block = 0; block < node->block_count; block++) {
        if (!has_block(node, block))
            continue;
        output_printf(out, "%s%" PRIu64, separator, block);
        uint64_t first = block;
        while (has_block(node, block + 1))
            block++;
        if (block > first)
            output_printf(out, "-%" PRIu64, block);
        separator = ",";
    }
}

static void print_memory_node(const struct memory_node *node, uint64_t block_size, struct output *out)
{
    uint64_t size = 0;
    for (uint64_t block = 0; block < node->block_count; block++)
        size += has_block(node, block) ? block_size : 0;
    const char *unit = "BKMG";
    for (; size >= 1024 && unit[1]; unit++)
        size /= 1024;
    output_printf(out, "#  %3" PRIu64 " [%" PRIu64 "%c]: ", node->number, size, *unit);
    print_block_ranges(node, out);
    output_char(out, '\n');
}

static void print_memory_nodes(const struct features *features, struct output *out)
{
    header_line(out, "memory nodes (nr %zu, block size 0x%" PRIx64 "):", features->memory_nodes.count,
                features->memory_block_size);
    vec_foreach (node, &features->memory_nodes)
        print_memory_node(node, features->memory_block_size, out);
}

static void print_hybrid_pmus(const struct features *features, struct output *out)
{
    header_line(out, "hybrid cpu system:");
    vec_foreach (pmu, &features->hybrid_pmus)
        header_line(out, "%s cpu list : %s", pmu->name, pmu->cpus);
}

topology_printer *header_topology_printer(unsigned feature)
{
    static topology_printer *const printers[FEATURE_KNOWN_LIMIT] = {
        [FEATURE_CPU_TOPOLOGY] = print_cpus,
        [FEATURE_NUMA_TOPOLOGY] = print_numa_nodes,
        [FEATURE_CACHE] = print_caches,
        [FEATURE_MEMORY_TOPOLOGY] = print_memory_nodes,
        [FEATURE_HYBRID_TOPOLOGY] = print_hybrid_pmus,
    };
    return feature < FEATURE_KNOWN_LIMIT ? printers[feature] : NULL;
}
