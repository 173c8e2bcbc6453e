#include "tui/list.h"

enum {
    WHEEL_ROWS = 3,
    SHIFT_CELLS = 16,
    MOST_SHIFT = 4096,
};

static size_t page_size(const struct list *list)
{
    return list->area.height > 0 ? (size_t)list->area.height : 1;
}

static size_t less(size_t value, size_t amount)
{
    return value - min_u64(value, amount);
}

static void settle(struct list *list)
{
    list->selected = min_u64(list->selected, less(list->count, 1));
    list->top = min_u64(list->top, min_u64(list->selected, less(list->count, page_size(list))));
    list->top = max_u64(list->top, less(list->selected + 1, page_size(list)));
}

void list_draw(struct list *list, struct terminal *terminal, struct area area, list_row_drawer *draw, void *context)
{
    list->area = area;
    settle(list);
    for (int line = 0; line < area.height && list->top + (size_t)line < list->count; line++) {
        size_t row = list->top + (size_t)line;
        struct pen pen = pen_at(terminal, area, line);
        pen.x -= list->shift;
        pen.is_selected = row == list->selected;
        draw(context, row, &pen);
        pen_fill(&pen, STYLE_PLAIN);
    }
}

void list_jump(struct list *list, size_t row)
{
    list->selected = row;
    if (row < list->top || row >= list->top + page_size(list))
        list->top = less(row, page_size(list) / 2);
}

static void scroll_rows(struct list *list, bool is_down, size_t rows)
{
    list->top = is_down ? list->top + rows : less(list->top, rows);
    list->selected = is_down ? list->selected + rows : less(list->selected, rows);
}

static bool click(struct list *list, struct press *press)
{
    struct area area = list->area;
    size_t row = list->top + (size_t)(press->y - area.y);
    if (press->y < area.y || press->y >= area.y + area.height || press->x < area.x || press->x >= area.x + area.width ||
        row >= list->count)
        return false;
    if (row == list->selected)
        press->key = PRESS_ENTER;
    list->selected = row;
    return press->key == PRESS_CLICK;
}

bool list_handle(struct list *list, struct press *press)
{
    switch (press->key) {
    case PRESS_UP:
        list->selected = less(list->selected, 1);
        break;
    case PRESS_DOWN:
        list->selected++;
        break;
    case PRESS_PAGE_UP:
    case PRESS_PAGE_DOWN:
    case ' ':
        scroll_rows(list, press->key != PRESS_PAGE_UP, page_size(list));
        break;
    case PRESS_WHEEL_UP:
    case PRESS_WHEEL_DOWN:
        scroll_rows(list, press->key == PRESS_WHEEL_DOWN, WHEEL_ROWS);
        break;
    case PRESS_HOME:
        list->selected = 0;
        break;
    case PRESS_END:
        list->selected = list->count;
        break;
    case '<':
        list->shift = (int)less((size_t)list->shift, SHIFT_CELLS);
        break;
    case '>':
        list->shift = (int)min_u64((size_t)list->shift + SHIFT_CELLS, MOST_SHIFT);
        break;
    case PRESS_CLICK:
        return click(list, press);
    default:
        return false;
    }
    settle(list);
    return true;
}
