"""Several processes at once, some of them killed."""

import random
from concurrent.futures import ThreadPoolExecutor

from tests.support.logs import Log, read_log, stored_logs


def test_save_load_tracking_and_gc_at_once_lose_nothing(repo):
    logs = [repo.session(title=f"Number {number}") for number in range(3)]
    repo.write({".dsh-sessions/theirs.json": Log(id="theirs").user("Hi").text()})
    repo.agent("steady", "true")
    generator = random.Random(1)
    commands = [("save", logs[1].id), ("save", logs[0].id), ("load", "theirs.json"), ("gc",), ("status",)] * 6
    jobs = [(words, generator.choice([None, ("kill", generator.randint(1, 12))])) for words in commands]
    jobs += [
        (("track", "steady", "--", "sh", "-c", f"echo {number} > made-{number}"), None) for number in range(8)
    ]
    generator.shuffle(jobs)

    with ThreadPoolExecutor(5) as pool:
        results = list(
            pool.map(lambda job: repo.dsh(*job[0], fault=job[1], status=None if job[1] else 0), jobs)
        )

    assert any(result.broke_at for result in results)
    for log in logs:
        repo.dsh("save", log.id)
    repo.dsh("check", ".dsh-sessions", "--refs")
    repo.git("fsck")
    assert len(repo.exports()) == 4 and stored_logs(repo.home).keys() > {log.id for log in logs}
    assert all(path.suffix == ".json" for path in repo.exports())
    assert all(read_log(path)[1] for path in stored_logs(repo.home).values())
    assert len(repo.dsh("rollback", "steady", "--yes", "--json").json["steps"]) == 8
