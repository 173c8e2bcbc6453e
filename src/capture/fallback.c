#include "capture/fallback.h"

#include <errno.h>

#include "capture/refusal.h"
#include "capture/waiting/event.h"

static bool restrict_to_user(struct event_list *list, struct event *event)
{
    struct perf_event_attr *attr = &event->attr;
    if (list->events.items[event->index].has_privilege || attr->exclude_kernel || attr->exclude_user ||
        watches_kernel_address(attr))
        return false;
    event_list_restrict_to_user(list, event->index);
    event->name = list->events.items[event->index].name;
    attr->exclude_kernel = attr->exclude_hv = attr->exclude_callchain_kernel = true;
    return true;
}

/* Beside the waiting event there is a clock already, and a second one would count running time twice. */
static bool replace_cycles(struct event_list *list, struct event *event)
{
    if (event->attr.type != PERF_TYPE_HARDWARE || event->attr.config != PERF_COUNT_HW_CPU_CYCLES ||
        event->attr.branch_sample_type || waiting_is_listed(list))
        return false;
    event->attr.type = PERF_TYPE_SOFTWARE;
    event->attr.config = PERF_COUNT_SW_CPU_CLOCK;
    struct event_spec *spec = &list->events.items[event->index];
    if (!spec->has_custom_name)
        event->name = spec->name = arena_printf(&list->arena, "cpu-clock%s", strchrnul(spec->name, ':'));
    return true;
}

bool drop_newest_feature(struct perf_event_attr *attr)
{
    if (attr->read_format & PERF_FORMAT_LOST)
        attr->read_format &= ~(uint64_t)PERF_FORMAT_LOST;
    else if (attr->build_id)
        attr->build_id = false;
    else if (attr->sample_type & PERF_SAMPLE_WEIGHT_STRUCT)
        attr->sample_type ^= PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_WEIGHT;
    else if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX)
        attr->branch_sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_HW_INDEX;
    else if (attr->ksymbol)
        attr->ksymbol = attr->bpf_event = false;
    else
        return false;
    return true;
}

/* Most PMUs other than the processor's own cannot tell a guest from the host. */
static bool include_guests(const struct event_spec *spec, struct perf_event_attr *attr)
{
    if (!attr->exclude_guest || spec->has_host_or_guest || !spec->pmu || spec->pmu->is_core)
        return false;
    attr->exclude_guest = false;
    return true;
}

bool fall_back(struct fallbacks *taken, struct event_list *list, struct event *event, int number)
{
    if (number == EACCES || number == EPERM) {
        if (!restrict_to_user(list, event))
            return false;
        taken->to_user_space = true;
        return true;
    }
    if (number != EINVAL && !refusal_means_absent(number))
        return false;
    const struct event_spec *spec = &list->events.items[event->index];
    if (include_guests(spec, &event->attr))
        return true;
    if (spec->most_precise && event->attr.precise_ip) {
        event->attr.precise_ip--;
        return true;
    }
    if (number == EINVAL) {
        if (!drop_newest_feature(&event->attr))
            return false;
        if (spec->most_precise)
            event->attr.precise_ip = HIGHEST_PRECISION;
        return true;
    }
    if (!replace_cycles(list, event))
        return false;
    taken->to_clock = true;
    return true;
}

void fallbacks_tell(const struct fallbacks *taken, const struct notifier *notifier)
{
    const char *clock = "sampling cpu-clock, as this machine has no hardware counter for cycles";
    if (taken->to_user_space)
        notify_warning(notifier, "%s%s user space only, as kernel.perf_event_paranoid is %d",
                       taken->to_clock ? clock : "sampling", taken->to_clock ? ", and" : "",
                       permissions_read().paranoid_level);
    else if (taken->to_clock)
        notify_warning(notifier, "%s", clock);
}
