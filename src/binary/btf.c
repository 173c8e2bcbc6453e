#include "binary/btf.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/text.h"
#include "base/vec.h"

enum {
    LARGEST_FILE = 256 << 20,
    LONGEST_CHAIN = 64,
    KIND_ENUM64 = 19 /* older kernel headers lack it */
};

struct btf {
    const struct btf *base;
    uint8_t *bytes;
    struct cursor types, strings;
    uint32_t first_id, first_string;
    VEC(uint32_t) offsets; /* of each type */
};

/* The bytes that follow a type's common header. UINT64_MAX for an unknown kind. */
static uint64_t size_of_details(uint32_t info)
{
    static const struct {
        uint8_t once, each;
    } sizes[KIND_ENUM64 + 1] = {
        [BTF_KIND_INT] = {4, 0},    [BTF_KIND_ARRAY] = {12, 0},   [BTF_KIND_STRUCT] = {0, 12},
        [BTF_KIND_UNION] = {0, 12}, [BTF_KIND_ENUM] = {0, 8},     [BTF_KIND_FUNC_PROTO] = {0, 8},
        [BTF_KIND_VAR] = {4, 0},    [BTF_KIND_DATASEC] = {0, 12}, [BTF_KIND_DECL_TAG] = {4, 0},
        [KIND_ENUM64] = {0, 12},
    };
    unsigned kind = BTF_INFO_KIND(info);
    return kind < ARRAY_SIZE(sizes) ? sizes[kind].once + (uint64_t)sizes[kind].each * BTF_INFO_VLEN(info) : UINT64_MAX;
}

static struct cursor read_area(struct cursor *header, uint32_t header_size)
{
    uint64_t offset = cursor_u32(header);
    uint32_t size = cursor_u32(header);
    struct cursor whole = *header;
    cursor_seek(&whole, header_size + offset);
    struct cursor area = cursor_slice(&whole, size);
    if (area.failed)
        cursor_fail(header);
    return area;
}

static struct error *read_header(struct btf *btf, size_t size)
{
    struct cursor in = cursor_over(btf->bytes, size);
    uint16_t magic = cursor_u16(&in);
    in.swapped = magic != BTF_MAGIC;
    if (in.swapped && __builtin_bswap16(magic) != BTF_MAGIC)
        return error_new("this is not BTF");
    cursor_u16(&in); /* the version and flags */
    uint32_t header_size = cursor_u32(&in);
    btf->types = read_area(&in, header_size);
    btf->strings = read_area(&in, header_size);
    return cursor_error(&in, "BTF header");
}

static struct error *list_types(struct btf *btf)
{
    struct cursor in = btf->types;
    while (cursor_left(&in)) {
        vec_push(&btf->offsets, (uint32_t)cursor_offset(&in));
        cursor_u32(&in); /* the name */
        uint32_t info = cursor_u32(&in);
        cursor_u32(&in); /* the size or the type */
        cursor_bytes(&in, size_of_details(info));
    }
    return cursor_error(&in, "BTF type");
}

struct error *btf_parse(const void *bytes, size_t size, const struct btf *base, struct btf **out)
{
    CLEANUP(btf_closep) struct btf *btf = xcalloc(1, sizeof *btf);
    btf->base = base;
    btf->bytes = xmemdup(size ? bytes : "", size);
    btf->first_id = base ? base->first_id + (uint32_t)base->offsets.count : 1;
    btf->first_string = base ? base->first_string + (uint32_t)cursor_left(&base->strings) : 0;
    TRY(read_header(btf, size));
    TRY(list_types(btf));
    *out = TAKE(btf);
    return NULL;
}

struct error *btf_open(const char *path, const struct btf *base, struct btf **out)
{
    AUTO_FREE char *bytes = NULL;
    size_t size;
    TRY(file_read(path, LARGEST_FILE, &bytes, &size));
    return error_wrap(btf_parse(bytes, size, base, out), "%s", path);
}

void btf_close(struct btf *btf)
{
    if (!btf)
        return;
    vec_free(&btf->offsets);
    free(btf->bytes);
    free(btf);
}

const char *btf_string(const struct btf *btf, uint32_t offset)
{
    while (offset < btf->first_string)
        btf = btf->base;
    struct cursor in = btf->strings;
    cursor_seek(&in, offset - btf->first_string);
    return cursor_string(&in);
}

