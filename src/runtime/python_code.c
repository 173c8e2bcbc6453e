#include "runtime/python_code.h"

#define MAX_CHARACTERS 4096
#define MAX_LINE_TABLE (4 << 20)
#define MAX_WEIGHT (32 << 20)

/* Checking an object costs as much as reading a whole stack. One whose frame is at the instruction where it last was
 * is checked less often the longer it has lasted, unless it is of a kind that is often replaced. */
#define SIGHTS_PER_PAUSE 64
#define MAX_PAUSE 15

enum part {
    PART_NAME,
    PART_FILE,
    PART_LINES,
    PART_COUNT
};

/* The content of a string or of a bytes object. */
struct content {
    uint64_t address, count;
    uint8_t width;
    bool is_cut;
};

struct python_code_entry {
    struct python_code code;
    uint64_t address, instruction, sights;
    uint64_t round; /* the last that saw it */
    uint64_t header_hash, content_hash;
    struct content parts[PART_COUNT];
    bool is_short_lived, has_moved;
};

static size_t header_size(const struct python_layout *layout)
{
    return max_u64(layout->code.instructions, layout->code.lines + 8);
}

/* By its name, since a program that embeds the library may have its own copy of the type. */
static bool is_code_type(struct python_codes *codes, uint64_t type)
{
    uint64_t name_address;
    char name[sizeof "code"];
    if (type && type == codes->code_type)
        return true;
    if (!python_memory_read(codes->memory, type + codes->layout->object.size + 8, &name_address, 8) ||
        !python_memory_read(codes->memory, name_address, name, sizeof name) || memcmp(name, "code", sizeof name) != 0)
        return false;
    codes->code_type = type;
    return true;
}

static bool locate_string(const struct python_codes *codes, const struct python_span *header, struct content *out)
{
    enum {
        WIDTH = 7,
        IS_COMPACT = 8,
        IS_ASCII = 16
    };
    const struct python_layout *layout = codes->layout;
    uint32_t state = (uint32_t)python_int_at(header->bytes, layout->string.state) >> layout->string.kind_shift;
    uint64_t length = python_word_at(header->bytes, layout->string.length);
    *out = (struct content){
        .address = header->address + (state & IS_ASCII ? layout->string.ascii : layout->string.compact),
        .count = min_u64(length, MAX_CHARACTERS),
        .width = state & WIDTH,
        .is_cut = length > MAX_CHARACTERS,
    };
    if (length > INT32_MAX || (out->width != 1 && out->width != 2 && out->width != 4))
        return false;
    return state & IS_COMPACT ||
           python_memory_read(codes->memory, header->address + layout->string.compact, &out->address, 8);
}

static bool locate_parts(const struct python_codes *codes, const uint8_t *header, struct content *parts)
{
    const struct python_layout *layout = codes->layout;
    uint8_t bytes[PART_COUNT][PYTHON_MAX_HEADER];
    const struct python_span spans[] = {
        [PART_NAME] = {python_word_at(header, layout->code.name), bytes[PART_NAME], layout->string.ascii},
        [PART_FILE] = {python_word_at(header, layout->code.file), bytes[PART_FILE], layout->string.ascii},
        [PART_LINES] = {python_word_at(header, layout->code.lines), bytes[PART_LINES], layout->object.size + 8},
    };
    if (codes->memory->read(codes->memory->context, spans, PART_COUNT) != PART_COUNT)
        return false;
    uint64_t size = python_word_at(bytes[PART_LINES], layout->object.size);
    parts[PART_LINES] = (struct content){spans[PART_LINES].address + layout->object.bytes,
                                         min_u64(size, MAX_LINE_TABLE), 1, size > MAX_LINE_TABLE};
    return size <= INT32_MAX && locate_string(codes, &spans[PART_NAME], &parts[PART_NAME]) &&
           locate_string(codes, &spans[PART_FILE], &parts[PART_FILE]);
}

/* Into codes->contents, each with the zero that ends it. */
static bool read_parts(struct python_codes *codes, const struct content *parts, struct python_span *spans)
{
    size_t total = 0;
    for (size_t i = 0; i < PART_COUNT; i++) {
        spans[i] = (struct python_span){.address = parts[i].address, .size = (parts[i].count + 1) * parts[i].width};
        total += spans[i].size;
    }
    vec_resize(&codes->contents, total);
    for (size_t i = 0, offset = 0; i < PART_COUNT; offset += spans[i++].size)
        spans[i].bytes = codes->contents.items + offset;
    if (codes->memory->read(codes->memory->context, spans, PART_COUNT) != PART_COUNT)
        return false;
    for (size_t i = 0; i < PART_COUNT; i++)
        if (!parts[i].is_cut && ((const uint8_t *)spans[i].bytes)[parts[i].count * parts[i].width])
            return false;
    return true;
}

