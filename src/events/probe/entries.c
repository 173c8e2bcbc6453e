#include "events/probe/entries.h"

#include "base/text.h"
#include "binary/plt.h"
#include "events/probe/names.h"
#include "unwind/infer.h"

#define THUNK_WORDS "thunk to "

/* The instructions of a function from some address on. None on a processor that sear cannot decode. */
struct walk {
    const struct architecture *architecture;
    struct cursor code;
    struct instruction current;
};

static struct walk walk_from(const struct probe_image *image, uint64_t address)
{
    const struct probe_symbol *function = probe_image_function_at(image, address);
    struct walk walk = {image->file ? find_architecture(image->file->arch) : NULL, cursor_over(NULL, 0)};
    struct section code;
    if (walk.architecture && function && elf_file_bytes_at(image->file, address, &code))
        walk.code = cursor_over(code.bytes, min_u64(code.size, function->address + function->size - address));
    walk.code.origin = address;
    return walk;
}

static bool walk_on(struct walk *walk)
{
    if (!cursor_left(&walk->code))
        return false;
    walk->current = walk->architecture->decode(&walk->code);
    return !walk->code.failed;
}

/* A call passes from a higher layer to a lower one. The names are those of the Itanium C++ ABI. */
static int layer_of(const struct probe_symbol *function)
{
    if (text_starts_with(function->mangled, "_ZT") && strstr(function->name, THUNK_WORDS))
        return 3;
    if (!strstr(function->name, "::~"))
        return 0;
    return text_ends_with(function->mangled, "D0Ev") ? 2 : text_ends_with(function->mangled, "D1Ev");
}

bool function_is_wrapper(const struct probe_symbol *function)
{
    return layer_of(function) > 0;
}

/* A library calls its own functions through stubs too. */
static const struct probe_symbol *callee_at(const struct probe_image *image, uint64_t address)
{
    if (!plt_contains(image->file, address))
        return probe_image_function_at(image, address);
    CLEANUP(binary_closep) struct binary *binary = NULL;
    error_free(binary_open(image->file->path, &binary));
    struct symbol stub;
    if (!binary || !binary_find_symbol(binary, address, &stub))
        return NULL;
    AUTO_FREE char *mangled = xstrndup(stub.mangled, strcspn(stub.mangled, "@"));
    return probe_image_symbol(image, mangled);
}

bool function_forwards(const struct probe_image *image, const struct probe_symbol *function, const char *pattern)
{
    const char *words = strstr(function->name, THUNK_WORDS);
    const char *name = words ? words + strlen(THUNK_WORDS) : function->name;
    if (!function_is_wrapper(function) || !function_name_matches(pattern, name))
        return false;
    for (struct walk walk = walk_from(image, function->address); walk_on(&walk);) {
        const struct probe_symbol *callee = walk.current.target ? callee_at(image, walk.current.target) : NULL;
        if (callee && callee->address != function->address && layer_of(callee) < layer_of(function) &&
            text_equals(callee->name, name))
            return true;
    }
    return false;
}

bool is_go_program(const struct elf_file *file)
{
    return file && elf_file_find_section(file, ".go.buildinfo");
}

static bool calls_and_restarts(const struct probe_image *image, uint64_t address, uint64_t entry)
{
    bool has_called = false;
    struct walk walk = walk_from(image, address);
    while (walk_on(&walk) && (walk.current.flow == FLOW_NEXT || walk.current.flow == FLOW_CALL))
        has_called |= walk.current.flow == FLOW_CALL;
    return has_called && walk.current.flow == FLOW_JUMP && walk.current.target == entry;
}

uint64_t entry_after_stack_check(const struct probe_image *image, uint64_t address)
{
    if (!is_go_program(image->file))
        return address;
    uint64_t after = address, growth = 0;
    for (struct walk walk = walk_from(image, address); walk_on(&walk);) {
        if (walk.current.flow == FLOW_NEXT)
            continue;
        /* The check of a large frame has two branches, to one place. */
        growth = growth ? growth : walk.current.target;
        if (walk.current.flow != FLOW_BRANCH || walk.current.target != growth ||
            !calls_and_restarts(image, growth, address))
            break;
        after = address + cursor_offset(&walk.code);
    }
    return after;
}

static bool starts_loop(const struct probe_image *image, uint64_t address)
{
    for (struct walk walk = walk_from(image, address); walk_on(&walk);)
        if ((walk.current.flow == FLOW_BRANCH || walk.current.flow == FLOW_JUMP) && walk.current.target == address)
            return true;
    return false;
}

void warn_of_loop(const struct probe_image *image, uint64_t address, const struct notifier *notifier)
{
    if (starts_loop(image, address))
        notify_warning(notifier, "'%s' starts with a loop, each turn of which hits the probe like a call",
                       probe_image_function_at(image, address)->name);
}

void warn_of_exceptions(const struct elf_file *file, const struct notifier *notifier)
{
    const char *name = text_base_name(file->path);
    if (elf_file_find_section(file, ".gcc_except_table") || strstr(name, ".so"))
        notify_warning(notifier,
                       "an exception or a panic cannot pass a return probe: if one leaves the probed function of %s, "
                       "the program aborts",
                       name);
}
