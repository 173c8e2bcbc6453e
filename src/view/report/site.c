#include "view/report/site.h"

#include "base/twins.h"

/* The sites of one frame in a call chain. */
struct expansion {
    uint32_t count : 31;    /* 0 if it is not made yet */
    uint32_t is_placed : 1; /* it holds only in processes that have the frame at that address */
    uint32_t first;         /* in site_table.expansions; the site itself if it is alone */
    uint64_t address;
};

struct label {
    const void *owner, *file;
    uint64_t position;
};

static struct label label_of(const struct site_table *table, size_t id)
{
    const struct site *site = site_by_id(table, (uint32_t)id);
    if (!site->function)
        return (struct label){site->module, NULL, site->address};
    if (table->grain == GRAIN_ADDRESS)
        return (struct label){site->function, site->file, site->address};
    const void *owner = site->function->is_inlined ? (const void *)site->function->name : site->function;
    return (struct label){owner, site->file, site->address + site->line};
}

static uint64_t hash_label(void *table, size_t id)
{
    struct label label = label_of(table, id);
    return hash_pair(hash_pair(label.position, (uintptr_t)label.owner), (uintptr_t)label.file);
}

static bool have_same_label(void *table, size_t first, size_t later)
{
    struct label a = label_of(table, first), b = label_of(table, later);
    return a.owner == b.owner && a.file == b.file && a.position == b.position;
}

void site_table_label(struct site_table *table)
{
    size_t count = table->sites.values.count;
    vec_free(&table->labels);
    if (!count)
        return;
    table->labels.items = twins_find(profile_workers(table->profile),
                                     &(struct twin_search){count, hash_label, have_same_label, .context = table});
    table->labels.count = table->labels.capacity = count;
}

uint32_t site_table_adopt(struct site_table *table, const struct site *site)
{
    uint32_t id = intern(&table->sites, site, sizeof *site);
    if (id == table->labels.count)
        vec_push(&table->labels, id);
    return id;
}

/* A frame in the kernel holds an address, even in a loaded module. */
static uint64_t offset_in_module(const struct profile *profile, const struct frame *frame)
{
    if (!frame->module || frame->module->kind != MODULE_KERNEL_MODULE)
        return frame->offset;
    const struct space *kernel = timeline_thread(profile_timeline(profile), -1, -1, UINT64_MAX - 1).kernel_space;
    const struct mapping *mapping = space_find(kernel, frame->offset);
    return mapping && mapping->module == frame->module ? frame->offset - mapping->start : frame->offset;
}

struct site site_at(struct profile *profile, const struct frame *frame)
{
    const struct function *function = frame_function(profile, frame);
    return (struct site){frame->module, function, function ? 0 : offset_in_module(profile, frame),
                         .cpumode = frame->cpumode};
}

uint32_t site_of_leaf(struct site_table *table, const struct frame *frame)
{
    if (UNLIKELY(frame->id >= table->leaves.count))
        vec_resize(&table->leaves, profile_frame_count(table->profile));
    uint32_t *known = &table->leaves.items[frame->id];
    if (!*known) {
        struct site site = site_at(table->profile, frame);
        site.frame = table->keeps_frames ? frame : NULL;
        *known = site_table_adopt(table, &site) + 1;
    }
    return *known - 1;
}

static bool is_placed_by_offset(const struct frame *frame)
{
    return frame->module && frame->module->kind == MODULE_FILE;
}

/* The search takes a walk over the space, so the last answer for that space and module is tried first. */
static uint64_t address_in_process(struct site_table *table, const struct frame *frame, const struct space *space)
{
    uint64_t key = hash_u64((uintptr_t)space) + frame->module->index;
    const struct mapping *mapping = map_get(&table->last_mappings, key).pointer;
    if (!mapping || frame->offset - mapping->file_offset >= mapping->end - mapping->start) {
        mapping = space_find_offset(space, frame->module, frame->offset);
        map_set_pointer(&table->last_mappings, key, mapping);
    }
    return mapping ? mapping->start + (frame->offset - mapping->file_offset) : frame->offset;
}

static void expand_scope(struct site_table *table, const struct frame *frame, const struct scope *scope,
                         const struct space *space, struct expansion *expansion)
{
    struct site site = {frame->module, scope->function, .cpumode = frame->cpumode};
    if (table->keeps_frames) {
        site.frame = frame;
        site.scope_index = expansion->count;
    }
    if (!scope->function) {
        expansion->is_placed = is_placed_by_offset(frame);
        site.address = is_placed_by_offset(frame) ? address_in_process(table, frame, space) : frame->offset;
        expansion->address = site.address;
    } else if (frame_is_python(frame)) {
        site.line = scope->line;
        site.address = table->grain == GRAIN_ADDRESS ? scope->line : 0;
    } else if (table->grain != GRAIN_FUNCTION) {
        site.file = scope->file;
        site.line = scope->line;
        if (table->grain == GRAIN_ADDRESS)
            site.address = frame_address(table->profile, frame) - scope->function->start;
    }
    uint32_t id = site_table_adopt(table, &site);
    vec_push(&table->expansions, id);
    expansion->count++;
}

static struct expansion expand_frame(struct site_table *table, const struct frame *frame, bool with_inlined,
                                     const struct space *space)
{
    struct expansion expansion = {.first = (uint32_t)table->expansions.count};
    if (with_inlined) {
        const struct frame_scopes *scopes = frame_scopes(table->profile, frame);
        for (size_t i = 0; i < scopes->count; i++)
            expand_scope(table, frame, &scopes->items[i], space, &expansion);
    } else {
        struct scope scope = {0};
        if (table->grain != GRAIN_FUNCTION || frame_is_python(frame))
            scope = frame_scopes(table->profile, frame)->items[0];
        scope.function = frame_function(table->profile, frame);
        expand_scope(table, frame, &scope, space, &expansion);
    }
    if (expansion.count == 1)
        expansion.first = table->expansions.items[--table->expansions.count];
    return expansion;
}

void sites_of_stack(struct site_table *table, const struct frame *const *frames_by_id, const uint32_t *stack,
                    uint32_t depth, uint32_t inlined_from, const struct space *space, struct site_list *out)
{
    for (uint32_t i = 0; i < depth; i++) {
        __auto_type known = i >= inlined_from ? &table->inlined : &table->plain;
        if (UNLIKELY(stack[i] >= known->count))
            vec_resize(known, profile_frame_count(table->profile));
        struct expansion *expansion = &known->items[stack[i]];
        if (UNLIKELY(!expansion->count ||
                     (expansion->is_placed &&
                      expansion->address != address_in_process(table, frames_by_id[stack[i]], space))))
            *expansion = expand_frame(table, frames_by_id[stack[i]], i >= inlined_from, space);
        const uint32_t *sites = expansion->count == 1 ? &expansion->first : table->expansions.items + expansion->first;
        vec_reserve(&out->ids, out->ids.count + expansion->count);
        for (uint32_t j = 0; j < expansion->count; j++)
            out->ids.items[out->ids.count++] = sites[j];
    }
}

void site_table_free(struct site_table *table)
{
    vec_free(&table->labels);
    intern_free(&table->sites);
    vec_free(&table->leaves);
    vec_free(&table->plain);
    vec_free(&table->inlined);
    vec_free(&table->expansions);
    map_free(&table->last_mappings);
}
