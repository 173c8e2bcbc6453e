#include "view/header.h"

#include <inttypes.h>

#include "base/disarmed.h"
#include "base/text.h"
#include "view/attr_text.h"
#include "view/header_line.h"
#include "view/header_topology.h"

#define COMPRESSION_ZSTD 1
#define NS_PER_SECOND UINT64_C(1000000000)
#define SECONDS_AND_MICROSECONDS(ns) (ns) / NS_PER_SECOND, (ns) % NS_PER_SECOND / 1000
#define SECONDS_FORMAT "%" PRIu64 ".%06" PRIu64

static void print_command_line(const struct features *features, struct output *out)
{
    output_text(out, "# cmdline : ");
    vec_foreach (word, &features->command_line)
        output_printf_disarmed(out, "%s ", *word);
    output_char(out, '\n');
}

static void print_events(const struct features *features, struct output *out)
{
    CLEANUP(attr_printer_free) struct attr_printer printer = {.layout = ATTR_LAYOUT_HEADER};
    vec_foreach (event, &features->event_descriptions) {
        output_printf_disarmed(out, "# event : name = %s, , ", event->name);
        for (uint32_t i = 0; i < event->id_count; i++)
            output_printf(out, "%s%" PRIu64, i ? ", " : "id = { ", event->ids[i]);
        if (event->id_count)
            output_text(out, " }, ");
        attr_print(&printer, &event->attr, out);
        output_char(out, '\n');
    }
}

static void print_pmu_mappings(const struct features *features, struct output *out)
{
    output_text(out, features->pmu_mappings.count ? "# pmu mappings: " : "# pmu mappings: not available");
    vec_foreach (pmu, &features->pmu_mappings)
        output_printf_disarmed(out, "%s%s = %u", pmu == features->pmu_mappings.items ? "" : ", ", pmu->name, pmu->type);
    output_char(out, '\n');
}

static void print_groups(const struct recording *recording, struct output *out)
{
    vec_foreach (item, &recording->events) {
        const struct event *leader = *item;
        if (leader->group_size < 2)
            continue;
        output_printf_disarmed(out, "# group: %s", leader->group_name ? leader->group_name : "");
        for (uint32_t i = 0; i < leader->group_size; i++)
            output_printf_disarmed(out, "%c%s", i ? ',' : '{', item[i]->name);
        output_text(out, "}\n");
    }
}

static void print_sample_times(const struct features *features, struct output *out)
{
    uint64_t first = features->first_sample_time, last = features->last_sample_time;
    header_line(out, "time of first sample : " SECONDS_FORMAT, SECONDS_AND_MICROSECONDS(first));
    header_line(out, "time of last sample : " SECONDS_FORMAT, SECONDS_AND_MICROSECONDS(last));
    header_line(out, "sample duration : %10.3f ms", (double)(last - first) / 1e6);
}

static const char *clock_name(uint32_t id)
{
    static const char *const names[] = {[CLOCK_REALTIME] = "realtime",
                                        [CLOCK_MONOTONIC] = "monotonic",
                                        [CLOCK_MONOTONIC_RAW] = "monotonic_raw",
                                        [CLOCK_BOOTTIME] = "boottime",
                                        [CLOCK_TAI] = "tai"};
    return id < ARRAY_SIZE(names) && names[id] ? names[id] : "(not found)";
}

static void print_clock(const struct features *features, struct output *out)
{
    uint64_t wall = features->clock.wall_ns, clock = features->clock.clock_ns;
    const char *name = clock_name(features->clock.id);
    time_t seconds = (time_t)(wall / NS_PER_SECOND);
    struct tm calendar;
    char date[64];
    bool has_date = localtime_r(&seconds, &calendar) && strftime(date, sizeof date, "%F %T", &calendar);
    header_line(out, "clockid: %s (%u)", name, features->clock.id);
    header_line(out, "reference time: %s.%06" PRIu64 " = " SECONDS_FORMAT " (TOD) = %" PRIu64 ".%09" PRIu64 " (%s)",
                has_date ? date : "?", wall % NS_PER_SECOND / 1000, SECONDS_AND_MICROSECONDS(wall),
                clock / NS_PER_SECOND, clock % NS_PER_SECOND, name);
}

