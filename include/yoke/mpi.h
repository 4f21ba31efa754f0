/* <yoke/yoke.h>, and yoke_bind_rank for MPI programs. The library links no MPI, so this works with whichever one the
 * program uses. */
#ifndef YOKE_MPI_H
#define YOKE_MPI_H

#include <mpi.h>
#include <yoke/yoke.h>

/* Takes the local rank and size from the communicator's processes on this machine, so it needs to know no launcher.
 * It is collective. If MPI is set to return its errors and does, the launcher's variables serve instead. */
static inline yoke_status yoke_mpi_bind_rank(MPI_Comm communicator, int32_t *ordinal) {
    MPI_Comm local;
    int rank = -1, size = -1;
    if (MPI_Comm_split_type(communicator, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &local) == MPI_SUCCESS) {
        MPI_Comm_rank(local, &rank);
        MPI_Comm_size(local, &size);
        MPI_Comm_free(&local);
    }
    return yoke_bind_rank(rank, size, ordinal);
}

#endif
