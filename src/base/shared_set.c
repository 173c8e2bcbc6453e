#include "base/shared_set.h"

#include "base/alloc.h"

enum {
    FIRST_SLOT_COUNT = 32
};

struct set_slot {
    _Atomic(const void *) object; /* NULL in an empty slot; stored after the hash */
    uint64_t hash;
};

/* A full one is replaced, and kept for those who are still reading it. */
struct set_index {
    struct set_index *older;
    size_t mask;
    struct set_slot slots[];
};

void shared_set_init(struct shared_set *set)
{
    for (size_t i = 0; i < SET_SHARDS; i++)
        mutex_init_for_brief_use(&set->shards[i].lock);
}

void shared_set_free(struct shared_set *set)
{
    for (size_t i = 0; i < SET_SHARDS; i++) {
        for (struct set_index *index = set->indexes[i], *older; index; index = older) {
            older = index->older;
            free(index);
        }
    }
}

static size_t home_of(const struct set_index *index, uint64_t hash)
{
    return hash / SET_SHARDS & index->mask;
}

static const void *find(const struct set_index *index, const struct set_query *query)
{
    if (!index)
        return NULL;
    for (size_t place = home_of(index, query->hash);; place = (place + 1) & index->mask) {
        const struct set_slot *slot = &index->slots[place];
        const void *object = atomic_load_explicit(&slot->object, memory_order_acquire);
        if (!object || (slot->hash == query->hash && query->matches(object, query->wanted)))
            return object;
    }
}

static void insert(struct set_index *index, uint64_t hash, const void *object)
{
    size_t place = home_of(index, hash);
    while (index->slots[place].object)
        place = (place + 1) & index->mask;
    index->slots[place].hash = hash;
    atomic_store_explicit(&index->slots[place].object, object, memory_order_release);
}

static struct set_index *larger_index(struct set_index *older)
{
    size_t count = older ? 2 * (older->mask + 1) : FIRST_SLOT_COUNT;
    struct set_index *index = xcalloc(1, sizeof *index + count * sizeof *index->slots);
    index->older = older;
    index->mask = count - 1;
    for (size_t i = 0; older && i <= older->mask; i++)
        if (older->slots[i].object)
            insert(index, older->slots[i].hash, older->slots[i].object);
    return index;
}

static const void *add(struct shared_set *set, size_t part, const struct set_query *query)
{
    struct set_shard *shard = &set->shards[part];
    SCOPED_LOCK(&shard->lock);
    struct set_index *index = set->indexes[part];
    const void *object = find(index, query);
    if (object)
        return object;
    if (!index || shard->count * 3 > index->mask * 2)
        set->indexes[part] = index = larger_index(index);
    object = query->make(query->context, query->wanted);
    insert(index, query->hash, object);
    shard->count++;
    return object;
}

const void *shared_set_intern(struct shared_set *set, const struct set_query *query)
{
    size_t part = query->hash % SET_SHARDS;
    const void *object = find(set->indexes[part], query);
    return object ? object : add(set, part, query);
}
