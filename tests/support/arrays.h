/* Arrays and holds for tests. They end with their team. */
#ifndef YOKE_TESTS_ARRAYS_H
#define YOKE_TESTS_ARRAYS_H

#include "support/support.h"

/* `items` is what to write to it, or NULL. */
yoke_array *fixture_array(yoke_team *team, size_t count, size_t item_bytes, size_t halo, uint64_t flags,
                          const void *items);
yoke_held *fixture_hold(yoke_team *team, const void *data, size_t bytes);

/* Exchanges an array of noise, and checks every part and halo. */
void assert_exchange_works(yoke_team *team, size_t count, size_t halo, bool periodic);

#endif
