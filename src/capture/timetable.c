#include "capture/timetable.h"

#include "base/text.h"

static bool add_change(struct timetable *timetable, const char *text)
{
    uint64_t time;
    if (!text || !text_to_u64(text, &time) || time > INT32_MAX ||
        (timetable->changes.count && time <= *vec_last(&timetable->changes)))
        return false;
    vec_push(&timetable->changes, time);
    return true;
}

static bool add_spans(struct timetable *timetable, const char *text)
{
    AUTO_FREE char *copy = xstrdup(text);
    for (char *rest = copy; rest;) {
        char *end = strsep(&rest, ",");
        const char *start = strsep(&end, "-");
        if (!add_change(timetable, start) || !add_change(timetable, end))
            return false;
    }
    return true;
}

struct error *timetable_parse(struct timetable *timetable, const char *text)
{
    timetable_free(timetable);
    timetable->starts_off = !text_equals(text, "0");
    if (!timetable->starts_off || text_equals(text, "-1") || add_change(timetable, text) || add_spans(timetable, text))
        return NULL;
    return error_hint(error_new("'%s' is not a delay", text),
                      "Give milliseconds, ascending spans such as 10-20,30-40, or -1 to wait for --control.");
}

void timetable_free(struct timetable *timetable)
{
    vec_free(&timetable->changes);
}
