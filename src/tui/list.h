/* The scrolling list with a selected row that every screen is built on. It knows its rows only by number. */
#pragma once

#include "tui/terminal.h"

/* A zeroed one is empty. Set `count` and `selected` freely: the next draw brings the selection into view. */
struct list {
    size_t count, selected;
    size_t top;       /* the first row in view */
    int shift;        /* cells scrolled sideways */
    struct area area; /* of the last draw */
};

/* The pen is shifted and marked as selected already. The rest of the line is filled afterwards. */
typedef void list_row_drawer(void *context, size_t row, struct pen *pen);

/* Calls the drawer for the rows in view only. */
void list_draw(struct list *list, struct terminal *terminal, struct area area, list_row_drawer *draw, void *context);

/* Selects the row, and puts it in the middle if it is out of view. */
void list_jump(struct list *list, size_t row);

/* Acts on Up, Down, PgUp, PgDn, Space, Home, End, '<', '>', the wheel and a click, and returns whether it did.
 * A click on the selected row is turned into PRESS_ENTER, and left to the caller. */
bool list_handle(struct list *list, struct press *press);
