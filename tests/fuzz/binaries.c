/* Targets for what describes code: ELF files with their DWARF, unwind data and Go tables, BTF, and kallsyms. */
#include <elf.h>
#include <zlib.h>

#include "binary/binary_image.h"
#include "binary/deflate_run.h"
#include "binary/inflate_parallel.h"
#include "binary/kallsyms.h"
#include "binary/sdt.h"
#include "events/probe/btf_variables.h"
#include "fuzz/fuzz.h"
#include "runtime/python_binary.h"
#include "unwind/unwind.h"

enum {
    PLACES = 48, /* that are looked up in a segment */
    MOST_SEGMENTS = 2,
    MOST_FRAMES = 16,
    STACK_WORDS = 64,
    STACK_ADDRESS = 0x7ff000,
    MOST_TYPES = 4096,
    MOST_INFLATED = 1 << 16
};

static void look_up(struct binary *binary, uint64_t address)
{
    struct symbol symbol;
    if (binary_find_symbol(binary, address, &symbol)) {
        fuzz_use_text(symbol.name);
        fuzz_use_text(symbol.mangled);
    }
    struct source_scope scopes[MOST_FRAMES];
    size_t count = binary_find_scopes(binary, address, scopes, ARRAY_SIZE(scopes));
    for (size_t i = 0; i < count; i++) {
        fuzz_use_text(scopes[i].function);
        fuzz_use_text(scopes[i].file);
    }
}

static bool find_code(const void *space, uint64_t address, struct code_region *out)
{
    *out = *(const struct code_region *)space;
    return address >= out->start && address < out->end;
}

static uint64_t place_in(const struct code_region *region, size_t index)
{
    return region->start + (region->end - region->start) / PLACES * (index % PLACES) + index % 3;
}

/* Every word of the stack could be a return address or a saved frame pointer. */
static void unwind_from(struct unwinder *unwinder, const struct code_region *region, size_t place)
{
    enum arch arch = binary_arch(region->binary);
    uint64_t stack[STACK_WORDS], registers[64], callers[MOST_FRAMES];
    for (size_t i = 0; i < STACK_WORDS; i++)
        stack[i] = (i + place) % 2 ? place_in(region, place + 7 * i) : STACK_ADDRESS + 8 * (i + 4);
    uint64_t mask = unwind_register_mask(arch), counter = unwind_place_mask(arch);
    counter &= counter - 1;
    for (size_t i = 0; i < ARRAY_SIZE(registers); i++)
        registers[i] = STACK_ADDRESS;
    registers[__builtin_popcountll(mask & (counter - 1))] = place_in(region, place);
    struct sample_fields sample = {
        .ip = place_in(region, place),
        .user_registers = {PERF_SAMPLE_REGS_ABI_64, mask, (const packed_u64 *)registers},
        .user_stack = (const uint8_t *)stack,
        .user_stack_size = sizeof stack,
    };
    struct unwind_input input = {arch, &sample, region, find_code};
    fuzz_require(unwind(unwinder, &input, callers, MOST_FRAMES).depth <= MOST_FRAMES, "a stack fits its room");
    const uint64_t chain[] = {sample.ip, place_in(region, place + 5), place_in(region, place + 11)};
    unwind_check_chain(unwinder, &input, (const packed_u64 *)chain, ARRAY_SIZE(chain));
}

static void explore(struct binary *binary, const struct elf_segment *segment)
{
    struct code_region region = {segment->address, segment->address + segment->file_size, segment->offset, binary};
    struct unwinder *unwinder = unwinder_new();
    for (size_t place = 0; place < PLACES; place++) {
        look_up(binary, place_in(&region, place));
        unwind_from(unwinder, &region, place);
    }
    unwinder_free(unwinder);
}

static void read_markers(struct elf_file *file)
{
    sdt_markers markers = sdt_read(file);
    vec_foreach (marker, &markers) {
        fuzz_use_text(marker->provider);
        fuzz_use_text(marker->name);
        fuzz_use_text(marker->arguments);
    }
    vec_free(&markers);
}

