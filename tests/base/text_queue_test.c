#include "base/text_queue.h"

#include <errno.h>

#include "base/parallel.h"
#include "unit.h"

enum {
    THREADS = 5,
    TEXTS = 3000
};

struct trial {
    struct text_queue queue;
    struct output texts[THREADS];
    size_t last;
};

static void make_text(void *context, unsigned worker, size_t number)
{
    struct trial *trial = context;
    output_printf(&trial->texts[worker], "%zu ", number);
    text_queue_offer(&trial->queue, number, &trial->texts[worker]);
    output_repeat(&trial->texts[worker], 'x', (long)(number % 3));
    text_queue_finish(&trial->queue, number, &trial->texts[worker], number == trial->last);
}

/* Returns whether the queue stopped. */
static bool run_trial(struct output *out, size_t last)
{
    struct trial trial = {.last = last};
    text_queue_init(&trial.queue, out, THREADS);
    parallel_for(THREADS, TEXTS, make_text, &trial);
    for (size_t i = 0; i < THREADS; i++)
        output_free(&trial.texts[i]);
    text_queue_free(&trial.queue);
    return trial.queue.has_stopped;
}

static void assert_holds_texts(struct output *out, size_t count)
{
    CLEANUP(output_free) struct output expected = {0};
    for (size_t i = 0; i < count; i++)
        output_printf(&expected, "%zu %.*s", i, (int)(i % 3), "xx");
    assert_string_equal(output_string(out), output_string(&expected));
}

TEST(texts_come_out_in_the_order_of_their_numbers)
{
    CLEANUP(output_free) struct output out = {0};
    assert_false(run_trial(&out, SIZE_MAX));
    assert_holds_texts(&out, TEXTS);
}

TEST(nothing_follows_the_last_text)
{
    CLEANUP(output_free) struct output out = {0};
    assert_true(run_trial(&out, 1000));
    assert_holds_texts(&out, 1001);
}

TEST(a_failed_write_stops_the_queue)
{
    CLEANUP(output_free) struct output out = {.failure = ENOSPC};
    assert_true(run_trial(&out, SIZE_MAX));
}

RUN_TESTS(cmocka_unit_test(texts_come_out_in_the_order_of_their_numbers),
          cmocka_unit_test(nothing_follows_the_last_text), cmocka_unit_test(a_failed_write_stops_the_queue))
