#include "view/page/model.h"

#include <inttypes.h>

#include "base/text.h"
#include "view/flame/kind.h"
#include "view/flame/plain_name.h"

bool page_suits_path(const char *path)
{
    const char *extension = strrchr(path, '.');
    return extension && (strcasecmp(extension, ".html") == 0 || strcasecmp(extension, ".htm") == 0);
}

struct page *page_new(void)
{
    struct page *page = xcalloc(1, sizeof *page);
    page->tree = flame_tree_new();
    vec_push(&page->symbols, (struct page_symbol){"all", .kind = FLAME_THREAD});
    intern_string(&page->modules, "");
    return page;
}

void page_free(struct page *page)
{
    flame_tree_free(page->tree);
    vec_free(&page->symbols);
    intern_free(&page->modules);
    intern_free(&page->tracks);
    vec_free(&page->events);
    vec_free(&page->cells);
    vec_free(&page->changes);
    output_free(&page->quality);
    output_free(&page->listings);
    vec_free(&page->notes);
    arena_free(&page->strings);
    free(page);
}

bool page_is_empty(const struct page *page)
{
    return !page->cells.count;
}

/* The tree orders siblings by these identities, which is why the name leads. */
uint32_t page_symbol(struct page *page, struct page_symbol symbol, uint64_t start)
{
    AUTO_FREE char *identity =
        xasprintf("%s\n%" PRIu32 " %d %d %" PRIx64, symbol.name, symbol.module, symbol.kind, symbol.is_guest, start);
    uint32_t number = flame_tree_name(page->tree, identity, strlen(identity));
    if (number == page->symbols.count) {
        symbol.name = arena_strdup(&page->strings, symbol.name);
        symbol.label = symbol.label ? arena_strdup(&page->strings, symbol.label) : NULL;
        vec_push(&page->symbols, symbol);
    }
    return number;
}

uint32_t page_symbol_of_code(struct page *page, const struct module *module, const struct function *function,
                             uint32_t cpumode)
{
    const char *library = module ? module->name : "[unknown]";
    struct page_symbol symbol = {.module = intern(&page->modules, library, strlen(library)),
                                 .kind = flame_kind_of_code(module, function, cpumode)};
    CLEANUP(output_free) struct output text = {0};
    if (!function || !*function->name) {
        output_printf(&text, library[0] == '[' ? "%s" : "[%s]", library);
        symbol.name = output_string(&text);
        return page_symbol(page, symbol, 0);
    }
    if (module && module->kind == MODULE_FILE)
        plain_name_write(&text, function->name, false);
    symbol.name = function->name;
    symbol.label = text.size && !text_equals(output_string(&text), symbol.name) ? output_string(&text) : NULL;
    symbol.is_guest = function->is_inlined;
    return page_symbol(page, symbol, function->is_inlined ? 0 : function->start);
}
