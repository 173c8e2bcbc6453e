#include "capture/sampling/history.h"

#include <inttypes.h>
#include <strings.h>

#include "base/text.h"
#include "capture/sampling/branch_filter.h"
#include "capture/sampling/budget.h"
#include "unwind/unwind.h"

enum {
    RAW_STACK_COPY = 8192,
    LEAF_STACK_COPY = 512, /* to get from a function without a frame pointer to its caller */
};

#define LBR_CALL_STACK                                                                                                 \
    (PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_NO_FLAGS |                           \
     PERF_SAMPLE_BRANCH_NO_CYCLES | PERF_SAMPLE_BRANCH_HW_INDEX)

static struct error *check_size(uint64_t size)
{
    if (size == 0 || size > STACK_COPY_LIMIT)
        return error_new("%" PRIu64 " is not a stack size from 1 to %d", size, STACK_COPY_LIMIT);
    return NULL;
}

struct error *history_set_stack_size(struct history *history, uint64_t size)
{
    TRY(check_size(size));
    history->stack_size = (uint32_t)align_up(size, sizeof(uint64_t));
    return NULL;
}

static struct error *set_max_stack(struct history *history, uint64_t frames)
{
    TRY(check_size(frames));
    history->max_stack = (uint16_t)frames;
    return NULL;
}

struct error *history_parse_call_graph(struct history *history, const char *text)
{
    AUTO_FREE char *method = xstrdup(text);
    char *size_text = method;
    strsep(&size_text, ",");
    uint64_t size = 0;
    if (size_text && !text_to_u64(size_text, &size))
        return error_new("'%s' is not a stack size from 1 to %d", size_text, STACK_COPY_LIMIT);
    if (strcasecmp(method, "dwarf") == 0) {
        history->call_graph = CALL_GRAPH_DWARF;
        return size_text ? history_set_stack_size(history, size) : NULL;
    }
    if (strcasecmp(method, "fp") == 0) {
        history->call_graph = CALL_GRAPH_FRAME_POINTERS;
        return size_text ? set_max_stack(history, size) : NULL;
    }
    if (strcasecmp(text, "lbr") != 0)
        return error_hint(error_new("sear has no call graph method '%s'", text), "Use fp, dwarf[,SIZE] or lbr.");
    history->call_graph = CALL_GRAPH_LBR;
    return NULL;
}

struct error *history_override(struct history *history, const struct event_overrides *terms)
{
    if (terms->stack_size.is_set)
        TRY(history_set_stack_size(history, terms->stack_size.value));
    if (terms->max_stack.is_set) {
        TRY(set_max_stack(history, terms->max_stack.value));
        if (history->call_graph == CALL_GRAPH_NONE || history->call_graph == CALL_GRAPH_BEST)
            history->call_graph = CALL_GRAPH_FRAME_POINTERS;
    }
    if (terms->call_graph && text_equals(terms->call_graph, "no"))
        history->call_graph = CALL_GRAPH_NONE;
    else if (terms->call_graph)
        TRY(history_parse_call_graph(history, terms->call_graph));
    if (terms->branch_type && text_equals(terms->branch_type, "no"))
        history->branch_filter = 0;
    else if (terms->branch_type)
        TRY(branch_filter_parse(terms->branch_type, &history->branch_filter));
    return NULL;
}

static uint32_t copy_size(const struct history *history, const struct history_limits *limits)
{
    if (limits->only_kernel || !unwind_register_mask(ARCH_HOST))
        return 0;
    if (history->call_graph == CALL_GRAPH_FRAME_POINTERS)
        return limits->raw_stacks ? 0 : LEAF_STACK_COPY;
    if (history->call_graph != CALL_GRAPH_DWARF)
        return 0;
    uint32_t default_size = limits->raw_stacks ? RAW_STACK_COPY : STACK_COPY_AMPLE;
    return history->stack_size ? history->stack_size : default_size;
}

struct error *history_settle(struct history *history, const struct history_limits *limits)
{
    bool can_unwind = unwind_register_mask(ARCH_HOST) != 0;
    if (history->call_graph == CALL_GRAPH_BEST)
        history->call_graph = can_unwind && !limits->is_for_whole_cpus ? CALL_GRAPH_DWARF : CALL_GRAPH_FRAME_POINTERS;
    if (history->call_graph == CALL_GRAPH_DWARF && !can_unwind)
        return error_hint(error_new("sear cannot unwind stacks on this architecture"), "Use --call-graph fp.");
    if (history->call_graph == CALL_GRAPH_LBR) {
        if (history->branch_filter)
            return error_hint(error_new("the processor's branch record holds either a call stack or the last branches"),
                              "With -b or -j, use -g instead of --call-graph lbr.");
        history->branch_filter = LBR_CALL_STACK;
    }
    history->stack_size = copy_size(history, limits);
    return NULL;
}
