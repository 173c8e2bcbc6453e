#include "unwind/rule_cache.h"

static struct rulebook *book_of(struct rule_cache *cache, enum arch arch, struct binary *binary)
{
    if (!binary || binary_arch(binary) != arch)
        return NULL;
    struct rulebook *book = map_get(&cache->rulebooks, (uintptr_t)binary).pointer;
    if (!book) {
        book = rulebook_new(find_architecture(arch), binary);
        map_set_pointer(&cache->rulebooks, (uintptr_t)binary, book);
    }
    return book;
}

struct location rule_cache_locate(struct rule_cache *cache, const struct unwind_input *input, uint64_t pc,
                                  bool is_interrupted)
{
    uint64_t address = pc - !is_interrupted;
    struct code_region *region = &cache->region;
    if (cache->space != input->space || address < region->start || address >= region->end) {
        cache->space = NULL;
        if (!input->find_code(input->space, address, region))
            return (struct location){.fallback.kind = RULE_UNMAPPED};
        cache->space = input->space;
        cache->book = book_of(cache, input->arch, region->binary);
    }
    if (!cache->book)
        return (struct location){
            .fallback = {.kind = region->is_anonymous ? RULE_UNDESCRIBED : RULE_NO_BINARY, .may_follow_call = true}};
    return (struct location){cache->book, address - region->start + region->file_offset};
}

struct rule rule_cache_look_up(struct rule_cache *cache, const struct unwind_input *input, uint64_t pc,
                               bool is_interrupted)
{
    struct location location = rule_cache_locate(cache, input, pc, is_interrupted);
    return location.book ? rulebook_rule(location.book, location.file_offset, is_interrupted) : location.fallback;
}

void rule_cache_forget_spaces(struct rule_cache *cache)
{
    cache->space = NULL;
    memset(cache->slots, 0, sizeof cache->slots);
}

void rule_cache_free(struct rule_cache *cache)
{
    map_foreach (entry, &cache->rulebooks)
        rulebook_free(entry->value.pointer);
    map_free(&cache->rulebooks);
}
