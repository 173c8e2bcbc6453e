#include "view/annotate/annotation.h"

#include "base/search.h"
#include "base/text.h"
#include "view/annotate/bpf.h"
#include "view/annotate/instruction_text.h"
#include "view/annotate/python.h"
#include "view/annotate/source.h"

static struct error *explain_absence(const struct module *module)
{
    switch (module->kind) {
    case MODULE_KERNEL:
        return error_hint(error_new("the kernel's code cannot be annotated without its vmlinux"),
                          "Install the kernel's debug package, or name the image with -k FILE.");
    case MODULE_ANONYMOUS:
        return error_hint(error_new("the code of %s was made at run time, and is in no file", module->name),
                          "If the runtime wrote a jitdump file, 'sear inject --jit' puts the code in files.");
    case MODULE_MARK:
        return error_new("the recording does not hold the code of '%s'", module->name);
    default:
        return error_hint(error_new("cannot find the recorded build of '%s'", module->path),
                          "Add it with 'sear buildid-cache -a FILE', or name its root with --symfs DIR.");
    }
}

/* The number of the instruction that holds the address, which must not lie before the first. */
static size_t instruction_holding(const struct annotation *annotation, uint64_t address)
{
    const struct instruction *instructions = annotation->disassembly.instructions.items;
    size_t begun = PARTITION_POINT(i, annotation->disassembly.instructions.count, instructions[i].address <= address);
    return begun ? begun - 1 : 0;
}

/* A jump into the middle of an instruction, as past a lock prefix, counts as one to that instruction. */
static void link_jumps(struct annotation *annotation, const size_t *line_of_instruction)
{
    vec_foreach (line, &annotation->lines) {
        const struct instruction *jump = line->instruction;
        if (jump && jump->flow == FLOW_JUMP && jump->has_target && annotation_holds(annotation, jump->target)) {
            line->jump_line = line_of_instruction[instruction_holding(annotation, jump->target)];
            annotation->lines.items[line->jump_line].jump_sources++;
        }
    }
}

static void make_lines(struct annotation *annotation, const struct annotation_options *options)
{
    size_t count = annotation->disassembly.instructions.count;
    AUTO_FREE size_t *line_of_instruction = xcalloc(count, sizeof *line_of_instruction);
    struct source_weaver weaver = {annotation, options};
    int width = instruction_mnemonic_width(annotation);
    for (size_t i = 0; i < count; i++) {
        const struct instruction *instruction = &annotation->disassembly.instructions.items[i];
        struct annotation_line line = {
            .kind = LINE_INSTRUCTION,
            .text = instruction_short_text(annotation, instruction, width),
            .instruction = instruction,
            .offset = instruction->address - annotation->start,
            .jump_line = NO_LINE,
        };
        if (!options->without_source)
            source_weaver_introduce(&weaver, &line);
        line_of_instruction[i] = annotation->lines.count;
        vec_push(&annotation->lines, line);
    }
    source_weaver_finish(&weaver);
    link_jumps(annotation, line_of_instruction);
}

static struct error *open_machine_code(struct annotation *annotation, const struct function *function,
                                       const struct annotation_options *options)
{
    struct profile *profile = annotation->profile;
    annotation->binary = profile_module_code(profile, function->module, &annotation->shift);
    if (!annotation->binary)
        return explain_absence(function->module);
    annotation->start = function->start - annotation->shift;
    const struct function *host =
        function->is_inlined ? profile_function_at(profile, function->module, annotation->start) : NULL;
    annotation->function = host ? host : function;

    TRY(disassemble(annotation->binary, annotation->start, function->size, &options->disassembly,
                    &annotation->disassembly));
    make_lines(annotation, options);
    return NULL;
}

static struct error *open_bpf_code(struct annotation *annotation, const struct function *function,
                                   const struct annotation_options *options)
{
    annotation->function = function;
    annotation->start = function->start;
    TRY(bpf_annotation_disassemble(annotation, &options->disassembly));
    make_lines(annotation, options);
    return NULL;
}

struct error *annotation_open(struct profile *profile, const struct function *function,
                              const struct annotation_options *options, const struct annotation_weights *weights,
                              struct annotation **out)
{
    CLEANUP(annotation_closep) struct annotation *annotation = xcalloc(1, sizeof *annotation);
    annotation->profile = profile;
    annotation->path = function->module->path;
    annotation->is_python = function->module->kind == MODULE_PYTHON;
    if (annotation->is_python) {
        annotation->function = function;
        python_annotation_make_lines(annotation, options, weights);
    } else if (function->module->kind == MODULE_KERNEL_SYMBOL) {
        TRY(open_bpf_code(annotation, function, options));
    } else {
        TRY(open_machine_code(annotation, function, options));
    }
    annotation_weigh(annotation, weights);
    *out = TAKE(annotation);
    return NULL;
}

