/* The copies of the CUDA runtime that the program's code has registered; see <yoke/job.h>. */
#ifndef YOKE_TEAM_RUNTIME_H
#define YOKE_TEAM_RUNTIME_H

/* Clears this thread's last error in every copy. Returns one of them that could be a failed launch's, or 0. */
int runtime_take_error(void);

#endif
