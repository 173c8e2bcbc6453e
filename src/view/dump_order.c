#include "view/dump_order.h"

#include "trace/contents.h"

struct held_block {
    struct block block;
    size_t users;
    uint64_t file_offset; /* of the compressed record, if the block was unpacked from one */
    bool is_unpacked;
};

static void let_go(struct held_block *held)
{
    if (!held || --held->users)
        return;
    block_release(&held->block);
    free(held);
}

static int compare_records(const void *first, const void *second)
{
    const struct ordered_record *a = first, *b = second;
    return a->time != b->time ? compare_u64(a->time, b->time) : compare_u64(a->position, b->position);
}

/* All that was due has been given. */
static void make_due(struct record_order *order, uint64_t until)
{
    order->waiting.count -= order->given;
    if (order->given)
        memmove(order->waiting.items, order->waiting.items + order->given,
                order->waiting.count * vec_item_size(&order->waiting));
    vec_sort(&order->waiting, compare_records);
    order->given = order->due = 0;
    while (order->due < order->waiting.count && order->waiting.items[order->due].time <= until)
        order->due++;
}

/* An unpacked block consumes nothing of the input. */
static void locate_block(struct record_order *order)
{
    struct held_block *held = order->reading;
    uint64_t consumed, total;
    reader_progress(order->reader, &consumed, &total);
    held->is_unpacked = consumed == order->consumed;
    held->file_offset =
        held->is_unpacked ? order->stored_offset : consumed - held->block.size - held->block.payload_size;
    order->consumed = consumed;
}

static void read_block(struct record_order *order)
{
    if (order->reading)
        block_evict(&order->reading->block);
    let_go(order->reading);
    order->reading = xcalloc(1, sizeof *order->reading);
    order->reading->users = 1;
    order->read_size = 0;
    order->failure = reader_next(order->reader, &order->reading->block);
    locate_block(order);
    order->has_ended = order->failure || !order->reading->block.size;
    if (order->has_ended)
        make_due(order, UINT64_MAX);
}

static struct ordered_record read_record(struct record_order *order)
{
    const struct block *block = &order->reading->block;
    struct ordered_record next = {
        .record = record_at(block->bytes + order->read_size),
        .position = block->position + order->read_size,
        .file_offset = order->reading->file_offset + (order->reading->is_unpacked ? 0 : order->read_size),
        .holder = order->reading,
    };
    next.time = order->in_file_order ? 0 : record_order_time(reader_recording(order->reader), &next.record);
    order->stored_offset = next.file_offset;
    order->read_size += next.record.size;
    if (order->read_size == block->size) {
        next.payload = block->payload;
        next.payload_size = block->payload_size;
    }
    order->reading->users++;
    return next;
}

static void make_wait(struct record_order *order, const struct ordered_record *next)
{
    bool is_alone = order->given == order->waiting.count;
    order->latest_time = is_alone ? next->time : max_u64(order->latest_time, next->time);
    vec_push(&order->waiting, *next);
}

static const struct ordered_record *give(struct record_order *order, struct ordered_record next)
{
    if (next.record.type == RECORD_FINISHED_ROUND) {
        make_due(order, order->round_time);
        order->round_time = order->latest_time;
    }
    order->current = next;
    return &order->current;
}

const struct ordered_record *record_order_next(struct record_order *order)
{
    let_go(TAKE(order->current.holder));
    while (order->given == order->due) {
        if (order->has_ended)
            return NULL;
        if (!order->reading || order->read_size == order->reading->block.size) {
            read_block(order);
            continue;
        }
        struct ordered_record next = read_record(order);
        if (!next.time)
            return give(order, next);
        make_wait(order, &next);
    }
    return give(order, order->waiting.items[order->given++]);
}

struct error *record_order_take_failure(struct record_order *order)
{
    return TAKE(order->failure);
}

void record_order_free(struct record_order *order)
{
    for (size_t i = order->given; i < order->waiting.count; i++)
        let_go(order->waiting.items[i].holder);
    let_go(order->current.holder);
    let_go(order->reading);
    vec_free(&order->waiting);
    error_free(order->failure);
}
