#include "tui/footnote.h"

void footnote_draw(struct terminal *terminal, struct area *area, enum style style, const char *text)
{
    if (area->width <= 0)
        return;
    int lines = (terminal_text_width(terminal, text) + area->width - 1) / area->width;
    if (lines > area->height / 3)
        lines = area->height / 3;
    for (int line = 0; line < lines; line++) {
        struct pen pen = pen_at(terminal, *area, area->height - lines + line);
        pen.x -= line * area->width;
        pen_text(&pen, style, text);
    }
    area->height -= lines;
}
