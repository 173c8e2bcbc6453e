/* What the files that implement terminal.h share. */
#pragma once

#define NCURSES_WIDECHAR 1
#define NCURSES_NOMACROS
#include <curses.h>
#include <pthread.h>

#include "base/vec.h"
#include "tui/terminal.h"

struct terminal {
    FILE *in, *out;
    SCREEN *screen;
    int notices; /* of signals; -1 until they are guarded */
    bool has_color, has_unicode, has_quit;
    attr_t attributes[STYLE_COUNT];
    void (*tend)(void *context);
    void *tend_context;

    struct notifier notifier;
    pthread_mutex_t lock;
    VEC(char *) warnings;
};

/* Chooses the attributes of each style, and whether they have colours. */
void terminal_define_styles(struct terminal *terminal);