/* A line for each PMU. */
static void print_capabilities(const struct pmu_capability *list, size_t count, struct output *out)
{
    for (size_t i = 0; i < count; i++) {
        if (i && text_equals(list[i].pmu, list[i - 1].pmu))
            output_text(out, ", ");
        else
            output_printf_disarmed(out, "# %s pmu capabilities: ", list[i].pmu);
        output_printf_disarmed(out, "%s=%s", list[i].name, list[i].value);
        if (i + 1 == count || !text_equals(list[i].pmu, list[i + 1].pmu))
            output_char(out, '\n');
    }
}

static bool is_precise_only_through_ibs(const struct recording *recording)
{
    const char *arch = recording->arch_name;
    bool is_x86 = recording->arch == ARCH_X86_64 || (arch && arch[0] == 'i' && text_ends_with(arch, "86"));
    bool has_ibs = false, is_imprecise = false;
    vec_foreach (pmu, &recording->features->pmu_mappings)
        has_ibs |= text_equals(pmu->name, "ibs_op");
    vec_foreach (capability, &recording->features->cpu_pmu_capabilities)
        is_imprecise |= text_equals(capability->name, "max_precise") && text_equals(capability->value, "0");
    return is_x86 && has_ibs && is_imprecise;
}

static void print_ibs_advice(const struct recording *recording, struct output *out)
{
    if (is_precise_only_through_ibs(recording))
        header_line(out, "AMD systems uses ibs_op// PMU for some precise events, e.g.: cycles:p, "
                         "see the 'perf list' man page for further details.");
}

/* The features that are one line with at most one value. */
static void print_plain_feature(const struct recording *recording, unsigned feature, struct output *out)
{
    const struct features *features = recording->features;
    switch (feature) {
    case FEATURE_HOSTNAME:
        header_line(out, "hostname : %s", recording->hostname);
        break;
    case FEATURE_OS_RELEASE:
        header_line(out, "os release : %s", recording->os_release);
        break;
    case FEATURE_VERSION:
        header_line(out, "perf version : %s", recording->perf_version);
        break;
    case FEATURE_ARCH:
        header_line(out, "arch : %s", recording->arch_name);
        break;
    case FEATURE_CPU_DESCRIPTION:
        header_line(out, "cpudesc : %s", features->cpu_description);
        break;
    case FEATURE_CPU_ID:
        header_line(out, "cpuid : %s", features->cpu_id);
        break;
    case FEATURE_TOTAL_MEMORY:
        header_line(out, "total memory : %" PRIu64 " kB", features->total_memory_kb);
        break;
    case FEATURE_BRANCH_STACK:
        header_line(out, "contains samples with branch stack");
        break;
    case FEATURE_AUXTRACE:
        header_line(out, "contains AUX area data (e.g. instruction trace)");
        break;
    case FEATURE_STAT:
        header_line(out, "contains stat data");
        break;
    case FEATURE_CLOCK_RESOLUTION:
        /* No frequency, unless the resolution is one nanosecond, but it is what perf prints. */
        header_line(out, "clockid frequency: %" PRIu64 " MHz", features->clock_resolution_ns * 1000);
        break;
    case FEATURE_DIRECTORY_FORMAT:
        header_line(out, "directory data version : %" PRIu64, features->directory_version);
        break;
    default:
        break;
    }
}

static void print_bpf_program(const struct bpf_program *program, struct output *out)
{
    if (program->function_count != 1)
        header_line(out, "bpf_prog_info %" PRIu32 ":", program->id);
    for (uint32_t i = 0; i < program->function_count; i++) {
        const struct bpf_function *function = &program->functions[i];
        if (program->function_count == 1)
            output_printf(out, "# bpf_prog_info %" PRIu32 ": ", program->id);
        else
            output_printf(out, "# \tsub_prog %" PRIu32 ": ", i);
        output_disarmed(out, function->name);
        output_printf(out, " addr 0x%" PRIx64 " size %" PRIu32 "\n", function->address, function->size);
    }
}

