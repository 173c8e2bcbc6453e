/* What a timeline answers. Nothing here changes it. */
#include "timeline/internal.h"

/* How many versions had begun by that moment. Narrows the state's span to where that number holds. */
static size_t versions_until(const void *versions, size_t count, size_t version_size, uint64_t moment,
                             struct thread_state *state)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        uint64_t begins = *(const uint64_t *)((const char *)versions + middle * version_size);
        if (begins <= moment) {
            state->since = max_u64(state->since, begins);
            low = middle + 1;
        } else {
            state->until = min_u64(state->until, begins);
            high = middle;
        }
    }
    return low;
}

#define version_at(history, moment, state)                                                                             \
    ({                                                                                                                 \
        __auto_type all_ = &(history)->versions;                                                                       \
        size_t begun_ = versions_until(all_->items, all_->count, vec_item_size(all_), moment, state);                  \
        begun_ ? &all_->items[begun_ - 1] : NULL;                                                                      \
    })

static struct space_version space_at(const struct process *process, uint64_t moment, struct thread_state *state)
{
    const struct space_version *version = version_at(process, moment, state);
    return version ? *version : (struct space_version){0};
}

static const struct thread_version *thread_at(const struct timeline *timeline, int32_t tid, uint64_t moment,
                                              struct thread_state *state)
{
    const struct thread_history *history = map_get(&timeline->histories, (uint32_t)tid).pointer;
    const struct thread_version *version = history ? version_at(history, moment, state) : NULL;
    if (history && !version && !timeline->lacks_hindsight && !history->starts_with_birth)
        return history->versions.items;
    return version && version->thread ? version : NULL;
}

struct thread_state timeline_thread(const struct timeline *timeline, int32_t pid, int32_t tid, uint64_t moment)
{
    struct thread_state state = {.pid = pid, .epoch = timeline->epoch, .until = UINT64_MAX};
    state.kernel_space = space_at(&timeline->kernel, moment, &state).code;
    state.guest_space = space_at(&timeline->guest_kernel, moment, &state).code;
    const struct thread_version *version = thread_at(timeline, tid, moment, &state);
    if (version) {
        state.comm = version->comm || timeline->lacks_hindsight ? version->comm : version->thread->first_comm;
        state.last_comm = version->thread->last_comm;
        state.pid = version->thread->pid;
        state.has_executed = version->has_executed;
        state.first_mapping_of_program = version->first_mapping_of_program;
    } else if (pid != -1) {
        version = thread_at(timeline, pid, moment, &state);
    }
    if (version) {
        struct space_version spaces = space_at(version->thread->process, moment, &state);
        state.space = spaces.space;
        state.code = spaces.code;
    }
    return state;
}

size_t timeline_module_count(const struct timeline *timeline)
{
    return timeline->modules.modules.count;
}

struct module *timeline_module(const struct timeline *timeline, size_t index)
{
    return timeline->modules.modules.items[index];
}

const struct kernel_identity *timeline_kernel(const struct timeline *timeline)
{
    return &timeline->kernel_identity;
}

const struct cycle_clock *timeline_cycle_clock(const struct timeline *timeline)
{
    return &timeline->cycle_clock;
}

const struct containers *timeline_containers(const struct timeline *timeline)
{
    return &timeline->containers;
}

struct module *timeline_truncation(const struct timeline *timeline)
{
    return timeline->truncation;
}

uint32_t timeline_epoch(const struct timeline *timeline)
{
    return timeline->epoch;
}

bool timeline_is_unwound(const struct timeline *timeline)
{
    return timeline->is_unwound;
}

bool timeline_has_python(const struct timeline *timeline)
{
    return timeline->has_python;
}

bool timeline_has_jit_dumps(const struct timeline *timeline)
{
    return timeline->has_jit_dumps;
}

const struct marked_line *timeline_python_line(const struct timeline *timeline, uint64_t address)
{
    return map_get(&timeline->python.by_address, address).pointer;
}
