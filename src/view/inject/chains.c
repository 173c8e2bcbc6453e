#include "view/inject/chains.h"

#include <inttypes.h>

#include "base/intern.h"
#include "base/sort.h"
#include "perfdata/encode.h"
#include "perfdata/encode_sample.h"
#include "perfdata/marks.h"
#include "unwind/unwind.h"

typedef VEC(uint64_t) word_list;
typedef VEC(struct sort_item) sample_list; /* each chain by the position of its sample */

struct collector {
    struct intern_table distinct; /* each a count, and that many entries */
    sample_list samples;
    word_list chain;
    struct map stopped; /* by module: how many stacks end because its file is missing */
    char keep_cache_lines_apart[64];
};

struct chains {
    sample_list samples;
    size_t next;
    word_list chain;
    bool was_unwound;
    unsigned workers;
    struct collector collectors[];
};

bool copies_stack(const struct event *event)
{
    const uint64_t needed = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    return (event->attr.sample_type & needed) == needed;
}

struct chains *chains_new(unsigned workers)
{
    struct chains *chains = xcalloc(1, sizeof *chains + workers * sizeof(struct collector));
    chains->workers = workers;
    return chains;
}

void chains_free(struct chains *chains)
{
    if (!chains)
        return;
    for (unsigned i = 0; i < chains->workers; i++) {
        intern_free(&chains->collectors[i].distinct);
        vec_free(&chains->collectors[i].samples);
        vec_free(&chains->collectors[i].chain);
        map_free(&chains->collectors[i].stopped);
    }
    vec_free(&chains->samples);
    vec_free(&chains->chain);
    free(chains);
}

static uint64_t context_of(uint8_t cpumode)
{
    switch (cpumode) {
    case PERF_RECORD_MISC_USER:
        return PERF_CONTEXT_USER;
    case PERF_RECORD_MISC_KERNEL:
        return PERF_CONTEXT_KERNEL;
    case PERF_RECORD_MISC_HYPERVISOR:
        return PERF_CONTEXT_HV;
    case PERF_RECORD_MISC_GUEST_KERNEL:
        return PERF_CONTEXT_GUEST_KERNEL;
    case PERF_RECORD_MISC_GUEST_USER:
        return PERF_CONTEXT_GUEST_USER;
    default:
        return PERF_CONTEXT_GUEST;
    }
}

/* A Python frame is user code, but its mark is stored as every other. */
static uint8_t stored_cpumode(const struct sample *sample, uint32_t index)
{
    return is_mark(sample->addresses[index]) ? PERF_RECORD_MISC_KERNEL : sample->stack[index]->cpumode;
}

static void spell_stack(const struct sample *sample, word_list *chain)
{
    for (uint32_t i = 0; i < sample->depth; i++) {
        const struct frame *frame = sample->stack[i];
        uint8_t cpumode = stored_cpumode(sample, i);
        bool is_user = cpumode == PERF_RECORD_MISC_USER;
        if (!i || cpumode != stored_cpumode(sample, i - 1) || (!is_user && !frame->is_return))
            vec_push(chain, context_of(cpumode));
        vec_push(chain, sample->addresses[i] - (is_user && frame->is_return));
    }
}

static void count_stop(struct collector *collector, const struct sample *sample)
{
    uint64_t root = sample->depth > 1 ? sample->addresses[sample->depth - 1] : 0;
    if (root != MARK_TRUNCATED + TRUNCATION_NO_BINARY && root != MARK_TRUNCATED + TRUNCATION_UNSUPPORTED)
        return;
    const struct module *module = sample->stack[sample->depth - 2]->module;
    uint64_t key = module && module->kind == MODULE_FILE ? module->index : UINT64_MAX;
    map_set_number(&collector->stopped, key, map_get(&collector->stopped, key).number + 1);
}

void chains_note(struct chains *chains, unsigned worker, const struct sample *sample)
{
    struct collector *collector = &chains->collectors[worker];
    bool is_repeated = collector->samples.count && vec_last(&collector->samples)->key == sample->position;
    if (!sample->fields.user_stack_offset || is_repeated)
        return;
    word_list *chain = &collector->chain;
    vec_resize(chain, 1);
    spell_stack(sample, chain);
    chain->items[0] = chain->count - 1;
    uint32_t number = intern(&collector->distinct, chain->items, chain->count * sizeof(uint64_t));
    vec_push(&collector->samples, (struct sort_item){sample->position, collector->distinct.values.items[number].bytes});
    count_stop(collector, sample);
}

