#include "perfdata/swap.h"

#include "perfdata/describe.h"
#include "perfdata/format.h"
#include "perfdata/sample.h"

/* A shape has a digit for the size of each number, and a dot for each byte that stays.
 * A star repeats the last number to the end. */
#define HEADER_SHAPE "422"
#define ATTR_SHAPE "4488888448888448422448*"

static void reverse_bytes(uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size / 2; i++) {
        uint8_t kept = bytes[i];
        bytes[i] = bytes[size - 1 - i];
        bytes[size - 1 - i] = kept;
    }
}

static void swap_shape(uint8_t *bytes, size_t size, const char *shape)
{
    for (size_t done = 0; *shape;) {
        size_t width = *shape == '.' ? 1 : (size_t)(*shape - '0');
        if (width > size - done)
            return;
        reverse_bytes(bytes + done, width);
        done += width;
        if (shape[1] != '*')
            shape++;
    }
}

/* Compilers fill a word with bit fields from opposite ends in the two orders. Past the widths come single bits. */
static void mirror_bit_fields(uint8_t *bytes, const uint8_t *widths, size_t count)
{
    uint64_t word = *(packed_u64 *)bytes, mirrored = 0;
    for (unsigned low = 0, i = 0; low < 64; i++) {
        unsigned width = i < count ? widths[i] : 1, high = 64 - low - width;
        uint64_t mask = (UINT64_C(1) << width) - 1;
        mirrored |=
            __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? (word >> high & mask) << low : (word >> low & mask) << high;
        low += width;
    }
    *(packed_u64 *)bytes = mirrored;
}

static void swap_attr_bytes(uint8_t *bytes, size_t size)
{
    static const uint8_t up_to_precise_ip[] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2};
    size_t flags = offsetof(struct perf_event_attr, read_format) + WORD_BYTES;
    swap_shape(bytes, size, ATTR_SHAPE);
    if (size >= flags + WORD_BYTES)
        mirror_bit_fields(bytes + flags, up_to_precise_ip, ARRAY_SIZE(up_to_precise_ip));
}

void swap_attr(union event_attr *attr)
{
    swap_attr_bytes((uint8_t *)attr, sizeof *attr);
}

struct record swapped_record_at(const void *bytes)
{
    struct record record = record_at(bytes);
    return (struct record){bytes, __builtin_bswap32(record.type), __builtin_bswap16(record.misc),
                           __builtin_bswap16(record.size)};
}

static void swap_attr_record(uint8_t *body, size_t size)
{
    struct cursor in = cursor_over(body, size);
    in.swapped = true;
    cursor_u32(&in);
    size_t attr_size = min_u64(max_u64(cursor_u32(&in), PERF_ATTR_SIZE_VER0), size);
    swap_attr_bytes(body, attr_size);
    swap_shape(body + attr_size, size - attr_size, "8*");
}

/* For two halves that were swapped as one word. */
static void mend_halves(uint8_t *word)
{
    reverse_bytes(word, WORD_BYTES);
    swap_shape(word, WORD_BYTES, "44");
}

/* Everything was swapped as words. The data's first four bytes share a word with its size. */
static void mend_raw_data(uint8_t *raw, size_t room)
{
    if (room < WORD_BYTES)
        return;
    swap_shape(raw, WORD_BYTES, "8");
    swap_shape(raw, WORD_BYTES, "4");
    struct cursor in = cursor_over(raw, room);
    uint64_t size = align_up(sizeof(uint32_t) + (uint64_t)cursor_u32(&in), WORD_BYTES);
    swap_shape(raw + WORD_BYTES, min_u64(size, room) - WORD_BYTES, "8*");
}

/* A stack copy stays swapped as words, which is how an unwinder reads it. */
static void mend_sample(const struct event *event, uint8_t *bytes)
{
    static const uint8_t branch_flags[] = {1, 1, 1, 1, 16, 4, 2, 4, 3};
    struct record record = record_at(bytes);
    size_t raw = sample_raw_offset(event, &record);
    if (!raw)
        return;
    if (event->layout.tid)
        mend_halves(bytes + event->layout.tid);
    if (event->layout.cpu)
        mend_halves(bytes + event->layout.cpu);
    if (event->attr.sample_type & PERF_SAMPLE_RAW)
        mend_raw_data(bytes + raw, record.size - raw);

    struct sample_fields sample;
    CLEANUP(error_freep) struct error *damage = sample_decode(event, &record, &sample);
    if (damage)
        return;
    for (size_t i = 0; i < sample.branch_count; i++)
        mirror_bit_fields((uint8_t *)&sample.branches[BRANCH_WORDS * i + 2], branch_flags, ARRAY_SIZE(branch_flags));
    if (sample.aux)
        swap_shape((uint8_t *)sample.aux, sample.aux_size, "8*");
}

/* Returns the size of the trailer. */
static size_t swap_trailer(const struct recording *recording, uint8_t *bytes)
{
    struct record record = record_at(bytes);
    if (!recording->events.count)
        return 0;
    const struct event *event = recording->events.items[0];
    uint64_t id = __builtin_bswap64(record_field(&record, 0, event->layout.trailer_id));
    if (id && recording_event_by_id(recording, id))
        event = recording_event_by_id(recording, id);
    size_t size = event->layout.trailer_size;
    if (!size || size > record.size - RECORD_HEADER_SIZE)
        return 0;

    uint8_t *end = bytes + record.size;
    uint64_t fields = event->attr.sample_type;
    swap_shape(end - size, size, "8*");
    if (fields & PERF_SAMPLE_TID)
        mend_halves(end - size);
    if (fields & PERF_SAMPLE_CPU)
        mend_halves(end - (fields & PERF_SAMPLE_IDENTIFIER ? 2 : 1) * WORD_BYTES);
    return size;
}

