#include "runtime/python_snapshot.h"

#define MARGIN 512 /* read around what is asked for, since the next frames lie there */
#define MAX_IDLE 3 /* each block that is read in vain gives the thread more time to move on */
#define MAX_IDLE_HAUNT 32

static void reverse(struct python_block *blocks, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        struct python_block other = blocks[count - 1 - i];
        blocks[count - 1 - i] = blocks[i];
        blocks[i] = other;
    }
}

/* New blocks go first: they are near the leaf, which changes soonest. */
static void revise(struct python_plan *plan)
{
    struct python_block *blocks = plan->blocks.items;
    size_t added = plan->blocks.count - plan->known, kept = 0;
    if (added) {
        reverse(blocks, plan->blocks.count);
        reverse(blocks, added);
        reverse(blocks + added, plan->known);
    }
    for (size_t i = 0; i < plan->blocks.count; i++)
        if (blocks[i].idle++ < MAX_IDLE)
            blocks[kept++] = blocks[i];
    plan->known = plan->blocks.count = kept;
}

static void add_haunt(struct python_plan *haunts, const struct python_block *block)
{
    uint64_t page = block->start / PYTHON_PAGE * PYTHON_PAGE;
    struct python_block haunt = {page, .end = max_u64(block->end, page + PYTHON_PAGE)};
    vec_foreach (known, &haunts->blocks) {
        if (known->start == page) {
            *known = haunt;
            return;
        }
    }
    vec_push(&haunts->blocks, haunt);
}

void python_plan_gather(struct python_plan *haunts, const struct python_plan *plan)
{
    size_t kept = 0;
    vec_foreach (haunt, &haunts->blocks)
        if (haunt->idle++ < MAX_IDLE_HAUNT)
            haunts->blocks.items[kept++] = *haunt;
    haunts->blocks.count = kept;
    vec_foreach (block, &plan->blocks)
        add_haunt(haunts, block);
}

static void list_spans(struct python_snapshot *snapshot, const struct python_span *leading, size_t count)
{
    size_t total = 0;
    vec_foreach (block, &snapshot->plan->blocks) {
        block->offset = total;
        block->is_copied = true;
        total += block->end - block->start;
    }
    vec_reserve(&snapshot->bytes, total);
    snapshot->bytes.count = total;
    snapshot->spans.count = 0;
    for (size_t i = 0; i < count; i++)
        vec_push(&snapshot->spans, leading[i]);
    vec_foreach (block, &snapshot->plan->blocks)
        vec_push(&snapshot->spans,
                 (struct python_span){block->start, snapshot->bytes.items + block->offset, block->end - block->start});
}

size_t python_snapshot_take(struct python_snapshot *snapshot, struct python_plan *plan,
                            const struct python_span *leading, size_t count)
{
    revise(plan);
    snapshot->plan = plan;
    snapshot->is_late = false;
    snapshot->last_used = 0;
    list_spans(snapshot, leading, count);
    size_t filled = snapshot->memory->read(snapshot->memory->context, snapshot->spans.items, snapshot->spans.count);
    if (filled < count)
        return filled;
    for (size_t i = filled - count; i < plan->blocks.count; i++)
        plan->blocks.items[i].is_copied = false;
    if (filled < snapshot->spans.count)
        plan->blocks.items[filled - count].idle = MAX_IDLE;
    return count;
}

static struct python_block *find_block(struct python_snapshot *snapshot, uint64_t address)
{
    struct python_plan *plan = snapshot->plan;
    for (size_t i = 0, at = snapshot->last_used; i < plan->blocks.count; i++, at++) {
        if (at == plan->blocks.count)
            at = 0;
        if (plan->blocks.items[at].start / PYTHON_PAGE == address / PYTHON_PAGE) {
            snapshot->last_used = at;
            return &plan->blocks.items[at];
        }
    }
    return NULL;
}

/* Widens the block to hold those bytes, or adds one if it is NULL. */
static struct python_block *read_late(struct python_snapshot *snapshot, struct python_block *block, uint64_t address,
                                      size_t size)
{
    uint64_t page = address / PYTHON_PAGE * PYTHON_PAGE;
    struct python_block wider = {
        .start = address - min_u64(address - page, MARGIN),
        .end = max_u64(address + size, min_u64(address + size + MARGIN, page + PYTHON_PAGE)),
        .offset = snapshot->bytes.count,
        .is_copied = true,
    };
    if (block && block->is_copied) {
        wider.start = min_u64(wider.start, block->start);
        wider.end = max_u64(wider.end, block->end);
    }
    snapshot->is_late = true;
    vec_resize(&snapshot->bytes, wider.offset + (wider.end - wider.start));
    if (!python_memory_read(snapshot->memory, wider.start, snapshot->bytes.items + wider.offset,
                            wider.end - wider.start))
        return NULL;
    if (!block) {
        vec_push(&snapshot->plan->blocks, wider);
        return vec_last(&snapshot->plan->blocks);
    }
    *block = wider;
    return block;
}

const uint8_t *python_snapshot_get(struct python_snapshot *snapshot, uint64_t address, size_t size)
{
    if (address % 8 || address < PYTHON_PAGE || address > INT64_MAX)
        return NULL;
    struct python_block *block = find_block(snapshot, address);
    if (!block || !block->is_copied || address < block->start || address + size > block->end)
        block = read_late(snapshot, block, address, size);
    if (!block)
        return NULL;
    block->idle = 0;
    return snapshot->bytes.items + block->offset + (address - block->start);
}

void python_snapshot_free(struct python_snapshot *snapshot)
{
    vec_free(&snapshot->bytes);
    vec_free(&snapshot->spans);
}
