#include "capture/scribe/describe.h"

#include <dirent.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/x86_identity.h"
#include "events/folder.h"
#include "perfdata/features.h"

#define CPUS "/sys/devices/system/cpu"
#define NODES "/sys/devices/system/node"

/* The first line of FOLDER/NAME, in the arena, or NULL. */
static const char *read_text(struct arena *arena, const char *folder, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    AUTO_FREE char *line = file_read_line(path);
    return line ? arena_strdup(arena, line) : NULL;
}

/* -1 if it is not there. */
static int32_t read_number(const char *folder, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    return (int32_t)file_read_number(path, -1);
}

#if defined(__x86_64__)
/* From the processor itself, since /proc/cpuinfo takes milliseconds on a large machine. */
static void describe_processor(struct features *features, struct arena *arena)
{
    enum {
        BRAND_LEAF = 2,
        BRAND_WORDS = 12
    };
    const unsigned extended_leaves = 0x80000000;
    unsigned brand[BRAND_WORDS + 1] = {0};
    for (unsigned i = 0; i < BRAND_WORDS; i += 4)
        __cpuid(extended_leaves + BRAND_LEAF + i / 4, brand[i], brand[i + 1], brand[i + 2], brand[i + 3]);

    struct x86_identity id = x86_identify();
    features->cpu_id = arena_printf(arena, "%s,%u,%u,%u", id.vendor, id.family, id.model, id.stepping);

    /* The brand is padded with blanks, at either end and inside. */
    char *description = arena_alloc(arena, sizeof brand);
    char *next = description;
    for (const char *at = (const char *)brand; *at; at++)
        if (*at != ' ' || (next > description && at[1] && at[1] != ' '))
            *next++ = *at;
    features->cpu_description = description;
}
#else
static void describe_processor(struct features *features, struct arena *arena)
{
    features->cpu_id = read_text(arena, CPUS, "cpu0/regs/identification/midr_el1");
}
#endif

static void add_siblings(string_list *list, struct arena *arena, const char *folder, const char *name)
{
    const char *siblings = read_text(arena, folder, name);
    if (!siblings)
        return;
    vec_foreach (known, list)
        if (text_equals(*known, siblings))
            return;
    vec_push(list, siblings);
}

static void describe_cpus(struct features *features, struct arena *arena)
{
    /* A list such as "0-3,8", whose last number is the highest. */
    const char *present = read_text(arena, CPUS, "present");
    const char *last = present ? present + strlen(present) : NULL;
    while (last && last > present && last[-1] != '-' && last[-1] != ',')
        last--;
    features->cpus_online = (uint32_t)get_nprocs();
    features->cpus_available = last ? (uint32_t)strtoul(last, NULL, 10) + 1 : features->cpus_online;
    features_set(features, FEATURE_CPU_COUNT);

    for (uint32_t cpu = 0; cpu < features->cpus_available; cpu++) {
        AUTO_FREE char *folder = xasprintf(CPUS "/cpu%u/topology", cpu);
        vec_push(&features->cpu_places,
                 (struct cpu_place){read_number(folder, "core_id"), read_number(folder, "die_id"),
                                    read_number(folder, "physical_package_id")});
        add_siblings(&features->socket_siblings, arena, folder, "core_siblings_list");
        add_siblings(&features->die_siblings, arena, folder, "die_cpus_list");
        add_siblings(&features->thread_siblings, arena, folder, "thread_siblings_list");
    }
    if (features->socket_siblings.count)
        features_set(features, FEATURE_CPU_TOPOLOGY);
}

static uint64_t memory_figure(const char *meminfo, const char *label)
{
    const char *line = strstr(meminfo, label);
    return line ? strtoull(line + strlen(label), NULL, 10) : 0;
}

static void describe_node(struct features *features, struct arena *arena, const char *folder)
{
    enum {
        MEMINFO_LIMIT = 1 << 16
    };
    const char *name = text_base_name(folder);
    uint64_t number;
    if (!text_starts_with(name, "node") || !text_to_u64(name + strlen("node"), &number))
        return;
    AUTO_FREE char *path = xasprintf("%s/meminfo", folder);
    AUTO_FREE char *meminfo = NULL;
    CLEANUP(error_freep) struct error *error = file_read(path, MEMINFO_LIMIT, &meminfo, NULL);
    if (error)
        return;
    const char *cpus = read_text(arena, folder, "cpulist");
    vec_push(&features->numa_nodes, (struct numa_node){(uint32_t)number, memory_figure(meminfo, "MemTotal:"),
                                                       memory_figure(meminfo, "MemFree:"), cpus ? cpus : ""});
    features_set(features, FEATURE_NUMA_TOPOLOGY);
}

