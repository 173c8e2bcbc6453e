#include "cli/record_fields.h"

#include <strings.h>

#include "base/text.h"
#include "capture/sampling/branch_filter.h"
#include "capture/sampling/sampling.h"
#include "view/sample_words.h"

#if defined(__x86_64__)
#define WEIGHT_FIELD PERF_SAMPLE_WEIGHT_STRUCT
#else
#define WEIGHT_FIELD PERF_SAMPLE_WEIGHT
#endif

static const struct {
    const char *option;
    uint64_t fields;
} fields_by_option[] = {
    {"code-page-size", PERF_SAMPLE_CODE_PAGE_SIZE},
    {"all-cgroups", PERF_SAMPLE_CGROUP},
    {"data", PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC},
    {"data-page-size", PERF_SAMPLE_DATA_PAGE_SIZE},
    {"period", PERF_SAMPLE_PERIOD},
    {"phys-data", PERF_SAMPLE_PHYS_ADDR},
    {"raw-samples", PERF_SAMPLE_RAW | PERF_SAMPLE_CPU},
    {"sample-cpu", PERF_SAMPLE_CPU},
    {"sample-identifier", PERF_SAMPLE_IDENTIFIER},
    {"transaction", PERF_SAMPLE_TRANSACTION},
    {"weight", WEIGHT_FIELD},
};

static struct error *parse_field(void *field, const struct option_use *use)
{
    uint64_t *fields = field;
    for (size_t i = 0; i < ARRAY_SIZE(fields_by_option); i++)
        if (text_equals(use->spec->name, fields_by_option[i].option))
            *fields = use->negated ? *fields & ~fields_by_option[i].fields : *fields | fields_by_option[i].fields;
    return NULL;
}

static struct error *parse_branches(void *field, const struct option_use *use)
{
    uint64_t *filter = field;
    if (*filter)
        return error_hint(error_new("only one -b or -j may be given"), "Join the filters, as in -j any,u.");
    return branch_filter_parse(use->value ? use->value : "any", filter);
}

static uint64_t find_register(const struct register_names *names, const char *name)
{
    uint64_t mask = 0;
    for (unsigned bit = 0; bit < REGISTER_COUNT; bit++)
        if (strcasecmp(name, names->by_bit[bit]) == 0)
            mask |= UINT64_C(1) << bit;
    return mask & arch_facts(ARCH_HOST)->general_registers;
}

static struct error *unknown_register(const struct register_names *names, const char *name)
{
    CLEANUP(output_free) struct output known = {0};
    output_text(&known, "available registers:");
    for (unsigned bit = 0; bit < REGISTER_COUNT; bit++)
        if (arch_facts(ARCH_HOST)->general_registers >> bit & 1)
            output_printf(&known, " %s", names->by_bit[bit]);
    if (text_equals(name, "?"))
        return error_new("%s", output_string(&known));
    return error_new("sear cannot sample a register '%s'; %s", name, output_string(&known));
}

static struct error *parse_registers(void *field, const struct option_use *use)
{
    if (ARCH_HOST == ARCH_OTHER)
        return error_new("sear does not know the registers of this architecture");
    uint64_t *mask = field;
    *mask = use->value ? 0 : arch_facts(ARCH_HOST)->general_registers;
    struct register_names names;
    register_names_of(&(struct recording){.arch = ARCH_HOST}, &names);
    AUTO_FREE char *copy = use->value ? xstrdup(use->value) : NULL;
    for (char *rest = copy; rest;) {
        const char *name = strsep(&rest, ",");
        uint64_t bits = find_register(&names, name);
        if (!bits)
            return unknown_register(&names, name);
        *mask |= bits;
    }
    return NULL;
}

static struct error *parse_switch_events(void *field, const struct option_use *use)
{
    struct sampling_options *options = field;
    options->switch_events = !use->negated;
    options->no_switch_events = use->negated;
    return NULL;
}

