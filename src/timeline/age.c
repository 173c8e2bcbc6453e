/* How a live timeline stays small: at the end of each epoch it copies what was still in force when that epoch began,
 * and all that has happened since, to a new arena, and frees the old one. */
#include "timeline/internal.h"

/* An epoch lasts one record for this many objects that were kept, so that a large timeline is copied seldom. */
enum {
    COPIES_PER_RECORD = 64
};

struct move {
    uint64_t horizon;    /* nothing is asked about earlier moments */
    struct timeline *to; /* only its tasks and its arena are used */
    struct map copies;   /* by the old address */
};

/* Copies the versions from the one in force at the horizon on. That one then stands for those before it. */
#define copy_recent_versions(to, from, horizon)                                                                        \
    do {                                                                                                               \
        size_t first_ = 0;                                                                                             \
        while (first_ + 1 < (from)->count && (from)->items[first_ + 1].moment <= (horizon))                            \
            first_++;                                                                                                  \
        for (size_t i_ = first_; i_ < (from)->count; i_++)                                                             \
            vec_push(to, (from)->items[i_]);                                                                           \
        if (first_)                                                                                                    \
            (to)->items[0].moment = 0;                                                                                 \
    } while (0)

static struct process recent_spaces(struct move *move, const struct process *old)
{
    struct process process = {0};
    copy_recent_versions(&process.versions, &old->versions, move->horizon);
    vec_foreach (version, &process.versions) {
        version->space = space_copy(&move->to->arena, version->space, &move->copies);
        version->code = space_copy(&move->to->arena, version->code, &move->copies);
    }
    return process;
}

static struct process *move_process(struct move *move, const struct process *old)
{
    struct process *process = map_get(&move->copies, (uintptr_t)old).pointer;
    if (!process) {
        process = arena_new(&move->to->arena, struct process);
        *process = recent_spaces(move, old);
        vec_push(&move->to->processes, process);
        map_set_pointer(&move->copies, (uintptr_t)old, process);
    }
    return process;
}

static struct thread *move_thread(struct move *move, const struct thread *old)
{
    struct thread *thread = map_get(&move->copies, (uintptr_t)old).pointer;
    if (old && !thread) {
        thread = arena_copy(&move->to->arena, old, sizeof *old);
        thread->process = move_process(move, old->process);
        map_set_pointer(&move->copies, (uintptr_t)old, thread);
    }
    return thread;
}

static void move_history(struct move *move, const struct map_entry *entry)
{
    const struct thread_history *old = entry->value.pointer;
    struct thread_history *history = arena_new(&move->to->arena, struct thread_history);
    history->starts_with_birth = old->starts_with_birth;
    copy_recent_versions(&history->versions, &old->versions, move->horizon);
    vec_foreach (version, &history->versions)
        version->thread = move_thread(move, version->thread);
    map_set_pointer(&move->to->histories, entry->key, history);
}

static const struct thread *last_thread(const struct map_entry *entry)
{
    const struct thread_history *history = entry->value.pointer;
    return vec_last(&history->versions)->thread;
}

static bool is_long_gone(const struct move *move, const struct thread *thread)
{
    return thread->exit_moment && thread->exit_moment < move->horizon;
}

static void move_histories(struct move *move, const struct map *histories)
{
    map_foreach (entry, histories)
        if (last_thread(entry) && !is_long_gone(move, last_thread(entry)))
            move_history(move, entry);
    /* New threads find their process through its leader, even one that has exited. */
    map_foreach (entry, histories) {
        const struct thread *thread = last_thread(entry);
        if (thread && is_long_gone(move, thread) && entry->key == (uint32_t)thread->pid &&
            map_get(&move->copies, (uintptr_t)thread->process).pointer)
            move_history(move, entry);
    }
}

static void renew_spaces(struct move *move, struct process *process)
{
    struct process recent = recent_spaces(move, process);
    vec_free(&process->versions);
    *process = recent;
}

void timeline_age(struct timeline *timeline)
{
    if (++timeline->epoch_records <= max_u64(timeline->epoch_length, TIMELINE_MEMORY))
        return;
    struct timeline kept = {0};
    struct move move = {timeline->epoch_start, &kept};
    move_histories(&move, &timeline->histories);
    renew_spaces(&move, &timeline->kernel);
    renew_spaces(&move, &timeline->guest_kernel);

    timeline_free_tasks(timeline);
    timeline->histories = kept.histories;
    timeline->processes = kept.processes;
    timeline->arena = kept.arena;
    timeline->epoch++;
    timeline->epoch_start = timeline->now;
    timeline->epoch_records = 0;
    timeline->epoch_length = move.copies.count / COPIES_PER_RECORD;
    map_free(&move.copies);
}
