#include "profile/resolver.h"

#include <stdio.h>

#include "base/pages.h"
#include "perfdata/marks.h"
#include "profile/internal.h"
#include "timeline/marked_lines.h"

/* At the larger size a full table starts afresh: a recording of many processes leaves most of them behind. */
enum {
    FEWEST_KNOWN_BITS = 12,
    MOST_KNOWN_BITS = 18,
    TIMED_BITS = 15
};

#define CODE_OF_USER (PERF_RECORD_MISC_CPUMODE_MASK + 1)
#define CODE_OF_MODULE (CODE_OF_USER + 1)

static void set_known_frames(struct resolver *resolver, unsigned bits)
{
    resolver->known_frames = pages_alloc_table(sizeof(struct known_frame) << bits);
    resolver->known_bits = bits;
    resolver->known_count = 0;
}

struct resolver *resolver_new(struct profile *profile, unsigned worker)
{
    struct resolver *resolver = xcalloc(1, sizeof *resolver);
    resolver->profile = profile;
    resolver->index = &profile->index;
    resolver->worker = worker;
    resolver->frames = &profile->frames;
    set_known_frames(resolver, FEWEST_KNOWN_BITS);
    resolver->sample.resolver = resolver;
    resolver->sample.stack = resolver->stack;
    resolver->sample.ids = resolver->ids;
    resolver->sample.addresses = resolver->addresses;
    resolver_begin_round(resolver);
    return resolver;
}

void resolver_free(struct resolver *resolver)
{
    if (!resolver)
        return;
    vec_free(&resolver->totals);
    vec_free(&resolver->roles);
    map_free(&resolver->realm_numbers);
    intern_free(&resolver->kind_numbers);
    vec_free(&resolver->thread_kinds);
    sum_table_free(&resolver->repeats);
    pages_free(resolver->known_frames, sizeof(struct known_frame) << resolver->known_bits);
    free(resolver->timed_frames);
    error_free(resolver->error);
    unwinder_free(resolver->unwinder);
    free(resolver);
}

static void forget_spaces(struct resolver *resolver)
{
    map_free(&resolver->realm_numbers);
    pages_free(resolver->known_frames, sizeof(struct known_frame) << resolver->known_bits);
    set_known_frames(resolver, FEWEST_KNOWN_BITS);
    free(TAKE(resolver->timed_frames));
    resolver->epoch = timeline_epoch(resolver->index->timeline);
}

void resolver_retire(struct resolver *resolver)
{
    forget_spaces(resolver);
    unwinder_free(TAKE(resolver->unwinder));
    resolver->copy_layout = (struct copy_layout){0};
}

bool resolver_is_outdated(const struct resolver *resolver)
{
    const struct timeline *timeline = resolver->index->timeline;
    return resolver->is_unwound != timeline_is_unwound(timeline) ||
           resolver->has_python != timeline_has_python(timeline) ||
           resolver->has_jit_dumps != timeline_has_jit_dumps(timeline);
}

void resolver_begin_round(struct resolver *resolver)
{
    if (resolver->epoch != timeline_epoch(resolver->index->timeline))
        forget_spaces(resolver);
    if (resolver->index->is_live)
        free(TAKE(resolver->timed_frames)); /* a perf map may have grown */
    vec_resize(&resolver->totals, resolver->index->recording->events.count);
    resolver->moment = (struct moment){0};
    resolver->is_unwound = timeline_is_unwound(resolver->index->timeline);
    resolver->has_python = timeline_has_python(resolver->index->timeline);
    resolver->has_jit_dumps = timeline_has_jit_dumps(resolver->index->timeline);
    memset(resolver->threads, 0, sizeof resolver->threads);
}

void resolver_fail(struct resolver *resolver, struct error *error, uint64_t position)
{
    if (resolver->error && resolver->error_position <= position) {
        error_free(error);
        return;
    }
    error_free(resolver->error);
    resolver->error = error_at_record(error, position);
    resolver->error_position = position;
}

