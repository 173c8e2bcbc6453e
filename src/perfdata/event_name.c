#include "perfdata/event_name.h"

#include <linux/hw_breakpoint.h>

#include "base/output.h"

#define GENERIC(constant, name) [PERF_COUNT_##constant] = {name, "PERF_COUNT_" #constant}
#define ENTRY_OF(table, index) ((index) < ARRAY_SIZE(table) ? &(table)[index] : NULL)

const struct generic_event *hardware_event(uint64_t config)
{
    static const struct generic_event events[] = {
        GENERIC(HW_CPU_CYCLES, "cycles"),
        GENERIC(HW_INSTRUCTIONS, "instructions"),
        GENERIC(HW_CACHE_REFERENCES, "cache-references"),
        GENERIC(HW_CACHE_MISSES, "cache-misses"),
        GENERIC(HW_BRANCH_INSTRUCTIONS, "branches"),
        GENERIC(HW_BRANCH_MISSES, "branch-misses"),
        GENERIC(HW_BUS_CYCLES, "bus-cycles"),
        GENERIC(HW_STALLED_CYCLES_FRONTEND, "stalled-cycles-frontend"),
        GENERIC(HW_STALLED_CYCLES_BACKEND, "stalled-cycles-backend"),
        GENERIC(HW_REF_CPU_CYCLES, "ref-cycles"),
    };
    return ENTRY_OF(events, config);
}

const struct generic_event *software_event(uint64_t config)
{
    static const struct generic_event events[] = {
        GENERIC(SW_CPU_CLOCK, "cpu-clock"),
        GENERIC(SW_TASK_CLOCK, "task-clock"),
        GENERIC(SW_PAGE_FAULTS, "page-faults"),
        GENERIC(SW_CONTEXT_SWITCHES, "context-switches"),
        GENERIC(SW_CPU_MIGRATIONS, "cpu-migrations"),
        GENERIC(SW_PAGE_FAULTS_MIN, "minor-faults"),
        GENERIC(SW_PAGE_FAULTS_MAJ, "major-faults"),
        GENERIC(SW_ALIGNMENT_FAULTS, "alignment-faults"),
        GENERIC(SW_EMULATION_FAULTS, "emulation-faults"),
        GENERIC(SW_DUMMY, "dummy"),
        GENERIC(SW_BPF_OUTPUT, "bpf-output"),
        GENERIC(SW_CGROUP_SWITCHES, "cgroup-switches"),
    };
    return ENTRY_OF(events, config);
}

const struct generic_event *cache_event_unit(uint64_t unit)
{
    static const struct generic_event units[] = {
        GENERIC(HW_CACHE_L1D, "L1-dcache"), GENERIC(HW_CACHE_L1I, "L1-icache"), GENERIC(HW_CACHE_LL, "LLC"),
        GENERIC(HW_CACHE_DTLB, "dTLB"),     GENERIC(HW_CACHE_ITLB, "iTLB"),     GENERIC(HW_CACHE_BPU, "branch"),
        GENERIC(HW_CACHE_NODE, "node"),
    };
    return ENTRY_OF(units, unit);
}

const struct generic_event *cache_event_operation(uint64_t operation)
{
    static const struct generic_event operations[] = {
        GENERIC(HW_CACHE_OP_READ, "load"),
        GENERIC(HW_CACHE_OP_WRITE, "store"),
        GENERIC(HW_CACHE_OP_PREFETCH, "prefetch"),
    };
    return ENTRY_OF(operations, operation);
}

const struct generic_event *cache_event_result(uint64_t result)
{
    static const struct generic_event results[] = {
        GENERIC(HW_CACHE_RESULT_ACCESS, "refs"),
        GENERIC(HW_CACHE_RESULT_MISS, "misses"),
    };
    return ENTRY_OF(results, result);
}

static void print_cache_name(struct output *out, uint64_t config)
{
    uint8_t operation_number = (uint8_t)(config >> 8), result_number = (uint8_t)(config >> 16);
    const struct generic_event *unit = cache_event_unit((uint8_t)config);
    const struct generic_event *operation = cache_event_operation(operation_number);
    const struct generic_event *result = cache_event_result(result_number);
    if (!unit || !operation || !result)
        output_printf(out, "unknown-ext-hardware-cache-%s", !unit ? "type" : !operation ? "op" : "result");
    else if (result_number == PERF_COUNT_HW_CACHE_RESULT_MISS)
        output_printf(out, "%s-%s-%s", unit->name, operation->name, result->name);
    else
        output_printf(out, "%s-%s%s", unit->name, operation->name,
                      operation_number == PERF_COUNT_HW_CACHE_OP_PREFETCH ? "es" : "s");
}

static void print_modifiers(struct output *out, const struct perf_event_attr *attr)
{
    size_t start = out->size;
    output_char(out, ':');
    bool is_limited = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
    if (is_limited)
        output_printf(out, "%s%s%s", attr->exclude_kernel ? "" : "k", attr->exclude_user ? "" : "u",
                      attr->exclude_hv ? "" : "h");
    output_repeat(out, 'p', attr->precise_ip);
    /* The same test as perf's names show, though it spells out the usual case and omits the unusual one. */
    if (attr->exclude_host || attr->exclude_guest == (is_limited || attr->precise_ip))
        output_printf(out, "%s%s", attr->exclude_host ? "" : "H", attr->exclude_guest ? "" : "G");
    if (out->size == start + 1)
        out->size = start;
}

static const char *name_or(const struct generic_event *event, const char *fallback)
{
    return event ? event->name : fallback;
}

const char *event_name_from_attr(const struct perf_event_attr *attr, struct arena *arena)
{
    CLEANUP(output_free) struct output out = {0};
    switch (attr->type) {
    case PERF_TYPE_HARDWARE:
        output_text(&out, name_or(hardware_event(attr->config & PERF_HW_EVENT_MASK), "unknown-hardware"));
        break;
    case PERF_TYPE_SOFTWARE:
        output_text(&out, name_or(software_event(attr->config), "unknown-software"));
        break;
    case PERF_TYPE_HW_CACHE:
        print_cache_name(&out, attr->config);
        break;
    case PERF_TYPE_RAW:
        output_printf(&out, "raw 0x%llx", attr->config);
        break;
    case PERF_TYPE_BREAKPOINT:
        output_printf(&out, "mem:0x%llx:%s%s%s", attr->bp_addr, attr->bp_type & HW_BREAKPOINT_R ? "r" : "",
                      attr->bp_type & HW_BREAKPOINT_W ? "w" : "", attr->bp_type & HW_BREAKPOINT_X ? "x" : "");
        break;
    case PERF_TYPE_TRACEPOINT:
        return "unknown tracepoint";
    default:
        return arena_printf(arena, "unknown attr type: %d", (int)attr->type);
    }
    print_modifiers(&out, attr);
    return arena_strdup(arena, output_string(&out));
}