/* A list of CPUs, a mask in the producer's longs, or a range. */
static const char *shape_of_cpu_map(struct cursor in)
{
    enum {
        LIST,
        MASK
    };
    in.swapped = true;
    uint16_t kind = cursor_u16(&in);
    if (kind != MASK)
        return kind == LIST ? "2*" : "2..22";
    cursor_u16(&in); /* count */
    return cursor_u16(&in) == WORD_BYTES ? "222....8*" : "2224*";
}

/* After the count, each thread has an id and a name of two words. */
static void swap_thread_map(uint8_t *body, size_t size)
{
    for (size_t done = WORD_BYTES; done < size; done += 3 * WORD_BYTES)
        swap_shape(body + done, size - done, "8");
}

/* The kind and the id are swapped already. */
static void swap_updated_value(uint8_t *body, size_t size)
{
    struct cursor in = cursor_over(body, size);
    uint64_t kind = cursor_u64(&in);
    cursor_u64(&in);
    if (kind == UPDATE_SCALE || kind == UPDATE_CPUS)
        swap_shape(body + cursor_offset(&in), cursor_left(&in), kind == UPDATE_SCALE ? "8" : shape_of_cpu_map(in));
}

/* Where the word before the address is not zero, a time precedes the message and a guest's ids may follow it. */
static void swap_newer_error_fields(uint8_t *body, size_t size)
{
    enum {
        MESSAGE_SIZE = 64
    };
    struct cursor in = cursor_over(body, size);
    cursor_array(&in, 5, sizeof(uint32_t));
    if (!cursor_u32(&in))
        return;
    cursor_u64(&in);
    swap_shape(body + cursor_offset(&in), cursor_left(&in), "8");
    cursor_bytes(&in, WORD_BYTES + MESSAGE_SIZE);
    swap_shape(body + cursor_offset(&in), cursor_left(&in), "44");
}

static const char *shape_of_body(const struct record *record)
{
    static const char *const shapes[RECORD_TYPE_LIMIT] = {
        [PERF_RECORD_MMAP] = "44888",
        [PERF_RECORD_LOST] = "88",
        [PERF_RECORD_COMM] = "44",
        [PERF_RECORD_EXIT] = "44448",
        [PERF_RECORD_THROTTLE] = "888",
        [PERF_RECORD_UNTHROTTLE] = "888",
        [PERF_RECORD_FORK] = "44448",
        [PERF_RECORD_READ] = "448*",
        [PERF_RECORD_SAMPLE] = "8*",
        [PERF_RECORD_MMAP2] = "44888448844",
        [PERF_RECORD_AUX] = "888",
        [PERF_RECORD_ITRACE_START] = "44",
        [PERF_RECORD_LOST_SAMPLES] = "8",
        [PERF_RECORD_SWITCH_CPU_WIDE] = "44",
        [PERF_RECORD_NAMESPACES] = "448*",
        [PERF_RECORD_KSYMBOL] = "8422",
        [PERF_RECORD_BPF_EVENT] = "224",
        [PERF_RECORD_CGROUP] = "8",
        [PERF_RECORD_TEXT_POKE] = "822",
        [PERF_RECORD_AUX_OUTPUT_HW_ID] = "8",
        [RECORD_CALLCHAIN_DEFERRED] = "8*",
        [RECORD_EVENT_TYPE] = "8",
        [RECORD_TRACING_DATA] = "4",
        [RECORD_BUILD_ID] = "4",
        [RECORD_ID_INDEX] = "8*",
        [RECORD_AUXTRACE_INFO] = "448*",
        [RECORD_AUXTRACE] = "8884444",
        [RECORD_AUXTRACE_ERROR] = "4444448",
        [RECORD_THREAD_MAP] = "8",
        [RECORD_STAT_CONFIG] = "8*",
        [RECORD_STAT] = "8448*",
        [RECORD_STAT_ROUND] = "88",
        [RECORD_EVENT_UPDATE] = "88",
        [RECORD_TIME_CONV] = "88888",
        [RECORD_FEATURE] = "8",
        [RECORD_COMPRESSED2] = "8",
    };
    if (record->type == PERF_RECORD_MMAP2 && (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID))
        return "44888........................44";
    if (record->type == RECORD_CPU_MAP)
        return shape_of_cpu_map(record_body(record));
    return record->type < RECORD_TYPE_LIMIT && shapes[record->type] ? shapes[record->type] : "";
}

void swap_record(const struct recording *recording, uint8_t *bytes)
{
    swap_shape(bytes, RECORD_HEADER_SIZE, HEADER_SHAPE);
    struct record record = record_at(bytes);
    size_t size = record.size - RECORD_HEADER_SIZE;
    if (record.type < RECORD_FIRST_TOOL_TYPE && record.type != PERF_RECORD_SAMPLE)
        size -= swap_trailer(recording, bytes);
    swap_shape(bytes + RECORD_HEADER_SIZE, size, shape_of_body(&record));
    if (record.type == RECORD_ATTR) {
        swap_attr_record(bytes + RECORD_HEADER_SIZE, size);
    } else if (record.type == RECORD_THREAD_MAP) {
        swap_thread_map(bytes + RECORD_HEADER_SIZE, size);
    } else if (record.type == RECORD_EVENT_UPDATE) {
        swap_updated_value(bytes + RECORD_HEADER_SIZE, size);
    } else if (record.type == RECORD_AUXTRACE_ERROR) {
        swap_newer_error_fields(bytes + RECORD_HEADER_SIZE, size);
    } else if (record.type == PERF_RECORD_SAMPLE) {
        const struct event *event = record_event(recording, &record);
        if (event)
            mend_sample(event, bytes);
    }
}
