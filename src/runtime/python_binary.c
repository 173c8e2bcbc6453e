#include "runtime/python_binary.h"

#include <elf.h>

#include "binary/cfi_entry.h"
#include "binary/elf_symbols.h"

#define EVALUATOR_STEM "PyEval_EvalFrame"
#define EVALUATOR "_" EVALUATOR_STEM "Default"

static const struct symbol_entry *find(const struct symbol_table *table, const char *name)
{
    vec_foreach (entry, &table->entries)
        if (strcmp(entry->name, name) == 0)
            return entry;
    return NULL;
}

/* Over the initial value of a variable. Empty if the file has none. */
static struct cursor value_of(const struct elf_file *file, const struct symbol_entry *symbol)
{
    struct section bytes;
    if (!symbol || !elf_file_bytes_at(file, symbol->start, &bytes))
        return cursor_over(NULL, 0);
    return elf_file_cursor(file, bytes.bytes, bytes.size);
}

static uint32_t find_version(const struct elf_file *file, const struct symbol_table *symbols)
{
    /* Before Py_Version, each release is known by a public function that it added. */
    static const struct {
        const char *function;
        uint8_t minor;
    } additions[] = {
        {"PyIter_Send", 10}, {"PyFrame_GetCode", 9}, {"PyCode_NewWithPosOnlyArgs", 8}, {"PyContext_New", 7}};

    const struct symbol_entry *stated = find(symbols, "Py_Version");
    if (stated) {
        struct cursor in = value_of(file, stated);
        return (uint32_t)elf_file_word(file, &in) >> 16;
    }
    for (size_t i = 0; i < ARRAY_SIZE(additions); i++)
        if (find(symbols, additions[i].function))
            return PYTHON_VERSION(3, additions[i].minor);
    return 0;
}

/* A function is entered with at most a return address on the stack; a part of one is entered with its frame. */
static bool is_part_of_a_function(const struct cfi_entry *entry)
{
    struct cfi_row row;
    return cfi_run_entry(entry, entry->start, &row) && row.cfa.kind == CFI_IS_REGISTER && row.cfa.offset > 8;
}

/* The compiler writes the unwind rules of a cold part right after its function's, and stripping keeps them. */
static struct python_range find_cold_part(struct elf_file *file, uint64_t function)
{
    struct cfi_section rules = {0};
    if (!elf_file_section(file, ".eh_frame", &rules.data))
        return (struct python_range){0};
    struct cursor in = cfi_cursor(&rules.data);
    bool follows_function = false;
    while (cursor_left(&in)) {
        struct cfi_entry entry;
        if (!cfi_read_entry(&rules, &in, &entry))
            continue;
        if (follows_function && is_part_of_a_function(&entry))
            return (struct python_range){entry.start, entry.start + entry.size};
        if (follows_function)
            break;
        follows_function = entry.start == function;
    }
    return (struct python_range){0};
}

static bool find_code_segment(const struct elf_file *file, struct python_binary *binary)
{
    vec_foreach (segment, &file->segments) {
        if (segment->type == PT_LOAD && binary->evaluator.start - segment->address < segment->file_size) {
            binary->code_offset = segment->offset;
            binary->code_address = segment->address;
            return true;
        }
    }
    return false;
}

/* Searching the names takes far less than collecting the symbols of a large program. */
static bool surely_lacks_evaluator(struct elf_file *file)
{
    struct section names;
    return !elf_file_find_section(file, ".strtab") && elf_file_section(file, ".dynstr", &names) &&
           !memmem(names.bytes, names.size, EVALUATOR_STEM, strlen(EVALUATOR_STEM));
}

bool python_binary_recognise(const char *path, struct python_binary *out)
{
    CLEANUP(elf_file_closep) struct elf_file *file = NULL;
    CLEANUP(error_freep) struct error *error = elf_file_open(path, &file);
    if (error || surely_lacks_evaluator(file))
        return false;

    CLEANUP(symbol_table_free) struct symbol_table symbols = {0};
    elf_symbols_collect_exported(file, &symbols);
    if (!symbols.entries.count) /* linked statically */
        elf_symbols_collect(file, SHT_SYMTAB, &symbols);
    const struct symbol_entry *evaluator = find(&symbols, EVALUATOR);
    if (!evaluator)
        evaluator = find(&symbols, EVALUATOR_STEM "Ex"); /* before 3.6 */
    if (!evaluator)
        return false;

    const struct symbol_entry *runtime = find(&symbols, "_PyRuntime");
    *out = (struct python_binary){
        .version = find_version(file, &symbols),
        .is_foreign = !file->is_64_bit || file->is_swapped,
        .traces_references = find(&symbols, "PyModule_Create2TraceRefs") != NULL,
        .runtime = runtime ? runtime->start : 0,
        .evaluator = {evaluator->start, evaluator->start + evaluator->size},
        .cold_evaluator = find_cold_part(file, evaluator->start),
    };
    struct cursor in = value_of(file, runtime);
    for (size_t i = 0; i < ARRAY_SIZE(out->published); i++)
        out->published[i] = cursor_u64(&in);
    return find_code_segment(file, out);
}
