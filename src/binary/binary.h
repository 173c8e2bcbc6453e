/* One ELF file together with its debug files. Each index is built on first use, and any thread may ask anything.
 * An address here is the file's own, as its program headers give it. Strings live as long as the binary. */
#pragma once

#include "base/arch.h"
#include "base/build_id.h"
#include "base/error.h"

struct binary;

struct symbol {
    uint64_t start, size;
    const char *name;    /* demangled, as perf prints it */
    const char *mangled; /* as the file has it */
};

/* A function that is active at an address, and the place in its source. */
struct source_scope {
    const char *function; /* demangled; NULL if unknown */
    const char *file;     /* NULL if unknown */
    uint32_t line;
};

struct section {
    const uint8_t *bytes; /* uncompressed; they live as long as the binary */
    size_t size;
    uint64_t address;
};

/* That very file. For the one that a recording means, see binary/locate.h. */
MUST_USE struct error *binary_open(const char *path, struct binary **out);
void binary_close(struct binary *binary);
DEFINE_CLEANUP(struct binary *, binary_close)

enum arch binary_arch(const struct binary *binary);
const struct build_id *binary_build_id(const struct binary *binary);
uint64_t binary_entry_point(const struct binary *binary);

/* False if no loaded segment holds that offset of the file. */
bool binary_address_of_offset(const struct binary *binary, uint64_t file_offset, uint64_t *address);

/* The file's bytes from that address to the end of their segment. False if it has none there. */
bool binary_bytes_at(const struct binary *binary, uint64_t address, struct section *out);

/* From the file itself, or else from its debug file. */
bool binary_section(struct binary *binary, const char *name, struct section *out);

bool binary_find_symbol(struct binary *binary, uint64_t address, struct symbol *out);

/* Where the symbol of that name starts. It searches the whole table. */
bool binary_symbol_address(struct binary *binary, const char *mangled, uint64_t *address);

/* The innermost inlined function first, and last the function that holds them all. Returns how many were written:
 * 0 without debug information. */
size_t binary_find_scopes(struct binary *binary, uint64_t address, struct source_scope *out, size_t capacity);
