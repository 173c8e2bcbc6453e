#include "runtime/jitdump.h"

#include "base/text.h"

enum {
    MAGIC = 0x4a695444,
    HEADER_SIZE = 40,
    HEADER_TIME_OFFSET = 24,
    HEADER_FLAGS_OFFSET = 32,
    FLAG_COUNTS_CYCLES = 1,
    RECORD_HEADER_SIZE = 16,
    RECORD_CLOSE = 3,
    UNWINDING_HEADER_VERSION = 1,
    SMALLEST_LINE_SIZE = 17
};

struct error *jitdump_open(struct jitdump *dump, const void *bytes, size_t size)
{
    *dump = (struct jitdump){.in = cursor_over(bytes, size)};
    struct cursor *in = &dump->in;
    uint32_t magic = cursor_u32(in);
    in->swapped = magic == __builtin_bswap32(MAGIC);
    if (magic != MAGIC && !in->swapped)
        return error_new("not a jitdump file");
    cursor_u32(in); /* the version: later ones only add records */
    uint32_t header_size = cursor_u32(in);
    dump->machine = cursor_u32(in);
    cursor_bytes(in, 2 * sizeof(uint32_t)); /* padding, and the pid */
    dump->time = cursor_u64(in);
    dump->counts_cycles = cursor_u64(in) & FLAG_COUNTS_CYCLES;
    if (header_size < HEADER_SIZE)
        cursor_fail(in);
    else
        cursor_bytes(in, header_size - HEADER_SIZE);
    return cursor_error(in, "jitdump header");
}

static void read_load(struct cursor *in, struct jit_load *load)
{
    load->pid = cursor_u32(in);
    load->tid = cursor_u32(in);
    cursor_u64(in); /* the address again */
    load->address = cursor_u64(in);
    load->size = cursor_u64(in);
    load->index = cursor_u64(in);
    load->name = cursor_string(in);
    load->code = load->size <= cursor_left(in) ? cursor_bytes(in, load->size) : NULL;
}

static void read_move(struct cursor *in, struct jit_move *move)
{
    cursor_bytes(in, 2 * sizeof(uint32_t)); /* the pid and the tid */
    cursor_u64(in);                         /* the new address again */
    cursor_u64(in);                         /* the old address */
    move->address = cursor_u64(in);
    cursor_u64(in); /* the size */
    move->index = cursor_u64(in);
}

static void read_debug_info(struct cursor *in, struct jit_debug_info *info)
{
    info->address = cursor_u64(in);
    uint64_t count = cursor_u64(in);
    info->count = min_u64(count, cursor_left(in) / SMALLEST_LINE_SIZE);
    info->entries = cursor_slice(in, cursor_left(in));
    info->last_file = "";
}

static void read_unwinding(struct cursor *in, struct jit_unwinding *unwinding)
{
    unwinding->size = cursor_u64(in);
    unwinding->header_size = cursor_u64(in);
    unwinding->mapped_size = cursor_u64(in);
    if (unwinding->header_size > unwinding->size)
        cursor_fail(in);
    unwinding->bytes = cursor_bytes(in, unwinding->size);
    /* Frames begin with a length that is a multiple of four, and so never with this byte. */
    unwinding->is_header_first = !in->failed && unwinding->header_size && unwinding->header_size < unwinding->size &&
                                 unwinding->bytes[0] == UNWINDING_HEADER_VERSION;
}

/* Leaves the record as it is if the type is of no use. */
static void read_body(struct cursor *in, uint32_t type, struct jit_record *record)
{
    if (type == JIT_LOAD)
        read_load(in, &record->load);
    else if (type == JIT_MOVE)
        read_move(in, &record->move);
    else if (type == JIT_DEBUG_INFO)
        read_debug_info(in, &record->debug_info);
    else if (type == JIT_UNWINDING)
        read_unwinding(in, &record->unwinding);
    else
        return;
    record->type = (enum jit_record_type)type;
}

struct error *jitdump_next(struct jitdump *dump, struct jit_record *record)
{
    struct cursor *in = &dump->in;
    record->type = JIT_END;
    while (record->type == JIT_END && cursor_left(in)) {
        uint32_t type = cursor_u32(in), size = cursor_u32(in);
        record->time = cursor_u64(in);
        /* A writer that makes its file large in advance leaves zeros at the end. */
        if (!in->failed && (type == RECORD_CLOSE || (!type && !size)))
            return NULL;
        if (!in->failed && size < RECORD_HEADER_SIZE)
            return error_new("the jitdump record at offset %zu is smaller than its header",
                             cursor_offset(in) - RECORD_HEADER_SIZE);
        struct cursor body = cursor_slice(in, (uint64_t)size - RECORD_HEADER_SIZE);
        dump->is_cut_short = in->failed;
        if (dump->is_cut_short)
            return NULL;
        read_body(&body, type, record);
        TRY(cursor_error(&body, "jitdump record"));
    }
    return NULL;
}

static void restamp(uint8_t *stamp, struct clock_reading earlier, struct clock_reading later)
{
    uint64_t time;
    memcpy(&time, stamp, sizeof time);
    __int128 scaled = (__int128)(int64_t)(time - earlier.cycles) * (int64_t)(later.nanoseconds - earlier.nanoseconds);
    time = earlier.nanoseconds + (uint64_t)(scaled / (later.cycles - earlier.cycles));
    memcpy(stamp, &time, sizeof time);
}

void jitdump_restamp(void *bytes, size_t size, struct clock_reading earlier, struct clock_reading later)
{
    struct jitdump dump;
    CLEANUP(error_freep) struct error *error = jitdump_open(&dump, bytes, size);
    if (error || !dump.counts_cycles || dump.in.swapped || later.cycles <= earlier.cycles)
        return;
    uint8_t *file = bytes;
    memset(file + HEADER_FLAGS_OFFSET, 0, sizeof(uint64_t));
    restamp(file + HEADER_TIME_OFFSET, earlier, later);
    while (cursor_left(&dump.in) >= RECORD_HEADER_SIZE) {
        cursor_u32(&dump.in);
        uint64_t record_size = cursor_u32(&dump.in);
        restamp(file + cursor_offset(&dump.in), earlier, later);
        cursor_u64(&dump.in);
        cursor_bytes(&dump.in, record_size - RECORD_HEADER_SIZE);
    }
}

bool jitdump_next_line(struct jit_debug_info *info, struct jit_line *line)
{
    if (!info->count)
        return false;
    info->count--;
    line->address = cursor_u64(&info->entries);
    line->line = cursor_u32(&info->entries);
    cursor_u32(&info->entries); /* the discriminator */
    const char *file = cursor_string(&info->entries);
    if (!text_equals(file, "\xff")) /* which stands for the file before */
        info->last_file = file;
    line->file = info->last_file;
    return !info->entries.failed;
}
