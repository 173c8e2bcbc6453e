#include "events/definitions.h"

#include <inttypes.h>

#include "base/text.h"

enum {
    NARROW_EVENT_MASK = 0xff,
    WIDE_EVENT_MASK = 0xfff,
    WIDE_EVENT_BITS = 12,
    SLIP_DIGITS = 5, /* two of a unit mask and three of an event */
    LARGEST_SLIP = 0xfffff
};

struct error *definitions_of_vendor(struct event_list *list, const struct pmu *pmu, struct vendor_events *events)
{
    *events = (struct vendor_events){0};
    if (pmu && !pmu->is_core)
        return NULL;
    if (!list->vendor_catalog)
        list->vendor_catalog = vendor_catalog_new(list->options.vendor_folder);
    return vendor_catalog_events(list->vendor_catalog, pmu ? pmu->name : "cpu", pmu ? pmu_first_cpu(pmu) : 0, events);
}

struct error *definition_find(struct event_list *list, struct pmu *pmu, const char *name, struct pmu_alias *definition)
{
    const struct pmu_alias *alias = pmu_find_alias(pmu, name);
    *definition = alias ? *alias : (struct pmu_alias){0};
    if (alias)
        return NULL;
    struct vendor_events events;
    TRY(definitions_of_vendor(list, pmu, &events));
    const struct vendor_event *event = vendor_events_find(&events, name);
    if (event)
        *definition = (struct pmu_alias){.name = event->name, .terms = event->terms, .unit = "", .scale = 1};
    return NULL;
}

static bool has_event_number(const struct vendor_events *events, uint64_t number)
{
    for (size_t i = 0; i < events->count; i++) {
        const char *term = strstr(events->items[i].terms, "event=");
        if (term && strtoull(term + strlen("event="), NULL, 0) == number)
            return true;
    }
    return false;
}

static bool is_amd(void)
{
    AUTO_FREE char *processor = vendor_processor_id(0);
    return text_starts_with(processor, "AuthenticAMD") || text_starts_with(processor, "HygonGenuine");
}

struct error *definitions_check_raw(struct event_list *list, const char *name, uint64_t config)
{
    uint64_t wide = config & WIDE_EVENT_MASK, narrow = config & NARROW_EVENT_MASK, mask = config >> WIDE_EVENT_BITS;
    if (wide == narrow || config > LARGEST_SLIP || !is_amd())
        return NULL;
    struct vendor_events events;
    TRY(definitions_of_vendor(list, NULL, &events));
    bool has_slip_length = strlen(name) == SLIP_DIGITS + strlen(text_starts_with(name, "r0x") ? "r0x" : "r");
    bool is_slip = has_event_number(&events, wide) ? has_slip_length || !has_event_number(&events, narrow)
                                                   : has_slip_length && !events.count;
    if (is_slip)
        notify_warning(list->options.notifier,
                       "%s selects event %#" PRIx64 ", since AMD keeps an event's third digit in bits 32-35. "
                       "For event %#" PRIx64 ", write r%" PRIx64 " or cpu/event=%#" PRIx64 ",umask=%#" PRIx64 "/",
                       name, narrow, wide, (wide >> 8) << 32 | mask << 8 | narrow, wide, mask);
    return NULL;
}
