"""A file's tasks, for an environment that need not be registered."""

from polymath.files.layouts import read_task_rows
from polymath.files.tasks import LOG_NOTE, check_takes_files, tasks_from


def read_tasks(env, path, note=LOG_NOTE):
    check_takes_files(env)
    return tasks_from(env, read_task_rows(path, note), note)
