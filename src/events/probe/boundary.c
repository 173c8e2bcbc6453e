#include "events/probe/boundary.h"

#include <inttypes.h>

#include "events/probe/processor.h"
#include "unwind/architecture.h"
#include "unwind/infer.h"

/* The offset of the first instruction at or after the wanted one. Past code that cannot be followed, any will do. */
static uint64_t next_boundary(enum arch arch, struct section code, uint64_t wanted)
{
    const struct architecture *architecture = find_architecture(arch);
    if (!architecture)
        return wanted;
    if (probe_processor(arch)->instruction_size)
        return align_up(wanted, probe_processor(arch)->instruction_size);
    struct cursor in = cursor_over(code.bytes, code.size);
    while (cursor_offset(&in) < wanted)
        if (architecture->decode(&in).flow == FLOW_UNKNOWN || in.failed)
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
