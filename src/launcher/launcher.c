/* Starts the dynamically linked mlt that lies beside it, through the loader and the libraries in lib/, so that it runs
 * in an image with another libc or none. It is static because the image's LD_PRELOAD must not reach that loader. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/pod_layout.h"

enum { LOADER_ARGUMENTS = 7 };

int main(int argc, char **argv) {
    char folder[PATH_MAX] = "";
    char *loader = NULL, *libraries = NULL, *program = NULL;
    char **command = calloc((size_t)argc + LOADER_ARGUMENTS, sizeof *command);
    if (command && readlink("/proc/self/exe", folder, sizeof folder - 1) > 0) {
        *strrchr(folder, '/') = '\0';
        const char *preload = getenv("LD_PRELOAD");
        if (preload)
            setenv(SAVED_PRELOAD_VARIABLE, preload, 1);
        unsetenv("LD_PRELOAD");
        setenv(BUNDLE_VARIABLE, folder, 1);
        if (asprintf(&loader, "%s/lib/ld.so", folder) > 0 && asprintf(&libraries, "%s/lib", folder) > 0 &&
            asprintf(&program, "%s/lib/mlt", folder) > 0) {
            memcpy(command,
                   (char *[LOADER_ARGUMENTS]){loader, "--inhibit-cache", "--library-path", libraries, "--argv0",
                                              argv[0], program},
                   LOADER_ARGUMENTS * sizeof *command);
            memcpy(command + LOADER_ARGUMENTS, argv + 1, (size_t)argc * sizeof *command);
            execv(loader, command);
        }
    }
    perror("mlt: cannot start the program in lib/");
    return 1;
}
