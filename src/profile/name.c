/* Gives frames their functions, inline chains and lines. Two threads may work out the same answer at once;
 * the first to finish publishes it. */
#include "base/parallel.h"
#include "base/sort.h"
#include "base/text.h"
#include "profile/internal.h"
#include "profile/python_dispatch.h"
#include "timeline/marked_lines.h"
#include "unwind/architecture.h"

enum {
    FRAMES_PER_JOB = 256,
    MAX_SCOPES = 256
};

static bool is_in_host_kernel(const struct module *module)
{
    return (module->kind == MODULE_KERNEL || module->kind == MODULE_KERNEL_MODULE) && !module->is_guest;
}

static struct kernel_symbols *kernel_of(struct profile *profile)
{
    struct frame_table *table = &profile->frames;
    SCOPED_LOCK(&table->kernel_lock);
    if (!table->is_kernel_opened)
        table->kernel = kernel_symbols_open(&profile->options.search, timeline_kernel(profile->index.timeline));
    table->is_kernel_opened = true;
    return table->kernel;
}

static bool no_call_precedes(const struct binary *binary, uint64_t address)
{
    const struct architecture *architecture = find_architecture(binary_arch(binary));
    struct section code;
    uint64_t target;
    return architecture && binary_bytes_at(binary, address, &code) &&
           architecture->call_before(binary, address, &target) == CALL_NONE;
}

/* Whether an entry of a call chain that is the first byte of a symbol means that symbol. The kernel makes a signal
 * handler return to a trampoline, the loader's first call returns to a label, and a walk through code without frame
 * pointers picks up pointers to functions. */
static bool is_meant(const struct binary *binary, const struct symbol *symbol)
{
    return strstr(symbol->mangled, "restore_rt") || strstr(symbol->mangled, "sigreturn") ||
           text_equals(symbol->mangled, "_dl_start_user") || no_call_precedes(binary, symbol->start);
}

static bool find_user_symbol(const struct frame *frame, uint64_t *address, struct symbol *symbol)
{
    struct binary *binary = module_binary(frame->module);
    /* A return address points past its call, which may be the next function's first byte, or past the segment. */
    if (!binary || !binary_address_of_offset(binary, frame->offset - frame->is_return, address)) {
        *address = frame->offset;
        return false;
    }
    bool found = binary_find_symbol(binary, *address, symbol);
    *address += frame->is_return;
    if (frame->is_return && (!found || symbol->start + symbol->size == *address)) {
        struct symbol next;
        if (binary_find_symbol(binary, *address, &next) && is_meant(binary, &next)) {
            *symbol = next;
            return true;
        }
    }
    return found;
}

static bool find_jit_symbol(struct profile *profile, const struct frame *frame, struct symbol *symbol)
{
    const struct jit_code *code = frame->jit_code;
    if (!code)
        code = jit_names_in_map(profile->jit_names, frame->module, frame->offset - frame->is_return);
    if (!code || !code->name)
        return false;
    *symbol = (struct symbol){code->start, code->size, code->name, code->name};
    return true;
}

static bool find_python_symbol(struct profile *profile, const struct frame *frame, uint64_t *address,
                               struct symbol *symbol)
{
    const struct marked_line *line = frame_python_line(profile, frame);
    AUTO_FREE char *name = python_frame_name(line->function, line->module->path, line->first_line);
    *symbol = (struct symbol){
        .start = line->first_line, .name = profile_intern_text(profile, name), .mangled = line->function};
    *address = max_u64(line->line, line->first_line);
    return true;
}

static bool find_symbol(struct profile *profile, const struct frame *frame, uint64_t *address, struct symbol *symbol)
{
    const struct module *module = frame->module;
    *address = frame->offset;
    if (!module)
        return false;
    if (module->kind == MODULE_FILE)
        return find_user_symbol(frame, address, symbol);
    if (module->kind == MODULE_ANONYMOUS)
        return find_jit_symbol(profile, frame, symbol);
    if (module->kind == MODULE_PYTHON)
        return find_python_symbol(profile, frame, address, symbol);
    if (module->kind == MODULE_MARK || module->kind == MODULE_KERNEL_SYMBOL) {
        *symbol = (struct symbol){module->symbol_start, module->symbol_size, module->name, module->name};
        return true;
    }
    /* A kernel chain mixes return addresses with interrupted ones, and padding follows the kernel's last calls.
     * So there an address is taken as it stands. */
    struct kernel_symbols *kernel = is_in_host_kernel(module) ? kernel_of(profile) : NULL;
    if (module->kind == MODULE_KERNEL_MODULE) {
        struct recorded_module recorded = {module->name, module->symbol_start, module->identity.build_id,
                                           module_binary(frame->module)};
        return kernel_find_module_symbol(kernel, &recorded, frame->offset, symbol);
    }
    return kernel && kernel_find_symbol(kernel, frame->offset, symbol);
}

