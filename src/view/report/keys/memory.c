/* The data that a sampled load or store touched, and where the processor found it. */
#include <inttypes.h>

#include "view/data_source.h"
#include "view/report/keys/cells.h"

#define CACHE_LINE_SIZE 64
#define BITS(shift, width) (((UINT64_C(1) << (width)) - 1) << (shift))

/* As in perf, data is looked for only at the level at which the sampled instruction ran. */
static struct key_value capture_data(const struct observation *observation)
{
    const struct sample *sample = observation->sample;
    uint64_t address = sample->fields.addr;
    const struct frame *frame = sample_frame_at(sample, address);
    if (frame->cpumode != sample->fields.cpumode)
        frame = profile_frame(observation->order->profile, NULL, address, sample->fields.cpumode, false);
    return (struct key_value){frame, address};
}

static struct key_value capture_code(const struct observation *observation)
{
    return (struct key_value){observation->sample->leaf, observation->sample->fields.ip};
}

static struct cell identify_place(const struct key_source *source)
{
    const struct frame *frame = source->captured.object;
    struct profile *profile = source->order->profile;
    struct cell cell = {source->captured,
                        {frame_function(profile, frame), source->captured.number},
                        .level = level_letter(frame->cpumode)};
    cell.identity.object = cell.detail.object;
    return with_offset(cell, profile, frame);
}

static size_t place_width(const struct cell *cell)
{
    const struct function *function = cell->detail.object;
    return UNKNOWN_PLACE_WIDTH + (function ? strlen(function->name) : 0);
}

/* A cache line may begin before the variable that was touched. */
static void print_data(const struct cell *cell, size_t width, struct output *out)
{
    uint64_t offset = cell->detail.number;
    bool is_before = (int64_t)offset < 0;
    print_symbol(cell, width, out);
    if (cell->detail.object)
        output_printf(out, "%c0x%" PRIx64, is_before ? '-' : '+', is_before ? -offset : offset);
}

static struct cell identify_module(const struct key_source *source)
{
    const struct frame *frame = source->captured.object;
    struct cell cell = {{frame->module ? frame->module->name : NULL}};
    cell.detail.number = frame->module ? text_width(&cell) : ADDRESS_DIGITS;
    return cell;
}

/* The number is the process: equal addresses in two of them are not one line. */
static struct key_value capture_line(const struct observation *observation)
{
    const struct frame *frame = capture_data(observation).object;
    bool is_private = frame->cpumode == PERF_RECORD_MISC_USER;
    return (struct key_value){frame, is_private ? (uint32_t)observation->sample->fields.pid : 0};
}

/* Where cache lines are counted. It is compared as bytes. */
struct memory {
    const struct module *module;
    uint32_t pid, cpumode;
};

static struct cell identify_line(const struct key_source *source)
{
    const struct frame *frame = source->captured.object;
    struct profile *profile = source->order->profile;
    struct site site = site_at(profile, frame);
    struct cell cell = with_offset(symbol_cell(&site), profile, frame);
    cell.detail.number -= frame->offset % CACHE_LINE_SIZE;

    struct memory memory = {frame->module, (uint32_t)source->captured.number, frame->cpumode};
    struct intern_table *memories = &source->order->state->texts;
    uint32_t id = intern(memories, &memory, sizeof memory);
    cell.identity = (struct key_value){memories->values.items[id].bytes, frame->offset / CACHE_LINE_SIZE};
    if (!frame->module)
        cell.level = 'X';
    return cell;
}

static int compare_lines(const struct cell *a, const struct cell *b)
{
    const struct memory *first = a->identity.object, *second = b->identity.object;
    int order = compare_u64(first->cpumode, second->cpumode);
    if (!order)
        order = !first->module - !second->module;
    return order ? order : compare_numbers(a, b);
}

static size_t line_width(const struct cell *cell)
{
    return place_width(cell) + (cell->detail.object != NULL);
}

static struct key_value capture_physical(const struct observation *observation)
{
    return number_value(observation->sample->fields.physical_address);
}

static struct cell identify_physical(const struct key_source *source)
{
    return (struct cell){source->captured, source->captured, .level = level_letter(source->site->cpumode)};
}

static void print_physical(const struct cell *cell, size_t width, struct output *out)
{
    size_t start = out->size;
    print_symbol(cell, width, out);
    pad_from(start, width, out);
}

