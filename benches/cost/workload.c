/* The command that the inits supervise. It is static and tiny, so that it hides little of their cost.
 *
 * Without arguments it exits at once. With one it writes the monotonic clock to stdout when it is
 * ready, at each TERM or USR1, after each order from stdin, and when stdin ends and it exits. */

#define _GNU_SOURCE
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void check(int ok) {
  if (!ok) _exit(1);
}

static void report_time(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  uint64_t nanoseconds = now.tv_sec * 1000000000ull + now.tv_nsec;
  check(write(1, &nanoseconds, sizeof nanoseconds) == sizeof nanoseconds);
}

/* vfork copies no memory, which makes 200,000 of these affordable. */
static void make_orphan(void) {
  int status;
  pid_t parent = vfork();
  if (parent == 0) _exit(vfork() < 0);
  check(parent > 0 && waitpid(parent, &status, 0) == parent && status == 0);
}

/* A process that waits for TERM, and writes one byte to show that it was asked and not killed. */
static void make_leftover(const sigset_t *signals, int own_session) {
  int started[2];
  char byte;
  check(pipe(started) == 0);
  pid_t pid = fork();
  check(pid >= 0);
  if (pid == 0 && own_session) check(setsid() > 0);
  close(started[1]);
  if (pid == 0) _exit(sigwaitinfo(signals, 0) != SIGTERM || write(1, "x", 1) != 1);
  check(read(started[0], &byte, 1) == 0);
  close(started[0]);
}

int main(int argc, char **argv) {
  (void)argv;
  if (argc == 1) return 0;

  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGUSR1);
  sigprocmask(SIG_BLOCK, &signals, 0);
  struct pollfd sources[] = {{0, POLLIN, 0}, {signalfd(-1, &signals, 0), POLLIN, 0}};

  for (;;) {
    struct signalfd_siginfo signal;
    struct { uint32_t kind, count; } order;
    report_time();
    check(poll(sources, 2, -1) > 0);
    if (sources[1].revents) {
      check(read(sources[1].fd, &signal, sizeof signal) > 0);
    } else if (read(0, &order, sizeof order) == sizeof order) {
      while (order.count--) {
        if (order.kind == 'o') make_orphan();
        else make_leftover(&signals, order.kind == 'd');
      }
    } else {
      report_time();
      return 0;
    }
  }
}
