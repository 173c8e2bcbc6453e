#include "view/flame/import/script_place.h"

#include "base/text.h"
#include "binary/demangle.h"
#include "timeline/module_set.h"
#include "view/flame/kind.h"

/* The parenthesis that opens the module, or NULL. Both a symbol and a path may hold others. */
static char *find_module(char *text)
{
    if (!text_ends_with(text, ")"))
        return NULL;
    long depth = 0;
    for (char *at = text + strlen(text); at-- > text;) {
        depth += (*at == ')') - (*at == '(');
        if (!depth && (at == text || is_blank(at[-1])))
            return at;
        if (!depth)
            break;
    }
    char *path = strstr(text, " (/");
    return path ? path + 1 : NULL;
}

static void cut_offset(char *text)
{
    char *plus = strrchr(text, '+');
    if (plus && plus > text && text_starts_with(plus, "+0x") && !plus[3 + strspn(plus + 3, "0123456789abcdef")])
        *plus = 0;
}

/* Leaves the symbol in the text, and gives the module. Either may be empty. */
static const char *split(char *text)
{
    char *module = find_module(text), *end = module;
    if (module) {
        module[strlen(module) - 1] = 0;
        cut_offset(++module);
        while (end > text && is_blank(end[-1]))
            end--;
        *end = 0;
    }
    cut_offset(text);
    return module ? module : "";
}

static bool is_perf_map(const char *path)
{
    return text_starts_with(text_base_name(path), "perf-") && text_ends_with(path, ".map");
}

static bool is_kernel_module(const char *path)
{
    return text_ends_with(path, ".ko") || strstr(text_base_name(path), ".ko.");
}

static bool is_kernel(const char *path)
{
    return text_starts_with(path, "[kernel.") || text_starts_with(path, "[guest.kernel.") ||
           text_starts_with(text_base_name(path), "vmlinux") || is_kernel_module(path);
}

/* As `report` prints it. The caller frees it. */
static char *module_name(const char *path)
{
    const char *base = text_base_name(path);
    if (is_perf_map(path))
        return xasprintf("[JIT] tid %.*s", (int)(strlen(base) - strlen("perf-.map")), base + strlen("perf-"));
    if (text_starts_with(base, "vmlinux"))
        return xstrdup("[kernel.vmlinux]");
    return is_kernel_module(path) ? kernel_module_name(path) : xstrdup(*base ? base : "[unknown]");
}

static enum flame_kind kind_of(const char *symbol, const char *path)
{
    if (is_kernel(path))
        return FLAME_KERNEL;
    if (!symbol)
        return FLAME_UNNAMED;
    if (is_perf_map(path))
        return FLAME_JIT;
    return flame_kind_of_name(symbol, strlen(symbol), text_equals(path, "inlined") ? FLAME_INLINED : FLAME_NATIVE);
}

static uint32_t name_of(struct flame_tree *tree, const char *symbol, const char *module, enum flame_kind kind)
{
    if (symbol && kind != FLAME_JIT && kind != FLAME_PYTHON)
        return flame_tree_function(tree, symbol);
    AUTO_FREE char *name = symbol ? xstrdup(symbol) : xasprintf(module[0] == '[' ? "%s" : "[%s]", module);
    return flame_tree_name(tree, name, strlen(name));
}

static struct script_place describe(const struct script_places *places, const char *text, const char *path)
{
    AUTO_FREE char *demangled = places->source->keep_mangled ? NULL : demangle(text);
    const char *symbol = demangled ? demangled : *text && !text_equals(text, "[unknown]") ? text : NULL;
    AUTO_FREE char *module = module_name(path);
    enum flame_kind kind = kind_of(symbol, path);

    return (struct script_place){
        .name = name_of(places->tree, symbol, module, kind),
        .kind = kind,
        .facts = (*text ? FACT_SYMBOL : 0) | (*path ? FACT_MODULE : 0),
        .is_described = true,
        .is_accepted =
            filter_accepts_place(places->source->choice.filter, &(struct module){.path = path, .name = module},
                                 symbol ? &(struct function){.name = symbol} : NULL),
        .is_inlined = text_equals(path, "inlined"),
    };
}

struct script_place script_places_describe(struct script_places *places, struct piece text)
{
    struct output *key = &places->key;
    places->text.size = key->size = 0;
    output_bytes(&places->text, text.start, piece_size(text));
    output_char(&places->text, 0);
    const char *symbol = places->text.data, *path = split(places->text.data);
    output_bytes(key, symbol, strlen(symbol) + 1);
    output_text(key, path);
    uint32_t number = imprints_number(&places->functions, imprint_of((struct piece){key->data, key->data + key->size}));
    if (number == places->by_function.count)
        vec_push(&places->by_function, describe(places, symbol, path));
    return places->by_function.items[number];
}

void script_places_free(struct script_places *places)
{
    imprints_free(&places->functions);
    vec_free(&places->by_function);
    output_free(&places->text);
    output_free(&places->key);
}
