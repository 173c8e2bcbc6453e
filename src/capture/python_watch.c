#include "capture/python_watch.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>

#include "base/clock.h"
#include "base/parallel.h"
#include "base/text.h"
#include "capture/urgency.h"
#include "capture/waiting_event.h"

/* It is ignored unless it is waited for, and does not queue up. */
#define SAMPLE_SIGNAL SIGURG

enum {
    PATIENCE = 2000,     /* samples without Python, after which the signals are not worth their cost */
    LATE_NS = 25000,     /* beyond the quickest wake-up */
    CLOCK_DRIFT = 10000, /* two clocks differ in speed by less than one part in this many */
};

/* The watch over one ring. */
struct post {
    struct python_watch *watch;
    struct ring *ring;
    pthread_t thread;
    bool has_thread;
    pthread_mutex_t lock; /* guards what follows */
    struct ring unseen;   /* the same ring, with a tail of its own */
    int64_t least_delay;  /* from a sample's time to its reading, which are of different clocks */
    uint64_t last_time;
};

struct python_watch {
    const struct counters *counters;
    struct python_processes *processes;
    VEC(struct post) posts;
    bool is_aware, is_prompt, is_ending; /* atomic */
    unsigned samples_without_python;     /* atomic */
    pthread_mutex_t switch_lock;         /* guards the signals and the start of the threads */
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

static bool read_sample(struct python_watch *watch, const struct sample_fields *sample, bool is_late)
{
    struct python_reading *reading = python_processes_read(watch->processes, sample, is_late);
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
        return attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK;
    return attr->type != PERF_TYPE_TRACEPOINT || attr->freq;
}

static void *keep_watch(void *argument);

static void start_thread(struct post *post)
{
    sigset_t all, earlier;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &earlier);
    post->has_thread = pthread_create(&post->thread, NULL, keep_watch, post) == 0;
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
}

/* Unlike a wake-up mark, O_ASYNC can be changed at any time, and holds for the inherited counters too. */
static void set_prompt(struct python_watch *watch, bool is_prompt)
{
    if (is_set(&watch->is_prompt) == is_prompt)
        return;
    SCOPED_LOCK(&watch->switch_lock);
    if (is_set(&watch->is_ending))
        return;
    __atomic_store_n(&watch->is_prompt, is_prompt, __ATOMIC_RELEASE);
    vec_foreach (post, &watch->posts)
        if (!post->has_thread)
            start_thread(post);
    vec_foreach (counter, &watch->counters->all)
        if (is_worth_signals(watch, counter))
            fcntl(counter->fd, F_SETFL, is_prompt ? O_ASYNC : 0);
}

static bool is_late(struct post *post, uint64_t time)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    int64_t delay = (int64_t)(timespec_ns(now) - time);
    bool is_first = !post->last_time;
    post->least_delay += (int64_t)(time - post->last_time) / CLOCK_DRIFT;
    post->last_time = time;
    if (is_first || delay < post->least_delay)
        post->least_delay = delay;
    return is_first || delay - post->least_delay > LATE_NS;
}

static void inspect_sample(struct post *post, const struct record *record, bool is_on_its_cpu)
{
    struct python_watch *watch = post->watch;
    const struct event *event = record_event(watch->counters->recording, record);
    if (!event || waiting_is_event(event))
        return;
    struct sample_fields sample;
    CLEANUP(error_freep) struct error *error = sample_decode(event, record, &sample);
    if (!error && sample.user_stack_size && read_sample(watch, &sample, !is_on_its_cpu || is_late(post, sample.time))) {
        __atomic_store_n(&watch->samples_without_python, 0, __ATOMIC_RELAXED);
        set_prompt(watch, true);
    } else if (__atomic_add_fetch(&watch->samples_without_python, 1, __ATOMIC_RELAXED) > PATIENCE) {
        set_prompt(watch, false);
    }
}

static void inspect_until(struct post *post, uint64_t head, bool is_on_its_cpu)
{
    uint8_t scratch[RECORD_SIZE_LIMIT];
    SCOPED_LOCK(&post->lock);
    struct ring *unseen = &post->unseen;
    unseen->head = max_u64(unseen->head, head);
    for (struct record record; is_set(&post->watch->is_aware) && ring_peek(unseen, scratch, &record);) {
        if (record.type == PERF_RECORD_SAMPLE)
            inspect_sample(post, &record, is_on_its_cpu);
        else
            python_processes_follow(post->watch->processes, &record);
        unseen->tail += record.size;
    }
    unseen->tail = unseen->head;
}

static void inspect_before_draining(void *post, uint64_t head)
{
    inspect_until(post, head, false);
}

static bool move_to_cpu(int32_t cpu)
{
    cpu_set_t *set = CPU_ALLOC(cpu + 1);
    if (!set)
        return false;
    size_t size = CPU_ALLOC_SIZE(cpu + 1);
    CPU_ZERO_S(size, set);
    CPU_SET_S(cpu, size, set);
    bool has_moved = sched_setaffinity(0, size, set) == 0;
    CPU_FREE(set);
    return has_moved;
}

static void claim_signals(const struct post *post)
{
    const struct python_watch *watch = post->watch;
    const struct f_owner_ex owner = {F_OWNER_TID, gettid()};
    vec_foreach (counter, &watch->counters->all)
        if (&watch->posts.items[counter->ring] == post && fcntl(counter->fd, F_SETSIG, SAMPLE_SIGNAL) == 0)
            fcntl(counter->fd, F_SETOWN_EX, &owner);
}

static void *keep_watch(void *argument)
{
    struct post *post = argument;
    CLEANUP(urgency_end) UNUSED struct scheduling earlier = urgency_begin();
    claim_signals(post);
    bool is_on_its_cpu = move_to_cpu(post->ring->cpu);
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SAMPLE_SIGNAL);
    while (!is_set(&post->watch->is_ending)) {
        inspect_until(post, ring_written(post->ring), is_on_its_cpu);
        sigwaitinfo(&awaited, NULL);
    }
    return NULL;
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
        post->ring->observer = (struct ring_observer){inspect_before_draining, post};
    }
    return watch;
}

static void forbid_new_threads(struct python_watch *watch)
{
    SCOPED_LOCK(&watch->switch_lock);
    __atomic_store_n(&watch->is_ending, true, __ATOMIC_RELEASE);
}

void python_watch_free(struct python_watch *watch)
{
    if (!watch)
        return;
    forbid_new_threads(watch);
    vec_foreach (post, &watch->posts) {
        post->ring->observer = (struct ring_observer){0};
        if (post->has_thread) {
            pthread_kill(post->thread, SAMPLE_SIGNAL);
            pthread_join(post->thread, NULL);
        }
    }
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

bool python_watch_is_aware(const struct python_watch *watch)
{
    return watch && is_set(&watch->is_aware);
}

bool python_watch_read(struct python_watch *watch, const struct sample_fields *sample)
{
    return python_watch_is_aware(watch) && sample->user_stack_size && read_sample(watch, sample, false);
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
