/* The child of the init under test. It connects to the test and then only follows orders, so that
 * /proc shows exactly the state it inherited. It is C because other runtimes change that state
 * before main. Each order is a letter and a number; witness.py has the other end. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { LINE = 100, BROKEN = 99 };

/* libc's sets leave out signals 32 and 33, hence the raw system calls. */
static const uint64_t ALL = UINT64_MAX;

static void must(int succeeded) {
    if (!succeeded) {
        perror("witness");
        _exit(BROKEN);
    }
}

static void call_the_test(void) {
    struct sockaddr_un address = {AF_UNIX, "witness.sock"};
    int line = socket(AF_UNIX, SOCK_STREAM, 0);
    must(connect(line, (struct sockaddr *)&address, sizeof address) == 0);
    must(dup2(line, LINE) == LINE);
    close(line);
}

/* Lists the signals up to and including `last`; with 0, those that are pending now. */
static void list_signals(int last) {
    struct timespec no_wait = {0};
    siginfo_t info;
    long got;
    do {
        got = syscall(SYS_rt_sigtimedwait, &ALL, &info, last ? NULL : &no_wait, sizeof ALL);
        if (got > 0)
            dprintf(LINE, "%ld=%d ", got, info.si_code == SI_QUEUE ? info.si_value.sival_int : 0);
    } while (last ? got != last : got > 0);
}

/* Returns true in the new process. */
static int fork_orphan(void) {
    pid_t middle = fork();
    if (middle == 0) {
        if (fork() != 0)
            _exit(0);
        return 1;
    }
    must(waitpid(middle, NULL, 0) == middle);
    return 0;
}

int main(void) {
    call_the_test();
    unsigned char order[2];
    while (recv(LINE, order, sizeof order, MSG_WAITALL) == sizeof order) {
        int number = order[1];
        switch (order[0]) {
        case 'n':
            break;
        case 'b':
            must(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &ALL, NULL, sizeof ALL) == 0);
            break;
        case 'l':
            list_signals(number);
            break;
        case 'f':
        case 'o':
            if (order[0] == 'f' ? fork() == 0 : fork_orphan()) {
                call_the_test();
                continue;
            }
            break;
        case 'g':
            must(setpgid(0, number) == 0);
            break;
        case 's':
            must(setsid() > 0);
            break;
        case 'x':
            return number;
        default:
            return BROKEN;
        }
        dprintf(LINE, "\n");
    }
    return BROKEN;
}
