#include "events/generic.h"

#include <stdlib.h>

#include "base/text.h"
#include "perfdata/event_name.h"

/* Spellings besides those of perfdata/event_name.h. */
static const struct {
    const char *name;
    uint32_t type;
    uint64_t config;
} aliases[] = {
    {"cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"idle-cycles-frontend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"idle-cycles-backend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"bpf-output", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_BPF_OUTPUT},
    {"cgroup-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CGROUP_SWITCHES},
};

static const char *const tool_names[] = {[TOOL_EVENT_DURATION_TIME] = "duration_time",
                                         [TOOL_EVENT_USER_TIME] = "user_time",
                                         [TOOL_EVENT_SYSTEM_TIME] = "system_time"};

enum {
    MOST_SPELLINGS = 5
};
typedef const char *const spellings[MOST_SPELLINGS];

/* Indexed as the kernel numbers them. */
static spellings cache_units[] = {
    {"L1-dcache", "l1-d", "l1d", "L1-data"},
    {"L1-icache", "l1-i", "l1i", "L1-instruction"},
    {"LLC", "L2"},
    {"dTLB", "d-tlb", "Data-TLB"},
    {"iTLB", "i-tlb", "Instruction-TLB"},
    {"branch", "branches", "bpu", "btb", "bpc"},
    {"node"},
};
static spellings cache_operations[] = {
    {"load", "loads", "read"},
    {"store", "stores", "write"},
    {"prefetch", "prefetches", "speculative-read", "speculative-load"},
};
static spellings cache_results[] = {{"refs", "Reference", "ops", "access"}, {"misses", "miss"}};

static const char *const usual_cache_events[] = {
    "L1-dcache-loads", "L1-dcache-load-misses", "L1-dcache-stores", "L1-icache-load-misses",
    "LLC-loads",       "LLC-load-misses",       "LLC-stores",       "LLC-store-misses",
    "dTLB-loads",      "dTLB-load-misses",      "iTLB-loads",       "iTLB-load-misses",
};

/* Consumes one part of a cache event's name, with the dash after it. Returns its number, or -1. */
static int take_part(const char **name, spellings *table, size_t count)
{
    for (size_t number = 0; number < count; number++)
        for (size_t i = 0; i < MOST_SPELLINGS && table[number][i]; i++) {
            if (!text_starts_with(*name, table[number][i]))
                continue;
            const char *rest = *name + strlen(table[number][i]);
            if (!*rest || (*rest == '-' && rest[1])) {
                *name = rest + (*rest == '-');
                return (int)number;
            }
        }
    return -1;
}

static bool cache_can(int unit, int operation)
{
    if (unit == PERF_COUNT_HW_CACHE_ITLB || unit == PERF_COUNT_HW_CACHE_BPU)
        return operation == PERF_COUNT_HW_CACHE_OP_READ;
    return unit != PERF_COUNT_HW_CACHE_L1I || operation != PERF_COUNT_HW_CACHE_OP_WRITE;
}

static bool found(struct perf_event_attr *attr, uint32_t type, uint64_t config)
{
    attr->type = type;
    attr->config = config;
    return true;
}

static bool find_cache_event(const char *name, struct perf_event_attr *attr)
{
    int unit = take_part(&name, cache_units, ARRAY_SIZE(cache_units));
    int operation = take_part(&name, cache_operations, ARRAY_SIZE(cache_operations));
    int result = take_part(&name, cache_results, ARRAY_SIZE(cache_results));
    if (operation < 0)
        operation = take_part(&name, cache_operations, ARRAY_SIZE(cache_operations));
    operation = operation < 0 ? PERF_COUNT_HW_CACHE_OP_READ : operation;
    result = result < 0 ? PERF_COUNT_HW_CACHE_RESULT_ACCESS : result;
    return unit >= 0 && !*name && cache_can(unit, operation) &&
           found(attr, PERF_TYPE_HW_CACHE, (uint64_t)(unit | operation << 8 | result << 16));
}

static bool find_raw_event(const char *name, struct perf_event_attr *attr)
{
    if (*name != 'r')
        return false;
    const char *digits = name + (text_starts_with(name, "r0x") ? strlen("r0x") : 1);
    size_t count = strspn(digits, "0123456789abcdefABCDEF");
    return count > 0 && count <= 2 * sizeof attr->config && !digits[count] &&
           found(attr, PERF_TYPE_RAW, strtoull(digits, NULL, 16));
}

bool generic_event_find(const char *name, struct perf_event_attr *attr)
{
    for (uint64_t config = 0; hardware_event(config); config++)
        if (text_equals(name, hardware_event(config)->name))
            return found(attr, PERF_TYPE_HARDWARE, config);
    for (uint64_t config = 0; software_event(config); config++)
        if (text_equals(name, software_event(config)->name))
            return found(attr, PERF_TYPE_SOFTWARE, config);
    for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
        if (text_equals(name, aliases[i].name))
            return found(attr, aliases[i].type, aliases[i].config);
    return find_cache_event(name, attr) || find_raw_event(name, attr);
}

enum tool_event tool_event_find(const char *name)
{
    for (enum tool_event tool = TOOL_EVENT_DURATION_TIME; tool < ARRAY_SIZE(tool_names); tool++)
        if (text_equals(name, tool_names[tool]))
            return tool;
    return TOOL_EVENT_NONE;
}

const char *tool_event_name(enum tool_event tool)
{
    return tool < ARRAY_SIZE(tool_names) ? tool_names[tool] : NULL;
}

void generic_event_each_name(void (*visit)(void *context, const char *name), void *context)
{
    for (size_t i = TOOL_EVENT_DURATION_TIME; i < ARRAY_SIZE(tool_names); i++)
        visit(context, tool_names[i]);
    for (uint64_t config = 0; hardware_event(config); config++)
        visit(context, hardware_event(config)->name);
    for (uint64_t config = 0; software_event(config); config++)
        visit(context, software_event(config)->name);
    for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
        visit(context, aliases[i].name);
    for (size_t i = 0; i < ARRAY_SIZE(usual_cache_events); i++)
        visit(context, usual_cache_events[i]);
}

const char *generic_event_alias(uint32_t type, uint64_t config)
{
    for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
        if (aliases[i].type == type && aliases[i].config == config)
            return aliases[i].name;
    return NULL;
}
