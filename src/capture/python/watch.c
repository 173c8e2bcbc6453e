#include "capture/python/watch.h"

#include "base/clock.h"
#include "base/parallel.h"
#include "base/text.h"
#include "capture/python/lookout.h"
#include "capture/waiting/event.h"

enum {
    PATIENCE = 2000,     /* samples without Python, after which the sentries are not worth their cost */
    LATE_NS = 50000,     /* beyond the quickest wake-up */
    CLOCK_DRIFT = 10000, /* two clocks differ in speed by less than one part in this many */
    RARE_MISS = 400,     /* to miss one in this many samples does no harm */
    MOST_CROWDING = 4000,
};

enum attendant {
    SENTRY_ON_ITS_CPU,
    LOOKOUT,
    BYSTANDER
};

/* The watch over one ring. */
struct post {
    struct python_watch *watch;
    struct ring *ring;
    descriptor_list counters;
    struct sentries *sentries;      /* NULL until they are first needed */
    struct python_lookout *lookout; /* atomic; or NULL */
    pthread_mutex_t lock;           /* guards what follows */
    struct ring unseen;             /* the same ring, with a tail of its own */
    uint8_t *scratch;
    int64_t least_delay; /* from a sample's time to its reading, which are of different clocks */
    uint64_t last_time;
    uint64_t crowding; /* atomic; grows with each thread that got away, and shrinks with each other reading */
};

struct python_watch {
    const struct counters *counters;
    struct python_processes *processes;
    VEC(struct post) posts;
    bool is_aware, is_prompt, is_ending; /* atomic */
    unsigned samples_without_python;     /* atomic */
    pthread_mutex_t switch_lock;         /* guards the start and the calling of sentries */
    pthread_mutex_t readings_lock;
    struct map readings;
};

static bool is_set(const bool *flag)
{
    return __atomic_load_n(flag, __ATOMIC_ACQUIRE);
}

static struct python_reading *exchange_reading(struct python_watch *watch, const struct sample_fields *sample,
                                               struct python_reading *reading)
{
    uint64_t key = hash_pair(sample->time, (uint32_t)sample->tid);
    SCOPED_LOCK(&watch->readings_lock);
    struct python_reading *earlier = map_get(&watch->readings, key).pointer;
    if (earlier || reading)
        map_set_pointer(&watch->readings, key, reading);
    return earlier;
}

/* Accepts NULL, and then returns false. */
static bool keep_reading(struct python_watch *watch, const struct sample_fields *sample, struct python_reading *reading)
{
    if (reading)
        python_reading_free(exchange_reading(watch, sample, reading));
    return reading != NULL;
}

/* An event such as a context switch would be caused by the very wake-up that it causes. */
static bool is_worth_signals(const struct python_watch *watch, const struct counter *counter)
{
    const struct perf_event_attr *attr = &watch->counters->recording->events.items[counter->event]->attr;
    if (counter->is_tracker || !(attr->sample_type & PERF_SAMPLE_STACK_USER))
        return false;
    if (attr->type == PERF_TYPE_SOFTWARE && !attr->freq)
        return attr_is_clock(attr);
    return attr->type != PERF_TYPE_TRACEPOINT || attr->freq;
}

static bool attend(void *context, bool is_on_its_cpu);

static void attend_from_afar(void *context);

static void man_post(struct post *post)
{
    post->sentries = sentries_start(&(struct sentry_duty){post->ring->cpu, &post->counters, attend, post});
    if (post->counters.count > FEW_COUNTERS || sample_clock_namespace_offset((struct sample_clock){0}))
        return;
    const struct python_lookout_duty duty = {post->ring, post->sentries, post->watch->processes, attend_from_afar,
                                             post};
    __atomic_store_n(&post->lookout, python_lookout_start(&duty), __ATOMIC_RELEASE);
}

static void set_prompt(struct python_watch *watch, bool is_prompt)
{
    if (is_set(&watch->is_prompt) == is_prompt)
        return;
    SCOPED_LOCK(&watch->switch_lock);
    if (is_set(&watch->is_ending))
        return;
    __atomic_store_n(&watch->is_prompt, is_prompt, __ATOMIC_RELEASE);
    vec_foreach (post, &watch->posts) {
        if (!post->sentries && post->counters.count)
            man_post(post);
        if (post->sentries)
            sentries_call(post->sentries, is_prompt);
    }
}

