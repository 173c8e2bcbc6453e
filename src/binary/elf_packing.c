#include "binary/elf_packing.h"

#include "binary/inflate.h"

enum {
    COMPRESSED_WITH_ZSTD = 2 /* ELFCOMPRESS_ZSTD, which older headers lack */
};

/* "ZLIB", the size in big-endian order, and the stream. */
static uint8_t *inflate_old_section(struct cursor in, size_t *size)
{
    const char *magic = cursor_bytes(&in, 4);
    in.swapped = __BYTE_ORDER__ != __ORDER_BIG_ENDIAN__;
    *size = cursor_u64(&in);
    if (in.failed || memcmp(magic, "ZLIB", 4) != 0)
        return NULL;
    return inflate_zlib(in.at, cursor_left(&in), *size);
}

static uint8_t *inflate_section(const struct elf_file *file, struct cursor in, size_t *size)
{
    uint32_t method = cursor_u32(&in);
    if (file->is_64_bit)
        cursor_u32(&in); /* reserved */
    *size = elf_file_word(file, &in);
    elf_file_word(file, &in); /* the alignment */
    if (method == ELFCOMPRESS_ZLIB)
        return inflate_zlib(in.at, cursor_left(&in), *size);
    return method == COMPRESSED_WITH_ZSTD ? inflate_zstd(in.at, cursor_left(&in), *size) : NULL;
}

void elf_warn_of_packed(const struct elf_file *file, const char *section)
{
    notify_warning(file->notifier,
                   "not using %s of '%s': it is damaged, or unpacks past a limit that SEAR_UNPACK_MB raises", section,
                   file->path);
}

uint8_t *elf_unpack_section(const struct elf_file *file, const struct elf_section *header, struct cursor stored,
                            size_t *size)
{
    uint8_t *bytes =
        header->flags & SHF_COMPRESSED ? inflate_section(file, stored, size) : inflate_old_section(stored, size);
    if (!bytes)
        elf_warn_of_packed(file, header->name);
    return bytes;
}
