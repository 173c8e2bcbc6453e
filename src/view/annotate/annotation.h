/* One function as lines of source and instructions, each with its share of the samples.
 * The lines are made once; the weights can be replaced at any time, with no new disassembly. Not thread-safe. */
#pragma once

#include "base/arena.h"
#include "binary/disassembly.h"
#include "profile/python_callers.h"

#define NO_LINE SIZE_MAX

struct annotation_options {
    struct disassembly_options disassembly;
    const char *prefix;    /* goes before source paths; may be NULL */
    uint64_t prefix_strip; /* how many of their first folders it replaces */
    bool without_source;   /* read no debug information: the lines are instructions alone, with no file */
};

struct hits {
    uint64_t samples, period;
};

static inline void hits_add(struct hits *sum, struct hits more)
{
    sum->samples += more.samples;
    sum->period += more.period;
}

/* Samples at that frame. A frame may be listed any number of times. */
struct frame_hits {
    const struct frame *frame;
    uint32_t column;
    struct hits hits;
    enum hit_role role;
};

/* One event. */
struct annotation_column {
    const char *name;
    struct hits total; /* in the whole recording */
};

/* It may hold the frames of any functions: an annotation picks out its own, and keeps no pointer to the arrays. */
struct annotation_weights {
    const struct annotation_column *columns;
    size_t column_count; /* at least 1 */
    const struct frame_hits *frames;
    size_t frame_count;
};

enum percent_type {
    PERCENT_LOCAL_PERIOD, /* local: of the function; global: of the recording */
    PERCENT_LOCAL_HITS,
    PERCENT_GLOBAL_PERIOD,
    PERCENT_GLOBAL_HITS
};

enum annotation_line_kind {
    LINE_INSTRUCTION,
    LINE_SOURCE,
    LINE_PYTHON, /* source that has hits, as an instruction has */
    LINE_PLACE   /* "FUNCTION (inlined) at FILE:LINE": what follows comes from another function or file */
};

/* Texts have no control characters, not even tabs, but may be any other bytes. */
struct annotation_line {
    enum annotation_line_kind kind;
    const char *text; /* of an instruction, the short form: "jne     2c", "call    malloc@plt" */
    const char *file; /* NULL if unknown */
    uint32_t line_number;

    /* Of an instruction. */
    const struct instruction *instruction; /* its address, flow, encoding, and objdump's own text */
    uint64_t offset;                       /* from the function's start */
    size_t jump_line;                      /* where it jumps to within the function, or NO_LINE */
    uint32_t jump_sources;                 /* how many jump here */
    struct hits *hits;                     /* one for each column; of Python too, and NULL for the rest */
};

struct annotation {
    struct profile *profile;
    const struct function *function;
    const char *path; /* of the program or library, as recorded */
    VEC(struct annotation_line) lines;
    VEC(struct annotation_column) columns;
    VEC(struct hits) sums;   /* of the function, for each column */
    VEC(const char *) notes; /* a line each: why source is absent or not to be trusted, and what to do */
    bool is_python;          /* see view/annotate/python.h */

    /* Private. */
    struct binary *binary;
    const struct bpf_program *bpf_program; /* in place of a binary */
    uint64_t start;                        /* of the function, in the addresses of that binary */
    uint64_t shift;                        /* from those addresses to the function's */
    struct disassembly disassembly;
    VEC(struct hits) hits; /* for each instruction, for each column */
    struct arena arena, column_names;
};

/* An inlined function gives the annotation of its host. The profile must outlive the result. */
MUST_USE struct error *annotation_open(struct profile *profile, const struct function *function,
                                       const struct annotation_options *options,
                                       const struct annotation_weights *weights, struct annotation **out);
void annotation_close(struct annotation *annotation);
DEFINE_CLEANUP(struct annotation *, annotation_close)

/* Replaces the columns and all the hits. */
void annotation_weigh(struct annotation *annotation, const struct annotation_weights *weights);

/* 0 for a line that is no instruction. */
double annotation_percent(const struct annotation *annotation, const struct annotation_line *line, size_t column,
                          enum percent_type type);

/* The function that a line calls or jumps to, through a PLT stub too if its target is in the same binary.
 * NULL if there is none, or it cannot be known. */
const struct function *annotation_callee(const struct annotation *annotation, const struct annotation_line *line);

bool annotation_has_samples(const struct annotation *annotation, const struct annotation_line *line);

/* As --percent-type spells it. */
const char *percent_type_name(enum percent_type type);

/* Whether that address of the binary lies in the function. */
static inline bool annotation_holds(const struct annotation *annotation, uint64_t address)
{
    return address - annotation->start < annotation->function->size;
}
