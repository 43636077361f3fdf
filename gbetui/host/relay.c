// The library that an OpenCL loader loads into the host program. It knows no OpenCL: it sends each
// call to a server in Python, and carries out the server's orders until one says what to return.
// link.py is the other end.

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))
#define COMMAND_VARIABLE "GBETUI_EXEC_SERVER"

typedef uint64_t word;

enum { SLOTS = 160, ARGUMENTS = 14, OPERANDS = 9, ATTACHED_BYTES = 32, PAGE = 4096 };
enum { RESUME = SLOTS, HELLO };
enum { SERVER_SOCKET = 3, SERVER_ARENA, FIRST_SPARE_FD };
enum { RETURN, WAIT, CALL_BACK, READ, WRITE, COPY, SETTLE, MEASURE, PRINT, FOLDER, MAP };
enum { OUT_OF_RESOURCES = -5, PLATFORM_NOT_FOUND = -1001 };

struct call {
    word slot;
    word arguments[ARGUMENTS];
    word attached_from;  // the address of the bytes that follow, or 0
    char attached[ATTACHED_BYTES];
};

struct order {
    word kind;
    word operands[OPERANDS];
};

// The server fills these in. Arguments count from 1, and 0 is none.
static struct {
    int32_t failure;  // the result once the server is gone
    int32_t status_argument;  // which then gets an error
    int32_t attached_argument;  // points to a small value that the server will want
    int32_t size_argument;  // of that value
} slots[SLOTS];

static void *table[SLOTS];
static enum { UNSTARTED, CONNECTED, LOST } state;
static int connection = -1;
static int arena = -1;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;

static void lose(const char *cause) {
    if (state != LOST)
        fprintf(stderr, "gbetui: %s; OpenCL calls fail from here on\n", cause);
    state = LOST;
}

static void transfer(void *data, size_t size, int is_sending) {
    for (char *next = data; size && state == CONNECTED;) {
        ssize_t done = is_sending ? send(connection, next, size, MSG_NOSIGNAL)
                                  : recv(connection, next, size, 0);
        if (done > 0) {
            next += done;
            size -= done;
        } else if (done < 0 && errno == EFAULT) {
            fputs("gbetui: an OpenCL call was given a pointer to no memory\n", stderr);
            abort();
        } else if (done == 0 || errno != EINTR) {
            lose("the platform's process has ended");
        }
    }
}

static void put(void *data, size_t size) { transfer(data, size, 1); }
static void get(void *data, size_t size) { transfer(data, size, 0); }
static void answer(word value) { put(&value, sizeof value); }

// Bytes that are already right are not written, so memory that a kernel only reads may be constant.
static void copy(const word *operands) {
    word width = operands[0];
    word rows = operands[1];
    word slices = operands[2];
    const word *to = operands + 3;  // each is an address, a row pitch and a slice pitch
    const word *from = operands + 6;
    for (word z = 0; z < slices; z++)
        for (word y = 0; y < rows; y++) {
            void *target = (void *)(to[0] + y * to[1] + z * to[2]);
            void *source = (void *)(from[0] + y * from[1] + z * from[2]);
            if (memcmp(target, source, width))
                memmove(target, source, width);
        }
}

static void send_folder(void) {
    char *folder = getcwd(NULL, 0);
    size_t length = folder ? strlen(folder) : 0;
    answer(length);
    put(folder, length);
    free(folder);
}

static word map_arena(size_t size) {
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, arena, 0);
    close(arena);
    if (start == MAP_FAILED)
        return 0;
    madvise(start, size, MADV_DONTDUMP);
    return (word)start;
}

// Holds the lock, except while it waits or calls back. Other threads may call meanwhile.
static word obey(void) {
    for (struct order order; get(&order, sizeof order), state == CONNECTED;) {
        word *operands = order.operands;
        void *address = (void *)operands[0];
        struct call resumption = {RESUME, {operands[0]}};
        switch (order.kind) {
        case RETURN:
            return operands[0];
        case WAIT:
            if (operands[1])  // this call has done what another may be waiting for
                pthread_cond_broadcast(&progress);
            pthread_cond_wait(&progress, &lock);
            put(&resumption, sizeof resumption);
            break;
        case CALL_BACK:
            pthread_cond_broadcast(&progress);
            pthread_mutex_unlock(&lock);
            ((void (*)(word, word, word))operands[1])(operands[2], operands[3], operands[4]);
            pthread_mutex_lock(&lock);
            put(&resumption, sizeof resumption);
            break;
        case READ:
            put(address, operands[1]);
            break;
        case WRITE:
            get(address, operands[1]);
            break;
        case COPY:
            copy(operands);
            break;
        case SETTLE:
            answer(0);
            break;
        case MEASURE:
            answer(strlen(address));
            break;
        case PRINT:
            fwrite(address, 1, operands[1], stdout);
            fflush(stdout);
            answer(0);
            break;
        case FOLDER:
            send_folder();
            break;
        case MAP:
            answer(map_arena(operands[0]));
            break;
        }
    }
    return 0;
}