/* The image is on the heap and not mapped, so that a read just past its end is seen. */
void fuzz_elf(const uint8_t *bytes, size_t size)
{
    static const struct search_options options = {.symfs = FUZZ_ROOT};
    struct elf_file *file;
    if (fuzz_failed(elf_file_from_memory("/input", xmemdup(bytes, size), size, &file)))
        return;
    read_markers(file);
    CLEANUP(binary_closep)
    struct binary *binary = binary_from_image(file, (struct binary_home){FUZZ_ROOT, "/input"}, &options);
    size_t explored = 0;
    vec_foreach (segment, &file->segments)
        if (segment->type == PT_LOAD && segment->flags & PF_X && explored++ < MOST_SEGMENTS)
            explore(binary, segment);
    struct python_binary python;
    python_binary_recognise(fuzz_file(bytes, size), &python);
}

/* An input is shorter than a piece, so the search for a block in the middle is tried apart. */
void fuzz_zlib(const uint8_t *bytes, size_t size)
{
    AUTO_FREE uint8_t *expected = xmalloc(MOST_INFLATED);
    uLongf count = MOST_INFLATED;
    bool is_sound = uncompress(expected, &count, bytes, size) == Z_OK;
    AUTO_FREE uint8_t *found = xmalloc(count);
    if (inflate_in_parallel(bytes, size, found, count) && is_sound)
        fuzz_require(memcmp(found, expected, count) == 0, "a stream gives what zlib makes of it");

    AUTO_FREE struct deflate_run *run = deflate_run_new(bytes, size, MOST_INFLATED);
    if (deflate_run_decode(run, deflate_run_guess(run, size, 8 * size), 8 * size))
        fuzz_require(run->count <= MOST_INFLATED, "cells fit their room");
}

static void use_type(const struct btf *btf, uint32_t id)
{
    struct btf_entry entry = btf_entry(btf, id);
    fuzz_use_text(entry.name);
    struct btf_part part;
    for (uint32_t i = 0; btf_part(btf, btf_strip(btf, id), i, &part); i++)
        fuzz_use_text(part.name);
    struct type_system types = btf_type_system(btf);
    struct type_member member;
    if (types.describe(btf, (struct type){.id = id}).kind == TYPE_RECORD)
        types.find_member(btf, (struct type){.id = id}, "next", &member);
    if (entry.kind != BTF_KIND_FUNC)
        return;
    CLEANUP(arena_free) struct arena arena = {0};
    variables parameters = {0};
    btf_parameters(btf, id, id % 2 ? ARCH_X86_64 : ARCH_ARM64, &arena, &parameters);
    vec_free(&parameters);
}

/* The input is read as a kernel's types, and again as those of a module of that kernel. */
void fuzz_btf(const uint8_t *bytes, size_t size)
{
    CLEANUP(btf_closep) struct btf *kernel = NULL;
    CLEANUP(btf_closep) struct btf *module = NULL;
    if (fuzz_failed(btf_parse(bytes, size, NULL, &kernel)))
        return;
    const struct btf *btf = fuzz_failed(btf_parse(bytes, size, kernel, &module)) ? kernel : module;
    btf_find(btf, BTF_KIND_FUNC, "with_room");
    for (uint32_t id = 0; id < min_u64(2 * size / sizeof(struct btf_type), MOST_TYPES); id++)
        use_type(btf, id);
}

void fuzz_kallsyms(const uint8_t *bytes, size_t size)
{
    CLEANUP(kallsyms_closep) struct kallsyms *kallsyms = NULL;
    if (fuzz_failed(kallsyms_open(fuzz_file(bytes, size), &kallsyms)))
        return;
    uint64_t text = kallsyms_landmarks(kallsyms)->text;
    for (uint64_t address = text, i = 0; i < PLACES; i++, address += 0x100) {
        struct symbol symbol;
        if (kallsyms_find_in_module(kallsyms, "[ext4]", address & ~UINT64_C(0xfff), address, &symbol) ||
            kallsyms_find(kallsyms, i % 2, address, &symbol))
            fuzz_use_text(symbol.name);
    }
}
