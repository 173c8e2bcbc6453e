#include "view/flame/import/script_scan.h"

#include "view/flame/import/lines.h"

enum {
    MOST_SHAPES = 1 << 16, /* the payloads of tracepoints have no end of them */
    MOST_SHORT_SAMPLES = 1 << 18,
    USUAL_ADDRESS_END = 17,
    BATCH_SIZE = 64
};

struct short_sample {
    uint32_t shape, place_number;
    bool is_kernel_address;
};

/* A line that is neither blank nor a frame. */
struct other_line {
    struct scanned_line *line;
    uint32_t place_column; /* 0 if it was not tried as a short sample */
    uint32_t short_number;
    struct imprint short_print;
};

typedef unsigned char lanes __attribute__((vector_size(16)));

static inline lanes lanes_at(const char *at)
{
    lanes characters;
    memcpy(&characters, at, sizeof characters);
    return characters;
}

static inline lanes hex_digits_of(lanes characters)
{
    return (lanes)((lanes)(characters - '0') < 10) | (lanes)((lanes)(characters - 'a') < 6);
}

/* A tab, an address against the right edge of sixteen columns, and one blank. */
static inline bool is_usual_frame(struct piece line)
{
    if (piece_size(line) <= USUAL_ADDRESS_END + 1 || *line.start != '\t')
        return false;
    lanes columns = lanes_at(line.start + 1);
    lanes padding = (lanes)(columns == ' ') & ~hex_digits_of(lanes_at(line.start));
    lanes fitting = hex_digits_of(columns) | padding;
    uint64_t halves[2];
    memcpy(halves, &fitting, sizeof halves);
    const char *end = line.start + USUAL_ADDRESS_END;
    return (halves[0] & halves[1]) == UINT64_MAX && end[-1] != ' ' && *end == ' ' && !is_blank(end[1]);
}

static inline void blank_out_lanes(char *shape, const char *text)
{
    lanes characters = lanes_at(text), digits = characters - '0';
    characters -= digits & (lanes)(digits < 10);
    memcpy(shape, &characters, sizeof characters);
}

static struct piece shape_of(struct output *scratch, struct piece text)
{
    size_t size = piece_size(text);
    char *shape = output_reserve(scratch, size + sizeof(lanes));
    if (size < sizeof(lanes)) {
        memcpy(memset(shape, 0, sizeof(lanes)), text.start, size);
        blank_out_lanes(shape, shape);
    } else {
#pragma GCC unroll 4
        for (size_t done = 0; done < size - sizeof(lanes); done += sizeof(lanes))
            blank_out_lanes(shape + done, text.start + done);
        blank_out_lanes(shape + size - sizeof(lanes), text.end - sizeof(lanes));
    }
    return (struct piece){shape, shape + size};
}

static inline void set_place(const struct script_scanner *scanner, struct scanned_line *line, struct piece address,
                             struct piece place)
{
    line->place = (struct extent){(uint32_t)(place.start - line->text.start), (uint32_t)piece_size(place)};
    line->print = imprint_of(place);
    imprints_expect(&scanner->place_texts, line->print);
    line->is_kernel_address = script_address_is_kernel(address);
}

/* False unless it is blank or a frame. */
static inline bool scan_frame(struct script_scanner *scanner, struct scanned_line *line)
{
    struct piece text = line->text, address, place;
    if (LIKELY(is_usual_frame(text))) {
        address = (struct piece){text.start + 1, text.start + USUAL_ADDRESS_END};
        set_place(scanner, line, address, (struct piece){address.end + 1, text.end});
    } else if (piece_size(text) && *text.start == '\t' && script_line_split_frame(text, &address, &place)) {
        set_place(scanner, line, address, place);
    } else {
        return !piece_size(text);
    }
    return true;
}

static inline void number_place(struct script_scanner *scanner, struct scanned_line *line)
{
    line->place_number = imprints_number(&scanner->place_texts, line->print);
    if (UNLIKELY(line->place_number == scanner->places.count))
        vec_push(&scanner->places, (struct script_place){0});
    prefetch(&scanner->places.items[line->place_number]);
}

static void try_as_short_sample(struct script_scanner *scanner, struct other_line *other)
{
    struct piece text = other->line->text;
    if (!scanner->place_column || scanner->place_column >= piece_size(text))
        return;
    other->place_column = scanner->place_column;
    struct piece head = {text.start, text.start + other->place_column}, place = {head.end, text.end};
    struct piece shape = shape_of(&scanner->scratch, head);
    struct imprint of_place = imprint_of(place);
    other->short_print = imprint_of_pair(imprint_of(shape), of_place);
    imprints_expect(&scanner->short_samples, other->short_print);
}