static bool is_late(struct post *post, uint64_t time)
{
    int64_t delay = (int64_t)(clock_read_ns(CLOCK_MONOTONIC_RAW) - time);
    bool is_first = !post->last_time;
    post->least_delay += (int64_t)(time - post->last_time) / CLOCK_DRIFT;
    post->last_time = time;
    if (is_first || delay < post->least_delay)
        post->least_delay = delay;
    return is_first || delay - post->least_delay > LATE_NS;
}

static struct python_reading *read_live(struct post *post, const struct sample_fields *sample, enum attendant attendant)
{
    bool late = attendant != LOOKOUT && is_late(post, sample->time), may_run = attendant != SENTRY_ON_ITS_CPU;
    struct python_reading *reading = python_processes_read(post->watch->processes, sample, late || may_run);
    bool is_missed = late && reading && reading->frames.count && !reading->is_stack_unchanged;
    uint64_t crowding = is_missed ? min_u64(post->crowding + RARE_MISS, MOST_CROWDING) : max_u64(post->crowding, 1) - 1;
    __atomic_store_n(&post->crowding, crowding, __ATOMIC_RELAXED);
    /* Events that call no sentries may come too fast for this, and are read too late to gain by it. */
    if (may_run && post->counters.count)
        python_reading_confirm(reading, sample->tid);
    return reading;
}

static bool read_sample(struct post *post, const struct event *event, const struct sample_fields *sample,
                        enum attendant attendant)
{
    struct python_processes *processes = post->watch->processes;
    struct python_lookout *lookout = __atomic_load_n(&post->lookout, __ATOMIC_ACQUIRE);
    struct python_exposure *exposure =
        lookout && attendant == LOOKOUT ? python_lookout_exposure(lookout, sample) : NULL;
    struct python_reading *reading = exposure ? python_processes_read_exposure(processes, sample, exposure) : NULL;
    enum python_meeting meeting = attendant != LOOKOUT ? MEETING_NONE : reading ? MEETING_SOUND : MEETING_FAILED;
    if (!reading)
        reading = read_live(post, sample, attendant);
    if (lookout && reading && attr_is_clock(&event->attr) && event->attr.clockid == CLOCK_MONOTONIC)
        python_lookout_note(lookout, sample, meeting);
    return keep_reading(post->watch, sample, reading);
}

/* A single miss is no crowd. */
static bool is_crowded(const struct post *post)
{
    return __atomic_load_n(&post->crowding, __ATOMIC_RELAXED) > RARE_MISS;
}

static void inspect_sample(struct post *post, const struct record *record, enum attendant attendant)
{
    struct python_watch *watch = post->watch;
    const struct event *event = record_event(watch->counters->recording, record);
    if (!event || waiting_is_event(event))
        return;
    struct sample_fields sample;
    CLEANUP(error_freep) struct error *error = sample_decode(event, record, &sample);
    if (!error && sample.user_stack_size && read_sample(post, event, &sample, attendant)) {
        __atomic_store_n(&watch->samples_without_python, 0, __ATOMIC_RELAXED);
        set_prompt(watch, true);
    } else if (__atomic_add_fetch(&watch->samples_without_python, 1, __ATOMIC_RELAXED) > PATIENCE) {
        set_prompt(watch, false);
    }
}

static void inspect_until(struct post *post, uint64_t head, enum attendant attendant)
{
    SCOPED_LOCK(&post->lock);
    struct ring *unseen = &post->unseen;
    unseen->head = max_u64(unseen->head, head);
    unseen->aliases = __atomic_load_n(&post->ring->aliases, __ATOMIC_ACQUIRE);
    for (struct record record; is_set(&post->watch->is_aware) && ring_peek(unseen, post->scratch, &record);) {
        if (record.type == PERF_RECORD_SAMPLE)
            inspect_sample(post, &record, attendant);
        else
            python_processes_follow(post->watch->processes, &record);
        unseen->tail += record.size;
    }
    unseen->tail = unseen->head;
}

static void inspect_before_draining(void *post, uint64_t head)
{
    inspect_until(post, head, BYSTANDER);
}

