/* The instructions of one range of a binary, as objdump reads them. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "binary/binary.h"

/* A zeroed one gives the defaults. */
struct disassembly_options {
    const char *objdump; /* default: objdump, or the cross objdump for code of another architecture */
    const char *style;   /* for its -M, such as "intel" */
};

enum instruction_flow {
    FLOW_ONWARD,
    FLOW_JUMP, /* conditional or not */
    FLOW_CALL,
    FLOW_RETURN
};

/* Texts have no control characters. */
struct instruction {
    uint64_t address;
    const char *encoding; /* "48 89 e5" */
    const char *text;     /* "jne    1158 <main+0x1f>" */
    const char *mnemonic; /* with its prefixes: "lock cmpxchg" */
    const char *operands; /* without a comment */
    enum instruction_flow flow;
    bool has_target; /* it is a direct jump or call */
    uint64_t target;
    const char *target_name; /* "main+0x1f": the symbol at the target, or at the data that it names; or NULL */
};

struct disassembly {
    VEC(struct instruction) instructions; /* by address */
    struct arena arena;
};

/* The result must be freed even after a failure. The error's number is ENOENT if there is no objdump. */
MUST_USE struct error *disassemble(struct binary *binary, uint64_t start, uint64_t size,
                                   const struct disassembly_options *options, struct disassembly *out);

/* Machine code that is in no file. */
struct loose_code {
    const char *name; /* for messages */
    enum arch arch;
    struct section code;
    bool (*find_symbol)(void *context, uint64_t address, struct symbol *out);
    void *context;
};

/* As disassemble. */
MUST_USE struct error *disassemble_loose(const struct loose_code *loose, const struct disassembly_options *options,
                                         struct disassembly *out);

/* Fit for CLEANUP(disassembly_free) on a zeroed one. */
void disassembly_free(struct disassembly *disassembly);
