#include "tui/annotate_listing.h"

struct listing listing_new(struct annotation *annotation, const struct listing_style *style)
{
    struct listing listing = {annotation};
    listing_restyle(&listing, style);
    listing_step(&listing, STEP_TO_HOTTEST);
    return listing;
}

void listing_free(struct listing *listing)
{
    annotation_close(listing->annotation);
    vec_free(&listing->rows);
    vec_free(&listing->origins);
}

void listing_restyle(struct listing *listing, const struct listing_style *style)
{
    size_t selected = listing_selected(listing);
    listing->rows.count = 0;
    for (size_t line = 0; line < listing->annotation->lines.count; line++)
        if (!style->shared.hides_source || listing->annotation->lines.items[line].hits)
            vec_push(&listing->rows, line);
    listing->list.count = listing->rows.count;
    if (selected != NO_LINE)
        listing_select(listing, selected);
}

size_t listing_selected(const struct listing *listing)
{
    return listing->list.selected < listing->rows.count ? listing->rows.items[listing->list.selected] : NO_LINE;
}

void listing_select(struct listing *listing, size_t line)
{
    size_t row = 0;
    while (row + 1 < listing->rows.count && listing->rows.items[row] < line)
        row++;
    list_jump(&listing->list, row);
}

struct heat {
    double percent;
    size_t line;
};

static int hottest_first(const void *left, const void *right)
{
    const struct heat *a = left, *b = right;
    int order = (a->percent < b->percent) - (a->percent > b->percent);
    return order ? order : compare_u64(a->line, b->line);
}

static struct heat heat_of(const struct annotation *annotation, size_t line)
{
    struct heat heat = {.line = line};
    for (size_t column = 0; column < annotation->columns.count; column++)
        heat.percent += annotation_percent(annotation, &annotation->lines.items[line], column, PERCENT_LOCAL_PERIOD);
    return heat;
}

bool listing_step(struct listing *listing, enum heat_step step)
{
    AUTO_VEC VEC(struct heat) ranking = {0};
    vec_foreach (line, &listing->rows) {
        struct heat heat = heat_of(listing->annotation, *line);
        if (heat.percent > 0)
            vec_push(&ranking, heat);
    }
    if (!ranking.count)
        return false;
    vec_sort(&ranking, hottest_first);

    size_t rank = 0;
    while (rank < ranking.count && ranking.items[rank].line != listing_selected(listing))
        rank++;
    if (step == STEP_TO_HOTTEST || rank == ranking.count)
        rank = 0;
    else
        rank = (rank + (step == STEP_TO_COOLER ? 1 : ranking.count - 1)) % ranking.count;
    listing_select(listing, ranking.items[rank].line);
    return true;
}

bool listing_line_matches(const struct annotation_line *line, const struct listing_style *style, const char *text)
{
    return *text && strcasestr(listing_line_text(line, style), text);
}

bool listing_search(struct listing *listing, const struct listing_style *style, const char *text, bool is_backward)
{
    size_t count = listing->rows.count;
    for (size_t distance = 1; distance <= count; distance++) {
        size_t row = (listing->list.selected + (is_backward ? count - distance : distance)) % count;
        if (listing_line_matches(&listing->annotation->lines.items[listing->rows.items[row]], style, text)) {
            list_jump(&listing->list, row);
            return true;
        }
    }
    return false;
}
