#include "binary/elf_file.h"

#include <elf.h>
#include <errno.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/text.h"
#include "binary/elf_packing.h"
#include "binary/inflate.h"

struct inflated_section {
    pthread_mutex_t lock;
    bool tried;
    uint8_t *bytes;
    size_t size;
};

struct header_table {
    uint64_t offset, count;
    uint16_t entry_size;
};

static struct cursor range_of(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    struct cursor in = elf_file_cursor(file, file->bytes, file->size);
    cursor_seek(&in, offset);
    return cursor_slice(&in, size);
}

static struct cursor table_entry(const struct elf_file *file, const struct header_table *table, uint64_t index)
{
    return range_of(file, table->offset + index * table->entry_size, table->entry_size);
}

static void read_segments(struct elf_file *file, const struct header_table *table)
{
    for (uint64_t i = 0; i < table->count; i++) {
        struct cursor in = table_entry(file, table, i);
        struct elf_segment segment = {.type = cursor_u32(&in)};
        if (file->is_64_bit)
            segment.flags = cursor_u32(&in);
        segment.offset = elf_file_word(file, &in);
        segment.address = elf_file_word(file, &in);
        elf_file_word(file, &in); /* the physical address */
        segment.file_size = elf_file_word(file, &in);
        elf_file_word(file, &in); /* the size in memory */
        if (!file->is_64_bit)
            segment.flags = cursor_u32(&in);
        segment.alignment = elf_file_word(file, &in);
        if (in.failed)
            return;
        vec_push(&file->segments, segment);
    }
}

static bool read_section_header(const struct elf_file *file, struct cursor in, const struct section *names,
                                struct elf_section *section)
{
    section->name = elf_string(names, cursor_u32(&in));
    section->type = cursor_u32(&in);
    section->flags = elf_file_word(file, &in);
    section->address = elf_file_word(file, &in);
    section->offset = elf_file_word(file, &in);
    section->size = elf_file_word(file, &in);
    section->link = cursor_u32(&in);
    section->info = cursor_u32(&in);
    section->alignment = elf_file_word(file, &in);
    section->entry_size = elf_file_word(file, &in);
    return !in.failed;
}

static void attach_high_indexes(struct elf_file *file)
{
    vec_foreach (section, &file->sections)
        if (section->type == SHT_SYMTAB_SHNDX && section->link < file->sections.count)
            file->sections.items[section->link].high_indexes = (uint32_t)(section - file->sections.items);
}

/* A program runs without its section headers, so damage here is no reason to refuse the file. */
static void read_sections(struct elf_file *file, struct header_table table, uint32_t names_index)
{
    struct section names = {0};
    struct elf_section section = {0};
    if (!table.offset || !read_section_header(file, table_entry(file, &table, 0), &names, &section))
        return;

    /* Numbers too large for the file's header are kept in the first section's. */
    if (!table.count)
        table.count = section.size;
    if (names_index == SHN_XINDEX)
        names_index = section.link;

    if (read_section_header(file, table_entry(file, &table, names_index), &names, &section)) {
        struct cursor in = range_of(file, section.offset, section.size);
        names = (struct section){.bytes = in.at, .size = cursor_left(&in)};
    }
    for (uint64_t i = 0; i < table.count && read_section_header(file, table_entry(file, &table, i), &names, &section);
         i++)
        vec_push(&file->sections, section);
    attach_high_indexes(file);

    file->inflated = xcalloc(file->sections.count, sizeof *file->inflated);
    for (size_t i = 0; i < file->sections.count; i++)
        pthread_mutex_init(&file->inflated[i].lock, NULL);
}

