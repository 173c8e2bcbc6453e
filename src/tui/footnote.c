#include "tui/footnote.h"

#include "base/vec.h"

void footnote_draw(struct terminal *terminal, struct area *area, enum style style, const char *text)
{
    AUTO_VEC VEC(char *) lines = {0};
    for (int room = area->height / 3; *text && room > 0; room--)
        vec_push(&lines, room > 1 ? terminal_take_line(terminal, &text, area->width) : xstrdup(text));
    area->height -= (int)lines.count;
    for (size_t i = 0; i < lines.count; i++) {
        struct pen pen = pen_at(terminal, *area, area->height + (int)i);
        pen_abridged(&pen, style, lines.items[i]);
        free(lines.items[i]);
    }
}
