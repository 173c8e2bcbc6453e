#include "binary/sdt.h"

#define NOTE_OWNER "stapsdt"

enum {
    NOTE_TYPE = 3,
    NOTE_ALIGNMENT = 4
};

static void read_marker(const struct elf_file *file, struct cursor in, sdt_markers *markers)
{
    struct sdt_marker marker = {.address = elf_file_word(file, &in)};
    uint64_t linked_base = elf_file_word(file, &in);
    marker.semaphore = elf_file_word(file, &in);
    marker.provider = cursor_string(&in);
    marker.name = cursor_string(&in);
    marker.arguments = cursor_string(&in);

    /* Prelinking moves the code and this section, but leaves the notes as they were. */
    const struct elf_section *base = elf_file_find_section(file, ".stapsdt.base");
    uint64_t shift = base && linked_base ? base->address - linked_base : 0;
    if (in.failed || !marker.address)
        return;
    marker.address += shift;
    marker.semaphore += marker.semaphore ? shift : 0;
    vec_push(markers, marker);
}

sdt_markers sdt_read(struct elf_file *file)
{
    sdt_markers markers = {0};
    struct section notes;
    if (!elf_file_section(file, ".note.stapsdt", &notes))
        return markers;
    struct cursor in = elf_file_cursor(file, notes.bytes, notes.size);
    while (cursor_left(&in)) {
        uint32_t owner_size = cursor_u32(&in);
        uint32_t size = cursor_u32(&in);
        uint32_t type = cursor_u32(&in);
        const void *owner = cursor_bytes(&in, align_up(owner_size, NOTE_ALIGNMENT));
        struct cursor content = cursor_slice(&in, align_up(size, NOTE_ALIGNMENT));
        if (!in.failed && type == NOTE_TYPE && owner_size == sizeof NOTE_OWNER &&
            memcmp(owner, NOTE_OWNER, owner_size) == 0)
            read_marker(file, content, &markers);
    }
    return markers;
}
