#include "capture/probes/family.h"

#include "events/syntax.h"
#include "perfdata/sample.h"
#include "perfdata/sideband.h"

void family_choose_wide(struct family *family, const struct recording *opened, const struct event_list *events)
{
    vec_foreach (event, &opened->events) {
        const struct event_spec *spec = &events->events.items[(*event)->index];
        if (!spec->probe || !(*event)->attr.inherit)
            continue;
        vec_resize(&family->is_wide, events->events.count);
        for (size_t i = 0; i < max_u64((*event)->leader->group_size, 1); i++)
            family->is_wide.items[spec->leader + i] = true;
        family->traps_strangers |= spec->probe->file != NULL;
    }
}

void family_tell(const struct family *family, const struct notifier *notifier)
{
    if (family->traps_strangers)
        notify_warning(notifier, "to follow new threads, the probe is set in every process that runs this code; "
                                 "only the target is counted, and --no-inherit spares the others");
}

static void set_ancestor(struct family *family, int32_t tid, int32_t ancestor)
{
    map_set_number(&family->ancestors, (uint32_t)tid, (uint32_t)ancestor);
}

void family_add(struct family *family, int32_t tid)
{
    set_ancestor(family, tid, tid);
}

/* A thread's birth may be among the lost records, and then its process speaks for it. */
int32_t family_ancestor_of(const struct family *family, int32_t pid, int32_t tid)
{
    uint64_t ancestor = map_get(&family->ancestors, (uint32_t)tid).number;
    if (!ancestor && family->has_lost_records)
        ancestor = map_get(&family->ancestors, (uint32_t)pid).number;
    return (int32_t)ancestor;
}

/* Only members have trackers, so whoever a record names is one. */
static struct error *follow(struct family *family, const struct record *record)
{
    family->has_lost_records |= record->type == PERF_RECORD_LOST;
    if (record->type == PERF_RECORD_COMM) {
        struct comm_record comm;
        TRY(decode_comm(record, &comm));
        if (comm.is_exec && !family_ancestor_of(family, comm.pid, comm.tid))
            family_add(family, comm.tid);
    } else if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) {
        struct task_record task;
        TRY(decode_task(record, &task));
        echoes_forget(&family->echoes, task.tid);
        int32_t ancestor = family_ancestor_of(family, task.parent_pid, task.parent_tid);
        set_ancestor(family, task.tid, record->type == PERF_RECORD_EXIT ? 0 : ancestor ? ancestor : task.tid);
    }
    return NULL;
}

static bool drops_nothing(const struct family *family)
{
    return !family->is_wide.count && !family->echoes.doubled_events.count;
}

bool family_admits(struct family *family, const struct event *event, const struct record *record)
{
    if (record->type != PERF_RECORD_SAMPLE) {
        error_free(drops_nothing(family) ? NULL : follow(family, record));
        return true;
    }
    bool is_wide = family_is_wide(family, event->index);
    bool is_doubled = map_get(&family->echoes.doubled_events, event->index).number;
    if (!is_wide && !is_doubled)
        return true;
    struct sample_fields sample;
    CLEANUP(error_freep) struct error *error = sample_decode(event, record, &sample);
    if (error || (is_wide && !family_ancestor_of(family, sample.pid, sample.tid)))
        return false;
    return !is_doubled || !echoes_repeat(&family->echoes, event, &sample);
}

void family_sift(struct family *family, struct batch *batch, size_t first)
{
    if (drops_nothing(family) || first == batch->entries.count)
        return;
    batch_sort(batch, first);
    size_t kept = first;
    for (size_t i = first; i < batch->entries.count; i++) {
        const struct batch_entry *entry = &batch->entries.items[i];
        struct record record = batch_record(batch, entry);
        if (!entry->event || family_admits(family, entry->event, &record))
            batch->entries.items[kept++] = *entry;
    }
    batch->entries.count = kept;
}

void family_free(struct family *family)
{
    vec_free(&family->is_wide);
    map_free(&family->ancestors);
    echoes_free(&family->echoes);
}
