#include "cli/report_warnings.h"

#include <inttypes.h>

#include "base/text.h"
#include "cli/console.h"
#include "cli/losses.h"
#include "view/flame/plain_name.h"
#include "view/spelling.h"

/* The name that a path has under one filter, or NULL. */
typedef const char *name_reader(const struct path_set *set, const struct path *path, const struct site *site);

static const char *comm_name(const struct path_set *set, const struct path *path, UNUSED const struct site *site)
{
    return path_context(set, path)->last_comm;
}

static const char *module_name(UNUSED const struct path_set *set, UNUSED const struct path *path,
                               const struct site *site)
{
    return site->module ? site->module->name : NULL;
}

static const char *function_name(UNUSED const struct path_set *set, UNUSED const struct path *path,
                                 const struct site *site)
{
    return site->function ? site->function->name : NULL;
}

/* The commas between them would part the name in a filter's list. */
static const char *without_parameters(const char *name, struct arena *names)
{
    CLEANUP(output_free) struct output plain = {0};
    plain_name_write(&plain, name, false);
    return is_spelled(name, output_string(&plain)) ? arena_strdup(names, output_string(&plain)) : name;
}

/* The shortest sampled name that contains the word, or else one that is spelled nearly like it. May be NULL. */
static const char *nearest_name(const struct path_set *set, name_reader *read_name, const char *word,
                                struct arena *names)
{
    CLEANUP(map_free) struct map seen = {0};
    struct nearest nearest = {.word = word};
    const char *container = NULL;
    vec_foreach (path, &set->paths) {
        const char *name = read_name(set, path, site_by_id(&set->sites, path->leaf));
        if (!name || map_get(&seen, (uintptr_t)name).number)
            continue;
        map_set_number(&seen, (uintptr_t)name, 1);
        if (read_name == function_name)
            name = without_parameters(name, names);
        nearest_consider(&nearest, name);
        if (strstr(name, word) && (!container || strlen(name) < strlen(container)))
            container = name;
    }
    return container ? container : nearest.best;
}

static void suggest_names(const struct path_set *set, const struct name_list *list, name_reader *read_name)
{
    CLEANUP(arena_free) struct arena names = {0};
    vec_foreach (word, &list->names) {
        const char *name = nearest_name(set, read_name, *word, &names);
        if (name && !text_equals(name, *word)) {
            console_say("did you mean '%s' for '%s'?", name, *word);
            return;
        }
    }
}

static void explain_emptiness(const struct path_set *paths, const struct report_plan *plan, const char *path)
{
    if (filter_is_empty(plan->filter) && !plan->hides_orphans && !plan->hides_unresolved) {
        console_say("'%s' holds no %s", path, plan->counts_branches ? "branches" : "samples");
        return;
    }
    console_say("no sample in '%s' matches the filter", path);
    suggest_names(paths, &plan->filter->comms, comm_name);
    suggest_names(paths, &plan->filter->modules, module_name);
    suggest_names(paths, &plan->filter->symbols, function_name);
}

static uint64_t count_guest_samples(const struct path_set *set)
{
    uint64_t count = 0;
    vec_foreach (path, &set->paths)
        if (path_context(set, path)->is_hidden && is_guest_mode(site_by_id(&set->sites, path->leaf)->cpumode))
            count += path->amount.samples;
    return count;
}

void report_warn_of_gaps(const struct path_set *paths, const struct report_plan *plan, bool is_empty, const char *path)
{
    warn_of_losses(paths->sites.profile);
    uint64_t guest_samples = count_guest_samples(paths);
    if (guest_samples)
        console_say("%" PRIu64 " samples from inside virtual machines count towards the totals only", guest_samples);
    if (paths->cut_samples && !plan->max_depth)
        console_say("the stacks of %" PRIu64
                    " samples are cut to %d frames, as in perf; --max-stack %d shows them whole",
                    paths->cut_samples, DEFAULT_MAX_DEPTH, MAX_STACK_DEPTH);
    if (is_empty)
        explain_emptiness(paths, plan, path);
}
