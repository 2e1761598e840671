#pragma once

#include <stdint.h>

typedef int64_t Millis;

#define SECONDS(n) ((Millis)(n)*1000)
#define MINUTES(n) (SECONDS(n) * 60)
#define NEVER INT64_MAX

/* Time since 1970 that never jumps: it follows the system's clock only at the first call. */
Millis clock_now(void);

/* RFC 3339 in whole seconds, as Kubernetes writes it. Parsing gives 0 for NULL or bad text. */
char *timestamp_format(Millis wall);
Millis timestamp_parse(const char *text);

/* Reads "90s", "1h30m" or "250ms"; -1 if the text is no duration. */
Millis duration_parse(const char *text);
/* The two largest units, such as "45s", "3m20s" or "2d4h". */
char *duration_format(Millis duration);

/* Doubles from `first` with each try up to `longest`, less up to half at random so that clients spread out. */
Millis backoff_delay(int tries, Millis first, Millis longest);