static struct key_value capture_page_size(const struct observation *observation)
{
    return number_value(observation->sample->fields.data_page_size);
}

DEFINE_FIXED_WIDTH(page_width, UNKNOWN_PLACE_WIDTH)

/* A key that shows one part of the data source. */
struct source_part {
    struct cell_format format;
    uint64_t mask;
    void (*write)(struct output *out, uint64_t bits);
    size_t width;
    bool is_padded;
};

static struct key_value capture_part(const struct observation *observation)
{
    const struct source_part *part = (const struct source_part *)observation->key->format;
    return (struct key_value){part, observation->sample->fields.data_source & part->mask};
}

static size_t part_width(const struct cell *cell)
{
    const struct source_part *part = cell->identity.object;
    return part->width;
}

static void print_part(const struct cell *cell, size_t width, struct output *out)
{
    const struct source_part *part = cell->identity.object;
    size_t start = out->size;
    part->write(out, cell->identity.number);
    if (part->is_padded)
        pad_from(start, width, out);
}

#define PART_FORMAT                                                                                                    \
    {                                                                                                                  \
        compare_numbers, part_width, print_part                                                                        \
    }

#define LEVEL_BITS                                                                                                     \
    (BITS(PERF_MEM_LVL_SHIFT, 14) | BITS(PERF_MEM_LVLNUM_SHIFT, 4) | BITS(PERF_MEM_REMOTE_SHIFT, 1) |                  \
     BITS(PERF_MEM_HOPS_SHIFT, 3))
#define SNOOP_BITS (BITS(PERF_MEM_SNOOP_SHIFT, 5) | BITS(PERF_MEM_SNOOPX_SHIFT, 2))

static const struct source_part level = {PART_FORMAT, LEVEL_BITS, data_source_write_level, 39, true};
static const struct source_part snoop = {PART_FORMAT, SNOOP_BITS, data_source_write_snoop, 12, true};
static const struct source_part tlb = {PART_FORMAT, BITS(PERF_MEM_TLB_SHIFT, 7), data_source_write_tlb, 22, true};
static const struct source_part lock = {PART_FORMAT, BITS(PERF_MEM_LOCK_SHIFT, 2), data_source_write_lock, 6};
static const struct source_part block = {PART_FORMAT, BITS(PERF_MEM_BLK_SHIFT, 3), data_source_write_block, 10};

static const struct cell_format data_format = {compare_numbers, place_width, print_data};
static const struct cell_format code_format = {compare_numbers, place_width, print_symbol};
static const struct cell_format line_format = {compare_lines, line_width, print_data};
static const struct cell_format physical_format = {compare_numbers, place_width, print_physical};
static const struct cell_format page_format = {compare_numbers, page_width, print_page_size};

const struct sort_key memory_keys[] = {
    {"symbol_daddr", "Data Symbol", capture_data, identify_place, &data_format, KEY_NEEDS_MEMORY_MODE},
    {"dso_daddr", "Data Object", capture_data, identify_module, &other_module_format, KEY_NEEDS_MEMORY_MODE},
    {"locked", "Locked", capture_part, identify_captured, &lock.format, KEY_NEEDS_MEMORY_MODE},
    {"tlb", "TLB access", capture_part, identify_captured, &tlb.format, KEY_NEEDS_MEMORY_MODE},
    {"mem", "Memory access", capture_part, identify_captured, &level.format, KEY_NEEDS_MEMORY_MODE},
    {"snoop", "Snoop", capture_part, identify_captured, &snoop.format, KEY_NEEDS_MEMORY_MODE},
    {"blocked", "Blocked", capture_part, identify_captured, &block.format, KEY_NEEDS_MEMORY_MODE},
    {"dcacheline", "Data Cacheline", capture_line, identify_line, &line_format, KEY_NEEDS_MEMORY_MODE},
    {"symbol_iaddr", "Code Symbol", capture_code, identify_place, &code_format, KEY_NEEDS_MEMORY_MODE},
    {"phys_daddr", "Data Physical Address", capture_physical, identify_physical, &physical_format,
     KEY_NEEDS_MEMORY_MODE},
    {"data_page_size", "Data Page Size", capture_page_size, identify_captured, &page_format, KEY_NEEDS_MEMORY_MODE},
    {0},
};
