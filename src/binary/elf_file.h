/* One ELF image of either class and byte order, mapped or in memory. It holds no descriptor, and any thread may ask
 * anything. All that it gives lives until it is closed. */
#pragma once

#include <sys/stat.h>

#include "base/cursor.h"
#include "base/vec.h"
#include "binary/binary.h"

struct elf_segment {
    uint32_t type, flags;
    uint64_t offset, address, file_size, alignment;
};

struct elf_section {
    const char *name; /* "" if it has none */
    uint32_t type, link, info;
    uint64_t flags, address, offset, size, alignment, entry_size; /* as the header has them */
    uint32_t high_indexes; /* of a symbol table: the number of its SHT_SYMTAB_SHNDX section, or 0 */
};

/* Read-only to its users. */
struct elf_file {
    char *path;
    const uint8_t *bytes;
    size_t size;
    struct stat status;  /* zero for an image in memory */
    uint32_t generation; /* of the inode; 0 where the file system does not tell */
    bool is_mapped, is_64_bit, is_swapped;
    uint16_t type, machine;
    enum arch arch;
    uint64_t entry_point;
    struct build_id build_id;
    VEC(struct elf_segment) segments;
    VEC(struct elf_section) sections;
    const struct notifier *notifier;   /* may be NULL */
    struct inflated_section *inflated; /* private; one for each section */
};

/* The error's number is ENOEXEC for a file that is not ELF. A kernel module may be compressed; the addresses of its
 * code are offsets from where it is loaded. */
MUST_USE struct error *elf_file_open(const char *path, struct elf_file **out);

/* Takes over bytes from malloc, even on failure. The name stands for the path. */
MUST_USE struct error *elf_file_from_memory(const char *name, void *bytes, size_t size, struct elf_file **out);

/* Accepts NULL. */
void elf_file_close(struct elf_file *file);
DEFINE_CLEANUP(struct elf_file *, elf_file_close)

/* The header of the first section of that name that has bytes in this file, or NULL. ".debug_x" also finds the
 * older ".zdebug_x". Inflates nothing. */
const struct elf_section *elf_file_find_section(const struct elf_file *file, const char *name);

/* The content, inflated on first use (zlib or zstd) under a lock of that section's own. False if the header is NULL
 * or the content is absent or damaged. */
bool elf_file_read_section(struct elf_file *file, const struct elf_section *header, struct section *out);

/* Both steps in one. */
bool elf_file_section(struct elf_file *file, const char *name, struct section *out);

/* Gives the mapped pages of that part of the file back. They stay readable. */
void elf_file_release_pages(const struct elf_file *file, uint64_t offset, uint64_t size);

/* As binary_bytes_at. */
bool elf_file_bytes_at(const struct elf_file *file, uint64_t address, struct section *out);

/* A cursor in the file's byte order. */
static inline struct cursor elf_file_cursor(const struct elf_file *file, const void *bytes, size_t size)
{
    struct cursor in = cursor_over(bytes, size);
    in.swapped = file->is_swapped;
    return in;
}

/* An address or a size, as wide as the file's class. */
static inline uint64_t elf_file_word(const struct elf_file *file, struct cursor *in)
{
    return file->is_64_bit ? cursor_u64(in) : cursor_u32(in);
}

/* The string at that offset of a string table. "" if it is not wholly inside. */
const char *elf_string(const struct section *table, uint64_t offset);

/* Looks for a build id among ELF notes whose parts are padded to that alignment. */
bool elf_notes_build_id(struct cursor notes, uint64_t alignment, struct build_id *out);
