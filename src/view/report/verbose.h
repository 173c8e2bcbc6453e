/* The columns of --verbose: the whole path of each module, and an address before each function. */
#pragma once

#include "view/report/sort_key.h"

/* Replaces the keys of a complete order by their verbose forms, where they have one. */
void sort_order_make_verbose(struct sort_order *order);
