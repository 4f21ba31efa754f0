/* A batch of independent products of many sizes, from plain host memory, in one call. They share their left matrix,
 * which each GPU therefore gets once. No nvcc is needed.   Usage: products [COUNT] */
#include "floats.h"

#include <yoke/yoke.h>

enum { SIDE = 500, MOST_PRODUCTS = 4096 };

/* The first and the last number of a product, against sums in doubles. */
static bool is_right(const float *a, const float *b, const float *c, int64_t columns) {
    double first = 0, last = 0;
    for (int64_t l = 0; l < SIDE; l++) {
        first += (double)a[l] * (double)b[l * columns];
        last += (double)a[(SIDE - 1) * SIDE + l] * (double)b[(l + 1) * columns - 1];
    }
    return floats_agree(c[0], first) && floats_agree(c[SIDE * columns - 1], last);
}

int main(int argc, char **argv) {
    static int64_t side[MOST_PRODUCTS], columns[MOST_PRODUCTS];
    static const float *a[MOST_PRODUCTS], *b[MOST_PRODUCTS];
    static float *c[MOST_PRODUCTS];
    const size_t count = count_from(argc, argv, 256, MOST_PRODUCTS, "products [COUNT], with a count from 1 to 4096");

    const size_t room = SIDE * SIDE;
    const floats left = floats_ramp(room, 1, 2), right = floats_ramp(count * room, 1, 3);
    const floats results = floats_ramp(count * room, 0, 0);
    size_t written = 0;
    for (size_t i = 0; i < count; i++) {
        side[i] = SIDE;
        columns[i] = SIDE - (int64_t)(i % 100);
        a[i] = left.at;
        b[i] = right.at + i * room;
        c[i] = results.at + i * room;
        written += SIDE * (size_t)columns[i];
    }

    yoke_team *team;
    if (yoke_open(&team, NULL) != YOKE_OK)
        quit(1, "products", yoke_last_error());
    const double start = seconds();
    if (yoke_sgemm_batch(team, YOKE_ROW_MAJOR, YOKE_NO_TRANS, YOKE_NO_TRANS, side, columns, side, 1, a, side, b,
                         columns, 0, c, columns, (int64_t)count) != YOKE_OK)
        quit(1, "products", yoke_last_error());
    const double elapsed = seconds() - start;

    for (size_t i = 0; i < count; i++)
        if (!is_right(a[i], b[i], c[i], columns[i]))
            quit(1, "products", "a result is wrong");
    report(team, written, elapsed);
    yoke_close(team);
    free(results.at);
    free(right.at);
    free(left.at);
    return 0;
}
