#include "base/text_queue.h"

#include "base/parallel.h"

enum {
    WAITING_PER_THREAD = 2,
    BYTES_PER_WAITING_TEXT = 4 << 20
};

struct waiting_text {
    size_t number;
    struct output text;
    bool is_last;
};

void text_queue_init(struct text_queue *queue, struct output *out, unsigned threads)
{
    *queue = (struct text_queue){
        .out = out, .turn_passed = PTHREAD_COND_INITIALIZER, .most_waiting = (size_t)threads * WAITING_PER_THREAD};
    mutex_init_for_brief_use(&queue->lock);
}

void text_queue_free(struct text_queue *queue)
{
    vec_foreach (waiting, &queue->waiting)
        output_free(&waiting->text);
    vec_foreach (spare, &queue->spare)
        output_free(spare);
    vec_free(&queue->waiting);
    vec_free(&queue->spare);
}

static void write_text(struct text_queue *queue, struct output *text, bool is_last)
{
    if (!queue->has_stopped)
        output_bytes(queue->out, text->data, text->size);
    text->size = 0;
    if (is_last || queue->out->failure)
        queue->has_stopped = true;
}

void text_queue_offer(struct text_queue *queue, size_t number, struct output *text)
{
    if (queue->turn == number)
        write_text(queue, text, false);
}

static bool has_room_for(const struct text_queue *queue, const struct output *text)
{
    return queue->waiting.count < queue->most_waiting &&
           queue->waiting_bytes + text->size <= queue->most_waiting * BYTES_PER_WAITING_TEXT;
}

/* False if the text has the turn, and so stays with the caller. */
static bool leave(struct text_queue *queue, size_t number, struct output *text, bool is_last)
{
    SCOPED_LOCK(&queue->lock);
    while (queue->turn != number && !queue->has_stopped && !has_room_for(queue, text))
        pthread_cond_wait(&queue->turn_passed, &queue->lock);
    if (queue->turn == number)
        return false;
    vec_push(&queue->waiting, (struct waiting_text){number, *text, is_last});
    queue->waiting_bytes += text->size;
    *text = queue->spare.count ? queue->spare.items[--queue->spare.count] : (struct output){0};
    return true;
}

/* Keeps the buffer of the text that was written. True if the next one was waiting, and has taken its place. */
static bool pass_turn(struct text_queue *queue, struct waiting_text *written)
{
    SCOPED_LOCK(&queue->lock);
    if (written->text.data)
        vec_push(&queue->spare, written->text);
    queue->turn++;
    pthread_cond_broadcast(&queue->turn_passed);
    vec_foreach (waiting, &queue->waiting) {
        if (waiting->number != queue->turn)
            continue;
        *written = *waiting;
        *waiting = queue->waiting.items[--queue->waiting.count];
        queue->waiting_bytes -= written->text.size;
        return true;
    }
    return false;
}

void text_queue_finish(struct text_queue *queue, size_t number, struct output *text, bool is_last)
{
    if (leave(queue, number, text, is_last))
        return;
    write_text(queue, text, is_last);
    for (struct waiting_text next = {0}; pass_turn(queue, &next);)
        write_text(queue, &next.text, next.is_last);
}
