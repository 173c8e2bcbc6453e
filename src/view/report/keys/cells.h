/* The parts from which the tables of sort keys are put together. */
#pragma once

#include "view/report/keys/groups.h"

enum {
    ADDRESS_DIGITS = 16,
    LEVEL_WIDTH = 4, /* "[k] " */
    UNKNOWN_PLACE_WIDTH = LEVEL_WIDTH + 2 + ADDRESS_DIGITS,
};

/* Defines a cell_format.width that is the same for all cells. */
#define DEFINE_FIXED_WIDTH(name, columns)                                                                              \
    static size_t name(UNUSED const struct cell *cell)                                                                 \
    {                                                                                                                  \
        return columns;                                                                                                \
    }

static inline struct key_value number_value(uint64_t number)
{
    return (struct key_value){.number = number};
}

static inline uint16_t branch_cycles(const packed_u64 *branch)
{
    return (uint16_t)(branch[2] >> 4);
}

/* The cell's identity is what was captured. */
struct cell identify_captured(const struct key_source *source);

/* For a key that divides no rows. */
struct cell identify_nothing(const struct key_source *source);

/* An empty output for the text of a cell. text_cell then makes that text the identity. */
struct output *begin_text(const struct key_source *source);
struct cell text_cell(const struct key_source *source);

/* By identity.number, taken as signed: perf puts the kernel's addresses below all others. */
int compare_numbers(const struct cell *a, const struct cell *b);
int compare_numbers_downward(const struct cell *a, const struct cell *b);

/* By the text in identity.object. NULL comes last. */
int compare_texts(const struct cell *a, const struct cell *b);
size_t text_width(const struct cell *cell);

/* Pads what an output in memory has gained since it had that size. */
static inline void pad_from(size_t start, size_t width, struct output *out)
{
    output_repeat(out, ' ', (long)(start + width - out->size));
}

/* Exactly that wide, cut or padded. */
void print_fitted(const char *text, size_t width, struct output *out);

/* The text in identity.object: print_text fits it, and print_unpadded only cuts it. */
void print_text(const struct cell *cell, size_t width, struct output *out);
void print_unpadded(const struct cell *cell, size_t width, struct output *out);

/* Modules: identity.object is the name, and detail.number the width. */
struct cell module_cell(const struct site *site, size_t width_if_unnamed);
size_t module_width(const struct cell *cell);
extern const struct cell_format other_module_format; /* of data and of branches, which perf orders in reverse */

/* Places: detail.object is the function, if it is known, and detail.number the address to show otherwise. */
char level_letter(uint32_t cpumode);
struct cell symbol_cell(const struct site *site);
int compare_symbols(const struct cell *a, const struct cell *b);
size_t symbol_width(const struct cell *cell);
void print_level(const struct cell *cell, struct output *out);
void print_symbol(const struct cell *cell, size_t width, struct output *out);

/* Makes detail.number of a place with a function the distance of the frame from that function's start. */
struct cell with_offset(struct cell cell, struct profile *profile, const struct frame *frame);

/* Source lines, of that scope of the frame. */
struct cell line_cell(const struct key_source *source, const struct frame *frame, size_t scope_index);
const char *shown_path(const struct key_source *source, const char *path);
extern const struct cell_format unpadded_format;

/* The name of a page size such as 4096, from identity.number. */
void print_page_size(const struct cell *cell, size_t width, struct output *out);
