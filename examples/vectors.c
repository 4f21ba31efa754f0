/* Many vectors against one matrix. The hold keeps the matrix on the GPUs, so after the first product only the vectors
 * travel. No nvcc is needed.   Usage: vectors [SIDE] */
#include "floats.h"

#include <yoke/yoke.h>

enum { VECTORS = 100 };

static double row_times(const float *row, const float *x, size_t side) {
    double sum = 0;
    for (size_t j = 0; j < side; j++)
        sum += (double)row[j] * (double)x[j];
    return sum;
}

int main(int argc, char **argv) {
    const size_t side = count_from(argc, argv, 8192, 65535, "vectors [SIDE], with a side from 1 to 65535");
    const int64_t n = (int64_t)side;
    const floats matrix = floats_ramp(side * side, 1, 2);
    const floats x = floats_ramp(VECTORS * side, 1, 9), y = floats_ramp(x.count, 0, 0);

    yoke_team *team;
    yoke_held *held;
    if (yoke_open(&team, NULL) != YOKE_OK || yoke_hold(team, matrix.at, matrix.count * sizeof(float), &held) != YOKE_OK)
        quit(1, "vectors", yoke_last_error());
    const double start = seconds();
    for (size_t v = 0; v < VECTORS; v++)
        if (yoke_sgemv(team, YOKE_ROW_MAJOR, YOKE_NO_TRANS, n, n, 1, matrix.at, n, x.at + v * side, 1, 0,
                       y.at + v * side, 1) != YOKE_OK)
            quit(1, "vectors", yoke_last_error());
    const double elapsed = seconds() - start;
    yoke_release(held);

    for (size_t i = 0; i < y.count; i += 1 + side / 10)
        if (!floats_agree(y.at[i], row_times(matrix.at + i % side * side, x.at + i / side * side, side)))
            quit(1, "vectors", "a result is wrong");
    report(team, y.count, elapsed);
    yoke_close(team);
    free(y.at);
    free(x.at);
    free(matrix.at);
    return 0;
}
