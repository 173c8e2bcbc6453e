/* The files that a recording needs in order to be named: those with a frame in any sample's stack. */
#pragma once

#include "profile/profile.h"

typedef VEC(struct module *) module_list;

/* Reads the profile. The list is in the order of the modules' first appearance. */
MUST_USE struct error *profile_needed_modules(struct profile *profile, module_list *out);
