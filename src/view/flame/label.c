#include "view/flame/label.h"

#include "perfdata/marks.h"
#include "perfdata/python_mark.h"
#include "view/flame/kind.h"

static uint32_t name_of(struct flame_tree *tree, const char *text)
{
    const char *name = *text ? text : "[unknown]";
    return flame_tree_name(tree, name, strlen(name));
}

static uint32_t name_of_function(struct flame_labeller *labeller, const struct function *function)
{
    uint64_t known = map_get(&labeller->name_by_function, function->id).number;
    if (known)
        return (uint32_t)(known - 1);
    bool is_native = function->module && function->module->kind == MODULE_FILE && *function->name;
    uint32_t name =
        is_native ? flame_tree_function(labeller->tree, function->name) : name_of(labeller->tree, function->name);
    map_set_number(&labeller->name_by_function, function->id, (uint64_t)name + 1);
    return name;
}

static uint32_t name_of_module(struct flame_labeller *labeller, const struct module *module)
{
    uint64_t known = map_get(&labeller->name_by_module, (uintptr_t)module).number;
    if (known)
        return (uint32_t)(known - 1);
    const char *plain = module ? module->name : "[unknown]";
    AUTO_FREE char *bracketed = xasprintf(plain[0] == '[' ? "%s" : "[%s]", plain);
    uint32_t name = name_of(labeller->tree, bracketed);
    map_set_number(&labeller->name_by_module, (uintptr_t)module, (uint64_t)name + 1);
    return name;
}

struct flame_label flame_label_thread(struct flame_labeller *labeller, const char *comm)
{
    return (struct flame_label){name_of(labeller->tree, comm), FLAME_THREAD};
}

struct flame_label flame_label_code(struct flame_labeller *labeller, const struct module *module,
                                    const struct function *function, uint32_t cpumode, uint32_t line)
{
    enum flame_kind kind = flame_kind_of_code(module, function, cpumode);
    if (module && function && module->kind == MODULE_PYTHON) {
        AUTO_FREE char *name = python_frame_name(function->mangled, module->path, line);
        return (struct flame_label){name_of(labeller->tree, name), kind};
    }
    uint32_t name = function ? name_of_function(labeller, function) : name_of_module(labeller, module);
    return (struct flame_label){name, kind};
}

bool flame_is_wait_mark(const struct module *leaf)
{
    return leaf && leaf->kind == MODULE_MARK && !is_truncation_mark(leaf->symbol_start);
}

uint32_t flame_label_wait(struct flame_labeller *labeller, uint32_t node, const struct module *leaf)
{
    if (flame_is_wait_mark(leaf))
        return node;
    return flame_tree_child(labeller->tree, node, name_of(labeller->tree, MARK_BLOCKED_NAME), FLAME_BLOCKED);
}

void flame_labeller_free(struct flame_labeller *labeller)
{
    map_free(&labeller->name_by_function);
    map_free(&labeller->name_by_module);
}
