// Tasks run on PyTorch's own OpenMP threads. A second pool would fight the first for the cores.

typedef void Task(const void *job, int task);

static void (*start_team)(void (*work)(void *), void *team, unsigned threads, unsigned flags);
static int (*thread_count)(void);

void use_openmp(void *gomp_parallel, void *omp_get_max_threads) {
    start_team = gomp_parallel;
    thread_count = omp_get_max_threads;
}

enum { MOST_SHARES = 64 };

typedef struct {
    Task *run;
    const void *job;
    int shares, arrived;
    struct {
        _Alignas(64) int next;
        int end;
    } share[MOST_SHARES];
} Team;

// A thread starts on a stretch of its own, which keeps its data in its cache, and then helps.
static void work(void *given) {
    Team *team = given;
    int own = __atomic_fetch_add(&team->arrived, 1, __ATOMIC_RELAXED);
    for (int turn = 0; turn < team->shares; turn++) {
        __auto_type share = &team->share[(own + turn) % team->shares];
        for (int task; (task = __atomic_fetch_add(&share->next, 1, __ATOMIC_RELAXED)) < share->end;)
            team->run(team->job, task);
    }
}

static void in_parallel(Task *run, const void *job, int tasks) {
    int shares = MIN(MIN(tasks, thread_count()), MOST_SHARES);
    if (shares <= 1) {
        for (int task = 0; task < tasks; task++) run(job, task);
        return;
    }
    Team team;
    team.run = run, team.job = job, team.shares = shares, team.arrived = 0;
    for (int at = 0; at < shares; at++) {
        team.share[at].next = (int64_t)tasks * at / shares;
        team.share[at].end = (int64_t)tasks * (at + 1) / shares;
    }
    start_team(work, &team, 0, 0);
}

enum { TASK_ROWS = 8 };  // fewer would take less time than handing them to a thread

#define FOR_ROWS(row, task, rows) \
    for (ptrdiff_t row = (task) * TASK_ROWS; row < MIN(((task) + 1) * TASK_ROWS, rows); row++)

static void on_rows(Task *run, const void *job, int rows) {
    in_parallel(run, job, PIECES(rows, TASK_ROWS));
}