/* Empty if there is no such type. */
static struct cursor find_type(const struct btf *btf, uint32_t id)
{
    while (id < btf->first_id && btf->base)
        btf = btf->base;
    if (id - btf->first_id >= btf->offsets.count)
        return cursor_over(NULL, 0);
    struct cursor in = btf->types;
    cursor_seek(&in, btf->offsets.items[id - btf->first_id]);
    return in;
}

struct btf_entry btf_entry(const struct btf *btf, uint32_t id)
{
    struct cursor in = find_type(btf, id);
    struct btf_entry entry = {.name = btf_string(btf, cursor_u32(&in))};
    uint32_t info = cursor_u32(&in);
    uint32_t size_or_type = cursor_u32(&in);
    entry.kind = BTF_INFO_KIND(info);
    entry.count = BTF_INFO_VLEN(info);
    switch (entry.kind) {
    case BTF_KIND_INT:
        entry.size = size_or_type;
        entry.is_signed = BTF_INT_ENCODING(cursor_u32(&in)) & BTF_INT_SIGNED;
        break;
    case BTF_KIND_ENUM:
    case KIND_ENUM64:
        entry.size = size_or_type;
        entry.is_signed = BTF_INFO_KFLAG(info);
        break;
    case BTF_KIND_STRUCT:
    case BTF_KIND_UNION:
    case BTF_KIND_FLOAT:
    case BTF_KIND_DATASEC:
        entry.size = size_or_type;
        break;
    case BTF_KIND_ARRAY:
        entry.target = cursor_u32(&in);
        cursor_u32(&in); /* the type of the index */
        entry.count = cursor_u32(&in);
        break;
    default:
        entry.target = size_or_type;
    }
    return entry;
}

/* Without the structure's flag, it is the member's integer type that tells of a bit field. */
static void read_old_bit_field(const struct btf *btf, struct btf_part *member)
{
    uint32_t id = btf_strip(btf, member->type);
    struct btf_entry type = btf_entry(btf, id);
    if (type.kind != BTF_KIND_INT)
        return;
    struct cursor in = find_type(btf, id);
    cursor_bytes(&in, sizeof(struct btf_type));
    uint32_t encoding = cursor_u32(&in);
    member->bit_offset += BTF_INT_OFFSET(encoding);
    member->bit_size = BTF_INT_BITS(encoding) == type.size * 8 ? 0 : BTF_INT_BITS(encoding);
}

bool btf_part(const struct btf *btf, uint32_t id, uint32_t index, struct btf_part *out)
{
    struct cursor in = find_type(btf, id);
    cursor_u32(&in); /* the name */
    uint32_t info = cursor_u32(&in);
    cursor_u32(&in); /* the size or the type */
    bool is_member = BTF_INFO_KIND(info) == BTF_KIND_STRUCT || BTF_INFO_KIND(info) == BTF_KIND_UNION;
    if (index >= BTF_INFO_VLEN(info) || (!is_member && BTF_INFO_KIND(info) != BTF_KIND_FUNC_PROTO))
        return false;
    cursor_array(&in, index, is_member ? sizeof(struct btf_member) : sizeof(struct btf_param));
    *out = (struct btf_part){.name = btf_string(btf, cursor_u32(&in))};
    out->type = cursor_u32(&in);
    if (!is_member)
        return true;
    uint32_t place = cursor_u32(&in);
    if (BTF_INFO_KFLAG(info)) {
        out->bit_offset = BTF_MEMBER_BIT_OFFSET(place);
        out->bit_size = BTF_MEMBER_BITFIELD_SIZE(place);
    } else {
        out->bit_offset = place;
        read_old_bit_field(btf, out);
    }
    return true;
}

uint32_t btf_find(const struct btf *btf, unsigned kind, const char *name)
{
    for (uint32_t i = 0; i < btf->offsets.count; i++) {
        struct btf_entry entry = btf_entry(btf, btf->first_id + i);
        if (entry.kind == kind && text_equals(entry.name, name))
            return btf->first_id + i;
    }
    return 0;
}

uint32_t btf_strip(const struct btf *btf, uint32_t id)
{
    for (unsigned i = 0; i < LONGEST_CHAIN; i++) {
        struct btf_entry entry = btf_entry(btf, id);
        if (entry.kind != BTF_KIND_TYPEDEF && entry.kind != BTF_KIND_CONST && entry.kind != BTF_KIND_VOLATILE &&
            entry.kind != BTF_KIND_RESTRICT && entry.kind != BTF_KIND_TYPE_TAG)
            return id;
        id = entry.target;
    }
    return 0;
}
