#include "capture/sampling/blame.h"

#include <errno.h>

#include "base/file.h"
#include "capture/sampling/sampling.h"
#include "perfdata/recording.h"

static void without_kernel_branches(struct perf_event_attr *attr)
{
    attr->branch_sample_type &= ~(uint64_t)(PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_HV);
}

static void with_any_branch(struct perf_event_attr *attr)
{
    if (attr->branch_sample_type)
        attr->branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
}

static void without_branches(struct perf_event_attr *attr)
{
    attr->sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
    attr->branch_sample_type = 0;
}

static void without_physical_addresses(struct perf_event_attr *attr)
{
    attr->sample_type &= ~(uint64_t)PERF_SAMPLE_PHYS_ADDR;
}

static void without_page_sizes(struct perf_event_attr *attr)
{
    attr->sample_type &= ~(uint64_t)(PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE);
}

static void without_cgroups(struct perf_event_attr *attr)
{
    attr->sample_type &= ~(uint64_t)PERF_SAMPLE_CGROUP;
    attr->cgroup = false;
}

static void without_namespaces(struct perf_event_attr *attr)
{
    attr->namespaces = false;
}

static void with_default_clock(struct perf_event_attr *attr)
{
    attr_use_sample_clock(attr, (struct sample_clock){0});
}

static void without_precision(struct perf_event_attr *attr)
{
    attr->precise_ip = 0;
}

static void with_every_privilege(struct perf_event_attr *attr)
{
    attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = attr->exclude_idle = false;
}

static void with_allowed_frequency(struct perf_event_attr *attr)
{
    if (attr->freq)
        attr->sample_freq = min_u64(attr->sample_freq, sampling_frequency_limit());
}

static void without_sampling(struct perf_event_attr *attr)
{
    attr->sample_period = attr->freq = 0;
}

static void with_writes_too(struct perf_event_attr *attr)
{
    enum {
        READS = 1,
        READS_AND_WRITES = 3
    };
    if (attr->type == PERF_TYPE_BREAKPOINT && attr->bp_type == READS)
        attr->bp_type = READS_AND_WRITES;
}

#define LOWER_PARANOIA "Run `sudo sysctl kernel.perf_event_paranoid=1`, or run sear as root."

static const struct suspect {
    void (*remove)(struct perf_event_attr *attr);
    bool is_matter_of_privilege;
    const char *cause, *fix;
} suspects[] = {
    {without_kernel_branches, true, "kernel.perf_event_paranoid forbids an ordinary user the kernel's branches",
     LOWER_PARANOIA},
    {without_physical_addresses, true, "kernel.perf_event_paranoid forbids an ordinary user physical addresses",
     LOWER_PARANOIA},
    {without_namespaces, true, "--namespaces needs CAP_PERFMON", "Leave it out, or run sear as root."},
    {with_every_privilege, true, "its PMU cannot leave out what the modifiers exclude", "Try it without a modifier."},
    {with_allowed_frequency, false, "its frequency is above kernel.perf_event_max_sample_rate",
     "Ask for less, or raise that sysctl."},
    {with_any_branch, false, "the processor cannot filter branches that way",
     "Use -b, or -g instead of --call-graph lbr."},
    {without_branches, false, "no record of branches comes with this event here",
     "-b, -j and --call-graph lbr need a hardware event and a processor with LBR, BRS or BRBE. For stacks, use -g."},
    {without_page_sizes, false, "this kernel does not report page sizes", "That takes Linux 5.11."},
    {without_cgroups, false, "this kernel does not report cgroups", "--all-cgroups takes Linux 5.7."},
    {with_default_clock, false, "the clock of -k cannot be read in this event's interrupt",
     "Use -k monotonic or -k monotonic_raw."},
    {without_precision, false, "it cannot be sampled that precisely", "Leave out a 'p', or write :P."},
    {with_writes_too, false, "the processor cannot watch for reads alone", "Write :rw."},
    {without_sampling, false, "it can be counted, but not sampled",
     "Use sear stat, or read it with another's samples: -e '{cpu-clock,EVENT}:S'."},
};

static bool opens(const union event_attr *whole, struct event_scope scope)
{
    AUTO_CLOSE int fd = event_open(&whole->attr, scope, NO_GROUP);
    return fd >= 0;
}

static struct error *find_cause(const struct refusal *refusal, bool is_group_member)
{
    union event_attr asked = {0};
    memcpy(&asked, refusal->attr, min_u64(refusal->attr->size, sizeof asked));
    asked.attr.disabled = true;
    if (is_group_member && opens(&asked, refusal->scope))
        return error_hint(error_new("it cannot be counted at once with the rest of its group"),
                          "Make the group smaller, or let sear split it: {...}:W.");
    bool is_denied = refusal->number == EACCES || refusal->number == EPERM;
    for (const struct suspect *suspect = suspects; suspect < suspects + ARRAY_SIZE(suspects); suspect++) {
        union event_attr trial = asked;
        suspect->remove(&trial.attr);
        if (suspect->is_matter_of_privilege == is_denied && memcmp(trial.words, asked.words, sizeof trial) != 0 &&
            opens(&trial, refusal->scope))
            return error_hint(error_new("%s", suspect->cause), "%s", suspect->fix);
    }
    if (refusal->number == ENOENT && asked.attr.branch_sample_type)
        return error_hint(error_new("this machine exposes no hardware counter for it, and so no record of branches"),
                          "In a virtual machine, turn on the hypervisor's PMU. For stacks, use -g, not lbr.");
    if ((refusal->number == EINVAL || refusal->number == EOPNOTSUPP) && asked.attr.type == PERF_TYPE_BREAKPOINT)
        return refusal_blame_breakpoint(&asked.attr);
    return NULL;
}

struct error *blame_refusal(const struct refusal *refusal, bool is_group_member)
{
    TRY(error_wrap(find_cause(refusal, is_group_member), "cannot sample '%s'", refusal->event_name));
    struct permissions permissions = permissions_read();
    return refusal_explain(refusal, &permissions);
}
