#include "trace/file.h"

#include "base/log.h"
#include "base/process.h"
#include "base/trace_format.h"
#include "base/wait.h"
#include "trace/path.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define SEPARATOR ",\n"
#define CLOSING "\n]\n"

/* Viewers take a row with the number of a team for that team's main thread, so rows start well above those. */
enum { BUFFER_BYTES = 32 * 1024, LONGEST_ELEMENT = 512, FIRST_ROW = 1000000 };

struct trace_file {
    trace_file *next;
    uint32_t generation;
    int descriptor;
    struct stat identity;
    int64_t origin;
    _Atomic uint32_t teams, rows;
    atomic_bool ended;

    pthread_mutex_t lock;
    int64_t written_at;
    size_t written, buffered; /* neither counts the closing */
    char buffer[BUFFER_BYTES + sizeof CLOSING];
};

static trace_file *_Atomic files; /* it only grows, under the process lock */

/* Writing past `ulimit -f` would kill the program. */
static size_t most_bytes(void) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? size_min(limit.rlim_cur, TRACE_MOST_BYTES) : TRACE_MOST_BYTES;
}

/* Returns an errno, or 0. */
static int write_buffer(trace_file *f) {
    const size_t bytes = f->buffered + strlen(CLOSING);
    if (f->written + bytes > most_bytes())
        return EFBIG;
    memcpy(f->buffer + f->buffered, CLOSING, sizeof CLOSING);
    for (size_t done = 0; done < bytes;) {
        const ssize_t more = pwrite(f->descriptor, f->buffer + done, bytes - done, (off_t)(f->written + done));
        if (more > 0)
            done += (size_t)more;
        else if (more == 0 || errno != EINTR)
            return more == 0 ? ENOSPC : errno;
    }
    f->written += f->buffered;
    f->written_at = wait_now();
    return 0;
}

static void flush(trace_file *f) {
    const int error = f->ended || f->buffered == 0 ? 0 : write_buffer(f);
    f->buffered = 0;
    if (error == 0)
        return;
    f->ended = true;
    const bool tidy = ftruncate(f->descriptor, (off_t)f->written) == 0;
    log_write(LOG_WARNING, "the trace ends %s %s (%s); the work goes on", tidy ? "at" : "raggedly, after",
              text_show_bytes(f->written).string, strerror(error));
}

/* Another thread may be adding to a file, or may have been interrupted there by the very call of exit. */
__attribute__((destructor)) static void flush_at_exit(void) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    for (trace_file *f = files; f; f = f->next)
        if (f->generation == process_generation() && pthread_mutex_timedlock(&f->lock, &deadline) == 0) {
            flush(f);
            f->ended = true;
            pthread_mutex_unlock(&f->lock);
        }
}

static trace_file *find_open(const char *path) {
    struct stat named;
    if (stat(path, &named) != 0)
        return NULL;
    trace_file *f = files;
    while (f && (f->generation != process_generation() || f->identity.st_dev != named.st_dev ||
                 f->identity.st_ino != named.st_ino))
        f = f->next;
    return f;
}

/* Returns an errno, or 0. It is EWOULDBLOCK if another process has the file, which is then untouched. */
static int begin(trace_file *f, const char *path) {
    /* Without O_NONBLOCK, a pipe would wait here for a reader. */
    if ((f->descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666)) < 0 ||
        fstat(f->descriptor, &f->identity) != 0)
        return errno;
    if (!S_ISREG(f->identity.st_mode))
        return ENXIO;
    /* Some cluster file systems have no locks, which is no reason to refuse. */
    if ((flock(f->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) || ftruncate(f->descriptor, 0) != 0)
        return errno;
    f->generation = process_generation();
    f->origin = wait_now();
    f->rows = FIRST_ROW;
    f->buffered = (size_t)snprintf(f->buffer, BUFFER_BYTES,
                                   "[{\"ph\":\"M\",\"name\":\"yoke_trace\",\"pid\":0,\"args\":{\"format\":%d,"
                                   "\"version\":\"%s\",\"process\":%d,\"origin\":%" PRId64 "}}",
                                   TRACE_FORMAT, yoke_version(), (int)getpid(), f->origin);
    const int error = write_buffer(f);
    f->buffered = 0;
    return error;
}

static trace_file *create(const char *path, int *error) {
    trace_file *const f = calloc(1, sizeof *f);
    if ((*error = f ? begin(f, path) : ENOMEM) == 0) {
        pthread_mutex_init(&f->lock, NULL);
        f->next = files;
        files = f;
        return f;
    }
    if (f && f->descriptor >= 0)
        close(f->descriptor);
    free(f);
    return NULL;
}

static trace_file *share_or_create(const char *path, int *error) {
    process_lock();
    trace_file *f = find_open(path);
    if (!f)
        f = create(path, error);
    process_unlock();
    return f;
}

trace_file *trace_file_open(text pattern, failure *why) {
    trace_path path;
    int error = 0;
    if (!trace_path_expand(&path, pattern, why))
        return NULL;
    trace_file *f = share_or_create(path.string, &error);
    if (error == EWOULDBLOCK && trace_path_make_own(&path) && (f = share_or_create(path.string, &error)))
        log_write(LOG_WARNING, "another process is writing the trace %s, so this one writes %s",
                  text_quote(pattern).string, text_quote(text_of(path.string)).string);
    if (f)
        return f;
    const bool taken = error == EWOULDBLOCK;
    failure_set(why, error == ENOMEM ? YOKE_E_MEMORY : YOKE_E_ARGUMENT, error,
                "YOKE_TRACE names %s, which cannot be written (%s); %s", text_quote(text_of(path.string)).string,
                taken            ? "another process has it"
                : error == ENXIO ? "it is not a regular file"
                                 : strerror(error),
                taken ? "put %h and %p in the name" : "name another file, or unset the variable");
    return NULL;
}

bool trace_file_has_ended(const trace_file *f) {
    return f->ended;
}

int64_t trace_file_origin(const trace_file *f) {
    return f->origin;
}

uint32_t trace_file_number_team(trace_file *f) {
    return ++f->teams;
}

uint32_t trace_file_number_rows(trace_file *f, uint32_t count) {
    return atomic_fetch_add(&f->rows, count);
}

void trace_file_add(trace_file *f, const char *format, ...) {
    char element[LONGEST_ELEMENT] = SEPARATOR;
    va_list values;
    va_start(values, format);
    (void)vsnprintf(element + strlen(SEPARATOR), sizeof element - strlen(SEPARATOR), format, values);
    va_end(values);
    const size_t length = strlen(element);

    wait_lock(&f->lock);
    if (f->buffered + length > BUFFER_BYTES)
        flush(f);
    memcpy(f->buffer + f->buffered, element, length);
    f->buffered += length;
    pthread_mutex_unlock(&f->lock);
}

void trace_file_flush(trace_file *f, int64_t interval) {
    wait_lock(&f->lock);
    if (wait_now() - f->written_at >= interval)
        flush(f);
    pthread_mutex_unlock(&f->lock);
}
