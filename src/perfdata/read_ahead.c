#include "perfdata/read_ahead.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "base/host.h"
#include "base/parallel.h"

enum {
    MOST_CUTS = 1024,
    MOST_BYTES = 6 << 20,
    LARGEST_BLOCK_FROM_HEAP = 1 << 20,
    SPARE_HEAP = 16 << 20
};

struct read_ahead {
    struct cutter *cutter;
    pthread_t thread;
    int alarm; /* readable once the thread is to stop */

    pthread_mutex_t lock;
    pthread_cond_t filled, drained;
    struct cut cuts[MOST_CUTS]; /* a ring */
    size_t added, taken, bytes;
    struct cut end;
    struct error *failure; /* that follows the cuts */
    bool has_ended, is_stopping;
};

static size_t size_of(const struct cut *cut)
{
    return cut->block.size + cut->block.payload_size;
}

static bool is_full(const struct read_ahead *ahead, size_t share)
{
    return ahead->added - ahead->taken >= MOST_CUTS / share || ahead->bytes >= MOST_BYTES / share;
}

/* Returns whether to go on, once there is room. */
static bool add(struct read_ahead *ahead, const struct cut *cut, struct error *failure)
{
    SCOPED_LOCK(&ahead->lock);
    pthread_cond_signal(&ahead->filled);
    if (failure || !cut->block.size) {
        ahead->end = *cut;
        ahead->failure = failure;
        ahead->has_ended = true;
        return false;
    }
    ahead->cuts[ahead->added++ % MOST_CUTS] = *cut;
    ahead->bytes += size_of(cut);
    while (is_full(ahead, 1) && !ahead->is_stopping)
        pthread_cond_wait(&ahead->drained, &ahead->lock);
    return !ahead->is_stopping;
}

static void *cut_all(void *argument)
{
    struct read_ahead *ahead = argument;
    for (;;) {
        struct cut cut;
        struct error *failure = cutter_next(ahead->cutter, &cut);
        if (!add(ahead, &cut, failure))
            return NULL;
    }
}

struct read_ahead *read_ahead_start(struct cutter *cutter)
{
    /* Otherwise each round gives its blocks' pages back to the kernel, and the next one takes a fault for each. */
    host_tune_heap(LARGEST_BLOCK_FROM_HEAP, SPARE_HEAP);
    struct read_ahead *ahead = xmalloc(sizeof *ahead);
    *ahead = (struct read_ahead){
        .cutter = cutter,
        .alarm = eventfd(0, EFD_CLOEXEC),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .filled = PTHREAD_COND_INITIALIZER,
        .drained = PTHREAD_COND_INITIALIZER,
    };
    cutter->stored.alarm = &ahead->alarm;
    if (ahead->alarm >= 0 && pthread_create(&ahead->thread, NULL, cut_all, ahead) == 0)
        return ahead;
    cutter->stored.alarm = NULL;
    if (ahead->alarm >= 0)
        close(ahead->alarm);
    free(ahead);
    return NULL;
}

struct error *read_ahead_next(struct read_ahead *ahead, struct cut *cut)
{
    SCOPED_LOCK(&ahead->lock);
    while (ahead->taken == ahead->added && !ahead->has_ended)
        pthread_cond_wait(&ahead->filled, &ahead->lock);
    if (ahead->taken == ahead->added) {
        *cut = ahead->end;
        return TAKE(ahead->failure);
    }
    *cut = ahead->cuts[ahead->taken++ % MOST_CUTS];
    ahead->bytes -= size_of(cut);
    /* Not at the first free place, or each block would cost a sleep. */
    if (!is_full(ahead, 2))
        pthread_cond_signal(&ahead->drained);
    return NULL;
}

static void ask_to_stop(struct read_ahead *ahead)
{
    SCOPED_LOCK(&ahead->lock);
    ahead->is_stopping = true;
    pthread_cond_signal(&ahead->drained);
    eventfd_write(ahead->alarm, 1);
}

void read_ahead_stop(struct read_ahead *ahead)
{
    if (!ahead)
        return;
    ask_to_stop(ahead);
    pthread_join(ahead->thread, NULL);
    while (ahead->taken < ahead->added)
        block_release(&ahead->cuts[ahead->taken++ % MOST_CUTS].block);
    error_free(ahead->failure);
    ahead->cutter->stored.alarm = NULL;
    close(ahead->alarm);
    free(ahead);
}
