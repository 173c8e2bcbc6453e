#include <linux/bpf.h>
#include <linux/btf.h>

#include "base/map.h"
#include "base/search.h"
#include "perfdata/feature_parsers.h"

#define TAGGED_NAME_LENGTH (sizeof "bpf_prog_" - 1 + 2 * (size_t)BPF_TAG_SIZE)

struct stored_program {
    struct bpf_prog_info info;
    uint64_t stored_arrays; /* a bit for each */
    struct cursor arrays;
};

static void read_stored_program(struct cursor *in, struct stored_program *out)
{
    uint32_t info_size = cursor_u32(in);
    uint32_t arrays_size = cursor_u32(in);
    out->stored_arrays = cursor_u64(in);
    const void *info = cursor_bytes(in, info_size);
    memset(&out->info, 0, sizeof out->info);
    if (info)
        memcpy(&out->info, info, min_u64(info_size, sizeof out->info));
    out->arrays = cursor_slice(in, arrays_size);
}

static struct cursor array_item(const struct stored_program *program, enum bpf_array array, uint64_t offset,
                                size_t index, size_t item_size)
{
    struct cursor in = program->arrays;
    cursor_seek(&in, offset);
    if (!(program->stored_arrays >> array & 1))
        cursor_fail(&in);
    cursor_array(&in, index, item_size);
    return in;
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

/* Zeroed if there is none. */
static struct btf_header btf_header_of(struct cursor btf)
{
    struct btf_header header = {0};
    const void *bytes = cursor_bytes(&btf, sizeof header);
    if (bytes)
        memcpy(&header, bytes, sizeof header);
    return header;
}

/* The strings end with a zero byte, so that none has to be measured. */
static const char *btf_string_at(struct cursor btf, const struct btf_header *header, uint32_t offset)
{
    cursor_seek(&btf, (uint64_t)header->hdr_len + header->str_off);
    const char *strings = cursor_bytes(&btf, header->str_len);
    return strings && offset < header->str_len && !strings[header->str_len - 1] ? strings + offset : "";
}

/* The name of each type, from type 1 on. */
static string_list btf_type_names(struct cursor btf)
{
    string_list names = {0};
    struct btf_header header = btf_header_of(btf);
    cursor_seek(&btf, (uint64_t)header.hdr_len + header.type_off);
    for (struct cursor types = cursor_slice(&btf, header.type_len); cursor_left(&types);) {
        vec_push(&names, btf_string_at(btf, &header, cursor_u32(&types)));
        cursor_bytes(&types, sizeof(uint32_t) + btf_type_extra_size(cursor_u32(&types)));
    }
    return names;
}

/* Any number of programs may share these, so they are walked once. */
struct program_types {
    struct cursor btf;
    string_list names;
};

struct type_catalog {
    VEC(struct program_types) entries;
    struct map place_by_id; /* in the entries, plus one */
};

static struct type_catalog read_type_catalog(const struct features *features)
{
    struct type_catalog catalog = {0};
    const struct feature_section *section = &features->sections[FEATURE_BPF_BTF];
    struct cursor in = cursor_over(section->bytes, section->size);
    for (uint32_t left = cursor_u32(&in); left && !in.failed; left--) {
        uint32_t id = cursor_u32(&in);
        struct cursor btf = cursor_slice(&in, cursor_u32(&in));
        if (!cursor_left(&btf) || map_get(&catalog.place_by_id, id).number)
            continue;
        vec_push(&catalog.entries, (struct program_types){btf, btf_type_names(btf)});
        map_set_number(&catalog.place_by_id, id, catalog.entries.count);
    }
    return catalog;
}

static struct program_types find_types(const struct type_catalog *catalog, uint32_t id)
{
    uint64_t place = map_get(&catalog->place_by_id, id).number;
    return place && catalog->entries.items ? catalog->entries.items[place - 1] : (struct program_types){0};
}

static void type_catalog_free(struct type_catalog *catalog)
{
    vec_foreach (types, &catalog->entries)
        vec_free(&types->names);
    vec_free(&catalog->entries);
    map_free(&catalog->place_by_id);
}

static const char *tagged_name(struct arena *arena, const void *tag_bytes, const char *name)
{
    struct build_id tag = build_id_from(tag_bytes, BPF_TAG_SIZE);
    char text[BUILD_ID_TEXT_SIZE];
    return arena_printf(arena, "bpf_prog_%s%s%.128s", build_id_format(&tag, text), *name ? "_" : "", name);
}

static const char *function_name(struct arena *arena, const struct stored_program *program,
                                 const string_list *type_names, size_t index)
{
    const struct bpf_prog_info *info = &program->info;
    struct cursor tags = array_item(program, STORED_TAGS, info->prog_tags, index, BPF_TAG_SIZE);
    const void *tag_bytes = cursor_bytes(&tags, BPF_TAG_SIZE);

    struct cursor function = array_item(program, STORED_FUNCTIONS, info->func_info, index, info->func_info_rec_size);
    cursor_u32(&function); /* its first instruction */
    AUTO_FREE char *program_name = xstrndup(info->name, sizeof info->name);
    uint32_t type = index < info->nr_func_info ? cursor_u32(&function) : 0;
    const char *name = type && type <= type_names->count ? type_names->items[type - 1] : "";
    if (!*name)
        name = info->nr_jited_ksyms == 1 ? program_name : "F";
    return tagged_name(arena, tag_bytes ? tag_bytes : info->tag, name);
}

/* The functions' code lies end to end. */
static void read_functions(const struct stored_program *stored, const string_list *type_names, struct arena *arena,
                           struct bpf_program *program)
{
    const struct bpf_prog_info *info = &stored->info;
    struct cursor addresses = array_item(stored, STORED_ADDRESSES, info->jited_ksyms, 0, 0);
    struct cursor sizes = array_item(stored, STORED_SIZES, info->jited_func_lens, 0, 0);
    struct cursor code = array_item(stored, STORED_CODE, info->jited_prog_insns, 0, 0);
    code = cursor_slice(&code, info->jited_prog_len);
    program->function_count = (uint32_t)min_u64(info->nr_jited_ksyms, cursor_left(&addresses) / sizeof(uint64_t));
    program->functions = arena_alloc(arena, (program->function_count + 1) * sizeof *program->functions);
    for (size_t i = 0; i < program->function_count; i++) {
        struct bpf_function *function = &program->functions[i];
        function->address = cursor_u64(&addresses);
        function->size = cursor_u32(&sizes);
        function->name = function_name(arena, stored, type_names, i);
        function->code = function->size ? cursor_bytes(&code, function->size) : NULL;
    }
}

static int compare_functions(const void *a, const void *b)
{
    const struct bpf_function *const *first = a, *const *second = b;
    return compare_u64((*first)->address, (*second)->address);
}

static void order_functions(struct bpf_program *program, struct arena *arena)
{
    program->by_address =
        (const struct bpf_function **)arena_alloc(arena, (program->function_count + 1) * sizeof(void *));
    for (size_t i = 0; i < program->function_count; i++)
        program->by_address[i] = &program->functions[i];
    qsort((void *)program->by_address, program->function_count, sizeof(void *), compare_functions);
}

const struct bpf_function *bpf_function_at(const struct bpf_program *program, uint64_t address)
{
    size_t begun = PARTITION_POINT(i, program->function_count, program->by_address[i]->address <= address);
    const struct bpf_function *function = begun ? program->by_address[begun - 1] : NULL;
    return function && address - function->address < function->size ? function : NULL;
}

static int compare_lines(const void *a, const void *b)
{
    const struct bpf_line *first = a, *second = b;
    return compare_u64(first->address, second->address);
}

static void read_lines(const struct stored_program *stored, struct cursor btf, struct arena *arena,
                       struct bpf_program *program)
{
    const struct bpf_prog_info *info = &stored->info;
    struct btf_header header = btf_header_of(btf);
    struct cursor addresses = array_item(stored, STORED_LINE_ADDRESSES, info->jited_line_info, 0, 0);
    size_t count =
        min_u64(min_u64(info->nr_line_info, info->nr_jited_line_info), cursor_left(&addresses) / sizeof(uint64_t));
    program->lines = arena_alloc(arena, (count + 1) * sizeof *program->lines);
    for (size_t i = 0; header.str_len && i < count; i++) {
        struct cursor in = array_item(stored, STORED_LINES, info->line_info, i, info->line_info_rec_size);
        struct bpf_line *line = &program->lines[program->line_count];
        line->address = cursor_u64(&addresses);
        cursor_u32(&in); /* its first BPF instruction */
        line->file = btf_string_at(btf, &header, cursor_u32(&in));
        line->text = btf_string_at(btf, &header, cursor_u32(&in));
        line->number = BPF_LINE_INFO_LINE_NUM(cursor_u32(&in));
        program->line_count += !in.failed;
    }
    qsort(program->lines, program->line_count, sizeof *program->lines, compare_lines);
}

static struct bpf_program parse_program(const struct stored_program *stored, struct program_types types,
                                        struct arena *arena)
{
    struct bpf_program program = {stored->info.id, tagged_name(arena, stored->info.tag, "")};
    read_functions(stored, &types.names, arena, &program);
    order_functions(&program, arena);
    read_lines(stored, types.btf, arena, &program);
    return program;
}

struct bpf_program bpf_program_parse(struct cursor stored, struct cursor btf, struct arena *arena)
{
    struct stored_program program;
    read_stored_program(&stored, &program);
    AUTO_VEC string_list names = btf_type_names(btf);
    return parse_program(&program, (struct program_types){btf, names}, arena);
}

/* An address may have served several programs, which the tag, a hash of the instructions, tells apart. */
struct function_key {
    uint64_t address;
    uint32_t size;
    char tagged_name[TAGGED_NAME_LENGTH];
} __attribute__((packed));

static struct function_key key_of(const struct bpf_function *function, const char *name)
{
    struct function_key key = {function->address, function->size};
    memcpy(key.tagged_name, name, strnlen(name, sizeof key.tagged_name));
    return key;
}

static void add_place(struct bpf_index *index, struct bpf_place place, const char *name)
{
    struct function_key key = key_of(place.function, name);
    if (place.function->code && intern_is_new(&index->keys, &key, sizeof key))
        vec_push(&index->places, place);
}

/* The kernel announces a first function under the whole program's tag. */
static void index_functions(struct features *features)
{
    bpf_index_free(&features->bpf_index);
    vec_foreach (program, &features->bpf_programs) {
        for (size_t i = 0; i < program->function_count; i++) {
            const struct bpf_place place = {program, &program->functions[i]};
            add_place(&features->bpf_index, place, place.function->name);
            add_place(&features->bpf_index, place, program->tagged_name);
        }
    }
}

void bpf_index_free(struct bpf_index *index)
{
    intern_free(&index->keys);
    vec_free(&index->places);
}

const struct bpf_function *bpf_function_find(const struct recording *recording, const struct bpf_function *symbol,
                                             const struct bpf_program **program)
{
    const struct bpf_index *index = &recording->features->bpf_index;
    struct function_key key = key_of(symbol, symbol->name);
    uint32_t number = intern_find(&index->keys, &key, sizeof key);
    if (number == INTERN_ABSENT)
        return NULL;
    *program = index->places.items[number].program;
    return index->places.items[number].function;
}

void read_bpf_programs(struct recording *recording, struct cursor *in)
{
    /* These are images of kernel structures, which perf too reads in its own byte order only. */
    if (in->swapped)
        return;
    recording->features->bpf_programs.count = 0;
    CLEANUP(type_catalog_free) struct type_catalog catalog = read_type_catalog(recording->features);
    for (uint32_t left = cursor_u32(in); left && !in->failed; left--) {
        struct stored_program stored;
        read_stored_program(in, &stored);
        if (!in->failed)
            vec_push(&recording->features->bpf_programs,
                     parse_program(&stored, find_types(&catalog, stored.info.btf_id), &recording->arena));
    }
    index_functions(recording->features);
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
