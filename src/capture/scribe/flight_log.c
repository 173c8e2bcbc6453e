#include "capture/scribe/flight_log.h"

/* Of the records that wait only because an older sample may yet be overwritten. */
#define WAITING_LIMIT (64 << 20)

struct flight_log {
    struct flight_log_inputs in;
    bool keeps_nothing_else; /* every event is overwritten */
    struct output entries;   /* each a time and a record */
    size_t oldest;           /* its offset */
    uint64_t mortal_bytes;   /* of the records that may be overwritten */
    bool has_forgotten;      /* so the census must speak for the past */
    struct flight_tally tally;
};

struct flight_log *flight_log_new(const struct flight_log_inputs *inputs)
{
    if (!inputs->sampling->flight_size)
        return NULL;
    struct flight_log *log = xmalloc(sizeof *log);
    *log = (struct flight_log){*inputs, sampling_overwrites_all(inputs->sampling)};
    return log;
}

void flight_log_free(struct flight_log *log)
{
    if (log)
        output_free(&log->entries);
    free(log);
}

/* NULL for a record that is no sample. */
static const struct event *sampled_event(const struct flight_log *log, const struct record *record)
{
    return record->type == PERF_RECORD_SAMPLE ? record_event(log->in.recording, record) : NULL;
}

static bool is_mortal(const struct flight_log *log, const struct record *record)
{
    const struct event *event = sampled_event(log, record);
    return log->keeps_nothing_else || (event && log->in.sampling->events.items[event->index].is_overwritten);
}

static struct record oldest_record(const struct flight_log *log)
{
    return record_at(log->entries.data + log->oldest + sizeof(uint64_t));
}

/* It stays valid until the next addition. */
static struct record take_oldest(struct flight_log *log)
{
    struct record record = oldest_record(log);
    census_observe(log->in.census, record.bytes, record.size, *(const packed_u64 *)(log->entries.data + log->oldest));
    log->oldest += sizeof(uint64_t) + record.size;
    log->mortal_bytes -= is_mortal(log, &record) ? record.size : 0;
    return record;
}

static void pass_on_oldest(struct flight_log *log, struct output *out)
{
    struct record record = take_oldest(log);
    output_bytes(out, record.bytes, record.size);
    const struct event *event = sampled_event(log, &record);
    if (!event)
        return;
    struct flight_tally *tally = &log->tally;
    uint64_t time = record_time(event, &record);
    tally->first_time = tally->last_time ? min_u64(tally->first_time, time) : time;
    tally->last_time = max_u64(tally->last_time, time);
}

static void make_room(struct flight_log *log, struct output *out)
{
    while (log->oldest < log->entries.size) {
        struct record record = oldest_record(log);
        uint64_t size = log->in.sampling->flight_size;
        if (!is_mortal(log, &record)) {
            pass_on_oldest(log, out);
        } else if (log->mortal_bytes > size || log->entries.size - log->oldest > 2 * size + WAITING_LIMIT) {
            log->tally.overwritten += take_oldest(log).type == PERF_RECORD_SAMPLE;
            log->has_forgotten = log->keeps_nothing_else;
        } else {
            break;
        }
    }
}

void flight_log_exchange(struct flight_log *log, struct output *records, uint64_t time)
{
    struct output *entries = &log->entries;
    if (log->oldest > entries->size / 4) {
        entries->size -= log->oldest;
        memmove(entries->data, entries->data + log->oldest, entries->size);
        log->oldest = 0;
    }
    for (size_t offset = 0; offset < records->size;) {
        struct record record = record_at(records->data + offset);
        encode_u64(entries, time);
        output_bytes(entries, record.bytes, record.size);
        log->mortal_bytes += is_mortal(log, &record) ? record.size : 0;
        offset += record.size;
    }
    records->size = 0;
    make_room(log, records);
}

struct flight_tally flight_log_empty(struct flight_log *log, struct output *out)
{
    if (log->has_forgotten) {
        census_write(log->in.census, out);
        encode_finished_init(out);
    }
    while (log->oldest < log->entries.size)
        pass_on_oldest(log, out);
    struct flight_tally tally = log->tally;
    log->tally = (struct flight_tally){0};
    log->has_forgotten = log->keeps_nothing_else;
    return tally;
}
