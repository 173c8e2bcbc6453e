/* Reads the rest of a text on several cores, a block each. */
#pragma once

#include "view/flame/import/lines.h"

/* Reading and taking are serial, so more would only wait. */
#define MOST_TEXT_WORKERS 8

struct block_handler {
    /* Each block is whole lines. Any thread may prepare one, and the same desk then takes it: one block at a time, in
     * the order of the text. Taking counts the lines. A desk is a number up to and with MOST_TEXT_WORKERS. */
    void (*prepare)(void *context, unsigned desk, struct piece block);
    void (*take)(void *context, unsigned desk);
    void *context;
};

/* Starts with the block that the lines hold. A failure is left in them. */
void line_blocks_read(struct lines *lines, const struct block_handler *handler);
