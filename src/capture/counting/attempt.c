#include "capture/counting/attempt.h"

#include <errno.h>
#include <unistd.h>

#include "capture/fallback.h"
#include "capture/refusal.h"

/* Newer than some headers. An older kernel accepts it as long as config3 is zero. */
#define ATTR_SIZE_WITH_CONFIG3 136

static const struct event_spec *spec_of(const struct attempt *attempt)
{
    return &attempt->options->events->events.items[attempt->event];
}

struct attempt attempt_start(const struct counting_options *options, size_t event, bool starts_on_exec)
{
    struct attempt attempt = {.options = options, .event = event, .starts_on_exec = starts_on_exec};
    const struct event_spec *spec = spec_of(&attempt);
    attempt.whole = spec->whole_attr;
    struct perf_event_attr *attr = &attempt.whole.attr;
    attr->size = ATTR_SIZE_WITH_CONFIG3;
    attr->sample_type = PERF_SAMPLE_IDENTIFIER;
    attr->sample_period = 0;
    attr->freq = false;
    attr->inherit = spec->overrides.inherit.is_set ? spec->overrides.inherit.value != 0 : !options->no_inherit;
    if (spec->most_precise)
        attr->precise_ip = HIGHEST_PRECISION;
    if (options->all_user || options->all_kernel) {
        attr->exclude_kernel = options->all_user;
        attr->exclude_user = options->all_kernel;
    }
    return attempt;
}

static bool ask_for_less(struct attempt *attempt, int number)
{
    const struct event_spec *spec = spec_of(attempt);
    struct perf_event_attr *attr = &attempt->whole.attr;
    if (number == EACCES || number == EPERM) {
        if (spec->has_privilege || attr->exclude_kernel || attr->exclude_user || watches_kernel_address(attr))
            return false;
        attr->exclude_kernel = attr->exclude_hv = attempt->was_denied_kernel = true;
        return true;
    }
    if (number != EINVAL && number != EOPNOTSUPP)
        return false;
    if (spec->most_precise && attr->precise_ip) {
        attr->precise_ip--;
        return true;
    }
    /* Many PMUs, such as msr and power, cannot tell a guest from the host. */
    if (spec->has_host_or_guest || !attr->exclude_guest)
        return false;
    attr->exclude_guest = false;
    return true;
}

static bool is_of_processor(const struct event_spec *spec)
{
    uint32_t type = spec->attr.type;
    return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW ||
           (spec->pmu && spec->pmu->is_core && type >= PERF_TYPE_MAX);
}

static bool lacks_pmu(const struct attempt *attempt)
{
    return is_of_processor(spec_of(attempt)) && !pmu_cores(&attempt->options->events->pmus)->count;
}

int attempt_open(struct attempt *attempt, struct event_scope scope, int group_fd, bool reads_group)
{
    struct perf_event_attr *attr = &attempt->whole.attr;
    attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
                        (reads_group ? PERF_FORMAT_ID | PERF_FORMAT_GROUP : 0);
    attr->disabled = group_fd == NO_GROUP;
    attr->enable_on_exec = group_fd == NO_GROUP && attempt->starts_on_exec;
    const struct perf_event_attr wanted = *attr;
    int fd;
    do
        fd = event_open(attr, scope, group_fd);
    while (fd < 0 && !attempt->is_settled && ask_for_less(attempt, -fd));
    if (fd == -EACCES && lacks_pmu(attempt)) /* The kernel checks permission first, but none would help. */
        fd = -ENOENT;
    if (attempt->was_denied_kernel && !spec_of(attempt)->attr.exclude_kernel &&
        (fd >= 0 || attempt_may_be_left_out(-fd)))
        event_list_restrict_to_user(attempt->options->events, attempt->event);
    if (fd < 0) { /* They were not at fault, and the next try may be outside the group. */
        attr->precise_ip = wanted.precise_ip;
        attr->exclude_guest = wanted.exclude_guest;
    }
    attempt->is_settled |= fd >= 0;
    return fd;
}

bool attempt_may_be_left_out(int number)
{
    return number == EINVAL || refusal_means_absent(number);
}

static bool opens_alone(const struct attempt *attempt, struct event_scope scope)
{
    struct attempt alone = *attempt;
    int fd = attempt_open(&alone, scope, NO_GROUP, false);
    return fd >= 0 && close(fd) == 0;
}

static struct error *explain_absence(const struct attempt *attempt, int number)
{
    const struct event_spec *spec = spec_of(attempt);
    if (lacks_pmu(attempt))
        return error_hint(error_new("this machine exposes no hardware counters"),
                          "In a virtual machine, turn on the hypervisor's PMU.");
    if (attempt->whole.attr.precise_ip && number == EOPNOTSUPP)
        return error_hint(error_new("the processor is not that precise"), "Leave out a 'p'.");
    if (is_of_processor(spec))
        return error_hint(error_new("the processor has no such counter"), "`sear list` shows what it has.");
    if (number == ENOENT && cgroup_name_of(attempt->options->cgroups, attempt->event))
        return error_hint(error_new("the cgroup has no perf_event controller"),
                          "It gets one once any controller is on in cgroup.subtree_control at the root.");
    if (spec->attr.type == PERF_TYPE_BREAKPOINT)
        return refusal_blame_breakpoint(&attempt->whole.attr);
    if (spec->pmu && (spec->attr.exclude_kernel || spec->attr.exclude_user))
        return error_hint(error_system(number, "the kernel refused it"), "Try it without a modifier.");
    return error_system(number, "the kernel refused it");
}

static struct error *explain_refusal(const struct refusal *refusal)
{
    struct permissions permissions = permissions_read();
    return refusal_cause(refusal, &permissions);
}

struct error *attempt_explain(const struct attempt *attempt, struct event_scope scope, bool as_member, int number)
{
    const struct event_spec *spec = spec_of(attempt);
    struct perf_event_attr attr = attempt->whole.attr;
    if (!attempt_may_be_left_out(number))
        return explain_refusal(&(struct refusal){number, spec->name, &attr, scope});
    if (as_member && opens_alone(attempt, scope))
        return error_hint(error_new("the kernel cannot run the whole group at once"),
                          "Make the group smaller, or let it be split: {...}:W.");
    if (attempt->was_denied_kernel && number == EINVAL && spec->pmu && !spec->pmu->is_core) {
        /* Such a PMU cannot leave the kernel out, so the first refusal is the one that counts. */
        attr.exclude_kernel = false;
        return explain_refusal(&(struct refusal){EACCES, spec->name, &attr, scope});
    }
    return explain_absence(attempt, number);
}