bool elf_notes_build_id(struct cursor notes, uint64_t alignment, struct build_id *out)
{
    alignment = alignment == 8 ? 8 : 4;
    while (cursor_left(&notes)) {
        uint32_t name_size = cursor_u32(&notes);
        uint32_t size = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        const char *name = cursor_bytes(&notes, name_size);
        cursor_seek(&notes, align_up(cursor_offset(&notes), alignment));
        const void *content = cursor_bytes(&notes, size);
        if (notes.failed)
            break;
        if (type == NT_GNU_BUILD_ID && name_size == sizeof "GNU" && memcmp(name, "GNU", name_size) == 0) {
            *out = build_id_from(content, size);
            return true;
        }
        cursor_seek(&notes, align_up(cursor_offset(&notes), alignment));
    }
    return false;
}

static void read_build_id(struct elf_file *file)
{
    vec_foreach (section, &file->sections)
        if (section->type == SHT_NOTE &&
            elf_notes_build_id(range_of(file, section->offset, section->size), section->alignment, &file->build_id))
            return;
    vec_foreach (segment, &file->segments)
        if (segment->type == PT_NOTE && elf_notes_build_id(range_of(file, segment->offset, segment->file_size),
                                                           segment->alignment, &file->build_id))
            return;
}

/* The kernel puts a module's lasting code first, section after section. It resizes a PLT, so what follows one has no
 * known place. A section without a place counts as not loaded. */
static void lay_out_module(struct elf_file *file)
{
    uint64_t end = 0;
    bool is_known = true;
    vec_foreach (section, &file->sections) {
        bool is_code = (section->flags & SHF_EXECINSTR) && !text_starts_with(section->name, ".init");
        is_known &= !(is_code && text_starts_with(section->name, ".plt"));
        if (is_code && is_known) {
            section->address = align_up(end, max_u64(section->alignment, 1));
            end = section->address + section->size;
        } else {
            section->flags &= ~(uint64_t)(SHF_ALLOC | SHF_EXECINSTR);
        }
    }
}

static struct error *not_elf(const char *path)
{
    struct error *error = error_new("'%s' is not an ELF file", path);
    error->number = ENOEXEC;
    return error;
}

static struct error *read_headers(struct elf_file *file)
{
    struct cursor in = cursor_over(file->bytes, file->size);
    const uint8_t *ident = cursor_bytes(&in, EI_NIDENT);
    if (!ident || memcmp(ident, ELFMAG, SELFMAG) != 0)
        return not_elf(file->path);
    file->is_64_bit = ident[EI_CLASS] == ELFCLASS64;
    file->is_swapped = (ident[EI_DATA] == ELFDATA2MSB) != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    in.swapped = file->is_swapped;

    struct header_table segments;
    struct header_table sections;
    file->type = cursor_u16(&in);
    file->machine = cursor_u16(&in);
    cursor_u32(&in); /* the version */
    file->entry_point = elf_file_word(file, &in);
    segments.offset = elf_file_word(file, &in);
    sections.offset = elf_file_word(file, &in);
    cursor_u32(&in); /* the flags */
    cursor_u16(&in); /* this header's size */
    segments.entry_size = cursor_u16(&in);
    segments.count = cursor_u16(&in);
    sections.entry_size = cursor_u16(&in);
    sections.count = cursor_u16(&in);
    uint16_t names_index = cursor_u16(&in);
    if (in.failed)
        return not_elf(file->path);

    file->arch = file->is_64_bit && !file->is_swapped ? arch_by_elf_machine(file->machine) : ARCH_OTHER;
    read_segments(file, &segments);
    read_sections(file, sections, names_index);
    read_build_id(file);
    if (file->type == ET_REL)
        lay_out_module(file);
    return NULL;
}

static struct error *adopt(struct elf_file image, const char *path, struct elf_file **out)
{
    CLEANUP(elf_file_closep) struct elf_file *file = xmemdup(&image, sizeof image);
    file->path = xstrdup(path);
    TRY(read_headers(file));
    *out = TAKE(file);
    return NULL;
}

static void unpack_module(struct elf_file *image)
{
    size_t size;
    uint8_t *bytes = inflate_file(image->bytes, image->size, &size);
    if (bytes) {
        munmap((void *)image->bytes, image->size);
        *image = (struct elf_file){.bytes = bytes, .size = size};
    }
}

