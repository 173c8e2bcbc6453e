#include "tui/outline_rows.h"

#include "base/hash.h"
#include "tui/outline.h"
#include "view/report/rank.h"

struct tie {
    size_t first, end;
};

static struct tie tie_around(const struct rows *rows, size_t row)
{
    struct tie tie = {row, row + 1};
    while (rows->is_tied.items[tie.first])
        tie.first--;
    while (tie.end < rows->nodes.count && rows->is_tied.items[tie.end])
        tie.end++;
    return tie;
}

static void swap(struct node **nodes, size_t a, size_t b)
{
    struct node *node = nodes[a];
    nodes[a] = nodes[b];
    nodes[b] = node;
}

/* One step of a quicksort. Returns the row of the pivot, which now parts two ties. */
static size_t split(const struct rows *rows, struct tie tie, size_t pivot)
{
    struct node **nodes = rows->nodes.items;
    struct ranking ranking = ranking_of(rows->plan, rows->section, nodes[pivot]->depth);
    size_t row = tie.first, last = tie.end - 1;
    swap(nodes, pivot, last);
    for (size_t i = tie.first; i < last; i++)
        if (rank_compare(&ranking, nodes[i]->entry, nodes[last]->entry) < 0)
            swap(nodes, i, row++);
    swap(nodes, row, last);
    rows->is_tied.items[row] = false;
    if (row < last)
        rows->is_tied.items[row + 1] = false;
    return row;
}

size_t rows_settle(const struct rows *rows, size_t place)
{
    return split(rows, tie_around(rows, place), place);
}

/* The wanted row is mostly at an end of its tie, so a pivot near that end spares the next steps most of the work. */
static size_t choose_pivot(const struct rows *rows, struct tie tie, size_t row)
{
    enum {
        CANDIDATES = 32
    };
    struct node *const *nodes = rows->nodes.items;
    struct ranking ranking = ranking_of(rows->plan, rows->section, nodes[row]->depth);
    size_t size = tie.end - tie.first, margin = size / CANDIDATES;
    size_t best = tie.first + hash_pair(tie.first, size) % size;
    int side = row - tie.first < margin ? -1 : tie.end - row <= margin ? 1 : 0;
    for (size_t i = 1; side && i < CANDIDATES; i++) {
        size_t other = tie.first + hash_pair(i, tie.end) % size;
        if (side * rank_compare(&ranking, nodes[other]->entry, nodes[best]->entry) > 0)
            best = other;
    }
    return best;
}

struct node *rows_get(const struct rows *rows, size_t row)
{
    for (struct tie tie; tie = tie_around(rows, row), tie.end - tie.first > 1;)
        split(rows, tie, choose_pivot(rows, tie, row));
    return rows->nodes.items[row];
}

void rows_free(struct rows *rows)
{
    vec_free(&rows->nodes);
    vec_free(&rows->is_tied);
}
