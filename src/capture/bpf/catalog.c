#include "capture/bpf/catalog.h"

#include <linux/capability.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/bpf/query.h"
#include "capture/refusal.h"
#include "perfdata/features.h"

#define KALLSYMS_LIMIT (256 << 20)

struct program {
    uint32_t btf_id;
    bool is_unloaded;
    struct output stored;
};

struct bpf_catalog {
    struct map programs; /* by id */
    struct map btfs;     /* by id, an output */
    struct output last_record;
    struct output program_section, btf_section;
};

struct bpf_catalog *bpf_catalog_new(const struct perf_event_attr *tracking)
{
    return tracking->bpf_event && permissions_include(CAP_SYS_ADMIN) ? xcalloc(1, sizeof(struct bpf_catalog)) : NULL;
}

static void program_free(struct program *program)
{
    output_free(&program->stored);
    free(program);
}

static void free_btfs(struct map *btfs)
{
    map_foreach (entry, btfs) {
        output_free(entry->value.pointer);
        free(entry->value.pointer);
    }
    map_free(btfs);
}

void bpf_catalog_free(struct bpf_catalog *catalog)
{
    if (!catalog)
        return;
    map_foreach (entry, &catalog->programs)
        program_free(entry->value.pointer);
    map_free(&catalog->programs);
    free_btfs(&catalog->btfs);
    output_free(&catalog->last_record);
    output_free(&catalog->program_section);
    output_free(&catalog->btf_section);
    free(catalog);
}

/* NULL if it is known already, or has gone. */
static const struct program *add_program(struct bpf_catalog *catalog, uint32_t id, struct bpf_prog_info *info)
{
    struct program program = {0};
    if (map_get(&catalog->programs, id).pointer || !bpf_query_program(id, info, &program.stored))
        return NULL;
    program.btf_id = info->btf_id;
    if (program.btf_id && !map_get(&catalog->btfs, program.btf_id).pointer) {
        struct output *btf = xcalloc(1, sizeof *btf);
        bpf_query_btf(program.btf_id, btf);
        map_set_pointer(&catalog->btfs, program.btf_id, btf);
    }
    struct program *kept = xmemdup(&program, sizeof program);
    map_set_pointer(&catalog->programs, id, kept);
    return kept;
}

static struct error *deliver(const struct synthesis *synthesis, struct output *buffer)
{
    struct record record = record_at(buffer->data);
    buffer->size = 0;
    return synthesis->deliver(synthesis->context, &record);
}

static struct error *announce_symbol(const struct synthesis *synthesis, const struct bpf_function *function)
{
    CLEANUP(output_free) struct output buffer = {0};
    struct ksymbol_record symbol = {function->address, function->size, PERF_RECORD_KSYMBOL_TYPE_BPF, 0, function->name};
    encode_ksymbol(&buffer, &symbol, &synthesis->trailer);
    return deliver(synthesis, &buffer);
}

static struct cursor cursor_over_output(const struct output *bytes)
{
    return bytes ? cursor_over(bytes->data, bytes->size) : cursor_over(NULL, 0);
}

static struct error *announce_program(const struct bpf_catalog *catalog, const struct program *program,
                                      const struct bpf_prog_info *info, const struct synthesis *synthesis)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct bpf_program parsed =
        bpf_program_parse(cursor_over_output(&program->stored),
                          cursor_over_output(map_get(&catalog->btfs, program->btf_id).pointer), &arena);
    for (size_t i = 0; i < parsed.function_count; i++)
        if (parsed.functions[i].size) /* not so where the kernel interprets it */
            TRY(announce_symbol(synthesis, &parsed.functions[i]));
    CLEANUP(output_free) struct output buffer = {0};
    encode_bpf_load(&buffer, info->id, info->tag, &synthesis->trailer);
    return deliver(synthesis, &buffer);
}

static bool is_entered_through_stub(uint32_t type)
{
    return type == BPF_PROG_TYPE_TRACING || type == BPF_PROG_TYPE_LSM || type == BPF_PROG_TYPE_XDP ||
           type == BPF_PROG_TYPE_STRUCT_OPS;
}

/* The code that leads into such programs is listed only here, which is slow to read. Each stub has a page. */
static struct error *announce_stubs(const struct synthesis *synthesis)
{
    AUTO_FREE char *list = NULL;
    error_free(file_read("/proc/kallsyms", KALLSYMS_LIMIT, &list, NULL));
    for (char *rest = list; rest;) {
        char *line = strsep(&rest, "\n"), *name = strstr(line, " bpf_");
        if (!name || !text_ends_with(name, "\t[bpf]") || text_starts_with(name, " bpf_prog_"))
            continue;
        name[strcspn(name, "\t")] = '\0';
        struct bpf_function stub = {strtoull(line, NULL, 16), (uint32_t)sysconf(_SC_PAGESIZE), name + 1};
        if (stub.address)
            TRY(announce_symbol(synthesis, &stub));
    }
    return NULL;
}

