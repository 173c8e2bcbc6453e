/* The events that a user asks for, in the syntax of -e. */
#pragma once

#include "base/error.h"
#include "events/pmu.h"
#include "perfdata/recording.h"

/* What the tool measures itself. Such an event is never opened. */
enum tool_event {
    TOOL_EVENT_NONE,
    TOOL_EVENT_DURATION_TIME,
    TOOL_EVENT_USER_TIME,
    TOOL_EVENT_SYSTEM_TIME
};

/* A number that a term gave. A term with no value gives 1. */
struct term_number {
    bool is_set;
    uint64_t value;
};

/* The terms by which one event overrides the options of the command. The parser only collects them. */
struct event_overrides {
    const char *call_graph;  /* call-graph=: fp, dwarf, lbr or no; NULL if not given */
    const char *branch_type; /* branch_type=: as -j, or no; NULL if not given */
    struct term_number time, stack_size, max_stack, max_events /* nr= */;
    struct term_number inherit, overwrite; /* no-inherit and no-overwrite give 0 */
    struct term_number aux_output, aux_sample_size;
    struct term_number per_core; /* percore: stat sums the threads of each core */
};

struct event_spec {
    /* What to count, the modifiers, and the period or frequency if has_rate. The rest is zero, and the caller's.
     * config3 is a word past the attribute of older headers: open whole_attr, with a size that holds it. */
    union {
        struct perf_event_attr attr;
        union event_attr whole_attr;
    };
    const char *name;       /* as perf prints it: "cycles:u", "cpu_core/cycles/", "uncore_imc_0/cas_count_read/" */
    const char *plain_name; /* without the PMU that sear added, so equal for all that one word expanded to */
    enum tool_event tool;

    /* NULL for a software, tracepoint or breakpoint event, and for a generic or raw one unless the processor is
     * hybrid or the user named the PMU. Open the event only on pmu->cpus.
     * In a group on one kind of core, every member has that PMU. */
    struct pmu *pmu;
    bool is_hybrid; /* it counts on one of several kinds of core, so it rests while its task is on another */
    bool is_copy;   /* each kind's group has it, and only that group's hardware events keep it to that kind */

    /* A word can stand for an event on each of several PMUs. These all hold the index of the first of them; any other
     * event holds its own. stat sums them: uncore ones unless --no-merge, hybrid ones with --hybrid-merge. */
    size_t first_alike;

    const char *tracepoint_system, *tracepoint_name; /* NULL for any other kind */
    const char *breakpoint_text;                     /* as written; NULL for any other kind */
    const struct written_probe *probe;               /* of a temporary probe; NULL for any other kind */

    const char *unit;    /* "" if none; "msec" for the two clocks, "ns" for tool events */
    double scale;        /* turns a count into that unit; 1 if none */
    bool is_per_package; /* every CPU of a package reads the same counter */
    bool is_snapshot;    /* a level, not a running total: take no difference between readings */

    size_t leader;          /* an index into the list; its own when it is in no group. Members follow their leader. */
    size_t group_size;      /* of a leader, itself included */
    const char *group_name; /* of the leader of a group in braces, or NULL */

    uint64_t written_config; /* the bits of attr.config that terms gave, be they zero */
    uint64_t default_period; /* that the vendor advises where no option or term sets a rate; or 0 */
    struct event_overrides overrides;
    const char *filter, *cgroup; /* NULL; for the caller to set from --filter and -G */
    int32_t excluded_pid;        /* 0; for the recorder to set, to a process whose samples it drops */
    size_t argument;             /* which call of event_list_parse added it, from 0 */

    bool has_rate;          /* period= or freq=, which win over -c and -F */
    bool has_privilege;     /* u, k or h: the user chose, so there is no falling back to user space */
    bool has_host_or_guest; /* G or H */
    bool has_custom_name;   /* name= */
    bool most_precise;      /* P: the highest precise_ip that opens */
    bool reads_group;       /* S: a sample holds the counts of the whole group */
    bool is_weak_group;     /* W: a group that does not open may be split */
};

struct event_parse_options {
    const char *cputype;             /* --cputype: the one core PMU for events that name none; or NULL */
    const char *vendor_folder;       /* as vendor_catalog_new takes it */
    const struct notifier *notifier; /* for warnings; or NULL */
};

/* A zeroed list is empty. Set its options before parsing, and do not move it afterwards. */
struct event_list {
    struct event_parse_options options;
    VEC(struct event_spec) events;
    size_t argument_count;
    struct pmu_set pmus;
    struct vendor_catalog *vendor_catalog; /* NULL until a name needs it */
    struct arena arena;
};

/* Appends the events of one -e argument. After an error, whose hint points at the column, the list is as it was. */
MUST_USE struct error *event_list_parse(struct event_list *list, const char *text);

/* Restricts an event to user space, and adds the modifier to its name as perf does: "cycles:u", "cycles:Pu". */
void event_list_restrict_to_user(struct event_list *list, size_t index);

/* Fit for CLEANUP(event_list_free). */
void event_list_free(struct event_list *list);