const char *profile_intern_text(struct profile *profile, const char *text)
{
    return frame_table_text(&profile->frames, profile->frames.desks, text);
}

static struct naming_desk *desk_of(struct profile *profile, const struct frame *frame)
{
    return &profile->frames.desks[frame->offset / CODE_BYTES_PER_DESK % NAMING_DESKS];
}

static const struct function *function_of_symbol(struct profile *profile, struct naming_desk *desk,
                                                 struct module *module, const struct symbol *symbol, uint64_t shift)
{
    return frame_table_function(
        &profile->frames, desk,
        (struct function){0, symbol->name, symbol->mangled, module, symbol->start + shift, symbol->size});
}

static void name_frame(struct profile *profile, struct frame *frame)
{
    uint64_t address;
    struct symbol symbol;
    struct naming_desk *desk = desk_of(profile, frame);
    const struct function *function = find_symbol(profile, frame, &address, &symbol)
                                          ? function_of_symbol(profile, desk, frame->module, &symbol, 0)
                                          : NULL;
    SCOPED_LOCK(&desk->lock);
    if (frame->is_named)
        return;
    frame->address = address;
    frame->function = function;
    atomic_store_explicit(&frame->is_named, true, memory_order_release);
}

const struct function *frame_function(struct profile *profile, const struct frame *frame)
{
    if (UNLIKELY(!atomic_load_explicit(&frame->is_named, memory_order_acquire)))
        name_frame(profile, (struct frame *)frame);
    return frame->function;
}

uint64_t frame_address(struct profile *profile, const struct frame *frame)
{
    frame_function(profile, frame);
    return frame->address;
}

struct binary *profile_module_code(struct profile *profile, struct module *module, uint64_t *shift)
{
    *shift = module->kind == MODULE_KERNEL_MODULE ? module->symbol_start : 0;
    if (module->kind == MODULE_FILE || module->kind == MODULE_KERNEL_MODULE)
        return module_binary(module);
    struct kernel_symbols *kernel = is_in_host_kernel(module) ? kernel_of(profile) : NULL;
    return kernel ? kernel_image(kernel, shift) : NULL;
}

bool profile_kernel_symbol(struct profile *profile, uint64_t address, struct symbol *out)
{
    struct kernel_symbols *kernel = kernel_of(profile);
    return kernel && kernel_find_symbol(kernel, address, out);
}

const struct function *profile_function_at(struct profile *profile, struct module *module, uint64_t address)
{
    uint64_t shift;
    struct symbol symbol;
    struct binary *binary = profile_module_code(profile, module, &shift);
    if (!binary || !binary_find_symbol(binary, address, &symbol))
        return NULL;
    return function_of_symbol(profile, profile->frames.desks, module, &symbol, shift);
}

static size_t find_scopes(struct profile *profile, const struct frame *frame, struct source_scope *scopes)
{
    const struct function *host = frame_function(profile, frame);
    uint64_t address = frame->address - (frame->is_return && !(host && host->start == frame->address));
    const struct marked_line *python = frame_python_line(profile, frame);
    if (python) {
        scopes[0] = (struct source_scope){.file = python->module->path, .line = python->line};
        return 1;
    }
    struct jit_line line;
    if (frame->jit_code && jit_code_line(frame->jit_code, address, &line)) {
        scopes[0] = (struct source_scope){.file = line.file, .line = line.line};
        return 1;
    }
    if (frame->module && frame->module->kind == MODULE_FILE) {
        struct binary *binary = module_binary(frame->module);
        return binary ? binary_find_scopes(binary, address, scopes, MAX_SCOPES) : 0;
    }
    struct kernel_symbols *kernel = frame->module && is_in_host_kernel(frame->module) ? kernel_of(profile) : NULL;
    return kernel ? kernel_find_scopes(kernel, address, scopes, MAX_SCOPES) : 0;
}