static bool attend(void *context, bool is_on_its_cpu)
{
    struct post *post = context;
    inspect_until(post, ring_written(post->ring), is_on_its_cpu ? SENTRY_ON_ITS_CPU : BYSTANDER);
    return is_crowded(post);
}

static void attend_from_afar(void *context)
{
    struct post *post = context;
    inspect_until(post, ring_written(post->ring), LOOKOUT);
}

struct python_watch *python_watch_new(ring_set *rings, const struct counters *counters, const struct notifier *notifier)
{
    struct python_watch *watch = xcalloc(1, sizeof *watch);
    watch->counters = counters;
    watch->processes = python_processes_new(notifier);
    mutex_init_for_brief_use(&watch->switch_lock);
    mutex_init_for_brief_use(&watch->readings_lock);
    vec_resize(&watch->posts, rings->count);
    for (size_t i = 0; i < rings->count; i++) {
        struct post *post = &watch->posts.items[i];
        *post = (struct post){.watch = watch, .ring = &rings->items[i], .unseen = rings->items[i]};
        mutex_init_for_brief_use(&post->lock);
        post->scratch = xmalloc(RECORD_SIZE_LIMIT);
        post->ring->observer = (struct ring_observer){inspect_before_draining, post};
    }
    vec_foreach (counter, &counters->all)
        if (is_worth_signals(watch, counter))
            vec_push(&watch->posts.items[counter->ring].counters, counter->fd);
    return watch;
}

static void forbid_new_sentries(struct python_watch *watch)
{
    SCOPED_LOCK(&watch->switch_lock);
    __atomic_store_n(&watch->is_ending, true, __ATOMIC_RELEASE);
}

static struct python_lookout *recall_lookout(struct post *post)
{
    SCOPED_LOCK(&post->lock);
    return TAKE(post->lookout);
}

static void close_post(struct post *post)
{
    post->ring->observer = (struct ring_observer){0};
    python_lookout_stop(recall_lookout(post));
    sentries_stop(post->sentries);
    vec_free(&post->counters);
    free(post->scratch);
}

void python_watch_free(struct python_watch *watch)
{
    if (!watch)
        return;
    forbid_new_sentries(watch);
    vec_foreach (post, &watch->posts)
        close_post(post);
    map_foreach (entry, &watch->readings)
        python_reading_free(entry->value.pointer);
    map_free(&watch->readings);
    python_processes_free(watch->processes);
    vec_free(&watch->posts);
    free(watch);
}

static void become_aware(struct python_watch *watch)
{
    __atomic_store_n(&watch->is_aware, true, __ATOMIC_RELEASE);
    __atomic_store_n(&watch->samples_without_python, 0, __ATOMIC_RELAXED);
    set_prompt(watch, true);
}

void python_watch_expect(struct python_watch *watch, const char *command)
{
    if (watch && text_starts_with(text_base_name(command), "python"))
        become_aware(watch);
}

bool python_watch_is_prompt(const struct python_watch *watch)
{
    return watch && is_set(&watch->is_prompt);
}

bool python_watch_is_crowded(const struct python_watch *watch)
{
    for (size_t i = 0; watch && i < watch->posts.count; i++)
        if (is_crowded(&watch->posts.items[i]))
            return true;
    return false;
}

bool python_watch_is_aware(const struct python_watch *watch)
{
    return watch && is_set(&watch->is_aware);
}

bool python_watch_read(struct python_watch *watch, const struct sample_fields *sample)
{
    return python_watch_is_aware(watch) && sample->user_stack_size &&
           keep_reading(watch, sample, python_processes_read(watch->processes, sample, false));
}

void python_watch_notice(struct python_watch *watch, const struct record *record)
{
    if (!watch || record->type != PERF_RECORD_MMAP2)
        return;
    struct mmap_record mmap;
    CLEANUP(error_freep) struct error *error = decode_mmap(record, &mmap);
    if (!error && python_processes_recognise(watch->processes, &mmap))
        become_aware(watch);
}

struct python_reading *python_watch_take(struct python_watch *watch, const struct sample_fields *sample)
{
    return is_set(&watch->is_aware) ? exchange_reading(watch, sample, NULL) : NULL;
}
