#include "capture/sampling/branch_filter.h"

#include <strings.h>

#include "base/output.h"
#include "perfdata/sample.h"

static const struct word {
    const char *name;
    uint64_t bit;
    bool is_kind;
} words[] = {
    {"any", PERF_SAMPLE_BRANCH_ANY, true},
    {"any_call", PERF_SAMPLE_BRANCH_ANY_CALL, true},
    {"any_ret", PERF_SAMPLE_BRANCH_ANY_RETURN, true},
    {"call", PERF_SAMPLE_BRANCH_CALL, true},
    {"ind_call", PERF_SAMPLE_BRANCH_IND_CALL, true},
    {"ind_jmp", PERF_SAMPLE_BRANCH_IND_JUMP, true},
    {"cond", PERF_SAMPLE_BRANCH_COND, true},
    {"stack", PERF_SAMPLE_BRANCH_CALL_STACK, true},
    {"abort_tx", PERF_SAMPLE_BRANCH_ABORT_TX, true},
    {"in_tx", PERF_SAMPLE_BRANCH_IN_TX, true},
    {"no_tx", PERF_SAMPLE_BRANCH_NO_TX, true},
    {"counter", BRANCH_SAMPLE_COUNTERS, true},
    {"u", PERF_SAMPLE_BRANCH_USER},
    {"k", PERF_SAMPLE_BRANCH_KERNEL},
    {"hv", PERF_SAMPLE_BRANCH_HV},
    {"no_flags", PERF_SAMPLE_BRANCH_NO_FLAGS},
    {"no_cycles", PERF_SAMPLE_BRANCH_NO_CYCLES},
    {"save_type", PERF_SAMPLE_BRANCH_TYPE_SAVE},
    {"hw_index", PERF_SAMPLE_BRANCH_HW_INDEX},
    {"priv", PERF_SAMPLE_BRANCH_PRIV_SAVE},
};

static const struct word *find_word(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(words); i++)
        if (strcasecmp(name, words[i].name) == 0)
            return &words[i];
    return NULL;
}

static struct error *unknown_word(const char *name)
{
    CLEANUP(output_free) struct output known = {0};
    for (size_t i = 0; i < ARRAY_SIZE(words); i++)
        output_printf(&known, "%s%s", i ? ", " : "", words[i].name);
    return error_hint(error_new("'%s' is not a branch filter", name), "Choose from %s.", output_string(&known));
}

struct error *branch_filter_parse(const char *text, uint64_t *filter)
{
    AUTO_FREE char *copy = xstrdup(text);
    bool has_kind = false;
    *filter = 0;
    for (char *rest = copy; rest;) {
        const char *name = strsep(&rest, ",");
        const struct word *word = find_word(name);
        if (!word)
            return unknown_word(name);
        *filter |= word->bit;
        has_kind |= word->is_kind;
    }
    if (!has_kind)
        *filter |= PERF_SAMPLE_BRANCH_ANY;
    return NULL;
}