static void remember_frame(struct resolver *resolver, struct known_frame known)
{
    size_t place = known_frame_home(resolver->known_bits, known);
    while (resolver->known_frames[place].role)
        place = (place + 1) & (((size_t)1 << resolver->known_bits) - 1);
    resolver->known_frames[place] = known;
    resolver->known_count++;
}

/* A sparse table is quicker, but the largest may fill further. */
static bool is_crowded(const struct resolver *resolver)
{
    size_t thirds = resolver->known_bits < MOST_KNOWN_BITS ? 1 : 2;
    return resolver->known_count * 3 >= thirds << resolver->known_bits;
}

static void make_room_for_frames(struct resolver *resolver)
{
    struct known_frame *old = resolver->known_frames;
    size_t old_count = (size_t)1 << resolver->known_bits;
    bool grows = resolver->known_bits < MOST_KNOWN_BITS;
    set_known_frames(resolver, resolver->known_bits + grows);
    for (size_t i = 0; grows && i < old_count; i++)
        if (old[i].role)
            remember_frame(resolver, old[i]);
    pages_free(old, old_count * sizeof *old);
}

static uint32_t timed_frame_id(struct resolver *resolver, const struct realm *realm, struct module *module,
                               uint64_t address, bool is_return)
{
    if (!resolver->timed_frames)
        resolver->timed_frames = xcalloc((size_t)1 << TIMED_BITS, sizeof *resolver->timed_frames);
    const struct sample *sample = &resolver->sample;
    const struct jit_question question = {module,
                                          address - is_return,
                                          &sample->event->attr,
                                          sample->fields.pid,
                                          sample->fields.time,
                                          timeline_cycle_clock(resolver->index->timeline)};
    uint32_t role = realm->number + is_return;
    struct timed_frame *slot =
        &resolver->timed_frames[known_frame_home(TIMED_BITS, (struct known_frame){address, role})];
    if (slot->known.address == address && slot->known.role == role && slot->pid == question.pid &&
        question.time >= slot->since && question.time < slot->until)
        return slot->known.id;
    struct jit_names *names = resolver->profile->jit_names;
    struct jit_answer answer = module->jit_marker.path ? jit_names_in_dump(names, &question)
                                                       : jit_names_in_live_map(names, module, question.address);
    const struct frame wanted = {module, address, 0, realm->cpumode, is_return, .jit_code = answer.code};
    uint32_t id = frame_table_intern(&resolver->profile->frames, &wanted)->id;
    *slot = (struct timed_frame){{address, role, id}, question.pid, answer.since, answer.until};
    return id;
}

static const struct frame *find_frame(struct resolver *resolver, const struct realm *realm,
                                      const struct mapping *mapping, uint64_t address, bool is_return)
{
    if (realm->cpumode == PERF_RECORD_MISC_KERNEL && is_truncation_mark(address))
        return profile_frame(resolver->profile, timeline_truncation(resolver->index->timeline), address, realm->cpumode,
                             false);
    const struct marked_line *line = timeline_python_line(resolver->index->timeline, address);
    if (line)
        return profile_frame(resolver->profile, line->module, line->address, PERF_RECORD_MISC_USER, false);
    if (mapping && is_python_gap(address))
        return profile_frame(resolver->profile, mapping->module, address, PERF_RECORD_MISC_USER, false);
    if (!mapping)
        return profile_frame(resolver->profile, NULL, address, realm->cpumode, false);
    return profile_frame(resolver->profile, mapping->module, mapping_offset(mapping, address), realm->cpumode,
                         is_return);
}

static bool has_changing_code(const struct resolver *resolver, const struct module *module)
{
    return (resolver->has_jit_dumps && module->jit_marker.path) ||
           (resolver->index->is_live && module->kind == MODULE_ANONYMOUS);
}