static void warn_of_stops(const struct chains *chains, uint64_t key, const char *path, const struct notifier *notifier)
{
    uint64_t count = 0;
    for (unsigned i = 0; i < chains->workers; i++)
        count += map_get(&chains->collectors[i].stopped, key).number;
    if (count)
        notify_warning(notifier,
                       "%" PRIu64 " of %zu stacks end in %s, which is missing here or cannot be unwound. "
                       "The output loses their stack copies: keep the input",
                       count, chains->samples.count, path);
}

bool chains_settle(struct chains *chains, const struct profile *profile, const struct notifier *notifier)
{
    bool has_copies = false;
    vec_foreach (event, &profile_recording(profile)->events)
        has_copies |= copies_stack(*event);
    if (!has_copies) {
        notify_warning(notifier, "the recording holds no stack copies, so there is nothing to unwind");
        return false;
    }
    for (unsigned i = 0; i < chains->workers; i++) {
        vec_foreach (sample, &chains->collectors[i].samples)
            vec_push(&chains->samples, *sample);
        vec_free(&chains->collectors[i].samples);
    }
    sort_by_key(chains->samples.items, chains->samples.count);

    const struct timeline *timeline = profile_timeline(profile);
    chains->was_unwound = timeline_is_unwound(timeline);
    for (size_t i = 0; i < timeline_module_count(timeline); i++)
        warn_of_stops(chains, i, timeline_module(timeline, i)->path, notifier);
    warn_of_stops(chains, UINT64_MAX, "code of no known file", notifier);
    return true;
}

void chains_announce(const struct chains *chains, const struct event *first, struct output *out)
{
    if (!chains->was_unwound)
        encode_unwinding_marks(out, &(struct trailer){.attr = &first->attr});
}

/* The kernel's own chain, whose user callers move into their calls as the whole recording now promises. */
static void take_kernel_chain(struct chains *chains, const struct sample_fields *sample)
{
    bool is_user = true, is_caller = false;
    for (size_t i = 0; i < sample->callchain_size; i++) {
        uint64_t entry = sample->callchain[i];
        bool is_context = entry >= (uint64_t)PERF_CONTEXT_MAX;
        if (is_context)
            is_user = entry == (uint64_t)PERF_CONTEXT_USER;
        vec_push(&chains->chain, entry - (!is_context && is_user && is_caller && entry && !chains->was_unwound));
        is_caller = !is_context;
    }
}

static bool take_noted_chain(struct chains *chains, uint64_t position)
{
    while (chains->next < chains->samples.count && chains->samples.items[chains->next].key < position)
        chains->next++;
    if (chains->next == chains->samples.count || chains->samples.items[chains->next].key != position)
        return false;
    const uint64_t *noted = chains->samples.items[chains->next].value;
    vec_resize(&chains->chain, noted[0]);
    memcpy(chains->chain.items, noted + 1, noted[0] * sizeof *noted);
    return true;
}

static void cut_to_fit(word_list *chain, size_t capacity)
{
    if (chain->count <= capacity || capacity < 2)
        return;
    chain->count = capacity - 2;
    vec_push(chain, PERF_CONTEXT_KERNEL);
    vec_push(chain, MARK_TRUNCATED + TRUNCATION_DEPTH);
}

struct error *chains_rewrite(struct chains *chains, const struct event *event, const struct record *record,
                             uint64_t position, struct output *out)
{
    struct sample_fields sample;
    TRY(sample_decode(event, record, &sample));
    word_list *chain = &chains->chain;
    chain->count = 0;
    if (!copies_stack(event) || !take_noted_chain(chains, position))
        take_kernel_chain(chains, &sample);
    if (copies_stack(event)) {
        cut_to_fit(chain, unwound_sample_capacity(record, &sample, 0));
        encode_unwound_sample(out, record, &sample, 0, chain->items, chain->count);
        return NULL;
    }
    size_t start = out->size;
    output_bytes(out, record->bytes, record->size);
    if (chain->count)
        memcpy(out->data + start + ((const uint8_t *)sample.callchain - record->bytes), chain->items,
               chain->count * sizeof(uint64_t));
    return NULL;
}
