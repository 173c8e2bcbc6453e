/* Annotates a Python function: its lines of source take the place of instructions. Each event has two columns, for
 * the line itself and for the line with its callees. */
#pragma once

#include "view/annotate/annotation.h"

enum {
    PYTHON_COLUMN_SELF,
    PYTHON_COLUMN_TOTAL,
    PYTHON_COLUMNS
};

/* Makes the lines and notes of an annotation that has its function. A source file that is missing, or is not the one
 * that was recorded, gives a note, and only the numbers of the lines that have hits. */
void python_annotation_make_lines(struct annotation *annotation, const struct annotation_options *options,
                                  const struct annotation_weights *weights);

/* Adds to hits that are zeroed. */
void python_annotation_weigh(struct annotation *annotation, const struct annotation_weights *weights);

static inline const char *python_column_title(size_t column)
{
    return column % PYTHON_COLUMNS == PYTHON_COLUMN_SELF ? "Self" : "Total";
}
