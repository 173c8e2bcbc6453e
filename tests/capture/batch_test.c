#include "unit.h"

#include "capture/sampling/batch.h"
#include "perfdata/encode.h"

enum {
    RING_SIZE = 1024,
    COPY_SIZE = 256,
    WEIGHT = 77
};

struct pretend_ring {
    struct perf_event_mmap_page control;
    uint64_t data[RING_SIZE / sizeof(uint64_t)];
};

static struct ring ring_over(struct pretend_ring *memory, uint64_t position)
{
    memory->control.data_head = memory->control.data_tail = position;
    return (struct ring){
        .control = &memory->control, .data = (void *)memory->data, .size = RING_SIZE, .tail = position};
}

/* As perf_event_open(2) lays it out. Each byte of the stack is its own offset. */
static void put_sample(struct pretend_ring *memory, uint64_t time, uint64_t filled)
{
    CLEANUP(output_free) struct output out = {0};
    size_t start = encode_begin(&out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
    encode_u64(&out, time);
    encode_u64(&out, COPY_SIZE);
    for (int i = 0; i < COPY_SIZE; i++)
        output_char(&out, (char)i);
    encode_u64(&out, filled);
    encode_u64(&out, WEIGHT);
    encode_end(&out, start);
    for (size_t i = 0; i < out.size; i++)
        ((char *)memory->data)[memory->control.data_head++ % RING_SIZE] = out.data[i];
}

static void drain(struct batch *batch, struct ring *rings, size_t count, struct recording *recording)
{
    const struct perf_event_attr attr = {.size = sizeof attr,
                                         .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT};
    assert_non_null(recording_add_event(recording, &attr));
    batch_drain(batch, &(ring_set){rings, count, count}, recording);
    batch_sort(batch, 0);
}

static void assert_survives(uint64_t position, uint64_t filled)
{
    struct pretend_ring memory = {0};
    struct ring ring = ring_over(&memory, position);
    put_sample(&memory, 5, filled);
    CLEANUP(recording_freep) struct recording *recording = recording_new();
    CLEANUP(batch_free) struct batch batch = {0};
    drain(&batch, &ring, 1, recording);

    assert_int_equal(batch.entries.count, 1);
    assert_int_equal(memory.control.data_tail, memory.control.data_head);
    struct record record = batch_record(&batch, batch.entries.items);
    assert_true(record.size <= filled + 6 * sizeof(uint64_t));
    struct sample_fields sample;
    assert_succeeds(sample_decode(batch.entries.items[0].event, &record, &sample));
    assert_int_equal(sample.weight, WEIGHT);
    assert_int_equal(sample.user_stack_size, filled);
    for (size_t i = 0; i < filled; i++)
        assert_int_equal(sample.user_stack[i], i);
}

TEST(a_sample_keeps_the_filled_part_of_its_stack_wherever_the_ring_wraps)
{
    static const uint64_t fills[] = {0, 13, 128, COPY_SIZE};
    for (uint64_t position = 0; position < RING_SIZE; position += sizeof(uint64_t))
        for (size_t i = 0; i < ARRAY_SIZE(fills); i++)
            assert_survives(position, fills[i]);
}

TEST(the_records_of_all_rings_come_in_the_order_of_their_times)
{
    struct pretend_ring memory[2] = {0};
    struct ring rings[] = {ring_over(&memory[0], 0), ring_over(&memory[1], 0)};
    for (uint64_t time = 1; time <= 6; time++)
        put_sample(&memory[time % 2], time, 8);
    CLEANUP(recording_freep) struct recording *recording = recording_new();
    CLEANUP(batch_free) struct batch batch = {0};
    drain(&batch, rings, 2, recording);
    assert_int_equal(batch.entries.count, 6);
    for (size_t i = 0; i < 6; i++)
        assert_int_equal(batch.entries.items[i].time, i + 1);
}

TEST(the_memory_of_a_burst_goes_back_once_the_flow_is_light)
{
    CLEANUP(batch_free) struct batch batch = {0};
    output_repeat(&batch.bytes, 0, 8 << 20);
    for (int i = 0; i < 100; i++) {
        batch_clear(&batch);
        output_repeat(&batch.bytes, 0, 1000);
    }
    assert_true(batch.bytes.capacity < 1 << 20);
}

RUN_TESTS(cmocka_unit_test(the_memory_of_a_burst_goes_back_once_the_flow_is_light),
          cmocka_unit_test(a_sample_keeps_the_filled_part_of_its_stack_wherever_the_ring_wraps),
          cmocka_unit_test(the_records_of_all_rings_come_in_the_order_of_their_times))