struct error *bpf_catalog_synthesize(struct bpf_catalog *catalog, const struct synthesis *synthesis)
{
    bool has_stubs = false;
    for (uint32_t id = 0; catalog && (id = bpf_query_next(id));) {
        struct bpf_prog_info info;
        const struct program *program = add_program(catalog, id, &info);
        if (!program)
            continue;
        TRY(announce_program(catalog, program, &info, synthesis));
        has_stubs |= is_entered_through_stub(info.type);
    }
    return has_stubs ? announce_stubs(synthesis) : NULL;
}

static bool repeats_last(struct bpf_catalog *catalog, const struct event *event, const struct record *record)
{
    struct output *last = &catalog->last_record;
    size_t size = record->size - min_u64(event->layout.trailer_size, record->size - sizeof(struct perf_event_header));
    bool is_repeat = last->size == size && memcmp(last->data, record->bytes, size) == 0;
    last->size = 0;
    output_bytes(last, record->bytes, size);
    return is_repeat;
}

bool bpf_catalog_notice(struct bpf_catalog *catalog, const struct event *event, const struct record *record)
{
    if (!catalog || (record->type != PERF_RECORD_KSYMBOL && record->type != PERF_RECORD_BPF_EVENT))
        return true;
    if (repeats_last(catalog, event, record))
        return false;
    if (record->type == PERF_RECORD_KSYMBOL)
        return true;
    struct cursor in = record_body(record);
    uint16_t type = cursor_u16(&in);
    cursor_u16(&in); /* flags */
    uint32_t id = cursor_u32(&in);
    struct program *known = map_get(&catalog->programs, id).pointer;
    if (type == PERF_BPF_EVENT_PROG_LOAD)
        add_program(catalog, id, &(struct bpf_prog_info){0});
    else if (type == PERF_BPF_EVENT_PROG_UNLOAD && known)
        known->is_unloaded = true;
    return true;
}

static int compare_ids(const void *a, const void *b)
{
    return compare_u64(*(const uint32_t *)a, *(const uint32_t *)b);
}

typedef VEC(uint32_t) id_list;

static id_list sorted_ids(const struct map *map)
{
    id_list ids = {0};
    map_foreach (entry, map)
        vec_push(&ids, (uint32_t)entry->key);
    vec_sort(&ids, compare_ids);
    return ids;
}

static void write_programs(const struct bpf_catalog *catalog, struct output *out)
{
    AUTO_VEC id_list ids = sorted_ids(&catalog->programs);
    encode_u32(out, (uint32_t)ids.count);
    vec_foreach (id, &ids) {
        const struct program *program = map_get(&catalog->programs, *id).pointer;
        output_bytes(out, program->stored.data, program->stored.size);
    }
}

static void write_btfs(const struct bpf_catalog *catalog, struct output *out)
{
    AUTO_VEC id_list ids = sorted_ids(&catalog->btfs);
    encode_u32(out, (uint32_t)ids.count);
    vec_foreach (id, &ids) {
        const struct output *btf = map_get(&catalog->btfs, *id).pointer;
        encode_u32(out, *id);
        encode_u32(out, (uint32_t)btf->size);
        output_bytes(out, btf->data, btf->size);
    }
}

static void forget_unloaded(struct bpf_catalog *catalog)
{
    struct map programs = {0}, btfs = {0};
    map_foreach (entry, &catalog->programs) {
        struct program *program = entry->value.pointer;
        if (program->is_unloaded) {
            program_free(program);
            continue;
        }
        map_set_pointer(&programs, entry->key, program);
        struct output *btf = map_get(&catalog->btfs, program->btf_id).pointer;
        if (btf) {
            map_set_pointer(&btfs, program->btf_id, btf);
            map_set_pointer(&catalog->btfs, program->btf_id, NULL);
        }
    }
    map_free(&catalog->programs);
    free_btfs(&catalog->btfs);
    catalog->programs = programs;
    catalog->btfs = btfs;
}

static void set_feature(struct features *features, unsigned feature, const struct output *bytes)
{
    features->sections[feature] = (struct feature_section){.bytes = (const uint8_t *)bytes->data, .size = bytes->size};
    features_set(features, feature);
}

void bpf_catalog_store(struct bpf_catalog *catalog, struct recording *recording)
{
    if (!catalog)
        return;
    catalog->program_section.size = catalog->btf_section.size = 0;
    write_programs(catalog, &catalog->program_section);
    write_btfs(catalog, &catalog->btf_section);
    set_feature(recording->features, FEATURE_BPF_PROGRAMS, &catalog->program_section);
    set_feature(recording->features, FEATURE_BPF_BTF, &catalog->btf_section);
    forget_unloaded(catalog);
}