// The file has the server's arguments, then its environment. An empty string ends each list.
static int spawn_server(const char *path, int socket) {
    static char text[1 << 18];
    static char *strings[1 << 10];
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    char *end = text + fread(text, 1, sizeof text - 1, file);
    fclose(file);
    char **environment = NULL;
    size_t count = 0;
    for (char *next = text; next < end && count + 1 < sizeof strings / sizeof *strings;) {
        strings[count++] = *next ? next : NULL;
        if (!*next && !environment)
            environment = strings + count;
        next += strlen(next) + 1;
    }
    if (!strings[0])
        return 0;

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, socket, SERVER_SOCKET);
    posix_spawn_file_actions_adddup2(&files, arena, SERVER_ARENA);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    sigset_t blocked;  // until the server has set its own handlers
    sigfillset(&blocked);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    pid_t child;
    int error = posix_spawn(&child, strings[0], &files, &attributes, strings, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    // It forks and ends at once, so that the host has no child of ours to wait for.
    while (!error && waitpid(child, NULL, 0) < 0 && errno == EINTR) {
    }
    return !error;
}

// So that it is none of the descriptors that the server gets under fixed numbers.
static int moved_up(int descriptor) {
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, FIRST_SPARE_FD);
    close(descriptor);
    return moved;
}

static void connect_to_server(void) {
    const char *command = getenv(COMMAND_VARIABLE);
    int pair[2];
    slots[0].failure = PLATFORM_NOT_FOUND;
    slots[1].failure = OUT_OF_RESOURCES;
    if (!command || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair)) {
        lose("the platform cannot start outside `gbetui exec`");
        return;
    }
    connection = moved_up(pair[0]);
    int far_end = moved_up(pair[1]);
    arena = moved_up(syscall(SYS_memfd_create, "gbetui", MFD_CLOEXEC));
    int has_started = spawn_server(command, far_end);
    close(far_end);
    if (!has_started) {
        lose("the platform's process cannot start");
        return;
    }
    state = CONNECTED;
    struct call hello = {HELLO, {(word)table, (word)slots}};
    put(&hello, sizeof hello);
    obey();
}

static int is_forked;

// The server belongs to the parent. A child that forked before the first call starts its own.
static void after_fork(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    progress = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    if (state != UNSTARTED && !is_forked) {
        close(connection);
        is_forked = 1;
    }
}

// It saves a round trip. The size may be wrong, so it reads no further than the value's page.
static void attach(struct call *call) {
    if (!slots[call->slot].attached_argument)
        return;
    word address = call->arguments[slots[call->slot].attached_argument - 1];
    word size = call->arguments[slots[call->slot].size_argument - 1];
    if (address >= PAGE && size <= ATTACHED_BYTES && address % PAGE + size <= PAGE) {
        memcpy(call->attached, (void *)address, size);
        call->attached_from = address;
    }
}

static word forward(struct call call) {
    int cancellation;
    int saved_errno = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    pthread_mutex_lock(&lock);
    if (is_forked)
        lose("this process was forked after its parent had begun to use OpenCL");
    if (state == UNSTARTED)
        connect_to_server();
    attach(&call);
    put(&call, sizeof call);
    word result = obey();
    if (state == LOST) {
        int32_t position = slots[call.slot].status_argument;
        if (position && call.arguments[position - 1])
            *(int32_t *)call.arguments[position - 1] = OUT_OF_RESOURCES;
        result = slots[call.slot].failure;
    }
    pthread_cond_broadcast(&progress);
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(cancellation, NULL);
    errno = saved_errno;
    return result;
}

// All of OpenCL's arguments are integers or pointers. The server ignores those that a slot lacks.
#define STUB(tens, ones)                                                                     \
    static word slot_##tens##_##ones(word a, word b, word c, word d, word e, word f, word g, \
                                     word h, word i, word j, word k, word l, word m, word n) { \
        return forward((struct call){10 * tens + ones, {a, b, c, d, e, f, g, h, i, j, k, l, m, n}}); \
    }
#define ADDRESS(tens, ones) slot_##tens##_##ones,
#define TEN(X, t) X(t, 0) X(t, 1) X(t, 2) X(t, 3) X(t, 4) X(t, 5) X(t, 6) X(t, 7) X(t, 8) X(t, 9)
#define EACH_SLOT(X)                                                                       \
    TEN(X, 0) TEN(X, 1) TEN(X, 2) TEN(X, 3) TEN(X, 4) TEN(X, 5) TEN(X, 6) TEN(X, 7) TEN(X, 8) \
    TEN(X, 9) TEN(X, 10) TEN(X, 11) TEN(X, 12) TEN(X, 13) TEN(X, 14) TEN(X, 15)

EACH_SLOT(STUB)
static void *table[SLOTS] = {EACH_SLOT(ADDRESS)};

// A loader looks these up by name, and finds the rest through the table.
EXPORTED word clIcdGetPlatformIDsKHR(word a, word b, word c) {
    return forward((struct call){0, {a, b, c}});
}

EXPORTED word clGetPlatformInfo(word a, word b, word c, word d, word e) {
    return forward((struct call){1, {a, b, c, d, e}});
}

EXPORTED word clGetExtensionFunctionAddress(word name) {
    return forward((struct call){65, {name}});
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, after_fork);
}
