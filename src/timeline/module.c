#include "timeline/module.h"

#include "base/parallel.h"

struct binary *module_binary(struct module *module)
{
    if (LIKELY(atomic_load_explicit(&module->located, memory_order_acquire)))
        return module->binary;
    SCOPED_LOCK(&module->lock);
    if (!module->located) {
        bool has_file = module->kind == MODULE_FILE || module->kind == MODULE_KERNEL_MODULE;
        if (has_file && !module->is_guest)
            module->binary = binary_locate(module->search, &module->identity, &module->absence);
        else
            module->absence = ABSENCE_NOT_FOUND;
        module->located = true;
    }
    return module->binary;
}
