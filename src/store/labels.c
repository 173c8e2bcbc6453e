#include "store/labels.h"

#include <ctype.h>

#include "base/text.h"

static bool has_name(const label_list *labels, const char *name)
{
    vec_foreach (label, labels)
        if (text_equals(label->name, name))
            return true;
    return false;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct label *)left)->name, ((const struct label *)right)->name);
}

void labels_suggest(label_list *labels, const char *name, const char *value)
{
    if (has_name(labels, name))
        return;
    vec_push(labels, (struct label){xstrdup(name), xstrdup(value)});
    vec_sort(labels, by_name);
}

void labels_suggest_all(label_list *labels, const label_list *others)
{
    vec_foreach (label, others)
        labels_suggest(labels, label->name, label->value);
}

static bool is_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if (*at != '_' && !(isascii(*at) && isalnum(*at)))
            return false;
    return *name && !isdigit(*name) && !text_starts_with(name, "__");
}

struct error *labels_parse(label_list *labels, const char *text)
{
    AUTO_FREE char *name = xstrdup(text);
    char *value = name;
    strsep(&value, "=");
    if (!value || !*value)
        return error_new("'%s' is not a label of the form NAME=VALUE", text);
    if (!is_name(name))
        return error_hint(error_new("'%s' cannot be the name of a label", name),
                          "Use letters, digits and '_', and start with neither a digit nor '__'.");
    if (has_name(labels, name))
        return error_new("the label '%s' is given twice", name);
    labels_suggest(labels, name, value);
    return NULL;
}

void labels_free(label_list *labels)
{
    vec_foreach (label, labels) {
        free(label->name);
        free(label->value);
    }
    vec_free(labels);
}
