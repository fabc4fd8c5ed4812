import random
from collections import defaultdict

from polymath.core.task import SPLITS
from polymath.envs import get_environment
from polymath.files.splits import sides_of, with_tasks
from tests.support.reading import read_tasks

BUDGET, MATH = get_environment("budget"), get_environment("math")


def words(seed, count):
    rng = random.Random(seed)
    return ["".join(rng.choices("bcdfglmnprst", k=6)) for _ in range(count)]


def sides(env, rows, **how):
    """For each row's `group`, the splits that it is in."""
    tasks = [env.read_task(row) for row in rows]
    divided = with_tasks(env, tasks, **how)
    split_of = {task.id: split for split in SPLITS for task in divided.tasks(split)}
    found = defaultdict(set)
    for row, task in zip(rows, tasks, strict=True):
        found[row["group"]].add(split_of[task.id])
    return list(found.values())


def passages(count, each):
    return [
        {"group": p, "context": f"Room {p}.", "question": f"Q{q}?", "answer": f"word {p} {q}"}
        for p in range(count)
        for q in range(each)
    ]


def test_questions_on_one_passage_stay_on_one_side_even_in_a_file_of_few_passages():
    for rows in (passages(30, 4), passages(4, 12)):
        found = sides(BUDGET, rows)
        assert {len(splits) for splits in found} == {1}
        assert set().union(*found) == set(SPLITS)


def test_a_story_stays_on_one_side_with_other_numbers_and_in_another_order():
    rows = []
    for story in range(30):
        told = words(story, 10)
        for n, text in enumerate([told, told, told[5:] + told[:5], [*told, "again"]]):
            question = f"Ann has {n + 2} {' '.join(text)}. How many has she?"
            rows.append({"group": story, "question": question, "answer": len(rows)})
    assert {len(splits) for splits in sides(MATH, rows)} == {1}
    assert max(map(len, sides(MATH, rows, by_story=False))) > 1


def test_a_list_of_labels_or_a_template_is_no_passage_so_each_class_is_in_each_split():
    rows = [
        {"group": team, "context": "Our teams are red and blue, and no other.", "answer": team}
        | {"question": f"Who takes ticket {n} about {team} things?"}
        for team in ("red", "blue")
        for n in range(20)
    ]
    rows += [
        {"group": said, "context": f"Order {n} is {state} and that is all we know.", "answer": said}
        | {"question": f"Has order {n} left?"}
        for said, state in (("Yes", "shipped"), ("No", "held"))
        for n in range(20)
    ]
    assert sides(BUDGET, rows) == [set(SPLITS)] * 4


def test_known_tasks_keep_their_side_and_new_ones_on_their_passage_join_them():
    first, grown = ([*map(BUDGET.read_task, passages(*size))] for size in ((20, 2), (33, 3)))
    before = with_tasks(BUDGET, first)
    after = with_tasks(BUDGET, grown, sides_of(before))
    for split in SPLITS:
        rooms = [{task.question[:8] for task in env.tasks(split)} for env in (before, after)]
        assert rooms[0] <= rooms[1]
        assert len(after.tasks(split)) == 3 * len(rooms[1])


def test_a_passage_is_found_inside_a_prompt_before_or_after_its_question():
    for form in ("{text}\nQ{q}?", "Passage: {text} Q{q}? Answer:", "Q{q}? {text}"):
        rows = [
            {
                "group": p,
                "question": form.format(text=" ".join(words(p, 30)), q=q),
                "answer": f"{p} {q}",
            }
            for p in range(8)
            for q in range(12)
        ]
        assert {len(splits) for splits in sides(BUDGET, rows)} == {1}


def test_a_task_is_known_when_it_is_read_with_more_or_less_above_it():
    def read(**more):
        rows = ({"question": f"Q{n}?", "context": f"Room {n}.", "answer": n} for n in range(40))
        return [BUDGET.read_task(row | {k: v(row) for k, v in more.items()}) for row in rows]

    def split(env):
        return {task.key.question: name for name in SPLITS for task in env.tasks(name)}

    before = with_tasks(BUDGET, read())
    for context in (lambda row: None, lambda row: ["Be kind.", row["context"]], lambda row: "x"):
        assert split(with_tasks(BUDGET, read(context=context), sides_of(before))) == split(before)


def test_no_svamp_story_is_on_two_sides(public_data):
    env = with_tasks(MATH, read_tasks(MATH, public_data("svamp.json")))
    told = [
        {
            "".join(filter(str.isalpha, task.question.partition("\n")[0]))
            for task in env.tasks(split)
        }
        for split in SPLITS
    ]
    assert sum(map(len, told)) == len(set().union(*told))
    assert 150 < len(env.tasks("test")) < 250