static void describe_capabilities(struct features *features, struct arena *arena, const char *pmu, const char *folder)
{
    AUTO_FREE char *path = xasprintf("%s/caps", folder);
    AUTO_VEC folder_names names = folder_list(path, arena);
    bool is_cpu = text_equals(pmu, "cpu");
    vec_foreach (name, &names) {
        struct pmu_capability capability = {pmu, *name, read_text(arena, path, *name)};
        if (!capability.value)
            continue;
        if (is_cpu)
            vec_push(&features->cpu_pmu_capabilities, capability);
        else
            vec_push(&features->pmu_capabilities, capability);
        features_set(features, is_cpu ? FEATURE_CPU_PMU_CAPABILITIES : FEATURE_PMU_CAPABILITIES);
    }
}

static void describe_pmu(struct features *features, struct arena *arena, const char *folder)
{
    int32_t type = read_number(folder, "type");
    if (type < 0)
        return;
    const char *name = arena_strdup(arena, text_base_name(folder));
    vec_push(&features->pmu_mappings, (struct pmu_mapping){(uint32_t)type, name});
    features_set(features, FEATURE_PMU_MAPPINGS);
    describe_capabilities(features, arena, name, folder);

    const char *cpus = read_text(arena, folder, "cpus");
    if (cpus)
        vec_push(&features->hybrid_pmus, (struct hybrid_pmu){name, cpus});
    if (features->hybrid_pmus.count > 1)
        features_set(features, FEATURE_HYBRID_TOPOLOGY);
}

static void describe_each(struct recording *recording, const char *parent,
                          void (*describe)(struct features *features, struct arena *arena, const char *folder))
{
    struct dirent **entries = NULL;
    int count = scandir(parent, &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *folder = xasprintf("%s/%s", parent, entries[i]->d_name);
        describe(recording->features, &recording->arena, folder);
        free(entries[i]);
    }
    free((void *)entries);
}

static void describe_system(struct recording *recording)
{
    struct utsname system;
    if (uname(&system) == 0) {
        recording->hostname = arena_strdup(&recording->arena, system.nodename);
        recording->os_release = arena_strdup(&recording->arena, system.release);
        recording_set_arch(recording, system.machine);
    }
    struct sysinfo memory;
    if (sysinfo(&memory) == 0) {
        recording->features->total_memory_kb = (uint64_t)memory.totalram * memory.mem_unit / 1024;
        features_set(recording->features, FEATURE_TOTAL_MEMORY);
    }
}

void describe_machine(struct recording *recording, const char *version, char *const *command_line)
{
    struct features *features = recording->features;
    struct arena *arena = &recording->arena;
    recording->perf_version = arena_strdup(arena, version);
    for (char *const *word = command_line; *word; word++)
        vec_push(&features->command_line, arena_strdup(arena, *word));
    features_set(features, FEATURE_COMMAND_LINE);

    describe_system(recording);
    describe_processor(features, arena);
    if (features->cpu_id)
        features_set(features, FEATURE_CPU_ID);
    if (features->cpu_description)
        features_set(features, FEATURE_CPU_DESCRIPTION);
    describe_cpus(features, arena);
    describe_each(recording, NODES, describe_node);
    AUTO_FREE char *pmus = xasprintf("%s/bus/event_source/devices", sysfs_root());
    describe_each(recording, pmus, describe_pmu);
}

void describe_sampling(struct recording *recording, const struct sampling_options *options)
{
    struct features *features = recording->features;
    if (options->history.branch_filter)
        features_set(features, FEATURE_BRANCH_STACK);
    struct timespec resolution, wall, now;
    clockid_t clock = sample_clock_id(options->clock);
    if (options->clock.is_kernels_own || clock_getres(clock, &resolution) != 0 ||
        clock_gettime(CLOCK_REALTIME, &wall) != 0 || clock_gettime(clock, &now) != 0)
        return;
    features->clock_resolution_ns = timespec_ns(resolution);
    features->clock.id = (uint32_t)clock;
    features->clock.wall_ns = timespec_ns(wall);
    features->clock.clock_ns = timespec_ns(now) - (uint64_t)sample_clock_namespace_offset(options->clock);
    features_set(features, FEATURE_CLOCK_RESOLUTION);
    features_set(features, FEATURE_CLOCK_DATA);
}

void describe_sample_times(struct recording *recording, uint64_t first, uint64_t last)
{
    recording->features->first_sample_time = first;
    recording->features->last_sample_time = last;
    features_set(recording->features, FEATURE_SAMPLE_TIME);
}
