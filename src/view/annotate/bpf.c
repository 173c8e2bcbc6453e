#include "view/annotate/bpf.h"

#include "base/search.h"
#include "perfdata/bpf_program.h"

/* A program calls its own functions, and the kernel's helpers. */
static bool find_callee(void *context, uint64_t address, struct symbol *out)
{
    const struct annotation *annotation = context;
    const struct bpf_function *function = bpf_function_at(annotation->bpf_program, address);
    if (function) {
        *out = (struct symbol){function->address, function->size, function->name, function->name};
        return true;
    }
    return profile_kernel_symbol(annotation->profile, address, out) && out->start == address;
}

struct error *bpf_annotation_disassemble(struct annotation *annotation, const struct disassembly_options *options)
{
    const struct recording *recording = profile_recording(annotation->profile);
    const struct module *module = annotation->function->module;
    const struct bpf_function wanted = {module->symbol_start, (uint32_t)module->symbol_size, module->name};
    const struct bpf_function *function = bpf_function_find(recording, &wanted, &annotation->bpf_program);
    if (!function)
        return error_hint(
            error_new("the recording does not hold the code of '%s'", module->name),
            "That of a BPF program is stored by root, in a file, if the program outlives a few milliseconds.");
    const struct loose_code code = {
        module->name, recording->arch, {function->code, function->size, function->address}, find_callee, annotation};
    return disassemble_loose(&code, options, &annotation->disassembly);
}

const struct bpf_line *bpf_annotation_line(const struct annotation *annotation, uint64_t address)
{
    const struct bpf_program *program = annotation->bpf_program;
    size_t begun = PARTITION_POINT(i, program->line_count, program->lines[i].address <= address);
    return begun && program->lines[begun - 1].address >= annotation->start ? &program->lines[begun - 1] : NULL;
}
