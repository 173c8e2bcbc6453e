#include "cli/annotate_options.h"

#include "base/text.h"

static struct error *parse_source(void *field, const struct option_use *use)
{
    *(bool *)field = use->negated;
    return NULL;
}

static struct error *parse_percent_type(void *field, const struct option_use *use)
{
    for (enum percent_type type = PERCENT_LOCAL_PERIOD; type <= PERCENT_GLOBAL_HITS; type++) {
        if (text_equals(use->value, percent_type_name(type))) {
            *(enum percent_type *)field = type;
            return NULL;
        }
    }
    return error_hint(error_new("'%s' is not a type of percentage", use->value),
                      "Use local-period, local-hits, global-period or global-hits.");
}

#define FIELD(member) offsetof(struct annotate_settings, member)

const struct option_spec annotate_options[] = {
    {'M', "disassembler-style", OPTION_STRING, FIELD(options.disassembly.style), "STYLE",
     "the syntax of assembly, as for objdump: intel, for one", .choices = "att intel"},
    {0, "objdump", OPTION_STRING, FIELD(options.disassembly.objdump), "PATH", "disassemble with this objdump"},
    {0, "asm-raw", OPTION_FLAG, FIELD(style.shows_encoding), NULL, "show the bytes of each instruction"},
    {0, "source", OPTION_CUSTOM, FIELD(style.hides_source), NULL, "show source between instructions (default: yes)",
     OPTION_NEGATABLE, parse_source},
    {0, "prefix", OPTION_STRING, FIELD(options.prefix), "DIR", "look for source files under this folder"},
    {0, "prefix-strip", OPTION_NUMBER, FIELD(options.prefix_strip), "N",
     "with --prefix, drop the first N folders of each source path"},
    {0, "percent-type", OPTION_CUSTOM, FIELD(style.percent_type), "TYPE",
     "an instruction's share: local-period (default), local-hits, global-period or global-hits",
     .parse = parse_percent_type, .choices = "local-period local-hits global-period global-hits"},
    {0},
};
