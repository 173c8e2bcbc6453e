#include "view/filter.h"

#include <ctype.h>

#include "base/file.h"
#include "base/text.h"
#include "perfdata/features.h"

#define BILLION UINT64_C(1000000000)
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
    return (!*first || parse_decimal(first, "", BILLION, &range->first)) &&
           (!item || !*item || parse_decimal(item, "", BILLION, &range->last));
}

static bool parse_percent(const char *text, uint64_t *billionths)
{
    return parse_decimal(text, "%", BILLION / 100, billionths) && *billionths <= BILLION;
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
    return size && ordinal && ordinal <= BILLION / size;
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

static void name_list_free(struct name_list *list)
{
    vec_foreach (name, &list->names)
        free(*name);
    vec_free(&list->names);
}

void filter_free(struct filter *filter)
{
    name_list_free(&filter->comms);
    name_list_free(&filter->modules);
    name_list_free(&filter->symbols);
    vec_free(&filter->pids.ranges);
    vec_free(&filter->tids.ranges);
    vec_free(&filter->cpus.ranges);
    vec_free(&filter->times.windows.ranges);
}

bool filter_is_empty(const struct filter *filter)
{
    return !filter->comms.names.count && !filter->modules.names.count && !filter->symbols.names.count &&
           !filter->pids.ranges.count && !filter->tids.ranges.count && !filter->cpus.ranges.count &&
           !filter->times.windows.ranges.count && !filter->symbol_part && !filter->has_socket;
}

struct error *filter_check(const struct filter *filter, const struct profile *profile)
{
    const struct recording *recording = profile_recording(profile);
    uint64_t fields = 0;
    vec_foreach (event, &recording->events)
        fields |= (*event)->attr.sample_type;

    if ((filter->cpus.ranges.count || filter->has_socket) && !(fields & PERF_SAMPLE_CPU))
        return error_hint(error_new("cannot filter by %s: the samples do not say where they were taken",
                                    filter->has_socket ? "socket" : "CPU"),
                          "Record with --sample-cpu.");
    if (filter->times.windows.ranges.count && !(fields & PERF_SAMPLE_TIME))
        return error_new("cannot filter by time: the samples have no time stamps");
    if (filter->times.is_relative && recording->is_pipe_format)
        return error_hint(error_new("cannot take a percentage of a stream, whose length is not known ahead"),
                          "Give --time in seconds.");
    return NULL;
}

static bool has_name(const struct name_list *list, const char *name)
{
    vec_foreach (listed, &list->names)
        if (text_equals(*listed, name))
            return true;
    return false;
}

static bool accepts_number(const struct number_list *list, uint64_t number)
{
    vec_foreach (range, &list->ranges)
        if (range->first <= number && number <= range->last)
            return true;
    return !list->ranges.count;
}

static uint64_t time_at(const struct profile_totals *totals, uint64_t billionths)
{
    unsigned __int128 duration = totals->last_sample_time - totals->first_sample_time;
    return totals->first_sample_time + (uint64_t)((duration * billionths + BILLION / 2) / BILLION);
}

/* A part leaves its last instant to the next part, so that no sample lies in two. */
static bool accepts_relative_time(const struct number_list *parts, const struct profile_totals *totals, uint64_t time)
{
    vec_foreach (part, &parts->ranges)
        if (time >= time_at(totals, part->first) && (part->last == BILLION || time < time_at(totals, part->last)))
            return true;
    return false;
}

bool filter_accepts_moment(const struct filter *filter, const struct profile *profile, const struct sample *sample)
{
    if (!accepts_number(&filter->cpus, (uint64_t)sample->fields.cpu))
        return false;
    if (filter->times.is_relative)
        return accepts_relative_time(&filter->times.windows, profile_totals(profile), sample->fields.time);
    return accepts_number(&filter->times.windows, sample->fields.time);
}

bool filter_accepts_socket(const struct filter *filter, const struct profile *profile, const struct sample *sample)
{
    const struct features *features = profile_recording(profile)->features;
    size_t cpu = (uint32_t)sample->fields.cpu;
    return !filter->has_socket ||
           (cpu < features->cpu_places.count && (uint64_t)features->cpu_places.items[cpu].socket == filter->socket);
}

bool filter_accepts_thread(const struct filter *filter, const struct sample *sample)
{
    return accepts_number(&filter->pids, (uint64_t)sample->fields.pid) &&
           accepts_number(&filter->tids, (uint64_t)sample->fields.tid) &&
           (!filter->comms.names.count || has_name(&filter->comms, sample->thread.comm));
}

static bool accepts_module(const struct name_list *list, const struct module *module)
{
    if (!list->names.count)
        return true;
    return module ? has_name(list, module->name) || has_name(list, module->path) : has_name(list, "[unknown]");
}

/* A Python function also goes by its bare name. */
static bool names_function(const struct name_list *list, const struct function *function)
{
    return has_name(list, function->name) ||
           (function->module && function->module->kind == MODULE_PYTHON && has_name(list, function->mangled));
}

bool filter_accepts_place(const struct filter *filter, const struct module *module, const struct function *function)
{
    return accepts_module(&filter->modules, module) &&
           (!filter->symbols.names.count || (function && names_function(&filter->symbols, function))) &&
           (!filter->symbol_part || (function && strstr(function->name, filter->symbol_part)));
}

/* A name such as 0x4007a0 stands for the instruction, or the function, at that address of the process. */
static bool lists_address(const struct name_list *list, struct profile *profile, const struct sample *sample)
{
    vec_foreach (name, &list->names) {
        uint64_t address;
        if (!text_starts_with(*name, "0x") || !text_to_u64(*name, &address))
            continue;
        const struct function *function = frame_function(profile, sample->leaf);
        uint64_t offset = function ? frame_address(profile, sample->leaf) - function->start : 0;
        if (address == sample->fields.ip || address == sample->fields.ip - offset)
            return true;
    }
    return false;
}

bool filter_accepts(const struct filter *filter, struct profile *profile, const struct sample *sample)
{
    if (!filter_accepts_moment(filter, profile, sample) || !filter_accepts_socket(filter, profile, sample) ||
        !filter_accepts_thread(filter, sample))
        return false;
    if (lists_address(&filter->symbols, profile, sample))
        return accepts_module(&filter->modules, sample->leaf->module);
    bool needs_function = filter->symbols.names.count || filter->symbol_part;
    return filter_accepts_place(filter, sample->leaf->module,
                                needs_function ? frame_function(profile, sample->leaf) : NULL);
}
