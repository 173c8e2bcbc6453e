/* From a variable's place and type to the kernel's syntax for fetching it, as in "+8(%di):s32". */
#pragma once

#include "events/probe/libdw.h"
#include "events/probe/syntax.h"

/* A value is base + offset, or lies in memory there. */
struct value_place {
    enum {
        PLACE_GONE,        /* optimised out */
        PLACE_UNREACHABLE, /* it exists, but the kernel has no way to say where */
        PLACE_NOT_READY,   /* in a frame that is not set up yet */
        PLACE_VALUE,
        PLACE_MEMORY
    } kind;
    const char *base; /* in the kernel's syntax. NULL for a number, or an address in the probed file. */
    int64_t offset;
    bool is_user;
};

enum {
    MOST_PIECES = 16
};

/* Where the parts of a variable are. A piece of size 0 is all the rest. */
struct value_location {
    struct value_piece {
        uint64_t size;
        struct value_place place;
    } pieces[MOST_PIECES];
};

/* A type in DWARF or in BTF. A zeroed one is void. */
struct type {
    Dwarf_Die die;
    uint32_t id;
    unsigned dimension; /* how many of an array's indexes were applied */
};

/* A type without its typedefs and qualifiers. */
struct type_facts {
    enum {
        TYPE_OTHER,
        TYPE_POINTER,
        TYPE_REFERENCE,
        TYPE_ARRAY,
        TYPE_RECORD
    } kind;
    uint64_t size;
    uint64_t count; /* of an array's elements, or 0 if unknown */
    bool is_signed;
    struct type element; /* what it points at, or is an array of */
};

struct type_member {
    struct type type;
    uint64_t bit_offset, bit_size; /* the size is 0 unless it is a bit field */
};

struct type_system {
    const void *source;
    struct type_facts (*describe)(const void *source, struct type type);
    bool (*find_member)(const void *source, struct type record, const char *name, struct type_member *out);
};

struct variable {
    const char *name;
    const char *type_name;
    bool is_parameter;
    struct type type;
    struct value_location location;
    const char *ranges; /* of the code in which it has a place, as offsets in the function; or NULL */
};

typedef VEC(struct variable) variables;

struct fetch_context {
    struct type_system types;
    struct arena *arena;

    /* The syntax for the memory at an address of the probed file, or NULL if there is none. */
    const char *(*name_address)(const struct fetch_context *context, uint64_t address);
    struct probe_target *target;
    uint64_t probe_address;
};

/* NULL where the kernel cannot fetch it. */
const char *place_text(const struct fetch_context *context, struct value_place place);

/* The argument gives the steps from the variable, and the cast. */
MUST_USE struct error *fetch_text(const struct fetch_context *context, const struct variable *variable,
                                  const struct probe_argument *argument, const char **out);

/* Whether any part of it can be fetched. */
bool variable_is_available(const struct variable *variable);
