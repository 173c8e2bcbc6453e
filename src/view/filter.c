#include "view/filter.h"

#include "base/text.h"
#include "perfdata/features.h"
#include "view/spelling.h"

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

struct error *filter_explain_no_match(const struct filter *filter)
{
    struct error *error = error_new("no sample matches the filters");
    if (!filter->symbols.names.count)
        return error;
    return error_hint(error, "--symbols tests the function that was running, not its callers or what is inlined into "
                             "it. 'sear report --no-children' lists the names.");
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
    return totals->first_sample_time + (uint64_t)((duration * billionths + TIME_LIST_SCALE / 2) / TIME_LIST_SCALE);
}

/* A part leaves its last instant to the next part, so that no sample lies in two. */
static bool accepts_relative_time(const struct number_list *parts, const struct profile_totals *totals, uint64_t time)
{
    vec_foreach (part, &parts->ranges)
        if (time >= time_at(totals, part->first) &&
            (part->last == TIME_LIST_SCALE || time < time_at(totals, part->last)))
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

bool name_list_has_function(const struct name_list *list, const struct function *function)
{
    vec_foreach (listed, &list->names)
        if (is_spelled(function->name, *listed))
            return true;
    return function->module && function->module->kind == MODULE_PYTHON && has_name(list, function->mangled);
}

bool filter_accepts_place(const struct filter *filter, const struct module *module, const struct function *function)
{
    return accepts_module(&filter->modules, module) &&
           (!filter->symbols.names.count || (function && name_list_has_function(&filter->symbols, function))) &&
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
