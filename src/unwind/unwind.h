/* Registers and a copy of the stack in, the addresses of the callers out. It needs no process, and guesses nothing. */
#pragma once

#include "base/arch.h"
#include "binary/binary.h"
#include "perfdata/sample.h"

/* Why a stack could not be finished. Recordings store these numbers, which stay below MARK_SIZE. */
enum truncation {
    TRUNCATION_NONE = 0,
    TRUNCATION_STACK_COPY = 1,  /* it is deeper than the copy */
    TRUNCATION_NO_BINARY = 2,   /* the file of some frame was not found */
    TRUNCATION_NO_RULES = 3,    /* some frame has no unwind data */
    TRUNCATION_BAD_FRAME = 4,   /* the rules led to no caller that can be true */
    TRUNCATION_DEPTH = 5,       /* it has more frames than there is room for */
    TRUNCATION_UNSUPPORTED = 6, /* sear cannot unwind this architecture or ABI */
    TRUNCATION_CHAIN = 7,       /* the frame-pointer chain ends, or runs into code that keeps no frame pointer */
    TRUNCATION_CAUSES
};

/* The executable mapping around an address. */
struct code_region {
    uint64_t start, end, file_offset;
    struct binary *binary; /* NULL for anonymous code, and for a file that was not found */
    bool is_anonymous;
};

struct unwind_input {
    enum arch arch;
    const struct sample_fields *sample; /* its user registers, its stack copy, and the kernel's frame-pointer chain */

    /* Equal values promise equal answers from find_code, for the life of the unwinder. Never NULL. */
    const void *space;
    bool (*find_code)(const void *space, uint64_t address, struct code_region *out);

    /* Ends the stack where a frame-pointer chain would, even within the copy, so that its root does not depend on its
     * depth. The copy then serves only to get from the leaf to the first frame record. */
    bool keeps_to_chain;
};

struct unwind_result {
    size_t depth;
    enum truncation truncation;
};

/* One for each thread. It caches rules, and must not outlive the binaries or spaces that it has seen. */
struct unwinder;

struct unwinder *unwinder_new(void);
void unwinder_free(struct unwinder *unwinder);

/* Spaces may end, if another epoch is named before the next walk. The first epoch is 0. */
void unwinder_set_epoch(struct unwinder *unwinder, uint32_t epoch);

/* Where the frames of a walk lie, leaf first. Those that only the kernel's chain gave have no place. */
struct frame_places {
    uint64_t *stack_pointers; /* the owner's, with room for as many as a walk has addresses */
    size_t count;
};

/* Every later walk that gets past its leaf fills them. NULL ends that. */
void unwinder_keep_places(struct unwinder *unwinder, struct frame_places *places);

/* A hint that a copy of the stack from that address on will be unwound soon. It reads nothing. */
void unwinder_expect(const struct unwinder *unwinder, const uint8_t *copy, size_t size, uint64_t address);

/* Writes the user stack, leaf first. Each address lies in the instruction that its frame was running: the exact
 * address for the leaf and for a frame that a signal interrupted, and one before the return address for a caller.
 * A sample with no user registers, as of a kernel thread, has depth 0 and is not truncated. */
struct unwind_result unwind(struct unwinder *unwinder, const struct unwind_input *input, uint64_t *addresses,
                            size_t capacity);

/* How much of a frame-pointer chain is true: the sampled instruction, then return addresses. It needs no sample.
 * From the first frame whose file is missing, nothing can be told, and the rest is passed with no truncation. */
struct unwind_result unwind_check_chain(struct unwinder *unwinder, const struct unwind_input *input,
                                        const packed_u64 *chain, size_t size);

/* The address of the sample's stack copy, or 0 if that is unknown. */
uint64_t unwind_stack_pointer(enum arch arch, const struct sample_fields *sample);

/* What to ask of the kernel in sample_regs_user. 0 for an architecture that sear cannot unwind. */
uint64_t unwind_register_mask(enum arch arch);

/* The least part of that which will do: the stack pointer and then the program counter. The frame pointer is then
 * worked out from the code where it is needed. */
uint64_t unwind_place_mask(enum arch arch);