static void print_feature(const struct recording *recording, unsigned feature, struct output *out)
{
    const struct features *features = recording->features;
    switch (feature) {
    case FEATURE_CPU_COUNT:
        header_line(out, "nrcpus online : %u", features->cpus_online);
        header_line(out, "nrcpus avail : %u", features->cpus_available);
        break;
    case FEATURE_COMMAND_LINE:
        print_command_line(features, out);
        break;
    case FEATURE_EVENT_DESCRIPTION:
        print_events(features, out);
        break;
    case FEATURE_PMU_MAPPINGS:
        print_pmu_mappings(features, out);
        break;
    case FEATURE_GROUPS:
        print_groups(recording, out);
        break;
    case FEATURE_SAMPLE_TIME:
        print_sample_times(features, out);
        break;
    case FEATURE_COMPRESSED:
        header_line(out, "compressed : %s, level = %u, ratio = %u",
                    features->compression.type == COMPRESSION_ZSTD ? "Zstd" : "Unknown", features->compression.level,
                    features->compression.ratio);
        break;
    case FEATURE_CPU_PMU_CAPABILITIES:
        if (!features->cpu_pmu_capabilities.count)
            header_line(out, "cpu pmu capabilities: not available");
        print_capabilities(features->cpu_pmu_capabilities.items, features->cpu_pmu_capabilities.count, out);
        break;
    case FEATURE_BPF_PROGRAMS:
        vec_foreach (program, &features->bpf_programs)
            print_bpf_program(program, out);
        break;
    case FEATURE_BPF_BTF:
        vec_foreach (id, &features->btf_ids)
            header_line(out, "btf info of id %" PRIu32, *id);
        break;
    case FEATURE_CLOCK_DATA:
        print_clock(features, out);
        break;
    case FEATURE_PMU_CAPABILITIES:
        print_capabilities(features->pmu_capabilities.items, features->pmu_capabilities.count, out);
        print_ibs_advice(recording, out);
        break;
    default:
        print_plain_feature(recording, feature, out);
        break;
    }
}

static bool is_about_bpf(unsigned feature)
{
    return feature == FEATURE_BPF_PROGRAMS || feature == FEATURE_BPF_BTF;
}

static void print_features(const struct recording *recording, bool full, struct output *out)
{
    vec_foreach (feature, &recording->features->order) {
        topology_printer *print_topology = header_topology_printer(*feature);
        if (!full && is_about_bpf(*feature))
            continue;
        if (!print_topology)
            print_feature(recording, *feature, out);
        else if (full)
            print_topology(recording->features, out);
        else
            header_line(out, "%s info available, use -I to display", feature_name(*feature));
    }
}

static void print_missing_features(const struct features *features, struct output *out)
{
    output_text(out, "# missing features: ");
    for (unsigned feature = FEATURE_TRACING_DATA; feature < FEATURE_KNOWN_LIMIT; feature++) {
        /* The reference perf is built without libbpf, and has no names for these. */
        if (!features_has(features, feature))
            output_printf(out, "%s ", is_about_bpf(feature) ? "(null)" : feature_name(feature));
    }
    output_char(out, '\n');
}

void header_print(const struct recording *recording, bool full, struct output *out)
{
    const struct features *features = recording->features;
    char date[32];
    output_printf(out, "# ========\n# captured on    : %s", ctime_r(&features->modified, date) ? date : "\n");
    header_line(out, "header version : %u", features->format_version);
    header_line(out, "data offset    : %" PRIu64, features->data_offset);
    header_line(out, "data size      : %" PRIu64, features->data_size);
    header_line(out, "feat offset    : %" PRIu64, features->data_offset + features->data_size);
    if (!recording->is_pipe_format) {
        print_features(recording, full, out);
        print_missing_features(features, out);
    }
    output_text(out, "# ========\n#\n");
    if (recording->is_pipe_format)
        print_features(recording, full, out);
}
