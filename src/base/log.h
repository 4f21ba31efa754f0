/* Lines on standard error, at the level that YOKE_LOG had at the latest yoke_open or yoke_bind_rank. */
#ifndef YOKE_BASE_LOG_H
#define YOKE_BASE_LOG_H

typedef enum log_level { LOG_OFF, LOG_WARNING, LOG_INFO, LOG_DEBUG } log_level;

void log_set_level(log_level level);
__attribute__((format(printf, 2, 3))) void log_write(log_level level, const char *format, ...);

#endif
