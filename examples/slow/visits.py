"""Counts the visits of members. See docs/tasks/python.md."""


def load_members() -> list[str]:
    return [f"user{number}" for number in range(0, 3000, 2)]


def count_visits(visitors: list[str]) -> int:
    members = list(load_members())
    count = 0
    for visitor in visitors:
        if visitor in members:
            count += 1
    return count


print(count_visits([f"user{number % 3000}" for number in range(12000)]), "visits")
