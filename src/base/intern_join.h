/* Joins intern tables that workers have filled, each on its own. */
#pragma once

#include "base/intern.h"

/* Moves the values of the later tables to the first, in their order, as if it had interned them. It then finds and
 * takes no more. Returns the new number of each old one, table after table, for the caller to free. */
NEVER_NULL uint32_t *intern_join(unsigned workers, struct intern_table *const *tables, size_t count);
