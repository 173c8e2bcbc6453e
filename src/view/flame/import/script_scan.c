#include "view/flame/import/script_scan.h"

#include "view/flame/import/lines.h"

enum {
    MOST_SHAPES = 1 << 16, /* the payloads of tracepoints have no end of them */
    USUAL_ADDRESS_END = 17,
    BATCH_SIZE = 64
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

/* False unless it is blank or a frame. Then its print is that of its shape. */
static inline bool scan_line(struct script_scanner *scanner, struct scanned_line *line)
{
    struct piece text = line->text, address, place;
    if (LIKELY(is_usual_frame(text))) {
        address = (struct piece){text.start + 1, text.start + USUAL_ADDRESS_END};
        set_place(scanner, line, address, (struct piece){address.end + 1, text.end});
    } else if (piece_size(text) && *text.start == '\t' && script_line_split_frame(text, &address, &place)) {
        set_place(scanner, line, address, place);
    } else if (piece_size(text)) {
        line->print = imprint_of(shape_of(&scanner->scratch, text));
        imprints_expect(&scanner->shapes, line->print);
        return false;
    }
    return true;
}

static void find_shapes(struct script_scanner *scanner, struct scanned_line *const *lines, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        lines[i]->shape = imprints_number(&scanner->shapes, lines[i]->print);
        if (UNLIKELY(lines[i]->shape == scanner->by_shape.count))
            vec_push(&scanner->by_shape, script_line_parse(lines[i]->text));
        prefetch(&scanner->by_shape.items[lines[i]->shape].has_address);
        prefetch(&scanner->by_shape.items[lines[i]->shape].place);
    }
    for (size_t i = 0; i < count; i++) {
        const struct script_line *shape = &scanner->by_shape.items[lines[i]->shape];
        struct piece text = lines[i]->text;
        if (shape->has_address)
            set_place(scanner, lines[i], extent_in(text, shape->address), extent_in(text, shape->place));
    }
}

static inline void number_place(struct script_scanner *scanner, struct scanned_line *line)
{
    line->place_number = imprints_number(&scanner->place_texts, line->print);
    if (UNLIKELY(line->place_number == scanner->places.count))
        vec_push(&scanner->places, (struct script_place){0});
    prefetch(&scanner->places.items[line->place_number]);
}

/* Each step is taken for all lines of a batch, so that their cache misses overlap. */
static void scan_batch(struct script_scanner *scanner, struct piece *block, char separator)
{
    vec_reserve(&scanner->lines, scanner->lines.count + BATCH_SIZE);
    struct scanned_line *first = scanner->lines.items + scanner->lines.count, *end = first, *with_shape[BATCH_SIZE];
    size_t shapes = 0;
    for (; end < first + BATCH_SIZE && block->start < block->end; end++) {
        *end = (struct scanned_line){lines_split(block, separator), .shape = FRAME_SHAPE};
        if (!scan_line(scanner, end))
            with_shape[shapes++] = end;
    }
    scanner->lines.count += (size_t)(end - first);
    find_shapes(scanner, with_shape, shapes);
    for (struct scanned_line *line = first; line < end; line++)
        if (line->place.offset)
            number_place(scanner, line);
}

void script_scan(struct script_scanner *scanner, struct piece block, char separator)
{
    if (scanner->by_shape.count > MOST_SHAPES) {
        imprints_free(&scanner->shapes);
        scanner->by_shape.count = 0;
    }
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
    imprints_free(&scanner->shapes);
    vec_free(&scanner->by_shape);
    output_free(&scanner->scratch);
    imprints_free(&scanner->place_texts);
    vec_free(&scanner->places);
}
