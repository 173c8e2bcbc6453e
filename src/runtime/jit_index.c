/* A segment tree. The codes' starts and ends cut the addresses into spans, which are its leaves. Node n has the
 * children 2n and 2n + 1, and a code is listed in the fewest nodes that together make up its range. So the codes at an
 * address are those on the way from its leaf to the root. */
#include "runtime/jit_index.h"

#include "base/alloc.h"
#include "base/search.h"

struct node {
    size_t first; /* of its members */
    uint32_t count;
    bool has_many_names;
};

struct jit_index {
    const struct sort_item *by_time;
    uint64_t *bounds; /* where each leaf begins */
    size_t leaf_count;
    struct node *nodes;
    uint32_t *members; /* places in by_time, rising within each node */
};

struct leaf_range {
    uint32_t low, high;
};

static const struct jit_code *code_at(const struct jit_index *index, size_t place)
{
    return index->by_time[place].value;
}

static uint64_t end_of(const struct jit_code *code)
{
    return code->start + min_u64(max_u64(code->size, 1), UINT64_MAX - code->start);
}

/* Returns the leaves of each code. */
static struct leaf_range *cut_into_leaves(struct jit_index *index, size_t count)
{
    struct leaf_range *ranges = xcalloc(count + 1, sizeof *ranges);
    AUTO_FREE struct sort_item *edges = xcalloc(2 * count + 1, sizeof *edges);
    for (size_t i = 0; i < count; i++) {
        edges[2 * i] = (struct sort_item){code_at(index, i)->start, &ranges[i].low};
        edges[2 * i + 1] = (struct sort_item){end_of(code_at(index, i)), &ranges[i].high};
    }
    sort_by_key(edges, 2 * count);
    index->bounds = xcalloc(2 * count + 1, sizeof *index->bounds);
    for (size_t i = 0; i < 2 * count; i++) {
        if (!i || edges[i].key != edges[i - 1].key)
            index->bounds[index->leaf_count++] = edges[i].key;
        *(uint32_t *)edges[i].value = (uint32_t)(index->leaf_count - 1);
    }
    return ranges;
}

/* Only counts, as long as there is no room for the members. */
static void add_member(struct jit_index *index, struct node *node, uint32_t place)
{
    if (index->members) {
        uint32_t *members = index->members + node->first;
        members[node->count] = place;
        node->has_many_names |= code_at(index, members[0])->name_hash != code_at(index, place)->name_hash;
    }
    node->count++;
}

static void add_members(struct jit_index *index, const struct leaf_range *ranges, size_t count)
{
    for (uint32_t place = 0; place < count; place++) {
        size_t low = index->leaf_count + ranges[place].low, high = index->leaf_count + ranges[place].high;
        for (; low < high; low /= 2, high /= 2) {
            if (low % 2)
                add_member(index, &index->nodes[low++], place);
            if (high % 2)
                add_member(index, &index->nodes[--high], place);
        }
    }
}

static void make_room_for_members(struct jit_index *index)
{
    size_t total = 0;
    for (size_t i = 0; i < 2 * index->leaf_count; i++) {
        size_t count = index->nodes[i].count;
        index->nodes[i] = (struct node){.first = total};
        total += count;
    }
    index->members = xcalloc(total + 1, sizeof *index->members);
}

struct jit_index *jit_index_new(const struct sort_item *by_time, size_t count)
{
    struct jit_index *index = xcalloc(1, sizeof *index);
    index->by_time = by_time;
    AUTO_FREE struct leaf_range *ranges = cut_into_leaves(index, count);
    index->nodes = xcalloc(2 * index->leaf_count + 1, sizeof *index->nodes);
    add_members(index, ranges, count);
    make_room_for_members(index);
    add_members(index, ranges, count);
    return index;
}

void jit_index_free(struct jit_index *index)
{
    if (!index)
        return;
    free(index->bounds);
    free(index->nodes);
    free(index->members);
    free(index);
}

/* The node of the leaf that holds the address, or 0. */
static size_t find_leaf(const struct jit_index *index, uint64_t address)
{
    size_t begun = PARTITION_POINT(i, index->leaf_count, index->bounds[i] <= address);
    return begun ? index->leaf_count + begun - 1 : 0;
}

struct jit_answer jit_index_find(const struct jit_index *index, uint64_t address, uint64_t time)
{
    struct jit_answer answer = {.until = UINT64_MAX};
    uint64_t name_hash = 0;
    uint32_t latest = 0;
    for (size_t number = find_leaf(index, address); number; number /= 2) {
        const struct node *node = &index->nodes[number];
        const uint32_t *members = index->members + node->first;
        if (!node->count)
            continue;
        uint64_t own_hash = code_at(index, members[0])->name_hash;
        answer.is_reused |= node->has_many_names || (answer.is_known && own_hash != name_hash);
        answer.is_known = true;
        name_hash = own_hash;

        size_t placed = PARTITION_POINT(i, node->count, index->by_time[members[i]].key <= time);
        if (placed < node->count)
            answer.until = min_u64(answer.until, index->by_time[members[placed]].key);
        if (placed && members[placed - 1] >= latest) {
            latest = members[placed - 1];
            answer.code = code_at(index, latest);
            answer.since = answer.code->time;
        }
    }
    return answer;
}