static struct error *parse_clock(void *field, const struct option_use *use)
{
    static const struct {
        const char *name, *short_name;
        clockid_t id;
    } clocks[] = {{"monotonic", "mono", CLOCK_MONOTONIC},
                  {"monotonic_raw", "raw", CLOCK_MONOTONIC_RAW},
                  {"realtime", "real", CLOCK_REALTIME},
                  {"boottime", "boot", CLOCK_BOOTTIME},
                  {"tai", "tai", CLOCK_TAI}};
    const char *name = use->value;
    if (strncasecmp(name, "CLOCK_", strlen("CLOCK_")) == 0)
        name += strlen("CLOCK_");
    uint64_t number;
    bool is_number = text_to_u64(name, &number);
    for (size_t i = 0; i < ARRAY_SIZE(clocks); i++) {
        if (is_number ? number == (uint64_t)clocks[i].id
                      : strcasecmp(name, clocks[i].name) == 0 || strcasecmp(name, clocks[i].short_name) == 0) {
            *(struct sample_clock *)field = (struct sample_clock){true, clocks[i].id};
            return NULL;
        }
    }
    return error_hint(error_new("'%s' is not a clock that can stamp samples", use->value),
                      "Use monotonic, monotonic_raw, realtime, boottime or tai.");
}

#define AT(name) offsetof(struct sampling_options, name)
#define FIELD(letter, name, help)                                                                                      \
    letter, name, OPTION_CUSTOM, AT(extra_fields), NULL, help, OPTION_NEGATABLE, parse_field

const struct option_spec record_field_options[] = {
    {'b', "branch-any", OPTION_CUSTOM, AT(history.branch_filter), NULL, "store the last taken branches",
     .parse = parse_branches},
    {'j', "branch-filter", OPTION_CUSTOM, AT(history.branch_filter), "FILTERS", "store those of a kind: any_call,u",
     .parse = parse_branches},
    {FIELD('d', "data", "store the data address and where the data came from")},
    {FIELD(0, "phys-data", "store the physical data address")},
    {FIELD(0, "data-page-size", "store the size of the data's page")},
    {FIELD(0, "code-page-size", "store the size of the code's page")},
    {FIELD('W', "weight", "store the cost that the processor reports, such as a latency")},
    {FIELD(0, "transaction", "store the flags of a hardware transaction")},
    {FIELD('R', "raw-samples", "store each event's raw data")},
    {FIELD(0, "sample-cpu", "store the CPU in each sample")},
    {FIELD(0, "sample-identifier", "store the event's id in each sample")},
    {FIELD('P', "period", "store the period in each sample, even with -c")},
    {FIELD(0, "all-cgroups", "store the cgroup in each sample")},
    {0, "user-regs", OPTION_CUSTOM, AT(user_registers), "NAMES", "store user space's registers; ? lists them",
     OPTION_VALUE_ATTACHED, parse_registers},
    {'I', "intr-regs", OPTION_CUSTOM, AT(interrupt_registers), "NAMES", "store the registers at the interrupt",
     OPTION_VALUE_ATTACHED, parse_registers},
    {'k', "clockid", OPTION_CUSTOM, AT(clock), "CLOCK", "what stamps the samples (default: monotonic)",
     .parse = parse_clock},
    {0, "kernel-callchains", OPTION_FLAG, AT(kernel_callchains), NULL, "store only the kernel's part of each stack"},
    {0, "user-callchains", OPTION_FLAG, AT(user_callchains), NULL, "store only user space's part of each stack"},
    {'s', "stat", OPTION_FLAG, AT(thread_counts), NULL, "store the counts of each thread that ends"},
    {0, "running-time", OPTION_FLAG, AT(running_time), NULL, "store with each count how long it ran"},
    {'n', "no-samples", OPTION_FLAG, AT(no_samples), NULL, "take no samples"},
    {0, "switch-events", OPTION_CUSTOM, 0, NULL, "also record context switches (default with a hardware trace)",
     OPTION_NEGATABLE, parse_switch_events},
    {0, "namespaces", OPTION_FLAG, AT(namespaces), NULL, "also record the namespaces of tasks"},
    {0},
};
