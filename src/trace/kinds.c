#include "trace/kinds.h"

#include "trace/pt_kind.h"
#include "trace/spe.h"

static const struct {
    const char *name;
    const struct trace_kind *kind;
} kinds[] = {
    [1] = {"Intel PT", &intel_pt_kind},
    [2] = {"Intel BTS"},
    [3] = {"Arm CoreSight"},
    [4] = {"Arm SPE", &arm_spe_kind},
    [5] = {"s390 CPU measurement"},
    [6] = {"HiSilicon PTT"},
};

const struct trace_kind *trace_kind_of(uint32_t number)
{
    return number < ARRAY_SIZE(kinds) ? kinds[number].kind : NULL;
}

const char *trace_kind_name(uint32_t number)
{
    return number < ARRAY_SIZE(kinds) ? kinds[number].name : NULL;
}