/* Completes the short samples that are known, and returns how many lines are left. */
static size_t recall_short_samples(struct script_scanner *scanner, struct other_line *others, size_t count)
{
    for (struct other_line *other = others; other < others + count; other++) {
        other->short_number =
            other->place_column ? imprints_find(&scanner->short_samples, other->short_print) : IMPRINT_ABSENT;
        if (other->short_number != IMPRINT_ABSENT)
            prefetch(&scanner->by_short_sample.items[other->short_number]);
    }
    size_t left = 0;
    for (const struct other_line *other = others; other < others + count; other++) {
        if (other->short_number == IMPRINT_ABSENT) {
            others[left++] = *other;
            continue;
        }
        const struct short_sample *known = &scanner->by_short_sample.items[other->short_number];
        struct scanned_line *line = other->line;
        line->shape = known->shape;
        line->place = (struct extent){other->place_column, (uint32_t)piece_size(line->text) - other->place_column};
        line->place_number = known->place_number;
        line->is_kernel_address = known->is_kernel_address;
        prefetch(&scanner->places.items[line->place_number]);
        prefetch(&scanner->by_shape.items[line->shape].kind);
        prefetch(&scanner->by_shape.items[line->shape].place);
    }
    return left;
}

static void learn_short_sample(struct script_scanner *scanner, const struct other_line *other)
{
    const struct scanned_line *line = other->line;
    if (line->place.offset + line->place.size != piece_size(line->text))
        return;
    scanner->place_column = line->place.offset;
    if (line->place.offset == other->place_column &&
        imprints_number(&scanner->short_samples, other->short_print) == scanner->by_short_sample.count)
        vec_push(&scanner->by_short_sample,
                 (struct short_sample){line->shape, line->place_number, line->is_kernel_address});
}

static void scan_others(struct script_scanner *scanner, const struct other_line *others, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct scanned_line *line = others[i].line;
        line->print = imprint_of(shape_of(&scanner->scratch, line->text));
        imprints_expect(&scanner->shapes, line->print);
    }
    for (size_t i = 0; i < count; i++) {
        struct scanned_line *line = others[i].line;
        line->shape = imprints_number(&scanner->shapes, line->print);
        if (UNLIKELY(line->shape == scanner->by_shape.count))
            vec_push(&scanner->by_shape, script_line_parse(line->text));
        const struct script_line *shape = &scanner->by_shape.items[line->shape];
        if (shape->has_address)
            set_place(scanner, line, extent_in(line->text, shape->address), extent_in(line->text, shape->place));
    }
    for (size_t i = 0; i < count; i++) {
        if (!others[i].line->place.offset)
            continue;
        number_place(scanner, others[i].line);
        learn_short_sample(scanner, &others[i]);
    }
}

/* Each step is taken for all lines of a batch, so that their cache misses overlap. */
static void scan_batch(struct script_scanner *scanner, struct piece *block, char separator)
{
    vec_reserve(&scanner->lines, scanner->lines.count + BATCH_SIZE);
    struct scanned_line *first = scanner->lines.items + scanner->lines.count, *end = first;
    struct other_line others[BATCH_SIZE];
    size_t other_count = 0;
    for (; end < first + BATCH_SIZE && block->start < block->end; end++) {
        *end = (struct scanned_line){lines_split(block, separator), .shape = FRAME_SHAPE};
        if (scan_frame(scanner, end))
            continue;
        others[other_count] = (struct other_line){end};
        try_as_short_sample(scanner, &others[other_count++]);
    }
    scanner->lines.count += (size_t)(end - first);
    for (struct scanned_line *line = first; line < end; line++)
        if (line->place.offset)
            number_place(scanner, line);
    scan_others(scanner, others, recall_short_samples(scanner, others, other_count));
}

static void forget_shapes(struct script_scanner *scanner)
{
    imprints_free(&scanner->shapes);
    vec_free(&scanner->by_shape);
    imprints_free(&scanner->short_samples);
    vec_free(&scanner->by_short_sample);
}

void script_scan(struct script_scanner *scanner, struct piece block, char separator)
{
    if (scanner->by_shape.count > MOST_SHAPES || scanner->by_short_sample.count > MOST_SHORT_SAMPLES)
        forget_shapes(scanner);
    scanner->lines.count = 0;
    while (block.start < block.end)
        scan_batch(scanner, &block, separator);
}

bool script_scan_as_frame(struct script_scanner *scanner, struct scanned_line *line)
{
    struct piece address, place;
    if (!script_line_split_frame(line->text, &address, &place))
        return false;
    set_place(scanner, line, address, place);
    number_place(scanner, line);
    return true;
}

void script_scanner_free(struct script_scanner *scanner)
{
    vec_free(&scanner->lines);
    forget_shapes(scanner);
    output_free(&scanner->scratch);
    imprints_free(&scanner->place_texts);
    vec_free(&scanner->places);
}
