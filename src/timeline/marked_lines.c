#include "timeline/marked_lines.h"

void marked_lines_add(struct marked_lines *lines, struct module_set *modules, uint64_t address,
                      const struct python_place *place)
{
    if (map_get(&lines->by_address, address).pointer)
        return;
    struct module *module = module_for_python_source(modules, place->path, place->digest);
    const char *function = module_set_text(modules, place->function);
    const uint64_t key[] = {(uintptr_t)module, (uintptr_t)function, place->first_line, place->line};
    uint32_t number = intern(&lines->keys, key, sizeof key);
    if (number == lines->distinct.count) {
        AUTO_FREE char *name = python_frame_name(function, module->path, place->line);
        struct marked_line line = {module,      function, module_set_text(modules, name), place->first_line,
                                   place->line, address};
        vec_push(&lines->distinct, arena_copy(&modules->arena, &line, sizeof line));
    }
    map_set_pointer(&lines->by_address, address, lines->distinct.items[number]);
}

void marked_lines_free(struct marked_lines *lines)
{
    map_free(&lines->by_address);
    intern_free(&lines->keys);
    vec_free(&lines->distinct);
}
