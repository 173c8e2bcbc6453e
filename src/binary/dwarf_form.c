#include "binary/dwarf_form.h"

uint64_t dwarf_read_number(struct cursor *in, unsigned size)
{
    switch (size) {
    case 1:
        return cursor_u8(in);
    case 2:
        return cursor_u16(in);
    case 3: {
        uint64_t first = cursor_u16(in), last = cursor_u8(in);
        bool big_endian = in->swapped != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
        return big_endian ? first << 8 | last : first | last << 16;
    }
    case 4:
        return cursor_u32(in);
    case 8:
        return cursor_u64(in);
    default:
        cursor_fail(in);
        return 0;
    }
}

struct cursor dwarf_read_extent(struct cursor *in, struct dwarf_format *format)
{
    uint64_t length = cursor_u32(in);
    format->offset_size = length == DWARF3_LENGTH_64_BIT ? 8 : 4;
    if (length == DWARF3_LENGTH_64_BIT)
        length = cursor_u64(in);

    struct cursor extent = *in;
    if (!cursor_bytes(in, length))
        return *in;
    extent.end = in->at;
    return extent;
}

int dwarf_form_size(const struct dwarf_format *format, uint64_t form)
{
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_flag:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
        return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
        return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
        return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sup8:
    case DW_FORM_ref_sig8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_addr:
        return format->address_size;
    case DW_FORM_ref_addr:
        return format->version == 2 ? format->address_size : format->offset_size;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
        return format->offset_size;
    default:
        return DWARF_SIZE_VARIES;
    }
}

static uint64_t skip_block(struct cursor *in, uint64_t size)
{
    cursor_bytes(in, size);
    return 0;
}

static uint64_t read_varying(struct cursor *in, uint64_t form)
{
    switch (form) {
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
        return dwarf_read_uleb128(in);
    case DW_FORM_sdata:
        return (uint64_t)cursor_sleb128(in);
    case DW_FORM_string: {
        uint64_t offset = cursor_offset(in);
        cursor_string(in);
        return offset;
    }
    case DW_FORM_block1:
        return skip_block(in, cursor_u8(in));
    case DW_FORM_block2:
        return skip_block(in, cursor_u16(in));
    case DW_FORM_block4:
        return skip_block(in, cursor_u32(in));
    case DW_FORM_block:
    case DW_FORM_exprloc:
        return skip_block(in, dwarf_read_uleb128(in));
    default:
        cursor_fail(in);
        return 0;
    }
}

struct dwarf_value dwarf_read_value(struct cursor *in, const struct dwarf_format *format, uint64_t form)
{
    if (form == DW_FORM_indirect)
        form = dwarf_read_uleb128(in);
    int size = dwarf_form_size(format, form);
    if (size == DWARF_SIZE_VARIES)
        return (struct dwarf_value){form, read_varying(in, form)};
    if (size == 0 || size > 8)
        return (struct dwarf_value){form, skip_block(in, size)};
    return (struct dwarf_value){form, dwarf_read_number(in, size)};
}

bool dwarf_read_slot(struct cursor section, uint64_t base, uint64_t index, unsigned size, uint64_t *number)
{
    cursor_seek(&section, base);
    cursor_array(&section, index, size);
    *number = dwarf_read_number(&section, size);
    return !section.failed;
}
