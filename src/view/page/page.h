/* The graphical viewer: one HTML page that holds a profile and the code that shows it.
 * Fill a page once, from a recording or from a flame tree, and then write it. */
#pragma once

#include "profile/quality.h"
#include "view/annotate/annotation.h"
#include "view/diff/stacks.h"
#include "view/flame/event_choice.h"
#include "view/flame/tree.h"

struct page_options {
    struct flame_source source; /* its event is the one that the page opens with; it holds all of them */
    struct annotation_options annotation;
    bool hides_inlined;
    bool hides_unresolved; /* samples and callers whose function is unknown */
};

struct page;

/* Whether a file of that name is meant to be a page. */
bool page_suits_path(const char *path);

struct page *page_new(void);
void page_free(struct page *page);
DEFINE_CLEANUP(struct page *, page_free)

/* Reads the profile, which may be closed afterwards. The quality is that of all events. */
MUST_USE struct error *page_from_profile(struct page *page, struct profile *profile, const struct page_options *options,
                                         struct quality *quality);

/* The tree is finished, and the diff may be NULL. Such a page has no libraries, no timeline and no source. */
void page_from_tree(struct page *page, const struct flame_tree *tree, const struct flame_diff *diff);

bool page_is_empty(const struct page *page);

void page_write(struct page *page, const char *title, struct output *out);
