/* For each float x, average a Gaussian density over 22 points, 0.01 apart, starting at x - 0.11.
 * gcc builds this for the CPU, and `nvcc -x cu` for the GPUs too.   Usage: gaussian [INPUT.f32 OUTPUT.f32] */
#include "floats.h"

#include <math.h>
#include <yoke/yoke.h>

typedef struct {
    float mean, sigma;
} bell;

YOKE_KERNEL(smooth, bell, i, chunk, b) {
    const float x = ((const float *)chunk->data[0])[i];
    float sum = 0;
    YOKE_UNROLL
    for (int k = 0; k < 22; k++) {
        const float z = (x + 0.01f * (float)(k - 11) - b->mean) * (1 / b->sigma);
        sum += expf(-0.5f * z * z);
    }
    ((float *)chunk->data[1])[i] = sum * 0.39894228f / (22 * b->sigma);
}

static double exact(double x, bell b) {
    double sum = 0;
    for (int k = 0; k < 22; k++)
        sum += exp(-0.5 * pow((x - 0.11 + 0.01 * k - (double)b.mean) / (double)b.sigma, 2));
    return sum / (22 * (double)b.sigma * sqrt(2 * acos(-1.0)));
}

int main(int argc, char **argv) {
    if (argc != 1 && argc != 3)
        quit(2, "usage", "gaussian [INPUT.f32 OUTPUT.f32]");
    const floats x = argc == 3 ? floats_read(argv[1]) : floats_ramp(1 << 25, -4, 4), y = floats_ramp(x.count, 0, 0);
    bell b = {0, 1};

    yoke_team *team;
    const yoke_options options = YOKE_INIT(yoke_options, .devices = smooth.gpu ? NULL : "cpu");
    const yoke_operand io[] = {yoke_in(x.at, sizeof(float)), yoke_out(y.at, sizeof(float))};
    if (yoke_open(&team, &options) != YOKE_OK)
        quit(1, "gaussian", yoke_last_error());
    const double start = seconds();
    if (yoke_map(team, &smooth, &b, x.count, io, 2, NULL) != YOKE_OK)
        quit(1, "gaussian", yoke_last_error());
    const double elapsed = seconds() - start;

    for (size_t i = 0; i < x.count; i += 1 + x.count / 100000)
        if (!floats_agree(y.at[i], exact((double)x.at[i], b)))
            quit(1, "gaussian", "a result is wrong");
    if (argc == 3)
        floats_write(argv[2], y);
    report(team, x.count, elapsed);
    yoke_close(team);
    free(x.at);
    free(y.at);
    return 0;
}
