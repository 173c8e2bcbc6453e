#include "binary/dwarf_steps.h"

#include "base/search.h"
#include "base/sort.h"

enum {
    WORTH_A_RADIX_SORT = 512
};

static int compare_spans(const void *left, const void *right)
{
    const struct address_span *a = left, *b = right;
    return a->start != b->start ? compare_u64(a->start, b->start) : compare_u64(a->value, b->value);
}

void address_spans_sort(address_spans *spans)
{
    if (spans->count < WORTH_A_RADIX_SORT) {
        vec_sort(spans, compare_spans);
        return;
    }
    AUTO_FREE struct address_span *unsorted = xmemdup(spans->items, spans->count * sizeof *unsorted);
    AUTO_FREE struct sort_item *order = xreallocarray(NULL, spans->count, sizeof *order);
    for (size_t i = 0; i < spans->count; i++)
        order[i] = (struct sort_item){unsorted[i].start, &unsorted[i]};
    sort_by_key(order, spans->count);
    for (size_t i = 0; i < spans->count; i++)
        spans->items[i] = *(const struct address_span *)order[i].value;
}

void address_steps_add(address_steps *steps, struct address_step step)
{
    if (steps->count && vec_last(steps)->address == step.address)
        steps->count--;
    if (!steps->count || vec_last(steps)->value != step.value || vec_last(steps)->line != step.line)
        vec_push(steps, step);
}

static void heap_push(address_spans *heap, struct address_span span)
{
    vec_push(heap, span);
    size_t at = heap->count - 1;
    for (; at && heap->items[(at - 1) / 2].value < span.value; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = span;
}

static void heap_pop(address_spans *heap)
{
    struct address_span last = heap->items[--heap->count];
    size_t at = 0;
    for (size_t child = 1; child < heap->count; child = 2 * at + 1) {
        child += child + 1 < heap->count && heap->items[child + 1].value > heap->items[child].value;
        if (heap->items[child].value <= last.value)
            break;
        heap->items[at] = heap->items[child];
        at = child;
    }
    heap->items[at] = last;
}

void address_steps_from_spans(address_steps *steps, address_spans *spans)
{
    address_spans_sort(spans);
    AUTO_VEC address_spans open = {0};
    size_t next = 0;
    while (next < spans->count || open.count) {
        uint64_t address = min_u64(next < spans->count ? spans->items[next].start : UINT64_MAX,
                                   open.count ? open.items[0].end : UINT64_MAX);
        while (next < spans->count && spans->items[next].start == address)
            heap_push(&open, spans->items[next++]);
        while (open.count && open.items[0].end <= address)
            heap_pop(&open);
        address_steps_add(steps, (struct address_step){address, open.count ? open.items[0].value : 0});
    }
}

struct address_step address_steps_find(const struct address_step *steps, size_t count, uint64_t address)
{
    size_t begun = PARTITION_POINT(i, count, steps[i].address <= address);
    return begun ? steps[begun - 1] : (struct address_step){0};
}