uint32_t resolver_learn_frame(struct resolver *resolver, const struct realm *realm, uint64_t address, bool is_return)
{
    const struct mapping *mapping = space_find(realm->space, address);
    bool is_code = realm->number == realm->code_number || (mapping && mapping->is_executable);
    struct known_frame key =
        is_code ? realm_key(realm, address, is_return) : (struct known_frame){address, realm->number + is_return};
    resolver->sample.has_left_code |= mapping && !is_code;
    const struct known_frame *known = is_code ? NULL : resolver_known_frame(resolver, key);
    if (known)
        return known->id;
    if (mapping && has_changing_code(resolver, mapping->module))
        return timed_frame_id(resolver, realm, mapping->module, address, is_return);
    if (is_crowded(resolver))
        make_room_for_frames(resolver);
    key.id = find_frame(resolver, realm, mapping, address, is_return)->id;
    remember_frame(resolver, key);
    return key.id;
}

/* The tag is a cpumode or a CODE_OF. A space or a module is aligned to eight bytes, which leaves room for it. */
static uint32_t realm_number(struct resolver *resolver, const void *owner, uint8_t tag)
{
    uint64_t key = (uintptr_t)owner << 1 | tag;
    if (!map_get(&resolver->realm_numbers, key).number)
        map_set_number(&resolver->realm_numbers, key, 2 * (resolver->realm_numbers.count + 1));
    return (uint32_t)map_get(&resolver->realm_numbers, key).number;
}

static struct realm realm_of(struct resolver *resolver, const struct space *space, uint8_t cpumode)
{
    uint32_t number = realm_number(resolver, space, cpumode);
    return (struct realm){space, number, number, cpumode};
}

static struct main_code main_code_of(struct resolver *resolver, const struct space *space)
{
    const struct mapping *widest = space_widest_code(space);
    if (!widest || widest->module->kind != MODULE_FILE || widest->end > MARK_BASE)
        return (struct main_code){0};
    return (struct main_code){widest->start, widest->end - widest->start, widest->file_offset,
                              realm_number(resolver, widest->module, CODE_OF_MODULE)};
}

struct realm resolver_other_realm(struct resolver *resolver, uint8_t cpumode)
{
    const struct space *guest = resolver->thread->state.guest_space;
    return realm_of(resolver, cpumode == PERF_RECORD_MISC_GUEST_KERNEL ? guest : NULL, cpumode);
}

static inline uint32_t frame_id_at(struct resolver *resolver, uint64_t address, uint8_t cpumode)
{
    struct realm realm = resolver_realm(resolver, cpumode);
    return resolver_frame_id(resolver, &realm, address, false);
}

