#include "perfdata/record.h"

#define KERNEL(name) [PERF_RECORD_##name] = #name
#define OTHER(name) [RECORD_##name] = #name

const char *record_type_name(uint32_t type)
{
    static const char *const names[RECORD_TYPE_LIMIT] = {
        KERNEL(MMAP),
        KERNEL(LOST),
        KERNEL(COMM),
        KERNEL(EXIT),
        KERNEL(THROTTLE),
        KERNEL(UNTHROTTLE),
        KERNEL(FORK),
        KERNEL(READ),
        KERNEL(SAMPLE),
        KERNEL(MMAP2),
        KERNEL(AUX),
        KERNEL(ITRACE_START),
        KERNEL(LOST_SAMPLES),
        KERNEL(SWITCH),
        KERNEL(SWITCH_CPU_WIDE),
        KERNEL(NAMESPACES),
        KERNEL(KSYMBOL),
        KERNEL(BPF_EVENT),
        KERNEL(CGROUP),
        KERNEL(TEXT_POKE),
        KERNEL(AUX_OUTPUT_HW_ID),
        OTHER(CALLCHAIN_DEFERRED),
        OTHER(ATTR),
        OTHER(EVENT_TYPE),
        OTHER(TRACING_DATA),
        OTHER(BUILD_ID),
        OTHER(FINISHED_ROUND),
        OTHER(ID_INDEX),
        OTHER(AUXTRACE_INFO),
        OTHER(AUXTRACE),
        OTHER(AUXTRACE_ERROR),
        OTHER(THREAD_MAP),
        OTHER(CPU_MAP),
        OTHER(STAT_CONFIG),
        OTHER(STAT),
        OTHER(STAT_ROUND),
        OTHER(EVENT_UPDATE),
        OTHER(TIME_CONV),
        OTHER(FEATURE),
        OTHER(COMPRESSED),
        OTHER(FINISHED_INIT),
        OTHER(COMPRESSED2),
        OTHER(BPF_METADATA),
    };
    return type < RECORD_TYPE_LIMIT ? names[type] : NULL;
}