/* Dispatch is also inlined into the real work of the interpreter and of its extensions. The host stays. */
static size_t fold_python_dispatch(const struct profile *profile, const struct frame *frame,
                                   struct source_scope *scopes, size_t count)
{
    if (count < 2 || profile->options.python != PYTHON_FOLDED || !timeline_has_python(profile->index.timeline) ||
        !strstr(frame->module->name, "python"))
        return count;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (i + 1 == count || !scopes[i].function || !is_python_dispatch(scopes[i].function))
            scopes[kept++] = scopes[i];
    return kept;
}

static const struct function *inlined_function(struct frame_table *table, struct naming_desk *desk,
                                               const struct frame *frame, const char *name)
{
    struct function wanted = frame->function ? *frame->function : (struct function){.module = frame->module};
    wanted.name = name;
    wanted.is_inlined = true;
    return frame_table_function(table, desk, wanted);
}

static const struct frame_scopes *make_scopes(struct profile *profile, struct frame *frame)
{
    struct source_scope found[MAX_SCOPES];
    size_t count = fold_python_dispatch(profile, frame, found, find_scopes(profile, frame, found));
    if (!count)
        found[count++] = (struct source_scope){0};

    struct frame_table *table = &profile->frames;
    struct naming_desk *desk = desk_of(profile, frame);
    struct scope named[MAX_SCOPES];
    for (size_t i = 0; i < count; i++) {
        named[i] =
            (struct scope){NULL, found[i].file ? frame_table_text(table, desk, found[i].file) : NULL, found[i].line};
        if (i + 1 == count)
            named[i].function = frame->function;
        else if (found[i].function)
            named[i].function = inlined_function(table, desk, frame, found[i].function);
    }

    SCOPED_LOCK(&desk->lock);
    if (frame->scopes)
        return frame->scopes;
    struct frame_scopes *scopes = arena_alloc(&desk->memory, sizeof *scopes + count * sizeof *named);
    scopes->count = count;
    memcpy(scopes->items, named, count * sizeof *named);
    atomic_store_explicit(&frame->scopes, scopes, memory_order_release);
    return scopes;
}

const struct frame_scopes *frame_scopes(struct profile *profile, const struct frame *frame)
{
    const struct frame_scopes *scopes = atomic_load_explicit(&frame->scopes, memory_order_acquire);
    return LIKELY(scopes) ? scopes : make_scopes(profile, (struct frame *)frame);
}

struct naming {
    struct profile *profile;
    bool with_scopes;
    const struct frame **firsts; /* one frame of each module, or NULL */
    /* Neighbours in the code share their tables, so each worker loads other ones and finds them in its cache. */
    struct sort_item *by_place;
};

static void name_one(const struct naming *naming, const struct frame *frame)
{
    if (naming->with_scopes)
        frame_scopes(naming->profile, frame);
    else
        frame_function(naming->profile, frame);
}

/* A module's first frame pays for reading its tables, so the first jobs each take one module. */
static void name_first_of_module(void *context, UNUSED unsigned worker, size_t index)
{
    const struct naming *naming = context;
    if (naming->firsts[index])
        name_one(naming, naming->firsts[index]);
}

static void name_some(void *context, UNUSED unsigned worker, size_t index)
{
    const struct naming *naming = context;
    const struct frame_table *table = &naming->profile->frames;
    size_t end = min_u64((index + 1) * FRAMES_PER_JOB, table->frame_count);
    for (size_t i = index * FRAMES_PER_JOB; i < end; i++)
        name_one(naming, naming->by_place[i].value);
    notify_progress(naming->profile->index.notifier, "naming functions", end, table->frame_count);
}

void profile_name_frames(struct profile *profile, bool with_scopes)
{
    size_t modules = timeline_module_count(profile->index.timeline);
    AUTO_FREE const struct frame **firsts = xcalloc(modules, sizeof *firsts);
    AUTO_FREE struct sort_item *by_place = xcalloc(profile->frames.frame_count, sizeof *by_place);
    for (uint32_t id = 0; id < profile->frames.frame_count; id++) {
        const struct frame *frame = frame_table_frame(&profile->frames, id);
        if (frame->module)
            firsts[frame->module->index] = frame;
        uint64_t module = frame->module ? frame->module->index : 0;
        by_place[id] = (struct sort_item){module << 32 | (uint32_t)frame->offset, frame};
    }
    sort_by_key(by_place, profile->frames.frame_count);
    struct naming naming = {profile, with_scopes, firsts, by_place};
    parallel_for(profile->workers, modules, name_first_of_module, &naming);
    size_t jobs = (profile->frames.frame_count + FRAMES_PER_JOB - 1) / FRAMES_PER_JOB;
    parallel_for(profile->workers, jobs, name_some, &naming);
}
