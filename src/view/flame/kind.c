#include "view/flame/kind.h"

#include <ctype.h>
#include <linux/perf_event.h>

#include "perfdata/marks.h"

static const struct {
    const char *name;
    enum flame_kind kind;
} marks[] = {
    {MARK_TRUNCATED_NAME, FLAME_TRUNCATED},     {MARK_PYTHON_GAP_NAME, FLAME_TRUNCATED},
    {MARK_STACK_UNKNOWN_NAME, FLAME_TRUNCATED}, {MARK_BLOCKED_NAME, FLAME_BLOCKED},
    {MARK_RUNNABLE_NAME, FLAME_RUNNABLE},       {MARK_KERNEL_UNSAMPLED_NAME, FLAME_KERNEL},
};

/* `function (file.py:LINE)`, with or without the line, and where the file may also be like <string>. */
static bool is_python_name(const char *name, size_t size)
{
    if (!size || name[--size] != ')')
        return false;
    size_t digits = size;
    while (digits && isdigit((unsigned char)name[digits - 1]))
        digits--;
    bool has_line = digits && digits < size && name[digits - 1] == ':';
    size = has_line ? digits - 1 : size;
    if (!memmem(name, size, " (", strlen(" (")))
        return false;
    return (size > strlen(".py") && memcmp(name + size - strlen(".py"), ".py", strlen(".py")) == 0) ||
           (has_line && name[size - 1] == '>');
}

enum flame_kind flame_kind_of_name(const char *name, size_t size, enum flame_kind otherwise)
{
    for (size_t i = 0; size && name[0] == '[' && i < ARRAY_SIZE(marks); i++)
        if (size == strlen(marks[i].name) && memcmp(name, marks[i].name, size) == 0)
            return marks[i].kind;
    return is_python_name(name, size) ? FLAME_PYTHON : otherwise;
}

enum flame_kind flame_kind_of_code(const struct module *module, const struct function *function, uint32_t cpumode)
{
    if (module && module->kind == MODULE_MARK)
        return flame_kind_of_name(module->name, strlen(module->name), FLAME_UNNAMED);
    if (module && module->kind == MODULE_PYTHON)
        return FLAME_PYTHON;
    if (cpumode == PERF_RECORD_MISC_KERNEL || cpumode == PERF_RECORD_MISC_GUEST_KERNEL)
        return FLAME_KERNEL;
    if (!function)
        return FLAME_UNNAMED;
    if (module && module->kind == MODULE_ANONYMOUS)
        return FLAME_JIT;
    return function->is_inlined ? FLAME_INLINED : FLAME_NATIVE;
}
