#include "view/report/arrangement.h"

#include <strings.h>

#define SEPARATORS "+{}, "

struct arranger {
    const struct arrangement_request *request;
    struct sort_order *order;
    struct arrangement *result;
    bool is_level_open; /* the next key joins the last level */
};

static void add_field(struct field_list *list, struct field field)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].figure == field.figure && list->items[i].key == field.key)
            return;
    list->items[list->count++] = field;
}

static void add_all_fields(struct field_list *list, const struct field_list *more)
{
    for (size_t i = 0; i < more->count; i++)
        add_field(list, more->items[i]);
}

static void add_figure(const struct arranger *arranger, struct field_list *list, enum figure_id id)
{
    if (id != FIGURE_CHILDREN || arranger->request->sums_children || arranger->result->is_dictated)
        add_field(list, (struct field){&figures[id]});
}

/* The keys of the order from `first` on are new, and make one level. */
static void add_new_keys(struct arranger *arranger, struct field_list *list, size_t first)
{
    if (first == arranger->order->count)
        return;
    uint32_t level = 0;
    if (arranger->request->is_hierarchy) {
        arranger->result->level_count += !arranger->is_level_open;
        level = arranger->result->level_count - 1;
    }
    for (size_t key = first; key < arranger->order->count; key++)
        add_field(list, (struct field){NULL, (uint32_t)key, level});
}

/* As in perf, a prefix names a key rather than a figure: "s" is symbol, and not sample. */
static struct error *add_word(struct arranger *arranger, struct field_list *list, const char *word)
{
    for (enum figure_id id = 0; strlen(word) > 1 && id < FIGURE_COUNT; id++) {
        if (strncasecmp(figures[id].name, word, strlen(word)) == 0) {
            add_figure(arranger, list, id);
            return NULL;
        }
    }
    size_t first_new = arranger->order->count, key = 0;
    TRY(sort_order_add(arranger->order, word, &key));
    if (key < first_new)
        add_field(list, (struct field){NULL, (uint32_t)key});
    add_new_keys(arranger, list, first_new);
    return NULL;
}

static struct error *add_words(struct arranger *arranger, struct field_list *list, const char *text)
{
    bool is_in_braces = false;
    while (*text) {
        size_t length = strcspn(text, SEPARATORS), keys_before = arranger->order->count;
        if (length) {
            AUTO_FREE char *word = xstrndup(text, length);
            TRY(add_word(arranger, list, word));
            arranger->is_level_open |= is_in_braces && arranger->order->count > keys_before;
        } else if (*text == '{' || *text == '}') {
            is_in_braces = *text == '{';
            arranger->is_level_open = false;
        }
        text += max_u64(length, 1);
    }
    arranger->is_level_open = false;
    return NULL;
}

/* The overhead ranks first, unless the list says where it belongs. */
static struct error *add_ranking(struct arranger *arranger, const char *sort)
{
    struct field_list *ranking = &arranger->result->ranking;
    if (!arranger->result->is_dictated && !strstr(sort, figures[FIGURE_CHILDREN].name))
        add_figure(arranger, ranking, FIGURE_CHILDREN);
    if (!arranger->result->is_dictated && !strstr(sort, figures[FIGURE_OVERHEAD].name))
        add_figure(arranger, ranking, FIGURE_OVERHEAD);
    TRY(add_words(arranger, ranking, sort));

    size_t first_implied = arranger->order->count;
    TRY(sort_order_complete(arranger->order, arranger->request->sort));
    add_new_keys(arranger, ranking, first_implied);
    return NULL;
}

static void add_usual_figures(const struct arranger *arranger)
{
    const struct arrangement_request *request = arranger->request;
    struct field_list *shown = &arranger->result->shown;
    add_figure(arranger, shown, FIGURE_CHILDREN);
    if (request->with_errors && request->sums_children)
        add_figure(arranger, shown, FIGURE_CHILDREN_ERROR);
    add_figure(arranger, shown, FIGURE_OVERHEAD);
    if (request->with_errors)
        add_figure(arranger, shown, FIGURE_ERROR);
    if (request->with_privileges) {
        add_figure(arranger, shown, FIGURE_KERNEL);
        add_figure(arranger, shown, FIGURE_USER);
    }
    if (request->with_samples)
        add_figure(arranger, shown, FIGURE_SAMPLES);
    if (request->with_period)
        add_figure(arranger, shown, FIGURE_PERIOD);
}

static bool is_blank(const char *list)
{
    return list && !list[strspn(list, SEPARATORS)];
}

struct error *arrange(const struct arrangement_request *request, struct sort_order *order,
                      struct arrangement *arrangement)
{
    if (is_blank(request->sort) || is_blank(request->fields))
        return error_new("the list of %s is empty", is_blank(request->sort) ? "sort keys" : "fields");
    *arrangement = (struct arrangement){.is_dictated = request->fields && *request->fields != '+'};
    struct arranger arranger = {request, order, arrangement};

    bool has_default = request->sort ? *request->sort == '+' : !arrangement->is_dictated;
    AUTO_FREE char *sort =
        xasprintf("%s,%s", has_default ? request->default_sort : "", request->sort ? request->sort : "");
    TRY(add_ranking(&arranger, sort));
    if (!arrangement->is_dictated)
        add_usual_figures(&arranger);
    if (request->fields)
        TRY(add_words(&arranger, &arrangement->shown, request->fields));
    add_all_fields(&arrangement->shown, &arrangement->ranking);
    add_all_fields(&arrangement->ranking, &arrangement->shown);
    return NULL;
}