const struct frame *sample_frame_at(const struct sample *sample, uint64_t address)
{
    bool is_user = space_find(sample->thread.space, address);
    bool is_kernel = !is_user && (space_find(sample->thread.kernel_space, address) || address >> 63);
    uint32_t id = frame_id_at(sample->resolver, address, is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
    return frame_table_frame(sample->resolver->frames, id);
}

uint64_t sample_moment(const struct sample *sample)
{
    return sample->resolver->moment.number;
}

static void name_by_tid(struct resolver *resolver, struct cached_thread *slot)
{
    char placeholder[sizeof ":-2147483648"];
    snprintf(placeholder, sizeof placeholder, ":%d", slot->tid);
    slot->state.comm = profile_intern_text(resolver->profile, placeholder);
    if (!slot->state.last_comm)
        slot->state.last_comm = slot->state.comm;
}

static void find_kind(struct resolver *resolver, struct cached_thread *slot)
{
    const struct thread_state *state = &slot->state;
    const struct space *data = space_has_data(state->space) ? state->space : NULL;
    const void *const traits[] = {state->comm, state->last_comm,    state->code,
                                  data,        state->kernel_space, state->guest_space};
    slot->kind = intern(&resolver->kind_numbers, traits, sizeof traits);
    if (slot->kind == resolver->thread_kinds.count)
        vec_push(&resolver->thread_kinds, *slot);
}

void resolver_learn_thread(struct resolver *resolver, struct cached_thread *slot, int32_t pid, int32_t tid)
{
    *slot =
        (struct cached_thread){pid, tid, timeline_thread(resolver->index->timeline, pid, tid, resolver->moment.number)};
    slot->user = realm_of(resolver, slot->state.space, PERF_RECORD_MISC_USER);
    slot->user.code_number = realm_number(resolver, slot->state.code, CODE_OF_USER);
    slot->user.main = main_code_of(resolver, slot->state.code);
    slot->kernel = realm_of(resolver, slot->state.kernel_space, PERF_RECORD_MISC_KERNEL);
    if (!slot->state.comm || !slot->state.last_comm)
        name_by_tid(resolver, slot);
    if (!resolver->index->is_live)
        find_kind(resolver, slot);
}

static inline void find_leaf(struct resolver *resolver)
{
    struct sample *sample = &resolver->sample;
    sample->thread = resolver->thread->state;
    sample->has_left_code = false;
    sample->leaf_id = frame_id_at(resolver, sample->fields.ip, sample->fields.cpumode);
    sample->leaf = frame_table_frame(resolver->frames, sample->leaf_id);
}

static inline void deliver(struct resolver *resolver, const struct visitor *visitor)
{
    struct sample *sample = &resolver->sample;
    const struct selection *selection = visitor->selection;
    struct event_totals *totals = &resolver->totals.items[sample->event->index];
    totals->samples += sample->count;
    totals->period += sample->fields.period;
    sample->depth = sample->unwound_from = 0;
    if (selection->accept && !selection->accept(selection->accept_context, resolver->worker, sample))
        return;
    if (selection->with_stacks || UNLIKELY(resolver->has_python && selection->with_python_stacks))
        resolver_find_stack(resolver, selection);
    visitor->visit(visitor->context, resolver->worker, sample);
}

void resolver_visit_sum(struct resolver *resolver, const struct cached_thread *thread, const struct visitor *visitor)
{
    resolver->thread = thread;
    find_leaf(resolver);
    deliver(resolver, visitor);
}

static void deliver_counters(struct resolver *resolver, const struct chunk *chunk, const struct visitor *visitor)
{
    struct sample *sample = &resolver->sample;
    const struct event *sampler = sample->event;
    size_t first = map_get(&chunk->advances_by_position, sample->position).number - 1;
    for (size_t i = 0; i < sample->fields.counter_count; i++) {
        struct counter_value counter = sample_counter(sampler, &sample->fields, i);
        const struct event *member = recording_event_by_id(resolver->index->recording, counter.id);
        sample->event = member || sample->fields.counter_count > 1 ? member : sampler;
        sample->fields.id = counter.id;
        sample->fields.period = chunk->advances.items[first + i];
        if (sample->event && sample->fields.period)
            deliver(resolver, visitor);
    }
}

void resolver_visit(struct resolver *resolver, const struct chunk *chunk, const uint8_t *bytes, size_t offset,
                    const struct visitor *visitor)
{
    struct sample *sample = &resolver->sample;
    sample->record = record_at(bytes);
    sample->position = chunk->block.position + offset;
    sample->count = 1;
    sample->event = record_event(resolver->index->recording, &sample->record);
    if (UNLIKELY(!sample->event))
        return;
    struct error *error = sample_decode(sample->event, &sample->record, &sample->fields);
    if (UNLIKELY(error)) {
        resolver_fail(resolver, error, sample->position);
        return;
    }
    struct instant instant = {index_order_time(resolver->index, chunk, sample->fields.time), sample->position};
    resolver->thread = resolver_find_thread(resolver, instant, sample->fields.pid, sample->fields.tid);
    uint8_t cpumode = sample->fields.cpumode;
    bool is_guest = cpumode == PERF_RECORD_MISC_GUEST_KERNEL || cpumode == PERF_RECORD_MISC_GUEST_USER;
    if (UNLIKELY(is_guest && !visitor->selection->with_guests)) {
        resolver->guest_samples++;
        return;
    }
    find_leaf(resolver);
    if (UNLIKELY(resolver->has_python))
        resolver_settle_python_leaf(resolver);
    /* In a pipe, a sample's event may have been described only after the index had passed the sample. */
    if (UNLIKELY(sample->fields.counter_count) && map_get(&chunk->advances_by_position, sample->position).number)
        deliver_counters(resolver, chunk, visitor);
    else
        deliver(resolver, visitor);
}
