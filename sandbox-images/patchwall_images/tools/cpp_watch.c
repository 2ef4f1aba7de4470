/* Preloaded into test programs. Reports that one started and what its main returned, which
 * exposes exit(0) in the code under test and exit handlers that change the status. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef int Main(int, char **, char **);
typedef int Start(Main *, int, char **, void *, void *, void *, void *);

static const char variable[] = "PATCHWALL_WATCH=";
static char program[PATH_MAX];
static const char *pipe_path;
static pid_t watched;
static Main *real_main;

static void report(const char *event, int status) {
    char line[PATH_MAX + 32];
    int length = snprintf(line, sizeof line, "%s %d %s\n", event, status, program);
    int pipe = open(pipe_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (pipe < 0) return;
    (void)!write(pipe, line, length);
    close(pipe);
}

/* Runs before every other initialiser, libc's too, so getenv would find nothing yet. */
__attribute__((constructor)) static void start_watching(int argc, char **argv, char **variables) {
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0) return;
    if (strncmp(program, "/build/", 7) && strncmp(program, "/work/", 6)) return;
    for (; *variables; variables++) {
        if (strncmp(*variables, variable, sizeof variable - 1)) continue;
        pipe_path = *variables + sizeof variable - 1;
        watched = getpid();
        report("started", 0);
    }
}

static int watched_main(int argc, char **argv, char **variables) {
    unsetenv("PATCHWALL_WATCH"); /* The test's own children may end as they like. */
    int status = real_main(argc, argv, variables);
    if (getpid() == watched) report("returned", status & 255);
    return status;
}

int __libc_start_main(Main *main, int argc, char **argv, void *init, void *fini, void *unload, void *stack) {
    Start *start = (Start *)dlsym(RTLD_NEXT, "__libc_start_main");
    real_main = main;
    return start(watched ? watched_main : main, argc, argv, init, fini, unload, stack);
}
