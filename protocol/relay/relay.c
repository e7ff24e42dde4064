/* hookd-relay: hands an agent's hook event to the daemon, and the reply to the agent.
 *
 * It knows nothing about agents. relay.py does the same where there is no compiler. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define MAX_EVENT_BYTES (64u << 20)
#define SILENCE_MS 3000 /* An event that stops part way is sent as it is after this. */
#define START_MS 20000
#define START_LOCK_MS 5000 /* Whoever holds the lock longer may be frozen. */
#define QUIET_MS 2000 /* After this, a ping tells a slow hook from a frozen daemon. */
#define PING_MS 5000
#define ANSWER_S 595 /* Past the daemon's deadline, and short of the agent's timeout. */
#define TRIES 3

extern char **environ;

typedef struct { char *data; size_t size, room; } Buffer;

static const char BASE64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
static const char *KEPT[] = {
    "HOME=", "PATH=", "LANG=", "LANGUAGE=", "LC_", "XDG_", "HOOKD_SOCKET=", "ATOMCODE_HOME=",
    "HTTP_PROXY=", "HTTPS_PROXY=", "ALL_PROXY=", "NO_PROXY=", "http_proxy=", "https_proxy=",
    "all_proxy=", "no_proxy=", "SSL_CERT_", "SSH_AUTH_SOCK=", NULL};
static struct sockaddr_un address = {.sun_family = AF_UNIX};
static int fail_closed;
static const char *deny_as = ""; /* JSON with "%s" for the reason, where a status alone will not do. */

static void print_denial(const char *reason) {
    for (const char *at = deny_as; *at; at++) {
        if (strncmp(at, "%s", 2)) { putchar(*at); continue; }
        putchar('"');
        for (const unsigned char *c = (const unsigned char *)reason; *c; c++)
            if (*c < ' ' || *c == '"' || *c == '\\') printf("\\u%04x", *c);
            else putchar(*c < 127 ? *c : '?'); /* One byte that is not UTF-8 could void the deny. */
        putchar('"'), at++;
    }
    fflush(stdout);
}

static _Noreturn void fail(const char *what, const char *why) {
    static char reason[1 << 17];
    snprintf(reason, sizeof reason, "hookd-relay: %s: %s\n%s Run `hookd doctor`.", what, why,
             fail_closed ? "This is denied, since no guard could judge it." : "No guard ran.");
    fprintf(stderr, "%s\n", reason);
    if (fail_closed) print_denial(reason);
    _exit(fail_closed ? 2 : 1);
}

static time_t seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

static char *reserve(Buffer *buffer, size_t more) {
    if (buffer->room <= buffer->size + more) {
        buffer->room = 2 * buffer->size + more + 1;
        if (!(buffer->data = realloc(buffer->data, buffer->room))) fail("no memory", "giving up");
    }
    return buffer->data + buffer->size;
}

static void append(Buffer *buffer, const char *text, size_t size) {
    memcpy(reserve(buffer, size), text, size);
    buffer->size += size;
}

static void append_field(Buffer *request, const char *name, const char *bytes, size_t size) {
    const unsigned char *in = (const unsigned char *)bytes;
    append(request, name, strlen(name));
    char *out = reserve(request, size / 3 * 4 + 4);
    for (size_t i = 0; i < size; i += 3) {
        unsigned bits = in[i] << 16 | (i + 1 < size ? in[i + 1] << 8 : 0) | (i + 2 < size ? in[i + 2] : 0);
        *out++ = BASE64[bits >> 18];
        *out++ = BASE64[bits >> 12 & 63];
        *out++ = i + 1 < size ? BASE64[bits >> 6 & 63] : '=';
        *out++ = i + 2 < size ? BASE64[bits & 63] : '=';
    }
    request->size = (size_t)(out - request->data);
}

/* Returns the count of bytes read: 0 at the end, and -1 on an error or after `wait_ms`. */
static ssize_t read_more(int fd, Buffer *buffer, int wait_ms) {
    struct pollfd wanted = {.fd = fd, .events = POLLIN};
    size_t chunk = buffer->size < 4096 ? 4096 : 65536;
    char *end = reserve(buffer, chunk);
    ssize_t count = poll(&wanted, 1, wait_ms) > 0 ? read(fd, end, chunk) : -1;
    if (count > 0) buffer->size += (size_t)count;
    buffer->data[buffer->size] = 0;
    return count;
}

static void write_all(int fd, const char *data, size_t size) {
    for (ssize_t count; size && (count = write(fd, data, size)) > 0; size -= (size_t)count) data += count;
}