struct error *elf_file_open(const char *path, struct elf_file **out)
{
    AUTO_CLOSE int fd = -1;
    struct elf_file image = {.is_mapped = true};
    TRY(path_open_untrusted(path, &fd, &image.status));
    image.size = (size_t)image.status.st_size;
    if (image.size < EI_NIDENT)
        return not_elf(path);
    long generation = 0; /* the request names a long, though most file systems write an int */
    if (ioctl(fd, FS_IOC_GETVERSION, &generation) == 0)
        image.generation = (uint32_t)generation;
    image.bytes = mmap(NULL, image.size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (image.bytes == MAP_FAILED)
        return error_system(errno, "cannot map '%s'", path);
    if (strstr(text_base_name(path), ".ko."))
        unpack_module(&image);
    return adopt(image, path, out);
}

struct error *elf_file_from_memory(const char *name, void *bytes, size_t size, struct elf_file **out)
{
    return adopt((struct elf_file){.bytes = bytes, .size = size}, name, out);
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    for (size_t i = 0; i < file->sections.count; i++) {
        pthread_mutex_destroy(&file->inflated[i].lock);
        free(file->inflated[i].bytes);
    }
    free(file->inflated);
    vec_free(&file->sections);
    vec_free(&file->segments);
    if (file->is_mapped)
        munmap((void *)file->bytes, file->size);
    else
        free((void *)file->bytes);
    free(file->path);
    free(file);
}

const char *elf_string(const struct section *table, uint64_t offset)
{
    if (offset >= table->size)
        return "";
    const char *text = (const char *)table->bytes + offset;
    bool is_ended = !table->bytes[table->size - 1] || memchr(text, 0, table->size - offset);
    return is_ended ? text : "";
}

const struct elf_section *elf_file_find_section(const struct elf_file *file, const char *name)
{
    vec_foreach (section, &file->sections) {
        bool is_named = text_equals(section->name, name) || (elf_section_has_old_packing(section) && name[0] == '.' &&
                                                             text_equals(section->name + 2, name + 1));
        if (is_named && section->type != SHT_NOBITS)
            return section;
    }
    return NULL;
}

bool elf_file_read_section(struct elf_file *file, const struct elf_section *header, struct section *out)
{
    if (!header || header->type == SHT_NOBITS)
        return false;
    struct cursor in = range_of(file, header->offset, header->size);
    if (in.failed)
        return false;
    if (!elf_section_is_packed(header)) {
        *out = (struct section){.bytes = in.at, .size = cursor_left(&in), .address = header->address};
        return true;
    }

    struct inflated_section *inflated = &file->inflated[header - file->sections.items];
    SCOPED_LOCK(&inflated->lock);
    if (!inflated->tried) {
        inflated->tried = true;
        inflated->bytes = elf_unpack_section(file, header, in, &inflated->size);
        elf_file_release_pages(file, header->offset, header->size);
    }
    if (inflated->bytes)
        *out = (struct section){.bytes = inflated->bytes, .size = inflated->size, .address = header->address};
    return inflated->bytes != NULL;
}

bool elf_file_section(struct elf_file *file, const char *name, struct section *out)
{
    return elf_file_read_section(file, elf_file_find_section(file, name), out);
}

void elf_file_release_pages(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    uint64_t start = offset & -(uint64_t)getpagesize();
    if (file->is_mapped && offset < file->size)
        madvise((void *)(file->bytes + start), offset - start + min_u64(size, file->size - offset), MADV_DONTNEED);
}

bool elf_file_bytes_at(const struct elf_file *file, uint64_t address, struct section *out)
{
    vec_foreach (segment, &file->segments) {
        if (segment->type != PT_LOAD || segment->offset > file->size)
            continue;
        uint64_t size = min_u64(segment->file_size, file->size - segment->offset);
        uint64_t skipped = address - segment->address;
        if (skipped < size) {
            *out = (struct section){file->bytes + segment->offset + skipped, size - skipped, address};
            return true;
        }
    }
    return false;
}
