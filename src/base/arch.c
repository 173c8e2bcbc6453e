#include "base/arch.h"

#include <elf.h>

#include "base/macros.h"
#include "base/text.h"

#define FACTS(constant, name, ...) [constant] = {__VA_ARGS__},

static const struct arch_facts facts[] = {[ARCH_OTHER] = {.syscall_prefix = "sys_"}, EACH_ARCH(FACTS)};

const struct arch_facts *arch_facts(enum arch arch)
{
    return &facts[arch];
}

enum arch arch_by_name(const char *name)
{
    for (enum arch arch = 0; arch < ARRAY_SIZE(facts); arch++)
        for (size_t i = 0; i < ARRAY_SIZE(facts[arch].names); i++)
            if (facts[arch].names[i] && text_equals(facts[arch].names[i], name))
                return arch;
    return ARCH_OTHER;
}

enum arch arch_by_elf_machine(uint16_t machine)
{
    for (enum arch arch = 0; arch < ARRAY_SIZE(facts); arch++)
        if (facts[arch].elf_machine == machine)
            return arch;
    return ARCH_OTHER;
}