/* Stops at the brace that closes the event, since an agent may leave stdin open. */
static void read_event(Buffer *event) {
    int depth = 0, quoted = 0, escaped = 0;
    for (size_t i = 0; read_more(0, event, SILENCE_MS) > 0;) {
        if (event->size > MAX_EVENT_BYTES) fail("the event is too large", "the limit is 64 MiB");
        for (; i < event->size; i++) {
            char c = event->data[i];
            if (escaped) escaped = 0;
            else if (quoted) escaped = c == '\\', quoted = c != '"';
            else if (c == '"') quoted = 1;
            else if (c == '{') depth++;
            else if (c == '}' && --depth <= 0) return;
        }
    }
}

static void locate_socket(void) {
    const char *given = getenv("HOOKD_SOCKET"), *runtime = getenv("XDG_RUNTIME_DIR");
    char usual[32], *path = address.sun_path;
    size_t room = sizeof address.sun_path;
    struct stat status;
    int size;
    if (given && *given) size = snprintf(path, room, "%s", given);
    else {
        snprintf(usual, sizeof usual, "/run/user/%u", (unsigned)geteuid());
        if (!runtime || !*runtime) runtime = usual;
        if (!stat(runtime, &status) && S_ISDIR(status.st_mode)) size = snprintf(path, room, "%s/hookd/hookd.sock", runtime);
        else size = snprintf(path, room, "/tmp/hookd-%u/hookd.sock", (unsigned)geteuid());
    }
    if ((size_t)size >= room) fail("the socket's path is too long", "set HOOKD_SOCKET to a shorter one");
}

/* A daemon holds the lock beside its socket. Without one, the socket is systemd's. */
static _Noreturn void fail_unanswered(void) {
    char path[PATH_MAX + 8];
    int lock = realpath(address.sun_path, path) ? open(strcat(path, ".lock"), O_RDONLY) : -1;
    if (lock >= 0 && flock(lock, LOCK_SH | LOCK_NB))
        fail(address.sun_path, "the daemon is frozen; `hookd stop` ends it, and the next call starts another");
    fail(address.sun_path, "no daemon runs behind it, as when its systemd service cannot start; "
         "`systemctl --user status hookd` says why, and `hookd stop` frees the socket");
}

/* Returns -1 if no daemon listens. A daemon that is then started says what else is wrong. */
static int try_connect(void) {
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    struct timeval limit = {.tv_sec = QUIET_MS / 1000};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    if (connect(fd, (struct sockaddr *)&address, sizeof address)) {
        if (errno == EAGAIN) fail_unanswered();
        close(fd);
        return -1;
    }
#ifdef SO_PEERCRED
    struct ucred peer;
    socklen_t size = sizeof peer;
    int is_ours = !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) && peer.uid == geteuid();
#else
    uid_t uid;
    gid_t gid;
    int is_ours = !getpeereid(fd, &uid, &gid) && uid == geteuid();
#endif
    if (!is_ours) fail(address.sun_path, "it belongs to another user; set HOOKD_SOCKET to a path in a directory of your own");
    return fd;
}

/* Waits until the daemon's connection is ready, for as long as the daemon answers pings. */
static void await(int fd, short events, time_t until) {
    static const char PING[] = "{\"jsonrpc\":\"2.0\",\"id\":0,\"method\":\"ping\"}\n";
    struct pollfd wanted[] = {{.fd = fd, .events = events}, {.events = POLLIN}};
    while (!poll(wanted, 1, QUIET_MS)) {
        if (seconds() > until) fail(address.sun_path, "the daemon gave no answer");
        /* One that is stopping has given up its socket, and still answers. */
        if ((wanted[1].fd = try_connect()) < 0) continue;
        write_all(wanted[1].fd, PING, sizeof PING - 1);
        if (!poll(wanted, 2, PING_MS)) fail_unanswered();
        close(wanted[1].fd);
    }
}

/* Returns whether a whole reply came. */
static int exchange(int fd, const Buffer *request, Buffer *reply) {
    time_t until = seconds() + ANSWER_S;
    for (size_t sent = 0; sent < request->size;) {
        ssize_t count = send(fd, request->data + sent, request->size - sent, MSG_DONTWAIT);
        if (count > 0) sent += (size_t)count;
        else if (errno == EAGAIN) await(fd, POLLOUT, until);
        else break; /* A refusal may be waiting to be read. */
    }
    for (reply->size = 0; await(fd, POLLIN, until), read_more(fd, reply, 0) > 0;)
        if (reply->data[reply->size - 1] == '\n') return 1;
    return 0;
}

/* The daemon outlives the agent, so it gets none of its descriptors and none of its keys. */
static _Noreturn void become_daemon(const char *self, int report) {
    char program[PATH_MAX + 8] = "", **kept = environ;
    if (!realpath("/proc/self/exe", program) && !realpath(self, program)) *program = 0;
    char *slash = strrchr(program, '/');
    strcpy(slash ? slash + 1 : program, "hookd");
    for (char **variable = environ; *variable; variable++)
        for (const char **name = KEPT; *name; name++)
            if (!strncmp(*variable, *name, strlen(*name))) { *kept++ = *variable; break; }
    *kept = NULL;
    int nothing = open("/dev/null", O_RDWR);
    dup2(report, 2), dup2(nothing, 0), dup2(nothing, 1);
    for (int fd = 3; fd < 1024; fd++) close(fd);
    setsid();
    if (fork() > 0) _exit(0);
    char *argv[] = {program, "serve", "--detached", NULL};
    execv(program, argv);
    execvp(argv[0] = "hookd", argv);
    fprintf(stderr, "cannot run %s: %s", program, strerror(errno));
    _exit(1);
}

