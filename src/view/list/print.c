#include "view/list/print.h"

#include <jansson.h>

#include "base/disarmed.h"

enum {
    TYPE_COLUMN = 53,
    INDENT = 8
};

/* Starts at the indent, and breaks lines at blanks and after commas. */
static void print_wrapped(const char *text, size_t width, struct output *out)
{
    AUTO_FREE char *copy = text_disarmed(xstrdup(text));
    size_t column = INDENT;
    for (const char *word = copy; *word;) {
        size_t gap = strspn(word, " ");
        word += gap;
        size_t length = strcspn(word, " ,");
        length += word[length] == ',';
        if (column > INDENT && column + length + 1 >= width) {
            output_char(out, '\n');
            output_repeat(out, ' ', INDENT);
            column = INDENT;
        } else if (gap) {
            output_char(out, ' ');
            column++;
        }
        output_bytes(out, word, length);
        column += length;
        word += length;
    }
}

static void print_name(const struct list_entry *entry, struct output *out)
{
    AUTO_FREE char *line =
        text_disarmed(xasprintf("  %s%s%s", entry->name, entry->alias ? " OR " : "", entry->alias ?: ""));
    output_padded(out, line, entry->topic ? 0 : -TYPE_COLUMN);
    if (!entry->topic)
        output_printf(out, "[%s]", entry->type);
    output_char(out, '\n');
}

/* On a hybrid processor, the unit is all that tells two events of one name apart. */
static char *note_on(const struct list_entry *entry, const struct list_style *style)
{
    if (style->shows_descriptions && entry->description)
        return xstrdup(entry->description);
    if (!style->shows_summaries || !entry->topic || !entry->pmu || entry->alias)
        return NULL;
    return xasprintf("%s%sUnit: %s", entry->summary ?: "", entry->summary ? ". " : "", entry->pmu);
}

static void print_entry(const struct list_entry *entry, const struct list_style *style, struct output *out)
{
    print_name(entry, out);
    AUTO_FREE char *note = note_on(entry, style);
    if (note) {
        output_padded(out, "[", INDENT);
        print_wrapped(note, style->width, out);
        output_text(out, "]\n");
    }
    if (style->shows_encodings && entry->encoding) {
        output_repeat(out, ' ', INDENT);
        print_wrapped(entry->encoding, style->width, out);
        output_char(out, '\n');
    }
}

void list_print(const struct list_entries *list, const struct list_style *style, struct output *out)
{
    const char *topic = "";
    vec_foreach (entry, &list->entries) {
        if (entry->topic && !text_equals(entry->topic, topic)) {
            output_char(out, '\n');
            output_disarmed(out, entry->topic);
            output_text(out, ":\n");
        }
        topic = entry->topic ?: "";
        print_entry(entry, style, out);
    }
}

void list_print_names(const struct list_entries *list, struct output *out)
{
    vec_foreach (entry, &list->entries) {
        output_disarmed(out, entry->alias ? entry->alias : entry->name);
        output_char(out, ' ');
    }
    if (out->terminal)
        output_char(out, '\n');
}

static void print_object(const struct list_entry *entry, struct output *out)
{
    const struct {
        const char *key, *value;
    } members[] = {
        {"Unit", entry->pmu},
        {"Topic", entry->topic},
        {"EventName", entry->name},
        {"EventAlias", entry->alias},
        {"ScaleUnit", entry->scale_unit},
        {"EventType", entry->type},
        {"Deprecated", entry->is_deprecated ? "1" : NULL},
        {"BriefDescription", entry->summary},
        {"PublicDescription", entry->description},
        {"Encoding", entry->encoding},
    };
    const char *separator = "{";
    for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
        /* There is no string for a value that is absent, or that is not UTF-8. */
        json_auto_t *value = json_string(members[i].value);
        AUTO_FREE char *quoted = value ? json_dumps(value, JSON_ENCODE_ANY) : NULL;
        if (quoted) {
            output_printf(out, "%s\n\t\"%s\": %s", separator, members[i].key, quoted);
            separator = ",";
        }
    }
    output_text(out, "\n}");
}

void list_print_json(const struct list_entries *list, struct output *out)
{
    output_text(out, "[\n");
    vec_foreach (entry, &list->entries) {
        output_text(out, entry == list->entries.items ? "" : ",\n");
        print_object(entry, out);
    }
    output_text(out, "\n]\n");
}
