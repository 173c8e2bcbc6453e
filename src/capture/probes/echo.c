#include "capture/probes/echo.h"

bool echo_suits(const struct perf_event_attr *attr)
{
    return !attr->freq && attr->sample_period == 1 && !(attr->sample_type & PERF_SAMPLE_READ);
}

/* Equal for all samples of one hit, and never zero. */
static uint32_t fingerprint_of(const struct event *event, const struct sample_fields *sample)
{
    const struct sample_registers *registers = &sample->interrupt_registers;
    uint64_t hash = hash_u64(sample->ip + event->index);
    for (int i = 0; registers->abi && i < __builtin_popcountll(registers->mask); i++)
        hash = hash_u64(hash ^ registers->values[i]);
    return (uint32_t)hash | 1;
}

/* Ids grow as events are opened, so they fall within one hit. */
bool echoes_repeat(struct echoes *echoes, const struct event *event, const struct sample_fields *sample)
{
    uint64_t last = map_get(&echoes->last_hits, (uint32_t)sample->tid).number;
    uint64_t hit = (uint64_t)fingerprint_of(event, sample) << 32 | (uint32_t)sample->id;
    map_set_number(&echoes->last_hits, (uint32_t)sample->tid, hit);
    return hit >> 32 == last >> 32 && hit < last;
}

void echoes_forget(struct echoes *echoes, int32_t tid)
{
    map_set_number(&echoes->last_hits, (uint32_t)tid, 0);
}

void echoes_free(struct echoes *echoes)
{
    map_free(&echoes->doubled_events);
    map_free(&echoes->last_hits);
}
