/* A distinct place in the code, and its names. Each is made once, so equal pointers mean equal places, and each is
 * named once, when first asked. Any thread may ask. All of it lives as long as the profile.
 *
 * Ids are dense, for tables indexed by them, but they differ from run to run: never order an output by them. */
#pragma once

#include <stdatomic.h>

#include "timeline/module.h"

struct jit_code;
struct profile;

struct function {
    uint32_t id;
    const char *name; /* demangled, free of control characters */
    const char *mangled;
    struct module *module;
    uint64_t start, size; /* in the binary's own addresses; those of its host for an inlined function */
    bool is_inlined;      /* each host has its own copy of an inlined function */
};

/* A function that is active at a frame. */
struct scope {
    const struct function *function; /* NULL if unknown */
    const char *file;                /* NULL if unknown */
    uint32_t line;
};

struct frame_scopes {
    size_t count;         /* at least 1 */
    struct scope items[]; /* the innermost inlined function first; the last is frame_function */
};

struct frame {
    struct module *module; /* NULL where nothing was mapped */
    uint64_t offset;       /* in the module's file; the address itself in the kernel and where there is no file */
    uint32_t id;
    uint8_t cpumode; /* PERF_RECORD_MISC_KERNEL and so on */
    bool is_return;  /* the offset is a return address, so the frame is named after the byte before it */

    /* Private. */
    atomic_bool is_named;
    const struct function *function;
    uint64_t address;
    const struct jit_code *jit_code; /* what a jitdump file says lay there at the time, or NULL */
    _Atomic(const struct frame_scopes *) scopes;
};

/* The symbol that holds the frame, or NULL. */
const struct function *frame_function(struct profile *profile, const struct frame *frame);

/* The frame in the binary's own addresses, comparable to function.start; its offset where there is no binary. */
uint64_t frame_address(struct profile *profile, const struct frame *frame);

/* This reads debug information, which frame_function does not. */
const struct frame_scopes *frame_scopes(struct profile *profile, const struct frame *frame);

/* The file that holds a module's code, a vmlinux for the kernel, or NULL. The shift is what must be added to the
 * file's addresses to make them comparable to function.start. */
struct binary *profile_module_code(struct profile *profile, struct module *module, uint64_t *shift);

/* The kernel's symbol at an address of the recording. */
bool profile_kernel_symbol(struct profile *profile, uint64_t address, struct symbol *out);

/* The function at one of that file's addresses, sampled or not, or NULL. */
const struct function *profile_function_at(struct profile *profile, struct module *module, uint64_t address);

/* Whether it is the root that stands for the missing part of a stack. Its function is "[truncated]". */
bool frame_is_truncation(const struct frame *frame);

static inline bool frame_is_python(const struct frame *frame)
{
    return frame->module && frame->module->kind == MODULE_PYTHON;
}

/* NULL unless the frame is Python's. Its function is named after the line that it starts on, and the line after
 * itself: timeline/marked_lines.h. Lines take the place of addresses in such a function. */
const struct marked_line *frame_python_line(const struct profile *profile, const struct frame *frame);

/* Names every frame so far on all cores, so that the calls above are mere look-ups. */
void profile_name_frames(struct profile *profile, bool with_scopes);

/* Above every id so far. */
uint32_t profile_frame_count(const struct profile *profile);

/* The frame for any other address of a sample, such as a branch's end or a data address. */
const struct frame *profile_frame(struct profile *profile, struct module *module, uint64_t offset, uint8_t cpumode,
                                  bool is_return);
