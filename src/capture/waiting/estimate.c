#include "capture/waiting/estimate.h"

#include "base/clock.h"

enum {
    LONGEST_MISSED = 16 * MILLISECOND, /* a longer one was not missed by chance */
    LONGEST_LIKENESS = 1000 * MILLISECOND,
    MAGNITUDES = 64,
};

static uint32_t magnitude(uint64_t value)
{
    return MAGNITUDES - 1 - (uint32_t)__builtin_clzll(value | 1);
}

/* Lengths within a factor of two, and work within a factor of four. */
static struct wait_kind *find_kind(wait_estimate *estimate, const struct wait *wait)
{
    uint64_t key = (uint64_t)wait->outline * MAGNITUDES + magnitude(wait->work_before) / 2;
    key = key * MAGNITUDES + magnitude(wait->blocked + wait->runnable);
    vec_foreach (kind, estimate)
        if (kind->key == key)
            return kind;
    vec_push(estimate, (struct wait_kind){.key = key});
    return vec_last(estimate);
}

struct wait wait_estimate_add(wait_estimate *estimate, struct wait wait)
{
    if (wait.blocked + wait.runnable > LONGEST_MISSED)
        return wait;
    struct wait_kind *kind = find_kind(estimate, &wait);
    if (!kind->missed.ended_at)
        kind->first_missed_at = wait.ended_at;
    wait.blocked += kind->missed.blocked;
    wait.runnable += kind->missed.runnable;
    if (wait.stack == STACK_UNKNOWN) {
        kind->missed = wait;
        return (struct wait){0};
    }
    *kind = (struct wait_kind){.key = kind->key, .last_stack = wait.stack, .caught_at = wait.ended_at};
    return wait;
}

bool wait_estimate_expire(wait_estimate *estimate, uint64_t now, bool is_last, struct wait *out)
{
    vec_foreach (kind, estimate) {
        if (!kind->missed.ended_at || (!is_last && now < kind->first_missed_at + LONGEST_LIKENESS))
            continue;
        *out = kind->missed;
        if (kind->first_missed_at < kind->caught_at + LONGEST_LIKENESS)
            out->stack = kind->last_stack;
        kind->missed = (struct wait){0};
        return true;
    }
    return false;
}

void wait_renumber(struct wait *wait, struct renumbering renumbering)
{
    wait->stack = renumbering.apply(renumbering.context, wait->stack);
    wait->outline = renumbering.apply(renumbering.context, wait->outline);
}

void wait_estimate_renumber(wait_estimate *estimate, struct renumbering renumbering)
{
    const uint64_t kinds_of_outline = (uint64_t)MAGNITUDES * MAGNITUDES;
    vec_foreach (kind, estimate) {
        uint32_t outline = renumbering.apply(renumbering.context, (uint32_t)(kind->key / kinds_of_outline));
        kind->key = outline * kinds_of_outline + kind->key % kinds_of_outline;
        kind->last_stack = renumbering.apply(renumbering.context, kind->last_stack);
        wait_renumber(&kind->missed, renumbering);
    }
}
