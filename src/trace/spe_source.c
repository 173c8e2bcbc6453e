#include "trace/spe_source.h"

#include "perfdata/features.h"
#include "trace/spe_packet.h"

#define LEVEL(level, number) (PERF_MEM_S(LVL, level) | PERF_MEM_S(LVLNUM, number))
#define HIT PERF_MEM_S(LVL, HIT)

enum {
    MIDR_MODEL_MASK = ~0x00f0000f /* all but the variant and the revision */
};

bool spe_sources_are_known(const struct recording *recording)
{
    static const uint32_t models[] = {0x410fd0c0 /* N1 */, 0x410fd490 /* N2 */, 0x410fd400 /* V1 */};
    const char *cpu_id = recording->features->cpu_id;
    uint32_t model = cpu_id ? (uint32_t)strtoull(cpu_id, NULL, 16) & (uint32_t)MIDR_MODEL_MASK : 0;
    for (size_t i = 0; i < ARRAY_SIZE(models); i++)
        if (model == models[i])
            return true;
    return false;
}

static uint64_t level_by_source(const struct spe_access *access)
{
    static const uint64_t levels[] = {
        [0x0] = LEVEL(L1, L1) | HIT | PERF_MEM_S(SNOOP, NONE),
        [0x8] = LEVEL(L2, L2) | HIT | PERF_MEM_S(SNOOP, NONE),
        [0x9] = LEVEL(L2, L2) | HIT | PERF_MEM_S(SNOOPX, PEER), /* another core */
        [0xa] = LEVEL(L3, L3) | HIT | PERF_MEM_S(SNOOPX, PEER), /* this cluster */
        [0xb] = LEVEL(L3, L3) | HIT | PERF_MEM_S(SNOOP, HIT),   /* the system's cache */
        [0xc] = LEVEL(L3, L3) | HIT | PERF_MEM_S(SNOOPX, PEER), /* another cluster */
        [0xd] = LEVEL(NA, NA) | PERF_MEM_S(REMOTE, REMOTE) | PERF_MEM_S(SNOOPX, PEER),
        [0xe] = LEVEL(LOC_RAM, RAM) | HIT | PERF_MEM_S(SNOOP, NONE),
    };
    if (access->is_store)
        return LEVEL(NA, NA) | PERF_MEM_S(SNOOP, NA);
    return access->source < ARRAY_SIZE(levels) ? levels[access->source] : 0;
}

static uint64_t level_by_events(uint64_t events)
{
    uint64_t remote = events & SPE_REMOTE_ACCESS ? PERF_MEM_S(REMOTE, REMOTE) : 0;
    if (events & (SPE_LLC_ACCESS | SPE_LLC_MISS))
        return remote | PERF_MEM_S(LVL, L3) | (events & SPE_LLC_MISS ? PERF_MEM_S(LVL, MISS) : HIT);
    if (events & (SPE_L1D_ACCESS | SPE_L1D_REFILL))
        return remote | PERF_MEM_S(LVL, L1) | (events & SPE_L1D_REFILL ? PERF_MEM_S(LVL, MISS) : HIT);
    return remote;
}

uint64_t spe_data_source(const struct spe_access *access, bool sources_are_known)
{
    if (!access->is_load && !access->is_store)
        return 0;
    uint64_t source = access->is_load ? PERF_MEM_S(OP, LOAD) : PERF_MEM_S(OP, STORE);
    source |= sources_are_known ? level_by_source(access) : level_by_events(access->events);
    if (access->events & (SPE_TLB_ACCESS | SPE_TLB_WALK))
        source |= PERF_MEM_S(TLB, WK) | (access->events & SPE_TLB_WALK ? PERF_MEM_S(TLB, MISS) : PERF_MEM_S(TLB, HIT));
    return source;
}
