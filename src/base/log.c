#include "base/log.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static _Atomic log_level threshold;

void log_set_level(log_level level) {
    threshold = level;
}

void log_write(log_level level, const char *format, ...) {
    static const char *const labels[] = {[LOG_WARNING] = "warning", [LOG_INFO] = "info", [LOG_DEBUG] = "debug"};
    if (level > threshold)
        return;
    char text[640];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    /* One write, so that lines from several threads or ranks stay whole. */
    (void)dprintf(STDERR_FILENO, "yoke: %s: %s\n", labels[level], text);
    pthread_setcancelstate(cancel_state, &cancel_state);
}
