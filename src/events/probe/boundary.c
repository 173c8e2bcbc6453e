#include "events/probe/boundary.h"

#include <inttypes.h>

#include "unwind/x86_64.h"

enum {
    ARM64_INSTRUCTION_SIZE = 4
};

/* The offset of the first instruction at or after the wanted one. Past code that cannot be followed, any will do. */
static uint64_t next_boundary(enum arch arch, struct section code, uint64_t wanted)
{
    if (arch != ARCH_X86_64)
        return arch == ARCH_ARM64 ? align_up(wanted, ARM64_INSTRUCTION_SIZE) : wanted;
    struct cursor in = cursor_over(code.bytes, code.size);
    while (cursor_offset(&in) < wanted)
        if (x86_64_decode(&in).flow == FLOW_UNKNOWN || in.failed)
            return wanted;
    return cursor_offset(&in);
}

struct error *check_instruction_boundary(const struct probe_image *image, uint64_t address)
{
    const struct probe_symbol *function = probe_image_function_at(image, address);
    struct section code;
    if (!function || !image->file || !elf_file_bytes_at(image->file, function->address, &code))
        return NULL;
    uint64_t next = next_boundary(image->file->arch, code, address - function->address);
    if (function->address + next == address)
        return NULL;
    return error_hint(error_new("that is inside an instruction"), "The next one starts at %s+%" PRIu64 ".",
                      function->name, next);
}

struct error *check_function_offset(const struct probe_image *image, uint64_t entry, uint64_t offset)
{
    const struct probe_symbol *function = probe_image_function_at(image, entry);
    if (function && function->size && offset >= function->size)
        return error_new("'%s' has only %" PRIu64 " bytes", function->name, function->size);
    return check_instruction_boundary(image, entry + offset);
}
