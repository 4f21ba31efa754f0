/* Jacobi's method for Laplace's equation, on any number of machines. Each MPI rank has a band of the grid's rows and a
 * team of its own, and trades its edge rows with its neighbours before each step. Rank 0 then checks the result
 * against a serial run.   Usage: mpirun -n RANKS jacobi_mpi [WIDTH HEIGHT STEPS] */
#define OMPI_SKIP_MPICXX 1 /* nvcc compiles this as C++, whose MPI bindings are another library */
#define MPICH_SKIP_MPICXX 1
#include "floats.h"

#include <yoke/mpi.h>
#include <yoke/yoke.h>

/* Some whole rows of the grid. The first and the last are only read: they are its edge, or a neighbour's. */
typedef struct {
    size_t width, first_row, rows;
} band;

YOKE_KERNEL(relax, band, i, chunk, b) {
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the map is always given a band
    const size_t row = (chunk->first + i) / b->width, column = (chunk->first + i) % b->width;
    const bool fixed = row == 0 || row == b->rows - 1 || column == 0 || column == b->width - 1;
    const double *const at = (const double *)chunk->data[0] + i;
    ((double *)chunk->data[1])[i] = fixed ? *at : 0.25 * (at[-1] + at[1] + *(at - b->width) + *(at + b->width));
}

/* One rank that merely exited would leave the others waiting for it. */
static void require(bool condition, const char *problem) {
    if (condition)
        return;
    (void)fprintf(stderr, "jacobi_mpi: %s\n", problem);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

/* Every rank sees the same mistake, so they can all leave in good order. */
static void refuse_usage(int rank, const char *problem) {
    if (rank == 0)
        (void)fprintf(stderr, "jacobi_mpi: %s\nusage: mpirun -n RANKS jacobi_mpi [WIDTH HEIGHT STEPS]\n", problem);
    MPI_Finalize();
    exit(2);
}

static void check(yoke_status status) {
    require(status == YOKE_OK, yoke_last_error());
}

static band band_of(int rank, int ranks, band grid) {
    const size_t inner = grid.rows - 2;
    const size_t first = inner * (size_t)rank / (size_t)ranks, end = inner * (size_t)(rank + 1) / (size_t)ranks;
    const band part = {grid.width, first, end - first + 2};
    return part;
}

/* Rough everywhere, so that a stale halo shows in the result. */
static double *start_values(band b) {
    double *const cells = (double *)calloc(b.rows * b.width, sizeof *cells);
    require(cells != NULL, "the grid does not fit in host memory; use a smaller one");
    for (size_t i = 0; i < b.rows * b.width; i++)
        cells[i] = (double)((b.first_row * b.width + i) * 7919 % 1009) / 1009;
    return cells;
}

static void trade_rows(double *cells, band b, int rank, int ranks) {
    const int above = rank > 0 ? rank - 1 : MPI_PROC_NULL, below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
    const int width = (int)b.width;
    double *const last = cells + (b.rows - 1) * b.width;
    MPI_Sendrecv(cells + width, width, MPI_DOUBLE, above, 0, last, width, MPI_DOUBLE, below, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Sendrecv(last - width, width, MPI_DOUBLE, below, 0, cells, width, MPI_DOUBLE, above, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

static double *solve(yoke_team *team, band b, size_t steps, int rank, int ranks) {
    double *now = start_values(b), *next = start_values(b);
    for (size_t step = 0; step < steps; step++) {
        trade_rows(now, b, rank, ranks);
        const yoke_operand io[] = {yoke_in_halo(now, sizeof *now, b.width), yoke_out(next, sizeof *next)};
        check(yoke_map(team, &relax, &b, b.rows * b.width, io, 2, NULL));
        double *const old = now;
        now = next, next = old;
    }
    free(next);
    return now;
}

static double *solve_serially(band grid, size_t steps) {
    double *now = start_values(grid), *next = start_values(grid);
    for (size_t step = 0; step < steps; step++) {
        for (size_t row = 1; row + 1 < grid.rows; row++)
            for (size_t i = row * grid.width + 1; i + 1 < (row + 1) * grid.width; i++)
                next[i] = 0.25 * (now[i - 1] + now[i + 1] + now[i - grid.width] + now[i + grid.width]);
        double *const old = now;
        now = next, next = old;
    }
    free(next);
    return now;
}

/* On rank 0. Returns the sum of the squares of all cells. */
static double collect_and_check(const double *mine, band grid, size_t steps, int ranks) {
    double *const all = start_values(grid), *const serial = solve_serially(grid, steps), sum = 0;
    memcpy(all, mine, band_of(0, ranks, grid).rows * grid.width * sizeof *all);
    for (int rank = 1; rank < ranks; rank++) {
        const band b = band_of(rank, ranks, grid);
        MPI_Recv(all + (b.first_row + 1) * b.width, (int)((b.rows - 2) * b.width), MPI_DOUBLE, rank, 1, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    }
    for (size_t i = 0; i < grid.rows * grid.width; i++) {
        require(!is_nan(all[i]) && fabs(all[i] - serial[i]) <= 1e-12, "the result differs from the serial one");
        sum += all[i] * all[i];
    }
    free(serial);
    free(all);
    return sum;
}

static void introduce(const yoke_team *team, int rank) {
    for (int32_t i = 0; i < yoke_device_count(team); i++) {
        yoke_device_info info;
        info.size = sizeof info;
        check(yoke_device_query(team, i, &info));
        printf("rank %d ran on %s (%s)\n", rank, info.ordinal < 0 ? "the CPU" : info.uuid, info.name);
    }
}

/* The bound keeps the grid's cells within an int, which is how MPI counts. */
static size_t number_in(const char *word, long least, int rank) {
    char *end;
    const long number = strtol(word, &end, 10);
    if (end == word || *end != '\0' || number < least || number > 40000)
        refuse_usage(rank, "WIDTH and HEIGHT are whole numbers from 3 to 40000, and STEPS from 0 to 40000");
    return (size_t)number;
}

int main(int argc, char **argv) {
    int rank, ranks, threads;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threads); /* yoke's threads never call MPI */
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc != 1 && argc != 4)
        refuse_usage(rank, "give all three numbers or none");
    const band grid = {argc == 4 ? number_in(argv[1], 3, rank) : 2048, 0,
                       argc == 4 ? number_in(argv[2], 3, rank) : 2048};
    const size_t steps = argc == 4 ? number_in(argv[3], 0, rank) : 50;
    if (grid.rows - 2 < (size_t)ranks)
        refuse_usage(rank, "there are more ranks than inner rows; use a taller grid");

    yoke_team *team;
    const yoke_options options = YOKE_INIT(yoke_options, .devices = relax.gpu ? NULL : "cpu");
    check(yoke_mpi_bind_rank(MPI_COMM_WORLD, NULL));
    check(yoke_open(&team, &options));

    const band b = band_of(rank, ranks, grid);
    double *const mine = solve(team, b, steps, rank, ranks);
    introduce(team, rank);
    if (rank > 0)
        MPI_Send(mine + b.width, (int)((b.rows - 2) * b.width), MPI_DOUBLE, 0, 1, MPI_COMM_WORLD);
    else
        printf("%zu x %zu cells after %zu steps on %d ranks match the serial result; their squares sum to %.9f\n",
               grid.width, grid.rows, steps, ranks, collect_and_check(mine, grid, steps, ranks));
    free(mine);
    yoke_close(team);
    MPI_Finalize();
    return 0;
}
