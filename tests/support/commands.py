"""Commands that many tests run, with what they answer."""


def roll_back(repo, *args, **options):
    return repo.dsh("rollback", "--yes", "--json", *args, **options).json


def linked(clone, *words):
    return {one["id"]: one["commits"] for one in clone.dsh("log", "--json", *words).json["sessions"]}


def is_blamed(clone, session, place):
    return session[-8:] in clone.dsh("blame", place, status=None).out


def found(clone, *words):
    return [(hit["session"], hit["turn"]) for hit in clone.dsh("search", "--json", *words).json["results"]]


def rows(clone):
    return {row["id"]: row for row in clone.dsh("list", "--json").json["exports"]}


def loaded(clone):
    return [result["source"] for result in clone.dsh("load", "--json").json["results"]]
