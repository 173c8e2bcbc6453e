/* What screens share: the title and status lines, a prompt, a menu and the help. */
#pragma once

#include "tui/terminal.h"

/* Erases the screen, draws the title on its first line, and returns the area between that and the status line. */
struct area frame_draw(struct terminal *terminal, const char *title);

/* Draws the last line: the text, in STYLE_BAR or STYLE_WARNING, and a reminder of the help key. */
void status_draw(struct terminal *terminal, enum style style, const char *text);

/* The screen under a dialog, which is drawn again before each key. */
struct backdrop {
    void (*draw)(void *context);
    void *context;
};

/* A line that is being typed. */
struct prompt {
    const char *label; /* such as "Search: " */
    char text[256];
};

enum prompt_outcome {
    PROMPT_UNCHANGED, /* the key is none of the prompt's */
    PROMPT_CHANGED,
    PROMPT_ACCEPTED,
    PROMPT_CANCELLED,
};

/* For a screen that acts as the user types. The prompt takes the place of the status line. */
void prompt_draw(const struct prompt *prompt, struct terminal *terminal);
enum prompt_outcome prompt_handle(struct prompt *prompt, struct press press);

/* Reads a whole line, and returns whether it was accepted. */
bool prompt_run(struct prompt *prompt, struct terminal *terminal, struct backdrop backdrop);

/* Lets the user pick an item. *choice is the one selected at first. Returns false if none was picked. */
bool menu_run(struct terminal *terminal, struct backdrop backdrop, const char *title, const char *const *items,
              size_t count, size_t *choice);

/* A table of these ends with a zeroed one. */
struct key_help {
    const char *keys; /* such as "h ?" */
    const char *meaning;
};

/* Shows the keys of a screen until a key other than those that scroll is pressed. */
void help_run(struct terminal *terminal, struct backdrop backdrop, const char *title, const struct key_help *keys);

/* Shows a message and its hint in a box, until a key is pressed. Frees the error, and accepts NULL. */
void error_run(struct terminal *terminal, struct backdrop backdrop, struct error *error);

/* The same for any text, which is wrapped at blanks and newlines. */
void text_run(struct terminal *terminal, struct backdrop backdrop, const char *title, const char *text);
