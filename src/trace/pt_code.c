#include "trace/pt_code.h"

#define LONGEST_BLOCK 256
#define MOST_BLOCKS (1 << 18)

static void forget_recent_blocks(struct pt_code *code)
{
    if (!++code->generation) {
        memset(code->recent, 0, sizeof code->recent);
        code->generation = 1;
    }
    code->since = 0;
    code->until = UINT64_MAX;
}

struct error *pt_code_open(struct pt_code *code, const struct trace_buffer *buffer)
{
    code->buffer = buffer;
    code->thread = trace_thread_at(buffer, 0);
    forget_recent_blocks(code);
    return pt_disassembler_open(&code->disassembler);
}

static void forget_blocks(struct pt_code *code)
{
    map_free(&code->blocks);
    arena_free(&code->arena);
    forget_recent_blocks(code);
}

void pt_code_close(struct pt_code *code)
{
    forget_blocks(code);
    if (code->disassembler)
        pt_disassembler_close(code->disassembler);
}

void pt_code_move_to(struct pt_code *code, uint64_t time)
{
    int32_t pid = code->thread.pid;
    code->time = time;
    if (time < code->thread.since || time >= code->thread.until)
        code->thread = trace_thread_at(code->buffer, time);
    if (code->thread.pid != pid || time < code->since || time >= code->until)
        forget_recent_blocks(code);
}

static const struct pt_block *decode(struct pt_code *code, const uint8_t *bytes, size_t size, bool is_64_bit)
{
    uint8_t sizes[LONGEST_BLOCK];
    struct pt_block block = {.bytes = bytes};
    while (block.count < LONGEST_BLOCK && block.last.exit == PT_FALLS_THROUGH && block.size < size &&
           pt_disassemble(code->disassembler, bytes + block.size, size - block.size, is_64_bit, &block.last)) {
        sizes[block.count++] = block.last.size;
        block.size += block.last.size;
    }
    if (!block.count)
        return NULL;
    block.sizes = arena_copy(&code->arena, sizes, block.count);
    return arena_copy(&code->arena, &block, sizeof block);
}

const struct pt_block *pt_code_decode_block(struct pt_code *code, uint64_t address)
{
    if (code->blocks.count >= MOST_BLOCKS)
        forget_blocks(code);
    struct trace_code mapped;
    if (!trace_code_at(code->buffer, &code->thread, code->time, address, &mapped))
        return NULL;
    const uint8_t *bytes = mapped.bytes + (address - mapped.start);
    const struct pt_block *block = map_get(&code->blocks, (uintptr_t)bytes).pointer;
    if (!block || block->size > mapped.end - address) {
        block = decode(code, bytes, mapped.end - address, mapped.is_64_bit);
        map_set_pointer(&code->blocks, (uintptr_t)bytes, block);
    }
    if (!block)
        return NULL;
    code->since = max_u64(code->since, mapped.since);
    code->until = min_u64(code->until, mapped.until);
    struct pt_block *slot = pt_code_slot(code, address);
    *slot = *block;
    slot->address = address;
    slot->generation = code->generation;
    return slot;
}
