#include "capture/scribe/tenancy.h"

#include "capture/scribe/synthesize.h"
#include "perfdata/sample.h"

struct inquiry {
    const struct tenancy *tenancy;
    uint64_t time;
    uint64_t ended_at, sampled_at; /* the first of each, and a sample only from that time on; UINT64_MAX for none */
    bool is_still_there;
};

static bool overlaps(const struct mmap_record *mmap, uint64_t start, uint64_t size)
{
    return start < mmap->start + mmap->size && mmap->start < start + size;
}

static struct error *consider(struct inquiry *inquiry, const struct batch_entry *entry, const struct record *record)
{
    const struct mmap_record *mmap = inquiry->tenancy->mmap;
    bool ends = false;
    if (record->type == PERF_RECORD_EXIT) {
        struct task_record task;
        TRY(decode_task(record, &task));
        ends = task.tid == mmap->pid;
    } else if (record->type == PERF_RECORD_COMM) {
        struct comm_record comm;
        TRY(decode_comm(record, &comm));
        ends = comm.pid == mmap->pid && comm.is_exec;
    } else if (record->type == PERF_RECORD_MMAP2) {
        struct mmap_record other;
        TRY(decode_mmap(record, &other));
        ends = other.pid == mmap->pid && overlaps(mmap, other.start, other.size);
    } else if (record->type == PERF_RECORD_SAMPLE && entry->time >= inquiry->time) {
        struct sample_fields sample;
        TRY(sample_decode(entry->event, record, &sample));
        if (sample.pid == mmap->pid && overlaps(mmap, sample.ip, 1))
            inquiry->sampled_at = min_u64(inquiry->sampled_at, entry->time);
    }
    if (ends)
        inquiry->ended_at = min_u64(inquiry->ended_at, entry->time);
    return NULL;
}

/* The scribe meets the same records, and reports their faults. */
static void consider_batch(void *context, const struct batch *batch)
{
    struct inquiry *inquiry = context;
    vec_foreach (entry, &batch->entries) {
        struct record record = batch_record(batch, entry);
        if (entry->time > inquiry->tenancy->began_at)
            error_free(consider(inquiry, entry, &record));
    }
}

static struct error *consider_present_mapping(void *context, const struct record *record)
{
    struct inquiry *inquiry = context;
    const struct mmap_record *mmap = inquiry->tenancy->mmap;
    if (record->type != PERF_RECORD_MMAP2)
        return NULL;
    struct mmap_record present;
    TRY(decode_mmap(record, &present));
    inquiry->is_still_there |= present.inode == mmap->inode && overlaps(mmap, present.start, present.size);
    return NULL;
}

static bool is_still_there(struct inquiry *inquiry)
{
    const struct perf_event_attr no_trailer = {0};
    error_free(synthesize_process(
        &(struct synthesis){.trailer.attr = &no_trailer, .deliver = consider_present_mapping, .context = inquiry},
        inquiry->tenancy->mmap->pid));
    return inquiry->is_still_there;
}

static bool has_ended(const struct inquiry *inquiry)
{
    return inquiry->ended_at != UINT64_MAX;
}

/* No record tells that a library is unmapped, so only a sample shows it to be there. */
static bool is_proven(const struct inquiry *inquiry)
{
    return inquiry->sampled_at < inquiry->ended_at ||
           (inquiry->tenancy->is_program && has_ended(inquiry) && inquiry->ended_at >= inquiry->time);
}

bool tenancy_reaches(const struct tenancy *tenancy, uint64_t time)
{
    struct inquiry inquiry = {tenancy, time, UINT64_MAX, UINT64_MAX};
    consider_batch(&inquiry, tenancy->batch);
    if (is_proven(&inquiry) || has_ended(&inquiry))
        return is_proven(&inquiry);
    if (is_still_there(&inquiry))
        return true;
    relay_look_ahead(tenancy->relay, consider_batch, &inquiry);
    return is_proven(&inquiry);
}
