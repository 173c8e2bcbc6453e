/* The usual start of a sample's line: some of comm, pid, tid, cpu, period and event, and the time. For a thread on a
 * CPU it stays the same for a whole second but for the decimals and the period, so it is copied and these are set. */
#pragma once

#include "profile/brief.h"
#include "view/script/digits.h"
#include "view/script/fields.h"

#define HEAD_FIELDS (FIELD(COMM) | FIELD(PID) | FIELD(TID) | FIELD(CPU) | FIELD(TIME) | FIELD(PERIOD) | FIELD(EVENT))

enum {
    KNOWN_HEADS = 128,
    LONGEST_KNOWN_HEAD = 128
};

struct known_head {
    const char *comm; /* NULL in an empty slot */
    uint64_t second;  /* its first nanosecond */
    uint64_t period;
    int32_t pid, tid, cpu;
    uint8_t size, fraction_offset;
    bool has_period, in_nanoseconds;
    char bytes[LONGEST_KNOWN_HEAD];
};

static inline struct known_head *head_slot(struct known_head *heads, const struct brief *sample)
{
    return &heads[((uint32_t)sample->tid + (uint32_t)sample->cpu * 5) % KNOWN_HEADS];
}

static inline bool head_fits(const struct known_head *head, const struct brief *sample)
{
    return head->comm == sample->comm && sample->time >= head->second &&
           sample->time - head->second < NANOSECONDS_PER_SECOND && head->tid == sample->tid &&
           head->pid == sample->pid && head->cpu == sample->cpu &&
           (head->period == sample->period || max_u64(head->period, sample->period) < EIGHT_DIGITS);
}

/* The head fits the sample. */
static inline void head_write(const struct known_head *head, const struct brief *sample, struct output *out)
{
    char *start = output_reserve(out, sizeof head->bytes), *fraction = start + head->fraction_offset;
    out->size += head->size;
    const size_t half = sizeof head->bytes / 2;
    memcpy(start, head->bytes, half);
    if (head->size > half)
        memcpy(start + half, head->bytes + half, half);
    store_fraction(fraction, (uint32_t)(sample->time - head->second), head->in_nanoseconds);
    if (head->period != sample->period && head->has_period)
        store_period(fraction + fraction_size(head->in_nanoseconds), (uint32_t)sample->period);
}
