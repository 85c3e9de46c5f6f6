/* The command that the inits supervise. It is static and tiny, so that it hides little of their cost.
 *
 * Without arguments it exits at once. With one it writes the monotonic clock to stdout when it is
 * ready, at each TERM or USR1, after each order from stdin, and when stdin ends and it exits. */

#define _GNU_SOURCE
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* A copy of stdout, which stays when a pipeline takes its place. */
static int reports;

static void check(int ok) {
  if (!ok) _exit(1);
}

static void report_time(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  uint64_t nanoseconds = now.tv_sec * 1000000000ull + now.tv_nsec;
  check(write(reports, &nanoseconds, sizeof nanoseconds) == sizeof nanoseconds);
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

/* A process that only sleeps. It has inherited the mask that blocks TERM. */
static void make_idle(void) {
  pid_t pid = fork();
  check(pid >= 0);
  while (pid == 0) pause();
}

/* The same, put between this process's stdout and whoever read that. */
static void make_stage(void) {
  int ends[2];
  check(pipe(ends) == 0);
  pid_t pid = fork();
  check(pid >= 0 && (pid == 0 ? dup2(ends[0], 0) : dup2(ends[1], 1)) >= 0);
  close(ends[0]);
  close(ends[1]);
  if (pid == 0) close(reports);
  while (pid == 0) pause();
}

static int watch(int sockets, int socket) {
  struct epoll_event event = {EPOLLIN, {.fd = socket}};
  check(epoll_ctl(sockets, EPOLL_CTL_ADD, socket, &event) == 0);
  return socket;
}

static int start_listening(int sockets, uint16_t port) {
  struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  int listener = socket(AF_INET, SOCK_STREAM, 0), yes = 1;
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  check(bind(listener, (void *)&address, sizeof address) == 0 && listen(listener, 1024) == 0);
  return watch(sockets, listener);
}

/* Whatever a client sends gets a 200, and the connection stays open until the client closes it. */
static void serve_one(int sockets, int listener) {
  static const char reply[] = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";
  char request[512];
  struct epoll_event event;
  if (epoll_wait(sockets, &event, 1, 0) != 1) return;
  int socket = event.data.fd;
  if (socket == listener) watch(sockets, accept(listener, 0, 0));
  else if (read(socket, request, sizeof request) > 0) send(socket, reply, sizeof reply - 1, MSG_NOSIGNAL);
  else close(socket);
}

int main(int argc, char **argv) {
  (void)argv;
  if (argc == 1) return 0;

  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGUSR1);
  sigprocmask(SIG_BLOCK, &signals, 0);
  reports = dup(1);
  int sockets = epoll_create1(0), listener = -1;
  struct pollfd sources[] = {{0, POLLIN, 0}, {signalfd(-1, &signals, 0), POLLIN, 0}, {sockets, POLLIN, 0}};

  report_time();
  for (;;) {
    struct signalfd_siginfo signal;
    struct { uint32_t kind, number; } order;
    check(poll(sources, 3, -1) > 0);
    if (sources[1].revents) {
      check(read(sources[1].fd, &signal, sizeof signal) > 0);
    } else if (sources[2].revents) {
      serve_one(sockets, listener);
      continue;
    } else if (read(0, &order, sizeof order) != sizeof order) {
      report_time();
      return 0;
    } else if (order.kind == 'l') {
      listener = start_listening(sockets, order.number);
    } else if (order.kind == 'c') {
      check(socket(AF_INET, SOCK_STREAM, 0) >= 0);
    } else {
      while (order.number--) {
        if (order.kind == 'o') make_orphan();
        else if (order.kind == 'i') make_idle();
        else if (order.kind == 's') make_stage();
        else make_leftover(&signals, order.kind == 'd');
      }
    }
    report_time();
  }
}