void annotation_close(struct annotation *annotation)
{
    vec_free(&annotation->lines);
    vec_free(&annotation->columns);
    vec_free(&annotation->sums);
    vec_free(&annotation->notes);
    vec_free(&annotation->hits);
    disassembly_free(&annotation->disassembly);
    arena_free(&annotation->arena);
    arena_free(&annotation->column_names);
    free(annotation);
}

static void reset_columns(struct annotation *annotation, const struct annotation_weights *weights)
{
    size_t repeats = annotation->is_python ? PYTHON_COLUMNS : 1, count = weights->column_count * repeats;
    struct arena names = {0};
    vec_resize(&annotation->columns, count);
    for (size_t i = 0; i < count; i++) {
        const struct annotation_column *column = &weights->columns[i / repeats];
        const char *name = arena_strdup(&names, column->name ? column->name : "");
        annotation->columns.items[i] = (struct annotation_column){name, column->total};
    }
    arena_free(&annotation->column_names);
    annotation->column_names = names;

    annotation->sums.count = annotation->hits.count = 0;
    vec_resize(&annotation->sums, count);
    vec_resize(&annotation->hits,
               count * (annotation->is_python ? annotation->lines.count : annotation->disassembly.instructions.count));
    struct hits *next = annotation->hits.items;
    vec_foreach (line, &annotation->lines) {
        if (line->instruction || line->kind == LINE_PYTHON) {
            line->hits = next;
            next += count;
        }
    }
}

/* A sample inside an instruction counts for it: the kernel patches its code, so vmlinux's boundaries can be off. */
void annotation_weigh(struct annotation *annotation, const struct annotation_weights *weights)
{
    reset_columns(annotation, weights);
    if (annotation->is_python) {
        python_annotation_weigh(annotation, weights);
        return;
    }
    for (size_t i = 0; i < weights->frame_count; i++) {
        const struct frame_hits *entry = &weights->frames[i];
        if (entry->frame->module != annotation->function->module || entry->column >= weights->column_count ||
            frame_function(annotation->profile, entry->frame) != annotation->function)
            continue;
        uint64_t address = frame_address(annotation->profile, entry->frame) - annotation->shift;
        size_t instruction = instruction_holding(annotation, address);
        hits_add(&annotation->hits.items[instruction * weights->column_count + entry->column], entry->hits);
        hits_add(&annotation->sums.items[entry->column], entry->hits);
    }
}

double annotation_percent(const struct annotation *annotation, const struct annotation_line *line, size_t column,
                          enum percent_type type)
{
    if (!line->hits)
        return 0;
    bool is_local = type == PERCENT_LOCAL_PERIOD || type == PERCENT_LOCAL_HITS;
    bool by_period = type == PERCENT_LOCAL_PERIOD || type == PERCENT_GLOBAL_PERIOD;
    struct hits all = is_local ? annotation->sums.items[column] : annotation->columns.items[column].total;
    uint64_t part = by_period ? line->hits[column].period : line->hits[column].samples;
    uint64_t whole = by_period ? all.period : all.samples;
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

bool annotation_has_samples(const struct annotation *annotation, const struct annotation_line *line)
{
    for (size_t column = 0; line->hits && column < annotation->columns.count; column++)
        if (line->hits[column].samples)
            return true;
    return false;
}

const struct function *annotation_callee(const struct annotation *annotation, const struct annotation_line *line)
{
    const struct instruction *instruction = line->instruction;
    if (!instruction || !instruction->has_target || line->jump_line != NO_LINE)
        return NULL;
    struct module *module = annotation->function->module;
    const struct function *callee = profile_function_at(annotation->profile, module, instruction->target);
    if (!callee || !text_ends_with(callee->mangled, "@plt"))
        return callee;
    AUTO_FREE char *name = xstrndup(callee->mangled, strlen(callee->mangled) - strlen("@plt"));
    uint64_t address;
    bool is_here = binary_symbol_address(annotation->binary, name, &address);
    return is_here ? profile_function_at(annotation->profile, module, address) : callee;
}

const char *percent_type_name(enum percent_type type)
{
    static const char *const names[] = {"local-period", "local-hits", "global-period", "global-hits"};
    return names[type];
}
