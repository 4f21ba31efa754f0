/* Memory that the program got from the driver itself. Each worker has a little of each kind. */
#ifndef YOKE_TESTS_SOAK_GUEST_H
#define YOKE_TESTS_SOAK_GUEST_H

#include "soak.h"

#define GUEST_BYTES (512 * KIB)

typedef struct guest_memory {
    char *managed, *pooled; /* WORKERS times GUEST_BYTES, or NULL; the pool is on the lender's first device */
} guest_memory;

extern guest_memory guest;

/* These need a driver. */
void guest_allocate(const stage *s);
void guest_free(void);

#endif
