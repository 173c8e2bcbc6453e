#include "timeline/thread_unwind.h"

#include "base/text.h"

/* `inject --jit` puts each generated function in a file of its own, but it is still unwound by its frame pointer. */
static bool is_generated(const struct module *module)
{
    return module->kind == MODULE_ANONYMOUS ||
           (module->kind == MODULE_FILE && text_starts_with(text_base_name(module->path), "jitted-"));
}

static bool find_code(const void *space, uint64_t address, struct code_region *out)
{
    const struct mapping *mapping = space_find(space, address);
    if (!mapping || !mapping->is_executable)
        return false;
    bool is_anonymous = is_generated(mapping->module);
    *out = (struct code_region){
        .start = mapping->start,
        .end = mapping->end,
        .file_offset = mapping->file_offset,
        .binary = is_anonymous ? NULL : module_binary(mapping->module),
        .is_anonymous = is_anonymous,
    };
    return true;
}

/* Until the kernel enters the new program, it reports the registers of the old one, whose memory is gone. */
static bool is_between_programs(const struct sample_fields *sample, const struct thread_state *thread,
                                const uint64_t *addresses, size_t depth)
{
    if (sample->cpumode != PERF_RECORD_MISC_KERNEL || sample->user_stack_size || !thread->has_executed)
        return false;
    const struct mapping *mapping = depth ? space_find(thread->space, addresses[0]) : NULL;
    return !mapping || mapping->number < thread->first_mapping_of_program;
}

static struct unwind_result unwind_thread(struct unwinder *unwinder, const struct unwind_input *input,
                                          const struct thread_state *thread, uint64_t *addresses, size_t capacity)
{
    const struct sample_fields *sample = input->sample;
    struct unwind_result result = {0};
    if (thread->space) {
        unwinder_set_epoch(unwinder, thread->epoch);
        result = unwind(unwinder, input, addresses, capacity);
    } else if (sample->user_registers.abi != PERF_SAMPLE_REGS_ABI_NONE) {
        result.truncation = TRUNCATION_NO_BINARY;
        if (sample->cpumode == PERF_RECORD_MISC_USER && capacity)
            addresses[result.depth++] = sample->ip;
    }
    if (result.truncation && is_between_programs(sample, thread, addresses, result.depth))
        return (struct unwind_result){0};
    return result;
}

struct unwind_result thread_unwind(struct unwinder *unwinder, enum arch arch, const struct sample_fields *sample,
                                   const struct thread_state *thread, uint64_t *addresses, size_t capacity)
{
    const struct unwind_input input = {arch, sample, thread->code, find_code};
    return unwind_thread(unwinder, &input, thread, addresses, capacity);
}

struct unwind_result thread_unwind_chain(struct unwinder *unwinder, enum arch arch, const struct sample_fields *sample,
                                         const struct thread_state *thread, uint64_t *addresses, size_t capacity)
{
    const struct unwind_input input = {arch, sample, thread->code, find_code, .keeps_to_chain = true};
    return unwind_thread(unwinder, &input, thread, addresses, capacity);
}

struct unwind_result thread_check_chain(struct unwinder *unwinder, enum arch arch, const struct thread_state *thread,
                                        const uint64_t *chain, size_t size)
{
    if (!thread->space)
        return (struct unwind_result){size, TRUNCATION_NONE};
    unwinder_set_epoch(unwinder, thread->epoch);
    return unwind_check_chain(unwinder, &(struct unwind_input){arch, NULL, thread->code, find_code}, chain, size);
}