static char *put_utf8(char *out, uint32_t character)
{
    if (!character || character > 0x10ffff || (character >= 0xd800 && character <= 0xdfff))
        character = 0xfffd;
    static const uint8_t lead[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned following = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    *out++ = (char)(lead[following] | character >> 6 * following);
    while (following--)
        *out++ = (char)(0x80 | (character >> 6 * following & 0x3f));
    return out;
}

static const char *intern_text(struct intern_table *names, const struct content *content, const void *bytes)
{
    char text[4 * MAX_CHARACTERS + 1], *end = text;
    struct cursor in = cursor_over(bytes, content->count * content->width);
    while (cursor_left(&in))
        end = put_utf8(end, content->width == 1   ? cursor_u8(&in)
                            : content->width == 2 ? cursor_u16(&in)
                                                  : cursor_u32(&in));
    *end = '\0';
    return intern_string(names, text);
}

static bool load(struct python_codes *codes, struct python_code_entry *entry, const uint8_t *header)
{
    const struct python_layout *layout = codes->layout;
    struct python_span spans[PART_COUNT];
    int32_t first_line = python_int_at(header, layout->code.first_line);
    entry->code.function = NULL;
    if (first_line < 0 || !is_code_type(codes, python_word_at(header, layout->object.type)) ||
        !locate_parts(codes, header, entry->parts) || !read_parts(codes, entry->parts, spans))
        return false;

    struct python_function function = {
        .name = intern_text(codes->names, &entry->parts[PART_NAME], spans[PART_NAME].bytes),
        .file = intern_text(codes->names, &entry->parts[PART_FILE], spans[PART_FILE].bytes),
        .first_line = (uint64_t)first_line,
    };
    uint32_t number = intern(codes->names, &function, sizeof function);
    entry->code.function = codes->names->values.items[number].bytes;
    entry->code.instruction_count = python_word_at(header, layout->object.size);
    entry->code.copies = layout->code.copies ? python_word_at(header, layout->code.copies) : 0;
    entry->code.is_shim = layout->minor >= 13 && function.name == function.file && !strcmp(function.name, "__init__");
    python_lines_decode(&entry->code.lines, layout->minor,
                        cursor_over(spans[PART_LINES].bytes, entry->parts[PART_LINES].count), (uint32_t)first_line);
    entry->content_hash = hash_bytes(codes->contents.items, codes->contents.count);
    entry->is_short_lived = function.file[0] == '<' && strncmp(function.file, "<frozen", 7) != 0;
    entry->sights = 0;
    codes->weight += entry->code.lines.runs.count * sizeof(struct python_line_run);
    return true;
}

static bool is_due(const struct python_code_entry *entry)
{
    uint64_t pause = entry->is_short_lived ? 0 : min_u64(entry->sights / SIGHTS_PER_PAUSE, MAX_PAUSE);
    /* The address spreads the checks of a stack's objects over the samples. */
    return !entry->code.function || (entry->sights + hash_u64(entry->address)) % (pause + 1) == 0;
}

/* Before 3.12 a header has no serial number, and the texts may have been replaced at their addresses too. */
static bool has_same_content(struct python_codes *codes, const struct python_code_entry *entry)
{
    struct python_span spans[PART_COUNT];
    if (!is_due(entry) || (codes->layout->minor >= 12 && entry->sights > 1))
        return true;
    return read_parts(codes, entry->parts, spans) &&
           hash_bytes(codes->contents.items, codes->contents.count) == entry->content_hash;
}

static bool refresh(struct python_codes *codes, struct python_code_entry *entry, const uint8_t *header)
{
    size_t counts = codes->layout->object.type; /* of references, which come first and change all the time */
    uint64_t hash = hash_bytes(header + counts, header_size(codes->layout) - counts);
    const struct python_function *before = entry->code.function;
    bool has_same_header = hash == entry->header_hash;
    if (before && has_same_header && has_same_content(codes, entry))
        return true;
    entry->header_hash = hash;
    if (!load(codes, entry, header))
        return false;
    if (before && before != entry->code.function && (has_same_header || !entry->has_moved))
        codes->hides_reuse = true;
    entry->is_short_lived |= codes->hides_reuse;
    return true;
}

static void forget_all(struct python_codes *codes)
{
    map_foreach (slot, &codes->entries) {
        struct python_code_entry *entry = slot->value.pointer;
        python_lines_free(&entry->code.lines);
        free(entry);
    }
    map_free(&codes->entries);
    codes->weight = 0;
}

void python_codes_begin(struct python_codes *codes)
{
    if (codes->weight > MAX_WEIGHT)
        forget_all(codes);
    codes->round++;
    codes->wanted.count = 0;
}

const struct python_code *python_codes_want(struct python_codes *codes, uint64_t address, uint64_t instruction)
{
    struct python_code_entry *entry = map_get(&codes->entries, address).pointer;
    if (!entry) {
        entry = xcalloc(1, sizeof *entry);
        entry->address = address;
        map_set_pointer(&codes->entries, address, entry);
        codes->weight += sizeof *entry;
    }
    if (entry->round == codes->round)
        return &entry->code;
    entry->round = codes->round;
    entry->sights++;
    entry->has_moved = instruction != entry->instruction;
    entry->instruction = instruction;
    if (entry->has_moved || is_due(entry))
        vec_push(&codes->wanted, entry);
    return &entry->code;
}

bool python_codes_fetch(struct python_codes *codes)
{
    size_t count = codes->wanted.count, size = header_size(codes->layout);
    vec_resize(&codes->headers, count * size);
    vec_resize(&codes->spans, count);
    for (size_t i = 0; i < count; i++)
        codes->spans.items[i] =
            (struct python_span){codes->wanted.items[i]->address, codes->headers.items + i * size, size};
    size_t filled = codes->memory->read(codes->memory->context, codes->spans.items, count), checked = 0;
    while (checked < filled && refresh(codes, codes->wanted.items[checked], codes->spans.items[checked].bytes))
        checked++;
    for (size_t i = checked; i < count; i++)
        codes->wanted.items[i]->sights = 0;
    return checked == count;
}

void python_codes_free(struct python_codes *codes)
{
    forget_all(codes);
    vec_free(&codes->wanted);
    vec_free(&codes->spans);
    vec_free(&codes->headers);
    vec_free(&codes->contents);
}
