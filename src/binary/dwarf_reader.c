#include "binary/dwarf_reader.h"

#include "base/parallel.h"
#include "binary/dwarf_ranges.h"
#include "binary/dwarf_scopes.h"
#include "binary/dwarf_split.h"
#include "binary/dwarf_supplement.h"

enum {
    UNITS_PER_JOB = 64
};

struct dwarf_reader {
    struct dwarf_file file, supplement;
    struct split_sources split_sources;
    bool lacks_supplement;
};

struct dwarf_reader *dwarf_reader_open(struct elf_file *debug_file, const char *program_path,
                                       const struct search_options *options)
{
    struct dwarf_reader *reader = xcalloc(1, sizeof *reader);
    dwarf_file_load(&reader->file, debug_file, "");
    dwarf_file_list_units(&reader->file);

    struct elf_file *supplement;
    reader->lacks_supplement = !dwarf_open_supplement(debug_file, options, &supplement);
    if (supplement) {
        dwarf_file_load(&reader->supplement, supplement, "");
        dwarf_file_list_units(&reader->supplement);
        reader->file.supplement = &reader->supplement;
    }
    reader->split_sources = (struct split_sources){.options = options, .program_path = program_path};
    reader->split_sources.package = dwarf_open_package(debug_file, &reader->split_sources);
    return reader;
}

void dwarf_reader_close(struct dwarf_reader *reader)
{
    if (!reader)
        return;
    elf_file_close(reader->split_sources.package);
    elf_file_close(reader->supplement.elf);
    dwarf_file_free(&reader->supplement);
    dwarf_file_free(&reader->file);
    free(reader);
}

/* Units are numbered from the last. Where several claim one copy of a function, the first then holds, and that is the
 * one whose copy the linker kept. */
static uint64_t offset_of_unit(const struct dwarf_file *file, uint32_t number)
{
    size_t count = file->unit_offsets.count;
    return number && number <= count ? file->unit_offsets.items[count - number] : UINT64_MAX;
}

/* What one worker has found. */
struct index_part {
    struct dwarf_ranges ranges;
    bool has_damage;
};

struct indexing {
    const struct dwarf_file *file;
    struct index_part *parts;
};

static void index_units(void *context, unsigned worker, size_t job)
{
    const struct indexing *indexing = context;
    const struct dwarf_file *file = indexing->file;
    struct index_part *part = &indexing->parts[worker];
    size_t last = min_u64((job + 1) * UNITS_PER_JOB, file->unit_offsets.count);
    for (size_t number = job * UNITS_PER_JOB + 1; number <= last; number++) {
        CLEANUP(dwarf_unit_close) struct dwarf_unit unit;
        if (dwarf_unit_open(&unit, file, offset_of_unit(file, (uint32_t)number)))
            part->has_damage |= !dwarf_ranges_add(&part->ranges, &unit, &unit.root, (uint32_t)number);
        else
            part->has_damage |= !unit.describes_type;
        dwarf_file_pass_unit(file, number);
    }
}

bool dwarf_reader_index(const struct dwarf_reader *reader, struct output *block)
{
    const struct dwarf_file *file = &reader->file;
    size_t jobs = (file->unit_offsets.count + UNITS_PER_JOB - 1) / UNITS_PER_JOB;
    unsigned workers = (unsigned)min_u64(parallel_workers(), jobs);
    AUTO_FREE struct index_part *parts = xcalloc(workers, sizeof *parts);
    for (unsigned i = 0; i < workers; i++)
        parts[i].ranges = dwarf_ranges_for(file);
    parallel_for(workers, jobs, index_units, &(struct indexing){file, parts});

    AUTO_VEC address_spans spans = {0};
    bool has_damage = false;
    for (struct index_part *part = parts; part < parts + workers; part++) {
        vec_foreach (span, &part->ranges.spans)
            vec_push(&spans, *span);
        vec_free(&part->ranges.spans);
        has_damage |= part->has_damage;
    }
    AUTO_VEC address_steps steps = {0};
    address_steps_from_spans(&steps, &spans);
    output_bytes(block, steps.items, steps.count * sizeof *steps.items);
    return !has_damage && steps.count;
}

static bool digest_unit(const struct dwarf_reader *reader, struct dwarf_unit *unit, struct output *block)
{
    CLEANUP(digest_builder_free) struct digest_builder digest = {0};
    CLEANUP(split_unit_close) struct split_unit split = {0};
    AUTO_VEC dwarf_paths paths = {0};
    bool is_split = dwarf_is_skeleton(unit);
    bool has_split = is_split && split_unit_open(&split, unit, &reader->split_sources);
    if (!dwarf_read_lines(unit, &digest, &paths) || !dwarf_read_scopes(has_split ? &split.unit : unit, &paths, &digest))
        return false;
    digest_write(&digest, block);
    return is_split == has_split && !reader->lacks_supplement;
}

bool dwarf_reader_digest(const struct dwarf_reader *reader, uint32_t unit_number, struct output *block)
{
    const struct dwarf_file *file = &reader->file;
    CLEANUP(dwarf_unit_close) struct dwarf_unit unit;
    bool is_final =
        dwarf_unit_open(&unit, file, offset_of_unit(file, unit_number)) && digest_unit(reader, &unit, block);
    dwarf_file_release_pages(file);
    return is_final;
}
