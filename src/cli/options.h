/* A command's options as one table, which drives parsing, --help, the manual page and completion.
 * The syntax is perf's: -abc, -F99, -F 99, --name=value, --name value, --no-name, and any unambiguous prefix of one of
 * perf's names. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

enum option_kind {
    OPTION_END,
    OPTION_FLAG,    /* bool; --no-NAME clears it. A name that starts with "no-" is cleared by the rest of it. */
    OPTION_SWITCH,  /* enum choice: a flag that can tell whether it was given */
    OPTION_COUNT,   /* int; each use adds one */
    OPTION_STRING,  /* const char * */
    OPTION_NUMBER,  /* uint64_t */
    OPTION_CUSTOM,  /* calls `parse` */
    OPTION_LACKING, /* perf has it and sear does not: refused by name, with `help`, if any, as the advice */
};

enum choice {
    CHOICE_UNSET,
    CHOICE_NO,
    CHOICE_YES
};

enum option_trait {
    OPTION_OWN = 1,            /* not perf's, so it must be spelled in full */
    OPTION_VALUE_ATTACHED = 2, /* the value is optional, and only ever attached: -z3, --name=3 */
    OPTION_VALUE_OPTIONAL = 4, /* the value is optional, and may be the next word unless that starts with '-' */
    OPTION_NEGATABLE = 8,      /* a custom option that takes --no-NAME */
};

struct option_use {
    const struct option_spec *spec;
    const char *value; /* NULL if none was given */
    bool negated;
};

struct option_spec {
    char letter;      /* or 0 */
    const char *name; /* or NULL */
    enum option_kind kind;
    size_t offset;     /* of its field in the command's settings */
    const char *value; /* what --help calls the value, as in "FILE"; NULL if it takes none. It decides what
                        * completes the value: see completion_values.c. */
    const char *help;
    unsigned traits;
    struct error *(*parse)(void *field, const struct option_use *use); /* with offset 0, the field is the settings */
    const char *choices; /* the usual values, with blanks between them, for completion; or NULL */
};

/* Options that several commands share: a table, and where its settings lie inside the command's. */
struct option_group {
    const struct option_spec *options; /* ends with OPTION_END */
    size_t offset;
};

struct config;

/* One run of a command. */
struct invocation {
    int argc;
    char **argv; /* ended by NULL; until it is parsed, the first is the command's name */
    const struct config *config;
    int status; /* to exit with; it starts as 0, and an error makes that 1 */
};

struct command {
    const char *name;                  /* "" for the options before a command */
    const char *summary;               /* one line, for the list of commands */
    const char *usage;                 /* what follows "sear NAME"; one line for each form */
    const char *description;           /* paragraphs for --help, or NULL */
    const struct option_group *groups; /* ends with one that has no options */
    struct option_spec operand;        /* for completion: only its value and choices count */
    bool stops_at_first_operand;       /* what follows is another program's command line */

    struct error *(*run)(struct invocation *call);
};

/* `spec` points at each option of the command in turn, and `group` at the group that holds it. */
#define foreach_option(group, spec, command)                                                                           \
    for (const struct option_group *group = (command)->groups; (group) && (group)->options; (group)++) /* NOLINT */    \
        for (const struct option_spec *spec = (group)->options; (spec)->kind != OPTION_END; (spec)++)  /* NOLINT */

/* "record" follows "sear" after a blank, and "" does not. */
static inline const char *command_gap(const struct command *command)
{
    return *command->name ? " " : "";
}

/* The option that -LETTER or --NAME stands for, as options_parse reads them. NULL if there is none, or it is negated.
 */
const struct option_spec *option_of_letter(const struct command *command, char letter);
const struct option_spec *option_of_name(const struct command *command, const char *name);

/* Fills the settings. Moves the operands to the front of argv, ends them with NULL and sets argc to their number.
 * On -h and --help it prints the help and exits. */
MUST_USE struct error *options_parse(const struct command *command, void *settings, struct invocation *call);

/* After parsing: an error with that hint if there are more operands than the command takes. */
MUST_USE struct error *options_limit_operands(const struct invocation *call, int most, const char *hint);
