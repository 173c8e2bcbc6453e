#include <linux/bpf.h>
#include <linux/btf.h>

#include "perfdata/feature_parsers.h"

/* A stored program: its bpf_prog_info, whose pointers have become offsets into the arrays that follow. */
struct stored_program {
    struct bpf_prog_info info;
    struct cursor arrays;
};

static void read_stored_program(struct cursor *in, struct stored_program *out)
{
    uint32_t info_size = cursor_u32(in);
    uint32_t arrays_size = cursor_u32(in);
    cursor_u64(in); /* which arrays are stored */
    const void *info = cursor_bytes(in, info_size);
    memset(&out->info, 0, sizeof out->info);
    if (info)
        memcpy(&out->info, info, min_u64(info_size, sizeof out->info));
    out->arrays = cursor_slice(in, arrays_size);
}

static struct cursor array_item(const struct stored_program *program, uint64_t offset, size_t index, size_t item_size)
{
    struct cursor in = program->arrays;
    cursor_seek(&in, offset);
    cursor_array(&in, index, item_size);
    return in;
}

static struct cursor find_btf(const struct features *features, uint32_t id)
{
    const struct feature_section *section = &features->sections[FEATURE_BPF_BTF];
    struct cursor in = cursor_over(section->bytes, section->size);
    for (uint32_t left = cursor_u32(&in); left && !in.failed; left--) {
        uint32_t found = cursor_u32(&in);
        struct cursor btf = cursor_slice(&in, cursor_u32(&in));
        if (found == id)
            return btf;
    }
    return cursor_over(NULL, 0);
}

/* The bytes that follow a struct btf_type. */
static uint64_t btf_type_extra_size(uint32_t info)
{
    switch (BTF_INFO_KIND(info)) {
    case BTF_KIND_INT:
    case BTF_KIND_VAR:
    case BTF_KIND_DECL_TAG:
        return sizeof(uint32_t);
    case BTF_KIND_ARRAY:
        return sizeof(struct btf_array);
    case BTF_KIND_ENUM:
    case BTF_KIND_FUNC_PROTO:
        return BTF_INFO_VLEN(info) * sizeof(struct btf_param);
    case BTF_KIND_STRUCT:
    case BTF_KIND_UNION:
    case BTF_KIND_DATASEC:
    case BTF_KIND_ENUM64:
        return BTF_INFO_VLEN(info) * sizeof(struct btf_member);
    default:
        return 0;
    }
}

/* The name of each type, from type 1 on. */
static string_list btf_type_names(struct cursor btf)
{
    string_list names = {0};
    struct btf_header header;
    const void *bytes = cursor_bytes(&btf, sizeof header);
    if (!bytes)
        return names;
    memcpy(&header, bytes, sizeof header);
    cursor_seek(&btf, (uint64_t)header.hdr_len + header.type_off);
    for (struct cursor types = cursor_slice(&btf, header.type_len); cursor_left(&types);) {
        struct cursor name = btf;
        cursor_seek(&name, (uint64_t)header.hdr_len + header.str_off + cursor_u32(&types));
        vec_push(&names, cursor_string(&name));
        cursor_bytes(&types, sizeof(uint32_t) + btf_type_extra_size(cursor_u32(&types)));
    }
    return names;
}

static const char *function_name(struct recording *recording, const struct stored_program *program,
                                 const string_list *type_names, size_t index)
{
    const struct bpf_prog_info *info = &program->info;
    struct cursor tags = array_item(program, info->prog_tags, index, BPF_TAG_SIZE);
    const void *tag_bytes = cursor_bytes(&tags, BPF_TAG_SIZE);
    struct build_id tag = build_id_from(tag_bytes ? tag_bytes : info->tag, BPF_TAG_SIZE);

    struct cursor function = array_item(program, info->func_info, index, info->func_info_rec_size);
    cursor_u32(&function); /* its first instruction */
    AUTO_FREE char *program_name = xstrndup(info->name, sizeof info->name);
    uint32_t type = cursor_u32(&function);
    const char *name = type && type <= type_names->count ? type_names->items[type - 1] : "";
    if (!*name)
        name = info->nr_jited_ksyms == 1 ? program_name : "F";
    char text[BUILD_ID_TEXT_SIZE];
    return arena_printf(&recording->arena, "bpf_prog_%s%s%.128s", build_id_format(&tag, text), *name ? "_" : "", name);
}

static void add_program(struct recording *recording, const struct stored_program *stored)
{
    struct bpf_program program = {.id = stored->info.id};
    struct cursor addresses = array_item(stored, stored->info.jited_ksyms, 0, 0);
    struct cursor sizes = array_item(stored, stored->info.jited_func_lens, 0, 0);
    AUTO_VEC string_list type_names = btf_type_names(find_btf(recording->features, stored->info.btf_id));
    program.function_count = (uint32_t)min_u64(stored->info.nr_jited_ksyms, cursor_left(&addresses) / sizeof(uint64_t));
    program.functions = arena_alloc(&recording->arena, (program.function_count + 1) * sizeof *program.functions);
    for (size_t i = 0; i < program.function_count; i++) {
        program.functions[i].address = cursor_u64(&addresses);
        program.functions[i].size = cursor_u32(&sizes);
        program.functions[i].name = function_name(recording, stored, &type_names, i);
    }
    vec_push(&recording->features->bpf_programs, program);
}

void read_bpf_programs(struct recording *recording, struct cursor *in)
{
    /* These are images of kernel structures, which perf too reads in its own byte order only. */
    if (in->swapped)
        return;
    recording->features->bpf_programs.count = 0;
    for (uint32_t left = cursor_u32(in); left && !in->failed; left--) {
        struct stored_program stored;
        read_stored_program(in, &stored);
        if (!in->failed)
            add_program(recording, &stored);
    }
}

void read_bpf_btf(struct recording *recording, struct cursor *in)
{
    struct features *features = recording->features;
    for (uint32_t left = cursor_u32(in); left && !in->failed; left--) {
        vec_push(&features->btf_ids, cursor_u32(in));
        cursor_bytes(in, cursor_u32(in));
    }
    if (!features_has(features, FEATURE_BPF_PROGRAMS))
        return;
    const struct feature_section *section = &features->sections[FEATURE_BPF_PROGRAMS];
    struct cursor programs = cursor_over(section->bytes, section->size);
    programs.swapped = in->swapped;
    read_bpf_programs(recording, &programs);
}
