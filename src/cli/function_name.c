#include "cli/function_name.h"

#include "base/text.h"
#include "profile/aggregate.h"
#include "view/flame/plain_name.h"
#include "view/spelling.h"

bool function_is_called(const struct function *function, const char *name)
{
    CLEANUP(output_free) struct output plain = {0};
    plain_name_write(&plain, function->name, true);
    return is_spelled(function->name, name) || is_spelled(output_string(&plain), name) ||
           text_equals(function->mangled, name);
}

static bool is_active(struct profile *profile, const struct frame *frame, const char *name)
{
    const struct frame_scopes *scopes = frame_scopes(profile, frame);
    for (size_t i = 0; i < scopes->count; i++)
        if (scopes->items[i].function && function_is_called(scopes->items[i].function, name))
            return true;
    return false;
}

bool function_has_inlined(struct profile *profile, const struct hot_function *hot, const char *name)
{
    for (size_t i = 0; i < hot->weights.frame_count; i++)
        if (is_active(profile, hot->weights.frames[i].frame, name))
            return true;
    return false;
}

static void classify(UNUSED void *context, UNUSED unsigned worker, const struct sample *sample, struct tally *tally)
{
    tally_add(tally, &(uint64_t){0}, sample->fields.period);
}

bool function_is_on_stacks(struct profile *profile, const char *name)
{
    const struct aggregation aggregation = {{.with_stacks = true}, sizeof(uint64_t), classify, .is_by_code = true};
    CLEANUP(table_free) struct table table = {0};
    CLEANUP(error_freep) struct error *failure = profile_aggregate(profile, &aggregation, &table);
    if (failure)
        return false;
    profile_name_frames(profile, true);
    vec_foreach (frame, &table.frames)
        if (is_active(profile, *frame, name))
            return true;
    return false;
}

struct error *function_suggest_names(struct error *error, const struct hot_list *list, const char *word)
{
    enum {
        MAX_SUGGESTIONS = 3
    };
    CLEANUP(output_free) struct output names = {0};
    const char *shown[MAX_SUGGESTIONS] = {0};
    struct nearest nearest = {.word = word};
    size_t count = 0;
    vec_foreach (hot, &list->functions) {
        const char *name = hot->function->name;
        nearest_consider(&nearest, name);
        if (count < MAX_SUGGESTIONS && strcasestr(name, word) && name != shown[0] && name != shown[1]) {
            output_printf(&names, "%s'%s'", count ? " or " : "", name);
            shown[count++] = name;
        }
    }
    if (count)
        return error_hint(error, "Did you mean %s?", output_string(&names));
    if (nearest.best)
        return error_hint(error, "Did you mean '%s'?", nearest.best);
    return error_hint(error, "'sear report' lists the sampled functions.");
}
