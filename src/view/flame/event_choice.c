#include "view/flame/event_choice.h"

#include "base/output.h"
#include "base/text.h"
#include "perfdata/marks.h"

bool flame_event_is(const char *name, const char *wanted)
{
    return text_starts_with(name, wanted) && strchr(":/", name[strlen(wanted)]);
}

bool flame_event_is_time(const char *name)
{
    return flame_event_is(name, "cpu-clock") || flame_event_is(name, "task-clock") ||
           flame_event_is(name, WAITING_EVENT_NAME);
}

/* The count if there is none. */
static size_t find_event(const char *const *names, size_t count, const char *wanted)
{
    size_t found = count;
    for (size_t i = 0; i < count; i++) {
        if (!names[i])
            continue;
        if (!wanted || text_equals(wanted, names[i]))
            return i;
        if (found == count && flame_event_is(names[i], wanted))
            found = i;
    }
    return found;
}

/* Every Intel PT trace has these events, which come after those that are worth drawing. */
static bool is_trace_bookkeeping(const char *name)
{
    return text_equals(name, "cbr") || text_equals(name, "psb");
}

bool flame_find_wall_clock(const char *const *names, size_t count, struct flame_choice *choice)
{
    size_t clock = min_u64(find_event(names, count, "cpu-clock"), find_event(names, count, "task-clock"));
    size_t waiting = find_event(names, count, WAITING_EVENT_NAME);
    if (clock == count || waiting == count)
        return false;
    *choice = (struct flame_choice){clock, waiting};
    return true;
}

struct error *flame_choose_event(const struct flame_source *source, const char *const *names, size_t count,
                                 struct flame_choice *choice)
{
    if (!source->event && flame_find_wall_clock(names, count, choice)) {
        notify_warning(source->notifier, "showing " WALL_CLOCK_NAME ", which is '%s' plus '%s'; -e chooses one event",
                       names[choice->event], names[choice->waiting]);
        return NULL;
    }
    size_t chosen = find_event(names, count, source->event);
    if (!source->event && chosen < count && is_trace_bookkeeping(names[chosen]))
        return error_hint(error_new("the trace gave no samples of the program, only of '%s'", names[chosen]),
                          "It may be shorter than the period. --itrace=i100ig takes a sample every 100 instructions.");
    *choice = (struct flame_choice){chosen, chosen};
    CLEANUP(output_free) struct output others = {0};
    for (size_t i = 0; i < count; i++)
        if (names[i] && i != chosen)
            output_printf(&others, "%s'%s'", others.size ? ", " : "", names[i]);
    if (chosen == count)
        return error_hint(error_new("there are no samples of '%s'", source->event), "There are samples of %s.",
                          output_string(&others));
    if (others.size && !(source->event && text_equals(source->event, names[chosen])))
        notify_warning(source->notifier, "showing '%s' only; -e chooses another event: %s", names[chosen],
                       output_string(&others));
    return NULL;
}
