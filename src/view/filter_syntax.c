/* Reading the lists of a filter from what the user wrote. */
#include "view/filter.h"

#include <ctype.h>

#include "base/file.h"
#include "base/text.h"

#define NAME_FILE_PREFIX "file://"
#define NAME_FILE_LIMIT (64 << 20)

static struct error *add_lines_of_file(struct name_list *list, const char *path)
{
    AUTO_FREE char *content = NULL;
    TRY(file_read(path, NAME_FILE_LIMIT, &content, NULL));
    size_t count_before = list->names.count;
    char *rest = NULL;
    for (char *line = strtok_r(content, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest))
        vec_push(&list->names, xstrdup(line));
    return list->names.count > count_before ? NULL : error_new("'%s' holds no names", path);
}

/* A comma between the brackets of a C++ name belongs to the name. */
static size_t name_length(const char *text)
{
    size_t depth = 0, length = 0;
    for (; text[length] && (depth || text[length] != ','); length++) {
        if (text[length] == '<' || text[length] == '(')
            depth++;
        else if ((text[length] == '>' || text[length] == ')') && depth)
            depth--;
    }
    return depth ? strcspn(text, ",") : length;
}

struct error *name_list_parse(struct name_list *list, const char *text)
{
    if (!text[strspn(text, ",")])
        return error_new("the list of names is empty");
    for (text += strspn(text, ","); *text; text += strspn(text, ",")) {
        AUTO_FREE char *name = xstrndup(text, name_length(text));
        text += strlen(name);
        if (text_starts_with(name, NAME_FILE_PREFIX))
            TRY(add_lines_of_file(list, name + strlen(NAME_FILE_PREFIX)));
        else
            vec_push(&list->names, TAKE(name));
    }
    return NULL;
}

/* Adds a range for each item of the text. An item that `parse` refuses is "not WHAT". */
static struct error *add_ranges(struct number_list *list, const char *text, const char *separators, const char *what,
                                bool (*parse)(char *item, struct number_range *range))
{
    if (!text[strspn(text, separators)])
        return error_new("'%s' is not %s", text, what);
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        size_t length = strcspn(text, separators);
        AUTO_FREE char *item = xstrndup(text, length);
        struct number_range range;
        if (!parse(item, &range))
            return error_new("'%.*s' is not %s", (int)length, text, what);
        if (range.first > range.last)
            return error_new("'%.*s' ends before it starts", (int)length, text);
        vec_push(&list->ranges, range);
        text += length;
    }
    return NULL;
}

static bool parse_number_range(char *item, struct number_range *range)
{
    const char *first = strsep(&item, "-");
    return text_to_u64(first, &range->first) && text_to_u64(item ? item : first, &range->last);
}

struct error *number_list_parse(struct number_list *list, const char *text)
{
    return add_ranges(list, text, ", ", "a number or a range such as 2-5", parse_number_range);
}

/* A decimal number and then exactly the suffix. Its value is counted in parts of which `unit` make one. */
static bool parse_decimal(const char *text, const char *suffix, uint64_t unit, uint64_t *value)
{
    if (!isdigit((unsigned char)*text))
        return false;
    char *next;
    uint64_t whole = strtoull(text, &next, 10);
    if (whole >= UINT64_MAX / unit)
        return false;
    *value = whole * unit;
    if (*next == '.') {
        for (next++; isdigit((unsigned char)*next) && unit > 1; next++) {
            unit /= 10;
            *value += (uint64_t)(*next - '0') * unit;
        }
    }
    return text_equals(next, suffix);
}

static bool parse_seconds_range(char *item, struct number_range *range)
{
    const char *first = strsep(&item, ",");
    *range = (struct number_range){0, UINT64_MAX};
    return (!*first || parse_decimal(first, "", TIME_LIST_SCALE, &range->first)) &&
           (!item || !*item || parse_decimal(item, "", TIME_LIST_SCALE, &range->last));
}

static bool parse_percent(const char *text, uint64_t *billionths)
{
    return parse_decimal(text, "%", TIME_LIST_SCALE / 100, billionths) && *billionths <= TIME_LIST_SCALE;
}

static bool parse_percent_range(char *item, struct number_range *range)
{
    bool has_both_ends = strchr(item, '-');
    const char *first = strsep(&item, "-/");
    if (has_both_ends)
        return parse_percent(first, &range->first) && parse_percent(item, &range->last);

    uint64_t size, ordinal = 1;
    if (!parse_percent(first, &size) || (item && !text_to_u64(item, &ordinal)))
        return false;
    *range = (struct number_range){size * (ordinal - 1), size * ordinal};
    return size && ordinal && ordinal <= TIME_LIST_SCALE / size;
}

struct error *time_list_parse(struct time_list *list, const char *text)
{
    list->text = text;
    list->is_relative = strchr(text, '%');
    list->windows.ranges.count = 0;
    if (list->is_relative)
        return add_ranges(&list->windows, text, ", ", "a part of the recording such as 10%/2 or 30%-40%",
                          parse_percent_range);
    return add_ranges(&list->windows, text, " ", "a span of seconds such as 12.5,13", parse_seconds_range);
}
