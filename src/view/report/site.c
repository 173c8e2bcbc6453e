#include "view/report/site.h"

/* A run of site_table.expansions. */
struct expansion {
    uint32_t first, count;     /* no count: not made yet */
    const struct space *space; /* in which the address of an unknown function holds */
    bool depends_on_space;
};

struct frame_sites {
    uint32_t leaf_plus_one;
    struct expansion plain, inlined;
};

static uint32_t label_of(struct site_table *table, const struct site *site)
{
    struct {
        const void *owner, *file;
        uint64_t position;
    } label = {site->module, NULL, site->address};

    if (site->function) {
        bool goes_by_name = site->function->is_inlined && table->grain != GRAIN_ADDRESS;
        label.owner = goes_by_name ? (const void *)intern_string(&table->names, site->function->name) : site->function;
        label.file = site->file;
        label.position += table->grain != GRAIN_ADDRESS ? site->line : 0;
    }
    return intern(&table->distinct_labels, &label, sizeof label);
}

static uint32_t add_site(struct site_table *table, const struct site *site)
{
    uint32_t id = intern(&table->sites, site, sizeof *site);
    if (id == table->labels.count)
        vec_push(&table->labels, label_of(table, site));
    return id;
}

uint32_t site_table_adopt(struct site_table *table, const struct site *site)
{
    struct site own = *site;
    own.file = site->file ? intern_string(&table->names, site->file) : NULL;
    return add_site(table, &own);
}

static struct frame_sites *sites_of_frame(struct site_table *table, const struct frame *frame)
{
    if (UNLIKELY(frame->id >= table->by_frame.count))
        vec_resize(&table->by_frame, profile_frame_count(table->profile));
    return &table->by_frame.items[frame->id];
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
    struct frame_sites *known = sites_of_frame(table, frame);
    if (!known->leaf_plus_one) {
        struct site site = site_at(table->profile, frame);
        site.frame = table->keeps_frames ? frame : NULL;
        known->leaf_plus_one = add_site(table, &site) + 1;
    }
    return known->leaf_plus_one - 1;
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
                         struct expansion *expansion)
{
    struct site site = {frame->module, scope->function, .cpumode = frame->cpumode};
    if (table->keeps_frames) {
        site.frame = frame;
        site.scope_index = expansion->count;
    }
    if (!scope->function) {
        expansion->depends_on_space = is_placed_by_offset(frame);
        site.address = is_placed_by_offset(frame) ? address_in_process(table, frame, expansion->space) : frame->offset;
    } else if (frame_is_python(frame)) {
        site.line = scope->line;
        site.address = table->grain == GRAIN_ADDRESS ? scope->line : 0;
    } else if (table->grain != GRAIN_FUNCTION) {
        site.file = scope->file ? intern_string(&table->names, scope->file) : NULL;
        site.line = scope->line;
        if (table->grain == GRAIN_ADDRESS)
            site.address = frame_address(table->profile, frame) - scope->function->start;
    }
    uint32_t id = add_site(table, &site);
    vec_push(&table->expansions, id);
    expansion->count++;
}

static struct expansion expand_frame(struct site_table *table, const struct frame *frame, bool with_inlined,
                                     const struct space *space)
{
    struct expansion expansion = {.first = (uint32_t)table->expansions.count, .space = space};
    if (with_inlined) {
        const struct frame_scopes *scopes = frame_scopes(table->profile, frame);
        for (size_t i = 0; i < scopes->count; i++)
            expand_scope(table, frame, &scopes->items[i], &expansion);
        return expansion;
    }
    struct scope scope = {0};
    if (table->grain != GRAIN_FUNCTION || frame_is_python(frame))
        scope = frame_scopes(table->profile, frame)->items[0];
    scope.function = frame_function(table->profile, frame);
    expand_scope(table, frame, &scope, &expansion);
    return expansion;
}

void sites_of_stack(struct site_table *table, const struct frame *const *frames_by_id, const uint32_t *stack,
                    uint32_t depth, uint32_t inlined_from, const struct space *space, struct site_list *out)
{
    for (uint32_t i = 0; i < depth; i++) {
        const struct frame *frame = frames_by_id[stack[i]];
        struct frame_sites *known = sites_of_frame(table, frame);
        struct expansion *expansion = i >= inlined_from ? &known->inlined : &known->plain;
        if (!expansion->count || (expansion->depends_on_space && expansion->space != space))
            *expansion = expand_frame(table, frame, i >= inlined_from, space);
        for (uint32_t j = 0; j < expansion->count; j++)
            vec_push(&out->ids, table->expansions.items[expansion->first + j]);
    }
}

void site_table_free(struct site_table *table)
{
    vec_free(&table->labels);
    intern_free(&table->sites);
    intern_free(&table->distinct_labels);
    intern_free(&table->names);
    vec_free(&table->by_frame);
    vec_free(&table->expansions);
    map_free(&table->last_mappings);
}