/* Of all who race here, one starts the daemon; the others wait for the lock. */
static int connect_or_start(const char *self) {
    static Buffer said;
    char path[sizeof address.sun_path + 8];
    int fd = try_connect(), report[2];
    if (fd >= 0) return fd;
    umask(077); /* The caller's might leave these files unusable. */
    snprintf(path, sizeof path, "%s.start", address.sun_path);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') *slash = 0, mkdir(path, 0700);
    int lock = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    for (int waited = 0; lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) && waited < START_LOCK_MS; waited += 10) poll(NULL, 0, 10);
    if ((fd = try_connect()) < 0) {
        pid_t child = pipe(report) ? -1 : fork();
        if (child < 0) fail("cannot start the daemon", strerror(errno));
        if (!child) become_daemon(self, report[1]);
        close(report[1]);
        /* The daemon closes its stderr once it listens. */
        while (read_more(report[0], &said, START_MS) > 0 && said.size < 65536) continue;
        close(report[0]);
        if ((fd = try_connect()) < 0) fail("cannot start the daemon", said.size ? said.data : "it said nothing");
    }
    close(lock);
    return fd;
}

static void print_field(int fd, char *reply, const char *name) {
    char *in = strstr(reply, name), *start = in, *out = in;
    const char *digit;
    unsigned bits = 0, count = 0;
    for (in = in ? in + strlen(name) : ""; *in && (digit = strchr(BASE64, *in)); in++) {
        bits = (bits & 0xffff) << 6 | (unsigned)(digit - BASE64);
        if ((count += 6) >= 8) *out++ = (char)(bits >> (count -= 8));
    }
    if (start) write_all(fd, start, (size_t)(out - start));
}

static int deliver(char *reply) {
    char *code = strstr(reply, "\"exit\":"), *message = strstr(reply, "\"message\":\"");
    if (message) *strrchr(message, '"') = 0; /* A refusal has no other field after it. */
    if (!code || message) fail("the daemon refused the event", message ? message + strlen("\"message\":\"") : "its reply cannot be read");
    int status = atoi(code + strlen("\"exit\":"));
    char *errors = strstr(reply, "\"stderr\":\"");
    print_field(1, reply, "\"stdout\":\"");
    if (errors) print_field(2, errors, "\"stderr\":\"");
    return status;
}

int main(int argc, char **argv) {
    static Buffer event, variables, request, reply;
    static char cwd[PATH_MAX];
    const char *agent = NULL;
    int only_start = 0, misused = 0;
    for (int i = 1; i < argc; i++) {
        if (!strcmp(argv[i], "--fail-closed")) fail_closed = 1;
        else if (!strncmp(argv[i], "--deny-as=", 10)) deny_as = argv[i] + 10;
        else if (!strcmp(argv[i], "--start")) only_start = 1;
        else if (agent || argv[i][strspn(argv[i], "abcdefghijklmnopqrstuvwxyz")]) misused = 1;
        else agent = argv[i];
    }
    if (misused || !agent == !only_start) fail("usage", "hookd-relay AGENT [--fail-closed [--deny-as=JSON]] < EVENT");
    signal(SIGPIPE, SIG_IGN);
    locate_socket();
    if (only_start) return close(connect_or_start(argv[0]));
    read_event(&event);
    if (!getcwd(cwd, sizeof cwd)) *cwd = 0;
    for (char **variable = environ; *variable; variable++) append(&variables, *variable, strlen(*variable) + 1);
    append_field(&request, "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"relay\",\"params\":{\"agent\":\"", "", 0);
    append(&request, agent, strlen(agent));
    append_field(&request, "\",\"cwd\":\"", cwd, strlen(cwd));
    append_field(&request, "\",\"env\":\"", variables.data, variables.size);
    append_field(&request, "\",\"stdin\":\"", event.data, event.size);
    char last[32];
    mode_t mask = umask(0);
    umask(mask);
    append(&request, last, (size_t)snprintf(last, sizeof last, "\",\"umask\":%u}}\n", (unsigned)mask));
    /* A daemon that is stopping closes without a word; the next one takes the event. */
    for (int try = 0; try < TRIES; try++) {
        int fd = connect_or_start(argv[0]);
        if (exchange(fd, &request, &reply)) return deliver(reply.data);
        close(fd);
    }
    fail(address.sun_path, "the daemon gave no answer");
}
