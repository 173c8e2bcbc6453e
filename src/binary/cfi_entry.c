#include "binary/cfi_entry.h"

#include <dwarf.h>

enum {
    POINTER_FORMAT_MASK = 0x0f,
    POINTER_BASE_MASK = 0x70,
    LONGEST_AUGMENTATION = 16
};

/* What both kinds of entry start with. */
struct entry_header {
    struct cursor body;
    bool is_common;
    uint64_t common_offset;
};

struct cursor cfi_cursor(const struct section *section)
{
    struct cursor in = cursor_over(section->bytes, section->size);
    in.origin = section->address;
    return in;
}

static uint64_t read_number(struct cursor *in, uint8_t encoding)
{
    switch (encoding & POINTER_FORMAT_MASK) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(in);
    case DW_EH_PE_udata4:
        return cursor_u32(in);
    case DW_EH_PE_sdata4:
        return (int32_t)cursor_u32(in);
    case DW_EH_PE_udata2:
        return cursor_u16(in);
    case DW_EH_PE_sdata2:
        return (int16_t)cursor_u16(in);
    case DW_EH_PE_uleb128:
        return cursor_uleb128(in);
    case DW_EH_PE_sleb128:
        return cursor_sleb128(in);
    default:
        cursor_fail(in);
        return 0;
    }
}

uint64_t cfi_read_pointer(struct cursor *in, uint8_t encoding)
{
    uint64_t place = in->origin + cursor_offset(in);
    uint64_t value = read_number(in, encoding);
    if ((encoding & POINTER_BASE_MASK) == DW_EH_PE_pcrel)
        return place + value;
    if (encoding & POINTER_BASE_MASK)
        cursor_fail(in);
    return value;
}

static struct entry_header read_header(const struct cfi_section *section, struct cursor *in)
{
    uint64_t length = cursor_u32(in);
    bool is_wide = length == UINT32_MAX;
    if (is_wide)
        length = cursor_u64(in);
    uint64_t id_offset = cursor_offset(in);
    struct entry_header header = {.body = cursor_slice(in, length)};
    if (section->is_debug_frame) {
        header.common_offset = is_wide ? cursor_u64(&header.body) : cursor_u32(&header.body);
        header.is_common = header.common_offset == (is_wide ? UINT64_MAX : UINT32_MAX);
    } else {
        uint32_t distance = cursor_u32(&header.body);
        header.common_offset = id_offset - distance;
        header.is_common = distance == 0;
    }
    return header;
}

static bool read_augmentation(struct cursor *in, const char *letters, struct cfi_entry *entry)
{
    if (*letters != 'z')
        return *letters == 0;
    entry->has_augmentation_data = true;
    struct cursor data = cursor_slice(in, cursor_uleb128(in));
    while (*++letters) {
        if (*letters == 'R')
            entry->pointer_encoding = cursor_u8(&data);
        else if (*letters == 'P')
            read_number(&data, cursor_u8(&data));
        else if (*letters == 'L')
            cursor_u8(&data);
        else if (*letters == 'S')
            entry->is_signal_frame = true;
        else if (*letters != 'B' && *letters != 'G') /* arm64's signing key and tagged stacks change no rule */
            return false;
    }
    return !data.failed;
}

static bool read_common_entry(const struct cfi_section *section, uint64_t offset, struct cfi_entry *entry)
{
    struct cursor whole = cfi_cursor(&section->data);
    cursor_seek(&whole, offset);
    struct entry_header header = read_header(section, &whole);
    struct cursor *in = &header.body;
    uint8_t version = cursor_u8(in);
    if (!header.is_common || (version != 1 && version != 3 && version != 4) ||
        !memchr(in->at, 0, min_u64(cursor_left(in), LONGEST_AUGMENTATION)))
        return false;
    const char *augmentation = cursor_string(in);
    if (version == 4) {
        uint8_t address_size = cursor_u8(in);
        uint8_t segment_size = cursor_u8(in);
        if (address_size != sizeof(uint64_t) || segment_size)
            return false;
    }
    entry->code_alignment = cursor_uleb128(in);
    entry->data_alignment = cursor_sleb128(in);
    uint64_t return_column = version == 1 ? cursor_u8(in) : cursor_uleb128(in);
    if (return_column >= CFI_REGISTERS || !read_augmentation(in, augmentation, entry))
        return false;
    entry->return_column = (uint8_t)return_column;
    entry->common_program = *in;
    return !in->failed;
}

bool cfi_read_entry(const struct cfi_section *section, struct cursor *in, struct cfi_entry *out)
{
    struct entry_header header = read_header(section, in);
    struct cursor *body = &header.body;
    *out = (struct cfi_entry){.pointer_encoding = DW_EH_PE_absptr};
    if (body->failed || header.is_common || !read_common_entry(section, header.common_offset, out))
        return false;
    out->start = cfi_read_pointer(body, out->pointer_encoding);
    out->size = read_number(body, out->pointer_encoding);
    if (out->has_augmentation_data)
        cursor_bytes(body, cursor_uleb128(body));
    out->program = *body;
    return !body->failed;
}
