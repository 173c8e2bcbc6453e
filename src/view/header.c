#include "view/header.h"

#include <inttypes.h>

#include "perfdata/features.h"

static void print_text(struct output *out, const char *label, const char *text)
{
    if (text)
        output_printf(out, "# %s : %s\n", label, text);
}

static void print_list(struct output *out, const char *label, const string_list *list)
{
    vec_foreach (item, list)
        print_text(out, label, *item);
}

static void print_machine(const struct recording *recording, struct output *out)
{
    const struct features *features = recording->features;
    print_text(out, "hostname", recording->hostname);
    print_text(out, "os release", recording->os_release);
    print_text(out, "perf version", recording->perf_version);
    print_text(out, "arch", recording->arch_name);
    if (features_has(features, FEATURE_CPU_COUNT))
        output_printf(out, "# nrcpus online : %u\n# nrcpus avail : %u\n", features->cpus_online,
                      features->cpus_available);
    print_text(out, "cpudesc", features->cpu_description);
    print_text(out, "cpuid", features->cpu_id);
    if (features_has(features, FEATURE_TOTAL_MEMORY))
        output_printf(out, "# total memory : %" PRIu64 " kB\n", features->total_memory_kb);
}

static void print_session(const struct recording *recording, struct output *out)
{
    if (features_has(recording->features, FEATURE_COMMAND_LINE)) {
        output_text(out, "# cmdline : ");
        vec_foreach (word, &recording->features->command_line)
            output_printf(out, "%s ", *word);
        output_char(out, '\n');
    }
    vec_foreach (event, &recording->events)
        output_printf(out, "# event : name = %s\n", (*event)->name);
}

void header_print(const struct recording *recording, bool full, struct output *out)
{
    const struct features *features = recording->features;
    const char *end = "# ========\n#\n";
    char date[32];
    output_printf(out, "# ========\n# captured on    : %s", ctime_r(&features->modified, date) ? date : "\n");
    output_printf(out,
                  "# header version : %u\n# data offset    : %" PRIu64 "\n# data size      : %" PRIu64
                  "\n# feat offset    : %" PRIu64 "\n",
                  features->format_version, features->data_offset, features->data_size,
                  features->data_offset + features->data_size);
    if (recording->is_pipe_format)
        output_text(out, end);
    print_machine(recording, out);
    print_session(recording, out);
    if (full) {
        print_list(out, "sibling sockets", &features->socket_siblings);
        print_list(out, "sibling dies   ", &features->die_siblings);
        print_list(out, "sibling threads", &features->thread_siblings);
    }
    if (!recording->is_pipe_format)
        output_text(out, end);
}
