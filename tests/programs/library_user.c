/* Uses libsear in the way that its first argument names, and prints all that it gets, with | between fields.
 *   walk FILE FLAGS LIMIT       at most LIMIT samples, then a second walk
 *   threads FILE                the number of frames, as each of four threads with small stacks finds it
 *   pages EVENTS FLAGS          regions of 300 and 20 page faults; in the first, another thread makes 5,000 more
 *   loop EVENTS ROUNDS          a region that spins
 *   starve FILE EVENTS          both parts, with no allocation allowed, then one, and so on */
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <sear/sear.h>

static long allocations_left = -1;

#ifndef __SANITIZE_ADDRESS__
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);

static bool may_allocate(void)
{
    if (allocations_left != 0) {
        allocations_left -= allocations_left > 0;
        return true;
    }
    errno = ENOMEM;
    return false;
}

void *malloc(size_t size)
{
    return may_allocate() ? __libc_malloc(size) : NULL;
}

void *calloc(size_t count, size_t size)
{
    return may_allocate() ? __libc_calloc(count, size) : NULL;
}

void *realloc(void *old, size_t size)
{
    return may_allocate() ? __libc_realloc(old, size) : NULL;
}
#endif

static const char *shown(const char *text)
{
    return text ? text : "-";
}

static bool succeeded(const struct sear_error *error)
{
    if (error)
        printf("error|%d|%s\n", error->number, error->message);
    sear_error_free(error);
    return !error;
}

static bool print_sample(const struct sear_sample *sample, void *left)
{
    printf("sample|%" PRIu64 "|%s|%d|%d|%d|%s|%" PRIu64 "\n", sample->time_ns, sample->thread, sample->pid, sample->tid,
           sample->cpu, sample->event, sample->weight);
    for (size_t i = 0; i < sample->depth; i++) {
        const struct sear_frame *frame = sample->frames[i];
        printf("frame|%d|%s|%s|%s|%u|%d|%" PRIx64 "\n", frame->kind, shown(frame->function), shown(frame->module),
               shown(frame->file), frame->line, frame->is_inlined, frame->address);
    }
    return --*(long *)left != 0;
}

static void walk(const char *path, unsigned flags, long limit)
{
    struct sear_recording *recording;
    if (succeeded(sear_recording_open(path, flags, &recording))) {
        succeeded(sear_recording_walk(recording, print_sample, &limit));
        printf("lost|%" PRIu64 "\n", sear_recording_lost_samples(recording));
        for (size_t i = 0; sear_recording_warning(recording, i); i++)
            printf("warning|%s\n", sear_recording_warning(recording, i));
        const struct sear_error *again = sear_recording_walk(recording, print_sample, &limit);
        printf("again|%d\n", again ? again->number : 0);
        sear_error_free(again);
    }
    sear_recording_close(recording);
}

static bool add_depth(const struct sear_sample *sample, void *sum)
{
    *(size_t *)sum += sample->depth;
    return true;
}

static void *count_frames(void *path)
{
    struct sear_recording *recording;
    size_t sum = 0;
    if (succeeded(sear_recording_open(path, 0, &recording)) &&
        succeeded(sear_recording_walk(recording, add_depth, &sum)))
        printf("frames|%zu\n", sum);
    sear_recording_close(recording);
    return NULL;
}

static void walk_side_by_side(char *path)
{
    pthread_t threads[4];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 512 << 10);
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], &attributes, count_frames, path);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

static void *touch(void *pages)
{
    size_t page = getpagesize(), size = *(int *)pages * page;
    volatile char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, size, MADV_NOHUGEPAGE);
    for (size_t offset = 0; offset < size; offset += page)
        memory[offset] = 1;
    return NULL;
}

static void print_counts(const char *when, const struct sear_counters *counters)
{
    const struct sear_count *count;
    for (size_t i = 0; (count = sear_counters_get(counters, i)); i++)
        printf("%s|%s|%d|%f|%s|%f|%s\n", when, count->event, count->state, count->value, count->unit, count->coverage,
               shown(count->reason));
}

static void end_region(const char *when, struct sear_counters *counters)
{
    if (succeeded(sear_counters_stop(counters)))
        print_counts(when, counters);
}

static void count_pages(const char *events, unsigned flags)
{
    struct sear_counters *counters;
    pthread_t other;
    if (!succeeded(sear_counters_open(events, flags, &counters)))
        return;
    print_counts("before", counters);
    sear_counters_start(counters);
    touch(&(int){300});
    sear_counters_start(counters);
    pthread_create(&other, NULL, touch, &(int){5000});
    pthread_join(other, NULL);
    end_region("first", counters);
    touch(&(int){1000});
    sear_counters_start(counters);
    touch(&(int){20});
    end_region("second", counters);
    end_region("unstarted", counters);
    sear_counters_close(counters);
}

/* On arm64 a round is two instructions. */
static void count_loop(const char *events, long rounds)
{
    struct sear_counters *counters;
    if (!succeeded(sear_counters_open(events, 0, &counters)))
        return;
    sear_counters_start(counters);
    do
        __asm__ volatile("");
    while (--rounds);
    end_region("loop", counters);
    sear_counters_close(counters);
}

static void starve(char *path, const char *events)
{
    for (long allowed = 0, has_failed = true; has_failed; allowed++) {
        puts("round");
        allocations_left = allowed;
        count_frames(path);
        count_loop(events, 1);
        has_failed = allocations_left == 0;
        allocations_left = -1;
    }
}

int main(int argc, char **argv)
{
    if (argc == 5 && strcmp(argv[1], "walk") == 0)
        walk(argv[2], atoi(argv[3]), atol(argv[4]));
    else if (argc == 3 && strcmp(argv[1], "threads") == 0)
        walk_side_by_side(argv[2]);
    else if (argc == 4 && strcmp(argv[1], "pages") == 0)
        count_pages(argv[2], atoi(argv[3]));
    else if (argc == 4 && strcmp(argv[1], "loop") == 0)
        count_loop(argv[2], atol(argv[3]));
    else if (argc == 4 && strcmp(argv[1], "starve") == 0)
        starve(argv[2], argv[3]);
    else
        printf("version|%u|%d\n", sear_version(), SEAR_VERSION_NUMBER);
    return 0;
}
