/* A BPF program as a recording stores it: the kernel's bpf_prog_info, whose pointers have become offsets into the
 * arrays that follow it. What is parsed points into the stored bytes, and into the arena. */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/intern.h"

/* The format's numbers for the arrays of a program. */
enum bpf_array {
    STORED_CODE = 0,
    STORED_ADDRESSES = 3,
    STORED_SIZES,
    STORED_FUNCTIONS,
    STORED_LINES,
    STORED_LINE_ADDRESSES,
    STORED_TAGS
};

/* The source of the machine code from this address on, as the program's BTF quotes it. */
struct bpf_line {
    uint64_t address;
    const char *file, *text;
    uint32_t number;
};

struct bpf_function {
    uint64_t address;
    uint32_t size;
    const char *name;    /* as the kernel's symbol: bpf_prog_TAG_NAME */
    const uint8_t *code; /* NULL if it is not stored */
};

struct bpf_program {
    uint32_t id;
    const char *tagged_name; /* bpf_prog_TAG, with the tag of the whole program */
    uint32_t function_count, line_count;
    struct bpf_function *functions;
    const struct bpf_function **by_address; /* the same */
    struct bpf_line *lines;                 /* of all its functions, by address */
};

struct bpf_place {
    const struct bpf_program *program;
    const struct bpf_function *function;
};

/* The functions with code, by address, size and tag. A zeroed one is empty. */
struct bpf_index {
    struct intern_table keys;
    VEC(struct bpf_place) places; /* by the number of the key */
};

void bpf_index_free(struct bpf_index *index);

/* One entry of the BPF_PROG_INFO feature. The BTF is the program's own, and may be empty. */
struct bpf_program bpf_program_parse(struct cursor stored, struct cursor btf, struct arena *arena);

/* The program's function that holds the address, or NULL. */
const struct bpf_function *bpf_function_at(const struct bpf_program *program, uint64_t address);

struct recording;

/* The stored function with code that a KSYMBOL record of that name, address and size means, or NULL. */
const struct bpf_function *bpf_function_find(const struct recording *recording, const struct bpf_function *symbol,
                                             const struct bpf_program **program);
