/* The fields of a line of `script`: which there are, and which of them an event gets. */
#pragma once

#include "base/error.h"
#include "perfdata/recording.h"
#include "view/script/field_list.h"

#define FIELD_CONSTANT(constant, ...) FIELD_##constant,
enum field {
    SCRIPT_FIELDS(FIELD_CONSTANT, FIELD_CONSTANT) FIELD_COUNT
};

/* For help: the names that -F takes, each after a blank. */
#define FIELD_SPELLING(constant, name, ...) " " name
#define FIELD_NO_SPELLING(...)
#define FIELD_NAMES SCRIPT_FIELDS(FIELD_SPELLING, FIELD_NO_SPELLING)

typedef uint64_t field_set;
#define FIELD(name) (UINT64_C(1) << FIELD_##name)

/* Each has its own default fields, and -F can address each. */
enum event_class {
    EVENT_CLASS_HARDWARE,
    EVENT_CLASS_SOFTWARE,
    EVENT_CLASS_TRACEPOINT,
    EVENT_CLASS_RAW,
    EVENT_CLASS_BREAKPOINT,
    EVENT_CLASS_SYNTHESIZED,
    EVENT_CLASS_OTHER,
    EVENT_CLASS_COUNT
};

/* What the uses of -F add up to. A zeroed one leaves the defaults. */
struct field_choices {
    struct field_choice {
        field_set added, removed;
        bool replaces_defaults;
    } by_class[EVENT_CLASS_COUNT];

    /* NULL, or the recording if it has a hardware trace. As in perf, a field that is asked for is then printed even
     * for events that lack it, and the first event of a type decides on the others. */
    const struct recording *traced;
};

/* As -F spells it. NULL for one that only stands in for another. */
const char *field_name(enum field field);

/* Takes in one use of -F: "comm,tid", "+pid,-period" or "sw:comm". */
MUST_USE struct error *fields_choose(struct field_choices *choices, const char *text);

/* Those that some use of -F has named, for any type of event. */
field_set fields_asked_for(const struct field_choices *choices);

/* Fails if a field was asked for by name and the event's samples do not hold it. */
MUST_USE struct error *fields_check(const struct field_choices *choices, const struct event *event);

/* None means that the event's samples are not printed. */
field_set fields_of_event(const struct field_choices *choices, const struct event *event, bool with_call_chain);

struct line;
typedef void field_printer(const struct line *line);

/* NULL for a field that only changes how another is printed. */
field_printer *field_printer_of(enum field field);
