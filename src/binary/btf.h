/* The BPF Type Format: the types and function prototypes of a kernel, a module or a BPF program.
 * Kinds are the BTF_KIND_ values of <linux/btf.h>. Strings live as long as the btf, and any thread may ask. */
#pragma once

#include <linux/btf.h>

#include "base/error.h"

struct btf;

/* Type 0 is void. It, and any id that is out of range, has the kind BTF_KIND_UNKN. */
struct btf_entry {
    unsigned kind;
    const char *name; /* "" if it has none */
    uint32_t size;    /* in bytes, of a number, an enumeration, a structure or a union */
    uint32_t target;  /* what it points at, qualifies, names, holds or returns; for a function, its prototype */
    uint32_t count;   /* of its members, parameters or elements */
    bool is_signed;
};

/* A member of a structure or union, or a parameter of a prototype. The "..." of a prototype has type 0. */
struct btf_part {
    const char *name;
    uint32_t type;
    uint32_t bit_offset;
    uint32_t bit_size; /* 0 unless it is a bit field */
};

/* Copies the bytes, which may be in either byte order. A module's types continue those of the kernel: that is then
 * `base`, which must outlive the result. Otherwise `base` is NULL. */
MUST_USE struct error *btf_parse(const void *bytes, size_t size, const struct btf *base, struct btf **out);

/* The same for a file such as /sys/kernel/btf/vmlinux. */
MUST_USE struct error *btf_open(const char *path, const struct btf *base, struct btf **out);

/* Accepts NULL. */
void btf_close(struct btf *btf);
DEFINE_CLEANUP(struct btf *, btf_close)

/* "" if the offset lies outside the strings. */
const char *btf_string(const struct btf *btf, uint32_t offset);

struct btf_entry btf_entry(const struct btf *btf, uint32_t id);

/* False past the last one, and for a type that has no parts. */
bool btf_part(const struct btf *btf, uint32_t id, uint32_t index, struct btf_part *out);

/* The id of the first type of that kind and name, not counting the base's, or 0. */
uint32_t btf_find(const struct btf *btf, unsigned kind, const char *name);

/* What is left of a type without its typedefs and qualifiers. */
uint32_t btf_strip(const struct btf *btf, uint32_t id);
